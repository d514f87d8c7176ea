"""Going on with a job's saved run, whose settings say how to make its target and kernel again."""

import math
import warnings
from dataclasses import replace
from typing import Any

from cgmh.errors import InputError, first_line
from cgmh.lm.base import LanguageModel
from cgmh.lm.transformers import sentence_models
from cgmh.sampling.run import Run, drawn
from cgmh.tasks.jobs import job_settings, prepared, unrecorded_options
from cgmh.tasks.plan import Plan, picked
from cgmh.tasks.result import Result
from cgmh.tasks.revision import Draft, Job
from cgmh.tasks.settings import Settings
from cgmh.tasks.write.plan import plan_for
from cgmh.tasks.write.request import KeywordRequest, WriteRequest
from cgmh.tasks.write.settings import KeywordSettings, WriteSettings
from cgmh.text.lexicon import entries


def settings_of(run: Run) -> Settings:
    about = run.settings
    if about.get("given") is None:
        raise InputError(
            "this run does not say how to make its target, since it is not from a job of this "
            "release; go on in Python, with load_run(path).resume(target)"
        )
    own = {name: about[name] for name in ("mode", "chains", "seed")} | {"time_limit": None}
    try:
        own |= unrecorded_options(about["job"], about["options"])
        settings = job_settings(about["job"], about["options"] | own)
        if not isinstance(settings, Settings):
            raise InputError(f"{settings.name} has no chains")
        if isinstance(settings, Job):
            settings.read(about["given"]["text"]).sources[about["given"]["sentence"]]
        else:
            prepared(settings, about["given"])
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"this run's settings are damaged ({first_line(error)}); copy or save it again"
        ) from error
    return settings


def resume_job(run: Run, lm: LanguageModel, steps: int | None, time_limit: float | None) -> Result:
    """The job's answers, from the old draws and the new."""
    settings = settings_of(run)
    with sentence_models.beside(lm), warnings.catch_warnings():
        if run.acceptance_rate.keys() == {"jump"}:  # only among a search's finds; now they write
            warnings.filterwarnings("ignore", "the run's kernel was")
        plan = _plan(settings, run.settings["given"], lm)
        longer = run.resume(
            plan.bound.target, kernel=plan.kernel, steps=steps, time_limit=time_limit
        )
        plan.bound.lexicon.add(
            {e for chain in drawn(longer) for own in chain for e in entries(own)}
        )
        return picked(longer, plan, plan.starts, settings)


def _plan(settings: Settings, given: Any, lm: LanguageModel) -> Plan:
    if settings.mode == "best":
        settings = replace(settings, steps=1)
    if isinstance(settings, KeywordSettings):
        return plan_for(KeywordRequest(given, settings), lm)
    if isinstance(settings, WriteSettings):
        return plan_for(WriteRequest(given, settings), lm)
    assert isinstance(settings, Job)
    drafters = [*settings.drafters(settings.read(given["text"]), lm, math.inf).values()]
    at = given["sentence"]
    if at >= len(drafters) or not isinstance(draft := drafters[at](math.inf), Draft):
        raise InputError("the job no longer samples this run's sentence; give the same --lm")
    return draft.plan
