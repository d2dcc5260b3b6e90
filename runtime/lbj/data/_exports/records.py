"""The records of an export, each read as the tool that wrote it meant it."""

import functools
from collections.abc import Iterator
from typing import Any

from lbj._errors import DataError, brief
from lbj.data._exports import doccano, label_studio, prodigy, spacy
from lbj.data._exports.tasks import Task
from lbj.data._json import placed_records
from lbj.data._text import BadLine, PathLike


def tasks_in(path: PathLike, text_key: str | None, encoding: str, errors: str) -> Iterator[Task]:
    """A task for each record. One that cannot be read has a `fault`."""
    place = None
    for place, record in _records(path, text_key, encoding, errors):
        try:
            task = _task_of(record, text_key)
        except BadLine as fault:
            task = Task(fault=str(fault))
        except DataError as error:
            raise DataError(f"{place}: {error}") from None
        task.place = place
        yield task
    if place is None:
        raise DataError(
            f"{path} is empty: it has no texts. Export the project again, with the texts that are annotated."
        )


def _records(path: PathLike, text_key: str | None, encoding: str, errors: str) -> Iterator[tuple[str, Any]]:
    table = functools.partial(label_studio.table_records, path, text_key, encoding, errors)
    for place, record in placed_records(path, encoding, errors, if_not_json=table):
        if (pairs := spacy.wrapped_pairs(record)) is None:
            yield place, record
        else:
            yield from ((f"{path}, record {number}", pair) for number, pair in enumerate(pairs, 1))


def _task_of(record: Any, text_key: str | None) -> Task:
    if record is None:
        return Task(is_done=False)
    if spacy.is_pair(record):
        return spacy.task_of_pair(*record)
    if not isinstance(record, dict):
        raise BadLine(f"{brief(record)} is not an object with a text and its spans.")
    if label_studio.is_full(record):
        return label_studio.task_of_full(record, text_key)
    if label_studio.is_flat(record):
        return label_studio.task_of_flat(record, text_key)
    if spacy.is_document(record):
        return spacy.task_of_document(record, text_key)
    if prodigy.is_record(record):
        return prodigy.task_of(record, text_key)
    return doccano.task_of(record, text_key)
