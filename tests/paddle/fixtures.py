"""The fixtures that the tests of every format share."""

import os
from pathlib import Path

import pytest
from command import PLACES, ROOT, usable_plugins


def unavailable(reason):
    """CI must run everything, so there a missing prerequisite is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def models():
    folder = Path(os.environ.get("OARLOCK_TEST_MODELS", ROOT.parent / "shared" / "models"))
    if not folder.is_dir():
        unavailable(f"there are no test models in {folder}; set OARLOCK_TEST_MODELS")
    return folder


def require_place(place):
    plugin = place.split(":")[0]
    if plugin not in usable_plugins():
        unavailable(f"the plugin {plugin} cannot be used here")
    return place


@pytest.fixture(params=PLACES)
def place(request):
    return require_place(request.param)
