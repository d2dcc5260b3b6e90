"""Sentences with entities and relations, from JSON: a list of {tokens, tags, relations}."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path


@dataclass(eq=False, slots=True, repr=False)
class Mention:
    sentence: Sentence
    start: int
    end: int
    number: int
    gold: str | None

    @property
    def words(self) -> list[str]:
        return self.sentence.words[self.start : self.end]

    def __repr__(self) -> str:
        return repr(" ".join(self.words))


@dataclass(eq=False, slots=True)
class Pair:
    first: Mention
    second: Mention
    gold: str | None = None


class Sentence:
    """Every ordered pair of its mentions is a candidate for a relation."""

    def __init__(self, words: list[str], spans: list[tuple[int, int, str | None]]) -> None:
        self.words, self.lowered = words, [word.lower() for word in words]
        self.mentions = [Mention(self, start, end, number, gold) for number, (start, end, gold) in enumerate(spans)]
        self.pairs = [Pair(first, second) for first, second in permutations(self.mentions, 2)]

    def __repr__(self) -> str:
        return repr(" ".join(self.words))


def read_sentences(path: Path) -> Iterator[Sentence]:
    """The tags are BILOU, and a relation's head and tail count mentions."""
    for record in json.loads(path.read_text(encoding="utf-8")):
        starts = [index for index, tag in enumerate(record["tags"]) if tag[0] in "BU"]
        ends = [(index + 1, tag[2:]) for index, tag in enumerate(record["tags"]) if tag[0] in "LU"]
        sentence = Sentence(record["tokens"], [(start, *end) for start, end in zip(starts, ends, strict=True)])
        golds = {(relation["head"], relation["tail"]): relation["type"] for relation in record["relations"]}
        for pair in sentence.pairs:
            pair.gold = golds.get((pair.first.number, pair.second.number), "none")
        yield sentence
