"""What hints that a summary keeps a word: its kind, and its place in the sentence and the tree."""

import math

from cgmh.text.english.compression.clauses import Clause
from cgmh.text.english.compression.tree import Tree
from cgmh.text.english.word_classes import commonness, is_content_word

Cues = dict[str, float]

_DEEPEST = 6
_LEAD = 8  # words, over which the value of coming early fades


def word_cues(tree: Tree, clauses: list[Clause], nearness: list[float]) -> dict[int, Cues]:
    """`nearness` is the cosine of each word to the sentence, in an embedding."""
    main = next((c for c in clauses if tree.deps[c.root] == "ccomp"), clauses[0])
    above = {*tree.ancestors(main.root)}
    found = {}
    for rank, at in enumerate(tree.nodes):
        word, node, dep = tree.words[at], tree.parse[at], tree.deps[at]
        path = [n for n in tree.ancestors(at) if n not in above]
        place = sum(n < at for n in main.nodes) if at in main.nodes else rank
        content = is_content_word(word)
        subtree = [nearness[n] for n in tree.subtree(at)]
        cues = {
            "content": content,
            "nearness": content * nearness[at],
            "nearest below": max(subtree),
            "nearest in phrase": max(nearness[n] for n in tree.subtree(path[:2][-1]))
            if path
            else 0,
            "rarity": content * min(max(6 - commonness(word), 0), 3) / 3,
            "early": math.exp(-place / _LEAD),
            "place": rank / len(tree.nodes),
            "length": math.log(len(tree.nodes) / 20),
            "size": math.log(len(subtree)),
            "repeated": content and tree.lemma(at) in map(tree.lemma, tree.nodes[:rank]),
            "outside the report": at not in main.nodes,
            "main verb": at == main.root,
            "set off": any(map(tree.is_set_off, path)),
            "before the verb": at < main.root,
            "prepositions": sum(tree.deps[n] == "prep" for n in path),
            "earlier siblings": sum(
                tree.heads[n] < other < n for n in path for other in tree.children(tree.heads[n])
            ),
            f"depth {min(len(path), _DEEPEST)}": 1,
            f"tag {node.tag}": 1,
            f"as {dep}": 1,
            f"entity {tree.kind(at)}": 1,
            f"as {dep} in {tree.kind(at)}": 1,
        }
        if path:
            cues[
                f"{tree.deps[path[-1]]} of the clause, {'before' if at < main.root else 'after'}"
            ] = 1
        for n in path:
            cues[f"under {tree.deps[n]}"] = 1
        if governing := next((n for n in path if tree.deps[n] in ("prep", "advcl")), None):
            opener = tree.subtree(governing)[0]
            cues[f"after {'' if is_content_word(tree.words[opener]) else tree.stem(opener)}"] = 1
            nouns = tree.children(governing, "pobj")
            cues[f"about {tree.kind(nouns[0]) if nouns else ''}"] = 1
        found[at] = {name: float(value) for name, value in cues.items() if value}
    return found
