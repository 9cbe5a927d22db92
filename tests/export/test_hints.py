"""An exported model reads a hint as `predict` does."""

import unicodedata
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest

from blindfit.export.inputs import encoded_inputs
from blindfit.onnx_graph import Graph
from blindfit.problem.prior import hint_column
from blindfit.tables.schema import Schema

FORMS = ["{}", "{}.", " **{}** ", "“{}”", "The class is: {}", "Label\n{}\nDone", "not {}", "x{}"]
FORMS += ["{0}, yes {0}", "{} or {}", "{} {}", "{} (0.75)", "No, {}", "{}\u00a0", "(?i).*{}"]


@pytest.mark.parametrize(
    "classes",
    [
        ["billing", "delivery", "late_delivery", "delivery fee"],
        ["spam", "not spam", "no", "yes"],
        ["C++", "C#", "c", "Java", "?"],
        ["A", "a", "b"],
        ["false", "true"],
        ["1", "2", "10", "other"],
        ["Straße", "café", "ΟΔΟΣ", "账单", "खेल"],
    ],
)
def test_the_same_class_for_each_way_to_write_it(classes):
    column, g = hint_column("llm", classes), Graph([])
    code = encoded_inputs(g, Schema((column,), True), None, by_column=True)
    g.add_output("code", code, onnx.TensorProto.DOUBLE, 1)
    onnx.checker.check_model(model := g.model("hints"), full_check=True)
    written = {form.format(*pair) for form in FORMS for pair in product(classes, repeat=2)}
    hints = {case(hint) for hint in written for case in (str, str.upper, str.title)}
    hints |= {unicodedata.normalize("NFD", hint) for hint in hints} | {"", "I cannot tell"}
    hints = np.array(sorted(hints), object)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    (found,) = session.run(None, {"llm": hints[:, None]})
    expected = column.encode(hints, None)
    assert set(expected[~np.isnan(expected)]) == set(range(len(classes)))
    assert np.isnan(expected).any()
    assert not hints[~np.isclose(found, expected, equal_nan=True)[:, 0]].tolist()
