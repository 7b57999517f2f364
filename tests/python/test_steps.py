"""Training a line, whose steps NumPy can take too."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oarlock
import pytest
from small_models import HOUSING, draw, housing_batch

WEIGHT, BIAS, RATE = "fc_0.w_0", "fc_0.b_0", "learning_rate_0"
BATCH = housing_batch()


@pytest.fixture
def trainer():
    predictor = oarlock.Predictor(HOUSING)
    predictor.variables[WEIGHT] = draw(13, 1, seed=5)
    predictor.variables[RATE] = 0.125
    return predictor


def state_of(predictor):
    variables = {name: value.tolist() for name, value in predictor.variables.items()}
    return variables, predictor.progress, predictor.frozen, predictor.training


def test_a_run_is_a_step_of_descent(trainer):
    weight, bias = trainer.variables[WEIGHT], trainer.variables[BIAS]
    miss = BATCH["x"] @ weight + bias - BATCH["y"]
    (loss,) = trainer.run(BATCH)
    assert loss == pytest.approx((miss**2).mean())
    expected = weight - 0.125 * 2 * BATCH["x"].T @ miss / len(miss)
    np.testing.assert_allclose(trainer.variables[WEIGHT], expected, atol=1e-6)
    assert trainer.progress == oarlock.Progress(seed=0, steps=1)


def test_frozen_variables_stay_and_evaluation_changes_nothing(trainer):
    before = dict(trainer.variables)
    trainer.freeze(WEIGHT, BIAS)
    trainer.unfreeze(BIAS)
    trainer.run(BATCH)
    assert (trainer.variables[WEIGHT] == before[WEIGHT]).all()
    assert trainer.variables[BIAS] != before[BIAS]

    trainer.training = False
    state = state_of(trainer)
    trainer.run(BATCH)
    assert state_of(trainer) == state


def test_misuse_of_variables_is_refused(trainer):
    with pytest.raises(oarlock.ArgumentError, match="no variable 'nothing'"):
        trainer.freeze(WEIGHT, "nothing")
    with pytest.raises(oarlock.ArgumentError, match="13x1"):
        trainer.variables[WEIGHT] = draw(13)
    with pytest.raises(ValueError, match="read-only"):
        trainer.variables[WEIGHT][0] = 1
    assert not trainer.frozen and trainer.variables.get("nothing") is None


def test_a_seed_decides_the_start(trainer):
    def drawn(seed):
        trainer.draw_variables(seed)
        return trainer.variables[WEIGHT].tolist()

    assert drawn(7) == drawn(7) != drawn(8)
    assert trainer.progress == oarlock.Progress(seed=8, steps=0)


def test_a_save_goes_on_where_it_was(trainer, tmp_path):
    trainer.prepare_save(tmp_path)
    trainer.run(BATCH)
    trainer.save(tmp_path)
    assert state_of(oarlock.Predictor(tmp_path)) == state_of(trainer)


@pytest.mark.parametrize("is_training", [True, False])
@pytest.mark.parametrize(
    "duplicate",
    [oarlock.Predictor.clone, copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))],
)
def test_a_copy_has_the_whole_state_and_its_own_steps(trainer, duplicate, is_training):
    trainer.progress = oarlock.Progress(seed=2**63, steps=40)
    trainer.run(BATCH)
    trainer.freeze(BIAS)
    trainer.training = is_training
    other, state = duplicate(trainer), state_of(trainer)
    assert state_of(other) == state
    other.run(BATCH)
    assert state_of(trainer) == state
    trainer.run(BATCH)
    assert state_of(other) == state_of(trainer)


def test_no_step_of_any_thread_is_lost(trainer):
    serial = trainer.clone()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(trainer.run, [BATCH] * 200))
    for _ in range(200):
        serial.run(BATCH)
    assert state_of(trainer) == state_of(serial)
