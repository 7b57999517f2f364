"""The man page and the completion for bash."""

import os
import re
import shutil
from pathlib import Path

import pytest
from command_runner import BUILD, OARLOCK, ROOT, call, unavailable

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")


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


def completions(line, folder):
    """Splits the line where bash would."""
    if not BASH_COMPLETION.exists():
        unavailable("needs bash-completion")
    script = """source "$1"; source "$2"; COMP_LINE=$3 COMP_POINT=${#3}; shift 3
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _oarlock "$1"; echo "${COMPREPLY[@]}" """
    words = re.findall(r"[=:]|[^ =:]+|(?<= )$", line)
    sources = BASH_COMPLETION, ROOT / "tools/completion/oarlock"
    settings = {"PATH": f"{OARLOCK.parent}:{os.environ['PATH']}", "OCL_ICD_VENDORS": str(folder)}
    options = {"program": "bash", "cwd": folder, "env": os.environ | settings}
    done = call("-c", script, "bash", *sources, line, *words, **options)
    assert not done.stderr
    return " ".join(sorted(done.stdout.split()))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("co", "compress conform"),
        ("--v", "--version"),
        ("run m", "model.onnx more"),
        ("run --strict m", "model.onnx more"),
        ("bench m --r", "--reuse --runs"),
        ("run m --r", "--reuse"),
        ("run m --policy ", "cost priority"),
        ("run m --reuse=k", "keep-inputs"),
        ("run m -o ", "more"),
        ("plan m -o ", "model.onnx more"),
        ("run m -i x=mod", "model.onnx"),
        ("run m --threads ", ""),
        ("run m --places auto,ho", "auto,host auto,host:fp32 auto,host:fp32:nchw"),
        ("run m --places host:fp32:", "nchw"),
        ("run m --pin-type conv=ho", "host host:fp32 host:fp32:nchw"),
        ("walk --", ""),
    ],
)
def test_completion(line, expected, tmp_path):
    (tmp_path / "model.onnx").touch()
    (tmp_path / "more").mkdir()
    assert completions(f"oarlock {line}", tmp_path) == expected
