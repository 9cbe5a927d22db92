import os
import runpy
import signal
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest

# Test processes run side by side. Threads that spin while they wait would slow them all down.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# A shell's background job ignores Ctrl-C, which some tests send.
signal.signal(signal.SIGINT, signal.default_int_handler)

LACKS_ONNXRUNTIME = sys.version_info >= (3, 15) and not find_spec("onnxruntime")
collect_ignore = ["export"] if LACKS_ONNXRUNTIME else []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if error.name == "onnxruntime" and LACKS_ONNXRUNTIME:
            pytest.skip("ONNX Runtime has no build for this Python")
        raise


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    driver = runpy.run_path(str(Path(__file__).with_name("browser.py")))
    if driver["CHROMIUM"] is None:
        pytest.skip("Chromium is not installed")
    with closing(driver["Browser"](tmp_path_factory.mktemp("profile"))) as running:
        yield running


@pytest.fixture(scope="session", autouse=True)
def _vectors_are_cached_apart(tmp_path_factory):
    os.environ["BLINDFIT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def makers():
    return runpy.run_path(str(Path(__file__).with_name("tiny_encoders.py")))


@pytest.fixture(scope="session")
def text_encoder(makers, tmp_path_factory):
    """The folder of a tiny encoder with random weights."""
    return makers["save_text_encoder"](tmp_path_factory.mktemp("text_encoder"))


@pytest.fixture(scope="session")
def image_encoder(makers, tmp_path_factory):
    return makers["save_image_encoder"](tmp_path_factory.mktemp("image_encoder"))
