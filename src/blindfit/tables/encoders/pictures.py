"""A cell as a picture, and pictures as vectors."""

import hashlib
import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from blindfit.arrays import Array
from blindfit.tables.cells import shown
from blindfit.tables.encoders.files import settings
from blindfit.tables.encoders.network import load_network

SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp")
# Pillow hands some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP")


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
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            file.draft(None, (2 * side, 2 * side))
            picture = ImageOps.exif_transpose(file)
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
        values = np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
        values = values - min(values.min(), 0)
        picture = Image.fromarray(np.rint(values * (255 / (values.max() or 1))).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


class PictureNetwork:
    """The whole picture is squeezed into the encoder's square, so that no edge is lost."""

    step = 16  # pictures between two saves

    def __init__(self, folder: Path) -> None:
        wanted = settings(folder, "preprocessor_config.json")
        if not wanted:
            raise ValueError("it has no preprocessor_config.json")
        network, self.pools = load_network(folder)
        self.network = getattr(network, "vision_model", network)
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

    def vectors(self, pictures: Sequence[Array], device: str) -> Array:
        import torch

        pixels = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).to(device)
        outputs = self.network.to(device)(pixel_values=pixels)
        pooled = getattr(outputs, "pooler_output", None) if self.pools else None
        pooled = outputs.last_hidden_state[:, 0] if pooled is None else pooled
        return np.asarray(pooled.flatten(1).cpu().numpy())
