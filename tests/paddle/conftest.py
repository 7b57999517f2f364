from pathlib import Path

import pytest
from command import FULL
from fixtures import models, place, unavailable  # noqa: F401
from programs import WRITES_PIR

# Each marker, its meaning, and whether this run leaves its tests out.
MARKERS = {
    "program_desc": ("needs Paddle 2, which writes ProgramDesc", WRITES_PIR),
    "pir": ("needs Paddle 3, which writes PIR", not WRITES_PIR),
    "full": ("needs OARLOCK_TEST_FULL=1", not FULL),
    "full_for_pir": ("needs OARLOCK_TEST_FULL=1 under Paddle 3", WRITES_PIR and not FULL),
    "full_for_program_desc": ("needs it under Paddle 2", not WRITES_PIR and not FULL),
    "on_host": ("needs OARLOCK_TEST_FULL=1 on any other place", not FULL),
    "pir_on_host": ("is marked on_host under Paddle 3", WRITES_PIR and not FULL),
    "last": ("looks back on all the other tests, so it needs a run of the whole folder", False),
}


def is_left_out(item):
    where = item.callspec.params.get("place") if hasattr(item, "callspec") else None
    names = {mark.name for mark in item.iter_markers()} & MARKERS.keys()
    names -= {"on_host", "pir_on_host"} if where == "host" else set()
    if str(where).startswith("opencl:fp32") and not FULL:  # the same kernels run in fp16
        return True
    return any(MARKERS[name][1] for name in names)


def pytest_configure(config):
    for name, (meaning, _) in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """The folder runs once with each Paddle, and the other one's tests are left to it."""
    files = set(Path(__file__).parent.glob("test_*.py"))
    is_whole = files <= {item.path for item in items} and not config.option.keyword
    early = [item for item in items if not item.get_closest_marker("last")]
    late = [item for item in items if item.get_closest_marker("last") and is_whole]
    kept = [item for item in early if not is_left_out(item)] + late

    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept
