"""Builds what a wheel holds, with the project's own configure and make. Hatchling calls it.

$OARLOCK_CONFIGURE holds more options for configure.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# With the Debian package of each. Configure itself names what else is missing.
GENERATORS = {
    "autoreconf": "autoconf",
    "automake": "automake",
    "libtoolize": "libtool",
    "pkg-config": "pkg-config",
}
ADVICE = "docs/python.md lists the system's packages that the build needs."


class WheelHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.scratch = tempfile.TemporaryDirectory(prefix="build-wheel-", dir=root)
        build(root, Path(self.scratch.name))

        platform = sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"cp311-abi3-{platform}")
        for part in Path(self.scratch.name, "python").iterdir():
            build_data["force_include"][str(part)] = part.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def build(root: Path, folder: Path) -> None:
    require({"make": "make", **({} if (root / "configure").exists() else GENERATORS)})
    execute(root, "scripts/bootstrap")

    options = shlex.split(os.environ.get("OARLOCK_CONFIGURE", ""))
    execute(folder, "../configure", "--disable-dependency-tracking", "--without-check", *options)
    execute(folder, "make", "--silent", "python", f"PYTHON={shlex.quote(sys.executable)}")


def require(programs: dict[str, str]) -> None:
    missing = [package for program, package in programs.items() if not shutil.which(program)]
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("python3-dev")
    if missing:
        sys.exit(f"Oarlock cannot be built without {', '.join(missing)}. {ADVICE}")


def execute(folder: Path, *line: str) -> None:
    defaults = {"CFLAGS": "-O2", "MAKEFLAGS": f"-j{len(os.sched_getaffinity(0))}"}
    if subprocess.run(line, cwd=folder, env=defaults | os.environ).returncode != 0:
        sys.exit(f"`{shlex.join(line)}` has failed, for the reason above. {ADVICE}")
