"""Where, among a body's tokens, formula syntax counts, and where it is only Python."""

from __future__ import annotations

import itertools
import keyword
from collections.abc import Iterator, Sequence

from lbjc.syntax.keywords import COMPARISONS, CONNECTIVES, COUNTERS, OBJECTIVES, PER_UNIT, QUANTIFIERS
from lbjc.syntax.scanner import CLOSERS, Kind, Token, first_colon, is_keyword

# Python's signs that join terms, and those that compare them.
ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "<", "<=", "==", "!=", ">=", ">")
_PYTHON_SYNTAX = frozenset(keyword.kwlist) - {"True", "False", "None"}
# The most tokens in a count or a weight. Without a bound, a line of keywords would take quadratic time.
_LOOKAHEAD = 200


class FormulaTokens:
    """Tokens by index. Past the end stands an empty one."""

    def __init__(self, tokens: Sequence[Token], end: int) -> None:
        self._tokens = tokens
        self._last = Token(Kind.NEWLINE, "", end, end, 0)
        self._closers: dict[int, int] = {}
        self._formula_groups: set[int] = set()
        # The brackets of each `sum` that has formulas in it.
        self._sums: set[int] = set()
        opened: list[int] = []
        for index, token in enumerate(tokens):
            if token.text in CLOSERS:
                opened.append(index)
            elif token.text in CLOSERS.values() and opened:
                self._closers[opened.pop()] = index
        # Innermost first, since a group is a formula if a group inside it is.
        for start, stop in self._closers.items():
            is_group = tokens[start].text == "(" and not self.ends_operand(start - 1)
            if (is_group or self._follows_head(start)) and self.has_formula_syntax(start + 1, stop):
                self._formula_groups.add(start)
            elif self._opens_sum(start) and any(any(self.terms(*each)) for each in self._clauses(start)):
                self._sums.add(start)

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, index: int) -> Token:
        return self._tokens[index] if 0 <= index < len(self._tokens) else self._last

    def after(self, index: int) -> int:
        """The index after a token, or after the brackets that it opens."""
        return self._closers.get(index, index) + 1

    def level(self, start: int, stop: int) -> list[int]:
        """The indexes of the tokens that are in no brackets of their own."""
        indexes = []
        while start < stop:
            indexes.append(start)
            start = self.after(start)
        return indexes

    def ends_operand(self, index: int) -> bool:
        token = self[index]
        is_name = token.kind is Kind.WORD and token.text not in _PYTHON_SYNTAX
        return is_name or token.kind is Kind.STRING or token.text in (*CLOSERS.values(), "...", ".")

    def _follows_head(self, index: int) -> bool:
        """That of a quantifier, or of an objective."""
        return self[index].text == "(" and self[index - 1].text in (")", *OBJECTIVES)

    def _opens_sum(self, index: int) -> bool:
        index -= self[index].text == "["
        return self[index].text == "(" and self[index - 1].text == "sum" and self[index - 2].text != "."

    def _clauses(self, start: int) -> list[tuple[int, int]]:
        """Where the term of a sum, and each of its conditions, starts and stops."""
        stop = self.after(start) - 1
        level = self.level(start + 1, stop)
        first = next((at for at in level if self[at].text == "for"), stop)
        cuts = [start, *(at for at in level if at >= first and self[at].text in ("for", "if")), stop]
        return [(cut + 1, end) for cut, end in itertools.pairwise(cuts) if self[cut].text != "for"]

    def terms(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Where each of the outermost formulas among these tokens starts and stops. Any other bracket is arithmetic."""
        pending = [(start, stop)]
        while pending:
            start, stop = pending.pop()
            level, binder = self.level(start, stop), self.binder_of(start)
            is_quantified = binder is not None and self._starts_operand(self.after(binder), "(", "{", "!", "@")
            if is_quantified or self[start].text in ("!", "@") or any(map(self.is_operator, level)):
                yield start, stop
                continue
            for at in reversed(level):
                pending += self._clauses(at)[::-1] if at in self._sums else []
                pending += [(at + 1, self.after(at) - 1)] if self.is_formula_group(at) else []

    def _starts_operand(self, index: int, *signs: str) -> bool:
        """Where Python would need an operator. Only a name, a number or one of these signs counts."""
        token = self[index]
        is_name = token.kind is Kind.WORD and token.text not in (*_PYTHON_SYNTAX, "has")
        return is_name or token.text in signs or (token.text == "." and self[index + 1].text[:1].isdigit())

    def following(self, index: int) -> int:
        """The first index from here on that is no line break."""
        while self[index].text == "\n":
            index += 1
        return index

    def is_sum(self, index: int) -> bool:
        return index in self._sums

    def holds_formulas(self, index: int) -> bool:
        return index in self._formula_groups or index in self._sums

    def is_formula_group(self, index: int) -> bool:
        return index in self._formula_groups

    def is_has(self, index: int) -> bool:
        return self[index].text == "has" and self[index - 1].text != "." and self.ends_operand(index - 1)

    def is_operator(self, index: int) -> bool:
        return self[index].text in (*COMPARISONS, *CONNECTIVES) or self.is_has(index)

    def is_prefix(self, index: int) -> bool:
        """Whether it is a word or a sign that starts a formula."""
        is_word = self.binder_of(index) is not None or self.is_penalty(index) or self.is_out(index)
        return is_word or self.is_objective(index) or self[index].text in ("@", "!")

    def has_formula_syntax(self, start: int, stop: int) -> bool:
        level = self.level(start, stop)
        return self.is_prefix(start) or any(self.is_operator(index) or self.holds_formulas(index) for index in level)

    def _is_keyword(self, index: int, *keywords: str) -> bool:
        return is_keyword(self._tokens[index : index + 3], *keywords)

    def _rest_of_formula(self, index: int) -> list[int]:
        indexes: list[int] = []
        while self[index].text not in ("", ";", "\n", ")", "]", "}") and len(indexes) < _LOOKAHEAD:
            indexes.append(index)
            index = self.after(index)
        return indexes

    def binder_of(self, index: int) -> int | None:
        """For a quantifier, the index of the bracket that holds `x in xs`."""
        if self._is_keyword(index, *QUANTIFIERS):
            candidates = [index + 1]
        elif self[index].text == "distinct":
            candidates = [index + 1] if self._starts_operand(self.following(self.after(index + 1)), "{") else []
        elif self._is_keyword(index, *COUNTERS):
            rest = self._rest_of_formula(index + 1)
            candidates = [at + 1 for at in rest[1:] if self[at].text == "of"][:1]
            candidates = [index + 2] if self[index + 1].text.isdigit() and self[index + 2].text == "(" else candidates
        else:
            return None
        return next((at for at in candidates if self[at].text == "(" and self.in_of(at) is not None), None)

    def in_of(self, binder: int) -> int | None:
        return next((at for at in self.level(binder + 1, self.after(binder) - 1) if self[at].text == "in"), None)

    def is_penalty(self, index: int) -> bool:
        return self._is_keyword(index, "penalty") and self.colon_of(index) is not None

    def colon_of(self, index: int) -> int | None:
        rest = self._rest_of_formula(index)
        colon = first_colon([self[at] for at in rest])
        return None if colon is None or any(self[at].text == "=" for at in rest[:colon]) else rest[colon]

    def weight_end(self, index: int, colon: int) -> int:
        """Of the penalty at `index`. It is before the colon if `per unit` follows."""
        is_per_unit = colon - index > 3 and [self[colon - 2].text, self[colon - 1].text] == [*PER_UNIT]
        return colon - 2 * is_per_unit

    def has_features(self, index: int) -> bool:
        """Whether the penalty at `index` goes on with `learn using`."""
        return self[index + 1].text == "learn" and self[index + 2].text == "using"

    def features_end(self, index: int, stop: int) -> int | None:
        """The index of the `of` that follows that penalty's features. A classifier may be named `of` too."""
        level = self.level(index + 3, stop)
        follows_name = [at for at in level[1:] if self[at - 1].text not in (".", "at") and self.ends_operand(at - 1)]
        return next((at for at in follows_name if self[at].text == "of"), None)

    def is_objective(self, index: int) -> bool:
        """Before a bracket or a sign, the word might be the user's own name, and analysis decides."""
        return self[index].text in OBJECTIVES and self._starts_operand(self.following(index + 1), "!", "{")

    def is_out(self, index: int) -> bool:
        following = self[index + 1]
        is_name = following.kind is Kind.WORD and not keyword.iskeyword(following.text) and following.text != "has"
        return self[index].text == "out" and is_name
