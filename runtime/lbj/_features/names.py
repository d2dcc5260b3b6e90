"""Feature keys and their readable names.

A key spells out its feature in UTF-8, with punctuation bytes that UTF-8 never uses, so no text
can imitate another feature. A readable name swaps those bytes for signs, and quotes any text
that holds one of the signs:

    Word=the    Words:card    Suffix:2=he    Context:-1(Word=the)    Word=the & Shape=x
    Lower(t.form)=the    Suffixes(t.form):he    at:-1(Lower(t.form)=the)    Meaning::17/384

Keys are stored in models, so their spelling is part of the model format.
"""

import json
import re

from lbj._errors import MissingKey, ModelError

BIAS = "(bias)"
# What precedes the number of a vector's dimension. No other key has it.
DIMENSION = b"\xff\xff"

# sink.pyx writes these bytes.
_SIGNS = {b"\xff": ":", b"\xfe": "=", b"\xfd": "(", b"\xfc": ")", b"\xfb": " & "}
_BYTES = {sign: byte for byte, sign in _SIGNS.items()}
_KEY_PUNCTUATION = re.compile(b"([\xfb-\xff])")
# A context's bracket follows a name, so one that follows the classifier holds the part that it was applied to.
_CLASSIFIER = re.compile(b"([^\xfb-\xff]*)(?:\xfd([^\xfb-\xff]*)\xfc)?")
_DIMENSION = re.compile(DIMENSION + rb"\d+/(\d{1,9})")
_NEEDS_QUOTES = re.compile(r'[:=()&"]')
_NAME_PART = re.compile(r'( & |[:=()])|("(?:[^"\\]|\\.)*")|((?:(?! & )[^:=()&"])+)')


def quoted(text: str) -> str:
    """`text` as it stands inside a readable name."""
    return json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text


def name_of(key: bytes) -> str:
    """The readable name of a key."""
    return "".join(_SIGNS.get(part) or quoted(_text(part)) for part in _KEY_PUNCTUATION.split(key))


def dimension_keys(vector: bytes, size: int) -> list[bytes]:
    """The keys of a vector's dimensions. `vector` is such a key without its numbers."""
    before, _, after = vector.partition(DIMENSION)
    return [b"%b%b%d/%d%b" % (before, DIMENSION, place, size, after) for place in range(size)]


def vector_of(key: bytes) -> tuple[bytes, int] | None:
    """The inverse of `dimension_keys`. None for other keys, even a dimension conjoined with a feature."""
    found = None if b"\xfb" in key else _DIMENSION.search(key)
    return found and (key[: found.start()] + DIMENSION + key[found.end() :], int(found[1]))


def parts_of(key: bytes) -> tuple[str, str | None, str | None]:
    """A key's classifier, name and value. A conjunction or a feature in a context has its readable name as name.

    An applied classifier includes its part, as in `Lower(t.form)`.
    """
    start = _CLASSIFIER.match(key)
    assert start is not None
    classifier = _text(start[1]) + ("" if start[2] is None else f"({_text(start[2])})")
    head, has_value, value = key[start.end() :].partition(b"\xfe")
    name = head.removeprefix(b"\xff")
    if _KEY_PUNCTUATION.search(name + value):
        inner = _text(value.rstrip(b"\xfc")) if has_value and b"\xfb" not in key else None
        return classifier, name_of(key), inner
    return classifier, _text(name) if head else None, _text(value) if has_value else None


def _text(part: bytes) -> str:
    try:
        return part.decode("utf-8", "surrogatepass")
    except UnicodeError:
        raise ModelError(f"The model is damaged: {part!r} is no feature's name.") from None


def key_of(name: str) -> bytes:
    """The key that has this readable name."""
    try:
        key = b"".join(
            _BYTES[sign] if sign else (json.loads(string) if string else text).encode("utf-8", "surrogatepass")
            for sign, string, text in _NAME_PART.findall(name)
        )
        if name_of(key) == name:
            return key
    except ValueError:
        pass
    raise MissingKey(f"{name!r} is not a feature's name. Spell it as .features(x) does.")
