import numpy as np
import pytest

from blindfit import InputError
from blindfit.io.formats import bulk, delimited
from blindfit.io.reading import open_table
from blindfit.tables import parsing

VALUES = np.random.default_rng(0).normal(size=1500)
LINES = ["x,n,label", *(f"{x:.4f},{i},{'ab'[i % 2]}" for i, x in enumerate(VALUES))]


def changed(line, at=700):
    return "\n".join([*LINES[:at], line, *LINES[at + 1 :], ""])


CLEAN = changed("0.5,1,a")
QUICK = {
    "clean": CLEAN,
    "no last line end": CLEAN.rstrip(),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "quoted names": changed('"x","n","label"', 0),
    "no names": CLEAN.partition("\n")[2].replace("a", "1").replace("b", "2"),
    "units": changed("mm,kg,", 1),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,,\n",
    "end line": CLEAN + "\n>>>End of data<<<\n",
    "empty last rows": CLEAN + ",,\n,,\n",
    "spaces": changed(" 0.5 ,\u00a0, très bien "),
    "gaps": changed("NA,nan,"),
    "a word": changed("high,inf,a"),
    "perhaps thousands": changed("0.5,1.234,a").replace(",", ";"),
    "a short last row": CLEAN + "0.5",
}
CAREFUL = {
    "quotes": changed('0.5,1,"a,\nb"'),
    "an empty line": changed(""),
    "an empty row": changed(", ,"),
    "a short row": changed("0.5,1"),
    "a long row": changed("0.5,1,a,b"),
    "both": changed("0.5,1\n0.5,1,a,b"),
    "a short row and a trailing comma": changed("0.5,1\n0.5,1,a,"),
    "a control character": changed("0.5,1,\0"),
    "a long cell": changed("0.5,1," + "a" * 100_001),
}


def outcome(path):
    try:
        table = open_table(path)
        read = [table.read(table.names, text=text).to_dict(as_series=False) for text in ((), "xn")]
    except InputError as error:
        return str(error)
    places = list(map(table.place, range(table.n_rows)))
    return read, places, table.describe(), table.notices, table.marks, table.filled_rows().tolist()


@pytest.mark.parametrize("name", QUICK | CAREFUL)
def test_the_quick_way_reads_what_the_careful_one_does(name, tmp_path, monkeypatch):
    path, taken = tmp_path / "t.csv", []
    path.write_bytes((QUICK | CAREFUL)[name].encode())
    monkeypatch.setattr(bulk, "_BLOCK", 5000)
    monkeypatch.setattr(
        delimited, "read_bulk", lambda *given: taken.append(bulk.read_bulk(*given)) or taken[0]
    )
    found = outcome(path)
    assert (taken[0] is not None) == (name in QUICK)
    monkeypatch.setattr(delimited, "read_bulk", lambda *_: None)
    monkeypatch.setattr(parsing, "_LONG", 10**9)
    assert found == outcome(path)
