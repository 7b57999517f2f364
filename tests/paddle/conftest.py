from pathlib import Path

import pytest
from command import FULL
from fixtures import models, place, unavailable  # noqa: F401
from programs import WRITES_PIR


# Each marker, what it means, and whether this run leaves its tests out.
MARKERS = {
    "program_desc": ("needs Paddle 2, which writes ProgramDesc", WRITES_PIR),
    "pir": ("needs Paddle 3, which writes PIR", not WRITES_PIR),
    "full": ("runs only with OARLOCK_TEST_FULL=1", not FULL),
    "full_for_pir": ("under Paddle 3, runs only with OARLOCK_TEST_FULL=1", WRITES_PIR and not FULL),
    "last": ("looks back on the other tests, so it runs only after all of them", False),
}


def pytest_configure(config):
    for name, (meaning, _) in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The folder runs once with each Paddle, and the other one's tests are left to it."""
    files = set(Path(__file__).parent.glob("test_*.py"))
    is_whole = files <= {item.path for item in items} and not config.option.keyword
    left_out = {name for name, (_, is_left_out) in MARKERS.items() if is_left_out}
    left_out |= set() if is_whole else {"last"}

    unwanted = [item for item in items if left_out & {mark.name for mark in item.iter_markers()}]
    config.hook.pytest_deselected(items=unwanted)
    items[:] = [item for item in items if item not in unwanted]
    items.sort(key=lambda item: bool(item.get_closest_marker("last")))
