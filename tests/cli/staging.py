"""An installed tree, for the tests that build against one."""

import os
import re
from pathlib import Path

from command_runner import BUILD, call


def setting(name: str) -> str:
    """A variable of the build's Makefile."""
    return re.findall(rf"^{name} = (.*)$", (BUILD / "Makefile").read_text(), re.M)[0]


def install(stage: Path) -> Path:
    """Gives the prefix, at which the tree's pkg-config files then point."""
    call("-s", "-C", BUILD, "install", f"DESTDIR={stage}", program="make")
    prefix = stage / setting("prefix").lstrip("/")
    for file in prefix.glob("lib/pkgconfig/*.pc"):
        file.write_text(re.sub(r"^prefix=.*", f"prefix={prefix}", file.read_text()))
    return prefix


def environment_of(prefix: Path) -> dict[str, str]:
    """That of a user who has this tree and no other."""
    folders = {"PATH": "bin", "LD_LIBRARY_PATH": "lib", "PKG_CONFIG_PATH": "lib/pkgconfig"}
    return {name: text for name, text in os.environ.items() if name != "OARLOCK_PLUGIN_PATH"} | {
        name: ":".join(filter(None, [str(prefix / folder), os.environ.get(name)]))
        for name, folder in folders.items()
    }
