"""A choice of columns in a table."""

from pathlib import Path

import numpy as np
import pytest
from command_runner import failure, run_to
from program_writer import chain

CHOSEN = np.array([[1, -2.5], [0.004, 6]], "float32")


@pytest.fixture
def line(tmp_path):
    def make(text, columns):
        (tmp_path / "table").write_bytes(text.encode())
        return chain(tmp_path / "model", [-1, -1]), "-i", f"{tmp_path}/table:{columns}"

    return make


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("9 1 -2.5 9\n9 .004 6 9\n", "2-3"),
        ("9 1 -2.5\n9 .004 6\n", "2-"),
        ("-2.5;9;1\r\n6;9;.004\r\n", "3,1"),
        ("\ufeffa,b,c\r\n\r\n1,9,-2.5\r\n,,\r\n.004,9,6", "A,c"),
        ("a, b c ,d\n9, 1 , -2.5\n9, .004 ,6\n", "b c-d"),
        ("size (m, rounded);b\n1;-2.5\n.004;6\n", "1-"),
        ("per-head\tcity\ty\n1\tNew York, NY\t-2.5\n.004\t\t6\n", "per-head,y"),
        ('"a","note","b"\n1,"say ""x, y""\nagain",-2.5\n".004",,"6"\n', "a,b"),
        (",a,b\n0,1,-2.5\n1,.004,6\n", "2-3"),
        ("id,2020,2021,y\n7,1,0,-2.5\n8,.004,0,6\n", "2,y"),
        ("a,b,note\n1,-2.5,\n.004,6,late\n", "1-2"),
        ("a\tb\tnote\n1\t-2.5\t\n.004\t6\tlate\n", "1-2"),
        ("a,b,,\n1,-2.5,,\n.004,6,,\n", "1-"),
        ("1,-2.5,\n.004,6,late\n", "1-2"),
        ("Prices\nUlm,1,-2.5\nAue,.004,6\n", "2-"),
        ("Prices,,\n1,-2.5,0\n.004,6,0\n", "1-2"),
        ("# a b\n1 -2.5 # first\n.004 6\n", "1-2"),
        ("\nPrices\na,b\n1,-2.5\n.004,6\n", "a,b"),
        ("sep=;\nReport 2024;;\nBy town, rounded\n\ntown;a;b\nUlm;1;-2.5\nAue;.004;6\n", "2-"),
        ("Prices\n1 -2.5\n.004 6\n", "1-"),
        ("Prices of 2024\na b\n1 -2.5\n.004 6\n", "a,b"),
        ("Ulm,1,-2.5\nAue,.004,6\n", "2-"),
        ("1,-2.5,Iris-setosa\n.004,6,Iris-virginica\n", "1-2"),
        ("Ulm,2020,1,-2.5\nAue,7,.004,6\n", "3-"),
        ("# town,2020,2021\nUlm,1,-2.5\nAue,.004,6\n", "2-"),
        ("2024-01-02 1 -2.5\n2024-01-03 .004 6\n", "2-3"),
    ],
)
def test_the_same_columns_however_they_are_saved(tmp_path, line, text, columns):
    np.testing.assert_array_equal(run_to(tmp_path / "out", *line(text, columns)), CHOSEN)


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        ("1 2 3\n", "2-4", "has the columns 1 to 3, so '2-4' is not among them"),
        ("1 2 3\n", "0", "'0' is not among them"),
        ("1 2 3\n", "1,,2", "'' is not among them"),
        ("1 2 3\n", "3-1", "run backwards"),
        ("a,b\n1,2\n", "c", "'c' is not among them, nor in the header"),
        ("\n2024\na,b\n1,2\n", "2", "line 2: this is taken for the table's first row"),
        (",0,1\n0,7,8\n", "2-", "line 1: this row counts from 0"),
        ("id,2020,2021\n7,1,2\n", "2-", "line 1: 'id' is above a number, so this row may be a"),
        ("town,2020,2021\nParis,3,4\n", "2-", "line 1: what look like years are above other"),
        ("Rents\ntown;2021;2020\nParis;2050;1850\n", "3", "line 2: what look like years"),
        (",2020,2021\nParis,,4\n", "3", "this row may be a header; if it is one, put a '# '"),
        ("2020\ttown\n3.5\tParis\n", "1", "line 1: what look like years"),
        ("town,1,2\nParis,3.5,4.5\n", "2-", "line 1: numbers that count up are above decimals"),
        ("kind;0;1;2\ncat;.5;.2;.1\n", "2-", "count up"),
        ("town,1,2,3\nParis,3.5,4.5,5\n", "2-", "count up"),
        ("Preis\r\n-1,5\r\n2,25\r\n", "1", "line 2: '-1,5' may be one number or two"),
        ("New York 1 2\nUlm 3 4\n", "3", "line 1: 'York' is above a number"),
        ("a,a\n1,2\n", "a", "several columns"),
        ("a,b\n", "a", "holds no numbers"),
        ("1,n/a\n3,4\n", "1-2", "line 1: 'n/a' is not a number"),
        ("a,b\n1,2\nc,d\n", "1", "line 3: 'c' is not a number"),
        ("a,b,c\n1,2,3\n4,,6\n", "b", "line 3: a number is missing in column 2"),
        ("a,b\n1,\n", "b", "line 2: a number is missing in column 2"),
        ("a\tb\tc\n1\t\t3\n", "b", "line 2: a number is missing in column 2"),
        ("a;b\n1,5;2\n", "a", "line 2: '1,5' is not a number; use a point"),
        ("1,5;2,5\n3;4\n", "1-2", "line 1: '1,5' is not a number; use a point"),
        ("Ulm,n/a\nAue,2\n", "2", "line 1: this row has the labels of a row of data"),
        ("Ulm,,\nAue,2,3\n", "2-", "line 1: this row has the labels"),
        ("Ulm\tBW\t\nAue\tSN\t2\n", "3", "line 1: this row has the labels"),
        ("Ulm NA\nAue 2\n", "2", "line 1: this row has the labels"),
        ("Ulm,3,\nAue,2,5\n", "3", "line 1: a number is missing in column 3"),
        ("town,a\nUlm,n/a\nAue,2\n", "2", "line 2: 'n/a' is not a number"),
        ("town,a\nUlm,\nAue,2\n", "2", "line 2: a number is missing"),
        ("town,a\nUlm,1\nAue,2\nTotal,3\n", "a", "line 4: this is a row of totals"),
        ("a,b\n1,5,2,5\n", "a", "line 2: the row's length is 4"),
        ('a,b\n1,"two\nlines"\nx,y\n', "a", "line 4: 'x' is not a number"),
    ],
)
def test_a_wrong_choice_or_cell_is_refused(line, text, columns, cause):
    assert cause in failure("run", *line(text, columns))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Paris,3,4\nRome,5,6\n", [[3, 4], [5, 6]]),
        ("Ann,1950,2010\nBob,1941,1999\n", [[1950, 2010], [1941, 1999]]),
        ("Ann,1950,2010\n", [[1950, 2010]]),
        ("2023,2003,1996\n101,7592,102\n", [[2003, 1996], [7592, 102]]),
    ],
)
def test_data_that_resembles_a_header_is_kept(tmp_path, line, text, expected):
    assert run_to(tmp_path / "out", *line(text, "2-")).tolist() == expected


def test_an_array_has_columns_too(tmp_path):
    values = np.arange(12).reshape(3, 4)
    model = chain(tmp_path / "model", [-1, 3])
    np.save(tmp_path / "flat.npy", values.ravel())
    np.save(tmp_path / "table.npy", values)

    chosen = run_to(tmp_path / "out", model, "-i", tmp_path / "table.npy:4,1-2")
    np.testing.assert_array_equal(chosen, values[:, [3, 0, 1]])
    assert "two axes" in failure("run", model, "-i", tmp_path / "flat.npy:1")


def test_a_colon_in_a_name_chooses_nothing(tmp_path):
    (tmp_path / "at 10:2").write_text("1 2 3")
    model = chain(tmp_path / "model", [-1, -1])
    assert run_to(tmp_path / "out", model, "-i", tmp_path / "at 10:2").tolist() == [[1, 2, 3]]
    assert run_to(tmp_path / "out", model, "-i", tmp_path / "at 10:2:3").tolist() == [[3]]


@pytest.mark.parametrize("name", ["Mes donn\u00e9es", "e\u0301 \u6570\u636e", "day=1", "l'\udce9t"])
def test_a_folder_may_have_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    folder = Path(name)
    folder.mkdir()
    (folder / "a b.csv").write_text("1,2,3")
    line = chain(folder / "model", [-1, 2]), "-i", folder / "a b.csv:2-"
    assert run_to(folder / "new folder", *line).tolist() == [[2, 3]]
