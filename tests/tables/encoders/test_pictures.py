import numpy as np
import pytest
from PIL import Image

from blindfit import ImageEncoder, InputError

GREYS = np.random.default_rng(0).permutation(np.arange(384) % 256).astype("u1").reshape(16, 24)


@pytest.fixture
def encode(image_encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(GREYS).save("plain.png")
    return ImageEncoder(image_encoder).fit().transform


def test_a_picture_is_what_a_viewer_shows(encode, tmp_path):
    plain, turn = Image.fromarray(GREYS), Image.Exif()
    turn[0x0112] = 6
    plain.rotate(90, expand=True).save("turned.png", exif=turn)
    plain.rotate(90, expand=True).save("sideways.png")
    plain.convert("CMYK").save("cmyk.tif")
    plain.convert("P").save("moving.gif", save_all=True, append_images=[plain.rotate(180)])
    Image.fromarray(GREYS.astype("u2") * 16).save("deep.png")
    Image.fromarray(GREYS.astype("f4") / 255).save("float.tif")
    Image.fromarray(np.dstack([GREYS * 0] * 3 + [255 - GREYS])).save("clear.png")
    same = ["turned.png", "cmyk.tif", "moving.gif", "deep.png", "float.tif", "clear.png"]
    wanted, other, *found = encode(["plain.png", "sideways.png", *same, tmp_path / "plain.png"])
    np.testing.assert_allclose(found, [wanted] * 7, atol=1e-5)
    assert abs(wanted - other).max() > 0.01


def test_a_path_from_windows_is_found_and_an_empty_one_is_missing(encode):
    wanted, found, empty = encode(["plain.png", " .\\plain.png", ""])
    assert (wanted == found).all() and not empty.any()


def test_a_changed_file_is_encoded_again(encode):
    before = encode(["plain.png"])
    Image.fromarray(255 - GREYS).save("plain.png")
    assert abs(encode(["plain.png"]) - before).max() > 0.01


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("gone.png", "no picture 'gone.png'"),
        (".", "no picture"),
        ("cut.png", "'cut.png' is damaged"),
        ("empty.jpg", "'empty.jpg' is damaged"),
        ("huge.png", "too many pixels"),
        ("https://example.org/a.png", "web address"),
        (3, "not a path"),
    ],
)
def test_a_bad_picture_is_named_with_its_row(encode, tmp_path, monkeypatch, cell, problem):
    (tmp_path / "cut.png").write_bytes((tmp_path / "plain.png").read_bytes()[:200])
    (tmp_path / "empty.jpg").touch()
    Image.new("L", (100, 100)).save("huge.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(InputError, match=rf"row 2 .*{problem}"):
        encode(["plain.png", None, cell])
