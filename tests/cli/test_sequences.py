"""--lod, and the sequences of results."""

import numpy as np
import pytest
from command_runner import call, failure, report, run_to
from program_writer import Program, chain


def numbers(folder, count):
    np.savetxt(folder / "x.txt", np.arange(count))
    return folder / "x.txt"


@pytest.fixture
def nested(tmp_path):
    return chain(tmp_path / "model", [-1, 1], ["relu"], levels=2)


def test_info_shows_the_declared_levels(nested):
    assert "x  float32  ?x1  lod level 2" in call("info", nested).stdout
    assert report("info", nested)["inputs"][0]["lod_levels"] == 2


def test_sequences_go_in_and_come_out(tmp_path, nested):
    line = "run", nested, "-i", numbers(tmp_path, 8), "--lod", "0,2,3/0,3,7,8", "--fetch", "x"
    levels = [[0, 2, 3], [0, 3, 7, 8]]

    assert "\n  lod 0,2,3/0,3,7,8\n" in call(*line).stdout
    assert report(*line, "-o", tmp_path)["outputs"][0]["lod"] == levels
    for result in ["output_0", "fetch_0"]:
        assert [np.load(tmp_path / f"{result}_lod_{i}.npy").tolist() for i in (0, 1)] == levels


def test_many_offsets_are_cut_short_only_on_the_terminal(tmp_path, nested):
    line = "run", nested, "-i", numbers(tmp_path, 99), "--lod", ",".join(map(str, range(100)))
    assert ",31,... (99 sequences)\n" in call(*line).stdout
    assert report(*line)["outputs"][0]["lod"] == [list(range(100))]


def test_offsets_go_to_the_named_input(tmp_path):
    program = Program()
    for name in "ab":
        program.input(name, [-1, 1], levels=1)
        program.output(name)
    line = program.save(tmp_path / "model"), "-i", *[numbers(tmp_path, 4)] * 2
    outputs = report("run", *line, "--lod", "b=0,1,4", "--lod", "0,4")["outputs"]
    assert [output["lod"] for output in outputs] == [[[0, 4]], [[0, 1, 4]]]


@pytest.mark.parametrize(
    ("offsets", "cause"),
    [
        ("1,8", "must start with 0"),
        ("0,5,3,8", "fall from 5 to 3"),
        ("0,3,7", "ends at 7, but it has 8 rows"),
        ("0,3/0,8", "level 0 ends at 3"),
        ("y=0,8", "no input named 'y'"),
    ],
)
def test_bad_offsets(tmp_path, nested, offsets, cause):
    assert cause in failure("run", nested, "-i", numbers(tmp_path, 8), "--lod", offsets)


def test_a_model_without_sequences_takes_no_offsets(tmp_path):
    assert "does not work on sequences" in failure("plan", chain(tmp_path, [2]), "--lod", "0,2")


def test_offsets_settle_the_rows_of_a_random_input(nested):
    assert report("plan", nested, "--lod", "0,1/0,9")["outputs"][0]["shape"] == [9, 1]


def test_random_words_are_one_sequence(models):
    model = models / "text_lstm_lod"
    assert report("plan", model, "--shape", "6x1")["outputs"][0]["shape"] == [1, 2]
    assert report("plan", model, "--lod", "0,2,3,7")["outputs"][0]["shape"] == [3, 2]
    assert "new_shape" in report("bench", model, "--runs", 1, "--lod", "0,2", "--new-shape", "5x1")


def test_words_from_a_file_need_their_offsets(tmp_path, models):
    line = models / "text_lstm_lod", "-i", numbers(tmp_path, 7)
    assert "'words'; give their offsets with --lod" in failure("run", *line)
    assert run_to(tmp_path, *line, "--lod", "0,3,7").shape == (2, 2)


@pytest.mark.parametrize("text", ["3,4", "3;4;;", "\ufeffWords\r\n\r\nlength\r\n3\r\n\r\n4\r\n"])
def test_lengths_however_they_are_saved(tmp_path, text):
    (tmp_path / "lengths").write_bytes(text.encode())
    model = chain(tmp_path / "model", [-1, 1], ["relu"], levels=1)
    result = report("run", model, "-i", numbers(tmp_path, 7), "--lengths", tmp_path / "lengths")
    assert result["outputs"][0]["lod"] == [[0, 3, 7]]
