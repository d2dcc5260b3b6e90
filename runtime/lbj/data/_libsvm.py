"""The sparse format of LIBSVM and SVMlight."""

from collections.abc import Iterator

from lbj._errors import DataError, brief
from lbj.data._examples import Example
from lbj.data._numbers import as_index, as_label, finite
from lbj.data._text import BadLine, PathLike, opened


def read_libsvm(
    path: PathLike, *, multilabel: bool = False, encoding: str = "utf-8-sig", errors: str = "strict"
) -> Iterator[Example]:
    """An example for each line. Its features map indices, as they are written, to floats.

    A label is an int if it is a whole number, and otherwise a float. With `multilabel`, it is a tuple of those.
    """
    with opened(path, encoding, errors) as file:
        for number, line in enumerate(file, 1):
            if not (words := line.partition("#")[0].split()):
                continue
            try:
                label = "" if ":" in words[0] else words.pop(0)
                example = Example(_features(words), _labels(label) if multilabel else _label(label))
            except BadLine as fault:
                raise DataError(f"{path}:{number}: {fault}") from None
            yield example


def _labels(text: str) -> tuple[int | float | None, ...]:
    return tuple(_label(part) for part in text.split(",") if part)


def _label(text: str) -> int | float | None:
    if not text:
        return None
    if (number := finite(text)) is None:
        advice = " If commas part several labels, pass multilabel=True." if "," in text else ""
        raise BadLine(f"the label {brief(text)} is not a number.{advice}")
    return as_label(number)


def _features(pairs: list[str]) -> dict[int, float]:
    features: dict[int, float] = {}
    for pair in pairs:
        name, _, text = pair.partition(":")
        index, value = as_index(name), finite(text)
        if index is not None and value is not None:
            if index in features:
                raise BadLine(f"the index {index} is there twice.")
            features[index] = value
        elif name != "qid":
            raise BadLine(f"{brief(pair)} is not an index and a finite number, such as 3:0.5.")
    return features
