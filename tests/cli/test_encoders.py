"""Columns of texts and pictures, through every command."""

import json
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from sklearn.base import clone

from blindfit import TextEncoder, load

MOODS = dict.fromkeys(["good", "fine", "great"], "up") | dict.fromkeys(["bad", "poor"], "down")
FIT = "--candidates linear --cv 2 -o m.blindfit"


@pytest.fixture
def reviews():
    words = product(["the parcel", "the bill", "a parcel"], ["was", "is very"], MOODS)
    rows = [(" ".join(parts), MOODS[parts[-1]]) for parts in words]
    frame = pl.DataFrame([*rows, (None, "up")], ["review", "mood"], orient="row")
    frame.write_csv("reviews.csv")
    return frame


@pytest.fixture
def photos():
    random, names = np.random.default_rng(0), []
    for shade, folder in [(0, "dark"), (190, "light"), (0, "."), (190, "unlabeled")]:
        Path("photos", folder).mkdir(parents=True, exist_ok=True)
        for i in range(6 if folder in ("dark", "light") else 1):
            names.append(Path(folder, f"{i}.png").as_posix())
            Image.fromarray(random.integers(shade, shade + 60, (9, 9), "u1")).save(
                Path("photos", names[-1])
            )
    return names


def test_a_text_column_serves_every_command(run, reviews, text_encoder):
    import onnxruntime

    fitted = run(f"fit reviews.csv --target mood --text Review {FIT} --encoder", text_encoder)
    assert "text 'review'" in fitted.stdout and "review[" not in fitted.stdout
    predicted = [row["mood"] for row in run("predict m.blindfit reviews.csv").rows]
    assert predicted[:-1] == reviews["mood"][:-1].to_list() and len(predicted) == 31
    assert "accuracy" in run("evaluate m.blindfit reviews.csv").stdout
    reviews[:-1].select(pl.col("review") + " the bill").write_csv("new.csv")
    assert len(run("suggest m.blindfit new.csv -n 3").rows) == 3
    run("report m.blindfit --data reviews.csv -o r.html")
    assert "review[" not in Path("r.html").read_text("utf-8")
    said = " ".join(run("export m.blindfit -o m.onnx").stdout.split())
    assert "'review' takes no text" in said and "32 numbers" in said
    vectors = TextEncoder(text_encoder).fit_transform(reviews["review"]).astype(float)
    session = onnxruntime.InferenceSession("m.onnx")
    assert session.run(None, {"review": vectors})[0].tolist()[:-1] == predicted[:-1]
    assert json.loads(session.get_modelmeta().custom_metadata_map["encoders"])["review"]["length"]
    assert "graph and its tokenizer to out" in run("export m.blindfit -o out/").stdout
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.onnx", "tokenizer.json"]


def test_texts_that_look_like_numbers_keep_their_spelling(run, reviews, text_encoder):
    run(f"fit reviews.csv --target mood --text review {FIT} --encoder", text_encoder)
    Path("new.csv").write_text("review\n007\nNA\n")
    found = [float(row["mood"]) for row in run("predict m.blindfit new.csv --proba").rows]
    with warnings.catch_warnings(action="ignore"):
        wanted = load("m.blindfit").predict_proba(pl.DataFrame({"review": ["007", "NA"]}))[:, 0]
    np.testing.assert_allclose(found, wanted, rtol=1e-5)


def test_sentences_without_the_flag_get_advice(run, reviews):
    alone = run(f"fit reviews.csv --target mood {FIT}", status=2)
    assert "give --text review" in alone.stderr
    reviews.with_columns(stars=np.arange(31) % 5).write_csv("wide.csv")
    assert "give --text review" in run(f"fit wide.csv --target mood {FIT}").stdout


def test_a_folder_of_pictures_is_a_table(run, photos, image_encoder):
    Path("photos/notes.txt").touch()
    Path("photos/dark/._0.png").touch()
    said = run(f"fit photos --target shade {FIT} --encoder", image_encoder).stdout
    assert "12 labelled and 2 unlabelled" in said and "Skipped 1 file" in said
    found = {row["image"]: row["shade"] for row in run("predict m.blindfit photos").rows}
    wanted = ["dark"] * 6 + ["light"] * 6 + ["dark", "light"]
    assert found == dict(zip(photos, wanted, strict=True))
    Path("more.csv").write_text("image,shade\n0.png,dark\n")
    more = run(f"fit photos --labels more.csv --target shade {FIT} --encoder", image_encoder)
    assert "13 labelled and 1 unlabelled" in more.stdout


def test_paths_start_from_each_files_own_folder(run, photos, image_encoder):
    shades = [Path(name).parent.name for name in photos[:12]]
    pl.DataFrame({"photo": photos[:12], "shade": shades}).write_csv("photos/list.csv")
    Path("photos/unlabeled/list.csv").write_text("photo\n0.png\n")
    line = f"fit photos/list.csv --unlabeled photos/unlabeled/list.csv --target shade {FIT}"
    assert "give --image photo" in run(line, status=2).stderr
    run(f"{line} --image photo --id photo --encoder", image_encoder)
    for source in ("photos/unlabeled/list.csv", "photos/unlabeled"):
        assert run("predict m.blindfit", source).rows == [{"photo": "0.png", "shade": "light"}]
    Path("photos/light/1.png").unlink()
    refused = run("predict m.blindfit photos/list.csv", status=2).stderr
    assert "list.csv, line 9, column 'photo': there is no picture" in refused


def test_each_of_two_columns_has_its_encoder(run, reviews, photos, text_encoder, image_encoder):
    reviews[:14].with_columns(photo=pl.Series(photos)).write_csv("photos/both.csv")
    line = f"fit photos/both.csv --target mood --text review --image photo {FIT}"
    assert "Say which column" in run(f"{line} --encoder x", status=2).stderr
    run(line, "--encoder", f"review={text_encoder}", "--encoder", f"photo={image_encoder}")
    assert [c.encoder.kind for c in load("m.blindfit").schema_.columns] == ["text", "image"]


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ("--encoder x", "needs --text or --image"),
        ("--text mood", "both --text and --target"),
        ("--text review --image review", "both --image and --text"),
        ("--text reveiw", "Did you mean 'review'"),
    ],
)
def test_flags_that_disagree_are_refused(run, reviews, flags, problem):
    assert problem in run(f"fit reviews.csv --target mood {flags} {FIT}", status=2).stderr


@pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")
def test_a_commands_model_fits_again_in_python(run, reviews, photos, text_encoder, image_encoder):
    rows = reviews[:12].with_columns(photo=pl.Series([f"photos/{name}" for name in photos[:12]]))
    rows.write_csv("both.csv")
    line = f"fit both.csv --target mood --text review --image photo {FIT}"
    run(line, "--encoder", f"review={text_encoder}", "--encoder", f"photo={image_encoder}")
    model = load("m.blindfit")
    again = clone(model).fit(rows.drop("mood"), rows["mood"])
    assert again.schema_.columns == model.schema_.columns
