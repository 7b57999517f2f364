"""A program that has set a locale with another decimal point."""

import locale

import oarlock
import pytest
from command_runner import ROOT, VECTOR_PLUGIN, call, require_places
from small_models import assert_dense, dense, dense_sample

LOCALES = ROOT / "tests/locales"
SAMPLE = dense_sample()


@pytest.fixture(params=["comma", "arabic"])
def set_locale(request, tmp_path, monkeypatch):
    name = request.param
    sources = "-f", LOCALES / "numbers.charmap", "-i", LOCALES / f"{name}.locale"
    call("--quiet", "--force", *sources, tmp_path / name, program="localedef", status=1)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    yield lambda: locale.setlocale(locale.LC_NUMERIC, name)
    locale.setlocale(locale.LC_NUMERIC, "C")


def test_plans_cached_times_and_messages_stay_the_same(tmp_path, set_locale):
    require_places(VECTOR_PLUGIN)
    model = dense(tmp_path / "un mod\u00e8le")

    def predictor(**options):
        runtime = oarlock.Runtime(cache_folder=tmp_path / "la m\u00e9moire")
        return oarlock.Predictor(model, f"{VECTOR_PLUGIN},host", runtime=runtime, **options)

    predictor(policy="cost").run(SAMPLE)
    expected = predictor(policy="cost", measuring="never").export_problem(SAMPLE)
    set_locale()
    problem = predictor(policy="cost", measuring="never").export_problem(SAMPLE)

    assert problem == expected
    assert_dense(*predictor(plan=oarlock.solve(problem)).run(SAMPLE), SAMPLE)
    with pytest.raises(oarlock.ArgumentError, match=r"-0\.5"):
        predictor().check(SAMPLE, max_error=-0.5)
