"""`oarlock conform` on plugins with planted faults. tests/places/ops.c has our own plugins."""

import os
import shlex
import shutil
from xml.etree import ElementTree

import pytest
from command_runner import BUILD, call, failure, report


def plugin(name, folder="conform"):
    return BUILD / "tests" / folder / f".libs/{name}.so"


def planted(name, fault, *options):
    return "conform", plugin(name), "--option", f"{name}.fault={fault}", *options


def rows(result):
    return {row["op"]: row for row in result["coverage"]}


FAULTS = [
    ("faulty", "tail", "unary", "wrong tail", "is -1 and not"),
    ("faulty", "dear_candidate", "unary", "wrong result", "is -1 and not"),
    ("faulty", "block", "graph-chain", "wrong result", "differ from host's"),
    ("faulty", "in_place", "unary", "wrong in place", "input 0"),
    ("faulty", "threads", "unary", "unsteady result", "on one thread"),
    ("faulty", "kept_input", "unary", "unsteady result", "has run before"),
    ("faulty", "overrun", "unary", "stray write", "past the end of output 0"),
    ("faulty", "underrun", "unary", "stray write", "before the start of output 0"),
    ("faulty", "scratch_overrun", "unary", "stray write", "past the end of the scratch"),
    ("faulty", "input_write", "unary", "stray write", "into input 0"),
    ("faulty", "overread", "unary", "stray read", "past the end of input 0"),
    ("faulty", "stale_scratch", "unary", "dirty padding", "start as zeros"),
    ("faulty", "shared_buffer", "unary", "state shared between clones", "another clone runs"),
    ("faulty", "latest_clone", "unary", "state shared between clones", "another clone is bound"),
    ("faulty", "leak", "unary", "leak", "from the core"),
    ("faulty", "leak_on_failure", "unary", "leak", "when allocation 3 fails"),
    ("faulty", "device_leak", "device", "leak", "from the core"),
    ("faulty", "unchecked_allocation", "unary", "crash", "when allocation 2 fails, in prepare"),
    ("faulty", "wrong_status", "unary", "mishandled allocation", "OAR_NO_MEMORY"),
    ("faulty", "allocating", "unary", "mishandled allocation", "in every run"),
    ("faulty", "crash", "unary", "crash", "in run: Aborted"),
    ("faulty", "exit", "unary", "crash", "exit with status 0"),
    ("padded", "unpadded_op", "graph-joined", "dirty padding", "start as zeros"),
    ("padded", "unpadded_conversion", "reduce", "dirty padding", "start as zeros"),
    ("padded", "device_overrun", "binary", "stray write", "past the end of output 0"),
    ("padded", "lossy_conversion", "convert", "wrong result", "where 0 is allowed"),
    ("padded", "negative_time", "binary", "failed call", "stop_timer gives -1"),
    ("padded", "any_handle", "device", "failed call", "find_handle"),
    ("padded", "unmeasured_buffer", "device", "failed call", "too small"),
    ("padded", "one_origin", "device", "failed call", "overlap"),
    ("padded", "copy_of_words", "device", "wrong result", "copy does not"),
    ("layered", "key_transposed", "matmul", "incomplete packing", "transpose_b"),
    ("layered", "key_scale", "conv", "incomplete packing", "another scale"),
    ("layered", "key_variant", "matmul", "incomplete packing", "another candidate"),
    ("layered", "lost_nan", "matmul", "wrong result", "is 0 and not"),
    ("layered", "lost_nan", "conv", "wrong result", "is 0 and not"),
    ("layered", "other_row", "matmul", "wrong result", "nan and not"),
    ("layered", "other_image", "conv", "wrong result", "nan and not"),
    ("layered", "clamped_index", "gather", "unchecked index", "not OAR_BAD_ARGUMENT"),
    ("layered", "narrow_index", "gather", "unchecked index", "4294967296"),
    ("layered", "index_at_end", "gather", "stray read", "past the end of input 0"),
    ("layered", "lasting_failure", "gather", "unsteady result", "after a run that failed"),
]


@pytest.mark.parametrize(("name", "fault", "op", "kind", "words"), FAULTS)
def test_a_fault_is_named_and_its_command_repeats_it(name, fault, op, kind, words):
    result = report(*planted(name, fault, "--ops", op), status=1)
    found = result["failures"][0]
    assert not result["conforms"]
    assert (found["op"], found["kind"]) == (op, kind) and words in found["message"]

    line = shlex.split(found["command"])[1:]
    assert report(*line, status=1)["failures"] == [found]
    assert (
        report(*line, "--option", f"{name}.fault=none", status=fault == "block")["failures"] == []
    )


@pytest.mark.parametrize(
    ("dtype", "ops"),
    [
        ("int32", "conv,matmul"),
        ("int64", "matmul"),
        ("int8", "pool"),
        ("float16", "transpose,cast,reduce"),
        ("bfloat16", "concat,compare,cumsum"),
    ],
)
def test_a_type_that_a_plugin_overlooks_is_drawn(dtype, ops):
    result = report(*planted("layered", dtype, "--ops", ops), status=1)
    assert {found["op"] for found in result["failures"]} == set(ops.split(","))
    assert all(f" {dtype} " in found["case"] for found in result["failures"])


def test_a_rank_that_a_plugin_overlooks_is_drawn():
    result = report(*planted("layered", "rank", "--ops", "matmul,slice"), status=1)
    assert {found["op"] for found in result["failures"]} == {"matmul", "slice"}


def test_a_case_shows_its_attributes():
    result = report(*planted("layered", "clamped_index", "--ops", "gather"), status=1)
    assert " axis 0, forbids_negative 0" in result["failures"][0]["case"]


def test_a_nan_may_spread_within_an_image():
    assert report(*planted("layered", "other_row", "--ops", "conv"))["conforms"]


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer has a heap of its own")
def test_a_leak_from_malloc_is_found():
    result = report(*planted("faulty", "malloc_leak", "--ops", "unary"), status=1)
    assert "from malloc" in result["failures"][0]["message"]


def test_a_fault_that_needs_earlier_cases_is_repeated_with_them():
    found = report(*planted("faulty", "first_size", "--ops", "unary"), status=1)["failures"][0]
    assert "this case alone passes" in found["message"]
    assert report(*shlex.split(found["command"])[1:], status=1)["failures"][0] == found


def test_a_plugin_may_write_its_output_by_a_system_call():
    assert report(*planted("faulty", "system_call", "--ops", "unary"))["conforms"]


def test_the_ops_after_a_hang_are_tested():
    line = planted("faulty", "hang", "--ops", "unary,softmax", "--timeout", 1, "--cases", 64)
    result = report(*line, status=1)
    assert [found["kind"] for found in result["failures"]] == ["hang"]
    assert rows(result)["softmax"]["declined"] == 64


def test_a_failure_shrinks_to_the_least_size_that_has_it():
    result = report(*planted("faulty", "tail", "--ops", "unary"), status=1)
    assert "1 of the 5 elements" in result["failures"][0]["message"]


@pytest.mark.parametrize(
    ("file", "op", "kernel"),
    [
        (plugin("faulty"), "unary", "relu"),
        (plugin("padded"), "graph-joined", "fours"),
        (plugin("layered"), "gather", "plain"),
        (plugin("remote", "places/plugins"), "matmul", "remote"),
        (plugin("compiler", "places/plugins"), "graph-chain", "region"),
    ],
)
def test_a_sound_plugin_conforms(file, op, kernel):
    row = rows(report("conform", file, "--cases", 64))[op]
    assert row["passed"] == row["offered"] > 0 and row["kernels"] == [kernel]


def test_a_plugin_that_offers_nothing_does_not_pass(tmp_path):
    done = call(*planted("faulty", "nothing", "--cases", 4, "--junit", tmp_path / "x"), status=1)
    assert "does not conform: it offers none" in done.stdout
    assert ElementTree.parse(tmp_path / "x").getroot().get("failures") == "1"


def test_the_table_counts_cases_and_gives_the_reason():
    lines = call(
        "conform", plugin("faulty"), "--ops", "unary,pool", "--cases", 64
    ).stdout.splitlines()
    assert lines[0] == "faulty:fp32:nchw"
    assert lines[2].split() == ["pool", "0", "0", "0", "0", "64", "only", "relu"]
    offered, passed, failed, kernels, declined = map(int, lines[3].split()[1:6])
    assert (passed, failed, kernels, offered + declined) == (offered, 0, 1, 64)


def test_what_a_plugin_says_stays_text(tmp_path):
    done = call(
        *planted("faulty", "markup", "--ops", "unary,pool", "--junit", tmp_path / "x"), status=1
    )
    assert "\033" not in done.stdout
    pool, unary = ElementTree.parse(tmp_path / "x").getroot()
    assert pool.find("skipped").get("message").startswith("<b a='\"'>&")
    assert "]]></failure>&" in unary.find("failure").text
    assert unary.find("failure").get("type") == "wrong result"


def test_what_a_plugin_prints_is_no_result():
    assert report(*planted("faulty", "chatter", "--ops", "unary"))["conforms"]


def test_a_file_is_not_its_own_reference(tmp_path):
    file = shutil.copy(plugin("faulty"), tmp_path / "host.so")
    result = report("conform", file, "--option", "host.fault=tail", "--ops", "unary", status=1)
    assert result["failures"][0]["kind"] == "wrong tail"


@pytest.mark.parametrize("entry", ["", "vendor.so"])
def test_no_other_plugin_is_loaded(tmp_path, entry):
    shutil.copy(plugin("faulty"), tmp_path)
    shutil.copy(plugin("padded"), tmp_path / "vendor.so")
    path = f"{plugin('faulty')}:{tmp_path / entry}"
    env = {**os.environ, "OARLOCK_PLUGIN_PATH": path, "FAULTY_CRASHES_ON_LOADING": "1"}

    assert report("conform", "vendor", "--ops", "device", env=env)["conforms"]
    (found,) = report("conform", "faulty", status=1, env=env)["failures"]
    assert found["kind"] == "crash" and "in loading" in found["message"]


def test_a_bad_junit_path_is_found_before_any_case(tmp_path):
    done = call(*planted("faulty", "chatter", "--junit", tmp_path / "absent/x"), status=1)
    assert "cannot write" in done.stderr and "relu" not in done.stderr + done.stdout


def test_the_progress_and_the_verdict_count_what_was_chosen():
    done = call("conform", "host", "--ops", "pool,pad", "--cases", 1)
    assert "1 of 2" in done.stderr
    done = call("conform", "host", "--ops", "pad", "--cases", 1)
    assert done.stdout.endswith("1 case passed, with 1 candidate\n")


def test_a_moved_installation_tests_a_plugin_by_name(tmp_path):
    shutil.copytree(BUILD / "core/.libs/oarlock", tmp_path / "oarlock")
    shutil.copy(BUILD / "core/.libs/liboarlock.so.0", tmp_path)
    shutil.copy(plugin("faulty"), tmp_path / "oarlock/vendor.so")
    options = {
        "program": BUILD / ".libs/oarlock",
        "env": {**os.environ, "LD_LIBRARY_PATH": tmp_path},
    }
    assert report("conform", "vendor", "--ops", "unary", **options)["conforms"]

    (tmp_path / "oarlock/conform").unlink()
    assert "cannot start" in failure("conform", "vendor", **options)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("absent", "there is no plugin 'absent'"),
        ("absent.so", "cannot read 'absent.so'"),
        ("text.so", "too short"),
        ("host --places host:fp16", "no fp16"),
        ("host --option host.colour=red", "colour"),
    ],
)
def test_a_plugin_that_cannot_be_used_fails_with_the_reason(tmp_path, line, words):
    (tmp_path / "text.so").write_text("no library")
    (found,) = report("conform", *line.split(), status=1, cwd=tmp_path)["failures"]
    assert found["kind"] == "unusable" and words in found["message"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "no plugin"),
        ("host --ops convolve", "no op 'convolve', only convert, conv, "),
        ("host --ops conv --case 1,2", "dots"),
        ("host --case 1", "needs --ops"),
    ],
)
def test_wrong_usage(line, words):
    assert words in failure("conform", *line.split(), status=2)
