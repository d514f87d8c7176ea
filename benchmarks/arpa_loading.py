"""A large ARPA file's later loads, beside its first. Each is in a new process.

python benchmarks/arpa_loading.py DATA_FOLDER
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from experiment import parser_for, print_table

import cgmh

LOADING = """
import sys, time, cgmh.lm.load, cgmh.lm.ngram.load
began = time.perf_counter()
cgmh.load_lm(sys.argv[1])
print(time.perf_counter() - began)
"""


def main() -> None:
    corpus = parser_for(__doc__).parse_args().data / "corpus-tatoeba-en.txt"
    with tempfile.TemporaryDirectory() as folder:
        cgmh.train_ngram(corpus, model := Path(folder, "lm.arpa"), order=4)
        command, cache = [sys.executable, "-c", LOADING, str(model)], {"CGMH_CACHE": folder}
        times = [float(subprocess.check_output(command, env=os.environ | cache)) for _ in range(3)]
        print(f"{model.stat().st_size / 1e6:.0f} MB")
    print_table("load", {str(n): {"s": s, "ratio": s / times[0]} for n, s in enumerate(times, 1)})


if __name__ == "__main__":
    main()
