"""A sentence's parts of speech and dependency tree, from spaCy."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from cgmh.errors import ModelError, first_line
from cgmh.text.english.capitals import recased
from cgmh.text.english.word_classes import ABOUT
from cgmh.text.rendering import render, spaces
from cgmh.text.words import Words

PIPELINE = "en_core_web_sm"
_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass", "expl")


class Node(NamedTuple):
    """One word. A contraction or a hyphenated word has the labels of its part nearest the root."""

    tag: str = ""
    """From the Penn Treebank, such as VBZ."""
    pos: str = ""
    """From Universal Dependencies, such as VERB."""
    dep: str = ""
    """Its relation to its head, in ClearNLP's labels, such as nsubj."""
    head: int = -1
    """−1 for a root."""
    span: range = range(0)
    """The words of the phrase that it heads."""
    subject: int | None = None
    """The word that is its subject, which in "it's" is itself."""


class Parse:
    """The nodes of a sentence's words. Any place outside the sentence has a blank one."""

    def __init__(self, nodes: tuple[Node, ...]) -> None:
        self.nodes = nodes

    def __getitem__(self, at: int | None) -> Node:
        return self.nodes[at] if at is not None and 0 <= at < len(self.nodes) else Node()

    def children(self, at: int, *deps: str) -> list[int]:
        """Those with one of these relations, or else all."""
        own = (child for child, node in enumerate(self.nodes) if node.head == at)
        return [child for child in own if not deps or self[child].dep in deps]

    def ancestors(self, at: int) -> Iterator[int]:
        """The word itself, its head, and so on."""
        for _ in self.nodes:  # merging a word's parts can close a cycle
            if not 0 <= at < len(self.nodes):
                return
            yield at
            at = self[at].head


@lru_cache(maxsize=4096)
def parse(words: Words) -> Parse:
    shown = _unabbreviated(words)
    return _read(_spans(pipeline()(render(shown), disable=["ner"]), shown))


def parse_whole(words: Words) -> tuple[Parse, list[tuple[range, str]]]:
    """As one tree, and with its entities: names, dates and amounts, each with its kind.

    The parser leans on capitals, so in text that has none it is shown where they are likely.
    """
    nlp, words = pipeline(), _unabbreviated(words)
    shown = recased(words) if "".join(words).islower() else words
    doc = nlp.make_doc(render(shown))
    for token in doc[1:]:
        token.is_sent_start = False
    spans = _spans(nlp(doc), shown)
    entities = []
    for entity in doc.ents:
        inside = [at for at, span in enumerate(spans) if entity.start <= span.start < entity.end]
        entities += [(range(inside[0], inside[-1] + 1), entity.label_)] if inside else []
    return _read(spans), entities


def _unabbreviated(words: Words) -> Words:
    """The parser takes an abbreviation's dot for the sentence's end, and cuts its number loose."""
    return tuple(
        ("about" if word.lower() in ABOUT else word[:-1])
        if word[1:].endswith(".") and any(map(str.isdigit, following))
        else word
        for word, following in pairwise((*words, ""))
    )


def _spans(doc: Any, words: Words) -> list[Any]:
    """Each word's tokens."""
    ends = accumulate(len(gap + word) for gap, word in zip(spaces(words), words, strict=True))
    return [
        doc.char_span(end - len(word), end, alignment_mode="expand")
        for word, end in zip(words, ends, strict=True)
    ]


def _read(spans: list[Any]) -> Parse:
    owner = {token.i: at for at, span in reversed([*enumerate(spans)]) for token in span}

    def node(at: int, token: Any) -> Node:
        head = owner.get(token.head.i, at)
        inside = [at, *(owner.get(part.i, at) for part in token.subtree)]
        subject = next((owner.get(c.i) for c in token.children if c.dep_ in _SUBJECTS), None)
        span = range(min(inside), max(inside) + 1)
        return Node(token.tag_, token.pos_, token.dep_, -1 if head == at else head, span, subject)

    return Parse(tuple(node(at, span.root) for at, span in enumerate(spans)))


@cache
def pipeline() -> Any:
    """That of the folder or package in CGMH_PARSER; or the usual one, installed or from the hub."""
    import spacy

    name = os.environ.get("CGMH_PARSER") or (PIPELINE if find_spec(PIPELINE) else _downloaded())
    try:
        return spacy.load(name, exclude=["lemmatizer"])
    except (OSError, ValueError) as error:
        raise ModelError(
            f"cannot read {name} as a spaCy pipeline ({first_line(error)}); "
            "set CGMH_PARSER to an English pipeline's folder, or unset it"
        ) from error


def _downloaded() -> str:
    from huggingface_hub import snapshot_download

    from cgmh.downloads import retrying

    name = f"spacy/{PIPELINE}"
    for cached in (True, False):
        try:
            download = partial(
                snapshot_download, name, local_files_only=cached, ignore_patterns="*.whl"
            )
            return retrying(name, download)
        except Exception as error:  # the hub's client raises many kinds
            cause = first_line(error)
    raise ModelError(
        f"the parser {PIPELINE} is not installed, and could not be fetched ({cause}); "
        f"install it with `python -m spacy download {PIPELINE}`"
    )
