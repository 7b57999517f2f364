"""Bad models, shapes and places get exit status 1 and a message that names the cause."""

import platform
import shutil

import numpy as np
import pytest
from command_runner import SHAPES, STAR, call, failure, report
from program_writer import chain


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(SHAPES, tmp_path / "model")


@pytest.mark.parametrize("command", ["info", "run", "plan", "bench"])
def test_a_missing_model(tmp_path, command):
    assert f"{tmp_path}/absent': No such file" in failure(command, tmp_path / "absent")


def test_a_folder_or_file_that_is_no_model(tmp_path):
    assert str(tmp_path) in failure("info", tmp_path)
    assert "star.png" in failure("info", STAR)


def test_missing_weights(model):
    (model / "shapes.pdiparams").unlink()
    assert "shapes.pdiparams" in failure("run", model, "-i", STAR)


@pytest.mark.parametrize("name", ["shapes.pdmodel", "shapes.pdiparams"])
@pytest.mark.parametrize("end", [0, 1000, -1])
def test_a_cut_file(model, name, end):
    (model / name).write_bytes((model / name).read_bytes()[:end])
    assert name in failure("run", model, "-i", STAR)


def test_weights_of_another_model(model):
    weights = model / "shapes.pdiparams"
    float32_of_8, float32_of_9 = b"\x08\x05\x10\x08", b"\x08\x05\x10\x09"
    weights.write_bytes(weights.read_bytes().replace(float32_of_8, float32_of_9, 1))
    message = failure("run", model, "-i", STAR)
    assert "shapes.pdiparams" in message and "batch_norm3d_0.b_0" in message


def test_all_unknown_ops_are_listed_at_once(tmp_path):
    unknown = ["feather", "row", "scull"]
    model = chain(tmp_path, [1], ["row", "relu", "scull", "row", "feather"])

    assert report("info", model, status=1)["unsupported"] == unknown
    listing = call("info", model, status=1)
    assert listing.stdout.count("not supported") == len(unknown)
    for message in (listing.stderr, failure("plan", model)):
        assert all(op in message for op in unknown) and "relu" not in message


@pytest.mark.parametrize("shape", [(1, 7, 32, 32), (1, 3, 1, 1), (5, 5)])
def test_a_wrong_shape(tmp_path, shape):
    np.save(tmp_path / "x.npy", np.zeros(shape))
    message = failure("run", SHAPES, "-i", tmp_path / "x.npy", "-o", tmp_path / "out")
    assert f"{'x'.join(map(str, shape))}, and is declared as ?x3x32x32" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        ("vulkan,host", "no plugin 'vulkan'"),
        ("host:fp8", "unknown precision 'fp8'"),
        ("host:fp32:image", "unknown place 'host:fp32:image'"),
        ("host@7", "no device '7'"),
    ],
)
def test_an_unknown_place(places, cause):
    assert cause in failure("run", SHAPES, "-i", STAR, "--places", places)


def test_the_plugin_of_another_processor_is_passed_over():
    other = "arm_neon" if platform.machine() == "x86_64" else "x86_avx"
    cause = f"this build of Oarlock has no plugin '{other}'"
    done = call("run", SHAPES, "-i", STAR, "--places", f"{other},host")
    assert done.returncode == 0 and f"is passed over: {cause}" in done.stderr
    assert cause in failure("run", SHAPES, "-i", STAR, "--places", other)


def test_an_unknown_fetch():
    assert "'rudder'" in failure("run", SHAPES, "-i", STAR, "--fetch", "rudder")
