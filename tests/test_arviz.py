"""What must hold under ArviZ 0.23 and 1.x alike. CI runs this file under both, so it is kept to
what needs no model: a saved run.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import process
from matplotlib import pyplot

import cgmh
from cgmh.diagnostics.arviz_versions import arviz
from cgmh.diagnostics.mixing import mixing

RUN = Path(__file__).parent / "data" / "run-format-1.nc"
az = arviz()

# A hard factor is 0 in every draw, and ArviZ warns of each constant.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:.*single value")


@pytest.fixture(scope="module")
def run():
    return cgmh.load_run(RUN)


def test_the_groups_hold_each_draw_s_figures(run):
    data = run.to_arviz({"letters": len})
    posterior, stats = data["posterior"], data["sample_stats"]
    texts = np.array(run.texts(), object)
    assert (data["constant_data"]["text"].values[stats["sentence"].values] == texts).all()
    np.testing.assert_array_equal(posterior["log_density"], run.log_density)
    assert posterior["factor"].values.tolist() == ["lm", "keywords", "length"]
    np.testing.assert_allclose(posterior["score"].sum("factor"), run.log_density, atol=1e-4)
    np.testing.assert_array_equal(posterior["letters"], np.vectorize(len)(texts))
    words = [[sum(word[0].isalnum() for word in draw) for draw in chain] for chain in run.words()]
    np.testing.assert_array_equal(posterior["length"], words)
    np.testing.assert_array_equal(posterior["distance"] == 0, texts == run.starts[0])

    np.testing.assert_array_equal(stats["accepted"][:, 1:], texts[:, 1:] != texts[:, :-1])
    assert set(stats["move"].values.flat) == {"gibbs", "replace"}
    for move, rate in run.acceptance_rate.items():
        assert stats["accepted"].values[stats["move"].values == move].mean() == pytest.approx(rate)


@pytest.mark.parametrize("opened", ["converted", "by ArviZ itself"])
def test_arviz_works_on_it_and_agrees_with_the_summary(run, opened):
    data = run.to_arviz() if opened == "converted" else az.from_netcdf(RUN)
    assert {"log_density", "length", "distance", "score[lm]"} <= set(az.summary(data).index)
    ours = run.summary().statistics
    for name in ("log_density", "length", "distance"):
        assert float(az.rhat(data)[name]) == pytest.approx(ours[name].r_hat)
        raw = mixing(data["posterior"][name].values, 1.0)
        assert float(az.ess(data)[name]) == pytest.approx(raw.ess)
        assert np.isnan(ours[name].ess)  # these chains are short, and disagree
    az.plot_trace(data)
    assert sum(len(ax.lines) for ax in pyplot.gcf().axes) >= 3 * len(run.starts)
    pyplot.close("all")


def test_what_is_saved_now_opens_in_arviz_with_its_settings(run, tmp_path):
    run.save(tmp_path / "again.nc")
    data = az.from_netcdf(tmp_path / "again.nc")
    assert json.loads(data.attrs["settings"]) == run.settings
    assert (data.attrs["cgmh_format"], data.attrs["seed"]) == (2, run.seed)
    assert (data.attrs["model"], data.attrs["model_revision"][:7]) == (
        "models/tiny.arpa",
        "sha256:",
    )
    assert data["sample_stats"]["move"].equals(run.to_arviz()["sample_stats"]["move"])
    assert cgmh.load_run(tmp_path / "again.nc").texts() == run.texts()


def test_two_processes_may_import_arviz_at_once(tmp_path):
    program = """
import pathlib
from cgmh.diagnostics.arviz_versions import arviz

replace = pathlib.Path.replace

def second_to_rename(path, target):
    if "arviz" in path.parts:
        replace(path, target)
    return replace(path, target)

pathlib.Path.replace = second_to_rename
print(arviz().rhat.__name__)
"""
    done = process("-c", program, XDG_CACHE_HOME=str(tmp_path))
    assert done.stdout == "rhat\n", done.stderr


def test_the_summary_of_chains_that_mixed_has_arviz_s_effective_sizes(toy):
    run = cgmh.sample(cgmh.Target(toy), "a b", kernel=cgmh.Replace(), steps=1500, seed=0)
    ours, theirs = run.summary().statistics, az.ess(run.to_arviz())
    for name in ("log_density", "distance"):
        assert float(theirs[name]) == pytest.approx(ours[name].ess)
