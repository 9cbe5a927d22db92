"""The server's guards."""

import io
import json
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

LABEL = json.dumps(
    {"action": "label", "tab": "", "row": 0, "was": None, "label": "a", "is_new": True}
)


def test_it_listens_on_this_machine_only(fruit, start):
    port = start().address.port
    own = [c.laddr for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN]
    assert [address.ip for address in own if address.port == port] == ["127.0.0.1"]


def test_a_request_needs_the_token_and_the_pages_own_host_and_origin(fruit, start):
    page = start()
    host, query = page.address.netloc, page.address.query
    refused = [
        {"query": wrong} for wrong in ("", "token=", query[:-1], f"{query}x", "token=%C3%A9")
    ]
    origins = ["http://example.test", "null", "http://127.0.0.1:1", f"https://{host}"]
    refused += [{"headers": {"Origin": origin}} for origin in origins]
    hosts = [f"example.test:{page.address.port}", f"{host}.example.test"]
    refused += [{"headers": {"Host": name, "Origin": f"http://{name}"}} for name in hosts]
    for wrong in refused:
        for path, body in (("/", None), ("/act", LABEL), ("/picture/0/0", None), ("/none", None)):
            response = page.request(path, body, **wrong)
            assert response.status == 403 and b"rows.csv" not in response.body
    assert not page.path.exists()
    assert page.request("/act", LABEL, {"Origin": f"http://{host}"}).status == 200
    assert page.labels == {0: "a"}
    assert start().address.query != query


def test_it_serves_no_file_but_the_tables_pictures(start, write, image_encoder):
    for name, colour in {"a.png": "blue", "b.tif": "red", "private.png": "black"}.items():
        Image.new("RGB", (9, 9), colour).save(name)
    Path("labels-report.html").write_text("private")
    write([["file", "other"], ["a.png", "private.png"], ["b.tif", "x"], ["", "y"]])
    page = start(image=("file",), encoder=(str(image_encoder),))
    red, _, blue = Image.open(io.BytesIO(page.request("/picture/1/0").body)).getpixel((4, 4))
    assert red > 240 and blue < 15
    Path("a.png").write_text("private, and no picture")
    paths = [
        "0/0",
        "0/1",
        "2/0",
        "3/0",
        "-1/0",
        "private.png",
        "../rows.csv",
        "0/%2e%2e%2frows.csv",
    ]
    paths = [f"/picture/{path}" for path in paths] + ["/rows.csv", "/private.png", "/page/row.js"]
    for path in [*paths, "/result/report", "/result/..%2frows.csv", "/result/labels"]:
        assert page.request(path).status == 404, path


def test_pale_and_deep_pictures_survive(start, image_encoder):
    Path("pictures").mkdir()
    icon = Image.new("RGBA", (40, 40))
    icon.paste("white", (10, 10, 30, 30))
    icon.save("pictures/a.png")
    deep = np.full((40, 40), 20, np.uint16)
    deep[10:30, 10:30], deep[0, 39] = 300, 65535
    Image.fromarray(deep).save("pictures/b.tif")
    page = start("pictures", encoder=(str(image_encoder),))
    for row in range(2):
        grey = Image.open(io.BytesIO(page.request(f"/picture/{row}/0").body)).convert("L")
        assert grey.getpixel((20, 20)) - grey.getpixel((3, 20)) > 100


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("{", 400),
        ('{"action": "eval", "tab": ""}', 400),
        (LABEL.replace('"a"', '"\\ud800"'), 400),
        (LABEL.replace('"a"', '"a\\u0000"'), 200),
        (LABEL.replace('"a"', '" "'), 200),
        (LABEL.replace("0", "-1"), 200),
        (LABEL.replace("0", "90"), 200),
    ],
)
def test_a_bad_request_is_explained_and_changes_nothing(body, status, fruit, start):
    page = start()
    response = page.request("/act", body)
    assert response.status == status and json.loads(response.body)["problem"]
    assert not page.path.exists()
