"""Random feature expressions, each with a plain Python function that gives its features' names."""

import json
import re
import unicodedata
from typing import NamedTuple

import regex

HEADER = """
from lbj.data import Sentence, Token, tokens
from lbj.text import *

param CLUSTERS = {"the": "01", "Straße": 7, "東京": True, "a": None}
param PLACES = ["new york", "York City", ("the",), "東京 the the"]
python { SENTENCES = [] }

discrete% Letters(str w) cached <- { senseall list(w[:2]) }
discrete Size(str w) <- { return len(w) or None }
real Weight(str w) cached <- { return len(w) / 4 }
discrete% Ends(str w) <- Suffixes(w, 1, 2), Shape(w) && Word
discrete Place(Token t) <- { return t.index % 2 }
discrete% Near(Token t) <- Lower(t.form) at -1, Place
"""
WORDS = ["the", "The", "a", "New", "York", "new", "york", "City", "東京", "Straße", "İstanbul", "ΟΔΥΣΣΕΥΣ", "हिन्दी"]
WORDS += ["مرحبا", "Covid-19", "x_y", "٣٤", "½", "ǅungla", "", " ", "e\u0301te\u0301", "👩‍🔬!", "a:b=(c)", '"&']
WORDS += ["\ud800", "\0", "It's 2 A.M., isn't it?", "long" * 20]
CLUSTERS = {"the": "01", "Straße": "7", "東京": "true"}
PLACES = [["new", "york"], ["york", "city"], ["the"], ["東京", "the", "the"]]
PARTS = {
    "t.form": lambda t: t.form,
    "t.note": lambda t: t.note,
    "t.form.upper()": lambda t: t.form.upper(),
    "t.next and t.next.form": lambda t: t.next and t.next.form,
}


class Expression(NamedTuple):
    text: str
    # What names its edge.
    label: str
    # From a token to a list of names and strengths.
    features: object


def quoted(text):
    return json.dumps(text, ensure_ascii=False) if re.search(r'[:=()&"]', text) else text


def shape(word):
    kept = (each for each in word if not unicodedata.category(each).startswith("M"))
    marks = ("X" if c.isupper() or c.istitle() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in kept)
    return re.sub(r"(?s)(.)\1+", r"\1", "".join(marks))


def runs(items, low, high):
    return [items[start : start + size] for size in range(low, high + 1) for start in range(len(items) - size + 1)]


def words(text):
    return re.findall(r"[東京]|(?:(?![東京])[\w\u093e-\u094d])+", lower(text))


def spellings(text):
    return [regex.findall(r"\X", word) for word in re.findall(r"[\w\u093e-\u094d]+", lower(text))]


def composed(text):
    return unicodedata.normalize("NFC", text)


def lower(text):
    return composed(text).replace("İ", "i").lower()


def values(*texts):
    return [("=" + quoted(text), 1) for text in texts if text is not None]


def names(texts):
    return [(":" + quoted(text), 1) for text in texts]


ONE = {
    "Word": lambda w: values(composed(w)),
    "Lower": lambda w: values(lower(w)),
    "Shape": lambda w: values(shape(w)),
    "Letters": lambda w: names(w[:2]),
    "Size": lambda w: values(str(len(w)) if w else None),
    "Weight": lambda w: [("", len(w) / 4)],
    "Ends": lambda w: [
        *((f"(Suffixes{end})", 1) for end, _ in RANGED["Suffixes"](w, 1, 2)),
        (f"(Shape={quoted(shape(w))} & Word={quoted(composed(w))})", 1),
    ],
}
RANGED = {
    "Prefixes": lambda w, low, high: names(composed(w)[:n] for n in range(low, min(high, len(composed(w))) + 1)),
    "Suffixes": lambda w, low, high: names(composed(w)[-n:] for n in range(low, min(high, len(composed(w))) + 1)),
    "NGrams": lambda w, low, high: names(map(" ".join, runs(words(w), low, high))),
    "CharNGrams": lambda w, low, high: names(
        "".join(run) for word in spellings(w) for run in runs(["<", *word, ">"], low, high)
    ),
}


def applied(name, part, function, more="", shown=""):
    label = f"{name}({quoted(part + shown)})"

    def features(t):
        word = PARTS[part](t)
        return [] if word is None else [(label + rest, strength) for rest, strength in function(word)]

    return Expression(f"{name}({part}{more})", label, features)


def listed(t):
    forms = [each.form.lower() for each in t.sentence]
    starts = [
        start
        for phrase in PLACES
        for start in range(t.index + 1)
        if forms[start : start + len(phrase)] == phrase and start + len(phrase) > t.index
    ]
    return [(f"Listed(t, PLACES):{each}", 1) for each in {"begins" if n == t.index else "continues" for n in starts}]


def shifted(inner, offsets):
    def features(t):
        found = []
        for offset in offsets:
            if 0 <= t.index + offset < len(t.sentence):
                found += [(f"at:{offset}({name})", n) for name, n in inner.features(t.sentence[t.index + offset])]
            else:
                found.append((f"at:{offset}({inner.label})=edge", 1))
        return found

    written = offsets[0] if len(offsets) == 1 else tuple(offsets)
    return Expression(f"{inner.text} at {written}", f"at:{','.join(map(str, offsets))}({inner.label})", features)


def both(left, right):
    return Expression(
        f"({left.text}, {right.text})", f"{left.label}, {right.label}", lambda t: left.features(t) + right.features(t)
    )


def paired(left, right):
    def features(t):
        return [(f"{a} & {b}", m * n) for a, m in left.features(t) for b, n in right.features(t)]

    return Expression(f"({left.text} && {right.text})", f"{left.label} & {right.label}", features)


PLACE = Expression("Place", "Place", lambda t: [(f"Place={t.index % 2}", 1)])
NEAR = Expression("Near", "Near", both(shifted(applied("Lower", "t.form", ONE["Lower"]), [-1]), PLACE).features)


def random_expression(chance, depth):
    roll, part = chance.random(), chance.choice([*PARTS, "t.form"])
    if depth and roll < 0.85:
        first, second = (random_expression(chance, depth - 1) for _ in range(2))
        if roll < 0.35:
            return shifted(first, chance.sample(range(-2, 3), chance.randint(1, 2)))
        return both(first, second) if roll < 0.65 else paired(first, second)
    name = chance.choice([*ONE, *RANGED, "Word", "Lookup", "Listed", "Place", "Near"])
    if name in RANGED:
        low, high = sorted(chance.choices(range(1, 5), k=2))
        return applied(name, part, lambda w: RANGED[name](w, low, high), f", {low}, {high}")
    if name == "Lookup":
        return applied(name, part, lambda w: values(CLUSTERS.get(w)), ", CLUSTERS", ", CLUSTERS")
    others = {"Listed": Expression("Listed(t, PLACES)", "Listed(t, PLACES)", listed), "Place": PLACE, "Near": NEAR}
    return others.get(name) or applied(name, part, ONE[name])
