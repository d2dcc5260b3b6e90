"""Any text, cut into declarations and their pieces.

The parser stops at the first syntax error, and drops comments and keywords. A highlighter needs those, and a spec
that is being typed nearly always has an error. So this never fails: what is left open ends at the next declaration.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field
from enum import Enum, auto

from lbjc.diagnostics.source import Source, Span
from lbjc.syntax import keywords
from lbjc.syntax.scanner import CLOSERS, IMPORT_WORDS, NAME, WORDS_AND_DOTS, Kind, scan, spec_token

_DECLARED = rf"(?!(?:and|or|in|if|is)[ \t(]){NAME}"
# These can be neither Python nor a clause, so they start a declaration whatever is still open.
_DECLARATION = re.compile(
    rf"""
    (?:{"|".join(keywords.KINDS)}) (?: [ \t]*\{{ | (?:[ \t]*(?:%|\[\])[ \t]*|[ \t]+) {_DECLARED}\( )
    | (?:{"|".join(keywords.CONSTANTS)}) [ \t]+ {NAME} [ \t]* =
    | (?:constraint|factor|vector) [ \t]+ {_DECLARED} [ \t]* \(
    | inference [ \t]+ {NAME} [ \t]+ head\b
    | python [ \t]* \{{
    | /\*\*
    """,
    re.VERBOSE,
)
_FROM_IMPORT = re.compile(rf"from[ \t]+{WORDS_AND_DOTS}[ \t]+import\b")
_IMPORT_WORDS = re.compile(IMPORT_WORDS)
_NEW = re.compile(rf"new\s+(?={NAME}){WORDS_AND_DOTS}\s*\(")
# The clauses that hold classifiers, and not Python.
FEATURE_CLAUSES = ("<-", "learn", "using", "votedby")


class Role(Enum):
    COMMENT = auto()
    KEYWORD = auto()
    DECLARED = auto()
    WORD = auto()
    STRING = auto()
    NUMBER = auto()
    SIGN = auto()
    # The rest are stretches of Python.
    IMPORT = auto()
    MODULE = auto()
    PARAMETERS = auto()
    LABELS = auto()
    BODY = auto()
    RULES = auto()
    SETTINGS = auto()
    VALUE = auto()

    @property
    def is_python(self) -> bool:
        return self.value >= Role.IMPORT.value


class Context(Enum):
    TOP = auto()
    HEADER = auto()
    EXPRESSION = auto()
    LEARN = auto()
    INFERENCE = auto()
    JOINT_LEARN = auto()


@dataclass(frozen=True)
class State:
    """Where in the grammar a place is."""

    context: Context = Context.TOP
    clause: str = ""
    wants_operand: bool = False
    # The operand that follows `at` is Python, though its clause holds classifiers.
    wants_offsets: bool = False

    @property
    def wants_features(self) -> bool:
        return self.wants_operand and self.clause in FEATURE_CLAUSES and not self.wants_offsets


@dataclass(frozen=True)
class Piece:
    role: Role
    span: Span
    before: State
    after: State


@dataclass
class Item:
    """A declaration, with whatever follows it up to the next. Only the first may have no keyword."""

    keyword: str
    pieces: list[Piece] = field(default_factory=list)

    @property
    def code(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.role is not Role.COMMENT]

    def first(self, role: Role) -> Piece | None:
        return next((piece for piece in self.pieces if piece.role is role), None)


_IN_EXPRESSION = keywords.EXPRESSIONS | keywords.AT | keywords.BATCH | keywords.USING
_IN_LEARN = (
    keywords.LEARN_CLAUSES | keywords.PRECISION | keywords.GUIDANCE | keywords.OBSOLETE_CLAUSES | keywords.ROUNDS
) | keywords.DEFERRAL
_AFTER_EXPRESSION = keywords.TEST_FROM | keywords.CALIBRATION | keywords.DEFERRAL | keywords.EXPECTATION
_KEYWORDS_OF = {
    Context.TOP: {},
    Context.HEADER: keywords.MODIFIERS | keywords.STORED | keywords.HEAD,
    Context.EXPRESSION: _IN_EXPRESSION | _AFTER_EXPRESSION | keywords.PRECISION,
    Context.LEARN: _IN_EXPRESSION | _IN_LEARN,
    Context.INFERENCE: keywords.INFERENCE_CLAUSES | keywords.PRECISION,
    Context.JOINT_LEARN: _IN_LEARN,
}


def keywords_of(context: Context) -> keywords.Keywords:
    return keywords.DECLARATIONS | keywords.NEW | _KEYWORDS_OF[context]


def may_shift(item: Item, state: State) -> bool:
    """Whether `at` is a keyword there. Before its `using`, a factor lists variables, and not features."""
    is_variable = item.keyword == "factor" and state.clause == "<-"
    return state.clause in FEATURE_CLAUSES and not state.wants_operand and not is_variable


@functools.lru_cache(maxsize=32)
def items_of(source: Source) -> list[Item]:
    """Their pieces cover all the text but white space, in order."""
    return _Cutter(source).cut()


class _Cutter:
    def __init__(self, source: Source) -> None:
        self._source, self._text = source, source.text
        self._items = [Item("")]
        self._position = 0
        self._state = State()
        self._previous = ""
        # What each open `learn` interrupted.
        self._outer: list[Context] = []

    def cut(self) -> list[Item]:
        while token := spec_token(self._text, self._position):
            span, state = self._source.span(token.start, token.end), self._state
            if token.kind is Kind.WORD:
                self._word(span)
            elif token.kind is Kind.SIGN:
                self._sign(span)
            else:
                after = state if token.kind is Kind.COMMENT else State(state.context, state.clause)
                self._add(Role[token.kind.name], span, after)
        return self._items

    def _add(self, role: Role, span: Span, after: State) -> None:
        self._items[-1].pieces.append(Piece(role, span, self._state, after))
        self._position, self._state = span.end, after
        if role is not Role.COMMENT:
            self._previous = "" if role.is_python else span.text

    def _word(self, token: Span) -> None:
        word, state = token.text, self._state
        if self._starts_item(token):
            self._start_item(token)
        elif state.context is Context.HEADER and state.clause == self._items[-1].keyword:
            context = Context.TOP if state.clause == "package" else Context.HEADER
            self._add(Role.DECLARED, token, State(context))
        elif (word in keywords.KINDS and self._previous == "(") or _NEW.match(self._text, token.start):
            self._add(Role.KEYWORD, token, state)
        elif self._is_keyword(token):
            self._add(Role.KEYWORD, token, self._after_keyword(word))
        else:
            # In an inference, a word after a whole clause starts a head finder.
            is_finder = state.context is Context.INFERENCE and not state.wants_operand
            self._add(Role.WORD, token, State(state.context, "" if is_finder else state.clause))

    def _starts_item(self, token: Span) -> bool:
        word, state = token.text, self._state
        if word not in keywords.DECLARATIONS or self._previous == "(":
            return False
        is_import = word == "import" or _FROM_IMPORT.match(self._text, token.start)
        if is_import or _starts_declaration(self._text, token.start):
            return True
        return not state.wants_operand and state.context in (Context.TOP, Context.EXPRESSION)

    def _start_item(self, token: Span) -> None:
        word = token.text
        self._items.append(Item(word))
        self._state, self._outer = State(), []
        if word not in keywords.IMPORTS:
            self._add(Role.KEYWORD, token, State(Context.HEADER, word, wants_operand=True))
            return
        words = _IMPORT_WORDS.match(self._text, token.end)
        end = words.end() if words else token.end
        if self._text.startswith("(", end):
            end = _python_end(self._text, end + 1, ")")
            end += self._text.startswith(")", end)
        self._add(Role.IMPORT, self._source.span(token.start, end), State())

    def _is_keyword(self, token: Span) -> bool:
        word, state = token.text, self._state
        if word not in _KEYWORDS_OF[state.context] or self._previous == ".":
            return False
        if word in keywords.EXPRESSIONS and state.context is not Context.INFERENCE:
            return state.wants_features
        if word in keywords.AT:
            return may_shift(self._items[-1], state)
        if word in keywords.PRECISION:
            return (state.clause, state.wants_operand) == (("abstain", False) if word == "for" else ("for", True))
        if word in keywords.GUIDANCE:
            follows = ("unlabelled",) if word == "guidedby" else keywords.GUIDANCE
            return not state.wants_operand and state.clause in follows
        if word == "within":
            return not state.wants_operand and state.clause == "deferto"
        if word == "batch":
            return self._previous == "scores" or (self._previous, self._items[-1].keyword) == ("<-", "vector")
        # As in the grammar: `from rounds` and `allowed allowed(x)` name the user's own things.
        is_reserved = isinstance(_KEYWORDS_OF[state.context][word], keywords.Reserved)
        return not state.wants_operand or (is_reserved and not self._text.startswith(("(", ".", "["), token.end))

    def _after_keyword(self, word: str) -> State:
        context, clause = self._state.context, word
        if word in keywords.AT:
            return State(context, self._state.clause, wants_operand=True, wants_offsets=True)
        ends_form = keywords_of(context)[word].form.endswith(word) or word.startswith("cycle")
        if word == "learn":
            self._outer.append(context)
            context = Context.JOINT_LEARN if context is Context.INFERENCE else Context.LEARN
        elif word == "end":
            context = self._outer.pop()
            clause = "" if context is Context.INFERENCE else "<-"
        elif word in ("scores", "batch"):
            clause = self._state.clause
        is_complete = ends_form or (word == "learn" and context is Context.JOINT_LEARN)
        return State(context, clause, not is_complete)

    def _sign(self, token: Span) -> None:
        sign, state, keyword = token.text, self._state, self._items[-1].keyword
        in_header = state.context is Context.HEADER
        if sign == "=" and in_header and keyword in ("param", "table"):
            self._add(Role.SIGN, token, state)
            self._add(Role.VALUE, self._source.span(token.end, _python_end(self._text, token.end, "\n")), State())
        elif (sign == "=" and in_header) or (sign == "}" and keyword == "inference"):
            self._add(Role.SIGN, token, State())
        elif sign == "<-":
            self._outer = []
            self._add(Role.SIGN, token, State(Context.EXPRESSION, "<-", wants_operand=True))
        elif sign == "{" and in_header and keyword == "inference":
            self._add(Role.SIGN, token, State(Context.INFERENCE))
        elif sign == "(" and state.wants_features and self._previous != "batch":
            self._add(Role.SIGN, token, state)
        elif sign in CLOSERS:
            self._brackets(token)
        else:
            wants_operand = sign in (",", "&&", ".") or (sign == "%" and state.wants_operand)
            self._add(Role.SIGN, token, State(state.context, state.clause, wants_operand))

    def _brackets(self, token: Span) -> None:
        state, role, closer = self._state, self._role_inside(token.text), CLOSERS[token.text]
        end = _python_end(self._text, token.end, closer)
        if state.context is Context.HEADER and role in (Role.MODULE, Role.RULES):
            after = State()
        else:
            # A return type's brackets come before the name.
            is_unnamed = state.context is Context.HEADER and state.clause in keywords.KINDS
            after = State(state.context, state.clause, is_unnamed)
        self._add(Role.SIGN, token, state)
        self._add(role, self._source.span(token.end, end), after)
        if self._text.startswith(closer, end):
            self._add(Role.SIGN, self._source.span(end), after)

    def _role_inside(self, opener: str) -> Role:
        state, keyword = self._state, self._items[-1].keyword
        in_header = state.context is Context.HEADER
        if opener != "{" or state.wants_offsets:
            return Role.PARAMETERS if opener == "(" and in_header and not state.clause else Role.VALUE
        if self._previous in keywords.KINDS:
            return Role.LABELS
        if in_header:
            return {"python": Role.MODULE, "constraint": Role.RULES}.get(keyword, Role.VALUE)
        if state.clause == "subjectto":
            return Role.RULES
        if state.clause == "with" and not state.wants_operand:
            return Role.SETTINGS
        return Role.BODY if state.clause in ("", *FEATURE_CLAUSES) else Role.VALUE


def _starts_declaration(text: str, offset: int) -> bool:
    return _DECLARATION.match(text, offset) is not None and not text[text.rfind("\n", 0, offset) + 1 : offset].strip()


def _python_end(text: str, start: int, closer: str) -> int:
    """Where Python that should run up to `closer` ends."""
    awaited: list[str] = []
    for token in scan(text, start):
        if token.text in awaited:
            while awaited.pop() != token.text:
                pass
        elif token.text in CLOSERS:
            awaited.append(CLOSERS[token.text])
        elif token.text == "}" or (token.text == closer and not awaited) or _starts_declaration(text, token.start):
            return token.start
    return len(text)
