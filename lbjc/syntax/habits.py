"""What a newcomer meant by a line that does not parse."""

import re

from lbjc.diagnostics.source import Span

# The fault's place is written as a NUL, which no spec holds. The first pattern that the line matches wins.
_OUTSIDE_PYTHON = {
    r"^\s*\0(?:def|class|async|@|for|if)\b": "Python goes inside `python { ... }`",
    r"^\s*\0(\w+)\s*(?::[^=]*)?=": r"write `param \1 = ...`, or put it inside `python { ... }`",
    r"^\s*\0[\"']": "a docstring is written `/** ... */`, and a comment starts with `#`",
    r"^\s*\0(?:str|int|bool|String|boolean)\s+\w+\s*\(": "the return type of a label or a word is `discrete`",
    r"^\s*\0(?:float|double)\s+\w+\s*\(": "the return type of a number is `real`",
    r"\bexpect\s+[\w.]+\s*\0[<>=!]": "put brackets round the condition, as in `expect (accuracy >= 0.9)`",
    r"^\s*\0testFrom\b": "an inference's `testFrom` goes inside its braces",
    r"^\s*(param|table)\s+(\w+)\s*\0:": r"write `\1 \2 = ...`, with no type",
    r"^\s*inference\s+(\w+)\s*\0\(([^()]*)\)": r"write `inference \1 head \2 { ... }`",
    r"\blearn\s+\0?[\"']|\blearn\s+\w+\0[.\[]": 'a labeler is a classifier, or a body such as `{ return x["label"] }`',
    r"\blearn\s+\w+\s+\0with\b": "features follow `using`; `with` names the algorithm",
    r"\busing\s+\0\[|\busing\b[\w\s,]*\0(?:\+|and\b)": "join features with `,`, as in `using Words, Bigrams`",
    r"\d\s+\0(?:epochs?|iterations?|passes)\b|\brounds\s*\0?=|\0rounds\s*=?\s*\d": "write `from DATA 10 rounds`",
    r"<-\s*(?:[\w.]+\s*\0[\[+*/%-]|\0(?:[\"'\d]|return\b|lambda\b)|(?:return|lambda)\s+\0)": (
        "Python goes in braces: `<- { return ... }`"
    ),
}
_INSIDE_PYTHON = {
    r"\bs[ae]n[cs]es?(?:_?all)?\b(?<!\bsense)(?<!\bsenseall)\s+\0?\w": "did you mean `sense` or `senseall`?",
    r"\0?\bimplies\b": "write `=>` for implies",
    r"\0?\biff\b": "write `<=>` for if and only if",
}


def hint_outside_python(place: Span) -> str | None:
    return _hint(_OUTSIDE_PYTHON, place)


def hint_inside_python(place: Span) -> str | None:
    return _hint(_INSIDE_PYTHON, place)


def _hint(habits: dict[str, str], place: Span) -> str | None:
    line, column = place.source.lines[place.line - 1], place.column - 1
    marked = f"{line[max(0, column - 200) : column]}\0{line[column : column + 200]}"
    return next((match.expand(hint) for pattern, hint in habits.items() if (match := re.search(pattern, marked))), None)
