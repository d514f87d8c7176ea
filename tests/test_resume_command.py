"""`cgmh resume`: a job's saved run goes on as an unbroken one would have."""

import pytest
from conftest import TINY

import cgmh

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
