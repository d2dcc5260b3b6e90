"""Parsed sentences, their predicates, and the phrases that may be their arguments.

A file has a word on each line and blank lines between sentences. The columns are the word, its lemma, its tag, its
part of the tree, "-" unless it is a predicate, and then a column of bracketed roles for each predicate.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

NOUNS = {"NN", "NNS", "NNP", "NNPS", "PRP", "NML", "NX"}
VERBS = {"VB", "VBD", "VBG", "VBN", "VBP", "VBZ"}
PUNCTUATION = {",", ".", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "NFP"}

# For each kind of phrase: whether to search its children from the right, and the labels to look for, best first.
HEAD_RULES = {
    **dict.fromkeys(["NP", "NML", "NX", "WHNP"], (True, [NOUNS])),
    **dict.fromkeys(["S", "SQ", "SINV"], (False, [{"VP"}, VERBS, {"S", "SQ", "ADJP"}])),
    **dict.fromkeys(["PP", "WHPP"], (False, [{"IN", "TO"}, {"PP", "VBG", "VBN"}])),
    "VP": (False, [{"TO"}, VERBS, {"VP"}]),
    "ADJP": (False, [{"JJ", "JJR", "JJS", "VBN", "VBG"}, {"ADJP"}]),
    "ADVP": (True, [{"RB", "RBR", "RBS"}]),
}


@dataclass(eq=False, slots=True, repr=False)
class Node:
    """A phrase, or a word with its tag as the label. `head` is a word's index, and `end` is exclusive."""

    label: str
    start: int
    end: int = 0
    head: int = 0
    parent: Node | None = None
    children: list[Node] = field(default_factory=list)


@dataclass(eq=False, slots=True, repr=False)
class Candidate:
    """`path` has the phrases from the predicate up to it. `rivals` counts the candidate NPs between the two."""

    predicate: Predicate
    node: Node
    path: tuple[str, ...]
    rivals: int
    number: int = 0
    gold: str | None = None

    @property
    def span(self) -> tuple[int, int]:
        return self.node.start, self.node.end

    def __repr__(self) -> str:
        return repr(" ".join(self.predicate.sentence.words[self.node.start : self.node.end]))


class Predicate:
    """`gold` maps each argument's span to its role, even if no candidate has that span. It is None if unlabelled."""

    def __init__(self, sentence: Sentence, index: int, gold: dict[tuple[int, int], str] | None) -> None:
        self.sentence, self.index, self.gold = sentence, index, gold
        self.node, self.lemma = sentence.leaves[index], sentence.lemmas[index]
        self.candidates = sorted(self._candidates(), key=lambda c: (c.node.start, -c.node.end))
        for number, candidate in enumerate(self.candidates):
            candidate.number = number
            candidate.gold = None if gold is None else gold.get(candidate.span, "none")

    def _candidates(self) -> Iterator[Candidate]:
        """The sisters of the predicate and of each phrase above it.

        The head of a verb's object is one too, since in "take a look" the argument of the light verb is "look".
        """
        node, above, rivals_before = self.node, (), 0
        while parent := node.parent:
            above += (parent.label,)
            place = parent.children.index(node)
            for sister in reversed(parent.children[:place]):
                if sister.label not in PUNCTUATION:
                    yield Candidate(self, sister, above, rivals_before)
                    rivals_before += sister.label == "NP"
            rivals_after = 0
            for sister in parent.children[place + 1 :]:
                if sister.label not in PUNCTUATION:
                    yield Candidate(self, sister, above, rivals_after)
                    if node.label in VERBS and sister.label == "NP" and sister.end - sister.start > 1:
                        yield Candidate(self, self.sentence.leaves[sister.head], (*above, "object"), rivals_after)
                    rivals_after += sister.label == "NP"
            node = parent

    def __repr__(self) -> str:
        return repr(self.sentence.words[self.index])


class Sentence:
    def __init__(self, lines: list[str]) -> None:
        rows = [line.split() for line in lines]
        self.words, lemmas, self.tags, tree, marks, *roles = zip(*rows, strict=True)
        self.lowered, self.lemmas = [word.lower() for word in self.words], [lemma.lower() for lemma in lemmas]
        self.leaves = read_tree(self.tags, tree)
        places = [index for index, mark in enumerate(marks) if mark != "-"]
        golds = map(read_roles, roles) if roles and places else [None] * len(places)
        self.predicates = [Predicate(self, index, gold) for index, gold in zip(places, golds, strict=True)]


def find_head(phrase: Node) -> int:
    from_right, choices = HEAD_RULES.get(phrase.label, (False, []))
    children = phrase.children[::-1] if from_right else phrase.children
    for labels in choices:
        for child in children:
            if child.label in labels:
                return child.head
    return next((child for child in phrase.children if child.children), children[0]).head


def read_tree(tags: tuple[str, ...], column: tuple[str, ...]) -> list[Node]:
    """Returns the leaves, from cells such as (S(NP* and *))."""
    leaves, phrase = [], None
    for index, (tag, cell) in enumerate(zip(tags, column, strict=True)):
        opening, closing = cell.split("*")
        for label in [*opening.split("(")[1:], tag]:
            node = Node(label, index, index + 1, index, phrase)
            if phrase:
                phrase.children.append(node)
            phrase = node
        leaves.append(phrase)
        phrase = phrase.parent
        for _ in closing:
            phrase.end, phrase.head = index + 1, find_head(phrase)
            phrase = phrase.parent
    return leaves


def read_roles(column: tuple[str, ...]) -> dict[tuple[int, int], str]:
    """The predicate's own spans, V and C-V, are no arguments."""
    roles = {}
    for index, cell in enumerate(column):
        if cell.startswith("("):
            start, role = index, cell.strip("(*)")
        if cell.endswith(")") and role not in ("V", "C-V"):
            roles[start, index + 1] = role
    return roles


def read_predicates(path: Path) -> Iterator[Predicate]:
    with path.open(encoding="utf-8") as file:
        for is_blank, lines in groupby(file, str.isspace):
            if not is_blank:
                yield from Sentence(list(lines)).predicates
