"""`cgmh resume`."""

import argparse
from typing import Any

from cgmh.cli.job import loading
from cgmh.cli.messages import say
from cgmh.cli.model_options import add_loading_options
from cgmh.cli.runs import Keeper, check_run_files
from cgmh.lm.options import LARGE_MODEL, model_files
from cgmh.outputs import check_output, print_lines, set_apart


def add_parser(commands: Any) -> None:
    summary = "take more steps in a job's saved run, and print its answers"
    parser = commands.add_parser("resume", help=summary, description=summary)
    add = parser.add_argument
    add("input", metavar="RUN", help="a file from --save-run")
    add("--steps", type=int, help="(default: those that were left, or else as many again)")
    add("--time-limit", type=float, metavar="SECONDS", help="for the new steps")
    add("--save-run", metavar="FILE", help="save the longer run, also on Ctrl-C")
    add("--report", metavar="FILE", help="write an HTML page on it")
    add("--overwrite", action="store_true", help="replace any of these files that exists")
    add = parser.add_argument_group("the model").add_argument
    add("--lm", metavar="MODEL", help="where the run's model is now, if it has moved")
    add_loading_options(add)
    parser.set_defaults(run=run, output=None, resume=False, quality=None)


def run(options: argparse.Namespace) -> int:
    check_run_files(options)

    from cgmh.lm.load import resolve_lm
    from cgmh.sampling.run import load_run
    from cgmh.tasks.resume import resume_job, settings_of

    settings = settings_of(saved := load_run(options.input))
    model = options.lm or saved.settings["model"]
    for path in filter(None, (options.save_run, options.report)):
        check_output(path, options.overwrite, model_files(model))
    # 0.1.0 recorded no dtype, and loaded the model of `best` in bfloat16.
    usual = "bfloat16" if saved.settings["model"] == LARGE_MODEL else None
    options.dtype = options.dtype or saved.settings.get("dtype", usual)
    options.chat_template_kwargs = options.chat_template_kwargs or saved.settings.get(
        "chat_template_kwargs"
    )
    keeper = Keeper(options, several=False)
    with keeper.keeping():
        lm = resolve_lm(model, loading(settings, options))
        result = resume_job(saved, lm, options.steps, options.time_limit)
        keeper.add(result.run)
        print_lines(set_apart([sentence.text for sentence in result.sentences]))
        for warning in result.warnings:
            say(f"warning: {warning}")
    return 0
