"""Runs as NetCDF files. docs/diagnostics.md describes the format.

Every format that was released must stay readable: change the layout only with a new `FORMAT`.
Variables may be added, if a file that lacks them still means the same.
"""

import io
import json
from importlib.metadata import version
from typing import Any

import h5py
import numpy as np
import xarray as xr

from cgmh.diagnostics.datasets import groups
from cgmh.diagnostics.record import Record
from cgmh.errors import InputError, first_line
from cgmh.files import FilePath, is_text, read_bytes
from cgmh.mcmc.kernel import State
from cgmh.mcmc.loop import Draws
from cgmh.mcmc.schedule import Checkpoint, Counts, Schedule
from cgmh.outputs import check_output, drafted
from cgmh.sampling.history import History
from cgmh.sampling.saved_checks import check_bytes, check_parts, with_checksum
from cgmh.text.lexicon import Lexicon, row_length
from cgmh.text.rendering import Text

FORMAT = 2
_HDF5 = b"\x89HDF\r\n\x1a\n"
_ADAPTED = "lookahead_"
_OF_THE_SCHEDULE = ("chains", "steps", "warmup", "thin", "anneal", "max_length", "seed")


def write_run(path: FilePath, history: History, record: Record, overwrite: bool) -> None:
    check_output(path, overwrite)
    if not is_text("".join([*history.lexicon.words, *record.scores, *record.proposed])):
        raise InputError(f"cannot write {path}: a word or a name in the run is not valid text")
    content = _content(history, record)
    with drafted(path) as draft:
        draft.write_bytes(content)


def _content(history: History, record: Record) -> bytes:
    """In memory first, so that a full disk is Python's error and not one from deep within HDF5."""
    settings = record.settings
    root = xr.Dataset(
        attrs={
            "cgmh_format": FORMAT,
            "cgmh_version": version("cgmh"),
            "model": settings["model"].encode(errors="backslashreplace").decode(),
            "model_revision": settings["model_revision"],
            "seed": settings["seed"],
            "settings": json.dumps(settings),
        }
    )
    tree = xr.DataTree.from_dict({"/": root, **groups(record), "cgmh": _own(history, record)})
    encoding = {
        node.path: {name: _encoding(array) for name, array in node.data_vars.items()}
        for node in tree.children.values()
    }
    return with_checksum(bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding)))


def _encoding(array: xr.DataArray) -> dict[str, Any]:
    """Compressed, and with checksums. HDF5 does neither to strings, so they are stored as bytes."""
    return {"zlib": True, "fletcher32": True} | ({"dtype": "S1"} if array.dtype == object else {})


def _own(history: History, record: Record) -> xr.Dataset:
    """What `read_run` needs besides ArviZ's groups."""
    at = history.checkpoint
    width = max(map(row_length, record.sentences))
    zero = np.zeros(at.chains, np.int32)
    progress = {
        "taken": at.taken,
        "sampled": at.sampled,
        "anneal_steps": at.schedule.anneal_steps,
        "seconds": at.seconds,
        "model_calls": history.model_calls,
        "tokens": history.tokens,
        "interrupted": history.interrupted,
        "source": history.source,
        "answers": record.answers,
    }

    def by_kind(counts: Counts) -> tuple[Any, ...]:
        return ("chain", "kind"), np.stack([counts.get(move, zero) for move in record.proposed], -1)

    optional: dict[str, Any] = {
        _ADAPTED + name: ((f"{name}_row", f"{name}_column"), array)
        for name, array in history.adapted.items()
    }
    if history.lexicon.added:
        added = [e if isinstance(e, str) else [e.string, e.tokens] for e in history.lexicon.added]
        optional["added_entries"] = (
            "added_byte",
            np.frombuffer(json.dumps(added).encode(), np.uint8),
        )
    if earlier := history.earlier:
        content = _content(earlier, earlier.record(lambda _: []))  # it has all its scores
        optional["earlier_run"] = "earlier_byte", np.frombuffer(content, np.uint8)
    return xr.Dataset(
        {
            **optional,
            "lexicon": ("word", np.array(history.lexicon.words[1:], object)),
            "words": (("sentence", "place"), history.lexicon.encode(record.sentences, width)),
            "scores": (("sentence", "factor"), np.stack([*record.scores.values()], -1)),
            "start": ("chain", record.starts),
            "state_words": (("row", "slot"), np.asarray(at.state.position)),
            "state_log_density": ("row", np.asarray(at.state.log_density)),
            "pending_tries": by_kind(at.proposed),
            "pending_changes": by_kind(at.accepted),
        },
        attrs={"progress": json.dumps(progress)},
    )


def read_run(path: FilePath) -> History:
    foreign = InputError(f"{path} is not a run; give a file from --save-run or run.save")
    if not _HDF5.startswith(read_bytes(path, len(_HDF5))):
        raise foreign
    content = read_bytes(path)
    try:
        check_bytes(content)
        # Not by h5netcdf: if it fails on the root group, its finalizer prints a traceback.
        with h5py.File(io.BytesIO(content)) as file:
            found = dict(file.attrs).get("cgmh_format")
        if found is None:
            raise foreign
        if (number := found.item()) > FORMAT:
            raise InputError(
                f"{path} has format {number}, from a newer cgmh, "
                f"and this one reads up to {FORMAT}; upgrade cgmh"
            )
        return _history(content)
    except InputError:
        raise
    except Exception as error:  # a damaged file can raise almost anything
        raise InputError(
            f"{path} is truncated or damaged ({first_line(error)}); copy or save it again"
        ) from error


def _history(content: bytes) -> History:
    with xr.open_datatree(io.BytesIO(content), engine="h5netcdf", phony_dims="access") as opened:
        tree: Any = opened.load()
    own, stats = tree["cgmh"], tree["sample_stats"]
    settings, progress = json.loads(tree.attrs["settings"]), json.loads(own.attrs["progress"])
    check_parts(tree, settings, progress)
    lexicon = Lexicon(own["lexicon"].values.tolist())
    lexicon.add(own["added_words"].values.tolist() if "added_words" in own else ())  # format 1
    if "added_entries" in own:
        added = json.loads(own["added_entries"].values.tobytes())
        lexicon.add(entry if isinstance(entry, str) else Text(*entry) for entry in added)
    sentences = lexicon.decode(own["words"].values)
    lexicon.decode(own["state_words"].values)  # fails on a number that no word has
    factors = tree["posterior"]["factor"].values.tolist()

    def by_move(array: xr.DataArray) -> Counts:
        kinds = stats["kind"].values.tolist()
        return dict(zip(kinds, np.moveaxis(array.values, -1, 0), strict=True))

    schedule = Schedule(
        **{name: settings[name] for name in ("steps", "warmup", "thin", "seed")},
        anneal=settings["anneal"] and tuple(settings["anneal"]),
        anneal_steps=progress["anneal_steps"],
    )
    values = own["state_log_density"].values
    checkpoint = Checkpoint(
        schedule,
        State(own["state_words"].values, values, np.ones_like(values)),
        settings["chains"],
        by_move(own["pending_tries"]),
        by_move(own["pending_changes"]),
        progress["taken"],
        progress["sampled"],
        progress["seconds"],
    )
    draws = Draws(
        lexicon.encode(sentences, settings["max_length"])[stats["sentence"].values],
        tree["posterior"]["log_density"].values,
        by_move(stats["tries"]),
        by_move(stats["changes"]),
    )
    rows = (dict(zip(factors, row, strict=True)) for row in own["scores"].values.tolist())
    return History(
        lexicon,
        [sentences[number] for number in own["start"].values],
        checkpoint,
        draws,
        about={name: value for name, value in settings.items() if name not in _OF_THE_SCHEDULE},
        source=tuple(progress["source"]),
        answers=[sentences[number] for number in progress["answers"]],
        scores=dict(zip(sentences, rows, strict=True)),
        model_calls=progress["model_calls"],
        tokens=progress.get("tokens", 0),
        interrupted=progress["interrupted"],
        adapted={
            name.removeprefix(_ADAPTED): array.values
            for name, array in own.data_vars.items()
            if name.startswith(_ADAPTED)
        },
        earlier=_history(own["earlier_run"].values.tobytes()) if "earlier_run" in own else None,
    )
