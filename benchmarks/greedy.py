"""What an editing job is timed against: its model's plain greedy answer to the same prompt."""

import time

import cgmh

_MAX_TOKENS = 200


def greedy_seconds(lm: cgmh.LanguageModel) -> float:
    """The prompt's examples are already read, as they are for the job, and the source is not."""
    began = time.perf_counter()
    units, tokens = lm.with_fresh_cache().subwords(), ()
    while len(tokens) < _MAX_TOKENS and units.end not in tokens:
        tokens += (int(units.rows([tokens])[0].argmax()),)
    return time.perf_counter() - began
