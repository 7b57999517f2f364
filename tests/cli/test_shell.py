"""The man page and the completion for bash."""

import os
import re
import shutil
from pathlib import Path

import pytest
from command_runner import BUILD, OARLOCK, ROOT, call, unavailable

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
INSERT_ALL = "\x1b*"  # readline's keys for every completion


def commands():
    return re.findall(r"^  (\w+) ", call("--help").stdout, re.MULTILINE)


def squeezed(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def page():
    if not shutil.which("man"):
        unavailable("needs man")
    settings = os.environ | {"LC_ALL": "C.UTF-8", "MANWIDTH": "80"}
    line = "--warnings=w", "--local-file", BUILD / "tools/manual/oarlock.1"
    done = call(*line, program="man", env=settings)
    assert not done.stderr
    return done.stdout


def test_the_page_gives_each_command_the_options_of_its_help(page):
    sections = re.findall(r"^   (\w.*)\n((?:(?: {7}.*)?\n)*)", page, re.MULTILINE)
    for command in commands():
        heading = rf"oarlock {command}\b|For .*\b({command}|every)\b"
        text = "".join(body for title, body in sections if re.match(heading, title))
        _, summary, _, *options = call(command, "--help").stdout.splitlines()
        assert all(squeezed(line) in squeezed(text) for line in [summary, *options])
        assert len(re.findall(r"^ {7}-", text, re.MULTILINE)) == len(options)


def test_the_page_names_only_options_that_exist(page):
    helps = call("--help").stdout + "".join(call(one, "--help").stdout for one in commands())
    assert set(re.findall(r"--[a-z-]+", page)) == set(re.findall(r"--[a-z-]+", helps))
    assert not re.search("@[A-Z_]+@", page)


def typed(keys, folder):
    """The line that an interactive bash holds after these keys."""
    if not BASH_COMPLETION.exists():
        unavailable("needs bash-completion")
    script = f"""source {BASH_COMPLETION}; source "$COMPLETION"
        bind -x '"\\C-t": echo "$READLINE_LINE"; READLINE_LINE='\n{keys}\x14\n"""
    settings = {
        "COMPLETION": str(ROOT / "tools/completion/oarlock"),
        "PATH": f"{OARLOCK.parent}:{os.environ['PATH']}",
        "OCL_ICD_VENDORS": str(folder),
        "HISTFILE": "",
        "INPUTRC": os.devnull,
        "TERM": "dumb",
    }
    options = {"cwd": folder, "env": os.environ | settings, "start_new_session": True}
    done = call("--norc", "-i", program="bash", input=script, **options)
    assert not re.search("(bash|sed|grep): (?!cannot set terminal|no job control)", done.stderr)
    return done.stdout.strip()


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("co", "compress conform"),
        ("--v", "--version"),
        ("run m", "model.onnx more"),
        ("run --strict m", "model.onnx more"),
        ("bench m --r", "--reuse --runs"),
        ("run m --r", "--reuse"),
        ("run m --policy ", "cost priority"),
        ("run m -o ", "more"),
        ("plan m -o ", "model.onnx more"),
        ("run m --threads ", ""),
        ("run m --places auto,ho", "auto,host auto,host:fp32 auto,host:fp32:nchw"),
        ("walk --", "--"),
    ],
)
def test_the_choices_for_a_word(start, expected, tmp_path):
    (tmp_path / "model.onnx").touch()
    (tmp_path / "more").mkdir()
    line = f"oarlock {start}"
    assert typed(line + INSERT_ALL, tmp_path) == f"{line.rpartition(' ')[0]} {expected}".strip()


@pytest.mark.parametrize(
    "line",
    [
        "oarlock run m --reuse=k|eep-inputs",
        "oarlock run m --places host:fp32:|nchw",
        "oarlock run m --places 'auto,host:fp32:n|chw'",
        "oarlock run m --pin-type conv=ho|st",
        "oarlock run m --pin-type 'pool max=host:fp32:n|chw'",
        "oarlock run m --pin='conv*'=host:fp32:n|chw",
        r"oarlock run m --input=x=my\ p|icture.png",
        r"oarlock run m -i a.png x=my|\ picture.png",
        'oarlock run m -i "x=my p|icture.png"',
        "oarlock run m -i x=12:|30.png",
        "oarlock run m --weights rate=|1.onnx",
        "oarlock run 12:3|0.png",
        "oarlock conform ho|st",
        r"the\ build/oarlock ru|n",
    ],
)
def test_a_tab_at_the_bar_adds_the_rest(line, tmp_path):
    for name in "my picture.png", "12:30.png", "rate=1.onnx":
        (tmp_path / name).touch()
    (tmp_path / "the build").symlink_to(BUILD)
    assert typed(line.split("|")[0] + "\t", tmp_path) == line.replace("|", "")
