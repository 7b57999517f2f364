"""Threads, the GIL, and fork."""

import gc
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import oarlock
import pytest
from command_runner import require_places
from small_models import HOUSING, assert_dense, dense, dense_sample, housing_batch

PATIENCE = 60  # seconds, which only a hang uses up
SAMPLE = dense_sample()


def test_many_threads_call_one_predictor(tmp_path):
    """More shapes than the plans that are kept, so that callbacks and runs keep meeting."""
    predictor = oarlock.Predictor(dense(tmp_path), place=lambda problem, _: problem.solve())

    def call(seed):
        sample = dense_sample(1 + seed % 11, seed)
        assert_dense(*(predictor if seed % 5 else predictor.clone()).run(sample), sample)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(call, range(300), timeout=PATIENCE))


@pytest.mark.parametrize("work", ["run", "load"])
def test_other_threads_go_on_meanwhile(tmp_path, work):
    """Python takes the GIL from no thread here, so the other runs only if a call gives it up."""
    predictor = oarlock.Predictor(dense(tmp_path))
    predictor.run(SAMPLE)
    gate, models = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=gate.acquire)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE)
    try:
        other.start()
        gate.release()
        for _ in range(20000):
            models.append(predictor.run(SAMPLE) if work == "run" else oarlock.Model(HOUSING))
            if gate.locked():
                break
        assert gate.locked()
    finally:
        sys.setswitchinterval(interval)


def in_a_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0


def test_a_child_goes_on_with_the_cpu(tmp_path):
    predictor, sample = oarlock.Predictor(dense(tmp_path), threads=2), dense_sample(2000)
    predictor.run(sample)
    in_a_child(lambda: assert_dense(*predictor.run(sample), sample))


def test_a_child_does_without_its_parents_opencl(tmp_path):
    require_places("opencl")
    predictors = [oarlock.Predictor(dense(tmp_path), "opencl")]
    predictors[0].run(SAMPLE)

    def work():
        with pytest.raises(oarlock.UnsupportedError, match="fork"):
            predictors.pop().run(SAMPLE)
        gc.collect()
        assert_dense(*oarlock.Predictor(tmp_path, "opencl,host").run(SAMPLE), SAMPLE)

    in_a_child(work)
    assert_dense(*predictors[0].run(SAMPLE), SAMPLE)


def test_a_child_is_refused_if_another_thread_was_in_a_call():
    meeting = threading.Barrier(2, timeout=PATIENCE)

    def pause(problem, choices):
        meeting.wait()
        meeting.wait()

    def work():
        with pytest.raises(oarlock.UnsupportedError, match="fork"):
            trainer.run(housing_batch())

    trainer = oarlock.Predictor(HOUSING, place=pause)
    with ThreadPoolExecutor(1) as threads:
        step = threads.submit(trainer.run, housing_batch())
        meeting.wait()
        in_a_child(work)
        meeting.wait()
        step.result()
    assert trainer.progress.steps == 1


def test_a_cancel_ends_the_calls_of_all_threads(tmp_path):
    """The predictor is busy, so the other thread gets a clone of the pool's."""
    started, go_on = threading.Event(), threading.Event()

    def wait(problem, choices):
        started.set()
        assert go_on.wait(PATIENCE)

    predictor = oarlock.Predictor(dense(tmp_path), place=wait)
    assert not predictor.cancel()
    with ThreadPoolExecutor(1) as threads, predictor._pool.lock:
        run = threads.submit(predictor.run, SAMPLE)
        assert started.wait(PATIENCE)
        reached = predictor.cancel()
        go_on.set()
        assert reached and isinstance(run.exception(PATIENCE), oarlock.CancelledError)
    assert_dense(*predictor.run(SAMPLE), SAMPLE)


def test_a_callback_may_cancel(tmp_path):
    predictor = oarlock.Predictor(dense(tmp_path), place=lambda *_: predictor.cancel() and None)
    with pytest.raises(oarlock.CancelledError, match="cancelled"):
        predictor.run(SAMPLE)
