"""Documents with their mentions, from LitBank's files: NAME.txt, with a sentence on each line, and NAME.ann."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

# Each pronoun's person or gender.
PRONOUNS = {
    word: group
    for group, words in {
        "I": "i me my mine myself",
        "we": "we us our ours ourselves",
        "you": "you your yours yourself yourselves thou thee thy ye",
        "he": "he him his himself",
        "she": "she her hers herself",
        "it": "it its itself there here",
        "they": "they them their theirs themselves",
    }.items()
    for word in words.split()
}
GENDERS = {
    **dict.fromkeys("mr. mr sir lord man boy father son brother husband king uncle gentleman master".split(), "he"),  # noqa: SIM905
    **dict.fromkeys("mrs. mrs miss lady woman girl mother daughter sister wife queen aunt madame".split(), "she"),  # noqa: SIM905
}
AFTER_HEADS = {"of", "who", "whom", "whose", "which", "that", "in", "with", "at", "on", "from", "to", "where", ","}
WINDOW = 40


@dataclass(eq=False, repr=False)
class Mention:
    document: Document
    number: int
    sentence: int
    start: int
    end: int
    gold_type: str | None
    gold_entity: str | None

    def __post_init__(self) -> None:
        written = self.document.words[self.start : self.end]
        self.words = [word.lower() for word in written]
        self.text = " ".join(self.words)
        # There is no parse, so the head is taken to be the word before the first preposition or clause.
        place = next((at for at, word in enumerate(self.words[1:]) if word in AFTER_HEADS), len(written) - 1)
        self.head, self.pronoun = self.words[place], PRONOUNS.get(self.text)
        self.kind = self.pronoun or ("name" if written[place].istitle() else "noun")
        self.gender = self.pronoun or GENDERS.get(self.head) or GENDERS.get(self.words[0])
        self.quote = self.document.quotes[self.start]

    @cached_property
    def candidates(self) -> list[Pair]:
        """Its possible antecedents: the nearest mentions, and further ones that share its head."""
        earlier = self.document.mentions[: self.number]
        far = [each for each in earlier[:-WINDOW] if each.head == self.head]
        return [self.document.pair(each, self) for each in far[-3:] + earlier[-WINDOW:]]

    def __repr__(self) -> str:
        return repr(" ".join(self.document.words[self.start : self.end]))


@dataclass(eq=False, slots=True)
class Pair:
    first: Mention
    second: Mention

    @property
    def gold(self) -> bool | None:
        return None if self.first.gold_entity is None else self.first.gold_entity == self.second.gold_entity

    @property
    def is_nested(self) -> bool:
        return self.second.start < self.first.end


class Document:
    def __init__(
        self, sentences: list[list[str]], spans: Iterable[tuple[int, int, int, str | None, str | None]]
    ) -> None:
        """A span is its sentence, its start and end among all the words, and its gold type and entity if known."""
        self.words = [word for sentence in sentences for word in sentence]
        self.quotes = list(_quotations(self.words))
        ordered = sorted(spans, key=lambda span: (span[1], -span[2]))
        self.mentions = [Mention(self, number, *span) for number, span in enumerate(ordered)]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each is made once, since one object is one variable."""
        return [Pair(first, second) for second in self.mentions for first in self.mentions[: second.number]]

    def pair(self, one: Mention, other: Mention) -> Pair:
        earlier, later = sorted((one.number, other.number))
        return self.pairs[later * (later - 1) // 2 + earlier]

    def __repr__(self) -> str:
        return f"<{' '.join(self.words[:6])} ...>"


def _quotations(words: list[str]) -> Iterator[int]:
    """For each word, the number of the quotation that it is in, or 0."""
    count, is_inside = 0, False
    for word in words:
        if word in ("“", "”", '"'):
            is_inside = word == "“" or (word == '"' and not is_inside)
            count += is_inside
        yield count * is_inside


def read_document(path: Path) -> Document:
    sentences = [line.split(" ") for line in path.with_suffix(".txt").read_text(encoding="utf-8").splitlines()]
    starts = [0, *accumulate(map(len, sentences))]
    rows = [line.split("\t") for line in path.with_suffix(".ann").read_text(encoding="utf-8").splitlines()]
    entities = {row[1]: row[2] for row in rows if row[0] == "COREF"}
    spans = []
    for _, name, *places, _, kind, _ in (row for row in rows if row[0] == "MENTION"):
        first, start, last, end = map(int, places)
        spans.append((first, starts[first] + start, starts[last] + end + 1, kind, entities.get(name, name)))
    return Document(sentences, spans)


def read_documents(folder: Path, listing: Path) -> Iterator[Document]:
    """Those that the listing names, one on each line."""
    return (read_document(folder / name) for name in listing.read_text(encoding="utf-8").split())


def mentions(documents: Iterable[Document]) -> Iterator[Mention]:
    return (mention for document in documents for mention in document.mentions)


def nearest_pairs(documents: Iterable[Document]) -> Iterator[Pair]:
    """Each mention with its nearest true antecedent, and with all its false candidates."""
    for mention in mentions(documents):
        yield from [pair for pair in mention.candidates if pair.gold][-1:]
        yield from (pair for pair in mention.candidates if not pair.gold)


def sampled_pairs(documents: Iterable[Document], most: int) -> Iterator[Pair]:
    """An even sample of each document's pairs, for a classifier that will be asked about them all."""
    chance = random.Random(0)
    for document in documents:
        yield from chance.sample(document.pairs, min(most, len(document.pairs)))
