"""The report in a real browser, notebook output, and the commands that write runs and reports."""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest
from conftest import TINY
from playwright.sync_api import sync_playwright

import cgmh
from cgmh.diagnostics import edits, report

FORMAT_1 = Path(__file__).parent / "data" / "run-format-1.nc"
ODD = ["</script><script>window.ran=1</script>", "$x$", "<img/src/onerror=window.ran=1>", "雨&amp"]
QUICK = ["--lm", str(TINY), "--seed", "0"]


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), ""
    )
    if not path and not os.environ.get("CGMH_NEEDS_BROWSER"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *quiet])


@pytest.fixture
def opened(browser):
    """Opens a file offline. The test fails if the page errs, or asks for anything else."""
    page, faults = browser.new_page(offline=True, viewport={"width": 400, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))

    def open_(path):
        page.goto(path.as_uri())
        return page

    yield open_
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def odd(tiny):
    target = cgmh.Target(tiny, cgmh.Keywords(ODD), cgmh.Score(lambda text: 0.0, name=ODD[0]))
    kernel = cgmh.Edit(lambda rng, words: (rng.permutation(words).tolist(), 0.0), ODD[2])
    return cgmh.sample(target, " ".join(["A", *ODD, "bell\a"]), kernel=kernel, steps=30, seed=0)


def current(page):
    """The sentence that the viewer is on."""
    pieces = page.locator("[aria-current] .edited").evaluate(
        "e => [...e.childNodes].filter(n => n.nodeName != 'DEL').map(n => n.textContent)"
    )
    return "".join("".join(pieces).split())


def test_the_page_shows_the_run_and_steps_through_each_chain(opened, tmp_path):
    run = cgmh.load_run(FORMAT_1)
    run.report(tmp_path / "run.html")
    page = opened(tmp_path / "run.html")
    assert page.locator(".verdict.bad p").all_inner_texts() == run.summary().verdict.splitlines()
    best = page.locator(".sentences tbody tr:first-child td").all_inner_texts()
    assert float(best[1]) >= round(float(run.log_density.max()), 2)
    assert sum(map(float, best[2:])) == pytest.approx(float(best[1]), abs=0.02)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 400

    for chain, (start, texts) in enumerate(zip(run.starts, run.texts(), strict=True)):
        path = ["".join(text.split()) for text in (start, *texts)]
        changes = [path[0], *(b for a, b in pairwise(path) if a != b)]
        page.locator("select").select_option(index=chain)
        assert page.locator(".back").is_disabled()
        for text in changes[:4]:
            assert current(page) == text
            page.locator(".next").click()
        page.locator("input").press("End")
        assert (current(page), page.locator(".next").is_disabled()) == (changes[-1], True)
        page.locator(".back").click()
        assert current(page) == changes[-2]
    colours = "tag => getComputedStyle(document.querySelector(tag)).backgroundColor"
    assert len({page.evaluate(colours, tag) for tag in ("ins", "del", ".edited")}) == 3


def test_markup_and_dollars_stay_text_in_page_and_plots(odd, opened, tmp_path):
    odd.save(tmp_path / "odd.nc")
    cgmh.load_run(tmp_path / "odd.nc").report(tmp_path / "odd.html")
    page = opened(tmp_path / "odd.html")
    page.locator(".next").click()
    assert page.evaluate("window.ran") is None
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 6)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for word in ODD:
        assert word in page.locator(".sentences td").first.inner_text()
        assert word in current(page)
    assert ODD[0] in page.locator(".sentences th").all_inner_texts()
    picture = page.get_by_alt_text("Survival").get_attribute("src").partition(",")[2]
    labels = {text.strip() for text in ElementTree.fromstring(base64.b64decode(picture)).itertext()}
    assert {"$x$", "雨&amp", ODD[0][:23] + "…"} <= labels


def test_notebooks_get_html_in_which_text_stays_text(odd, tiny, opened, tmp_path):
    revision = cgmh.correct("The <b>dog</b> chase $x$ and teh cat.", lm=tiny)
    shown = odd, odd.summary(), revision, revision.parts[0], cgmh.correct("", lm=tiny)
    cells = "".join(thing._repr_html_() for thing in shown)
    (tmp_path / "cells.html").write_text(f'<meta charset="utf-8">{cells}', "utf-8")
    page = opened(tmp_path / "cells.html")
    assert page.locator("script, img, .edited b").count() == 0
    assert page.locator(".mathjax_ignore").count() == 5
    assert ODD[0] in page.locator(".sentences td").first.inner_text()
    assert "teh" in page.locator("del").all_inner_texts()
    assert revision.text in page.locator(".sentences td").all_inner_texts()


def test_a_long_history_is_cut_and_says_so(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(edits, "_MAX_CHANGES", 0)
    monkeypatch.setattr(report, "_picture", lambda *_: "data:,")
    cgmh.load_run(FORMAT_1).report(tmp_path / "run.html")
    assert "holds the first 10" in opened(tmp_path / "run.html").locator(".history").inner_text()


def test_a_job_saves_and_reports_and_prints_what_it_would_without(command, tmp_path):
    call = "keywords", "storm", "town", "--steps", 10, *QUICK
    plain = command(*call)
    assert command(*call, "--save-run", "run.nc", "--report", "job.html") == plain
    status, out, _ = command("report", "run.nc", "--output", "saved.html")
    assert (status, out) == (0, f"{cgmh.load_run('run.nc').summary()}\n")
    assert (tmp_path / "job.html").read_bytes() == (tmp_path / "saved.html").read_bytes()
    assert plain[1].strip() in (tmp_path / "job.html").read_text()


def test_each_sentence_of_each_row_gets_a_numbered_file(command, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_RUNS", 2)
    monkeypatch.setattr(report, "_picture", lambda *_: "data:,")
    rows = [{"source": "The dog ran. It rain."}, {}, {"source": "A storm hit."}]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    call = "correct", "--input", "rows.jsonl", "--save-run", "r.nc", *QUICK
    status, _, err = command(*call, "--report", "r.html")
    assert (status, err.splitlines()[-1]) == (1, "cgmh: saved r-1.nc to r-3.nc")
    requests = [cgmh.load_run(f"r-{number}.nc").settings["request"] for number in (1, 2, 3)]
    assert requests == ["The dog ran.", "It rain.", "A storm hit."]
    page = (tmp_path / "r.html").read_text()
    assert (page.count("<section"), "leaves out 1" in page) == (2, True)
    status, out, err = command(*call)
    assert (status, out, ".nc exists" in err) == (2, "", True)
    assert command("report", "r-1.nc", "r-2.nc", "r-3.nc")[1].count("== r-") == 3
    assert "at most 2" in command("report", "r-1.nc", "r-2.nc", "r-3.nc", "--output", "x.html")[2]


def test_a_job_with_no_chains_or_no_draws_still_reports(command, tmp_path):
    files = "--save-run", "r.nc", "--report", "r.html", "--overwrite", *QUICK
    status, out, err = command("summarize", "Too short.", *files)
    assert (status, out, "no run was saved" in err) == (0, "Too short.\n", True)
    assert "Nothing was sampled" in (tmp_path / "r.html").read_text()
    assert command("correct", "The dog ran.", "--time-limit", 1e-9, *files)[0] == 0
    assert "cut short by the time limit" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["keywords", "a", "--save-run", "old"], "old exists"),
        (["correct", "a", "--report", "old"], "old exists"),
        (["correct", "a", "--report", "no/such.html"], "a folder that exists"),
        (["correct", "a", "--report", "x", "--save-run", "./x"], "a file of its own"),
        (["correct", "a", "--report", "x", "--output", "x"], "a file of its own"),
        (["correct", "a", "--save-run", "-"], "name a file"),
        (["correct", "--input", "old", "--report", "old", "--overwrite"], "also the input"),
        (["report", "old", "--output", "old", "--overwrite"], "also the input"),
        (["report", FORMAT_1, "--output", "old"], "old exists"),
        (["report", "old", "--output", "new"], "old is not a run"),
    ],
)
def test_a_wrong_call_is_refused_and_touches_no_file(command, tmp_path, arguments, cause):
    (tmp_path / "old").write_text("precious")
    status, out, err = command(*arguments)
    assert (status, out, cause in err) == (2, "", True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_ctrl_c_at_the_command_saves_the_draws_so_far(tmp_path):
    # The command presses its own Ctrl-C, from another thread, once the chains are under way.
    script = (
        "import os, signal, sys, threading; from cgmh.cli.main import main; "
        "from cgmh.mcmc import loop; kept = loop._thinned; "
        "press = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)); "
        "loop._thinned = lambda *a: (press.ident or press.start(), kept(*a))[1]; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main(sys.argv[1:]))"
    )
    call = "correct", "The dog ran.", "--steps", "10000000", "--save-run", "run.nc", *QUICK
    done = subprocess.run(
        [sys.executable, "-c", script, *call], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 128 + signal.SIGINT
    assert done.stderr.splitlines()[-2:] == ["cgmh: saved run.nc", "cgmh: interrupted"]
    run = cgmh.load_run(tmp_path / "run.nc")
    assert run.interrupted
    assert 0 < run.log_density.shape[1] < 10**7
