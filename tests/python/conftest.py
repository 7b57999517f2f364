"""These tests import the package that `make python` has laid out beside the command."""

import os
import signal
import sys

import pytest

pytest.register_assert_rewrite("command_runner")

from command_runner import BUILD  # noqa: E402

if not (BUILD / "python/oarlock/__init__.py").exists():
    raise pytest.UsageError(f"the package is not built; run `make -C {BUILD} python`")
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = str(BUILD / "python")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ.setdefault("OARLOCK_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
