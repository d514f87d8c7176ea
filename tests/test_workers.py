"""Real processes and a real Dask cluster, all on loopback, against one undisturbed job."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from threading import Lock, Timer, current_thread
from types import SimpleNamespace

import dask.config
import psutil
import pytest
from conftest import TINY
from distributed import Client, KilledWorker, LocalCluster
from test_lookahead import enumerated, p_value, texts_of

import cgmh
from cgmh import cluster, parallel
from cgmh.sampling.run import drawn
from cgmh.tasks import jobs

NOUNS = ["dog", "cat", "town", "storm", "man", "house", "river", "road"]
TEXTS = [f"{start} teh {noun}." for start in ("It is", "I see", "We like") for noun in NOUNS]
CALL = ["correct", "--lm", str(TINY), "--input", "in.txt", "--output", "out.jsonl"]


@pytest.fixture
def expected(command):
    Path("in.txt").write_text("\n".join(TEXTS))
    status, out, _ = command(*CALL[:-2], "--json")
    assert (status, len(out.splitlines())) == (0, len(TEXTS))
    return out


def written():
    return Path("out.jsonl").read_text() if Path("out.jsonl").exists() else ""


@pytest.fixture
def start():
    """Starts Python as a terminal would, and ends what is left of it after the test."""
    started = []

    def run(*arguments):
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        started.append(psutil.Popen([sys.executable, *arguments], **options))
        return started[-1]

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # or children may ignore it
    yield run
    signal.signal(signal.SIGINT, before)
    for each in started:
        if each.poll() is None:
            os.killpg(each.pid, signal.SIGKILL)
            each.communicate()


def under_way(job):
    """The command, once it has written a row."""
    while not written():
        assert job.poll() is None, job.stderr.read()
        time.sleep(0.01)
    return job


def test_a_job_that_is_killed_and_resumed(expected, command, start):
    job = under_way(start("-m", "cgmh", *CALL))
    job.kill()
    job.communicate()
    assert len(written()) < len(expected)
    assert command(*CALL, "--resume") == (0, "", "")
    assert written() == expected


def test_two_workers_stay_on_loopback_share_the_cores_and_stop_quietly(expected, command, start):
    job = under_way(start("-m", "cgmh", *CALL, "--workers", "2"))
    family = [job, *job.children(recursive=True)]
    sockets = [c for each in family for c in each.net_connections() if c.status == "LISTEN"]
    threads = [each.environ()["OMP_NUM_THREADS"] for each in family[1:] if each.net_connections()]
    os.killpg(job.pid, signal.SIGINT)  # as a terminal does
    _, err = job.communicate()
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert threads == [str(max(cluster.CPU_COUNT // 2, 1))] * 2
    assert (job.returncode, len(err.splitlines())) == (130, 2), err
    assert command(*CALL, "--resume") == (0, "", "")
    assert written() == expected


def test_a_scheduler_whose_worker_is_killed_mid_job(expected, start):
    def loads():
        from cgmh.batch.remote import _loaded

        return _loaded.cache_info().misses

    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local,
        Client(local, set_as_default=False) as client,
    ):
        flags = "--no-nanny --nthreads 2 --host 127.0.0.1 --dashboard-address 127.0.0.1:0"
        for _ in range(2):
            start("-m", "dask", "worker", local.scheduler_address, *flags.split())
        client.wait_for_workers(2, timeout=120)
        pids = client.run(os.getpid)
        rows = cgmh.run_batch("correct", "in.txt", lm=TINY, scheduler=local.scheduler_address)
        first = next(rows)
        busy = next(worker for worker, tasks in client.processing().items() if tasks)
        os.kill(pids[busy], signal.SIGKILL)
        assert [first, *rows] == [*map(json.loads, expected.splitlines())]
        assert [*client.run(loads).values()] == [1]


def test_a_worker_s_error_is_the_job_s_and_the_environment_is_left_alone(tmp_path):
    before = dict(os.environ)
    with pytest.raises(cgmh.ModelError, match="no model"):
        cgmh.write_batch("correct", TEXTS, tmp_path / "out", lm=tmp_path / "lm.arpa", workers=1)
    assert (dict(os.environ), [*tmp_path.iterdir()]) == (before, [])


def test_a_local_worker_comes_back_however_long_it_takes():
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1ms"}),
        cluster._local(1) as address,
        Client(address, set_as_default=False) as client,
    ):
        pids = [*client.run(os.getpid).values()]
        for _ in range(2):  # one that is given up may still run a task as it closes
            os.kill(pids[-1], signal.SIGKILL)
            pids.append(client.submit(os.getpid, pure=False).result(timeout=60))
    assert len(set(pids)) == 3


@pytest.fixture
def threaded():
    """A cluster within this process, so that it sees what a test patches."""
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **addresses) as local:
        yield local


def test_only_a_row_that_kills_workers_when_it_is_alone_fails(threaded, monkeypatch):
    tried = []

    def work(passage, *_):
        tried.append(passage.text)
        if passage.text == "guilty" or (passage.text == "blamed" and tried.count("blamed") == 1):
            raise KilledWorker("a task", SimpleNamespace(address="a worker"), 3)
        return {"text": passage.text}

    monkeypatch.setattr(jobs, "_revised", work)
    texts = ["blamed", "guilty", "other"]
    rows = cgmh.run_batch("correct", texts, lm=TINY, scheduler=threaded.scheduler_address)
    assert [row.get("error") or row["text"] for row in rows] == [
        "blamed",
        "item 2: each worker that took this row died; it may need more memory",
        "other",
    ]
    assert tried[3:] == ["blamed", "guilty"]


def test_a_job_says_that_it_has_no_worker_and_waits_for_one(threaded, echo, monkeypatch, capsys):
    def texts():
        threaded.scale(0)
        while threaded.scheduler.workers:
            time.sleep(0.01)
        Timer(1, threaded.scale, [1]).start()
        yield "One."

    monkeypatch.setattr(cluster, "_RECOUNT_SECONDS", 0.05)
    (row,) = cgmh.run_batch("correct", texts(), lm=TINY, scheduler=threaded.scheduler_address)
    assert (row["text"], capsys.readouterr().err.count("waiting for a worker")) == ("One.", 1)


def test_a_worker_without_cgmh_is_sent_no_task(threaded, monkeypatch):
    monkeypatch.setattr(Client, "run", lambda *a, **k: {"worker": PackageNotFoundError("cgmh")})
    with pytest.raises(cgmh.CgmhError, match=r"install cgmh\[dask\]"):
        [*cgmh.run_batch("correct", TEXTS, lm=TINY, scheduler=threaded.scheduler_address)]
    assert threaded.scheduler.n_tasks == 0


def test_no_scheduler_at_the_address(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        with pytest.raises(cgmh.InputError, match="cannot reach"):
            [*cgmh.run_batch("correct", TEXTS, scheduler=f"127.0.0.1:{refusing.getsockname()[1]}")]


def test_workers_need_the_extra_and_a_model_that_they_can_load(tiny, monkeypatch):
    with pytest.raises(cgmh.InputError, match="a name or a path"):
        cgmh.run_batch("correct", TEXTS, lm=tiny, workers=2)
    monkeypatch.setattr(parallel, "find_spec", lambda name: None)
    with pytest.raises(cgmh.InputError, match=r"cgmh\[dask\]"):
        cgmh.run_batch("correct", TEXTS, workers=2)


def test_chains_on_two_processes_are_one_run_of_the_target(speller_folder):
    """Each worker numbers the spellings that it meets in its own order."""
    lm, weight = cgmh.load_lm(speller_folder, prompt="b"), 1.0
    target = cgmh.Target(lm, cgmh.Characters(1, 3), cgmh.Score(lambda text: weight * len(text)))
    kernel = cgmh.ReplicaExchange(cgmh.Redraw(4), (1, 2))
    run = cgmh.sample(target, kernel=kernel, chains=201, steps=12, thin=6, workers=2, seed=0)
    sentences, values = enumerated(target, texts_of(target))
    scores = dict(zip(sentences, values, strict=True))
    draws = [words for chain in drawn(run) for words in chain]
    assert run.log_density.ravel() == pytest.approx([scores[words] for words in draws], abs=1e-3)
    assert p_value(sentences, values, draws) > 1e-4
    assert run.summary().model_calls > 0
    assert run.resume(steps=6).log_density.shape == (201, 3)


@pytest.mark.parametrize("model", ["toy_arpa", "speller_folder"])
def test_a_scheduler_s_workers_run_until_mixed_with_draws_of_their_own(model, threaded, request):
    threaded.scale(2)
    threaded.wait_for_workers(2)
    target = cgmh.Target(cgmh.load_lm(request.getfixturevalue(model)), cgmh.Characters(3, 5))
    run, again = (cgmh.sample(target, scheduler=threaded.scheduler_address, seed=0) for _ in "12")
    assert (run.summary().converged, run.exact) == (True, model != "toy_arpa")
    assert run.texts() == again.texts()
    assert len({tuple(chain[5:]) for chain in run.texts()}) == 4


def test_a_target_that_cannot_be_sent_or_that_fails_on_a_worker(threaded, toy):
    def sample(function):
        target = cgmh.Target(toy, cgmh.Score(function))
        cgmh.sample(target, "a b", steps=50, scheduler=threaded.scheduler_address, seed=0)

    lock = Lock()
    with pytest.raises(cgmh.InputError, match="cannot be sent to workers"):
        sample(lambda text: lock.locked())
    with pytest.raises(ZeroDivisionError):
        sample(lambda text: 1 / (current_thread().name == "MainThread"))
