"""What a model file, or an encoder's folder, can and cannot make us do."""

import json
import shutil
import sys
import zipfile
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from blindfit import BlindfitClassifier, ImageEncoder, InputError, TextEncoder, load
from blindfit.inference.archive import read_archive, write_archive
from blindfit.tables.encoders import files
from blindfit.tables.encoders.on_torch import load_network

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

DATA = (".json", ".txt", ".safetensors", ".onnx", ".onnx_data")
ROWS = pd.DataFrame({"review": ["good", "very good", "fine", "bad", "very bad", "poor"]})


@pytest.fixture
def folder(text_encoder, tmp_path):
    return shutil.copytree(text_encoder, tmp_path / "encoder")


@pytest.fixture
def model(folder):
    model = BlindfitClassifier(candidates=["linear"], cv=2, encoders={0: TextEncoder(folder)})
    return model.set_params(random_state=0).fit(ROWS, list("yyynnn"))


@pytest.fixture(autouse=True)
def downloads(monkeypatch, text_encoder):
    """A hub that has the tiny encoder under every name, and the list of what was asked of it."""
    asked = []

    def download(name, revision, allow_patterns, tqdm_class):
        asked.append((name, revision))
        assert all(pattern.endswith(DATA) for pattern in allow_patterns)
        return str(text_encoder)

    def cached(name, file, revision):
        return str(text_encoder / file) if (name, revision) in asked else None

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    return asked


def saved_with_name(model, name, path):
    """The model's file, edited so that it names another encoder."""
    model.save(path)
    old, new = map(json.dumps, (model.schema_.columns[0].encoder.name, name))
    with read_archive(path) as (manifest, arrays):
        edited = json.loads(json.dumps(manifest).replace(old, new))
    write_archive(path, edited, arrays)
    return path


def test_a_strangers_encoder_is_downloaded_only_when_the_user_names_it(model, tmp_path, downloads):
    wanted = model.predict_proba(ROWS)
    path = saved_with_name(model, "stranger/encoder", tmp_path / "m")
    with pytest.raises(InputError, match="'stranger/encoder', which is not on this machine"):
        load(path).predict(ROWS)
    assert not downloads
    np.testing.assert_array_equal(
        load(path, encoder="stranger/encoder").predict_proba(ROWS), wanted
    )
    assert downloads[0] == ("stranger/encoder", None)


def test_a_default_is_downloaded_at_a_fixed_commit(model, tmp_path, downloads):
    loaded = load(saved_with_name(model, files.DEFAULTS["text"], tmp_path / "m"))
    assert not downloads
    loaded.predict(ROWS)
    assert {(name, len(commit)) for name, commit in downloads} == {(files.DEFAULTS["text"], 40)}


def test_other_weights_are_refused_though_every_row_is_cached(model, folder, tmp_path):
    wanted = model.predict_proba(ROWS)
    model.save(tmp_path / "m")
    original = shutil.copytree(folder, tmp_path / "moved")
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\x80?")
    with pytest.raises(InputError, match="different weights"):
        load(tmp_path / "m").predict(ROWS)
    with pytest.raises(InputError, match="different weights"):
        load(tmp_path / "m", encoder=folder)
    assert (load(tmp_path / "m", encoder=original).predict_proba(ROWS) == wanted).all()


def test_a_fingerprint_never_changes(tmp_path):
    for name in ("model.safetensors", "config.json", "tokenizer.json", "README.md"):
        (tmp_path / name).write_text(name)
    assert files.fingerprint(tmp_path) == (
        "8d7693b7cf1738dbef3570e4b7fb3f04079ad380993cbeb09e09f309a743aa84"
    )


@pytest.mark.parametrize("as_shard", [False, True])
def test_pickled_weights_are_not_read(folder, as_shard):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    if as_shard:
        index = {"weight_map": {"layer": "pytorch_model.bin"}}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="can run code"):
        TextEncoder(folder).fit()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"auto_map": {"AutoModel": "own.Model"}}, "needs code"),
        ({"num_hidden_layers": 2}, "weights lack"),
        ({"model_type": "unheard_of"}, "unheard_of"),
    ],
)
def test_an_encoder_that_cannot_be_trusted_is_refused(folder, change, problem):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | change))
    with pytest.raises(InputError, match=problem):
        TextEncoder(folder).fit()


def test_settings_that_would_load_other_files_are_ignored(folder, text_encoder):
    config = json.loads((folder / "config.json").read_text())
    config |= {"transformers_weights": "other.bin", "_attn_implementation": "no_such_kernel"}
    (folder / "config.json").write_text(json.dumps(config))
    found, wanted = (TextEncoder(f).fit_transform(ROWS) for f in (folder, text_encoder))
    np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_an_encoder_of_the_other_kind_is_refused(text_encoder, image_encoder):
    with pytest.raises(InputError, match="cannot encode pictures"):
        ImageEncoder(text_encoder).fit()
    with pytest.raises(InputError, match="cannot encode texts"):
        TextEncoder(image_encoder).fit()


def test_without_the_extra_the_message_has_the_command(model, monkeypatch):
    for module in ("onnxruntime", "transformers"):
        monkeypatch.setitem(sys.modules, module, None)
    for use in (TextEncoder().fit, model.predict):
        with pytest.raises(InputError, match=r'pip install "blindfit\[text\]"'):
            use(ROWS)


@pytest.mark.parametrize("name", ["mine/encoder", files.DEFAULTS["text"]])
def test_what_another_program_left_out_of_the_hubs_cache_is_fetched(
    model, text_encoder, tmp_path, monkeypatch, name
):
    cached = tmp_path / "commit"

    def download(name, revision, allow_patterns, tqdm_class):
        assert revision  # Another commit may have other weights.
        return shutil.copytree(text_encoder, cached, dirs_exist_ok=True)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    found = str(cached / "config.json")
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: found)
    loaded = load(saved_with_name(model, name, tmp_path / "m"))
    for use in (loaded.predict, TextEncoder(name).fit_transform):
        shutil.copytree(text_encoder, cached, dirs_exist_ok=True)
        (cached / "tokenizer.json").unlink()
        assert len(use(ROWS)) == len(ROWS) and (cached / "tokenizer.json").exists()


def test_a_cached_encoder_serves_without_the_hub(text_encoder, downloads, monkeypatch):
    wanted = TextEncoder("mine/encoder").fit().encoder_
    monkeypatch.setattr(huggingface_hub, "snapshot_download", Mock(side_effect=OSError("offline")))
    assert TextEncoder("mine/encoder").fit().encoder_ == wanted
    with pytest.raises(InputError, match=r"could not be downloaded .*offline"):
        TextEncoder("other/encoder").fit()


def test_another_architecture_names_its_extra(folder, monkeypatch):
    (folder / "config.json").write_text(json.dumps({"model_type": "mpnet"}))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r'pip install "blindfit\[encoders\]"'):
        TextEncoder(folder).fit()


def test_no_kernel_comes_from_the_hub(text_encoder):
    assert not getattr(load_network(text_encoder)[0], "use_kernels", False)


def test_the_multilingual_default_is_downloaded_too(model, tmp_path, downloads):
    load(saved_with_name(model, files.MULTILINGUAL, tmp_path / "m")).predict(ROWS)
    assert {(name, len(commit)) for name, commit in downloads} == {(files.MULTILINGUAL, 40)}


def test_a_folder_is_found_again_though_the_file_lacks_its_path(model, tmp_path, monkeypatch):
    model.save(tmp_path / "m")
    assert tmp_path.name.encode() not in zipfile.ZipFile(tmp_path / "m").read("manifest.json")
    monkeypatch.setattr(files, "_ALIASES", {})
    assert (load(tmp_path / "m").predict_proba(ROWS) == model.predict_proba(ROWS)).all()


@pytest.mark.parametrize("as_released", [False, True])
def test_a_loaded_model_and_its_clone_fit_again(model, folder, tmp_path, as_released):
    wanted, name = model.predict_proba(ROWS), model.schema_.columns[0].encoder.name
    path = saved_with_name(model, str(folder) if as_released else name, tmp_path / "m")
    for again in (load(path), clone(load(path))):
        np.testing.assert_allclose(again.fit(ROWS, list("yyynnn")).predict_proba(ROWS), wanted)
        assert again.schema_.columns[0].encoder.name == name
    moved = clone(load(path, encoder=folder.rename(tmp_path / "moved")))
    np.testing.assert_allclose(moved.fit(ROWS, list("yyynnn")).predict_proba(ROWS), wanted)


def test_a_loaded_model_of_an_array_and_several_targets_fits_again(model, tmp_path):
    y = pd.DataFrame({"a": list("yyynnn"), "b": list("ynynyn")})
    model.fit(ROWS.to_numpy(), y).save(tmp_path / "m")
    assert (clone(load(tmp_path / "m")).fit(ROWS, y).predict(ROWS) == model.predict(ROWS)).all(None)


def test_fitting_again_downloads_nothing_for_a_stranger(model, tmp_path, downloads):
    loaded = load(saved_with_name(model, "stranger/encoder", tmp_path / "m"))
    with pytest.raises(InputError, match="not on this machine"):
        clone(loaded).fit(ROWS, list("yyynnn"))
    assert not downloads
