"""Small sentence-transformers models that judge meaning. Each is loaded once and kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from scipy.special import log_softmax

from cgmh.errors import ModelError

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

_holds: list[None] = []  # one for each open `one_thread`; a list, since threads share it


def vectors(texts: Sequence[str], model: str = EMBEDDING_MODEL) -> np.ndarray:
    """A row of unit length for each text."""
    encoder = _load("SentenceTransformer", model)
    with _limited():
        return encoder.encode(list(texts), normalize_embeddings=True, show_progress_bar=False)


def cosines(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Of each row with each other. Unlike `@`, this rounds the same on any number of threads."""
    return np.einsum("id,jd->ij", rows, others)


def log_entailment(pairs: Sequence[tuple[str, str]], model: str = ENTAILMENT_MODEL) -> np.ndarray:
    """For each pair, the log-probability that its first text entails its second."""
    judge = _load("CrossEncoder", model)
    labels = {label.lower(): number for number, label in judge.config.id2label.items()}
    if "entailment" not in labels:
        raise ModelError(f"{model} has no entailment label; give a model trained for NLI")
    with _limited():
        logits = judge.predict(list(pairs), batch_size=16, show_progress_bar=False)
    return log_softmax(logits, axis=-1)[:, labels["entailment"]]


@contextmanager
def one_thread() -> Iterator[None]:
    """Within it the models are slower, but their last digits do not depend on the cores."""
    _holds.append(None)
    try:
        yield
    finally:
        _holds.pop()


@contextmanager
def _limited() -> Iterator[None]:
    """It goes round each call, since torch has a number for each of the threads that XLA uses."""
    if not _holds:
        yield
        return
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@cache
def _load(kind: str, name: str) -> Any:
    import sentence_transformers  # takes seconds

    from cgmh.lm.pretrained import fetch

    def read(name: str, local: bool) -> Any:
        return getattr(sentence_transformers, kind)(name, local_files_only=local)

    return fetch(name, read, f"a {kind} of sentence-transformers")
