"""The options that choose a model, and say how to load it."""

import argparse
from collections.abc import Callable
from typing import Any

from cgmh.lm.options import DTYPES, QUALITIES

DECODING_MODELS = (
    "fast and standard (default): a small SmolLM2; best: SmolLM2-1.7B-Instruct (3.4 GB)"
)
USUAL_MODELS = (
    "fast: SmolLM2-360M-Instruct, a download of 0.7 GB; standard (default): SmolLM2-1.7B-Instruct, "
    "3.4 GB; best: SmolLM3-3B, 6.2 GB"
)


def add_model_options(parser: argparse.ArgumentParser, models: str = USUAL_MODELS) -> None:
    add = parser.add_argument_group("the model").add_argument
    add("--quality", choices=QUALITIES, help=models)
    add(
        "--lm",
        metavar="MODEL",
        help="instead, a hub name, a model's or adapter's folder, or a GGUF, ARPA or KenLM file",
    )
    add_loading_options(add)


def add_loading_options(add: Callable[..., Any]) -> None:
    add("--device", help="such as cpu, cuda:1 or mps (default: CUDA if there is one, or else cpu)")
    add(
        "--dtype",
        choices=DTYPES,
        help="of the weights; int8 is small and quick, auto as published (default: float32)",
    )
    add(
        "--trust-remote-code",
        action="store_true",
        help="run the Python code that comes with a model, if it needs that",
    )
    add(
        "--chat-template-kwargs",
        metavar="JSON",
        help="""the chat template's own arguments, such as '{"enable_thinking": true}'""",
    )
