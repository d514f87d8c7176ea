"""Fits the corrector's weights, and writes them to `cgmh/tasks/correct/weights.json`.

    python benchmarks/fit_correction.py DATA_FOLDER [--readings FILE] [--ablate]

It takes about half an hour, nearly all of it the model's reading, which `--readings` keeps for the
next run. `--ablate` cross-validates without each group of features. No reported row is read.
"""

import argparse
import json
import pickle
import random
import re
import tempfile
from pathlib import Path

import measures
import numpy as np
from correction_rows import own_rows
from experiment import json_rows, print_table
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from tqdm import tqdm

import cgmh
from cgmh.lm.load import resolve_lm
from cgmh.tasks.correct import error_model
from cgmh.tasks.correct.document import Document
from cgmh.tasks.correct.job import Correction
from cgmh.tasks.kept_terms import Terms
from cgmh.text.passage import sentences
from cgmh.text.rewrites import apply_edits

ROWS = {"bea": 600, "jfleg": 320, "cweb-clean": 380}  # from the 200th up to these
GROUPS = {
    "nothing": "^$",
    "the asked model's gain": "gain|lead|other errors",
    "the plain model's gain": "fluency",
    "the type of error": r"^(?!bias|gain|fluency|rare words|names|rival|other errors)",
    "the rest of the sentence": "rare words|names|lead|other errors",
}
_PENALTY, _SMALLEST = 0.3, 0.05


def fitting_rows(folder: Path) -> list[dict]:
    practice = own_rows("practice")
    random.Random(0).shuffle(practice)
    rows = [*practice[:150], *own_rows("terms-fit"), *own_rows("negations-fit")]
    for name, end in ROWS.items():
        rows += json_rows(folder / f"correct-{name}-dev.jsonl")[200:end]
    return rows


def read(rows: list[dict], lm: cgmh.LanguageModel) -> list[tuple]:
    """Each sentence's row, its place in that, and its candidates."""
    return [
        (row, at, Document([source], lm, Terms(()), 0).reading(source).candidates)
        for row in tqdm(rows, disable=None)
        for at, source in enumerate(sentences(row["source"], unspaced=False))
    ]


def examples(readings: list[tuple]) -> tuple[list[dict], list[bool], list[int]]:
    """A candidate is right if all of it brings its source nearer to some reference."""
    cues, right, groups = [], [], []
    for number, (row, at, candidates) in enumerate(readings):
        text, source = row["source"], sentences(row["source"], unspaced=False)[at]
        cues += error_model.features(source.words, candidates)
        for candidate in candidates:
            edited = apply_edits(text, source.edits([candidate.rewrite]))
            triples = ((text, edited, own) for own in row["references"])
            right.append(any(measures.mends(*map(measures.pieces, own)) for own in triples))
            groups.append(number)
    return cues, right, groups


def regression() -> LogisticRegression:
    return LogisticRegression(C=_PENALTY, fit_intercept=False, max_iter=1000)


def fitted(cues: list[dict], right: list[bool]) -> dict[str, float]:
    names = DictVectorizer()
    weights = regression().fit(names.fit_transform(cues), right).coef_[0]
    pairs = zip(names.feature_names_, weights.round(2).tolist(), strict=True)
    return {name: weight for name, weight in pairs if abs(weight) >= _SMALLEST}


def ablated(cues: list[dict], right: list[bool], groups: list[int], left_out: str) -> dict:
    kept = [{name: own[name] for name in own if not re.search(left_out, name)} for own in cues]
    table, truth = DictVectorizer().fit_transform(kept), np.array(right)
    chances = cross_val_predict(
        regression(), table, truth, groups=groups, cv=GroupKFold(6), method="predict_proba"
    )
    made = chances[:, 1] >= 0.5
    return {
        "log loss": -np.log(chances[range(len(truth)), truth.astype(int)]).mean(),
        "right edits": (made & truth).sum(),
        "wrong edits": (made & ~truth).sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--readings", type=Path)
    parser.add_argument("--ablate", action="store_true")
    options = parser.parse_args()

    rows, kept = fitting_rows(options.data), options.readings
    readings = pickle.loads(kept.read_bytes()) if kept and kept.exists() else {}
    if "asked" not in readings:
        readings["asked"] = read(
            rows, resolve_lm(None, Correction(seed=0).loading(None, None, None))
        )
    if "not asked" not in readings:
        with tempfile.TemporaryDirectory() as folder:
            cgmh.train_ngram(options.data / "corpus-tatoeba-en.txt", f"{folder}/lm.arpa", order=3)
            readings["not asked"] = read(rows, cgmh.load_lm(f"{folder}/lm.arpa"))
    if kept:
        kept.write_bytes(pickle.dumps(readings))

    found = {name: examples(own) for name, own in readings.items()}
    weights = {name: fitted(*own[:2]) for name, own in found.items()}
    path = Path(error_model.__file__).with_name("weights.json")
    path.write_text(json.dumps(weights, indent=0) + "\n", "utf-8")
    if options.ablate:
        print_table(
            "without", {name: ablated(*found["asked"], own) for name, own in GROUPS.items()}
        )


if __name__ == "__main__":
    main()
