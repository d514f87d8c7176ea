"""How long the command takes to get going, beside only loading the model in transformers.

python benchmarks/startup.py [--rounds 3]
"""

import argparse
import subprocess
import sys
import time
from statistics import median

from experiment import print_table

from cgmh.lm.options import SMALL_MODEL

LOADING = f"""
import os, torch, transformers
transformers.AutoModelForCausalLM.from_pretrained({SMALL_MODEL!r}, dtype=torch.float32, local_files_only=True)
transformers.AutoTokenizer.from_pretrained({SMALL_MODEL!r}, local_files_only=True)
os._exit(0)
"""  # noqa: E501
KEYWORDS = ["keywords", "lottery", "scholarships", "--seed", "0", "--lm", SMALL_MODEL]


def until(module: str, name: str) -> list[str]:
    """The command, made to exit as it enters a function. Its imports come when they would."""
    script = f"""
import importlib.machinery, runpy
run = importlib.machinery.SourceFileLoader.exec_module
def patched(loader, module):
    run(loader, module)
    if module.__name__ == {module!r}:
        exec("{name} = lambda *_, **__: __import__('os')._exit(0)", vars(module))
importlib.machinery.SourceFileLoader.exec_module = patched
runpy.run_module("cgmh", run_name="__main__")
"""
    return ["-c", script, *KEYWORDS]


COMMANDS = {
    "importing torch and transformers, and loading": ["-c", LOADING],
    "cgmh --help": ["-m", "cgmh", "--help"],
    "to the search's first step": until("cgmh.search.loop", "run_search"),
    "to the end of the chains' first step": until("cgmh.mcmc.loop", "_thinned"),
    "the whole command": ["-m", "cgmh", *KEYWORDS],
}


def seconds(arguments: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = [[*map(seconds, COMMANDS.values())] for _ in range(parser.parse_args().rounds)]
    times = [*map(median, zip(*rounds, strict=True))]
    figures = ({"s": each, "ratio": each / times[0]} for each in times)
    print_table("command", dict(zip(COMMANDS, figures, strict=True)))


if __name__ == "__main__":
    main()
