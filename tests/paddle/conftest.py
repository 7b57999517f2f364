from fixtures import models, place, unavailable  # noqa: F401
from programs import WRITES_PIR


def pytest_configure(config):
    config.addinivalue_line("markers", "program_desc: needs Paddle 2, which writes ProgramDesc")
    config.addinivalue_line("markers", "pir: needs Paddle 3, which writes PIR")


def pytest_collection_modifyitems(config, items):
    """The folder runs once with each Paddle, and the other one's tests are left to it."""
    other = "program_desc" if WRITES_PIR else "pir"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]
