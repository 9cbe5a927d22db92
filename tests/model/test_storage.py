"""Saving, loading, and files that must be refused."""

import errno
import json
import pickle
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from blindfit.errors import InputError
from blindfit.inference import archive, limits
from blindfit.inference.composite import Foreign, chain
from blindfit.loading import load
from blindfit.model.storage import ModelFile

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")


@pytest.fixture
def X(rng):
    return rng.normal(size=(60, 3))


@pytest.fixture
def path(classifier, X, tmp_path):
    classifier.fit(X, X.sum(axis=1) > 0).save(tmp_path / "m.blindfit")
    return tmp_path / "m.blindfit"


def rewrite(path, edit, *, fix_checksums=True):
    """`edit` changes the manifest in place, or returns its new text."""
    with zipfile.ZipFile(path) as source:
        members = {name: source.read(name) for name in source.namelist()}
    manifest = json.loads(members[archive.MANIFEST])
    members[archive.MANIFEST] = (edit(manifest) or json.dumps(manifest)).encode()
    if fix_checksums:
        members[archive.CHECKSUMS] = archive.checksums(members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in members.items():
            target.writestr(name, content)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["01", "1"]),
        np.array(["NA", "é\n"], object),
        np.array([False, True]),
        np.array([-1, 1], np.int8),
        np.array([1.0, 2.0]),
        np.array([2**53 + 1, 2**53 + 2]),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_come_back_exactly_as_given(classifier, X, labels, tmp_path):
    model = classifier.fit(X, labels[(X.sum(axis=1) > 0).astype(int)])
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.classes_.dtype == labels.dtype
    assert loaded.classes_.tolist() == labels.tolist()
    assert loaded.predict(X).tolist() == model.predict(X).tolist()


@settings(
    max_examples=15,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.integers(0, 99), st.integers(10, 50), st.sampled_from([1e-9, 1, 1e9]), st.text())
def test_save_then_load_changes_nothing(regressor, tmp_path, seed, n, scale, name):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({f"a{name}": rng.normal(size=n) * scale, "b": rng.choice(["u", name], n)})
    X.iloc[0] = None
    model = regressor.fit(X, np.r_[rng.normal(size=n - 1) * scale, np.nan])
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    np.testing.assert_array_equal(loaded.oof_predictions_, model.oof_predictions_)
    np.testing.assert_array_equal(loaded.suggest(X, 1), model.suggest(X, 1))
    assert (loaded.summary_, loaded.schema_) == (model.summary_, model.schema_)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "m").read_bytes()


def test_plain_parameters_are_kept_and_others_left_out(path):
    model = load(path)
    given = {"sizes": (9, 9), "names": ["a"], "seed": np.int64(3), "cv": StandardScaler()}
    ModelFile("X", given, model.fitted_).write(path)
    with archive.read_archive(path) as content:
        assert ModelFile.read(*content).parameters == {"sizes": (9, 9), "names": ["a"], "seed": 3}


def test_a_users_transformer_pickles_and_is_refused_by_save(path, X):
    model, before = load(path), path.read_bytes()
    foreign = Foreign(StandardScaler().fit(X), 3, "StandardScaler")
    model.fitted_ = replace(model.fitted_, predictor=chain(foreign, model.fitted_.predictor))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(InputError, match="StandardScaler"):
        model.save(path)
    assert path.read_bytes() == before


def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    model, before = load(path), path.read_bytes()
    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("kept", [0, 3, 100, 2000, -30, -1])
def test_a_cut_file_is_called_truncated(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"m\.blindfit is truncated"):
        load(path)


def test_a_flipped_byte_and_an_edited_manifest_are_called_altered(path):
    whole = path.read_bytes()
    with zipfile.ZipFile(path) as members:  # Inside the content: a zip's headers have unused bytes.
        arrays = members.getinfo(archive.ARRAYS)
    at = arrays.header_offset + arrays.compress_size * 3 // 4
    path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    with pytest.raises(InputError, match="altered"):
        load(path)
    path.write_bytes(whole)
    rewrite(
        path, lambda m: m["heads"][0]["summary"]["estimate"].update(value=0.99), fix_checksums=False
    )
    with pytest.raises(InputError, match=r"altered.*checksums"):
        load(path)


def test_version_3_is_written_and_a_newer_format_is_named(path):
    with archive.read_archive(path) as (manifest, _):
        assert manifest["format_version"] == 3
    rewrite(path, lambda m: m.update(format_version=4), fix_checksums=False)
    with pytest.raises(InputError, match=r"newer format \(version 4\).*Upgrade"):
        load(path)


def test_other_files_are_not_models_and_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap()))
    (tmp_path / "csv").write_text("a,b\n1,2\n")
    np.savez(tmp_path / "zip.npz", a=np.zeros(3))
    for name in ("pickle", "csv", "zip.npz"):
        with pytest.raises(InputError, match="is not a blindfit model"):
            load(tmp_path / name)
    assert not (tmp_path / "sprung").exists()
    with pytest.raises(InputError, match="No such file"):
        load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.update(kind="os.system"), "not a kind of model"),
        (lambda m: m.update(kind="TableRegressor"), "disagree with the kind"),
        (lambda m: m["heads"][0]["target"]["classes"].update(dtype="O"), "type of the classes"),
        (
            lambda m: m["heads"][0]["target"]["classes"].update(values=[True, True]),
            "distinct values",
        ),
        (lambda m: m["heads"][0]["summary"].update(n_labelled=10**400), "too large"),
        (
            lambda m: m["heads"][0]["summary"].update(notices=[1]),
            r"Expected `str`.*summary.notices\[0\]",
        ),
        (lambda m: m["schema"].update(columns=m["schema"]["columns"][1:]), "operation"),
        (
            lambda m: (known := m["heads"][0]["evidence"]).update(y=known["weights"]),
            "not one of the classes",
        ),
        (lambda m: m.update(predictor={"op": "row_norm"}), "number of outputs"),
    ],
)
def test_a_consistent_checksum_does_not_excuse_inconsistent_fields(path, edit, message):
    rewrite(path, edit)
    with pytest.raises(InputError, match=f"altered.*{message}"):
        load(path)


def nested(depth):
    return '{"op":"chain","parts":[' * depth + "]}" * depth


def side_by_side(count, part='{"op":"chain","parts":[]}'):
    return '{"op":"join","parts":[' + ",".join([part] * count) + "]}"


@pytest.mark.parametrize(
    ("predictor", "message"),
    [
        (lambda: nested(limits.NESTING + 1), "limit of 32 levels"),
        (lambda: nested(50_000), "nested deeper"),
        (lambda: side_by_side(limits.OPERATIONS), "limit of 100,000 operations"),
        (lambda: '{"op":"chain","parts":[' + ",".join([side_by_side(10)] * 9) + "]}", "one step"),
        (lambda: "[" + "[]," * limits.MANIFEST_BRACKETS + "0]", "JSON brackets"),
        (lambda: " " * limits.MANIFEST_BYTES + "0", "bytes in its manifest"),
    ],
)
def test_a_file_past_a_limit_is_refused_without_much_memory(path, predictor, message):
    def edit(manifest):
        manifest["predictor"] = "HERE"
        return json.dumps(manifest).replace('"HERE"', predictor())

    rewrite(path, edit)
    tracemalloc.start()
    with pytest.raises(InputError, match=f"is refused.*{message}"):
        load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_claim_of_too_many_bytes_is_refused_from_the_directory_alone(path):
    with zipfile.ZipFile(path, "a") as target:
        target.writestr("padding", b"")
        target.getinfo("padding").file_size = limits.UNPACKED_BYTES
    with pytest.raises(InputError, match="bytes when unpacked"):
        load(path)
