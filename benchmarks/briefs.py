"""Five answers to each of 20 briefs, to read: python benchmarks/briefs.py [--quality fast]"""

import argparse
import json
import time
from pathlib import Path
from statistics import mean, median

from experiment import json_rows, print_table
from tqdm import tqdm

import cgmh
from cgmh.text.words import bare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quality", default="standard")
    quality, seconds, openings = parser.parse_args().quality, [], []
    for brief in tqdm(json_rows(Path(__file__).with_name("data") / "briefs.jsonl"), disable=None):
        began = time.perf_counter()
        answers = cgmh.write(**brief, n=5, quality=quality, seed=0, progress=False).sentences
        seconds.append(time.perf_counter() - began)
        openings.append(len({bare(answer.words)[:2] for answer in answers}))
        print(json.dumps({"prompt": brief["prompt"], "texts": [own.text for own in answers]}))
    figures = {"different openings, of 5": mean(openings), "median s": median(seconds)}
    print_table("quality", {quality: figures})


if __name__ == "__main__":
    main()
