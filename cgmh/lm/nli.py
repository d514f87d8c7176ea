"""The entailment model (natural language inference): whether one text follows from another."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from cgmh.errors import InputError, ModelError
from cgmh.lm.transformers.sentence_models import running

ENTAILMENT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
_MAX_RELATIVE = 2048  # tokens, for a model such as DeBERTa-v3, whose positions have no end


def log_entailment(pairs: Sequence[tuple[str, str]], model: str = ENTAILMENT_MODEL) -> np.ndarray:
    """For each pair, the log-probability that its first text entails its second."""
    with running("CrossEncoder", model) as judge:
        labels = {label.lower(): number for number, label in judge.config.id2label.items()}
        if "entailment" not in labels:
            raise ModelError(f"{model} has no entailment label; give a model trained for NLI")
        if not getattr(judge.config, "position_biased_input", True):
            judge.max_seq_length = _MAX_RELATIVE
        firsts, seconds = zip(*pairs, strict=True)
        longest = max(map(len, judge.tokenizer([*firsts], [*seconds], verbose=False).input_ids))
        if longest > judge.max_seq_length:  # the library would cut them without a word
            raise InputError(
                f"{model} reads {judge.max_seq_length} tokens of a source and a sentence "
                f"together, and these have {longest}; shorten the source"
            )
        logits = judge.predict(list(pairs), batch_size=16, show_progress_bar=False)
    return log_softmax(logits, axis=-1)[:, labels["entailment"]]
