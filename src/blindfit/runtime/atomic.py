"""Write a file so that a crash leaves the old one or the new one, never a part."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))
_IN_USE = "it is open in another program. Close it in the spreadsheet, and try again"


class FileInUseError(PermissionError):
    """The new file was written, but the system would not let it take the old one's place."""


def is_stream(path: Path) -> bool:
    """Whether it is a device or a pipe, which is written to and never replaced."""
    return (path.exists() and not path.is_file()) or path.parent in _DESCRIPTORS


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    target = Path(path)
    if is_stream(target):
        # Some writers cannot do without seeking.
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
        try:
            scratch.replace(target)
        except PermissionError:
            # Windows replaces no file that another program has open.
            raise FileInUseError(errno.EACCES, _IN_USE, str(path)) from None
    finally:
        scratch.unlink(missing_ok=True)
    _flush_folder(target.parent)


def _flush_folder(folder: Path) -> None:
    """So that the new name outlasts a power cut. Windows and many network drives cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
