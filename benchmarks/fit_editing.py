"""Fit the weights of paraphrase and summarization, and write them into the package.

    python benchmarks/fit_editing.py salience DATA_FOLDER     # cgmh/tasks/summarize/salience.json
    python benchmarks/fit_editing.py paraphrase DATA_FOLDER   # cgmh/tasks/soundness.json
    python benchmarks/fit_editing.py summarize DATA_FOLDER    # likewise

It uses the files in benchmarks/data, and public rows after the first 200. Both models are logistic
regressions. The figures that it prints are of sentences that were held out of the fit in turn.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from experiment import json_rows
from rouge_score.tokenizers import DefaultTokenizer
from scipy.special import expit
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from tqdm import tqdm

import cgmh
from cgmh.factors.target import bind
from cgmh.tasks import soundness
from cgmh.tasks.jobs import job_settings
from cgmh.tasks.paraphrase import plan as paraphrasing
from cgmh.tasks.summarize import plan as summarizing
from cgmh.tasks.summarize import salience
from cgmh.text.english.word_classes import ARTICLES, AUXILIARIES, is_content_word
from cgmh.text.passage import prose_words, sentences
from cgmh.text.rewrites import TextEdit, apply_edits
from cgmh.text.words import Words

OWN = Path(__file__).parent / "data"
REPORTED = 200
FOLDS = GroupKFold(5)
SHARES = {"own": 2.0, "summarize-google": 1.5, "summarize-gigaword": 1.0}
"""What a word of each kind of text counts for. The smaller sets count for more."""
MIN_WORDS = 20  # that a cue must occur in
STYLE = "style: "
LABELLED = {"paraphrase": "paraphrases.txt", "summarize": "summaries.txt"}


def compressions(data: Path) -> Iterator[tuple[str, str, str]]:
    """The kind of text, a sentence and its summary."""
    for line in (OWN / "compressions.txt").read_text("utf-8").splitlines():
        yield "own", re.sub(r"[][]", "", line), re.sub(r"\[.*?\]", "", line)
    for kind in SHARES.keys() - {"own"}:
        for row in json_rows(data / f"{kind}-dev.jsonl")[REPORTED:]:
            yield kind, row["source"], row["references"][0]


def fit_salience(data: Path) -> None:
    """Headlines have no articles, so each kind of text gets cues for its style, which are then
    replaced by their mean.
    """
    stems, rows = DefaultTokenizer(use_stemmer=True).tokenize, []
    for number, (kind, text, summary) in enumerate(tqdm(sorted(compressions(data)), disable=None)):
        if len(found := sentences(text)) != 1:
            continue
        words, wanted = found[0].words, Counter(stems(summary))
        for at, cues in salience.cues_of(words).items():
            stem = "".join(stems(words[at])[:1])
            small = words[at].lower() in (*ARTICLES, *AUXILIARIES)
            style = f"{STYLE}{kind} {small} {is_content_word(words[at])}"
            rows.append((cues | {style: 3.0}, wanted[stem] > 0, number, SHARES[kind]))
            wanted[stem] -= 1
    cues, kept, groups, shares = zip(*rows, strict=True)
    counts = Counter(name for own in cues for name in own)
    table = DictVectorizer(sparse=False)
    x = table.fit_transform(
        [{n: v for n, v in own.items() if counts[n] >= MIN_WORDS} for own in cues]
    )
    model = LogisticRegression(C=0.15, max_iter=500)
    held_out = cross_val_predict(
        model, x, kept, groups=groups, cv=FOLDS, method="decision_function"
    )
    print(f"{len(rows)} words; AUC {roc_auc_score(kept, held_out):.3f}")
    weights = model.fit(x, kept, shares).coef_[0]
    styles = np.char.startswith(table.feature_names_, STYLE)
    bias = model.intercept_[0] + x.mean(0) @ (weights * styles)
    named = {n: w for n, w in zip(table.feature_names_, weights, strict=True) if STYLE not in n}
    save(Path(salience.__file__).with_suffix(".json"), rounded({salience.BIAS: bias} | named))


def labelled(job: str, data: Path) -> Iterator[tuple[Words, list[Words], list[bool]]]:
    """A source, its answers, and whether each is sound."""
    for group in (OWN / LABELLED[job]).read_text("utf-8").strip().split("\n\n"):
        text, *lines = group.splitlines()
        answers = [line[2:] for line in lines]
        if public := re.fullmatch(r"@(\S+) (\d+)", text):
            text = json_rows(data / f"{public[1]}-dev.jsonl")[int(public[2])]["source"]
            answers = [apply_edits(text, (TextEdit(*e) for e in json.loads(a))) for a in answers]
        yield prose_words(text), [*map(prose_words, answers)], [line[0] == "+" for line in lines]


def terms(job: str, lm: cgmh.LanguageModel, source: Words) -> cgmh.Target:
    """With weights of 1."""
    if job == "paraphrase":
        own = paraphrasing.soundness_terms(lm, source)
        return cgmh.Target(paraphrasing.rewriter(lm, source), *own)
    pruning = cgmh.Pruning(source, dropping=["qualifications"])
    own = summarizing.soundness_terms(lm, pruning)
    return cgmh.Target(summarizing.summarizer(lm, source), *own)


def fit_soundness(job: str, data: Path) -> None:
    """Answers that the target rules out anyway are left out."""
    lm, rows = cgmh.load_lm(job_settings(job, {}).default_model("fast")), []
    for number, (source, answers, labels) in enumerate(tqdm([*labelled(job, data)], disable=None)):
        scores = bind(terms(job, lm, source), sum(answers, ())).explain(answers)
        pairs = zip(scores, labels, strict=True)
        rows += [(own, label, number) for own, label in pairs if np.isfinite(sum(own.values()))]
    scores, labels, groups = zip(*rows, strict=True)
    x, sound = np.array([[*own.values()] for own in scores]), np.array(labels)
    scaled, model = (x - x.mean(0)) / x.std(0), LogisticRegression(C=0.5)
    held_out = cross_val_predict(
        model, scaled, sound, groups=groups, cv=FOLDS, method="decision_function"
    )
    marked = expit(held_out) < soundness.MIN_CHANCE
    print(
        f"AUC {roc_auc_score(sound, held_out):.3f}. The warning is on {marked[~sound].sum()} of "
        f"{(~sound).sum()} faulty answers and {marked[sound].sum()} of {sound.sum()} sound ones."
    )
    weights = model.fit(scaled, sound).coef_[0] / x.std(0)
    fitted = {
        "bias": round(model.intercept_[0] - weights @ x.mean(0), 3),
        "weights": rounded(dict(zip(scores[0], weights, strict=True))),
        "usual": rounded(dict(zip(scores[0], x.mean(0), strict=True))),
    }
    path = Path(soundness.__file__).with_suffix(".json")
    save(path, json.loads(path.read_text("utf-8")) | {job: fitted})


def rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(float(value), 3) for name, value in values.items()}


def save(path: Path, values: dict) -> None:
    path.write_text(json.dumps(values, indent=1) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("model", choices=["salience", *LABELLED])
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    if options.model == "salience":
        fit_salience(options.data)
    else:
        fit_soundness(options.model, options.data)


if __name__ == "__main__":
    main()
