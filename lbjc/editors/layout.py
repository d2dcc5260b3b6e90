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
from lbjc.editors import keywords
from lbjc.syntax.scanner import CLOSERS, scan

IDENTIFIER = r"[^\W\d][\w\u0300-\u036f\u0900-\u0dff]*"

_TOKEN = re.compile(
    rf"""
    (?P<COMMENT> (?:\#|//).* | /\*[\s\S]*?\*/ | /\*.* )
    | (?P<STRING> [rR]? (?: "(?:[^"\\\n]|\\.)*"? | '(?:[^'\\\n]|\\.)*'? ))
    | (?P<NUMBER> [-+]? (?: \d[\d_]*\.?[\d_]* | \.\d[\d_]* ) (?:[eE][-+]?\d+)? )
    | (?P<WORD> {IDENTIFIER} )
    | (?P<SIGN> <- | && | \S )
    """,
    re.VERBOSE,
)
# These can be neither Python nor a clause, so they start a declaration whatever is still open.
_DECLARATION = re.compile(
    rf"""
    (?:discrete|real|mixed) (?: [ \t]*\{{ | (?:[ \t]*(?:%|\[\])[ \t]*|[ \t]+) (?!(?:and|or|in|if|is)\b) {IDENTIFIER}\( )
    | (?:param|table|resource) [ \t]+ {IDENTIFIER} [ \t]* =
    | (?:constraint|factor) [ \t]+ (?!(?:and|or|in|if|is)\b) {IDENTIFIER} [ \t]* \(
    | inference [ \t]+ {IDENTIFIER} [ \t]+ head\b
    | python [ \t]* \{{
    | /\*\*
    """,
    re.VERBOSE,
)
_FROM_IMPORT = re.compile(r"from[ \t]+[\w.]+[ \t]+import\b")
_IMPORT_WORDS = re.compile(r"(?:[^\n;#/(\\]|\\\n)*")
_NEW = re.compile(r"new\s+[^\W\d][\w.]*\s*\(")
_CALLED = ("(", ".", "[")
_COMPLETE_KEYWORDS = ("end", "rounds", "round", "cached")
# The clauses that hold classifiers, and not Python.
FEATURE_CLAUSES = ("<-", "learn", "using")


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


_KEYWORDS_OF = {
    Context.TOP: {},
    Context.HEADER: {**keywords.MODIFIERS, **keywords.HEAD},
    Context.EXPRESSION: {**keywords.EXPRESSIONS, **keywords.BATCH, **keywords.USING, **keywords.TEST_FROM},
    Context.LEARN: {**keywords.EXPRESSIONS, **keywords.BATCH, **keywords.LEARN_CLAUSES, **keywords.TOLERATED},
    Context.INFERENCE: keywords.INFERENCE_CLAUSES,
    Context.JOINT_LEARN: {**keywords.LEARN_CLAUSES, **keywords.TOLERATED},
}


def keywords_of(context: Context) -> keywords.Keywords:
    return {**keywords.DECLARATIONS, **keywords.TOLERATED, **_KEYWORDS_OF[context]}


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
        while token := _TOKEN.search(self._text, self._position):
            role = Role[token.lastgroup or ""]
            if role is Role.COMMENT:
                self._add(role, *token.span(), self._state)
            elif role is Role.WORD:
                self._word(token)
            elif role is Role.SIGN:
                self._sign(token)
            else:
                self._add(role, *token.span(), State(self._state.context, self._state.clause))
        return self._items

    def _add(self, role: Role, start: int, end: int, after: State) -> None:
        self._items[-1].pieces.append(Piece(role, self._source.span(start, end), self._state, after))
        self._position, self._state = end, after
        if role is not Role.COMMENT:
            self._previous = "" if role.is_python else self._text[start:end]

    def _word(self, token: re.Match[str]) -> None:
        word, state = token[0], self._state
        if self._starts_item(token):
            self._start_item(token)
        elif state.context is Context.HEADER and state.clause == self._items[-1].keyword:
            context = Context.TOP if state.clause == "package" else Context.HEADER
            self._add(Role.DECLARED, *token.span(), State(context))
        elif (word in keywords.KINDS and self._previous == "(") or _NEW.match(self._text, token.start()):
            self._add(Role.KEYWORD, *token.span(), state)
        elif self._is_keyword(token):
            self._add(Role.KEYWORD, *token.span(), self._after_keyword(word))
        else:
            # In an inference, a word after a whole clause starts a head finder.
            is_finder = state.context is Context.INFERENCE and not state.wants_operand
            self._add(Role.WORD, *token.span(), State(state.context, "" if is_finder else state.clause))

    def _starts_item(self, token: re.Match[str]) -> bool:
        word, state = token[0], self._state
        if word not in keywords.DECLARATIONS or self._previous == "(":
            return False
        if word == "import" or _FROM_IMPORT.match(self._text, token.start()):
            return True
        if _starts_declaration(self._text, token.start()):
            return True
        return not state.wants_operand and state.context in (Context.TOP, Context.EXPRESSION)

    def _start_item(self, token: re.Match[str]) -> None:
        word = token[0]
        self._items.append(Item(word))
        self._state, self._outer = State(), []
        if word not in ("import", "from"):
            self._add(Role.KEYWORD, *token.span(), State(Context.HEADER, word, wants_operand=True))
            return
        words = _IMPORT_WORDS.match(self._text, token.end())
        end = words.end() if words else token.end()
        if self._text.startswith("(", end):
            end = _python_end(self._text, end + 1, ")")
            end += self._text.startswith(")", end)
        self._add(Role.IMPORT, token.start(), end, State())

    def _is_keyword(self, token: re.Match[str]) -> bool:
        word, state = token[0], self._state
        if word not in _KEYWORDS_OF[state.context] or word == "new" or self._previous == ".":
            return False
        if word in keywords.EXPRESSIONS and state.context is not Context.INFERENCE:
            return state.wants_operand and state.clause in FEATURE_CLAUSES
        if word == "batch":
            return self._previous == "scores"
        # As in the grammar: `from rounds` and `allowed allowed(x)` name the user's own things.
        is_name = word in ("rounds", "round", "head", "cached") or self._text.startswith(_CALLED, token.end())
        return not (state.wants_operand and is_name)

    def _after_keyword(self, word: str) -> State:
        context, clause = self._state.context, word
        if word == "learn":
            self._outer.append(context)
            context = Context.JOINT_LEARN if context is Context.INFERENCE else Context.LEARN
        elif word == "end":
            context = self._outer.pop()
            clause = "" if context is Context.INFERENCE else "<-"
        elif word in ("scores", "batch"):
            clause = self._state.clause
        is_complete = word in _COMPLETE_KEYWORDS or (word == "learn" and context is Context.JOINT_LEARN)
        return State(context, clause, not is_complete)

    def _sign(self, token: re.Match[str]) -> None:
        sign, state, keyword = token[0], self._state, self._items[-1].keyword
        in_header = state.context is Context.HEADER
        if sign == "=" and in_header and keyword in ("param", "table"):
            self._add(Role.SIGN, *token.span(), state)
            self._add(Role.VALUE, token.end(), _python_end(self._text, token.end(), "\n"), State())
        elif sign == "=" and in_header:
            self._add(Role.SIGN, *token.span(), State())
        elif sign == "<-":
            self._outer = []
            self._add(Role.SIGN, *token.span(), State(Context.EXPRESSION, "<-", wants_operand=True))
        elif sign == "{" and in_header and keyword == "inference":
            self._add(Role.SIGN, *token.span(), State(Context.INFERENCE))
        elif sign == "}" and keyword == "inference":
            self._add(Role.SIGN, *token.span(), State())
        elif sign == "(" and state.wants_operand and state.clause in FEATURE_CLAUSES and self._previous != "batch":
            self._add(Role.SIGN, *token.span(), state)
        elif sign in CLOSERS:
            self._brackets(token)
        else:
            wants_operand = sign in (",", "&&", ".") or (sign == "%" and state.wants_operand)
            self._add(Role.SIGN, *token.span(), State(state.context, state.clause, wants_operand))

    def _brackets(self, token: re.Match[str]) -> None:
        state, role, closer = self._state, self._role_inside(token[0]), CLOSERS[token[0]]
        end = _python_end(self._text, token.end(), closer)
        if state.context is Context.HEADER and role in (Role.MODULE, Role.RULES):
            after = State()
        else:
            # A return type's brackets come before the name.
            is_unnamed = state.context is Context.HEADER and state.clause in keywords.KINDS
            after = State(state.context, state.clause, is_unnamed)
        self._add(Role.SIGN, *token.span(), state)
        self._add(role, token.end(), end, after)
        if self._text.startswith(closer, end):
            self._add(Role.SIGN, end, end + 1, after)

    def _role_inside(self, opener: str) -> Role:
        state, keyword = self._state, self._items[-1].keyword
        in_header = state.context is Context.HEADER
        if opener != "{":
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
