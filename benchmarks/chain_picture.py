"""The README's picture: one chain's edits from bare keywords, under a 4-gram of everyday text."""

from difflib import SequenceMatcher
from itertools import groupby

from experiment import parser_for, trained
from matplotlib.figure import Figure

import cgmh

KEYWORDS = ["train", "morning"]
SHOWN = 12
KEYWORD, NEW, GONE, REST = "#1f4e9c", "#1a7f37", "#b3b3b3", "#222222"


def main() -> None:
    parser = parser_for(__doc__, plot="chain.png")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lm = trained(options.data / "corpus-tatoeba-en.txt", 4)
    target = cgmh.Target(lm, cgmh.Keywords(KEYWORDS), cgmh.Length(2, 9, bonus=2.5))
    run = cgmh.sample(
        target, " ".join(KEYWORDS), kernel=cgmh.GumbelGibbs(), chains=256, steps=80, warmup=0,
        anneal=(0.7, 0.3), seed=options.seed,
    )  # fmt: skip
    start = 0, tuple(KEYWORDS), target.log_density(" ".join(KEYWORDS))
    histories = [
        [start, *zip(range(1, len(chain) + 1), chain, scores, strict=True)]
        for chain, scores in zip(run.words(), run.log_density, strict=True)
    ]
    changes = [
        [next(same) for _, same in groupby(h, lambda row: row[1])][:SHOWN] for h in histories
    ]
    rows = max(changes, key=lambda rows: max(score for *_, score in rows))
    rows = rows[: 1 + max(range(len(rows)), key=lambda at: rows[at][2])]

    figure = Figure(figsize=(7, 0.3 * (len(rows) + 1.5)), dpi=130)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-14, 62), ylim=(len(rows), -1.7))
    axes.axis("off")
    style = {"family": "monospace", "size": 11, "va": "center"}
    axes.text(-13, -1, "step  log π", color="gray", **style)
    for line, (step, words, score) in enumerate(rows):
        axes.text(-13, line, f"{step:4} {score:6.1f}", color="gray", **style)
        before, column = rows[max(line - 1, 0)][1], 1
        for kind, start, end, first, last in SequenceMatcher(None, before, words).get_opcodes():
            for word in before[start:end] if kind == "delete" else words[first:last]:
                colour = {"equal": KEYWORD if word in KEYWORDS else REST, "delete": GONE}
                weight = "normal" if colour.get(kind) in (REST, GONE) else "bold"
                axes.text(column, line, word, color=colour.get(kind, NEW), weight=weight, **style)
                if kind == "delete":
                    axes.plot([column, column + len(word)], [line, line], color=GONE, linewidth=1)
                column += len(word) + 1
    figure.savefig(options.plot)


if __name__ == "__main__":
    main()
