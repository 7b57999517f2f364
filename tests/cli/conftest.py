import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("command_runner")

from command_runner import ROOT, failure, require_places, run_to, unavailable  # noqa: E402
from program_writer import chain  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ.setdefault("OARLOCK_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def models():
    folder = Path(os.environ.get("OARLOCK_TEST_MODELS", ROOT.parent / "shared/models"))
    if not folder.is_dir():
        unavailable(f"needs the test models in {folder}; set OARLOCK_TEST_MODELS")
    return folder


@pytest.fixture(scope="session")
def needs():
    return require_places


class Echo:
    """A model whose output is its input, which shows what the command made of a file."""

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "input"  # no extension, since the content alone must decide

    def line(self, shape, dtype, options):
        return chain(self.folder / "model", shape, dtype=dtype), "-i", self.file, *options

    def read(self, shape, *options, dtype="float32"):
        return run_to(self.folder / "out", *self.line(shape, dtype, options))

    def refusal(self, shape, *options, dtype="float32"):
        return failure("run", *self.line(shape, dtype, options))


@pytest.fixture
def echo(tmp_path):
    return Echo(tmp_path)
