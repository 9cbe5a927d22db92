"""What a model file may ask of the machine that opens it. Each is far above real use."""

from blindfit.errors import InputError
from blindfit.inference.composite import Chain, Join
from blindfit.inference.operation import Operation

UNPACKED_BYTES = 2**32
MANIFEST_BYTES = 2**25
MANIFEST_BRACKETS = 2_000_000
NESTING = 32
OPERATIONS = 100_000
WIDTH = 2**20
WHOLE_NUMBER = 2**64


class LimitError(InputError):
    """Something is larger than a model file allows."""


def require(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise LimitError(f"it has more than the limit of {limit:,} {what}.")


def checked_width(operation: Operation, n_inputs: int) -> tuple[int, int]:
    """Check every field, and return the number of outputs and of the widest step on the way."""
    return operation.width(n_inputs), _widths(operation, n_inputs)[1]


def _widths(operation: Operation, n_inputs: int) -> tuple[int, int]:
    parts = getattr(operation, "parts", None)
    if parts is None:
        width = widest = operation.width(n_inputs)
    elif isinstance(operation, Chain):
        width = widest = n_inputs
        for part in parts:
            width, inner = _widths(part, width)
            widest = max(widest, inner)
    else:
        outputs, inners = zip(*(_widths(part, n_inputs) for part in parts), strict=True)
        width = sum(outputs) if isinstance(operation, Join) else outputs[0]
        widest = max(width, *inners)
    require(widest, WIDTH, "columns in one step")
    return width, widest
