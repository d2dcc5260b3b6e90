"""How a model's training texts were split and tagged. The model goes on reading text in that way."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lbj._errors import ModelError
from lbj._records import record
from lbj._storage import migrations
from lbj.data._word_rules import LATEST, WordRule


@record
class Conventions:
    word_rule: int = LATEST.number
    # The mark of each tokenizer that split the training texts. Empty if it did not learn from tokens.
    tokenizers: frozenset[str] = frozenset()
    # The classifiers whose gold tags were IOB1.
    iob1: frozenset[str] = frozenset()
    # If a classifier learned from spans, the most tokens that any had.
    longest: int = 0

    def joined(self, later: Conventions) -> Conventions:
        """With what further training has met. The word rule stays, and so does the scheme of earlier tokens."""
        iob1 = self.iob1 if self.tokenizers else self.iob1 | later.iob1
        return Conventions(self.word_rule, self.tokenizers | later.tokenizers, iob1, max(self.longest, later.longest))

    def header(self) -> dict[str, Any]:
        text = {"word_rule": self.word_rule, "tokenizers": sorted(self.tokenizers), "iob1": sorted(self.iob1)}
        return {"text": text | ({"longest": self.longest} if self.longest else {})}

    @staticmethod
    def in_header(header: Mapping[str, Any]) -> Conventions:
        stored = header.get("text", migrations.UNRECORDED_CONVENTIONS)
        number = word_rule_numbered(stored["word_rule"]).number
        tokenizers, iob1 = (frozenset(map(str, stored[key])) for key in ("tokenizers", "iob1"))
        return Conventions(number, tokenizers, iob1, int(stored.get("longest", 0)))


def word_rule_numbered(number: int) -> WordRule:
    if number == LATEST.number:
        return LATEST
    if (rule := migrations.earlier_word_rule(number)) is None:
        raise ModelError(f"It has word rule {number!r}, and this lbjc knows rules 1 to {LATEST.number}. Upgrade it.")
    return rule
