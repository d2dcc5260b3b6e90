"""Label Studio's exports. JSON has a record for each text, and JSON-MIN and CSV have one for each annotation."""

import json
import re
from collections.abc import Iterator
from typing import Any

from lbj._errors import DataError, brief
from lbj.data._exports.doccano import is_region, listed_spans
from lbj.data._exports.links import id_of, links_by_id
from lbj.data._exports.offsets import are_quoted_from
from lbj.data._exports.tasks import Link, Mark, Task, key_of_text, marks_of, metadata_of
from lbj.data._tables import read_csv
from lbj.data._text import BadLine, PathLike

_ADDRESS = re.compile(r"(?:/data/(?:upload|local-files)/|/storage-data/|/tasks/\d+/)[^\n]+|[a-z][a-z\d-]*://\S+")
_CELL_OF_REGIONS = re.compile(r"""\s*\[\s*\{.*["']start["']\s*:""", re.DOTALL)
_ADDED_FIELDS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")


def is_full(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def is_flat(record: dict[str, Any]) -> bool:
    return "annotation_id" in record and "annotator" in record


def task_of_full(record: dict[str, Any], text_key: str | None) -> Task:
    annotations = _objects(record, "annotations" if "annotations" in record else "completions")
    submitted = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    if not submitted:
        return Task(is_done=False)
    best = [each for each in submitted if each.get("ground_truth")] or submitted
    groups: dict[str, list[Mark]] = {}
    for result in (results := _objects(best[-1], "result")):
        # Choices, relations and notes are results too.
        if str(result.get("type")).endswith("labels"):
            groups.setdefault(str(result.get("to_name")), []).extend(marks_of(result.get("value"), key=id_of(result)))
    data = record["data"]
    key = _text_key(data, text_key)
    _check_named(data, groups)
    marks = _marks_in(data, key, groups, is_chosen=text_key is not None)
    metadata = metadata_of({"id": record.get("id")} | data, key)
    return Task(data[key], marks, metadata, [*_links(results)], is_done=True, has_other_annotations=len(best) > 1)


def _links(results: list[dict[str, Any]]) -> Iterator[Link]:
    """To turn an arrow round changes its `direction`, and not its ids."""
    ids = {id_of(each) for each in results if each.get("type") != "relation"}
    for result in (each for each in results if each.get("type") == "relation"):
        for first, second, label in links_by_id(result, ids, "labels"):
            if result.get("direction") != "left":
                yield Link(first, second, label)
            if result.get("direction") in ("left", "bi"):
                yield Link(second, first, label)


def task_of_flat(record: dict[str, Any], text_key: str | None) -> Task:
    if str(record.get("was_cancelled")).lower() == "true":
        return Task(is_done=False)
    groups: dict[str, list[Mark]] = {}
    for name, items in record.items():
        # A field that came in with the text may hold spans too. Only a file that was made by hand has no lead time.
        spans = list(listed_spans({name: items}))
        if spans and ("lead_time" not in record or any(map(is_region, spans))):
            groups[name] = [mark for span in spans for mark in marks_of(span)]
    if record["annotation_id"] in (None, "") and not groups:
        return Task(is_done=False)
    data = {name: value for name, value in record.items() if name not in _ADDED_FIELDS or name == text_key}
    key = _text_key(data, text_key)
    if not (data[key] or groups):
        return Task(is_done=False)
    # The latest annotation is written first. A table with a blank cell has its numbers as floats.
    number = re.fullmatch(r"([0-9]{1,18})(?:\.0)?", str(record["annotation_id"]))
    return Task(
        data[key],
        _marks_in(data, key, groups, is_chosen=text_key is not None),
        metadata_of(record, key),
        is_done=True,
        identity=None if record.get("id") in (None, "") else str(record["id"]),
        order=int(number[1]) if number else 0,
    )


def table_records(path: PathLike, text_key: str | None, encoding: str, errors: str) -> Iterator[tuple[str, Any]]:
    """The rows of a CSV or TSV export, as the records of JSON-MIN, each with its place."""
    for number, row in enumerate(_rows(path, encoding, errors), 1):
        place, record = f"{path}, record {number}", dict[str, Any](row)
        for name, cell in row.items():
            if name != (text_key or "text") and _CELL_OF_REGIONS.match(cell):
                try:
                    record[name] = json.loads(cell)
                except (ValueError, RecursionError):
                    raise DataError(
                        f"{place}: the spans under {brief(name)} are not JSON: {brief(cell)}. A spreadsheet may have "
                        "changed or cut the cell. Export the project again, as JSON."
                    ) from None
        yield place, record


def _rows(path: PathLike, encoding: str, errors: str) -> Iterator[dict[str, str]]:
    refusal = (
        f"{path} is neither JSON nor a CSV as Label Studio exports it, with a header that has annotator and "
        "annotation_id. Export the project as JSON or JSONL. For a token on each line, use read_columns."
    )
    is_export = False
    try:
        for row in read_csv(path, encoding=encoding, errors=errors):
            if not (is_export := is_flat(dict(row))):
                break
            yield row
    except DataError as error:
        raise DataError(f"{refusal} As a table, it has this fault: {error}") from None
    if not is_export:
        raise DataError(refusal)


def _objects(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    found = record.get(key) or []
    if not isinstance(found, list) or not all(isinstance(each, dict) for each in found):
        raise BadLine(f"{key!r} must be a list of objects, not {brief(found)}.")
    return found


def _text_key(data: dict[str, Any], given: str | None) -> str:
    strings = [key for key, value in data.items() if isinstance(value, str) and value]
    # Beside an empty "text", the only other string is no text.
    return key_of_text(data, given, ["text", *strings] if len(strings) == 1 else ["text"])


def _check_named(data: dict[str, Any], groups: dict[str, list[Mark]]) -> None:
    """Where several texts were marked, each group must show its own, by its quotes or by its name."""
    strings = [key for key, value in data.items() if isinstance(value, str)]
    for name, marks in groups.items() if len(groups) > 1 and len(strings) > 1 else ():
        if name not in strings and not any(mark.quote for mark in marks):
            raise BadLine(
                f"the spans of {brief(name)} do not quote their words, so they could be in any of {brief(strings)}. "
                'Change their "to_name" to the name of their text.'
            )


def _marks_in(data: dict[str, Any], key: str, groups: dict[str, list[Mark]], *, is_chosen: bool) -> list[Mark]:
    """The marks of the text under `key`. A task may show several texts, and each group of marks is in one of them."""
    texts = {name: value for name, value in data.items() if isinstance(value, str)}
    own = []
    for name, marks in groups.items():
        owners = _owners(name, marks, texts) if len(texts) > 1 else []
        if not owners or key in owners:
            own += marks
        elif not is_chosen:
            raise DataError(
                f"the spans of {brief(name)} are in the text under {brief(owners[0])}, and not in that under "
                f"{key!r}. Pass text_key= to pick the text to read."
            )
    if _ADDRESS.fullmatch(texts[key]) and not all(mark.quote and mark.quote in texts[key] for mark in own):
        raise BadLine(
            f"this task holds the address of a file, {brief(texts[key])}, and not its text. "
            "Put each file's text in the place of its address, or import the texts themselves and export again."
        )
    return own


def _owners(name: str, marks: list[Mark], texts: dict[str, str]) -> list[str]:
    """The fields that these marks can be in. The quotes come first, since a <Text> need not be named as its field."""
    if not any(mark.quote for mark in marks):
        return [name] if name in texts else []
    quoted = [key for key, text in texts.items() if are_quoted_from(text, marks)]
    return [name] if name in quoted else quoted
