"""The 2n + 1 slots of a sentence: its words and its gaps. Each may hold any word, or none."""

from typing import NamedTuple

from jax import Array

from cgmh.kernels.edits import fits, insert_each, lengths, masked, randint_below, remove, word_at
from cgmh.mcmc.arrays import Key, xp
from cgmh.mcmc.gibbs import choose
from cgmh.mcmc.kernel import LogDensity, State
from cgmh.text.lexicon import NO_WORD

EMPTY = 0.3  # a proposal's mass on "no word"


class Slot(NamedTuple):
    rest: Array
    """The sentence with the slot empty."""
    gap: Array
    current: Array


def pick_slot(key: Key, ids: Array) -> Slot:
    gap, filled = xp.divmod(randint_below(key, 2 * lengths(ids) + 1), 2)
    return Slot(remove(ids, gap, filled), gap, xp.where(filled, word_at(ids, gap), NO_WORD))


def fill_slot(
    key: Key, log_density: LogDensity, state: State, slot: Slot, words: Array, log_weights: Array
) -> State:
    """Choose among `words` by π, their weights, and the chance that each would pick this slot."""
    adds = words != NO_WORD
    log_slots = xp.log(2 * (lengths(slot.rest)[:, None] + adds) + 1)
    log_weights = masked(fits(slot.rest)[:, None] | ~adds, log_weights - log_slots)
    return choose(key, log_density, state, insert_each(slot.rest, slot.gap, words), log_weights)
