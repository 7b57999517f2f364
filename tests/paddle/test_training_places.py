"""Where the work of a training step runs."""

import json

import numpy as np
import pytest
from command import compute_steps, input_options, is_on, oarlock
from fixtures import require_place
from training_programs import lenet

pytestmark = pytest.mark.program_desc

BATCH, STEPS = 8, 5


@pytest.mark.parametrize("where", ["cpu_onednn", "opencl:fp32:image", "opencl:fp32:nhwc"])
def test_a_lenet_step_runs_on_the_place_and_its_losses_follow_hosts(tmp_path, where):
    random = np.random.default_rng(1)
    data = {
        "image": random.standard_normal((BATCH, 1, 28, 28), "float32"),
        "label": random.integers(0, 10, (BATCH, 1)),
    }
    model = lenet(tmp_path / "start").path

    steps = compute_steps(model, data, require_place(where))
    elsewhere = [step for step in steps if not is_on(step, where)]
    assert sum(step["multiply_adds"] for step in steps) > BATCH * 10**6
    assert sum(step["multiply_adds"] for step in elsewhere) == 0
    assert len(elsewhere) < len(steps) / 20  # those on the labels, which are integers
    assert not (elsewhere and where.endswith("nhwc"))

    line = "train", model, *input_options(tmp_path, data), f"--steps={STEPS}", "--json"
    losses, expected = (
        json.loads(oarlock(*line, "--places", place).stdout)["losses"] for place in (where, "host")
    )
    assert len(expected) == STEPS and expected[-1] < expected[0]
    np.testing.assert_allclose(losses, expected, rtol=1e-3)
