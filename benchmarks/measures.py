"""The measures of texts, and the memory that a run took."""

import re
import resource
import sys
from collections import Counter
from difflib import SequenceMatcher
from statistics import mean
from typing import Any

import numpy as np
import sacrebleu
from pycocoevalcap.cider.cider import Cider
from rapidfuzz.distance import Levenshtein
from rouge_score.rouge_scorer import RougeScorer

from cgmh.text.english.inflection import inflections
from cgmh.text.words import split

Rows = list[dict[str, Any]]
Figures = dict[str, float]

_GLEU_DRAWS = 500


def gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def peak_gigabytes() -> float:
    return gigabytes(resource.getrusage(resource.RUSAGE_SELF))


def pieces(text: str) -> list[str]:
    """Words, clitics and marks, however the text is spaced."""
    parted = re.sub(r"(?i)(n't|'(?:s|m|d|re|ve|ll))\b", r" \1", text.replace("’", "'"))
    return re.findall(r"(?i)n't\b|'(?:s|m|d|re|ve|ll)\b|\w+(?:[-.,]\w+)*|\.{3}|\S", parted)


def bare(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def diversity(texts: list[str]) -> float:
    """Distinct n-grams over all n-grams, averaged for n from 1 to 4."""
    shares = []
    for n in range(1, 5):
        grams = [tuple(w[i : i + n]) for w in map(bare, texts) for i in range(len(w) - n + 1)]
        shares.append(len(set(grams)) / max(len(grams), 1))
    return mean(shares)


def coverage(wanted: list[str], text: str) -> float:
    """The share of the keywords that the text has in some inflection."""
    return mean(not set(inflections(keyword)).isdisjoint(bare(text)) for keyword in wanted)


def keywords(rows: Rows, texts: list[str]) -> Figures:
    def spaced(text: str) -> str:
        return " ".join(split(text.lower()))

    references = [row["references"] for row in rows]
    streams = [
        [spaced(r[i]) if i < len(r) else None for r in references]
        for i in range(max(map(len, references)))
    ]
    bleu = sacrebleu.corpus_bleu([*map(spaced, texts)], streams, tokenize="none", force=True)
    cider, _ = Cider().compute_score(
        {i: [" ".join(bare(text)) for text in each] for i, each in enumerate(references)},
        {i: [" ".join(bare(text))] for i, text in enumerate(texts)},
    )
    shares = [coverage(row["keywords"], text) for row, text in zip(rows, texts, strict=True)]
    return {
        "covered": 100 * mean(share == 1 for share in shares),
        "keywords met": 100 * mean(shares),
        "BLEU-4": bleu.score,
        "CIDEr": 10 * cider,
    }


def correction(rows: Rows, texts: list[str]) -> Figures:
    """GLEU (Napoles et al. 2016) is BLEU less the source's n-grams that a reference removed."""
    rng = np.random.default_rng(0)
    drawn = 0
    for row, text in zip(rows, texts, strict=True):
        counts = [_gleu_counts(row["source"], reference, text) for reference in row["references"]]
        drawn += rng.choice(counts, _GLEU_DRAWS)
    hits, totals = drawn[:, 0], drawn[:, 1]
    brevity = np.minimum(0, 1 - drawn[:, 2, 0] / totals[:, 0])
    same = [pieces(row["source"]) == pieces(text) for row, text in zip(rows, texts, strict=True)]
    gleu = np.exp(brevity + np.log(hits / totals).mean(-1)).mean()
    made = [changes(row["source"], text) for row, text in zip(rows, texts, strict=True)]
    wanted = [changes(row["source"], row["references"][0]) for row in rows]
    right = sum(map(len, map(set.intersection, made, wanted)))
    count, due = sum(map(len, made)), sum(map(len, wanted))
    return {
        "precision": 100 * right / max(count, 1),
        "recall": 100 * right / max(due, 1),
        "F0.5": 125 * right / max(count + due / 4, 1),
        "GLEU": 100 * gleu,
        "unchanged": 100 * mean(same),
    }


def changes(source: str, text: str) -> set[tuple]:
    """Each is a span of `pieces` and what replaces it, word by word if as many come as go."""
    old, new = pieces(source), pieces(text)
    spans = []
    for kind, start, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        if end - start == last - first and kind != "equal":
            spans += [(at, at + 1, word) for at, word in enumerate(new[first:last], start)]
        elif kind != "equal":
            spans.append((start, end, *new[first:last]))
    return {*spans}


def mends(source: list[str], edited: list[str], reference: list[str]) -> int:
    """The size of an edit in `pieces`, if all of it brings the source nearer to the reference."""
    size = Levenshtein.distance(source, edited)
    nearer = Levenshtein.distance(source, reference) - Levenshtein.distance(edited, reference)
    return size * (nearer == size)


def _gleu_counts(*texts: str) -> list[list[int]]:
    """For n from 1 to 4: the answer's credit, its n-grams, and the reference's."""
    columns = []
    for n in range(1, 5):
        source, reference, answer = (
            Counter(tuple(words[at : at + n]) for at in range(len(words) - n + 1))
            for words in map(pieces, texts)
        )
        left_in = sum(min(answer[gram], source[gram]) for gram in source.keys() - reference.keys())
        credit = max((answer & reference).total() - left_in, 0)
        columns.append((credit, answer.total(), reference.total()))
    return [*map(list, zip(*columns, strict=True))]


def paraphrase(rows: Rows, texts: list[str]) -> Figures:
    def plain(column: list[str]) -> list[str]:
        return [" ".join(pieces(text.lower().rstrip("?.! "))) for text in column]

    def bleu(others: list[str]) -> float:
        return sacrebleu.corpus_bleu(answers, [others], tokenize="none", force=True).score

    answers, sources = plain(texts), plain([row["source"] for row in rows])
    figures = {"BLEU-ori": bleu(sources), "copies": 100 * mean(map(str.__eq__, answers, sources))}
    if "references" in rows[0]:
        figures["BLEU-ref"] = bleu(plain([row["references"][0] for row in rows]))
        figures["iBLEU"] = 0.8 * figures["BLEU-ref"] - 0.2 * figures["BLEU-ori"]
    return figures


def summary(rows: Rows, texts: list[str]) -> Figures:
    names = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}
    scorer = RougeScorer([*names], use_stemmer=True)
    found = [scorer.score(r["references"][0], text) for r, text in zip(rows, texts, strict=True)]
    figures = {name: 100 * mean(f[kind].fmeasure for f in found) for kind, name in names.items()}
    return figures | {"words": mean(len(words_of(text)) for text in texts)}


def words_of(text: str) -> list[str]:
    return [chunk for chunk in text.split() if any(map(str.isalnum, chunk))]
