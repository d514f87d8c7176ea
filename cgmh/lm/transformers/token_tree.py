"""The fast way to score with a transformer: every token sequence seen so far, as one tree.

A node is a token with its keys, values and final hidden state. New nodes of all sequences go
through the model together, as one row under a 4-D mask that lets each see only its ancestors. So
a candidate costs only the tokens after the point where it leaves every earlier one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from cgmh.lm.cache import Cache
from cgmh.lm.scorer import Tokens
from cgmh.lm.transformers.network import Network
from cgmh.lm.transformers.tree_pass import Stem, attend, flattened, read_stem

_TOKENS_A_PASS = 128
_NODES_A_PASS = 2048  # old and new: each new one has a masked logit for every one of them
_ROWS_A_BLOCK = 4  # of logits, which then stay in the processor's cache
_NODE_BYTES = 1000  # of its Python objects


@dataclass(eq=False, slots=True)
class _Node:
    key: tuple[object, int]
    """Its parent's `name`, and its token."""
    name: object = field(default_factory=object)
    """Stands for it in its children's keys, which must not keep its memory."""
    state: torch.Tensor = field(init=False)
    """Its keys and values, and then its last hidden state."""
    log_z: float = 0.0
    """The log of the normaliser of the logits after it."""
    total: float = 0.0
    """The log-probability of the tokens after the prompt, up to it."""


_Path = list[_Node]
_Fresh = dict[_Node, torch.Tensor]
"""The logits after each node of a pass."""


class TokenTree:
    """A `Scorer` whose prompt is the first `shared` tokens of `stem`, then `rest` (not empty).

    All that it computes is kept in `cache`. Trees share a stem there, but never a node, so that a
    score's rounding does not depend on what other requests came before.
    """

    def __init__(
        self, network: Network, cache: Cache, stem: Tokens, shared: int, rest: Tokens
    ) -> None:
        self._network, self._cache = network, cache
        self._stem, self._shared, self._rest = stem, shared, rest
        self._root = cache.scope(self)

    def log_probs(self, sequences: Sequence[Tokens], finals: Sequence[Tokens]) -> np.ndarray:
        totals = np.empty(len(sequences))
        with self._network.running():
            for leaves, _ in self._passes(sequences):
                for last in {finals[row] for row in leaves}:
                    rows = [row for row in leaves if finals[row] == last]
                    nodes = [leaves[row] for row in rows]
                    weights, bias = self._output_weights(last)
                    ends = (self._hidden(nodes).float() @ weights.T + bias).logsumexp(-1)
                    totals[rows] = np.add([n.total - n.log_z for n in nodes], ends.tolist())
        return totals

    def continuations(self, sequences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
        totals = np.empty(len(sequences))
        with self._network.running():
            shape = len(sequences), self._network.head.out_features
            following = torch.empty(shape, dtype=torch.float, device=self._network.device)
            for leaves, fresh in self._passes(sequences):
                if old := [node for node in dict.fromkeys(leaves.values()) if node not in fresh]:
                    fresh |= zip(old, self._network.logits(self._hidden(old)).float(), strict=True)
                for row, node in leaves.items():
                    totals[row] = node.total
                    torch.sub(fresh[node], node.log_z, out=following[row])
            return totals, following.cpu().numpy()

    def step(self, sequences: Sequence[Tokens]) -> np.ndarray:
        """A search never goes back to a beam that it has dropped, so its cache is emptied of it."""
        with self._cache.dropping_unused():
            return self.continuations(sequences)[1]

    def _passes(self, sequences: Sequence[Tokens]) -> Iterator[tuple[dict[int, _Node], _Fresh]]:
        """For each pass: the last node of each row that it served, and the new nodes' logits."""
        paths: dict[int, _Path] = {}
        seen: dict[tuple[object, int], _Node] = {}
        new: list[_Path] = []
        order = sorted(range(len(sequences)), key=sequences.__getitem__)
        for row in order:
            paths[row] = self._walk(sequences[row], seen, new)
            if len(new) >= _TOKENS_A_PASS or len(seen) >= _NODES_A_PASS or row == order[-1]:
                stem = self._cache.get(self._stem) or read_stem(self._network, self._stem)
                self._cache.put(self._stem, stem, stem.nbytes)  # in case time runs out
                fresh = self._compute(stem, new) if new else {}
                # Only now, so that an interrupted pass leaves nothing; and each node after its
                # children, so that it is evicted after them.
                for node in reversed(seen.values()):
                    self._cache.put(node.key, node, node.state.nbytes + _NODE_BYTES, self._root)
                self._cache.put(self._stem, stem, stem.nbytes)
                yield {row: path[-1] for row, path in paths.items()}, fresh
                paths, seen, new = {}, {}, []

    def _walk(
        self, tokens: Tokens, seen: dict[tuple[object, int], _Node], new: list[_Path]
    ) -> _Path:
        """The nodes of the prompt's rest and of `tokens`. The path to each new one joins `new`."""
        path: _Path = []
        for token in (*self._rest, *tokens):
            key = path[-1].name if path else self._root, token
            if (node := seen.get(key) or self._cache.get(key)) is None:
                node = _Node(key)
                new.append([*path, node])
            seen[key] = node
            path.append(node)
        return path

    def _compute(self, stem: Stem, new: list[_Path]) -> _Fresh:
        hidden = self._attend(stem, new)
        root = len(self._rest)  # the prompt itself needs no output layer, but for its last token
        rows = [row for row, path in enumerate(new) if len(path) >= root]
        logits = self._network.logits(hidden[rows]).float()
        scored = [new[row][-1] for row in rows]
        log_zs = torch.cat([block.logsumexp(-1) for block in logits.split(_ROWS_A_BLOCK)])
        for node, log_z in zip(scored, log_zs.tolist(), strict=True):
            node.log_z = log_z
        if edges := [path[-2:] for path in new if len(path) > root]:
            weights, bias = self._output_weights([child.key[1] for _, child in edges])
            before = self._hidden([parent for parent, _ in edges]).float()
            chosen = (before * weights).sum(-1) + bias
            for (parent, child), logit in zip(edges, chosen.tolist(), strict=True):
                child.total = parent.total + logit - parent.log_z
        return dict(zip(scored, logits, strict=True))

    def _attend(self, stem: Stem, new: list[_Path]) -> torch.Tensor:
        """Gives the new nodes their states, and returns their last hidden ones."""
        nodes = dict.fromkeys(path[-1] for path in new)
        old = [*dict.fromkeys(node for path in new for node in path if node not in nodes)]
        columns = {node: column for column, node in enumerate((*old, *nodes), self._shared)}
        sees = np.zeros((len(new), self._shared + len(columns)), bool)
        sees[:, : self._shared] = True
        for row, path in zip(sees, new, strict=True):
            row[[columns[node] for node in path]] = True
        shared = [part[:, :, : self._shared] for part in stem.parts]
        states = torch.stack([node.state for node in old]) if old else None
        tokens = [node.key[1] for node in nodes]
        positions = [self._shared + len(path) - 1 for path in new]
        hidden, parts = attend(self._network, tokens, positions, shared, states, sees)
        for node, *state in zip(nodes, flattened(parts), hidden, strict=True):
            node.state = torch.cat(state)  # a copy, so that each node's memory goes with it
        return hidden

    @property
    def _width(self) -> int:
        return self._network.head.in_features

    def _hidden(self, nodes: Sequence[_Node]) -> torch.Tensor:
        width = self._width
        return torch.stack([node.state[-width:] for node in nodes])

    def _output_weights(self, tokens: Sequence[int]) -> tuple[torch.Tensor, torch.Tensor | float]:
        return self._network.output_weights(self._network.tensor(tokens))
