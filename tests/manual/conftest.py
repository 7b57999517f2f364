import sys

import pytest

pytest.register_assert_rewrite("command_runner")

from command_runner import BUILD  # noqa: E402

sys.path.insert(0, str(BUILD / "python"))  # from `make python`
