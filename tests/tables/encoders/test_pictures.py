import hashlib
import struct

import numpy as np
import pytest
from PIL import Image

from blindfit import ImageEncoder, InputError
from blindfit.tables.encoders.cache import Cache
from blindfit.tables.encoders.pictures import open_picture

GREYS = np.random.default_rng(0).permutation(np.arange(384) % 256).astype("u1").reshape(16, 24)

SHAPE = np.pad(np.ones((8, 6), bool), ((4, 4), (2, 16)))


def opened(picture, path, **options):
    picture.save(path, **options)
    return np.asarray(open_picture(path, 64)).astype(int)


def icon(*colours):
    """One patch of each colour, on nothing."""
    pixels = np.zeros((*SHAPE.shape, 4), "u1")
    for place, colour in enumerate(colours):
        pixels[np.roll(SHAPE, 10 * place, axis=1)] = (*colour, 255)
    return Image.fromarray(pixels)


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


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", "png"), ("LA", "png"), ("P", "png"), ("RGBA", "gif")]
)
def test_any_colour_shows_on_transparent(tmp_path, mode, suffix):
    colours = [(grey,) * 3 for grey in range(0, 256, 15)] + [(255, 255, 0), (255, 250, 230)]
    for colour in colours:
        seen = opened(icon(colour).convert(mode), tmp_path / f"icon.{suffix}")
        assert abs(seen[8, 4] - seen[0, 0]).max() >= 48
        assert max(colour) > 200 or (seen[0, 0] == 255).all()


def test_white_and_black_both_show_on_transparent(tmp_path):
    seen = opened(icon((255,) * 3, (0,) * 3), tmp_path / "icon.png")[..., 0]
    assert (seen[8, 4], seen[8, 14], seen[0, 0]) == (255, 0, 80)


def test_a_white_page_with_clear_corners_stays_on_white(tmp_path):
    page = np.dstack([np.pad(GREYS, 4, constant_values=255)] * 3 + [np.full((24, 32), 255, "u1")])
    page[:2, :2, 3] = 0
    assert (opened(Image.fromarray(page), tmp_path / "page.png") == page[..., :3]).all()


@pytest.mark.parametrize(
    ("kind", "stray", "count"), [("u2", 65535, 1), ("u2", 20000, 3), ("f4", -3e38, 1)]
)
def test_stray_pixels_do_not_hide_a_deep_picture(tmp_path, kind, stray, count):
    values = GREYS.astype(kind) * 4
    values[5, :count] = stray
    seen = opened(Image.fromarray(values), tmp_path / "deep.tif")[..., 0]
    assert (seen == GREYS)[values != stray].all()


@pytest.mark.parametrize("stray", [0, 50000, 65535])
def test_nor_do_they_hide_a_narrow_band(tmp_path, stray):
    values = GREYS.astype("u2") + 30000
    values[5, 0] = stray
    seen = opened(Image.fromarray(values), tmp_path / "band.tif")[..., 0]
    assert (seen == GREYS)[values != stray].all()


def test_a_small_bright_spot_and_a_narrow_band_are_kept(tmp_path):
    values = np.tile(GREYS.astype("u2"), (4, 4))
    values[:3, :3] = 255 * 100
    seen = opened(Image.fromarray(values), tmp_path / "spot.png")[..., 0]
    assert abs(seen - values / 100).max() < 0.51
    band = Image.fromarray(GREYS.astype("u2") + 30000)
    assert (opened(band, tmp_path / "band.png")[..., 0] == GREYS).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_odd_tags_do_not_stop_a_picture_or_its_turn(tmp_path, suffix):
    picture, path = Image.fromarray(GREYS), tmp_path / f"tagged.{suffix}"
    wanted = opened(picture, path)
    assert (opened(picture, path, exif=b"Exif\0\0nonsense") == wanted).all()
    turn, resolution = (0x0112, 3, 1, 6), (0x011A, 10, 1, 38)
    tags = struct.pack("<IHHHIIHHIIIii", 8, 2, *turn, *resolution, 0, -1, 1)
    assert (opened(picture, path, exif=b"Exif\0\0II*\0" + tags) == np.rot90(wanted, -1)).all()


def test_a_vector_that_a_release_cached_is_not_served(image_encoder, tmp_path):
    icon((255, 255, 254)).save(path := tmp_path / "icon.png")
    encoder, stale = ImageEncoder(image_encoder).fit(), np.eye(1, 32)
    key = hashlib.sha256(path.read_bytes()).digest()
    Cache(f"image-{encoder.encoder_.fingerprint}").write([key], stale)
    assert abs(encoder.transform([path]) - stale).max() > 0.1
