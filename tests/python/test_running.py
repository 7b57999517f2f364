"""Loading a model, and calling it."""

import gc
import logging

import numpy as np
import oarlock
import pytest
from command_runner import SHAPES, report, run_to
from config_writer import Config
from program_writer import chain, record
from small_models import WEIGHT, WIDTH, assert_dense, dense, dense_sample, draw


@pytest.fixture
def predictor(tmp_path):
    return oarlock.Predictor(dense(tmp_path))


def test_it_gives_what_the_command_gives(tmp_path):
    pictures = draw(2, 3, 32, 32)
    np.save(tmp_path / "x.npy", pictures)
    (scores,) = oarlock.Predictor(SHAPES, places="host").run(pictures)
    assert type(scores) is np.ndarray and scores.flags.owndata
    expected = run_to(tmp_path, SHAPES, "-i", tmp_path / "x.npy", "--places", "host")
    np.testing.assert_array_equal(scores, expected, strict=True)


def test_inputs_go_by_name_or_by_position(predictor):
    sample = dense_sample()
    for inputs in dict(reversed(sample.items())), [*sample.values()], (*sample.values(),):
        assert_dense(*predictor.run(inputs), sample)


@pytest.mark.parametrize(
    "names, words",
    [("a", "'b' is missing"), ("abc", "no input 'c'"), ("ac", "no input 'c', and the input 'b'")],
)
def test_no_input_is_left_over_from_the_last_run(predictor, names, words):
    predictor.run(dense_sample())
    with pytest.raises(oarlock.ArgumentError, match=rf"{words}.*takes \['a', 'b'\]"):
        predictor.run({name: draw(3, WIDTH) for name in names})
    with pytest.raises(oarlock.ArgumentError, match="1 inputs were given by position"):
        predictor.run(draw(3, WIDTH))


def test_it_describes_itself_and_fetches(tmp_path):
    predictor = oarlock.Predictor(dense(tmp_path), fetches="difference", threads=3)
    assert predictor.inputs[1] == oarlock.TensorInfo("b", "float32", (None, WIDTH))
    assert (predictor.input_names, predictor.output_names) == (["a", "b"], ["y", "difference"])
    assert predictor.model.info.weight_bytes == WEIGHT.nbytes
    assert predictor.counters.threads == 3
    sample = dense_sample()
    np.testing.assert_array_equal(predictor.run(sample)[1], sample["a"] - sample["b"])


@pytest.mark.parametrize("reuse", ["keep_inputs", "all"])
def test_outputs_outlive_the_next_run_and_the_predictor(tmp_path, reuse):
    predictor = oarlock.Predictor(dense(tmp_path), reuse=reuse)
    samples = [dense_sample(rows, seed) for seed, rows in enumerate([3, 3, 40, 0])]
    outputs = [predictor.run(sample)[0] for sample in samples]
    del predictor
    gc.collect()
    for output, sample in zip(outputs, samples, strict=True):
        assert_dense(output, sample)


def test_a_clone_shares_the_plan_and_outlives_its_source(tmp_path):
    source, sample = oarlock.Predictor(dense(tmp_path)), dense_sample()
    source.run(sample)
    clone = source.clone()
    del source
    assert_dense(*clone.run(sample), sample)
    assert clone.counters.plans_made == 1


def test_weights_come_from_memory_a_path_or_another_model(tmp_path):
    program, sample = (dense(tmp_path) / "__model__").read_bytes(), dense_sample()
    contents = record(WEIGHT.shape, "float32", WEIGHT.tobytes())
    for weights in contents, bytearray(contents), tmp_path, oarlock.Model(tmp_path):
        model = oarlock.Model(program, weights=weights)
        assert_dense(*oarlock.Predictor(model).run(sample), sample)
    assert not oarlock.Model(program, weights_optional=True).info.has_weights


def test_weights_are_drawn_from_a_seed():
    net = Config()
    net.data("x", 4)
    net.fc("y", "x", (4, 3))
    models = [oarlock.Model(net.model(), seed=seed) for seed in (0, 0, 1)]
    first, again, other = (oarlock.Predictor(each).run(draw(1, 4))[0].tolist() for each in models)
    assert first == again != other


def test_a_name_may_be_any_bytes(tmp_path):
    predictor = oarlock.Predictor(chain(tmp_path, [2], name="\udcffé"), fetches=["\udcffé"])
    assert [each.tolist() for each in predictor.run({"\udcffé": [1, 2]})] == [[1, 2], [1, 2]]


@pytest.mark.parametrize(
    "options, kind, words",
    [
        ({"model": "/no/such/model"}, oarlock.FileError, "/no/such/model"),
        ({"model": b"no model at all"}, oarlock.ModelError, "not a model"),
        ({"places": ["host", "quantum"]}, oarlock.PlaceError, "quantum"),
        ({"fetches": ["nothing"]}, oarlock.ArgumentError, "no tensor 'nothing'"),
        ({"fetches": ["a\0b"]}, oarlock.ArgumentError, "fetches: .*null"),
        ({"threads": 2**32 + 1}, oarlock.ArgumentError, "threads: 4294967297 is out of range"),
        ({"threads": 1.5}, oarlock.ArgumentError, "threads: "),
        ({"policy": "luck"}, oarlock.ArgumentError, "policy: 'luck' is none of .*'cost'"),
        ({"disabled_passes": "all"}, oarlock.ArgumentError, "'all' is none of .*'snaps'"),
        ({"pins": {"*": None}}, oarlock.ArgumentError, "place"),
        ({"place": "opencl"}, oarlock.ArgumentError, "not a function; .*`places`"),
        ({"on_measuring": True}, oarlock.ArgumentError, "on_measuring: True is not a function"),
        ({"plan": {"steps": []}}, oarlock.ArgumentError, "plan: .*export_plan"),
        ({"plan": "/no/such/plan"}, oarlock.FileError, "/no/such/plan"),
    ],
)
def test_a_bad_option_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        oarlock.Predictor(**{"model": SHAPES} | options)


def test_a_failed_run_leaves_the_predictor_usable(predictor, tmp_path):
    with pytest.raises(oarlock.ShapeError, match="the input 'a' is 3x5"):
        predictor.run([draw(3, 5), draw(3, 5)])
    assert_dense(*predictor.run(dense_sample()), dense_sample())
    with pytest.raises(oarlock.UnsupportedError, match="no_such_op"):
        oarlock.Predictor(chain(tmp_path / "odd", [1], ["no_such_op"]))


def test_the_librarys_messages_are_logged(tmp_path, caplog):
    (tmp_path / "broken.so").write_bytes(b"")
    runtime = oarlock.Runtime(plugin_path=tmp_path)
    with caplog.at_level(logging.INFO, "oarlock"):
        oarlock.Predictor(SHAPES, "broken,host", runtime=runtime).plan()
    warning, news = caplog.records
    assert (warning.levelname, news.levelname) == ("WARNING", "INFO")
    assert "broken" in warning.message and "planned" in news.message


def test_it_finds_the_commands_devices():
    listed = [device for plugin in report("devices")["plugins"] for device in plugin["devices"]]
    assert [device.places for device in oarlock.devices()] == [each["places"] for each in listed]
    with pytest.raises(oarlock.ArgumentError, match="colour"):
        oarlock.Runtime(plugin_options={"host.colour": 1})


def test_the_memory_limit(tmp_path):
    predictor, sample = oarlock.Predictor(dense(tmp_path)), dense_sample()
    default = oarlock.memory_limit()
    assert 0 < oarlock.memory_in_use() < default
    try:
        oarlock.set_memory_limit(1000)
        with pytest.raises(oarlock.OutOfMemoryError, match="the limit of 1000 bytes"):
            predictor.run(sample)
    finally:
        oarlock.set_memory_limit(None)
    assert oarlock.memory_limit() == default
    assert_dense(*predictor.run(sample), sample)
    with pytest.raises(oarlock.ArgumentError):
        oarlock.set_memory_limit(-1)
