"""Learn from a table of anonymous columns, with few labels and many unlabelled rows."""

from typing import Any

import lazy_loader

# The names are listed in __init__.pyi, and imported on first use, so that `blindfit --help`
# starts at once.
_import_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        from importlib.metadata import version

        return version("blindfit")
    return _import_name(name)
