"""Each way that pip installs, into an empty environment, and with the source deleted."""

import json
import os
import platform
import re
import shutil
import venv

import numpy as np
import pytest
from command_runner import ROOT, SHAPES, STAR, call, report, star_scores

VERSION = re.search(r"AC_INIT\(\[Oarlock\], \[(.*?)\]", (ROOT / "configure.ac").read_text())[1]
BUILD = "-m", "build", "--no-isolation"
BUILD_SECONDS = 900

# The plugin with a library of its own that is quickest to build.
PLUGIN, OPTION, LIBRARY = (
    ("cpu_onednn", "--with-onednn", b"libdnnl.so")
    if platform.machine() == "x86_64"
    else ("opencl", "--with-opencl", b"libOpenCL.so")
)

PROGRAM = """
import importlib.metadata, json, pickle, sys
import numpy, oarlock
predictor = pickle.loads(pickle.dumps(oarlock.Predictor(sys.argv[1])))
print(json.dumps({
    "scores": predictor.run(numpy.load(sys.argv[2]))[0].tolist(),
    "versions": [oarlock.__version__, importlib.metadata.version("oarlock")],
    "plugins": {plugin.name: plugin.path for plugin in oarlock.plugins()},
    "library": [line.split(None, 5)[5] for line in open("/proc/self/maps") if "liboarlock" in line],
}))"""


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """The Python of the one environment that has pip, which installs into the others."""
    folder = tmp_path_factory.mktemp("tools")
    venv.create(folder, with_pip=True, symlinks=True)
    os.environ.pop("PYTHONPATH", None)
    os.environ.update(PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_NO_COMPILE="0")  # 0 is "do not"
    call("install", "build", "hatchling", program=folder / "bin/pip")
    return folder / "bin/python"


@pytest.fixture
def home(tmp_path):
    venv.create(tmp_path / "a home", symlinks=True)
    return tmp_path / "a home"


@pytest.fixture
def install(tools, home):
    line = "-m", "pip", "--python", home / "bin/python", "install"
    return lambda what, **options: call(
        *line, what, program=tools, timeout=BUILD_SECONDS, **options
    )


def try_out(home, plugins=("host",)):
    def run(*words):
        return call(*words, program=home / "bin/oarlock", cwd=home)

    run("run", SHAPES, "-i", STAR, "--fetch", "picture", "-o", home)
    np.testing.assert_allclose(np.load(home / "output_0.npy"), star_scores(), atol=1e-5)
    assert "host" in run("conform", "host", "--ops", "softmax", "--cases", "1").stdout
    assert VERSION in run("--version").stdout

    words = "-c", PROGRAM, SHAPES, home / "fetch_0.npy"
    found = json.loads(call(*words, program=home / "bin/python", cwd=home).stdout)
    np.testing.assert_allclose(found["scores"], star_scores(), atol=1e-5)
    assert found["versions"] == [VERSION, VERSION] and sorted(found["plugins"]) == sorted(plugins)
    paths = [*found["plugins"].values(), *found["library"]]
    assert found["library"] and all(path.startswith(str(home)) for path in paths)
    assert len([*home.rglob("oarlock/py.typed"), *home.rglob("oarlock/_native.pyi")]) == 2


def test_from_a_checkout(install, home, fresh_clone):
    checkout = fresh_clone()
    install(".", cwd=checkout)
    assert not call("status", "--porcelain", program="git", cwd=checkout).stdout
    shutil.rmtree(checkout)
    try_out(home)


def test_from_git(install, home, fresh_clone):
    checkout = fresh_clone()
    install(f"git+file://{checkout}")
    shutil.rmtree(checkout)
    try_out(home)


def test_from_a_wheel_of_the_sdist(tools, install, home, fresh_clone, tmp_path, monkeypatch):
    checkout = fresh_clone()
    monkeypatch.setenv("OARLOCK_CONFIGURE", OPTION)
    call(*BUILD, "--outdir", tmp_path, checkout, program=tools, timeout=BUILD_SECONDS)
    shutil.rmtree(checkout)
    install(*tmp_path.glob(f"oarlock-{VERSION}-cp311-abi3-linux_*.whl"))
    try_out(home, ("host", PLUGIN))

    # As on a machine that lacks the library.
    (plugin,) = home.rglob(f"{PLUGIN}.so")
    plugin.write_bytes(plugin.read_bytes().replace(LIBRARY, LIBRARY.upper()))
    assert LIBRARY.upper().decode() in json.dumps(report("devices", program=home / "bin/oarlock"))
    words = "run", SHAPES, "-i", STAR, "--places", f"{PLUGIN},host"
    assert PLUGIN in call(*words, program=home / "bin/oarlock").stderr


def test_a_missing_package_is_named(tools, fresh_clone, tmp_path):
    line = *BUILD, "--wheel", fresh_clone()
    done = call(*line, program=tools, env=os.environ | {"PATH": str(tmp_path)}, status=1)
    assert "without make, autoconf, automake, libtool" in done.stdout + done.stderr
