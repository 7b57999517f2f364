"""Ids and offsets come from the data, so each place must check them as it runs."""

import numpy as np
import pytest
from command_runner import failure, run_to
from config_writer import Config, projects
from program_writer import Program, record

PLACES = ["host", "opencl:fp32"]  # the other plugins leave gathering to host
TABLE = np.arange(40, dtype="float32").reshape(10, 4)


@pytest.fixture(params=PLACES)
def places(request, needs):
    needs(request.param)
    return request.param


@pytest.fixture
def sums(tmp_path):
    """The sum of the embeddings of each sequence."""
    program = Program()
    program.input("ids", [-1], "int64", levels=1)
    program.variable("table", TABLE.shape, "float32", is_weight=True)
    program.variable("rows", [-1, 4], "float32", levels=1)
    program.variable("y", [-1, 4], "float32")
    program.op("lookup_table_v2", [{"Ids": "ids", "W": "table"}], "rows")
    program.op("sequence_pool", ["rows"], "y", pooltype="SUM")
    program.output("y")
    folder = program.save(tmp_path / "model")
    (folder / "table").write_bytes(record(TABLE.shape, "float32", TABLE.tobytes()))
    return folder


def given(folder, ids, dtype="int64"):
    np.save(folder / "ids.npy", np.array(ids, dtype))
    return "-i", folder / "ids.npy"


def test_an_embedding_takes_only_ids_of_its_table(tmp_path, sums, places):
    line = sums, f"--places={places}", f"--pin-type=gather={places}", "--lod=0,2,3"
    result = run_to(tmp_path, *line, *given(tmp_path, [0, 9, 4]))
    assert np.array_equal(result, [TABLE[0] + TABLE[9], TABLE[4]])

    for wrong in (10, -1, (1 << 32) + 1):
        said = failure("run", *line, *given(tmp_path, [0, wrong, 4]))
        assert f"index {wrong} is out of range: it must be from 0 to 9" in said


@pytest.mark.parametrize(
    ("offsets", "cause"), [("0,2,4", "ends at 4, but it has 3 rows"), ("0,7,3", "LoD")]
)
def test_offsets_stay_within_the_rows(tmp_path, sums, places, offsets, cause):
    line = sums, "--places", places, f"--lod={offsets}", *given(tmp_path, [0, 9, 4])
    assert cause in failure("run", *line)


@pytest.mark.parametrize("wrong", [10, -2])
def test_a_table_projection_takes_only_ids_of_its_table(tmp_path, places, wrong):
    net = Config()
    net.data("ids", 10)
    net.parameter("t", 10, 4)
    net.layer("y", "mixed", 4, projects("ids", "table", (10, 4), "t"))
    line = net.save(tmp_path / "model"), f"--pin-type=gather={places}"
    assert "is out of range" in failure("run", *line, *given(tmp_path, [1, wrong], "int32"))
