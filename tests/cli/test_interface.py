"""The plugin interface stays as it is, and the core refuses a plugin that breaks it."""

import os
import re
import shutil

import numpy as np
import pytest
from command_runner import BUILD, ROOT, call, error, failure, report, unavailable
from program_writer import Program, chain, record

ABI = ROOT / "tests/abi"
CURRENT, FROZEN = ROOT / "include", ABI / "v1"
LANGUAGES = {"c": ("cc", "-std=c99"), "c++": ("c++", "-std=c++11")}
X = np.linspace(-2, 2, 12, dtype=np.float32).reshape(3, 4)


def compile_as(language, *words, headers=CURRENT, **options):
    compiler, standard = LANGUAGES[language]
    if not shutil.which(compiler):
        unavailable(f"needs {compiler}")
    flags = standard, "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{headers}", "-x", language
    call(*flags, *words, program=compiler, **options)


def build_plugin(folder, source, *flags, headers=CURRENT):
    language = "c++" if source.suffix == ".cpp" else "c"
    target = folder / f"{source.stem}.so"
    compile_as(language, "-shared", "-fPIC", *flags, source, "-o", target, headers=headers)
    return target


class Workbench:
    """A folder of plugins, and a model that computes exp(tanh(abs(x)))."""

    def __init__(self, folder):
        self.folder = folder
        np.save(folder / "x.npy", X)
        self.line = chain(folder / "model", X.shape, ["abs", "tanh", "exp"]), "-i", folder / "x.npy"

    def environment(self, flaw=""):
        """No OpenCL driver is in the folder, and starting one would take most of the time."""
        folder = str(self.folder)
        ours = {"OARLOCK_PLUGIN_PATH": folder, "OCL_ICD_VENDORS": folder, "FLAW": flaw}
        return {"env": {**os.environ, **ours}}

    def assert_runs_abs(self, plugin, flaw=""):
        line, options = (*self.line, "--places", plugin), self.environment(flaw)
        places = [step["place"] for step in report("plan", *line, **options)["steps"]]
        assert places == [f"{plugin}:fp32:nchw", "host:fp32:nchw", "host:fp32:nchw"]
        call("run", *line, "-o", self.folder / "out", **options)
        assert error(np.load(self.folder / "out/output_0.npy"), np.exp(np.tanh(abs(X)))) < 1e-6

    def problem(self, flaw=""):
        plugins = {
            one["name"]: one for one in report("devices", **self.environment(flaw))["plugins"]
        }
        assert plugins["host"]["devices"] and not plugins["flawed"]["devices"]
        return plugins["flawed"]["problem"]

    def refusal(self, *words, flaw=""):
        """The last line of a run that fails."""
        line = "run", *self.line, "--places", "flawed,host", *words
        return call(*line, status=1, **self.environment(flaw)).stderr.splitlines()[-1]


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    made = Workbench(tmp_path_factory.mktemp("flawed"))
    build_plugin(made.folder, ABI / "flawed.c")
    return made


# ---- Stability ----


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_headers_compile_alone_and_together(language):
    headers = sorted((CURRENT / "oarlock").glob("*.h"))
    together = "".join(f'#include "{header}"\n' for header in headers)
    compile_as(language, "-fsyntax-only", "-", *headers, input=together)


def pinned_claims():
    def grows_from(number, pinned):
        return f"OAR_PLUGIN_MINOR > 0 ? {number} >= {pinned} : {number} == {pinned}"

    text = (ABI / "numbers.txt").read_text().replace("\n    ", " ")
    for name, size, members in re.findall(r"^struct (\w+) (\d+): (.*)", text, re.MULTILINE):
        may_grow = members.startswith("size=") or re.fullmatch(r"oar_(?!unary)\w+_attrs", name)
        yield grows_from(f"sizeof({name})", size) if may_grow else f"sizeof({name}) == {size}"
        for member, offset in re.findall(r"(\w+)=(\d+)", members):
            yield f"offsetof({name}, {member}) == {offset}"
    for prefix, names in re.findall(r"^enum (\w+): (.*)", text, re.MULTILINE):
        for at, name in enumerate(names.split()):
            yield grows_from(prefix + name, at) if name == "COUNT" else f"{prefix}{name} == {at}"
    yield "OAR_PLUGIN_MAJOR == 1 && OAR_STORAGE_LINEAR == 0"


@pytest.mark.parametrize("headers", [CURRENT, FROZEN], ids=["current", "frozen"])
def test_sizes_offsets_and_numbers_stay(headers):
    lines = [f'_Static_assert({claim}, "{claim}");' for claim in pinned_claims()]
    assert len(lines) > 400
    source = "\n".join(["#include <oarlock/plugin.h>", *lines])
    compile_as("c", "-std=c11", "-fsyntax-only", "-", headers=headers, input=source)


def exports(library):
    """Names that start with `_` are the toolchain's."""
    lines = call("-D", "--defined-only", library, program="nm").stdout.splitlines()
    return sorted(name for *_, name in map(str.split, lines) if not name.startswith("_"))


def test_the_library_exports_its_interface_alone():
    assert exports(BUILD / "core/.libs/liboarlock.so") == (ABI / "exports.txt").read_text().split()


def test_a_plugin_exports_its_entry_alone_and_imports_nothing_of_the_core():
    plugins = list((BUILD / "core/.libs/oarlock").glob("*.so"))
    assert plugins
    for plugin in plugins:
        assert exports(plugin) == ["oar_plugin_entry"], plugin
        assert " oar_" not in call("-D", "--undefined-only", plugin, program="nm").stdout


def test_the_example_runs_when_built_with_the_frozen_headers(bench):
    build_plugin(bench.folder, ROOT / "examples/plugin/dense.c", headers=FROZEN)
    weight = np.random.default_rng(1).normal(size=(4, 11)).astype(np.float32)
    program = Program()
    program.input("x", X.shape)
    program.variable("w", weight.shape, "float32", is_weight=True)
    program.variable("y", (3, 11), "float32")
    program.op("matmul_v2", ["x", "w"], "y")
    program.output("y")
    model = program.save(bench.folder / "product")
    (model / "w").write_bytes(record(weight.shape, "float32", weight.tobytes()))

    line = model, "-i", bench.folder / "x.npy", "--places", "dense", "--strict"
    call("run", *line, "-o", bench.folder / "out", **bench.environment())
    assert error(np.load(bench.folder / "out/output_0.npy"), X @ weight) < 1e-6


def test_a_plugin_in_cpp_runs(bench):
    build_plugin(bench.folder, ABI / "classy.cpp")
    environment = bench.environment()
    bench.assert_runs_abs("classy")
    line = *bench.line, "--places", "classy", "--strict"
    assert "only abs of float32" in failure("run", *line, **environment)


@pytest.mark.parametrize("flaw", ["", "newer_minor"])
def test_a_sound_plugin_of_this_major_version_runs(flawed, flaw):
    flawed.assert_runs_abs("flawed", flaw)


# ---- Plugins that are skipped ----

SKIPPED = {
    "newer_major": "interface version 2.0, but this Oarlock has 1.",
    "older_major": "interface version 0.0",
    "short_table": "its table has 112 bytes",
    "no_table": "returned no table",
    "refusal": "the licence has expired",
    "unknown_role": "its role, 3,",
    "reference_role": "only host may be",
    "no_run": "lacks list, offer or run",
    "options_without_open": "lacks open",
    "null_option_names": "option 0 has no name",
    "bad_option_name": "option 0 has no name",
    "layouts_on_host": "lacks allocate",
    "borrowing_on_host": "lacks allocate",
    "some_queue_calls": "lacks create_queue",
    "one_timer_call": "lacks start_timer",
    "memory_without_free": "lacks allocate, free",
    "memory_without_measure": "lacks measure",
    "memory_bad_layout_name": "layout 0 has no name",
    "memory_some_borrowing": "lacks find_handle",
    "no_description": "no description",
    "short_description": "too short",
    "nameless_device": "device 0 has no name",
    "nameless_second_device": "device 1 has no name",
    "null_places": "no place",
    "no_places": "no place",
    "place_twice": "one place twice",
    "unknown_precision": "does not exist",
    "unknown_place_layout": "does not exist",
    "endless_list": "more than 256 devices",
}


@pytest.mark.parametrize("flaw", SKIPPED)
def test_a_flawed_table_or_device_is_skipped(flawed, flaw):
    assert SKIPPED[flaw] in flawed.problem(flaw)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("-Doar_plugin_entry=other_entry", "does not export oar_plugin_entry"),
        ("-DCALLS_THE_ABSENT", "undefined symbol: absent_function"),
    ],
)
def test_a_missing_symbol_is_named(bench, flag, cause):
    build_plugin(bench.folder, ABI / "flawed.c", flag, "-Wl,-z,lazy")
    assert cause in bench.problem()


@pytest.mark.parametrize("name", ["a,b", "a@1", "a:b"])
def test_a_plugin_that_no_place_could_name_is_skipped(bench, name):
    build_plugin(bench.folder, ABI / "flawed.c")
    (bench.folder / "flawed.so").rename(bench.folder / f"{name}.so")
    plugins = report("devices", **bench.environment(""))["plugins"]
    [problem] = [one["problem"] for one in plugins if one["name"] == name]
    assert "no place could name it" in problem


def test_a_missing_library_is_named(bench):
    library = bench.folder / "libvendor.so"
    compile_as("c", "-shared", "-fPIC", "-", "-o", library, input="int vendor;")
    build_plugin(bench.folder, ABI / "flawed.c", f"-L{bench.folder}", "-Wl,--no-as-needed,-lvendor")
    library.unlink()
    assert "libvendor.so: cannot open" in bench.problem()


# ---- Offers that are refused ----

REFUSED = {
    "no_candidate": "no name",
    "no_size": "too small a `size`",
    "no_name": "no name",
    "no_nodes": "does not start with the node",
    "other_first_node": "does not start with the node",
    "null_node": "node 1 is not of the graph",
    "copied_node": "node 1 is not of the graph",
    "node_twice": "covers 'x.0' twice",
    "no_input": "does not read 'x'",
    "foreign_input": "input 1 does not enter",
    "no_output": "has no output",
    "foreign_output": "output 0 is not made",
    "output_twice": "writes 'x.0' twice",
    "block_without_input": "does not read 'x'",
    "block_with_foreign_input": "input 1 does not enter",
    "absent_memory": "'x' in a memory or a layout that does not exist",
    "unknown_layout": "does not exist",
    "private_layout_on_host": "does not exist",
    "unknown_type": "cannot be held as unknown",
    "other_type": "'x' (float32) cannot be held as int32",
    "bytes_without_range": "cannot be held as uint8",
    "in_place_of_nothing": "`in_place`",
    "wrapped_scratch": "18446744073709551552 bytes of scratch",
    "negative_cost": "cost is -1",
    "nan_cost": "cost is nan",
    "infinite_cost": "cost is inf",
    "ignored_refusal": "'plain_abs' for 'x.0' is impossible: its cost is -1",
    "growing_view": "its input cannot hold",
    "view_of_two": "more than one output",
    "memory_view_across": "no input in the output's memory",
    "other_source": "from another form",
    "memory_conversion_across": "into another memory",
    "memory_no_storage": "gives a tensor 0 bytes",
    "memory_wrapped_storage": "`measure` gives",
    "memory_no_block": "gives no block",
}


@pytest.mark.parametrize("flaw", REFUSED)
def test_an_impossible_offer_is_refused_by_name(flawed, flaw):
    message = flawed.refusal(flaw=flaw)
    assert re.match("oarlock: (the working memory: )?flawed:", message) and REFUSED[flaw] in message


# ---- Options ----


@pytest.mark.parametrize(
    ("given", "seen"),
    [
        ([], "gear is [absent], note is [absent]"),
        (["note=a.b=c"], "gear is [absent], note is [a.b=c]"),
        (["gear=low", "note=", "gear=high"], "gear is [high], note is []"),
    ],
)
def test_a_plugin_reads_its_options(flawed, given, seen):
    words = [f"--option=flawed.{option}" for option in given]
    done = call("run", *flawed.line, "--places", "flawed", *words, **flawed.environment())
    assert seen in done.stderr


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("flawed.speed=1", "unknown option 'flawed.speed': flawed has only gear, note"),
        ("host.gear=low", "unknown option 'host.gear': host has no options"),
        ("other.gear=low", "unknown option 'other.gear': there is no plugin 'other'"),
        ("flawed.gear=fifth", "flawed: gear is low or high, not 'fifth'"),
    ],
)
def test_a_bad_option_is_an_error(flawed, option, cause):
    assert flawed.refusal("--option", option) == f"oarlock: {cause}"


@pytest.mark.parametrize("option", ["gear=1.5", "flawed.gear"])
def test_an_option_needs_a_plugin_and_a_value(option):
    assert "PLUGIN.NAME=VALUE" in failure("devices", "--option", option, status=2)


def test_the_options_of_a_skipped_plugin_are_passed_over(flawed):
    done = call("run", *flawed.line, "--option", "flawed.gear=low", **flawed.environment("refusal"))
    assert "'flawed.gear' is passed over: the licence has expired" in done.stderr


def test_measured_times_are_kept_for_each_setting(flawed, tmp_path):
    def is_measured(*words):
        line = *flawed.line, "--places", "flawed", "--cache-dir", tmp_path, *words
        return report("plan", *line, **flawed.environment())["steps"][0]["is_measured"]

    assert is_measured("--option", "flawed.gear=low", "--measure")
    assert is_measured("--option", "flawed.gear=high", "--option", "flawed.gear=low")
    assert not is_measured("--option", "flawed.gear=high")
    assert not is_measured()
