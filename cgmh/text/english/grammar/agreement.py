"""Whether a verb has the number of its subject."""

from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import members, stem_of
from cgmh.text.words import Words

_PLURAL = members("we you they these those many both")
_SINGULAR = members("he she it this each one either neither")


def agreement(words: Words, verb: int) -> int:
    """1 if it has, −1 if it has not, and 0 where the parse does not say."""
    tree = parse(words)
    main = tree[verb].head if tree[verb].dep.startswith("aux") else verb
    if (subject := tree[main].subject) is None:
        return 0
    noun, tag = words[subject].lower(), tree[subject].tag
    plural = noun in _PLURAL or tag == "NNS" or bool(tree.children(subject, "conj"))
    if not (plural or noun in _SINGULAR or tag in ("NN", "NNP", "VBG")):
        return 0
    return 1 if stem_of(words[verb]).endswith("s") != plural else -1
