"""The fixtures that the tests of every format share."""

import os
from pathlib import Path
from typing import NoReturn

import pytest
from command import PLACES, ROOT, usable_plugins


def unavailable(reason: str) -> NoReturn:
    """CI must run everything, so there a missing prerequisite is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def models() -> Path:
    folder = Path(os.environ.get("OARLOCK_TEST_MODELS", ROOT.parent / "shared" / "models"))
    if not folder.is_dir():
        unavailable(f"there are no test models in {folder}; set OARLOCK_TEST_MODELS")
    return folder


def require_place(place: str) -> str:
    plugin = place.split(":")[0]
    if plugin not in usable_plugins():
        unavailable(f"the plugin {plugin} cannot be used here")
    return place


@pytest.fixture(params=PLACES)
def place(request: pytest.FixtureRequest) -> str:
    return require_place(request.param)
