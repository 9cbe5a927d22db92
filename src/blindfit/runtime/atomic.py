"""Write a file so that a crash leaves the old one or the new one, never a part."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = Path(path)
    if (target.exists() and not target.is_file()) or target.parent in _DESCRIPTORS:
        # A device or a pipe must not be replaced, and some writers cannot do without seeking.
        with target.open("ab") as stream, tempfile.TemporaryDirectory() as folder:
            yield Path(folder, "output")
            with Path(folder, "output").open("rb") as written:
                shutil.copyfileobj(written, stream)
        return
    target = target.resolve()
    scratch = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        with scratch.open("rb+") as whole:
            os.fsync(whole.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
