import os
from pathlib import Path

import pytest
from command import PLACES, ROOT, usable_plugins
from programs import WRITES_PIR


def pytest_configure(config):
    config.addinivalue_line("markers", "program_desc: needs Paddle 2, which writes ProgramDesc")
    config.addinivalue_line("markers", "pir: needs Paddle 3, which writes PIR")


def pytest_collection_modifyitems(config, items):
    """The folder runs once with each Paddle, and the other one's tests are left to it."""
    other = "program_desc" if WRITES_PIR else "pir"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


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


@pytest.fixture(params=PLACES)
def place(request):
    plugin = request.param.split(":")[0]
    if plugin not in usable_plugins():
        unavailable(f"the plugin {plugin} cannot be used here")
    return request.param
