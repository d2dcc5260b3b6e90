"""What the compiler knows of `lbj.text`, `lbj.linkage` and `lbj.rules`, without importing them."""

from typing import NamedTuple

from lbjc.syntax.nodes import Kind, ReturnType, Shape


class Signature(NamedTuple):
    returns: ReturnType
    # What it takes, in words and by example.
    wanted: str
    example: tuple[str, ...]
    has_lengths: bool = False
    takes_token: bool = False
    takes_pair: bool = False
    takes_span: bool = False
    # The values of one more argument, which may be left out.
    options: tuple[str, ...] = ()


_ONE, _SEVERAL = ReturnType(Kind.DISCRETE), ReturnType(Kind.DISCRETE, Shape.NAMED)
_RANGE = "a string, and then the least and the greatest length, as whole numbers from 1"

_OF_TEXT = {
    **dict.fromkeys(["Word", "Lower", "Shape"], Signature(_ONE, "one string", ("t.form",))),
    **dict.fromkeys(["Prefixes", "Suffixes"], Signature(_SEVERAL, _RANGE, ("t.form", "1", "3"), has_lengths=True)),
    "NGrams": Signature(_SEVERAL, _RANGE, ("r['text']", "1", "2"), has_lengths=True),
    "CharNGrams": Signature(_SEVERAL, _RANGE, ("r['text']", "3", "5"), has_lengths=True),
    "Lookup": Signature(_ONE, "a string and a mapping", ("t.form", "CLUSTERS")),
    "Embedding": Signature(
        ReturnType(Kind.REAL, Shape.NAMED),
        """a string or a token, a model's name or Path, and optionally "onnx", "int8" or "static\"""",
        ("r['text']", "MODEL"),
        options=("onnx", "int8", "static"),
    ),
    "Listed": Signature(_SEVERAL, "a token and its phrases", ("t", "CITIES"), takes_token=True),
    "Matches": Signature(_SEVERAL, "a token and a mapping of patterns", ("t", "PATTERNS"), takes_token=True),
    "Gap": Signature(_ONE, "one token", ("t",), takes_token=True),
    "Length": Signature(_ONE, "one span", ("sp",), takes_span=True),
    **dict.fromkeys(["Distance", "Order"], Signature(_ONE, "one pair of tokens or of spans", ("p",), takes_pair=True)),
}
_FIELD = "a pair and a field, which is a key, a list of keys or a function"
CLASSIFIERS = {
    **_OF_TEXT,
    "Similarity": Signature(ReturnType(Kind.REAL, Shape.NAMED), _FIELD, ("p", "'name'"), takes_pair=True),
}
# What follows `@`, and what each takes. The shape of a tagger's rules depends only on the sentence's length.
CHAIN, _PAIRS = "Chain", ("a classifier", "its pairs")
TAGGER_RULES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["Chain", "BIO"], ("a classifier", "a sentence")),
    "Patterns": ("a classifier", "a sentence", "a mapping of patterns"),
}
_STRUCTURES = {
    **dict.fromkeys(["Matching", "Clusters", "Tree"], _PAIRS),
    **dict.fromkeys(["Disjoint", "Nested"], ("a classifier", "its spans")),
    "Connects": (*_PAIRS, "a classifier", "its links"),
}
RULES: dict[str, tuple[str, ...]] = {**TAGGER_RULES, **_STRUCTURES}
LINKAGE = "lbj.linkage"
# The public names of each module.
MODULES = {
    "lbj.text": frozenset({*_OF_TEXT, *TAGGER_RULES, "candidates", "spans"}),
    LINKAGE: frozenset({"Similarity", "similar_pairs"}),
    "lbj.rules": frozenset(_STRUCTURES),
}
MODULE_OF = {name: module for module, names in MODULES.items() for name in names}
NAMES = frozenset(MODULE_OF)


def example_of(name: str) -> str:
    return f"{name}({', '.join(CLASSIFIERS[name].example)})"
