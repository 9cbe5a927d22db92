"""That each way of running an encoder gives the vectors that its authors meant."""

import json
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file, save_file
from sklearn.preprocessing import normalize
from transformers import AutoModel, AutoTokenizer, CLIPConfig, CLIPModel

from blindfit import (
    BlindfitClassifier,
    BlindfitWarning,
    ImageEncoder,
    InputError,
    TextEncoder,
    load,
)
from blindfit.runtime import device
from blindfit.tables.encoders import encoder, files, on_torch
from blindfit.tables.encoders.bert import _quantized
from blindfit.tables.encoders.pictures import open_picture

TEXTS = ["the parcel was very late", "the bill was very wrong", "good"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDFIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(text_encoder, tmp_path):
    return shutil.copytree(text_encoder, tmp_path / "encoder")


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(np.arange(81, dtype="u1").reshape(9, 9)).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def states(folder, prompt=""):
    """The last layer's for each of the texts, by transformers."""
    network, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    tokens = (torch.tensor([tokenizer.encode(prompt + text)]) for text in TEXTS)
    return [network(ids).last_hidden_state[0].detach().numpy() for ids in tokens]


def reconfigured(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | changes))


def test_the_default_has_its_prompt_and_8_bits_change_it_little():
    default = TextEncoder().fit()
    wanted = normalize([each.mean(axis=0) for each in states(default.encoder_.folder, "query: ")])
    assert default.encoder_.form == "int8"
    assert (default.transform(TEXTS) * wanted).sum(axis=1).min() > 0.998
    copy = TextEncoder(default.encoder_.folder, int8=False)  # Its name says nothing of e5.
    np.testing.assert_allclose(copy.fit_transform(TEXTS), wanted, atol=1e-5)


def test_a_vector_in_8_bits_does_not_depend_on_its_batch(cache):
    encode = TextEncoder().fit().transform
    together = encode([*TEXTS, *(f"{n} of my parcels vanished" for n in range(40))])
    for file in cache.glob("*.sqlite"):
        file.unlink()
    np.testing.assert_array_equal([encode([text])[0] for text in TEXTS], together[:3])


def test_neighbouring_weights_cannot_overflow_16_bits():
    rounded = _quantized(np.random.default_rng(0).uniform(-1, 1, (500, 64)))[0].astype(int)
    assert 120 < abs(rounded[:, ::2] + rounded[:, 1::2]).max() <= 2**15 // 255


@pytest.mark.parametrize("activation", ["gelu", "relu"], ids=["onnx", "pytorch"])
@pytest.mark.parametrize(
    ("pooling", "include_prompt", "pool"),
    [
        ("max", True, lambda rows: rows.max(axis=0)),
        ("cls", True, lambda rows: rows[0]),
        ("lasttoken", True, lambda rows: rows[-1]),
        ("mean", False, lambda rows: rows[3:].mean(axis=0)),
    ],
)
def test_the_prompt_pooling_and_later_layers_are_applied(
    makers, text_encoder, tmp_path, activation, pooling, include_prompt, pool
):
    options = {"pooling": pooling, "include_prompt": include_prompt}
    folder = makers["with_modules"](text_encoder, tmp_path / "e", **options)
    reconfigured(folder, hidden_act=activation)
    dense = load_file(folder / "2_Dense/model.safetensors")
    pooled = np.array([pool(rows) for rows in states(folder, "the bill ")])
    wanted = normalize(np.tanh(pooled @ dense["linear.weight"].T + dense["linear.bias"]))
    np.testing.assert_allclose(TextEncoder(folder).fit_transform(TEXTS), wanted, atol=1e-5)


def test_a_released_model_goes_on_without_them(makers, text_encoder, tmp_path):
    folder = makers["with_modules"](text_encoder, tmp_path / "e")
    stored = encoder.Encoder("text", str(folder), files.fingerprint(folder, version=1), 32)
    wanted = normalize([rows.mean(axis=0) for rows in states(folder)])
    np.testing.assert_allclose(stored.encode("review", TEXTS), wanted, atol=1e-5)


@pytest.mark.parametrize("change", [{"pooling": "weightedmean"}, {"last": "LSTM"}])
def test_what_cannot_be_applied_is_refused(makers, text_encoder, tmp_path, change):
    folder = makers["with_modules"](text_encoder, tmp_path / "e", **change)
    with pytest.raises(InputError, match=f"does not have its .*{next(iter(change.values()))}"):
        TextEncoder(folder).fit()


def test_a_checkpoint_with_a_head_and_old_names_is_read(folder, text_encoder):
    weights = load_file(folder / "model.safetensors").items()
    renamed = {"bert." + name.replace("Norm.weight", "Norm.gamma"): w for name, w in weights}
    save_file(renamed, folder / "model.safetensors")
    found, wanted = (TextEncoder(each).fit_transform(TEXTS) for each in (folder, text_encoder))
    np.testing.assert_array_equal(found, wanted)


def test_a_published_graph_and_a_bert_need_no_pytorch(makers, text_encoder, tmp_path):
    folder, table = makers["as_published_onnx"](text_encoder, tmp_path / "e")
    program = (
        "import sys, blindfit as b; [print(b.TextEncoder(e).fit_transform(['good'])[0, 0]) "
        "for e in sys.argv[1:]]; assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    found = subprocess.check_output([sys.executable, "-c", program, folder, text_encoder]).split()
    ids = AutoTokenizer.from_pretrained(text_encoder).encode("good")
    wanted = normalize([table[ids].mean(axis=0), states(text_encoder)[2].mean(axis=0)])
    np.testing.assert_allclose(np.array(found, float), wanted[:, 0], atol=1e-5)


def test_a_damaged_graph_in_the_cache_is_built_again(folder, text_encoder, cache):
    wanted = TextEncoder(folder).fit_transform(TEXTS)
    next(cache.glob("graph-*")).write_bytes(b"nonsense")
    found = TextEncoder(shutil.copytree(folder, folder.with_name("copy")), prompt=" ")
    np.testing.assert_array_equal(found.fit_transform(TEXTS), wanted)
    assert next(cache.glob("graph-*")).stat().st_size > 1000


def test_clip_is_refused_for_texts(folder):
    size = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    CLIPModel(
        CLIPConfig(text_config=size, vision_config=size | {"num_attention_heads": 2})
    ).save_pretrained(folder)
    with pytest.raises(InputError, match="cannot encode texts: it is a model of pictures and"):
        TextEncoder(folder).fit()


def test_a_folder_from_transformers_5_is_read(image_encoder, picture, tmp_path):
    folder = shutil.copytree(image_encoder, tmp_path / "e")
    (folder / "preprocessor_config.json").unlink()
    (folder / "processor_config.json").write_text(json.dumps({"image_processor": {"size": 16}}))
    found, wanted = (ImageEncoder(e).fit_transform([picture]) for e in (folder, image_encoder))
    np.testing.assert_array_equal(found, wanted)


@pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
@pytest.mark.parametrize("where", ["cpu", "auto"])
def test_a_model_predicts_on_the_device_that_it_was_given(folder, monkeypatch, tmp_path, where):
    X, encoders = pd.DataFrame({"review": TEXTS * 2}), {"review": TextEncoder(folder)}
    model = BlindfitClassifier(candidates=["linear"], cv=2, encoders=encoders, device=where)
    model.fit(X, list("aabaab")).save(tmp_path / "model")
    model = load(tmp_path / "model")
    monkeypatch.setattr(encoder, "local_device", asked := Mock(return_value="cpu"))
    model.predict(["fine"]), model.unfamiliar(["poor"]), model.suggest(["great", "awful"], 1)
    assert {call.args for call in asked.call_args_list} == {(where,)}


def test_after_a_lasting_fault_of_the_gpu_the_cpu_goes_on(text_encoder, monkeypatch):
    network = on_torch.TorchNetwork(text_encoder)
    fault = RuntimeError("CUDA error: launch failure")
    on_gpu = Mock(side_effect=fault, **{"to.side_effect": fault})
    monkeypatch.setattr(on_torch, "load_network", lambda _: (Mock(to=lambda _: on_gpu), True))
    monkeypatch.setattr(device, "local_device", lambda name: name)
    with pytest.warns(BlindfitWarning, match="launch failure"):
        found = network.run(lambda own, _: own(torch.tensor([[2, 3]])), "cuda", 1)
    assert found.last_hidden_state.shape == (1, 2, 32)


def test_threads_that_open_pictures_leave_the_warning_filters_alone(picture, monkeypatch):
    during, opened = [], Image.open

    def watched(*arguments, **options):
        during.append(list(warnings.filters))
        return opened(*arguments, **options)

    open_picture(picture, 8)
    before = list(warnings.filters)
    monkeypatch.setattr(Image, "open", watched)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(open_picture, [picture] * 8, [8] * 8))
    assert during == [before] * 8 and warnings.filters == before
