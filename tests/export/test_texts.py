"""From raw texts to the label, with the tokenizer and ONNX Runtime alone."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from tokenizers import Tokenizer

from blindfit import BlindfitClassifier, InputError, TextEncoder, export_onnx, load

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

ROOT = Path(__file__).parents[2]
WORDS = list(product(["the parcel", "a bill"], ["was", "is very"], ["good", "fine", "bad", "poor"]))
KNOWN = pd.DataFrame({"review": [" ".join(words) for words in WORDS] * 2})
MOODS = np.array(["up" if words[-1] in ("good", "fine") else "down" for words in WORDS] * 2)
NEW = ["good", "", " \n", " e\u0301\r\nbad ", "unheard of", "fine " * 12, "very late bill " * 13]


def fit(X, y, **encoders):
    model = BlindfitClassifier(candidates=["linear"], cv=2, encoders=encoders, random_state=0)
    return model.fit(X, y)


def exported(model, folder, X):
    export_onnx(model, folder)
    onnx.checker.check_model(folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    prefixes = json.loads(session.get_modelmeta().custom_metadata_map["texts"])
    feed = {name: X[[name]].to_numpy() for name in X if name not in prefixes}
    for name, prefix in prefixes.items():
        tokenizer = Tokenizer.from_file(str(folder / f"{prefix}tokenizer.json"))
        found = tokenizer.encode_batch(X[name].tolist())
        feed[f"{prefix}input_ids"] = [each.ids for each in found]
        feed[f"{prefix}attention_mask"] = [each.attention_mask for each in found]
    return dict(zip((o.name for o in session.get_outputs()), session.run(None, feed), strict=True))


@pytest.mark.parametrize("kind", ["float", "int8", "published", "max", "cls", "lasttoken"])
def test_the_folder_predicts_as_the_model_does(kind, text_encoder, makers, tmp_path):
    if kind == "published":
        text_encoder = makers["as_published_onnx"](text_encoder, tmp_path / "e")[0]
    elif kind not in ("float", "int8"):
        options = {"pooling": kind, "include_prompt": kind != "cls"}
        text_encoder = makers["with_modules"](text_encoder, tmp_path / "e", **options)
    model = fit(KNOWN, MOODS, review=TextEncoder(text_encoder, int8=kind == "int8"))
    X = pd.DataFrame({"review": NEW})
    found = exported(model, tmp_path / "out", X)
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-3)
    assert np.ptp(found["probabilities"][:, 0]) > 0.01


@pytest.mark.parametrize("kind", ["float", "int8", "dense", "published"])
def test_the_further_views_are_exported(kind, makers, tmp_path):
    folder = makers["save_text_encoder"](tmp_path / "deep", layers=3)
    if kind == "published":
        folder = makers["as_published_onnx"](folder, tmp_path / "e")[0]
    elif kind == "dense":
        folder = makers["with_modules"](folder, tmp_path / "e")
    encoders = {"review": TextEncoder(folder, int8=kind == "int8")}
    model = BlindfitClassifier(candidates=["text_views"], cv=2, encoders=encoders, random_state=0)
    model.fit(KNOWN, MOODS).save(tmp_path / "model")
    assert len(model.schema_.view_spans[0]) == (2 if kind == "published" else 4)
    X, loaded = pd.DataFrame({"review": NEW}), load(tmp_path / "model")
    found = exported(loaded, tmp_path / "out", X)
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-3)
    assert np.ptp(found["probabilities"][:, 0]) > 0.1

    export_onnx(loaded, tmp_path / "vectors.onnx")
    assert "views=True" in onnx.load(tmp_path / "vectors.onnx").doc_string
    vectors = encoders["review"].set_params(views=True).fit_transform(KNOWN).astype(float)
    session = onnxruntime.InferenceSession(tmp_path / "vectors.onnx")
    (found,) = session.run(["probabilities"], {"review": vectors})
    np.testing.assert_allclose(found, model.predict_proba(KNOWN), atol=1e-4)


def test_two_texts_share_weights_beside_a_number_and_with_two_targets(text_encoder, tmp_path):
    X = KNOWN.assign(size=np.arange(32) * 7.3 % 31, title=KNOWN.review.str[:10])
    y = pd.DataFrame({"mood": MOODS, "large": X["size"] > 15})
    model = fit(X, y, review=TextEncoder(text_encoder), title=TextEncoder(text_encoder))
    X = pd.DataFrame({"review": NEW, "size": np.linspace(0, 31, len(NEW)), "title": NEW[::-1]})
    found = exported(model, tmp_path, X)
    for name, one in model.targets_.items():
        np.testing.assert_allclose(found[f"{name}_probabilities"], one.predict_proba(X), atol=1e-3)
        assert found[f"{name}_label"].tolist() == one.predict(X).tolist()
    shapes = [list(each.dims) for each in onnx.load(tmp_path / "model.onnx").graph.initializer]
    assert shapes.count([16, 32]) == 1  # the table of positions


def test_a_released_model_of_texts_is_exported_with_its_own_vectors(tmp_path):
    model = load(ROOT / "tests/stored/release_2/texts.blindfit")
    X = pd.DataFrame({"message": ["Where is my sofa?", "Refund me"]})
    found = exported(model, tmp_path, X)
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(X), atol=1e-4)
    export_onnx(model, tmp_path / "vectors.onnx")
    call = re.search(
        r"blindfit\.(TextEncoder\(.*\)) gives", onnx.load(tmp_path / "vectors.onnx").doc_string
    )
    feed = {"message": eval(call[1]).fit_transform(X).astype(float)}
    found = onnxruntime.InferenceSession(tmp_path / "vectors.onnx").run(["probabilities"], feed)
    np.testing.assert_allclose(found[0], model.predict_proba(X), atol=1e-4)


def test_an_encoder_on_pytorch_is_refused_and_nothing_is_written(text_encoder, makers, tmp_path):
    folder = makers["with_modules"](text_encoder, tmp_path / "e")
    config = json.loads((folder / "config.json").read_text()) | {"hidden_act": "relu"}
    makers["write_json"](folder / "config.json", config)
    with pytest.raises(InputError, match="runs on PyTorch"):
        export_onnx(fit(KNOWN, MOODS, review=TextEncoder(folder)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_manuals_service_runs_without_blindfit(tmp_path):
    """With the default encoder and a rule. Only the two packages and NumPy can be imported."""
    model = fit(KNOWN, MOODS, review=TextEncoder()).decide(costs=[[0, 1], [1000, 0]])
    export_onnx(model, tmp_path / "topics")
    page = (ROOT / "docs/guide/deploying.md").read_text("utf-8")
    code = re.search(r'^```python title="serve.py"\n(.*?)^```', page, re.M | re.S)[1]
    assert sum(map(bool, code.splitlines())) <= 20
    (tmp_path / "serve.py").write_text(code)
    for package in ("onnxruntime", "tokenizers", "numpy", "numpy.libs"):
        if (source := Path(np.__file__).parents[1] / package).exists():
            (tmp_path / package).symlink_to(source)
    python = [sys.executable, "-S", "-E"]
    assert subprocess.run([*python, "-c", "import blindfit"], cwd=tmp_path).returncode
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    texts = [*NEW, "The parcel was fine, I suppose. " * 80, "包裹 [SEP] 😡"]
    environment = os.environ | {"PORT": str(port)}
    with subprocess.Popen([*python, "serve.py"], cwd=tmp_path, env=environment) as service:
        try:
            found = posted(service, f"http://127.0.0.1:{port}", texts)
        finally:
            service.kill()
    assert found["label"] == model.predict(texts).tolist()
    assert found["label"] != model.classes_[np.argmax(found["probabilities"], axis=1)].tolist()
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(texts), atol=1e-3)


def posted(service, address, texts):
    while service.poll() is None:
        try:
            return json.load(
                build_opener(ProxyHandler({})).open(address, json.dumps(texts).encode())
            )
        except OSError as error:
            if not isinstance(getattr(error, "reason", None), ConnectionRefusedError):
                raise
            time.sleep(0.1)
    raise AssertionError("The service ended.")
