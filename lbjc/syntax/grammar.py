"""Running textX, and putting its syntax errors in a programmer's words."""

from __future__ import annotations

import functools
import re
import string
import unicodedata
from importlib import resources
from typing import Any

import textx

from lbj._tools import DEEPEST_BRACKETS
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Diagnostic, Failure
from lbjc.diagnostics.source import Source, Span
from lbjc.syntax import keywords, scanner
from lbjc.syntax.habits import hint_outside_python
from lbjc.syntax.nesting import too_many_brackets
from lbjc.syntax.scanner import CLOSERS, WORD, Kind, is_in_name, scan, without_fields, without_marks

# What each of the grammar's regular expressions matches. Those left out only continue what came before.
_WORDS = {
    "Closer": "a closing bracket",
    "Cycles": "`cycles`",
    "Dotted": "a name",
    "EOF": "the end of the file",
    "Identifier": "a name",
    "ImportWords": "`import`",
    "Kind": "a return type",
    "Number": "a number",
    "Quoted": "a string",
    "Rounds": "`rounds`",
}
# Where this word may come, so may too many others to list. What to say was expected, and a hint.
_SUMMARIES = {
    "end": (["a clause", "`end`"], "`learn` takes clauses such as `from`, `with` and `testFrom`, then `end`"),
    "param": (["a declaration"], "start with a return type, or a word such as `import`, `param` or `constraint`"),
    "subjectto": (
        ["a clause", "`}`"],
        "an inference holds head finders, `subjectto`, `normalizedby`, `with`, `learn` and `testFrom`",
    ),
}
_EXPRESSION_GOES_ON = frozenset({*"*+-/%|:", "if", "or", "and"})
_KEYWORDS = ("subjectto", "normalizedby", *keywords.KINDS, "import", "rounds")
# textX parses only whole specs, so features are parsed as those of a factor.
_BEFORE_FEATURES = "factor F(T x) <- x using "
_FOUND = re.compile(rf"{WORD}|<-|[^ \t\r\n]")


def _placeholders() -> dict[str, str]:
    """For lbj.tx: the scanner's patterns, the sections of the keyword table, and the clauses of `learn` by form."""
    clauses = keywords.LEARN_CLAUSES | keywords.OBSOLETE_CLAUSES
    outside = keywords.KINDS | keywords.USING | clauses
    reserved = {word for word, keyword in outside.items() if isinstance(keyword, keywords.Reserved)}
    lists = vars(keywords) | {"RESERVED": sorted(reserved), "UNRESERVED_CLAUSES": sorted(clauses.keys() - reserved)}
    patterns = {name: "|".join(words) or "(?!)" for name, words in lists.items() if name.isupper()}
    patterns |= {name: pattern for name, pattern in vars(scanner).items() if name.isupper() and type(pattern) is str}
    fewest = {word: keyword.arguments[0] for word, keyword in clauses.items() if keyword.arguments}
    fewest |= dict.fromkeys(keywords.OBSOLETE_CLAUSES, 0)
    values = [word for word, keyword in clauses.items() if keyword.form == f"{word} EXPR" and word not in fewest]
    return {name: "(?:" + pattern.replace("/", r"\/") + ")" for name, pattern in patterns.items()} | {
        "VALUE_CLAUSE": " | ".join(map(repr, values)),
        "LIST_CLAUSE": " | ".join(rf"keyword=/{word}\b/" + " (arguments=Argument)?" * n for word, n in fewest.items()),
    }


@functools.cache
def _metamodel() -> Any:
    grammar = string.Template(resources.files(__package__).joinpath("lbj.tx").read_text(encoding="utf-8"))
    return textx.metamodel_from_str(grammar.substitute(_placeholders()), autokwd=True, auto_init_attributes=False)


# What textX's own tools find, through an entry point.
LANGUAGE = textx.LanguageDesc("lbj", "*.lbj", "Learned classifiers and the rules that their answers obey", _metamodel)


def parse_items(source: Source) -> list[Any]:
    """textX's objects for the items of a spec."""
    if "\0" in source.text:
        place = source.span(source.text.index("\0"))
        raise Failure(Problem.UNREADABLE_SPEC.at(place, reason="it holds a NUL character"))
    try:
        # Only offsets are read back. An empty file parses to a string.
        return list(getattr(_metamodel().model_from_str(without_marks(without_fields(source.text))), "items", []))
    except textx.TextXSyntaxError as error:
        raise Failure(_explained(source, error)) from None
    except RecursionError:
        raise too_many_brackets(source.span(_too_deep_at(source))) from None


def parse_features(span: Span) -> tuple[Any, int]:
    """textX's object for a feature expression, and what to add to its offsets to get those in the source."""
    text = _BEFORE_FEATURES + without_marks(without_fields(span.text))
    shift = span.start - len(_BEFORE_FEATURES)
    try:
        first, *others = _metamodel().model_from_str(text).items
    except textx.TextXSyntaxError as error:
        offset = sum(len(line) + 1 for line in text.split("\n")[: error.line - 1]) + error.col - 1
    except RecursionError:
        raise too_many_brackets(span) from None
    else:
        if not others:
            return first.features, shift
        offset = others[0]._tx_position  # noqa: SLF001
    found = _FOUND.search(span.source.text, max(min(offset + shift, span.end), span.start))
    assert found is not None
    place, hint = span.source.span(*found.span()), "write `penalty learn using Word(t.form), Length of t : F;`"
    raise Failure(Problem.SYNTAX.at(place, expected="features, and then `of`", found=_shown(found[0]), hint=hint))


def _too_deep_at(source: Source) -> int:
    return max(scan(source.text), key=lambda token: min(token.depth, DEEPEST_BRACKETS)).start


def _explained(source: Source, error: Any) -> Diagnostic:
    offset = min(source.line_span(error.line).start - source.line_span(error.line).column + error.col, len(source.text))
    literals = [rule.to_match for rule in error.expected_rules if _is_literal(rule)]
    named = [_WORDS[name] for rule in error.expected_rules if (name := rule.rule_name) in _WORDS]
    found = _FOUND.match(source.text, offset)

    if {")", "}"} & set(literals) or "a closing bracket" in named:
        unclosed = _unclosed_bracket(source, offset)
        if unclosed is not None and (found is None or found[0] in CLOSERS.values()):
            *_, last = scan(source.text, unclosed)
            if last.kind is Kind.STRING and last.text.endswith("\n"):
                return Problem.PYTHON_SYNTAX.at(source.span(last.start), reason="this string is never closed")
            bracket = source.text[unclosed]
            return Problem.UNCLOSED_BRACKET.at(source.span(unclosed), bracket=bracket, closer=CLOSERS[bracket])

    # Once an expression is whole, the signs that could extend it are seldom what was meant.
    literals = [literal for literal in literals if literal != "at"]
    words = [literal for literal in literals if literal.isalpha()]
    if words:
        literals = [literal for literal in literals if literal not in (",", "&&", ".", "[", ";")]
    everything = list(dict.fromkeys([*named, *(f"`{literal}`" for literal in literals)]))
    expected, hint = next((summary for word, summary in _SUMMARIES.items() if word in words), (everything, ""))
    if "end" in words and found is not None and found[0] in _EXPRESSION_GOES_ON:
        hint = "in a clause, put brackets round an expression that has an operator"
    if found is None:
        place, shown = source.span(max(0, len(source.text.rstrip()) - 1)), "the end of the file"
    else:
        place, shown = source.span(*found.span()), _shown(found[0])
        hint = suggestion(found[0], {*words, *_KEYWORDS} - {found[0]}) or hint
        if found[0].isidentifier() and _wants_operand(named, words):
            hint = f"`{found[0]}` is a keyword here; for a name of your own, write `({found[0]})`"
        elif shown.startswith("U+"):
            hint = "delete it, or type it again in ASCII"
        hint = hint_outside_python(place) or hint
    listed = " or ".join(filter(None, [", ".join(expected[:-1]), *expected[-1:]])) or "a name"
    return Problem.SYNTAX.at(place, expected=listed, found=shown, hint=hint)


def _wants_operand(named: list[str], words: list[str]) -> bool:
    """Whether any name but a keyword would do: a clause's value, or a part of a feature expression."""
    return "scores" in words or "a number" in named


def _shown(found: str) -> str:
    """A word in backticks, or the name of a character that may not look like what it is."""
    if (found[0].isascii() and found[0].isprintable()) or is_in_name(found[0]):
        return f"`{found}`"
    return f"U+{ord(found[0]):04X} {unicodedata.name(found[0], '')}".rstrip()


def _is_literal(rule: Any) -> bool:
    return rule.rule_name not in _WORDS and re.fullmatch(r"\w+|\W{1,2}", getattr(rule, "to_match", "")) is not None


def _unclosed_bracket(source: Source, stop: int) -> int | None:
    """The bracket that the first wrong closer skips, or else the last one left open."""
    open_at: list[int] = []
    for token in scan(source.text, 0, stop + 1):
        if token.text in CLOSERS:
            open_at.append(token.start)
        elif token.text in CLOSERS.values() and open_at:
            if CLOSERS[source.text[open_at[-1]]] != token.text:
                still_open = [CLOSERS[source.text[start]] for start in open_at]
                return open_at[-1] if token.text in still_open else None
            open_at.pop()
    return open_at[-1] if open_at else None
