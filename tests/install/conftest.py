"""Each way of installing starts from a clone or a tarball of the working tree, as it is now."""

import os
import shutil

import pytest

pytest.register_assert_rewrite("command_runner")

from command_runner import ROOT, call  # noqa: E402

# Every configure reads this, also under pip. A test may still ask for a part with --with-NAME.
QUICK_DEFAULTS = """
: ${enable_dependency_tracking=no} ${with_check=no}
: ${with_avx=no} ${with_neon=no} ${with_onednn=no} ${with_opencl=no}
"""


def git(*words, cwd):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    return call(*identity, *words, program="git", cwd=cwd).stdout


@pytest.fixture(scope="session", autouse=True)
def quick_builds(tmp_path_factory):
    """Builds share their objects if they run `../configure` and add no flags."""
    folder = tmp_path_factory.mktemp("settings")
    (folder / "config.site").write_text(QUICK_DEFAULTS)
    for name in "LD_LIBRARY_PATH", "OARLOCK_PLUGIN_PATH":
        os.environ.pop(name, None)
    os.environ.setdefault("CCACHE_DIR", str(folder / "ccache"))
    os.environ.update(
        CC="ccache gcc" if shutil.which("ccache") else "gcc",
        CFLAGS="-O0",
        CCACHE_BASEDIR=str(folder.parent),
        CCACHE_NOHASHDIR="1",
        CONFIG_SITE=str(folder / "config.site"),
        MAKEFLAGS=f"-j{len(os.sched_getaffinity(0))}",
        OARLOCK_CACHE_DIR=str(folder / "cache"),
        TMPDIR=str(folder),
    )


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A bare repository with one commit: all that `git add --all` would take from the tree."""
    folder = tmp_path_factory.mktemp("origin") / "oarlock.git"
    git("init", "--quiet", "--bare", folder, cwd=ROOT)
    for words in ["add", "--all"], ["commit", "--quiet", "--no-gpg-sign", "-m", "The working tree"]:
        git(f"--git-dir={folder}", f"--work-tree={ROOT}", *words, cwd=ROOT)
    return folder


@pytest.fixture(scope="session")
def fresh_clone(repository, tmp_path_factory):
    """A function that makes a new clone, which the test may delete."""

    def clone():
        folder = tmp_path_factory.mktemp("clone") / "oarlock"
        git("clone", "--quiet", repository, folder, cwd=folder.parent)
        return folder

    return clone
