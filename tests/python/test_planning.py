"""Plans, cost tables, a placement of one's own, and tuning."""

import html.parser
import json
import math
import signal

import oarlock
import pytest
from command_runner import BUILD, SHAPES, VECTOR_PLUGIN, error, report, require_places, unavailable
from program_writer import chain
from small_models import assert_dense, dense, dense_sample

BOTH = f"{VECTOR_PLUGIN},host"
SAMPLE = dense_sample()


@pytest.fixture
def model(tmp_path):
    require_places(BOTH)
    return oarlock.Model(dense(tmp_path))


def plugins_of(predictor):
    """By op, in a plan that has given the right result."""
    assert_dense(*predictor.run(SAMPLE), SAMPLE)
    steps = predictor.plan(SAMPLE).steps
    return {step.op: step.place.split(":")[0] for step in steps if step.kind == "compute"}


def test_a_plan_is_the_commands():
    options = {"places": "host", "disabled_passes": ["epilogues"]}
    plan = oarlock.Predictor(SHAPES, **options).plan()
    assert "unary relu" in [step.detail for step in plan.steps]
    assert plan.outputs[0].shape == (1, 4) and plan.policy == "priority"

    steps = oarlock.Predictor(SHAPES, "host").plan().steps
    expected = report("plan", SHAPES, "--places", "host")["steps"]
    for key in "name", "place", "kernel", "reason":
        assert [getattr(step, key) for step in steps] == [step[key] for step in expected]


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_a_plan_shows_names_as_text(tmp_path):
    name = "</td><script>&lt;'\"\x1b\udcff"
    plan = oarlock.Predictor(chain(tmp_path, [2], ["relu"], name=name)).plan()
    shown = "</td><script>&lt;'\"\\x1b\\udcff.0"
    page = Page(plan._repr_html_())
    assert page.tags == {"table", "caption", "tr", "th", "td"} and shown in page.texts
    title, heading, step = repr(plan).splitlines()
    assert "1 step," in title and heading.index("name") == step.index(shown)


@pytest.mark.parametrize("pins", [{"y": "host"}, [oarlock.Pin(type="matmul", place="host")]])
def test_a_pinned_plan_is_exported_and_followed(model, pins, tmp_path):
    assert plugins_of(oarlock.Predictor(model, BOTH))["matmul"] == VECTOR_PLUGIN
    pinned = oarlock.Predictor(model, BOTH, pins=pins)
    assert plugins_of(pinned)["matmul"] == "host"

    (tmp_path / "plan.json").write_text(pinned.export_plan(SAMPLE))
    for plan in pinned.export_plan(SAMPLE), tmp_path / "plan.json":
        assert plugins_of(oarlock.Predictor(model, BOTH, plan=plan)) == plugins_of(pinned)


def test_an_exported_problem_is_solved_with_other_costs(model):
    predictor = oarlock.Predictor(model, BOTH, policy="cost", measuring="never")
    problem = json.loads(predictor.export_problem(SAMPLE))
    for candidate in problem["stages"][0]["candidates"]:
        candidate["cost_us"] = 1 if candidate["place"].startswith("host") else 1000
    follower = oarlock.Predictor(model, BOTH, plan=oarlock.solve(json.dumps(problem)))
    assert set(plugins_of(follower).values()) == {"host"}


def test_a_callback_places_the_ops(model):
    seen = []

    def only_host(problem, choices):
        for candidate in problem.candidates:
            candidate.cost_us = 7 if candidate.place.startswith("host") else math.inf
        seen.append(problem)
        return problem.solve()

    assert set(plugins_of(oarlock.Predictor(model, BOTH, place=only_host)).values()) == {"host"}
    (problem,) = seen
    assert problem.cost(problem.solve()) == 7 * len(problem.ops)
    problem.candidates[0].ops = [99]
    with pytest.raises(oarlock.ArgumentError):
        problem.solve()


@pytest.mark.parametrize("answer", [[0], [99, 99], [-1, 0], "no", 5])
def test_bad_choices_are_refused(model, answer):
    with pytest.raises((oarlock.ArgumentError, TypeError, OverflowError)):
        oarlock.Predictor(model, BOTH, place=lambda *_: answer).run(SAMPLE)


def test_a_callbacks_exception_comes_back_as_itself(model):
    errors = [ZeroDivisionError("mine")]

    def place(problem, choices):
        if errors:
            raise errors.pop()

    predictor, error = oarlock.Predictor(model, place=place), errors[0]
    with pytest.raises(ZeroDivisionError) as caught:
        predictor.run(SAMPLE)
    assert caught.value is error and caught.traceback[-1].name == "place"
    assert_dense(*predictor.run(SAMPLE), SAMPLE)


def test_a_callback_cannot_wait_for_itself(model):
    clones = []

    def place(problem, choices):
        clones.clear()  # destroying one takes the lock that this call holds
        with pytest.raises(oarlock.UnsupportedError, match="callback"):
            predictor.run(dense_sample(9))

    predictor = oarlock.Predictor(model, place=place)
    predictor.run(SAMPLE)
    clones.append(predictor.clone())
    clones[0].run(SAMPLE)
    assert_dense(*predictor.run(dense_sample(5)), dense_sample(5))
    assert not clones


def test_measuring_tells_its_progress(model):
    calls = []
    options = {"runtime": oarlock.Runtime(cache_folder=""), "measuring_seconds": 0.01}
    oarlock.Predictor(
        model, "host", policy="cost", on_measuring=lambda *pair: calls.append(pair), **options
    ).run(SAMPLE)
    assert calls[-1][0] == calls[-1][1] > 0


def test_places_are_compared_profiled_and_checked(model):
    predictor = oarlock.Predictor(model, BOTH, measuring="never", threads=1)
    forecasts = [each for each in predictor.compare(SAMPLE) if not each.problem]
    assert {"host", VECTOR_PLUGIN} <= {each.place.split(":")[0] for each in forecasts}
    assert forecasts == sorted(forecasts, key=lambda each: each.predicted_ms)

    profile = predictor.profile(SAMPLE, runs=1)
    assert len(profile.times) == len(profile.plan.steps)
    assert profile.total_us == pytest.approx(sum(time.median_us for time in profile.times))

    check = predictor.check(SAMPLE)
    assert check.first_fault is None and check.tensors[0].step is None
    assert check.tensors[0].range.greatest == SAMPLE["a"].max()
    assert predictor.check(SAMPLE, max_error=1e-12).first_fault.finding == "departs"


def test_a_place_has_rates():
    rates = oarlock.measure(VECTOR_PLUGIN, threads=1)
    assert rates.gflops > 0 and rates.transfer_gigabytes == 0


@pytest.fixture
def coarse():
    """The options for a test plugin that states its costs, so that choices are certain."""
    plugins = BUILD / "tests/places/plugins/.libs"
    if not (plugins / "coarse.so").exists():
        unavailable("needs the test plugins, which `make check` builds")
    return {"places": "coarse,coarse:int8", "runtime": oarlock.Runtime(plugin_path=plugins)}


SAMPLES = [dense_sample(8, seed) for seed in range(4)]


@pytest.mark.parametrize("bound, outcome", [(0.05, "tuned"), (1e-4, "nothing_fits")])
def test_a_tuned_plan_keeps_its_bound(model, coarse, bound, outcome):
    tuning = oarlock.tune(model, SAMPLES, bound, timed=False, **coarse)
    assert (tuning.outcome, tuning.held_out.sample_count) == (outcome, 1)

    tuned, exact = oarlock.Predictor(model, plan=tuning.plan, **coarse), oarlock.Predictor(model)
    worst = max(error(*tuned.run(sample), *exact.run(sample)) for sample in SAMPLES)
    assert worst == pytest.approx(max(tuning.tuning.error, tuning.held_out.error), abs=1e-5)
    assert worst < bound
    assert any("int8" in step.place for step in tuned.plan().steps) == (outcome == "tuned")


def test_samples_may_come_in_one_array_that_is_filled_again(model, coarse):
    def refilled():
        arrays = {name: array.copy() for name, array in SAMPLES[0].items()}
        for sample in SAMPLES:
            for name, array in arrays.items():
                array[...] = sample[name]
            yield arrays

    listed, generated = (
        oarlock.tune(model, samples, 0.05, timed=False, **coarse)
        for samples in (SAMPLES, refilled())
    )
    assert (generated.tuning, generated.held_out) == (listed.tuning, listed.held_out)


def test_a_signal_stops_tuning(model, coarse):
    calls = []
    oarlock.tune(
        model, SAMPLES, 0.05, timed=False, on_progress=lambda *_: calls.append(1), **coarse
    )
    assert len(calls) > 2

    def interrupt(*progress):
        calls.append(progress)
        signal.raise_signal(signal.SIGINT)

    calls.clear()
    with pytest.raises(KeyboardInterrupt):
        oarlock.tune(model, SAMPLES, 0.05, timed=False, on_progress=interrupt, **coarse)
    assert len(calls) == 1
