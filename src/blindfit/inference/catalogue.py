"""The operations of the model file, by the name that the file gives each.

A name's fields and meaning never change. A changed operation takes a new name, and a new name
takes a new format version.
"""

from blindfit.inference.columns import Clip, Elementwise, Equals, Fill, Rescale, Select
from blindfit.inference.composite import Chain, Join, Mean, Vote
from blindfit.inference.knots import Knots
from blindfit.inference.operation import Operation
from blindfit.inference.rows import Affine, Distances, RowNorm, Softmax
from blindfit.inference.trees import Trees

OPERATIONS: dict[str, type[Operation]] = {
    "affine": Affine,
    "chain": Chain,
    "clip": Clip,
    "distances": Distances,
    "elementwise": Elementwise,
    "equals": Equals,
    "fill": Fill,
    "join": Join,
    "knots": Knots,
    "mean": Mean,
    "rescale": Rescale,
    "row_norm": RowNorm,
    "select": Select,
    "softmax": Softmax,
    "trees": Trees,
    "vote": Vote,
}
