"""The array type used in annotations, and how sparse arrays are told from it."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    # Stored records are read by their annotations. The class is the same in every release of
    # NumPy, and its aliases are not.
    Array = np.ndarray


def issparse(x: object) -> bool:
    """SciPy's test, without the time that it takes to import."""
    return hasattr(x, "tocsr")
