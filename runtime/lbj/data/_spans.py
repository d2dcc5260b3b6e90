"""Texts with marked spans, as sentences with BIO tags."""

import enum
import warnings
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Literal, get_args

from lbj._errors import DataError, brief
from lbj.data._annotation import Marking, Relating, annotate, tags_for
from lbj.data._exports.offsets import in_characters
from lbj.data._exports.records import tasks_in
from lbj.data._exports.repeats import without_repeats
from lbj.data._exports.tasks import Task
from lbj.data._exports.units import Unit
from lbj.data._sentences import Sentence, annotated_sentence, set_text
from lbj.data._text import PathLike
from lbj.data._tokenizer import Tokenizer, token_offsets


class _Problem(enum.Enum):
    """What the warning counts."""

    CUT = "Spans that cut a token, and were widened to whole tokens"
    OVERLAP = "Spans that overlap a longer or earlier one, and were left out of the tags"
    VOID = "Spans with no label or no token, which were left out"
    LOOSE = "Relations that do not join two labelled spans of the text, and were left out"
    UNDONE = "Texts that were skipped, rejected or not annotated, and were left out"
    EMPTY = (
        "Texts with no spans, which were left out since they may not have been annotated "
        "(pass keep_empty=True if they were, or keep_empty=False if not)"
    )
    SEVERAL = "Texts with several annotations, of which the last was read"
    COMBINED = "Texts whose spans were gathered from several records"
    FAULT = "Texts whose spans cannot be right, which were left out"
    PARTIAL = "Texts where only a suggested span was judged, so that others may be tagged O"


class _Problems:
    """How often each arose in a file, and where it first did."""

    def __init__(self) -> None:
        self.place = ""
        self._counts: Counter[_Problem] = Counter()
        self._first: dict[_Problem, str] = {}

    def add(self, problem: _Problem, text: str = "", *, cause: str = "") -> None:
        self._counts[problem] += 1
        if problem not in self._first:
            detail = brief(text) if text else cause
            self._first[problem] = f"{self.place} ({detail})" if detail else self.place

    def warn(self, path: PathLike) -> None:
        if self._counts:
            told = (
                f"{problem.value}: {count}, first at {self._first[problem]}." for problem, count in self._counts.items()
            )
            warnings.warn(f"{path}: {' '.join(told)}", stacklevel=1)


def read_spans(
    path: PathLike,
    tokenizer: Tokenizer | None = None,
    *,
    text_key: str | None = None,
    offsets: Unit | None = None,
    keep_empty: bool | None = None,
    on_fault: Literal["raise", "skip"] = "raise",
    encoding: str = "utf-8-sig",
    errors: str = "strict",
) -> Iterator[Sentence]:
    """Each text that doccano, Prodigy, Label Studio or spaCy exported, as from `Sentence.from_text` but with a `tag`.

    Its `spans` and `relations` are as they were annotated. In the tags, a span that cuts a token is widened, and of
    those that overlap the longest is kept. One warning counts them.
    `text_key` names the field with the text. `offsets` is the unit that spans are counted in. `keep_empty` says
    whether to keep a text with no spans, where the export does not show whether anyone annotated it.
    With `on_fault="skip"`, a text whose spans cannot be right is left out and counted.
    """
    if offsets is not None and offsets not in get_args(Unit):
        raise DataError(f"offsets= for {path} must be one of {get_args(Unit)}, not {offsets!r}.")
    if on_fault not in ("raise", "skip"):
        raise DataError(f'on_fault= for {path} must be "raise" or "skip", not {on_fault!r}.')
    problems, has_spans, first_fault = _Problems(), False, ""
    for task in in_characters(without_repeats(tasks_in(path, text_key, encoding, errors)), offsets):
        problems.place = task.place
        if task.fault is not None:
            first_fault = first_fault or f"{task.place}: {task.fault}"
            if on_fault == "raise":
                raise DataError(f'{first_fault} To leave out such texts, pass on_fault="skip".')
            problems.add(_Problem.FAULT, cause=task.fault.split(". ")[0].removesuffix("."))
            continue
        has_spans |= bool(task.marks)
        if not _is_kept(task, keep_empty, problems):
            continue
        try:
            sentence = _tagged(task, tokenizer, problems)
        except DataError as error:
            raise DataError(f"{task.place}: {error}") from None
        yield sentence
    if first_fault and not has_spans:
        raise DataError(f"{first_fault} No text with spans is left once such texts are skipped.")
    if problems.place and not (has_spans or keep_empty):
        where = "" if text_key is None else f" in the texts under text_key={text_key!r}"
        raise DataError(
            f"{path} has no annotated spans{where}. Export a project that labels spans of text, as JSON or JSONL. "
            "For labels of whole texts, use read_jsonl or read_json. If there are truly none, pass keep_empty=True."
        )
    problems.warn(path)


def _is_kept(task: Task, keep_empty: bool | None, problems: _Problems) -> bool:
    if task.is_done is False:
        problems.add(_Problem.UNDONE)
        return False
    if task.is_done is None and not task.marks:
        if keep_empty is None:
            problems.add(_Problem.EMPTY)
        return bool(keep_empty)
    if task.has_other_annotations:
        problems.add(_Problem.SEVERAL)
    if task.is_combined:
        problems.add(_Problem.COMBINED)
    if task.is_partial:
        problems.add(_Problem.PARTIAL)
    return True


def _tagged(task: Task, tokenizer: Tokenizer | None, problems: _Problems) -> Sentence:
    text = task.text
    spans = dict.fromkeys((mark.start, mark.end, mark.label) for mark in task.marks)
    tokens = token_offsets(text, tokenizer)
    tags = tags_for(tokens, spans, lambda problem, start, end: problems.add(_Problem[problem], text[start:end]))
    sentence = annotated_sentence(text, tokens, tags, task.metadata)
    set_text(sentence, text, tokenizer)
    labelled = [(start, end, label) for start, end, label in spans if label is not None and start < end]
    annotate(sentence, labelled, _relations(task, problems))
    return sentence


def _relations(task: Task, problems: _Problems) -> Iterator[Relating]:
    by_key: dict[Hashable, Marking] = {}
    for mark in task.marks if task.links else ():
        if mark.key is not None and mark.label is not None and mark.start < mark.end:
            by_key.setdefault(mark.key, (mark.start, mark.end, mark.label))
    for first, second, label in task.links:
        if first in by_key and second in by_key:
            yield by_key[first], by_key[second], label
        else:
            problems.add(_Problem.LOOSE, label)
