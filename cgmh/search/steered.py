"""Trees whose children are chosen by a lookahead h, for any of the searches."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.special import logsumexp

from cgmh.search.top_k import top_k
from cgmh.search.tree import Prefix, Tokens, Tree

_BRANCHES = 6  # of a beam, at the least, for the lowest trust and for the highest


class Steering(Protocol):
    """What a target's factors say of prefixes."""

    @property
    def rewards(self) -> np.ndarray:
        """By token: a gain that makes it worth examining, however unlikely it is."""

    def log_h(self, tokens: Tokens, left: int) -> np.ndarray:
        """After each next token, if `left` more may be written. −∞ rules a token out."""

    def gain(self, tokens: Tokens) -> float:
        """The factors' score so far, or −∞. It has been asked of the prefix's parent."""

    def final_gain(self, tokens: Tokens) -> float:
        """Their score if the text ends here."""

    def state(self, tokens: Tokens) -> Hashable: ...


@dataclass(kw_only=True)
class SteeredTree(Tree):
    """For beam search. Children are ranked by log p + gain + trust · log h, for several trusts.

    h may be many nats out: it cannot know that a prompt asks for the keyword, or that a translation
    will come to the term by itself. So the best child under each trust goes on, then the second
    best under each, and so on. Some beams meet a constraint early, and some wait for a good place.
    """

    steering: Steering
    trusts: Sequence[float] = (0.12, 0.3, 0.55, 1.0, 2.0)
    max_alike: int = 1 << 20
    """Of children with the same state and last two tokens, whose futures are much the same."""
    margin: float = np.inf
    """A child is dropped if it is so many nats behind the best under every trust."""
    lead: float = np.inf
    """Or if, with half its log h, it is so many behind any finished text."""
    examined: float = 1.5
    """Times the width: how many children the factors read."""
    noise: float = 0.0
    """The scale of Gumbel noise on the ranking."""
    rng: np.random.Generator = field(default_factory=np.random.default_rng)
    stop_tokens: Sequence[int] = ()
    """Those that `stops` is known to end a sequence at."""
    _best_leaf: float = field(default=-np.inf, init=False)

    def child(self, parent: Prefix, token: int, row: np.ndarray) -> Prefix:
        child = super().child(parent, token, row)
        text = parent.tokens if token in self.ends else child.tokens
        gain = self.steering.gain(text)
        if child.leaf and gain > -np.inf:
            gain = self.steering.final_gain(text)
        return child._replace(gain=gain, leaf=child.leaf or gain == -np.inf)

    def log_h(self, beam: Prefix, size: int) -> np.ndarray:
        """Over a model's row, which may be longer or shorter than the units."""
        log_h = self.steering.log_h(beam.tokens, self.max_tokens - len(beam.tokens))
        if len(self.stop_tokens):
            log_h[self.stop_tokens] = self.steering.log_h(beam.tokens, 1)[self.stop_tokens]
        if len(log_h) >= size:
            return log_h[:size]
        return np.pad(log_h, (0, size - len(log_h)), constant_values=-np.inf)

    def best_children(
        self, beams: Sequence[Prefix], scores: np.ndarray, costs: np.ndarray, width: int
    ) -> list[Prefix]:
        rewards = np.zeros(scores.shape[1], np.float32)
        rewards[: len(self.steering.rewards)] = self.steering.rewards[: len(rewards)]
        count = max(_BRANCHES, 2 * width // len(beams)) if self.examined < np.inf else len(rewards)
        options = [
            self._options(beam, row + rewards, count)
            for beam, row in zip(beams, scores, strict=True)
        ]
        rows = np.repeat(np.arange(len(beams)), [len(own) for own, _ in options])
        tokens, log_h = map(np.concatenate, zip(*options, strict=True))
        values = np.array([beam.log_prob + beam.gain for beam in beams])[rows]
        values += scores[rows, tokens] - costs[tokens] + self.rng.gumbel(0, self.noise, len(rows))

        children: dict[int, Prefix] = {}
        alike: Counter[Hashable] = Counter()
        for at in self._in_turn(values + rewards[tokens], log_h).tolist():
            if len(children) > self.examined * width:
                break
            child = self.child(parent := beams[rows[at]], tokens[at], scores[rows[at]])
            if child.gain == -np.inf:
                continue
            if not child.leaf:
                alike[kind := (self.steering.state(child.tokens), child.tokens[-2:])] += 1
                if alike[kind] > self.max_alike:
                    continue
            children[at] = child
            values[at] += child.gain - parent.gain
        kept = np.array([*children], int)
        keys = values[kept] + np.multiply.outer(self.trusts, log_h[kept])
        kept = kept[(keys > keys.max(1, keepdims=True, initial=-np.inf) - self.margin).any(0)]
        leaves = np.array([children[at].leaf for at in kept.tolist()], bool)
        self._best_leaf = values[kept[leaves]].max(initial=self._best_leaf)
        hopes = values[kept] + log_h[kept] / 2
        kept = kept[leaves | (hopes > self._best_leaf - self.lead)]
        return [children[at] for at in kept[self._in_turn(values[kept], log_h[kept])].tolist()]

    def _options(self, beam: Prefix, row: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The tokens worth ranking, and log h after each."""
        log_h, trusts = self.log_h(beam, len(row)), (self.trusts[0], self.trusts[-1])
        tokens = np.union1d(*(top_k(row + trust * log_h, count) for trust in trusts))
        tokens = tokens[row[tokens] + log_h[tokens] > -np.inf]
        return tokens, log_h[tokens]

    def _in_turn(self, values: np.ndarray, log_h: np.ndarray) -> np.ndarray:
        keys = -(values + np.multiply.outer(self.trusts, log_h))
        ranks = keys.argsort(kind="stable").argsort()
        return np.lexsort((-values, ranks.min(0)))


@dataclass(kw_only=True)
class ProposalTree(SteeredTree):
    """For drawing from q ∝ p · h. A prefix's `log_prob` is log q, and its `gain` is log p / q."""

    def proposal(self, beams: Sequence[Prefix], scores: np.ndarray) -> np.ndarray:
        """log q, from the model's rows. A beam that is stuck ends, and is ruled out."""
        self._rows = {beam.tokens: row for beam, row in zip(beams, scores, strict=True)}
        steered = scores + np.stack([self.log_h(beam, scores.shape[1]) for beam in beams])
        steered[steered.max(1) == -np.inf, min(self.ends)] = 0
        return steered - logsumexp(steered, 1, keepdims=True)

    def child(self, parent: Prefix, token: int, row: np.ndarray) -> Prefix:
        child = super().child(parent, token, row)
        ratio = float(self._rows[parent.tokens][token]) - float(row[token])
        gain = parent.gain + ratio if child.gain > -np.inf else -np.inf
        return child._replace(gain=gain)
