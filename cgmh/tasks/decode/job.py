"""The four decoders, behind one function."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from cgmh.errors import InputError, check_count
from cgmh.factors.factor import Factor
from cgmh.factors.target import check_factors
from cgmh.files import FilePath
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import load_token_model
from cgmh.lm.model import Model
from cgmh.lm.prompts import Prompt, checked_prompt
from cgmh.lm.stepwise import TokenModel
from cgmh.mcmc.schedule import resolve_seed
from cgmh.search.beam import GroupedBeam
from cgmh.search.decoded import Decoded, Hypothesis
from cgmh.search.logits import log_probs
from cgmh.search.loop import Search, run_search
from cgmh.search.settings import DecodeSettings, Method
from cgmh.search.stochastic import Sampling, StochasticBeam
from cgmh.search.tree import Prefix, Tree
from cgmh.tasks.decode.constrained import Constrained, Rows

_DIVERSITY = 1.0
_AnySearch = TypeVar("_AnySearch", bound=Search[Sequence[Prefix], np.ndarray])


def decode(
    prompt: Prompt = "",
    *,
    lm: TokenModel | LanguageModel | FilePath | None = None,
    constraints: Sequence[Factor] = (),
    n: int = 1,
    method: Method = "stochastic",
    temperature: float = 1.0,
    max_tokens: int | None = None,
    stop: str | Sequence[str] = (),
    groups: int | None = None,
    diversity: float | None = None,
    length_penalty: float | None = None,
    seed: int | None = None,
    multiline: bool = False,
) -> Decoded:
    """Write `n` sequences after `prompt`, left to right; fewer, if the model has no more.

    Args:
        prompt: the text to continue or translate, or chat messages to answer.
        lm: a `TokenModel`, or whatever `load_token_model` takes.
        constraints: factors on what the model writes, such as `Keywords`. A line break then ends a
            sequence, unless one of them asks for line breaks.
        n: how many sequences; for a beam search, its width.
        method: "stochastic" samples without replacement, and "sample" with it. "beam" searches for
            the likeliest, and "diverse" does so in groups that avoid each other's tokens.
        temperature: each step's logits are divided by it, and then normalised.
        max_tokens: where a sequence is cut off. By default 40 for a causal model, 256 for an
            encoder-decoder and 100 for the others.
        stop: a sequence also ends with the token that completes one of these strings.
        groups: how many groups share the beams of a diverse search; by default, one for each.
        diversity: the nats that a token costs for each beam of an earlier group that has just
            taken it; by default 1.
        length_penalty: beam searches rank by log p / length^length_penalty; by default 0.
        seed: repeats a result; by default a new one each time.
        multiline: under constraints, go on past a line break, as it always does without them.

    Returns:
        The sequences, with their tokens and log-probabilities.

    Raises:
        InputError: an option is wrong, the model has no room for that many tokens, or no sequence
            meets the constraints.
        ModelError: the model cannot be loaded, or its device is out of memory.

    Examples:
        >>> decode("The dog", lm="models/tiny.arpa", n=2, seed=0).texts[0].startswith("The dog")
        True
    """
    stop = [stop] if isinstance(stop, str) else stop
    DecodeSettings(n, method, temperature, max_tokens, stop, groups, diversity, length_penalty)
    check_factors(constraints, "constraints")
    prompt, seed = checked_prompt(prompt), resolve_seed(seed)
    model = load_token_model(lm)
    if not isinstance(prompt, str):
        if not isinstance(model, Model):
            raise InputError(f"a {type(model).__name__} has no chat template; give it text")
        model, prompt = cast(Model, model.with_prompt(prompt)), ""
    check_count("n, for this model,", n, 1, model.most_sequences)
    length = _length(model, prompt, max_tokens)
    if max_tokens and n * length > model.most_tokens:
        raise InputError(
            f"{n:,} sequences of {length:,} tokens are more than this model's limit of "
            f"{model.most_tokens:,} tokens in all; lower n or max_tokens"
        )
    tree = Tree(frozenset(model.ends), length)
    if stop:
        tree.stops = lambda tokens: any(text in model.spell(prompt, tokens) for text in stop)

    def start() -> Rows:
        return partial(log_probs, model.start(prompt), tree.ends, float(temperature))

    def run(search: _AnySearch) -> _AnySearch:
        run_search(search, [Prefix()], start())
        return search

    held = None
    if constraints:
        held = Constrained(model, prompt, constraints, multiline, tree, stop, start)

    def spelled(leaf: Prefix, **own: Any) -> Hypothesis:
        tokens = leaf.tokens
        shown = tokens[:-1] if held and tokens[-1] in held.ends else tokens
        text, written = model.spell_whole(prompt, shown), model.spell(prompt, shown)
        finished = bool(held.finished(leaf)) if held else leaf.ended
        return Hypothesis(text, written, tokens, leaf.log_prob, finished, **own)

    rng = np.random.default_rng(seed)
    if held and method in ("stochastic", "sample"):
        leaves, shares = held.weighted(n, rng)
        if method == "sample":
            picks = rng.choice(len(leaves), n, p=np.exp(shares)).tolist()
            return Decoded([spelled(leaves[i], log_share=shares[i]) for i in picks], method, seed)
        keys = [*rng.gumbel(shares).tolist(), -np.inf]
        *picks, last = np.argsort(keys)[::-1][: n + 1].tolist()
        sequences = [spelled(leaves[i], key=keys[i], log_share=shares[i]) for i in picks]
        return Decoded(sequences, method, seed, keys[last])
    if method == "stochastic":
        beam = run(StochasticBeam(tree, n, rng))
        sequences = [spelled(leaf, key=key) for leaf, key in beam.keys.items()]
        return Decoded(sequences, method, seed, beam.threshold)
    if method == "sample":
        draws = run(Sampling(tree, n, rng)).finished
        return Decoded([spelled(draws[draw]) for draw in range(n)], method, seed)
    groups = 1 if method == "beam" else groups or n
    beams = n, groups, _DIVERSITY if diversity is None else diversity, length_penalty or 0.0
    found = held.beams(*beams) if held else run(GroupedBeam(tree, *beams)).found()
    return Decoded([spelled(leaf, groups=by) for leaf, by in found.items()], method, seed)


def _length(model: TokenModel, prompt: str, max_tokens: int | None) -> int:
    room = model.room(prompt)
    if room is None:
        return max_tokens or model.usual_tokens
    if room < (max_tokens or 1):
        raise InputError(
            f"the model has room for {max(room, 0)} tokens after this prompt; "
            "shorten the prompt, or lower max_tokens"
        )
    return max_tokens or min(model.usual_tokens, room)
