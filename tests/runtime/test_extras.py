import sys
from pathlib import Path

import pytest

from blindfit import InputError, export_onnx, load
from blindfit.runtime.cluster import connect

STORED = Path(__file__).parents[1] / "stored" / "classifier.blindfit"


@pytest.mark.parametrize(
    ("module", "extra", "job"),
    [
        ("onnx", "onnx", lambda folder: export_onnx(load(STORED), folder / "model.onnx")),
        ("distributed", "dask", lambda _: connect("tcp://127.0.0.1:1")),
    ],
)
def test_a_missing_extra_is_named_with_its_command(monkeypatch, tmp_path, module, extra, job):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf'pip install "blindfit\[{extra}\]"'):
        job(tmp_path)
