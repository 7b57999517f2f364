import re

import pytest
from command_runner import ROOT, SHAPES, STAR, call, failure

COMMANDS = [
    "devices",
    "info",
    "run",
    "plan",
    "solve",
    "bench",
    "check",
    "tune",
    "train",
    "compress",
    "conform",
]


def test_help_lists_every_command():
    assert re.findall(r"^  (\w+) ", call("--help").stdout, re.MULTILINE) == COMMANDS


def test_version_is_that_of_the_package():
    version = re.search(r"AC_INIT\(\[Oarlock\], \[(.*?)\]", (ROOT / "configure.ac").read_text())
    assert call("--version").stdout == f"oarlock {version[1]}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_of_the_help_is_in_the_manual(command):
    text = call(command, "--help").stdout
    options = set(re.findall(r"--[a-z-]+", text))
    assert text.startswith(f"Usage: oarlock {command}")
    assert {"--json", "--help"} <= options
    assert ("--runs" in options) == (command == "bench")
    assert options <= set(re.findall(r"--[a-z-]+", (ROOT / "docs/cli.md").read_text()))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "no command"),
        ("walk", "unknown command 'walk'"),
        ("run", "no model"),
        ("devices extra", "unexpected argument 'extra'"),
        ("info one two", "unexpected argument 'two'"),
        ("run m --colour", "unknown option '--colour'"),
        ("run m -z", "unknown option '-z'"),
        ("run m --runs 3", "'run' has no option --runs"),
        ("run m -i", "--input takes a value"),
        ("run m --json=yes", "--json takes no value"),
        ("run m --threads 0", "--threads takes a whole number"),
        ("run m --threads 5000", "from 1 to 1024"),
        ("run m --threads 2.5", "not '2.5'"),
        ("bench m --runs 99999999999999999999", "--runs takes"),
        ("run m --shape 1x3x", "not '1x3x'"),
        ("run m --shape -1x3", "not '-1x3'"),
        ("run m --shape 1x1x1x1x1x1x1x1x1", "up to 8 sizes"),
        ("run m --lod 0,3,", "--lod takes up to 4 levels of offsets"),
        ("run m --lod 0,-3", "not '0,-3'"),
        ("run m --lod 0,1//0,1", "--lod takes"),
        ("run m --lod 0/0/0/0/0", "--lod takes"),
        ("run m --lod 0,99999999999999999999", "--lod takes"),
        ("info m --weight-fold 0", "--weight-fold takes a whole number"),
        ("compress m --fold 2", "name one with -o"),
        ("run m --mean 1,2", "--mean takes one number, or three"),
        ("run m --mean 1,2,3,4", "--mean takes"),
        ("run m --std 1,0,1", "--std takes one number above 0"),
        ("run m --reuse some", "none, keep-inputs or all"),
        ("run m --no-pass scales,fusion", "moves, scales, epilogues, dead-code or all"),
        ("run m --fetch x --sample-count 2 --sample-stride 2", "not both"),
        ("run m --sample-count 2", "--fetch"),
        ("run m --policy luck", "priority or cost"),
        ("run m --measure --no-measure", "not both"),
        ("run m --measure-seconds 5", "needs --measure or --policy cost"),
        ("run m --measure --measure-seconds 0", "seconds above 0"),
        ("run m --measure --measure-seconds nan", "seconds above 0"),
        ("run m --pin host", "NAME=PLACE"),
        ("run m --pin-type conv=", "TYPE=PLACE"),
        ("run m --dot", "'run' has no option --dot"),
        ("plan m --dot --json", "not both"),
        ("solve", "no problem"),
        ("solve p --places host", "'solve' has no option --places"),
        ("devices --threads 2", "needs --measure"),
    ],
)
def test_wrong_usage_exits_with_2(line, cause):
    assert cause in failure(*line.split(), status=2)


def test_options_may_come_before_the_model():
    assert "top 1" in call("run", "--threads=1", "-i", STAR, "--", SHAPES).stdout


@pytest.mark.parametrize("line", [["--help"], ["info", SHAPES], ["info", SHAPES, "--json"]])
def test_a_full_stdout_is_a_failure(line):
    with open("/dev/full", "w") as full:
        assert "cannot write to standard output" in failure(*line, stdout=full)
