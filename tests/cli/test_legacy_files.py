"""The files of a ModelConfig, its parameters, and the inputs that the command gives it."""

import struct

import numpy as np
import pytest
from command_runner import STAR, call, error, failure, report, run_to
from config_writer import CONV, Config, message, projects, reads, record
from program_writer import field


@pytest.fixture
def net():
    config = Config()
    config.data("x", 3)
    config.fc("hidden", "x", (3, 4), active_type="relu")
    config.fc("y", "hidden", (4, 2))
    return config


@pytest.fixture
def check(net, tmp_path):
    x = net.draw(2, 3)
    np.save(tmp_path / "x.npy", x)

    def run(*words):
        actual = run_to(tmp_path / "out", *words, "-i", tmp_path / "x.npy")
        assert error(actual, net.affine("y", np.maximum(net.affine("hidden", x), 0))) < 1e-6

    return run


@pytest.mark.parametrize("form", ["model", "trainer"])
def test_a_config_opens_bare_and_merged(net, check, tmp_path, form):
    config = getattr(net, form)()
    (tmp_path / "bare").write_bytes(config)
    (tmp_path / "merged").write_bytes(net.merged(config))
    (tmp_path / "records").write_bytes(net.merged(b"")[8:])
    assert not report("info", tmp_path / "bare")["has_weights"]
    assert "--weights" in failure("plan", tmp_path / "bare")
    check(tmp_path / "merged")
    folder = net.save(tmp_path / "folder")
    check(folder)
    (folder / "trainer_config.bin").unlink()
    for weights in ["folder", "merged", "records"]:
        check(tmp_path / "bare", "--weights", tmp_path / weights)


@pytest.mark.parametrize("length", [0x280, 0x8B1F, 0x108, 0x10A])
def test_a_merged_model_may_start_like_any_other_file(net, check, tmp_path, length):
    configs = (net.model() + field(9, bytes(size)) for size in range(max(length - 400, 0), length))
    (tmp_path / "a.paddle").write_bytes(net.merged(next(c for c in configs if len(c) == length)))
    check(tmp_path)


@pytest.mark.parametrize("dtype, is_transposed", [("<f8", False), ("<f4", True), ("<f8", True)])
def test_doubles_and_transposed_parameters(net, check, tmp_path, dtype, is_transposed):
    folder = net.save(tmp_path / "model")
    for name, values in net.values.items():
        (folder / name).write_bytes(record(values, dtype, is_transposed))
    check(folder)


def test_real_parameters(models, tmp_path):
    folder, names = (
        models / "legacy_fit_a_line_params",
        ["___fc_layer_0__.w0", "___fc_layer_0__.wbias"],
    )
    net = Config()
    net.data("x", 13)
    net.body += b"".join(field(3, (folder / f"{name}.protobuf").read_bytes()) for name in names)
    net.layer("y", "fc", 1, reads("x", names[0]), bias_parameter_name=names[1])
    weight, bias = (np.fromfile(folder / name, "<f4", offset=16) for name in names)
    np.save(tmp_path / "x.npy", x := net.draw(4, 13))
    actual = run_to(
        tmp_path / "out", net.save(tmp_path), "--weights", folder, "-i", tmp_path / "x.npy"
    )
    assert error(actual, x @ weight[:, None] + bias) < 1e-6


@pytest.mark.parametrize(
    "data, words",
    [
        (None, "No such file"),
        (b"", "cut short"),
        (record(np.zeros(8))[:-1], "cut short"),
        (record(np.zeros(8)) + b"x", "1 bytes are left"),
        (record(np.zeros(9)), "9 numbers"),
        (struct.pack("<iIQ", 0, 4, 1 << 62), "numbers"),
        (record(np.zeros(8), "<f2"), "not a parameter"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
)
def test_a_faulty_parameter_file_is_named(net, tmp_path, data, words):
    path = net.save(tmp_path) / "y.w"
    path.unlink() if data is None else path.write_bytes(data)
    said = failure("info", tmp_path)
    assert words in said and "y.w" in said


def test_a_parameter_stays_in_its_folder(net, tmp_path):
    net.parameter("../outside", 1)
    assert "outside the model's folder" in failure("info", net.save(tmp_path / "model"))


def test_a_link_leads_no_parameter_out_of_its_folder(net, tmp_path):
    model = net.save(tmp_path / "model")
    (model / "y.w").rename(tmp_path / "outside")
    (model / "y.w").symlink_to("../outside")
    assert "outside the model's folder" in failure("info", model)
    assert "outside the model's folder" in failure("info", model, "--weights", model)


def test_a_merged_model_that_is_cut_short_is_refused(net, tmp_path):
    merged = net.merged(net.trainer())
    for size in range(1, len(merged), 41):
        (tmp_path / "cut").write_bytes(merged[:size])
        failure("info", tmp_path / "cut")


def test_drawn_parameters_follow_the_config(tmp_path):
    net = Config()
    net.data("x", 1)
    net.parameter("normal", 1, 20000, initial_mean=2.0, initial_std=np.float32(0.5))
    net.parameter("uniform", 1, 20000, initial_mean=1.0, initial_std=3.0, initial_strategy=1)
    net.layer("a", "fc", 20000, reads("x", "normal"))
    net.layer("b", "fc", 20000, reads("x", "uniform"))
    (tmp_path / "config").write_bytes(net.model("a", "b"))
    (tmp_path / "one").write_text("1")

    def draw(seed):
        return run_to(
            tmp_path / "out", tmp_path / "config", "--draw-weights", seed, "-i", tmp_path / "one"
        )

    normal, uniform = draw(7), np.load(tmp_path / "out/output_1.npy")
    assert (normal.mean(), normal.std()) == pytest.approx((2, 0.5), abs=0.02)
    assert (uniform.min(), uniform.max()) == pytest.approx((-2, 4), abs=0.01)
    assert (draw(7) == normal).all() and (draw(8) != normal).any()


def test_inputs_are_declared_as_their_readers_need(tmp_path):
    net = Config()
    net.data("picture", 48)
    net.data("words", 5)
    net.parameter("filter", 2, 3, 4, 4)
    table = net.parameter("table", 5, 2)
    conv = message(CONV, filter_size=4, channels=3, stride=1, img_size=4)
    net.layer("conv", "exconv", 2, reads("picture", "filter", conv_conf=conv), num_filters=2)
    net.layer("vectors", "mixed", 2, projects("words", "table", (5, 2), "table"))
    net.layer("last", "seqlastins", 2, reads("vectors"))
    net.layer("y", "concat", 4, reads("conv"), reads("last"))
    model = net.save(tmp_path / "model")
    assert report("info", model)["inputs"] == [
        {"name": "picture", "dtype": "float32", "shape": [-1, 3, 4, 4]},
        {"name": "words", "dtype": "int32", "shape": [-1], "lod_levels": 1},
    ]

    (tmp_path / "ids").write_text("4 0 2".replace(" ", "\n"))
    line = model, "-i", STAR, tmp_path / "ids"
    done = report("run", *line, "--lod", "words=0,3", "--fetch", "vectors", "-o", tmp_path / "out")
    assert (np.load(done["fetches"][0]["file"]) == table[[4, 0, 2]]).all()
    assert "--lod" in failure("run", *line)
    call("bench", model, "--runs", 1)
    for bad in ["5", "-2"]:
        (tmp_path / "ids").write_text(bad)
        assert f"index {bad} is out of range" in failure("run", *line, "--lod", "words=0,1")


def test_it_has_no_8_bit_form(net, tmp_path):
    assert "ModelConfig" in failure("compress", net.save(tmp_path / "a"), "-o", tmp_path / "b")
