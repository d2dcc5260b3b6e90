"""What the compiler knows of `lbj.text`, without importing it."""

from typing import NamedTuple

from lbjc.syntax.nodes import Kind, ReturnType, Shape

MODULE = "lbj.text"


class Signature(NamedTuple):
    returns: ReturnType
    # What it takes, in words and by example.
    wanted: str
    example: tuple[str, ...]
    has_lengths: bool = False
    takes_token: bool = False


_ONE, _SEVERAL = ReturnType(Kind.DISCRETE), ReturnType(Kind.DISCRETE, Shape.NAMED)
_RANGE = "a string, and then the least and the greatest length, as whole numbers from 1"

CLASSIFIERS = {
    **dict.fromkeys(["Word", "Lower", "Shape"], Signature(_ONE, "one string", ("t.form",))),
    **dict.fromkeys(["Prefixes", "Suffixes"], Signature(_SEVERAL, _RANGE, ("t.form", "1", "3"), has_lengths=True)),
    "NGrams": Signature(_SEVERAL, _RANGE, ("r['text']", "1", "2"), has_lengths=True),
    "CharNGrams": Signature(_SEVERAL, _RANGE, ("r['text']", "3", "5"), has_lengths=True),
    "Lookup": Signature(_ONE, "a string and a mapping", ("t.form", "CLUSTERS")),
    "Embedding": Signature(
        ReturnType(Kind.REAL, Shape.NAMED), "a string or a token, and a model's name or Path", ("r['text']", "MODEL")
    ),
    "Listed": Signature(_SEVERAL, "a token and its phrases", ("t", "CITIES"), takes_token=True),
}
# What follows `@`. Each takes a classifier and a sentence.
FACTOR, RULES = "Chain", ("Chain", "BIO")
NAMES = frozenset({*CLASSIFIERS, *RULES, "spans"})


def example_of(name: str) -> str:
    return f"{name}({', '.join(CLASSIFIERS[name].example)})"
