"""N-gram models in JAX tables, which compile."""

from collections.abc import Callable, Sequence
from functools import cached_property

import equinox as eqx
import jax
import numpy as np
from jax import Array

from cgmh.files import FilePath
from cgmh.lm.adapter import Gaps, SlotLogits, WordTable
from cgmh.lm.base import NextWords
from cgmh.lm.ngram.arpa import MARKS, UNKNOWN
from cgmh.lm.ngram.draws import GapLists, NgramLists
from cgmh.lm.ngram.leads import leading
from cgmh.lm.ngram.model import NgramLM
from cgmh.lm.ngram.stored import read_tables
from cgmh.lm.ngram.tables import NgramTables
from cgmh.lm.ngram.tilted import TiltedLists, surpluses
from cgmh.mcmc.arrays import Key, Module, pad, take, xp
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.words import Words


class TableLM(NgramLM):
    """An ARPA model in JAX arrays. Chains on it are compiled, unless they also call Python."""

    compiled = True

    def __init__(self, path: FilePath) -> None:
        vocabulary, self._tables = read_tables(path)
        super().__init__(path, vocabulary)

    def log_probs(self, sentences: Sequence[Words]) -> np.ndarray:
        lexicon = Lexicon(word for words in sentences for word in words)
        ids = lexicon.encode_padded([*map(tuple, sentences)])  # it reads words, however spaced
        return np.asarray(call(self.bind(lexicon), ids))[: len(sentences)]

    def next_words(self, lexicon: Lexicon) -> NextWords:
        view = self._view(lexicon)

        def next_words(prefixes: Sequence[Words]) -> tuple[np.ndarray, np.ndarray]:
            totals, rows = call(_View.continuations, view, lexicon.encode_padded(prefixes))
            return np.asarray(totals)[: len(prefixes)], np.asarray(rows)[: len(prefixes)]

        return next_words

    def bind(self, lexicon: Lexicon) -> LogDensity:
        return eqx.Partial(_View.log_probs, self._view(lexicon))

    def bind_next(self, lexicon: Lexicon) -> SlotLogits:
        return eqx.Partial(_View.following, self._view(lexicon))

    def bind_posterior(self, lexicon: Lexicon) -> SlotLogits:
        """log p(w | the left) + log p(the word on the right | w)."""
        return eqx.Partial(_View.between, self._view(lexicon))

    def bind_seen(self, lexicon: Lexicon, backward: float) -> Callable[[Array, Array], Gaps]:
        """The words seen on either side of each gap, with no pass over the vocabulary."""
        view = self._view(lexicon)
        own = np.maximum(self._own(view, lexicon), NO_WORD)
        return eqx.Partial(_seen, view, self._lists, jax.device_put(own), backward)

    def tilted_lists(self, lexicon: Lexicon, cells: np.ndarray, count: int) -> TiltedLists:
        """For drawing the next word, with a tilt for each of `count` cells."""
        tables, view = self._tables, self._view(lexicon)
        numbers, shares = np.asarray(view.numbers.table), np.asarray(view.shares)
        unigrams, own = np.asarray(tables.unigrams)[numbers] + shares, self._own(view, lexicon)
        return TiltedLists(tables, self._surpluses, view.numbers, own, unigrams, cells, count)

    def leads(self, words: Sequence[str], count: int) -> dict[tuple[str, str], float]:
        """Half of them anywhere, and half as a sentence's first word."""
        names, known = [*self._ids], [word for word in words if self.knows(word)]
        if not known:
            return {}
        numbers = np.array([self._ids[self.respelled(word)] for word in known])
        found: dict[tuple[str, str], float] = {}
        for priors, soon, later in leading(self._tables, numbers):
            # A lead that goes unseen adds this much to the variance of the weights.
            stakes = priors * soon**2 / ((soon @ priors)[:, None] ** 2 + 1e-300)
            stakes[:, [self._ids[mark] for mark in MARKS]] = 0
            for flat in np.argsort(-stakes, None)[: min(count // 2, (stakes > 0).sum())]:
                row, lead = divmod(flat, len(names))
                pair = names[lead], known[row]
                found[pair] = max(found.get(pair, 0), later[row, lead])
        return found

    @cached_property
    def _lists(self) -> NgramLists:
        return NgramLists(self._tables)

    @cached_property
    def _surpluses(self) -> list[Array]:
        return surpluses(self._tables)

    def _own(self, view: "_View", lexicon: Lexicon) -> np.ndarray:
        """For each of the model's words, its first spelling in the lexicon, or −1."""
        own = np.full(len(self._ids), -1, np.int32)
        table = np.asarray(view.numbers.table)[: len(lexicon)]
        numbers, first = np.unique(table, return_index=True)
        own[numbers] = first
        own[self._ids[UNKNOWN]] = -1
        return own

    def _view(self, lexicon: Lexicon) -> "_View":
        unknown = self._ids[UNKNOWN]

        def number(word: str) -> int:
            return self._ids.get(self.respelled(word), unknown)

        numbers = lexicon.table(number, np.int32, unknown)
        numbers[NO_WORD] = self._tables.end
        # The words that the model lacks share <unk>'s probability in a proposal.
        lacked = numbers[: len(lexicon)] == unknown
        shares = np.full(lexicon.size, -np.inf, np.float32)
        shares[: len(lexicon)] = np.where(lacked, -np.log(max(lacked.sum(), 1)), 0)
        table = WordTable(jax.device_put(numbers), number, lexicon)
        return _View(self._tables, table, jax.device_put(shares))


class _View(Module):
    """The tables, on a lexicon's word numbers."""

    tables: NgramTables
    numbers: WordTable
    shares: Array

    def log_probs(self, ids: Array, ended: bool = True) -> Array:
        return self.tables.log_probs(self.numbers[ids], (ids != NO_WORD).sum(-1), ended)

    def following(self, ids: Array, gaps: Array) -> Array:
        rows = self.tables.following(self.numbers[ids], gaps)
        return self._by_lexicon(rows) + xp.asarray(self.shares)

    def between(self, ids: Array, gaps: Array) -> Array:
        right = self.numbers[pad(ids, 0, 1)[xp.arange(len(ids)), gaps]]
        return self.following(ids, gaps) + self._by_lexicon(self.tables.preceding(right))

    def _by_lexicon(self, rows: Array) -> Array:
        return rows.take(xp.asarray(self.numbers.table), 1, mode="clip")

    def continuations(self, ids: Array) -> tuple[Array, Array]:
        return self.log_probs(ids, ended=False), self.following(ids, (ids != NO_WORD).sum(-1))


class _Seen(Module):
    """`GapLists` on a lexicon's word numbers. A word that either lacks is never drawn."""

    lists: GapLists
    numbers: WordTable
    own: Array
    """The inverse of `numbers`."""

    def draw(self, key: Key, count: int) -> Array:
        return take(self.own, self.lists.draw(key, count))

    def log_probs(self, words: Array) -> Array:
        numbers = self.numbers[words]
        drawn = (take(self.own, numbers) == words) & (words != NO_WORD)
        return xp.log(xp.where(drawn, self.lists.probs(numbers), 0))


def _seen(
    view: _View, lists: NgramLists, own: Array, backward: float, ids: Array, gaps: Array
) -> _Seen:
    return _Seen(GapLists(view.tables, lists, view.numbers[ids], gaps, backward), view.numbers, own)
