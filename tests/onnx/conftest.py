from command import FULL
from fixtures import models, place  # noqa: F401

collect_ignore = [] if FULL else ["test_pytorch.py"]
