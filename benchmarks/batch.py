"""Long jobs under a 4-gram: how they grow with their rows, and that no way of running one differs.

Each job is the real command in a process of its own. docs/benchmarks.md describes the rows.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from experiment import json_rows

from cgmh.files import digest, read_lines

SIZES = (1_000, 10_000)
MAX_WORDS = 10
SAME_ROWS = {"keywords": 100, "correct": 100, "paraphrase": 8, "summarize": 8}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Job(NamedTuple):
    name: str
    folder: Path

    def write(self, requests: Sequence[str]) -> None:
        (self.folder / "in.txt").write_text("\n".join(requests), "utf-8")

    def start(self, *flags: str) -> subprocess.Popen[bytes]:
        files = ["--lm", "lm.arpa", "--input", "in.txt", "--output", "out.jsonl"]
        command = [sys.executable, "-m", "cgmh", self.name, "--seed", "0", *files, *flags]
        return subprocess.Popen(command, cwd=self.folder)

    def run(self, *flags: str) -> Cost:
        began = time.monotonic()
        _, status, usage = os.wait4(self.start(*flags).pid, 0)
        if status:
            raise SystemExit(f"{self.name} ended with status {os.waitstatus_to_exitcode(status)}")
        return Cost(time.monotonic() - began, usage.ru_maxrss / 1024)  # Linux counts in KiB

    def kill_after(self, rows: int) -> int:
        """Gives how many rows the output then has."""
        (output := self.folder / "out.jsonl").write_bytes(b"")
        process = self.start("--overwrite")
        while output.read_bytes().count(b"\n") < rows and process.poll() is None:
            time.sleep(0.05)
        process.kill()
        process.wait()
        return output.read_bytes().count(b"\n")


def requests_for(job: str, data: Path) -> list[str]:
    if job == "keywords":
        rows = json_rows(data / "keywords-commongen-dev.jsonl")
        return [", ".join(row["keywords"]) for row in rows]
    lines = {line.strip() for line in read_lines(data / "corpus-quora.txt")}
    short = sorted(line for line in lines if len(line.split()) <= MAX_WORDS)
    return random.Random(0).sample(short, max(SIZES))


def growth(data: Path, folder: Path) -> None:
    job, costs = Job("correct", folder), []
    for size in SIZES:
        job.write(requests_for(job.name, data)[:size])
        costs.append(cost := job.run("--overwrite"))
        print(f"{size:,} rows: {cost.seconds:.0f} s, {cost.megabytes:.0f} MB", flush=True)
    few, many = costs
    print(f"time × {many.seconds / few.seconds:.1f}, memory × {many.megabytes / few.megabytes:.2f}")


def sameness(data: Path, folder: Path) -> None:
    def show(way: str, cost: Cost) -> None:
        print(
            job.name, way, digest([folder / "out.jsonl"])[:19], f"{cost.seconds:.0f} s", sep=" | "
        )

    for name, rows in SAME_ROWS.items():
        job = Job(name, folder)
        job.write(requests_for(name, data)[:rows])
        for count in ("1", "2"):
            show(f"--workers {count}", job.run("--overwrite", "--workers", count))
        done = job.kill_after(rows // 2)
        show(f"no workers, killed at row {done} of {rows}", job.run("--resume"))


def main() -> None:
    parts = {"growth": growth, "sameness": sameness}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        corpus = options.data / "corpus-tatoeba-en.txt"
        # A child starts with its parent's peak memory, so this process must stay small.
        command = ["-m", "cgmh", "train-ngram", corpus, "--output", Path(folder, "lm.arpa")]
        subprocess.run([sys.executable, *command], check=True)
        parts[options.part](options.data, Path(folder))


if __name__ == "__main__":
    main()
