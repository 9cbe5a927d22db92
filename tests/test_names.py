"""The top-level names, which are imported on first use."""

import subprocess
import sys
from importlib.metadata import version

import pytest

import blindfit


def test_every_listed_name_can_be_imported():
    assert {"BlindfitClassifier", "load", "recipes"} <= set(blindfit.__all__) <= set(dir(blindfit))
    for name in blindfit.__all__:
        assert getattr(blindfit, name).__name__.rpartition(".")[2] == name


def test_the_version_is_the_installed_one():
    assert blindfit.__version__ == version("blindfit")


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="Unknown"):
        _ = blindfit.Unknown


def test_importing_the_package_loads_no_numerical_library():
    program = "import sys, blindfit; assert not {'numpy', 'sklearn', 'torch'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
