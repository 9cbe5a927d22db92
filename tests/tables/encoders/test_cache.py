import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from blindfit import BlindfitWarning, TextEncoder
from blindfit.tables.encoders.cache import Cache
from blindfit.tables.encoders.texts import TextNetwork

TEXTS = ["good", "bad", "good", "late parcel", "wrong bill"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BLINDFIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_only_new_texts_are_encoded_and_progress_is_told(text_encoder, monkeypatch, caplog):
    monkeypatch.setattr(TextNetwork, "step", 1)
    encode = TextEncoder(text_encoder).fit().transform
    first = encode(TEXTS[:2])
    with caplog.at_level(logging.INFO, "blindfit"):
        np.testing.assert_array_equal(encode(TEXTS)[:2], first)
    told = [(record.progress.stage, record.progress.fraction) for record in caplog.records]
    assert told == [("encoding 2 texts of 'text'", fraction) for fraction in (0, 0.5, 1)]


def test_a_later_run_loads_no_network(text_encoder):
    wanted = TextEncoder(text_encoder).fit_transform(TEXTS)
    program = (
        f"import sys, blindfit as b; print(b.TextEncoder(sys.argv[1]).fit_transform({TEXTS}).sum())"
        "; assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    found = subprocess.check_output([sys.executable, "-c", program, text_encoder])
    assert np.float32(found) == wanted.sum()


def test_a_damaged_cache_costs_only_time(text_encoder, cache):
    wanted = TextEncoder(text_encoder).fit_transform(TEXTS)
    next(cache.glob("*.sqlite")).write_bytes(b"nonsense" * 100)
    with pytest.warns(BlindfitWarning, match="Delete it, or set BLINDFIT_CACHE"):
        np.testing.assert_allclose(TextEncoder(text_encoder).fit_transform(TEXTS), wanted)


@pytest.mark.filterwarnings("error")
def test_writers_at_once_lose_nothing():
    def write(start):
        for i in range(start, start + 20):
            Cache("shared").write([bytes([i])], np.full((1, 4), i))

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(write, [0, 10, 20]))
    found = Cache("shared").read([bytes([i]) for i in range(40)])
    assert {key[0]: vector.tolist() for key, vector in found.items()} == {
        i: [i] * 4 for i in range(40)
    }


@pytest.mark.filterwarnings("error")
def test_a_kill_inside_a_write_keeps_the_earlier_ones():
    program = """
import os, numpy as np
from blindfit.tables.encoders.cache import Cache
def keys():
    yield from (b"%d" % i for i in range(3000))
    os._exit(9)
Cache("killed").write([b"first"], np.ones((1, 4)))
Cache("killed").write(keys(), np.ones((3001, 384)))
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert list(Cache("killed").read([b"first", b"0", b"2999"])) == [b"first"]
