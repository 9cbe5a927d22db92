"""A cell as a picture, and pictures as vectors."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.tables.cells import shown
from blindfit.tables.encoders.files import picture_settings
from blindfit.tables.encoders.on_torch import TorchNetwork

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp")
# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP")
_FAINT = 48  # of 255: colours nearer than this are hard to tell apart
_DARK = (80, 80, 80)  # Black shows on it too.


def picture_path(cell: str, folder: Path = Path()) -> Path:
    """The file that a cell names, though Windows or a spreadsheet may have written it."""
    spellings = dict.fromkeys([cell, cell.strip().replace("\\", "/")])
    paths = [folder / os.path.expanduser(spelling) for spelling in spellings]  # noqa: PTH111
    return next(filter(os.path.isfile, paths), paths[-1]) if len(paths) > 1 else paths[0]


def read_picture(cell: Any) -> tuple[bytes, Path]:
    """The content's digest, and the file."""
    if not isinstance(cell, str | os.PathLike):
        raise ValueError(f"{shown(cell)} is not a path. An image column holds paths to pictures.")
    path = picture_path(os.fspath(cell))
    if re.search("https?:", str(cell)) and not os.path.isfile(path):  # noqa: PTH113
        raise ValueError("it holds a web address. Download the picture, and give its path.")
    try:
        if not path.is_file():
            raise ValueError(
                f"there is no picture {str(path)[-200:]!r}. Correct the path, or empty the cell. "
                "In a file, paths start from the file's own folder."
            )
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest(), path
    except OSError as error:
        raise ValueError(f"{str(path)[-200:]!r} cannot be read: {error.strerror}.") from None


def open_picture(path: Path, side: int) -> Any:
    """Upright and in RGB, as a viewer shows it, and at least `side` pixels wide if it was."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=_FORMATS) as file:
            file.draft(None, (2 * side, 2 * side))
            file.load()
            # Pillow turns the picture before it rewrites the tags, which fails on an odd one.
            with suppress(Exception):
                ImageOps.exif_transpose(file, in_place=True)
            picture = file.copy()
    except Image.DecompressionBombError:
        raise ValueError(f"{str(path)!r} has too many pixels. Save it smaller.") from None
    except MemoryError:
        raise
    except Exception:  # Each decoder has its own.
        raise ValueError(
            f"{str(path)!r} is damaged, or is not a JPEG, PNG, GIF, BMP, TIFF or WebP picture. "
            "Save it again, or remove it."
        ) from None
    if picture.mode.startswith(("I", "F")):  # Pillow would clip these at 255.
        picture = Image.fromarray(_eight_bits(np.asarray(picture, np.float32)))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        backdrop = Image.new("RGBA", picture.size, _DARK if _fades_on_white(picture) else "white")
        picture = Image.alpha_composite(backdrop, picture)
    return picture.convert("RGB")


def _eight_bits(values: Array) -> Array:
    """From zero to the brightest pixel, leaving aside stray ones such as a sensor's hot pixels."""
    from scipy.ndimage import maximum_filter, minimum_filter

    values = np.nan_to_num(values, posinf=0, neginf=0)
    # What fills a patch of three by three, or a hundredth of the picture, is not stray.
    low = min(maximum_filter(values, 3).min(), np.quantile(values, 0.01, method="higher"))
    high = max(minimum_filter(values, 3).max(), np.quantile(values, 0.99, method="lower"))
    usual = values
    if high > low:
        floor = _black(low, high)
        usual = values[(values >= floor - (high - floor)) & (values <= high + (high - floor))]
    black, white = _black(usual.min(), usual.max()), usual.max()
    scaled = (values.clip(black, white) - black) * (255 / (white - black or 1))
    return np.asarray(np.rint(scaled), np.uint8)


def _black(low: float, high: float) -> float:
    """Zero, unless a narrow band far above it, as from a thermal camera, would be one grey."""
    return low if 0 < high - low < high / 8 else min(low, 0)


def _fades_on_white(picture: Any) -> bool:
    """Whether the outlines of its pale parts count for much beside the edges that white shows."""
    pixels = np.asarray(picture.reduce(max(picture.size) // 512 + 1), np.float32)
    opacity, ink = pixels[..., 3] / 255, (255 - pixels[..., :3]) / _FAINT
    pale, on_white = opacity * (ink.max(axis=2) < 1), ink * opacity[..., None]
    lost = seen = 0.0
    for axis in (0, 1):
        lost += np.minimum(abs(np.diff(pale, axis=axis)), abs(np.diff(opacity, axis=axis))).sum()
        seen += abs(np.diff(on_white, axis=axis)).max(axis=2).clip(max=1).sum()
    return bool(lost > 0.15 * seen)


class PictureNetwork:
    """The whole picture is squeezed into the encoder's square, so that no edge is lost."""

    step = 16  # pictures between two saves

    def __init__(self, folder: Path) -> None:
        wanted = picture_settings(folder)
        if not wanted:
            raise ValueError("it has no preprocessor_config.json")
        self.network = TorchNetwork(folder)
        size = wanted.get("do_center_crop", True) and wanted.get("crop_size")
        size = size or wanted.get("size", 224)
        self.side = int(min(filter(None, size.values())) if isinstance(size, dict) else size)
        scales = wanted.get("do_normalize", True)
        self.mean = np.array(wanted.get("image_mean", 0.5) if scales else 0, np.float32)
        self.std = np.array(wanted.get("image_std", 0.5) if scales else 1, np.float32)
        self.blank = np.ones((self.side, self.side, 3), np.float32)

    def prepare(self, path: Path) -> Array:
        from PIL import Image

        square = open_picture(path, self.side).resize((self.side,) * 2, Image.Resampling.BICUBIC)
        return np.asarray((np.asarray(square, np.float32) / 255 - self.mean) / self.std)

    def vectors(self, pictures: Sequence[Array], device: str, threads: int) -> list[Array]:
        import torch

        def pooled(network: Any, device: str) -> Array:
            pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).to(device)
            outputs = getattr(network, "vision_model", network)(pixel_values=pixels)
            found = getattr(outputs, "pooler_output", None) if self.network.pools else None
            found = outputs.last_hidden_state[:, 0] if found is None else found
            return np.asarray(found.flatten(1).cpu().numpy())

        return [self.network.run(pooled, device, threads)]
