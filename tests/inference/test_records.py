import json
import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from blindfit.arrays import Array
from blindfit.errors import InputError
from blindfit.inference import limits
from blindfit.inference.columns import Clip, Select
from blindfit.inference.composite import Foreign, Join, chain
from blindfit.inference.operation import Operation
from blindfit.inference.records import Packer, Unpacker


def test_a_round_trip_is_strict_json_and_stores_a_shared_array_once():
    columns = np.array([1, 0], np.uint8)
    packer = Packer()
    data = packer.pack(chain(Select(columns), Select(columns), Clip(-math.inf, np.float32(2))))
    data = json.loads(json.dumps(data, allow_nan=False))
    restored = Unpacker(packer.arrays).unpack(Operation, data)
    assert len(packer.arrays) == 1
    assert restored.apply(np.array([[-9.0, 9.0]])).tolist() == [[-9, 2]]


@dataclass(frozen=True)
class Earlier:
    name: str
    score: float


@dataclass(frozen=True)
class Later(Earlier):
    rows: Array | None = None
    steps: tuple[Operation, ...] = ()
    parts: dict[str, Earlier] = field(default_factory=dict)


def test_a_record_from_before_its_new_fields_loads_with_their_defaults():
    assert Unpacker({}).unpack(Later, Packer().pack(Earlier("nan", 1))) == Later("nan", 1.0)


def test_new_fields_need_no_code_to_be_stored():
    packer = Packer()
    later = Later("a", 1, np.arange(3), (Clip(0, 1),), {"b": Earlier("inf", math.inf)})
    restored = Unpacker(packer.arrays).unpack(Later, json.loads(json.dumps(packer.pack(later))))
    assert (restored.rows.tolist(), restored.steps[0].high) == ([0, 1, 2], 1)
    assert restored.parts == {"b": Earlier("inf", math.inf)}


def test_a_users_transformer_is_refused_by_name():
    with pytest.raises(InputError, match=r"cannot be saved.*StandardScaler"):
        Packer().pack(chain(Foreign(StandardScaler(), 2, "StandardScaler")))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"op": "os.system"}, "'os.system' is not an operation"),
        ({"op": "clip", "low": 0}, "Clip: .* missing required field `high`"),
        (
            {"op": "clip", "low": True, "high": 1},
            "Clip: Expected `float`, got `bool`.*low",
        ),
        ({"op": "select", "columns": "absent"}, "Select: 'absent' names no vector.*columns"),
        ({"op": "chain", "parts": {}}, "Chain: Expected `array`"),
        ([], "Expected `object`"),
    ],
)
def test_wrong_fields_are_named(data, message):
    with pytest.raises(InputError, match=message):
        Unpacker({}).unpack(Operation, data)


def test_an_array_counts_against_the_limit_each_time_it_is_used(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2000)
    packer = Packer()
    data = packer.pack(Join((Select(np.zeros(100, np.int64)),) * 3))
    with pytest.raises(limits.LimitError, match="arrays in use"):
        Unpacker(packer.arrays).unpack(Operation, data)
