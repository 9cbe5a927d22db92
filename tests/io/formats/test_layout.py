import pytest

from blindfit.errors import InputError
from blindfit.io.reading import open_table
from blindfit.io.table import ReadOptions

ROWS = "1,2,x\n3,4,y\n5,7,x\n"


@pytest.fixture
def opened(tmp_path):
    def opened(content, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, ReadOptions(**options))

    return opened


def test_the_header_that_pandas_writes_above_text(opened):
    table = opened(',text,vector\n0,good,"[0.1, -2]"\n1,bad,"[0.3, 4]"\n2,so so,"[0.5, 6]"\n')
    assert (table.names[1:], table.row_index) == (["text", "vector"], "column1")
    assert table.read(["vector"])["vector"].to_list() == [[0.1, -2], [0.3, 4], [0.5, 6]]


def test_the_header_that_pandas_writes_where_a_name_is_also_a_value(opened):
    assert opened(",red,y\n0,red,a\n1,blue,b\n").names[1:] == ["red", "y"]


@pytest.mark.parametrize("mark", "\t;|")
def test_commas_inside_a_vector_are_not_the_separator(opened, mark):
    table = opened("v~y\n[0.1, -2, 3e-05]~a\n[0.3, 4, 5]~b\n".replace("~", mark))
    assert table.read(table.names).rows() == [([0.1, -2, 3e-5], "a"), ([0.3, 4, 5], "b")]


def test_whole_numbers_with_spaces_before_a_tab(opened):
    table = opened('18 8 307\t"a b"\n15 4 97\t"c"\n')
    assert table.read(table.names).row(0) == (18, 8, 307, "a b")
    table = opened("n\tm\n1 200 300\t1\n2 400 000\t2\n")
    assert table.read(table.names).row(0) == (1_200_300, 1)


@pytest.mark.parametrize("gap", ["   ", " "])
def test_numbers_aligned_with_spaces_before_a_tab(opened, gap):
    lines = '18.0 8 307.0\t"ford~torino"\n15.0 4 97.0\t"vw"\n16.5 6 199.0\t"amc~hornet"\n'
    table = opened(lines.replace(" ", gap).replace("~", " "))
    assert table.read(table.names).rows()[::2] == [
        (18, 8, 307, "ford torino"),
        (16.5, 6, 199, "amc hornet"),
    ]


@pytest.mark.parametrize("names", [('"3"', '"17"'), ("1", "2"), ("Mazda RX4", "Valiant")])
@pytest.mark.parametrize("mark", ",;")
def test_row_names_without_a_heading(opened, names, mark):
    table = opened('"a","b"\n{},1.5,2\n{},3,4\n'.format(*names).replace(",", mark))
    assert table.row_index == "column1"
    assert table.read(["a", "b"]).rows() == [(1.5, 2), (3, 4)]


@pytest.mark.parametrize("rows", ["7,5,2\n3,25,4\n", "Lee, Ann,2\nRoy, Bo,4\n"])
def test_an_unquoted_comma_is_not_taken_for_row_names(opened, rows):
    with pytest.raises(InputError, match=r"line [12] has [23] cell"):
        opened("a,b\n" + rows)


@pytest.mark.parametrize(
    "rows",
    ["<5,<5,z\n" + ROWS, "ND,ND,x\n" + ROWS, ROWS + "6,1,total\n", "ND,ND,z\nND,1,x\n" + ROWS],
)
def test_data_is_not_taken_for_units_or_totals(opened, rows):
    assert opened("a,b,c\n" + rows).n_rows == rows.count("\n")


def test_the_one_row_of_a_class_named_total(opened):
    content = "c,a,b\nx,1,2\ny,3,4\nx,5,7\ntotal,{},1\n"
    kept, summed = opened(content.format(2)), opened(content.format(9))
    assert (kept.n_rows, summed.n_rows) == (4, 3)
    assert "--footer" in kept.notices[0] and opened(content.format(2), footer=True).n_rows == 3


@pytest.mark.parametrize(
    ("content", "flag", "option", "n_rows"),
    [
        ("a,b,c\nmg,ml,\n" + ROWS, "--no-units", {"units": False}, 4),
        ("a,b,c\n" + ROWS + "Total,,\n", "--no-footer", {"footer": False}, 4),
        ("note,,\n" + ROWS, "--skip", {"skip": 0, "header": False}, 4),
        (ROWS, "--header", {"header": True}, 2),
        ("c,d\nx,u\ny,u\nx,v\n", "--no-header", {"header": False}, 4),
    ],
)
def test_each_guess_is_stated_with_the_option_that_overrules_it(
    opened, content, flag, option, n_rows
):
    guessed = opened(content)
    assert guessed.n_rows == 3 and flag in guessed.notices[0]
    assert opened(content, **option).n_rows == n_rows


def test_one_column_of_dates_with_times(opened):
    table = opened("seen\n2024-01-31 10:00\n2024-02-01 11:00\n")
    assert table.read(["seen"])["seen"].dt.hour().to_list() == [10, 11]


def test_samples_in_columns(opened):
    content = "gene,s1,s2,s3\ng1,1.5,2,3\ng2,4,5,6\nlabel,a,b,a\n"
    with pytest.raises(InputError, match=r"first column.*--transpose"):
        opened(content).find("label", "--target")
    table = opened(content, transpose=True)
    assert table.names == ["gene", "g1", "g2", "label"]
    assert table.read(table.names).row(0) == ("s1", 1.5, 4, "a")


def test_samples_in_columns_below_a_header_that_is_one_cell_short(opened):
    table = opened("s1\ts2\ng1\t1.5\t2\ng2\t4\t5\n", transpose=True)
    assert table.read(table.names).rows() == [("s1", 1.5, 4), ("s2", 2, 5)]
    with pytest.raises(InputError, match=r"line 3 has 2 cell.*cut off"):
        opened("gene,s1,s2\ng1,1.5,2\ng2,4", transpose=True)


def test_a_name_that_is_not_found_points_to_the_encoding(opened):
    with pytest.raises(InputError, match=r"read as cp1252.*--encoding"):
        opened("重量,类别\n1,甲\n2,乙\n".encode("gbk"), encoding="cp1252").find("类别", "--target")
