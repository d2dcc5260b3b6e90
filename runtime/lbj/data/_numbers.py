"""Numbers as data files spell them."""

import math
import re

# For each decimal mark, a number whose digits may be grouped in threes by one other sign.
_GROUPED = {
    mark: rf"[-+]?[1-9]\d{{0,2}}([{other}'\u2019 \xa0\u202f])\d{{3}}(?:\1\d{{3}})*(?:[{mark}]\d*)?"
    for mark, other in (".,", ",.")
}
_LARGEST_EXACT = 2**53
_LONGEST_INDEX = 20


def finite(text: str) -> float | None:
    """The number, if the text is one. Python's own `nan`, `inf` and `1_000` are not."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def as_typed(text: str, decimal: str | None) -> float | None:
    """A number from a spreadsheet. Only a stated decimal mark makes it safe to take others as grouping."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if decimal is not None and (grouped := re.fullmatch(_GROUPED[decimal], text)):
        text = text.replace(grouped[1], "")
    if decimal == ",":
        return None if "." in text else finite(text.replace(",", "."))
    return finite(text)


def as_index(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= _LONGEST_INDEX else None


def as_label(number: float) -> int | float:
    """A whole number as an int, since that suits a discrete labeler as well as a real one."""
    return int(number) if number.is_integer() and abs(number) <= _LARGEST_EXACT else number
