"""The examples, and the package as a user installs it."""

import os
import runpy
import subprocess
import sys

import pytest
from conftest import ROOT, TINY

EXAMPLES = [
    pytest.param(
        path, id=path.stem, marks=[] if "tiny.arpa" in path.read_text() else pytest.mark.pretrained
    )
    for path in sorted((ROOT / "examples").glob("*.py"))
]


@pytest.mark.parametrize("path", EXAMPLES)
def test_an_example_runs(path, capsys):
    runpy.run_path(str(path))
    assert len(capsys.readouterr().out.splitlines()) >= 3


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, ROOT],
        check=True,
    )
    script = (
        "import sys, cgmh, cgmh.cli.main as cli; print(cgmh.__file__, cgmh.Target.__name__); "
        "sys.exit(cli.main(sys.argv[1:]))"
    )
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            script,
            "keywords",
            "storm",
            "--lm",
            TINY,
            "--method",
            "paper",
            "--steps",
            "1",
        ],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
        check=True,
    )
    origin, sentence = done.stdout.splitlines()
    assert origin.startswith(str(site))
    assert "storm" in sentence.lower()
    assert (site / "bin" / "cgmh").exists()
