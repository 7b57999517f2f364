"""Inputs as text."""

import numpy as np
import pytest
from command_runner import report
from program_writer import chain

TABLE = np.array([[1, -2.5, 300], [0.004, 5, 6]], "float32")


@pytest.mark.parametrize(
    "text",
    [
        "1,-2.5,300\n0.004,5,6\n",
        "1, -2.5 , 3e2\n.004, +5, 6.",
        "1;-2.5;300\r\n4E-3;5;6\r\n",
        "1\t-2.5\t300\r0.004\t5\t6\r",
        "  1    -2.5  300 \n\n \n 0.004\t5  6\n\n",
        "\ufeff1,-2.5,300,,\n,,,,\n0.004,5,6,,\n",
        '"1","-2.5","300"\n"0.004","5","6"\n',
        "\t1\t-2.5\t300\t\t\n\t0.004\t5\t6\n",
        "\ufeff1,-2.5,300\n\ufeff0.004,5,6\n",
        "# a b c\n1 -2.5 300 # the first\n0.004 5 6\n",
        "a,b,c\n1,-2.5,300\n0.004,5,6\n",
        "\ufeffPrices of 2024;;\r\n;;\r\nsize (m, rounded);b 2;c\r\n1;-2.5;300\r\n0.004;5;6\r\n",
        "Run 7\n1\t-2.5\t300\n0.004\t5\t6\n",
        "My prices\n\n\u9762\u79ef1 \u4ef7 \u683c\n1 -2.5 300\n0.004 5 6\n",
        "1\n-2.5\n300\n0.004\n5\n6\n",
        "Prices of 2024\n\nprice\n1\n-2.5\n300\n0.004\n5\n6\n",
        "# 0,1,2\n1.0,-2.5,300.0\n0.004,5.0,6.0\n",
    ],
)
def test_the_same_numbers_however_they_are_saved(echo, text):
    echo.file.write_bytes(text.encode())
    np.testing.assert_array_equal(echo.read([-1, 3]), TABLE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,5;2,5;3,5\n", "line 1: numbers are separated both by commas and by semicolons"),
        (
            "1 2 3\n\n1,5 2 3\n",
            "line 3: numbers are separated both by spaces or tabs and by commas",
        ),
        ("a,2,3\n1,2,3\n", "line 1: 'a' is not a number"),
        ("Run 7\n1 2 3\n", "line 1: 'Run' is not a number; if this row is a title, put a '# '"),
        ("0,1,2\n1.0,-2.5,300\n", "line 1: this row counts from 0, like the header that pandas"),
        ("price\n\uff11\n2\n3\n4\n", "line 2: '\uff11' is not a number"),
        ("price\nmissing\n2\n3\n4\n", "line 2: 'missing' is not a number"),
        ("price\nabout 1\n2\n3\n4\n", "line 2: 'about' is not a number"),
        ("NA,n/a,#N/A\n1,2,3\n", "line 1: 'NA' is not a number"),
        ("$1,$2,3kg\n1,2,3\n", "line 1: '$1' is not a number"),
        ("Title\n\na,b,c\n1,2,3\nd,e,f\n", "line 5: 'd' is not a number"),
        ("1,2,3\r\n4,5%,6\r\n", "line 2: '5%' is not a number"),
        ('"1,300",2,3\n', "line 1: '1,300' is not a number; use a point"),
        ("1.234.567 2 3\n", "line 1: '1.234.567' is not a number"),
        ("1,2,3\n#N/A,5,6\n", "line 2: '#N/A' is not a number"),
        ("1,2,3\n4,,6\n", "line 2: a number is missing"),
        ("1\t\t3\t4\n5\t6\t\t8\n", "line 1: a number seems to be missing in column 2"),
        ("1\t2\t3\t\n\t6\t7\t8\n", "line 2: a number seems to be missing in column 1"),
        ("2019,2020,2021\n1.5,2.5,3.5\n", "line 1: what look like years are above other numbers"),
        ("1,2,3\n4,5\n6\n", "line 2: the row's length is 2"),
        ("1 2 1e39\n", "line 1: the model's type, float32, cannot hold 1e39"),
        ("1 2 1e99999\n", "cannot hold 1e99999"),
        ("1,5\n2,5\n3,5\n", "3x2 numbers, but the input 'x' has the shape ?x3"),
        ("1,5,2,5,3,5\n", "1x6 numbers"),
        ("1\n2\n", "2x1 numbers"),
        ("\n\n", "holds no numbers"),
        ("", "holds no numbers"),
        ("1\0,\0002\0", "UTF-8 text"),
    ],
)
def test_bad_or_ambiguous_text_is_refused(echo, text, cause):
    echo.file.write_bytes(text.encode())
    assert cause in echo.refusal([-1, 3])


def test_utf_16_is_named(echo):
    echo.file.write_text("1\t2\t3\n", "utf-16")
    assert "is UTF-16 text; save it as UTF-8" in echo.refusal([-1, 3])


@pytest.mark.parametrize(
    ("declared", "options", "expected"),
    [
        ([-1, -1], [], (2, 3)),
        ([-1, -1, 3], [], (1, 2, 3)),
        ([-1, 1, 2, 3], [], (1, 1, 2, 3)),
        ([-1, -1, -1], ["--shape", "3,1,2"], (3, 1, 2)),
    ],
)
def test_open_dimensions_come_from_the_table(echo, declared, options, expected):
    np.savetxt(echo.file, TABLE)
    np.testing.assert_array_equal(echo.read(declared, *options), TABLE.reshape(expected))


def test_two_open_dimensions_beside_the_batch_need_a_shape(echo):
    np.savetxt(echo.file, TABLE)
    assert "give it with --shape" in echo.refusal([-1, -1, -1])


@pytest.mark.parametrize("text", ["0,1\n2,3", "0.0,1\n.5,.5", "0 1\n.5 .5", "Pairs\n1, 5\n2, 5"])
def test_data_that_resembles_a_heading_or_decimal_commas_is_kept(echo, text):
    echo.file.write_text(text)
    expected = np.loadtxt(text.replace(",", " ").splitlines()[-2:])
    np.testing.assert_array_equal(echo.read([-1, -1]), expected)


def test_integers_are_exact(echo):
    echo.file.write_text("9007199254740993 -3 2.0")
    assert echo.read([3], dtype="int64").tolist() == [2**53 + 1, -3, 2]


def test_numbers_may_come_through_a_pipe(tmp_path):
    text = "\n".join(map(str, range(5000)))
    output = report("run", chain(tmp_path, [-1]), "-i", "/dev/stdin", input=text)["outputs"][0]
    assert (output["shape"], output["max"], output["mean"]) == ([5000], 4999, 2499.5)
