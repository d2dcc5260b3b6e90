"""All that is read differently from an earlier format. Later formats have otherwise only added to what is stored."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lbj.data._word_rules import LATEST, WordRule

# The mark of the tokenizer of a model that does not say what split its texts.
UNRECORDED = "unrecorded"
# Model formats 1 and 2 stored nothing of this.
UNRECORDED_CONVENTIONS = {"word_rule": 1, "tokenizers": [UNRECORDED], "iob1": []}


def spec_folder(package_format: int, way: Path) -> Path:
    """Where the way from a package to its spec leads. Format 1 wrote it without following symbolic links."""
    return Path(os.path.normpath(way) if package_format == 1 else os.path.realpath(way))


def state_decoders(unused: dict[str, Any]) -> dict[str, Callable[[Any], object]]:
    """For the tags in a learner's state that are no longer written. Model format 1 stored each array by itself."""
    return {"array": lambda name: unused.pop(name).copy()}


def checksummed_version(model_format: int) -> bytes:
    """What a model's checksum covers of its format's number. Formats 1 and 2 left it out."""
    return bytes([model_format]) if model_format > 2 else b""


def word_rule_of_package(package_format: int) -> int:
    return 1 if package_format < 3 else LATEST.number


def earlier_word_rule(number: int) -> WordRule | None:
    from lbj._storage.word_rule_1 import WORD_RULE_1

    return WORD_RULE_1 if number == 1 else None


class EncoderMethod(NamedTuple):
    """How an encoder is used. A package keeps the method that it was built with, and so keeps its answers."""

    number: int

    @classmethod
    def in_version(cls, version: str) -> EncoderMethod:
        return cls(int(version.partition("/")[2] or 1))

    def version(self, revision: str) -> str:
        """What a package records of an encoder. Method 1 recorded only the revision."""
        return revision if self.number == 1 else f"{revision}/{self.number}"

    @property
    def cuts_long_input(self) -> bool:
        """Method 1 read only the start of a long text, and did not divide a long sentence into blocks."""
        return self.number == 1

    @property
    def composes_text(self) -> bool:
        """Method 1 did not bring canonically equal texts to one form."""
        return self.number > 1

    @property
    def chooses_prompt(self) -> bool:
        """Method 1 added only a prompt that the model names as its default."""
        return self.number > 1


def unrecorded_encoder_method(package_format: int) -> EncoderMethod | None:
    """For an encoder whose version a package does not record. Formats 1 and 2 used method 1. None is the latest."""
    return EncoderMethod(1) if package_format < 3 else None
