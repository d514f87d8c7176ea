"""Saving, loading, going on, and Ctrl-C."""

import copy
import gc
import json
import os
import pickle
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from conftest import TINY

import cgmh
from cgmh.mcmc import loop

FORMAT_1 = Path(__file__).parent / "data" / "run-format-1.nc"
STARTS = ["A storm hit the town.", "The storm passed over."]
KERNEL = cgmh.Mixture(cgmh.GumbelGibbs(), cgmh.Replace())


def stormy(lm, bonus=0.5):
    return cgmh.Target(lm, cgmh.Keywords(["storm"]), cgmh.Length(4, 8, bonus=bonus))


@pytest.fixture(scope="module")
def target(tiny):
    return stormy(tiny)


@pytest.fixture
def reloaded(tmp_path):
    def reload(run):
        run.save(tmp_path / "run.nc", overwrite=True)
        return cgmh.load_run(tmp_path / "run.nc")

    return reload


def sample(target, kernel=KERNEL, **settings):
    return cgmh.sample(target, STARTS, kernel=kernel, **{"seed": 7, "warmup": 15} | settings)


def assert_same(run, other):
    assert run.texts() == other.texts()
    assert (run.settings, run.starts, run.seed) == (other.settings, other.starts, other.seed)
    assert (run.timed_out, run.interrupted) == (other.timed_out, other.interrupted)
    for group in ("posterior", "sample_stats", "constant_data"):
        xr.testing.assert_equal(run.to_arviz()[group], other.to_arviz()[group])


def interrupt_chunk(monkeypatch, number):
    """Ctrl-C as the loop's chunk of that number ends, before its draws are entered."""
    take, seen = loop.Stepper.take, []

    def interrupted(*arguments):
        seen.append(take(*arguments))
        if len(seen) == number:
            raise KeyboardInterrupt
        return seen[-1]

    monkeypatch.setattr(loop.Stepper, "take", interrupted)


def test_format_1_opens_whole_and_goes_on(target):
    run = cgmh.load_run(FORMAT_1)
    assert (run.starts, run.seed, run.log_density.shape) == (STARTS, 7, (2, 60))
    assert run.settings["kernel"] == repr(KERNEL) == "Mixture(GumbelGibbs(shortlist=8), Replace())"
    for texts, values in zip(run.texts(), run.log_density, strict=True):
        assert [*map(target.log_density, texts[::20])] == pytest.approx(values[::20], abs=1e-4)
    longer = run.resume(target, kernel=KERNEL, steps=40)
    assert longer.texts() == sample(target, steps=100).texts()


def test_a_loaded_run_is_the_saved_one(target, reloaded):
    run = sample(target, steps=30, thin=2, anneal=(2, 0.5), seed=2**32 - 1)
    loaded = reloaded(run)
    assert_same(loaded, run)
    assert (loaded.annealed, loaded.acceptance_rate) == (True, run.acceptance_rate)
    assert str(loaded.summary()) == str(run.summary())
    assert loaded.settings["model_revision"] == target.lm.revision


@pytest.mark.parametrize("thin", [1, 7])
def test_a_resumed_run_is_an_unbroken_one(target, reloaded, thin):
    run, unbroken = sample(target, steps=30, thin=thin), sample(target, steps=60, thin=thin)
    assert_same(run.resume(), unbroken)
    piecemeal = reloaded(reloaded(run).resume(target, kernel=KERNEL, steps=3))
    assert_same(piecemeal.resume(target, kernel=KERNEL, steps=27), unbroken)
    assert run.resume().summary().model_calls == unbroken.summary().model_calls
    assert run.log_density.shape == (2, 30 // thin)


def test_the_hot_replicas_are_saved_too(target, reloaded):
    kernel = cgmh.ReplicaExchange(cgmh.Replace(), (1, 3))
    loaded = reloaded(sample(target, kernel, steps=30))
    assert_same(loaded.resume(target, kernel=kernel), sample(target, kernel, steps=60))
    with pytest.warns(UserWarning, match="kernel"), pytest.raises(cgmh.InputError, match="replica"):
        loaded.resume(target, kernel=KERNEL)


def test_a_transformer_s_run_goes_on(transformer_folder, reloaded):
    def fresh():
        return cgmh.Target(cgmh.load_lm(transformer_folder, prompt="a", words=["a", "be", "cab"]))

    def drawn(steps):
        return cgmh.sample(fresh(), "a be", kernel=cgmh.Replace(), steps=steps, warmup=0, seed=0)

    loaded = reloaded(drawn(10))
    assert (loaded.settings["prompt"], loaded.settings["model_revision"][:7]) == ("a", "sha256:")
    assert loaded.resume(fresh(), kernel=cgmh.Replace()).texts() == drawn(20).texts()
    with pytest.raises(cgmh.InputError, match="lm gives"):
        loaded.resume(cgmh.Target(fresh().lm.with_prompt("be")), kernel=cgmh.Replace())


@pytest.mark.parametrize("chunk", [1, 3, 5, 7])
@pytest.mark.parametrize("settings", [{}, {"thin": 4, "anneal": (3, 0.3)}])
def test_ctrl_c_keeps_the_draws_so_far(target, reloaded, monkeypatch, chunk, settings):
    unbroken = sample(target, steps=300, **settings)
    interrupt_chunk(monkeypatch, chunk)
    with pytest.raises(KeyboardInterrupt) as caught:
        sample(target, steps=300, **settings)
    run = reloaded(caught.value.run)
    count = run.log_density.shape[1]
    assert (run.interrupted, run.timed_out) == (True, False)
    assert count < unbroken.log_density.shape[1]
    assert run.texts() == [chain[:count] for chain in unbroken.texts()]
    assert "cut short by Ctrl-C" in run.summary().verdict
    assert_same(run.resume(target, kernel=KERNEL), unbroken)


def test_ctrl_c_keeps_the_draws_of_any_chains(monkeypatch):
    interrupt_chunk(monkeypatch, 3)
    with pytest.raises(KeyboardInterrupt) as caught:
        cgmh.run_chains(lambda x: -(x**2), cgmh.RandomWalk(1.0), np.zeros(3), steps=50, warmup=0)
    assert caught.value.trace.positions.shape in ((3, 2), (3, 3))


def test_a_run_that_ran_out_of_time_is_finished_later(target, reloaded):
    with pytest.warns(UserWarning, match="left no draw"):
        run = reloaded(sample(target, steps=60, time_limit=1e-9))
    assert "the time limit ended before the first draw" in repr(run)
    assert (run.timed_out, run.texts()) == (True, [[], []])
    assert_same(run.resume(target, kernel=KERNEL), sample(target, steps=60))


def test_another_target_is_refused_with_what_differs(tiny, toy, target):
    run = cgmh.load_run(FORMAT_1)
    others = {
        "needs its Target": None,
        "length gives .* and gave": stormy(tiny, bonus=0.51),
        "lm gives .* model .models/tiny.arpa": stormy(toy),
        "its terms are": cgmh.Target(tiny, *target.factors, cgmh.Banned(["zebra"])),
        "has the word 'Oslo'": cgmh.Target(tiny, cgmh.Keywords(["Oslo"])),
    }
    for cause, other in others.items():
        with pytest.raises(cgmh.InputError, match=cause):
            run.resume(other, kernel=KERNEL)


def test_another_kernel_is_never_used_unasked(target, reloaded):
    run = cgmh.load_run(FORMAT_1)
    with pytest.raises(cgmh.InputError, match=r"was Mixture\(GumbelGibbs.*pass it as kernel="):
        run.resume(target)
    with pytest.warns(UserWarning, match="not be those of an unbroken run"):
        longer = reloaded(run.resume(target, kernel=cgmh.MoveSpan(), steps=5))
    assert longer.acceptance_rate.keys() == {"gibbs", "replace", "move"}
    assert set(longer.to_arviz()["sample_stats"]["move"].values[:, 60:].flat) == {"move"}


def test_a_job_s_run_is_saved_with_its_request_and_goes_on(tiny, reloaded):
    result = cgmh.correct("The dog chase the café.", lm=tiny, caution=np.float32(0.25), n=2)
    run = reloaded(result.run)
    assert {name: run.settings[name] for name in ("job", "request", "mode", "options")} == {
        "job": "correct",
        "request": "The dog chase the café.",
        "mode": "best",
        "options": {"n": 2, "time_limit": None, "keep": [], "caution": 0.25},
    }
    assert run._repr_html_() == result.run._repr_html_()
    assert_same(run.resume(result.target, kernel=result.run.kernel), result.run.resume())


def test_a_run_can_be_copied_and_pickled_without_its_target(target):
    run = sample(target, steps=30)
    assert_same(pickle.loads(pickle.dumps(run)), run)
    assert copy.deepcopy(run).kernel is None


def test_a_cut_file_is_refused(tmp_path):
    whole, path = FORMAT_1.read_bytes(), tmp_path / "cut.nc"
    for size in (0, 5, 8, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(cgmh.InputError, match=r"cut\.nc is truncated or damaged"):
            cgmh.load_run(path)


@pytest.mark.parametrize("name", ["posterior/log_density", "cgmh/lexicon", "cgmh/state_words"])
def test_one_wrong_bit_is_noticed(tmp_path, name):
    with h5py.File(FORMAT_1) as file:
        chunk = file[name].id.get_chunk_info(0)
    content = bytearray(FORMAT_1.read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 1
    (tmp_path / "run.nc").write_bytes(content)
    with pytest.raises(cgmh.InputError, match="damaged"):
        cgmh.load_run(tmp_path / "run.nc")


def test_a_wrong_bit_anywhere_in_a_new_file_is_noticed(tmp_path):
    cgmh.load_run(FORMAT_1).save(path := tmp_path / "run.nc")
    whole = path.read_bytes()
    for at in (whole.index(b'"seed": 7') + 8, *range(8, len(whole) - 100, 1009), len(whole) - 1):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(cgmh.InputError, match=r"damaged \(its checksum"):
            cgmh.load_run(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file.attrs["note"] = "added by another program"
    assert cgmh.load_run(path).seed == 7


def test_a_damaged_root_group_leaves_nothing_to_complain_later(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", (complaints := []).append)
    content = bytearray(FORMAT_1.read_bytes())
    for at in (68, 104, 152):
        (tmp_path / "run.nc").write_bytes(content[:at] + b"\xff" + content[at + 1 :])
        with pytest.raises(cgmh.InputError, match="damaged"):
            cgmh.load_run(tmp_path / "run.nc")
    gc.collect()
    assert not complaints


@pytest.mark.parametrize(
    ("group", "part", "wrong"),
    [("/", "settings", {"thin": "1"}), ("cgmh", "progress", {"sampled": 10**6})],
)
def test_settings_that_do_not_fit_are_damage(group, part, wrong, tmp_path):
    with h5py.File(shutil.copy(FORMAT_1, tmp_path / "run.nc"), "r+") as file:
        file[group].attrs[part] = json.dumps(json.loads(file[group].attrs[part]) | wrong)
    with pytest.raises(cgmh.InputError, match=r"damaged \(\S+ is wrong"):
        cgmh.load_run(tmp_path / "run.nc")


@pytest.mark.parametrize(("name", "wrong"), [("cgmh/start", -1), ("cgmh/state_words", 10**6)])
def test_numbers_that_stand_for_nothing_are_damage(name, wrong, tmp_path):
    with h5py.File(shutil.copy(FORMAT_1, tmp_path / "run.nc"), "r+") as file:
        file[name][0] = wrong
    with pytest.raises(cgmh.InputError, match="damaged"):
        cgmh.load_run(tmp_path / "run.nc")


def test_a_foreign_newer_or_missing_file_is_refused(tmp_path):
    xr.Dataset({"x": ("a", [1])}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with h5py.File(tmp_path / "plain.h5", "w") as file:
        file["x"] = [1, 2]
    (tmp_path / "pickle.nc").write_bytes(pickle.dumps({}))
    with h5py.File(shutil.copy(FORMAT_1, tmp_path / "newer.nc"), "r+") as file:
        file.attrs["cgmh_format"] = 3
        del file["cgmh"]
    causes = dict.fromkeys(["other.nc", "plain.h5", "pickle.nc", TINY], "is not a run")
    causes |= {"newer.nc": "format 3.*upgrade cgmh", "none.nc": "No such file", ".": "cannot read"}
    for name, cause in causes.items():
        with pytest.raises(cgmh.InputError, match=cause):
            cgmh.load_run(tmp_path / name)


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_save_that_fails_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    run, path = cgmh.load_run(FORMAT_1), tmp_path / "run.nc"
    path.write_text("old")
    with pytest.raises(cgmh.InputError, match="exists"):
        run.save(path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((cgmh.InputError, KeyboardInterrupt), match=r"run\.nc: No space left|^$"):
        run.save(path, overwrite=True)
    assert ([*tmp_path.iterdir()], path.read_text()) == ([path], "old")


@pytest.mark.skipif(sys.platform == "win32", reason="a name with a colon")
def test_any_name_of_a_file_will_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cgmh.load_run(FORMAT_1)
    for name in ("é 雨.nc", "run", "run.gz", "~run.nc", "http:run.nc"):
        run.save(name)
        assert cgmh.load_run(name).texts() == run.texts()


@pytest.mark.pretrained
def test_a_hub_model_s_revision_is_its_commit(pretrained):
    from huggingface_hub import scan_cache_dir

    (cached,) = (repo for repo in scan_cache_dir().repos if repo.repo_id == pretrained.name)
    assert pretrained.revision == cached.refs["main"].commit_hash
