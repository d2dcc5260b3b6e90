"""Weka's format: a header of typed attributes, and then dense or sparse rows."""

from collections.abc import Iterator
from typing import NamedTuple

from lbj._errors import DataError, brief, did_you_mean
from lbj.data._arff_words import fields, unquoted, words_of
from lbj.data._examples import Example
from lbj.data._numbers import as_index, as_label, finite
from lbj.data._text import BadLine, PathLike, opened

_NUMERIC = ("numeric", "real", "integer")
_TEXTUAL = ("string", "date")

_Values = dict[str, str | float | None]


def read_arff(
    path: PathLike, label: str | None = None, *, encoding: str = "utf-8-sig", errors: str = "strict"
) -> Iterator[Example]:
    """An example for each row. `label` names the attribute to predict, which is the last unless it is given.

    The others are its features: floats if they are numeric, None if they are missing, and otherwise text.
    """
    declared: dict[str, _Attribute] = {}
    table = None
    with opened(path, encoding, errors) as file:
        for number, line in enumerate(file, 1):
            try:
                if not (words := words_of(line)):
                    continue
                if table is not None:
                    yield table.example(words)
                elif (keyword := words[0].lower()) == "@attribute":
                    attribute = _attribute(words[1:])
                    if declared.setdefault(attribute.name, attribute) is not attribute:
                        raise BadLine(f"the attribute {brief(attribute.name)} is there twice. Rename one.")
                elif keyword == "@data" and len(words) == 1:
                    table = _Table(list(declared.values()), label)
                elif keyword != "@relation":
                    raise BadLine(f"expected @relation, @attribute or a lone @data, but found {brief(line.strip())}.")
            except BadLine as fault:
                raise DataError(f"{path}:{number}: {fault}") from None
    if table is None:
        raise DataError(f"{path} has no @data line, so it is not a whole ARFF file.")


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool = False
    # The values of a nominal attribute, in order.
    allowed: dict[str, None] | None = None

    def value(self, word: str) -> str | float | None:
        if word == "?":
            return None
        text = unquoted(word)
        if self.is_numeric:
            if (number := finite(text)) is None:
                raise BadLine(f"{brief(text)} is not a number, as {self.name!r} must be. A missing value is written ?.")
            return number
        if self.allowed is not None and text not in self.allowed:
            raise BadLine(f"{brief(text)} is not among the values of {self.name!r}, {brief(list(self.allowed))}.")
        return text


def _attribute(words: list[str]) -> _Attribute:
    if len(words) < 2:
        raise BadLine("an attribute needs a name and a type.")
    name, kind = unquoted(words[0]), words[1].lower()
    if kind == "{" and words[-1] == "}":
        return _Attribute(name, allowed=dict.fromkeys(map(unquoted, fields(words[2:-1]))))
    if kind in _NUMERIC + _TEXTUAL:
        return _Attribute(name, is_numeric=kind in _NUMERIC)
    raise BadLine(
        f"the type of {brief(name)} is {brief(' '.join(words[1:]))}, but it must be numeric, string, date or values "
        "in braces. Quote a name that holds spaces."
    )


class _Table:
    """The attributes, which turn a row's words into an example."""

    def __init__(self, attributes: list[_Attribute], label: str | None) -> None:
        names = [attribute.name for attribute in attributes]
        if not names:
            raise BadLine("no @attribute comes before @data.")
        if label is not None and label not in names:
            raise BadLine(
                f"there is no attribute {label!r}. The attributes are {', '.join(map(brief, names))}."
                f"{did_you_mean(str(label), names)}"
            )
        self._attributes = attributes
        self._label = attributes[-1 if label is None else names.index(label)]
        # What a sparse row leaves out is not missing but zero, which for a nominal attribute is its first value.
        self._omitted: _Values = {each.name: next(iter(each.allowed)) for each in attributes if each.allowed}
        if self._label.is_numeric:
            self._omitted[self._label.name] = 0.0

    def example(self, words: list[str]) -> Example:
        if len(words) > 3 and words[-3] == "{" and words[-1] == "}":
            raise BadLine("this row has a weight in braces, and examples have none. Remove it.")
        values = self._sparse(words[1:-1]) if words[0] == "{" and words[-1] == "}" else self._dense(fields(words))
        label = values.pop(self._label.name, None)
        return Example(values, as_label(label) if isinstance(label, float) else label)

    def _dense(self, cells: list[str]) -> _Values:
        if len(cells) != len(self._attributes):
            raise BadLine(
                f"this row has {len(cells)} values, but there are {len(self._attributes)} attributes. "
                "Quote values that hold spaces or commas, and write ? for a missing one."
            )
        return {each.name: each.value(cell) for each, cell in zip(self._attributes, cells, strict=True)}

    def _sparse(self, words: list[str]) -> _Values:
        cells = fields(words, each=2)
        if len(cells) % 2:
            raise BadLine("a sparse row holds pairs of an index and a value, as in {0 1.5, 3 yes}.")
        values: _Values = {}
        for index, cell in zip(cells[::2], cells[1::2], strict=True):
            if (position := as_index(index)) is None or position >= len(self._attributes):
                raise BadLine(f"{brief(index)} is not an attribute's index, from 0 to {len(self._attributes) - 1}.")
            attribute = self._attributes[position]
            if attribute.name in values:
                raise BadLine(f"the index {index} is there twice.")
            values[attribute.name] = attribute.value(cell)
        return self._omitted | values
