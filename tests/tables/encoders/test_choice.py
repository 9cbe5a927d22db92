"""Which encoder is the default, and what becomes of texts that an encoder cannot read."""

import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest

from blindfit import BlindfitClassifier, BlindfitWarning, TextEncoder
from blindfit.tables.encoders import files
from blindfit.tables.encoders.vocabulary import UNREADABLE, is_unreadable, vocabulary

pytestmark = pytest.mark.filterwarnings("ignore::blindfit.errors.BlindfitWarning")

SCRIPTS = [
    "包裹到得太晚了",
    "中国大学生",
    "にもつがとてもおそかったです",
    "택배가 너무 늦게 왔어요",
    "บริการแย่ที่สุด",
    "សេវាកម្មល្អណាស់",
    "አገልግሎቱ በጣም ጥሩ ነው",
    "Посылка пришла слишком поздно",
    "Δέμα έφτασε πολύ αργά",
    "وصل الطرد متأخرا جدا",
    "पार्सल बहुत देर से आया",
    "😡 👍",
]
LATIN = ["Die Lieferung kam viel zu spät", "El paquete llegó tarde", "Le colis est abîmé"]
ENGLISH = [
    "My card was declined",
    "A naïve café review, 5/5 😀",
    "Hepatotoxicity of acetaminophen in cirrhotic patients",
    "@jdoe_92 flight delayed again #fml https://t.co/xYz9Qk",
    "Add 5 \N{MICRO SIGN}g of β-carotene",
]
KNOWN = list(map(" ".join, product(["the bill", "a parcel"], ["is", "was"], ["good", "bad"])))


@pytest.fixture
def multilingual(text_encoder, tmp_path, monkeypatch):
    """Its name, with tiny encoders in place of both defaults."""
    other = shutil.copytree(text_encoder, tmp_path / "multilingual").resolve()
    monkeypatch.setitem(files.DEFAULTS, "text", str(text_encoder))
    monkeypatch.setattr(files, "MULTILINGUAL", str(other))
    return files.alias(other)


def test_the_real_tokenizers_tell_english_from_the_rest(text_encoder, tmp_path, monkeypatch):
    from huggingface_hub import hf_hub_download

    shutil.copy(hf_hub_download(files.MULTILINGUAL, "tokenizer.json"), tmp_path)
    wide, english = vocabulary(tmp_path, ""), TextEncoder().fit().encoder_
    for known, unreadable in [(wide, []), (english.vocabulary, SCRIPTS)]:
        texts = [*SCRIPTS, *LATIN, *ENGLISH]
        assert [t for t in texts if known.lost(t, known.tokens(t)) >= UNREADABLE] == unreadable
    monkeypatch.setattr(files, "MULTILINGUAL", str(text_encoder))
    many = [f"{text} {number}" for text in ENGLISH for number in range(20)]
    for texts in [
        *([text] for text in LATIN + SCRIPTS),
        many + SCRIPTS[:3],
        ["Lunch 😀", "Lunch 😡"],
    ]:
        assert TextEncoder().fit(texts).encoder_ != english
    for texts in [*([text] for text in ENGLISH), many + SCRIPTS[:1], [None, ""]]:
        assert TextEncoder().fit(texts).encoder_ == english


def test_the_choice_is_told_and_a_named_encoder_stays(multilingual, text_encoder):
    with pytest.warns(BlindfitWarning, match="goes through the multilingual one"):
        assert TextEncoder().fit(SCRIPTS).encoder_.name == multilingual
    with pytest.warns(BlindfitWarning, match="cannot read 12 of 20 texts"):
        named = TextEncoder(text_encoder).fit(SCRIPTS)
        named.transform(SCRIPTS + KNOWN)
    assert named.encoder_.name != multilingual


def test_texts_that_differ_in_what_is_unknown_differ(text_encoder):
    texts = ["บริการ", "อาหาร", "the parcel was good 😀", "the parcel was good 😡", "good", "บริการ"]
    encode = TextEncoder(text_encoder).fit().transform
    vectors = encode(texts)
    assert len(np.unique(vectors, axis=0)) == 5 and (encode(texts) == vectors).all()
    assert is_unreadable(vectors).tolist() == [True, True, False, False, False, True]
    np.testing.assert_allclose(vectors[0], vectors[1], atol=2e-5)


def test_a_plain_vocabulary_is_read_too(tmp_path):
    (tmp_path / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\ngood\n")
    known = vocabulary(tmp_path, "")
    assert [known.lost(text, known.tokens(text)) for text in ("Good", "อาหาร")] == [0, 1]


def fitted(texts, name=None, **more):
    model = BlindfitClassifier(candidates=["linear"], cv=2, encoders={"text": TextEncoder(name)})
    return model.fit(pd.DataFrame({"text": texts}), np.arange(len(texts)) % 2, **more)


def test_unlabelled_texts_count_in_the_choice(multilingual):
    assert fitted(KNOWN).schema_.columns[0].encoder.name != multilingual
    model = fitted(KNOWN, X_unlabeled=pd.DataFrame({"other": 0, "text": SCRIPTS}))
    assert model.schema_.columns[0].encoder.name == multilingual
    assert "multilingual one" in model.summary_.notices[0]


def test_unreadable_texts_are_unfamiliar_and_no_copies(text_encoder):
    texts = [*KNOWN, *(f"บริการ{'ก' * n}" for n in range(16))]
    model = fitted(texts, text_encoder)
    assert model.unfamiliar(pd.DataFrame({"text": texts})).tolist() == [False] * 8 + [True] * 16
    assert "cannot read 16 of the 24" in model.summary_.notices[0]
    assert not any("copies" in notice for notice in model.summary_.notices)
