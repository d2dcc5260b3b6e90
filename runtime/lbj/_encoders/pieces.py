"""A text's word pieces, by the tokenizers library."""

from __future__ import annotations

import json
from typing import Any

from lbj._encoders.libraries import library


class Pieces:
    def __init__(self, described: str, *, lower: bool = False) -> None:
        """`described` is a tokenizer's JSON, with no padding and no truncation."""
        tokenizer = library("tokenizers").Tokenizer.from_str(described)
        # Since version 1.0, only a compiled tokenizer encodes.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._lower = lower
        # Some tokenizers mark the start of a word by the space before it.
        self._space = "" if self.of_text("a b") == self.of_text("a") + self.of_text("b") else " "

    def of_text(self, text: str, *, with_marks: bool = False) -> list[int]:
        """The marks are those that the model expects around a text, such as [CLS] and [SEP]."""
        # The library refuses half of a surrogate pair.
        text = text if text.isascii() else text.encode("utf-8", "replace").decode()
        # Texts are encoded one at a time, because the library's batches use threads that a fork would lose.
        return list(self._tokenizer.encode(text.lower() if self._lower else text, add_special_tokens=with_marks).ids)

    def of_word(self, word: str) -> list[int]:
        """The pieces that a word has in the middle of a text."""
        return self.of_text(self._space + word)

    def marks(self) -> tuple[list[int], list[int]]:
        """The special tokens that go before a text, and those that go after it."""
        bare, whole = self.of_text("a"), self.of_text("a", with_marks=True)
        start = next(at for at in range(len(whole) + 1) if whole[at : at + len(bare)] == bare)
        return whole[:start], whole[start + len(bare) :]

    def count(self) -> int:
        return int(max(self._tokenizer.get_vocab().values())) + 1


def without_limits(described: str | bytes) -> str:
    parts: dict[str, Any] = json.loads(described)
    return json.dumps({**parts, "padding": None, "truncation": None}, ensure_ascii=False, separators=(",", ":"))
