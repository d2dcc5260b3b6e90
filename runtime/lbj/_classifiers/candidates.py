"""The runs of a sentence's tokens, as spans that a classifier may choose."""

from __future__ import annotations

from lbj._classifiers.span_objects import runs_of
from lbj._errors import DataError, brief
from lbj._parameters import is_count
from lbj.data._annotation import annotation_of, span_labels
from lbj.data._sentences import Sentence
from lbj.data._skipped import note_searched
from lbj.data._span import Span


def candidates(sentence: Sentence, longest: int) -> list[Span]:
    """A span for each run of up to `longest` tokens. Its `label` is the annotated one, or "O".

    It is None if the sentence has no annotation.
    """
    if not isinstance(sentence, Sentence):
        raise DataError(f"candidates takes a Sentence, not {brief(sentence)}. For a string, use Sentence.from_text.")
    if not is_count(longest):
        raise DataError(f"candidates takes the most tokens in a span, as a whole number from 1, not {brief(longest)}.")
    note_searched([sentence])
    return runs_of(
        sentence, min(longest, len(sentence)), span_labels(sentence), None if annotation_of(sentence) is None else "O"
    )
