"""N-gram models as other tools write them."""

import bz2
import gzip
import lzma
import sys

import equinox as eqx
import numpy as np
import pytest
from backports import zstd
from conftest import TINY

import cgmh
from cgmh.lm.ngram import stored

BACKENDS = pytest.mark.parametrize("backend", ["jax", "kenlm"])
COMPRESSED = pytest.mark.parametrize(
    ("name", "library"),
    [("m.arpa.bz2", bz2), ("m.xz", lzma), ("m", gzip), ("m.arpa", bz2), ("m.zst", zstd)],
)


@BACKENDS
@COMPRESSED
def test_a_compressed_model_is_the_plain_one(name, library, backend, tmp_path, tiny):
    (tmp_path / name).write_bytes(library.compress(TINY.read_bytes()))
    lm = cgmh.load_lm(tmp_path / name, backend=backend)
    assert lm.words == tiny.words
    assert lm.score("A dog ran.") == pytest.approx(tiny.score("A dog ran."), abs=1e-4)


@BACKENDS
@COMPRESSED
@pytest.mark.parametrize("damage", [b"", b"\xff" * 5000], ids=["cut", "overwritten"])
def test_a_damaged_stream_gets_one_line(name, library, backend, damage, tmp_path):
    (tmp_path / name).write_bytes(library.compress(TINY.read_bytes())[:3000] + damage)
    with pytest.raises(cgmh.ModelError, match="copy it again") as caught:
        cgmh.load_lm(tmp_path / name, backend=backend)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "kind"), [(b"PK\x03\x04\0", "zip"), (b'\x88\0\0\0\0\0\0\0{"a"', "weights")]
)
def test_another_kind_of_file_is_named(content, kind, tmp_path):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(cgmh.ModelError, match=f"{kind}.*model's folder"):
        cgmh.load_lm(tmp_path / "model")


@BACKENDS
@pytest.mark.parametrize("heading", [b"iARPA\n", b"qARPA 2 256 256\n", b"blmt 3 1 2\n\0"])
def test_irstlm_s_own_formats_are_refused(heading, backend, tmp_path):
    (tmp_path / "m.ilm").write_bytes(heading + TINY.read_bytes())
    with pytest.raises(cgmh.ModelError, match=r"compile-lm --text=yes \S+m\.ilm model\.arpa"):
        cgmh.load_lm(tmp_path / "m.ilm", backend=backend)


def in_one_case(case, folder):
    (folder / "corpus.txt").write_text(case(TINY.with_name("tiny-corpus.txt").read_text()))
    cgmh.train_ngram(folder / "corpus.txt", folder / "m.arpa", order=3)
    return folder / "m.arpa"


@BACKENDS
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_a_model_in_one_case_reads_any(case, backend, tmp_path):
    lm, words = cgmh.load_lm(in_one_case(case, tmp_path), backend=backend), ("The", "dog", "RAN")
    assert all(map(lm.knows, words))
    assert not lm.knows("zebra")
    typed, own = lm.log_probs([words, tuple(map(case, words))])
    assert typed == own


def test_keywords_are_matched_among_capitals(tmp_path):
    lm = cgmh.load_lm(in_one_case(str.upper, tmp_path))
    (sentence,) = cgmh.keywords_to_sentence(["dog", "Park"], lm=lm, seed=0).sentences
    assert {"DOG", "PARK"} <= set(sentence.words) <= set(lm.words)
    target = cgmh.Target(lm, cgmh.Keywords(["run"], inflect=True))
    assert target.explain("THE DOG RAN.")["keywords"] == 0


def test_a_kept_term_is_matched_among_capitals(tmp_path, offline):
    lm, text = cgmh.load_lm(in_one_case(str.upper, tmp_path)), "A storm hit the coast at night."
    assert "coast" in cgmh.paraphrase(text, lm=lm, keep=["coast"], seed=0).text.lower()


def test_two_spellings_of_a_word_are_sampled_exactly(toy):
    assert toy.knows("A")
    target = cgmh.Target(toy)
    found = cgmh.check_kernel(
        cgmh.MultipleTry(), target, words=["a", "A", "b"], max_length=2, seed=0
    )
    assert found.passed, found


def test_only_what_needs_kenlm_says_that_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "kenlm", None)
    assert np.isfinite(cgmh.load_lm(TINY).score("A dog ran."))
    with pytest.raises(cgmh.ModelError, match="needs the kenlm package"):
        cgmh.load_lm(TINY, backend="kenlm")


def test_an_ngram_model_says_that_it_keeps_its_dtype():
    with pytest.warns(UserWarning, match="stays in float32"):
        cgmh.load_lm(TINY, dtype="bfloat16")


def test_a_large_file_is_read_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("CGMH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(stored, "_LARGE", 0)
    reads, read = [], stored.read_arpa
    monkeypatch.setattr(stored, "read_arpa", lambda path: reads.append(path) or read(path))
    (path := tmp_path / "lm.arpa").write_bytes(TINY.read_bytes())
    fresh, (vocabulary, tables) = stored._made(path), [stored.read_tables(path) for _ in "ab"][1]
    assert (len(reads), vocabulary) == (2, fresh[0])
    assert eqx.tree_equal(tables, fresh[1])
    path.write_bytes(TINY.read_bytes().replace(b"storm", b"squall"))
    assert "squall" in cgmh.load_lm(path).words
