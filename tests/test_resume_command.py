"""`cgmh resume`: a job's saved run goes on as an unbroken one would have."""

from types import SimpleNamespace

import pytest
from conftest import TINY

import cgmh
from cgmh.tasks.resume import settings_of

LONG = "The old dog ran to the big house in the town at night."


@pytest.mark.parametrize(
    ("job", "saved"),
    [
        (["keywords", "storm|dog", "town"], "a.nc"),
        (["write", "--keyword", "dog", "--max-words", "6"], "a.nc"),
        (["correct", "A strom hit the town. It hit teh town."], "a-2.nc"),
        (["paraphrase", LONG], "a.nc"),
        (["summarize", LONG, "--max-words", "7"], "a.nc"),
    ],
)
def test_a_job_s_run_goes_on(job, saved, command, offline):
    command(*job, "--lm", TINY, "--seed", "1", "--steps", "3", "--save-run", "a.nc")
    status, out, _ = command("resume", saved, "--steps", "2", "--save-run", "b.nc")
    before, after = cgmh.load_run(saved), cgmh.load_run("b.nc")
    assert (status, len(out.splitlines()), after.log_density.shape[1]) == (0, 1, 5)
    assert [chain[:3] for chain in after.texts()] == before.texts()


@pytest.mark.parametrize("dtype", ["bfloat16", "int8"])
@pytest.mark.parametrize("default", [False, True])
def test_a_run_goes_on_in_its_own_dtype(dtype, default, transformer_folder, command, monkeypatch):
    model = ["--lm", transformer_folder, "--dtype", dtype]
    if default:
        monkeypatch.setattr("cgmh.lm.load.IN_8_BITS", [str(transformer_folder)])
        for module in ("cgmh.tasks.settings", "cgmh.cli.resume"):
            monkeypatch.setattr(f"{module}.LARGE_MODEL", str(transformer_folder))
        monkeypatch.setattr("cgmh.lm.load._kept", {})
        model = ["--quality", "standard", *model[2:] * (dtype != "int8")]
    command("keywords", "cab", *model, "--max-words", 6, "-n", 3, "--seed", 1, "--save-run", "a.nc")
    assert command("resume", "a.nc", "--steps", 1, "--save-run", "b.nc")[::2] == (0, "")
    before, after = cgmh.load_run("a.nc"), cgmh.load_run("b.nc")
    assert (before.settings["dtype"], after.earlier) == (dtype, None)
    assert [chain[:-1] for chain in after.texts()] == before.texts()
    assert "not the run's target" in command("resume", "a.nc", "--dtype", "float32")[2]


def test_the_draws_are_those_of_an_unbroken_run(command):
    job = ["keywords", "storm", "--lm", TINY, "--seed", "1", "--method", "paper"]
    _, whole, _ = command(*job, "--steps", "12", "--save-run", "whole.nc")
    command(*job, "--steps", "6", "--save-run", "half.nc")
    assert command("resume", "half.nc", "--save-run", "both.nc")[:2] == (0, whole)
    assert cgmh.load_run("both.nc").texts() == cgmh.load_run("whole.nc").texts()
    assert (
        "also the input" in command("resume", "half.nc", "--save-run", "half.nc", "--overwrite")[2]
    )


def test_a_run_from_python_is_sent_back_there(command, tiny):
    cgmh.sample(cgmh.Target(tiny), "A storm hit.", kernel=cgmh.Replace(), steps=2).save("a.nc")
    status, _, err = command("resume", "a.nc")
    assert (status, "load_run(path).resume(target)" in err) == (2, True)


@pytest.mark.parametrize(
    "wrong",
    [
        {"job": "decode"},
        {"job": "keywords"},
        {"options": None},
        {"options": {"caution": [1]}},
        {"given": "It ran."},
        {"given": {"text": "It ran.", "sentence": 1}},
    ],
)
def test_a_job_that_cannot_be_made_again_is_named(wrong):
    about = {"job": "correct", "options": {}, "mode": "best", "chains": 1, "seed": 0}
    about["given"] = {"text": "It ran.", "sentence": 0}
    assert settings_of(SimpleNamespace(settings=about)).name == "correct"
    with pytest.raises(cgmh.InputError, match="settings are damaged"):
        settings_of(SimpleNamespace(settings=about | wrong))
