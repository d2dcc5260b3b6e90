"""Formats with one token on each line, and a blank line after each sentence."""

from __future__ import annotations

import functools
import itertools
import keyword
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload

from lbj._errors import DataError, brief, did_you_mean
from lbj.data._annotation import annotate, annotated_spans, annotation_of, by_characters, relations_of, tags_for
from lbj.data._cells import Columns
from lbj.data._lines import column_sentences, conllu_sentences, linked_tokens
from lbj.data._pairs import Pair
from lbj.data._parts import Parts, as_parts
from lbj.data._positions import Derived
from lbj.data._span import Span
from lbj.data._text import PathLike, column_names, opened
from lbj.data._tokenizer import OWN, Tokenizer, mark_of, token_offsets

_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_FORMER_NAMES = {"cpostag": "upos", "postag": "xpos", "upostag": "upos", "xpostag": "xpos"}


class Token:
    """A word. Its columns are attributes; those of a file hold text. `index` counts from 0."""

    __slots__ = ("__dict__", "__weakref__", "index", "next", "previous", "sentence")
    _columns: tuple[str, ...] = ()
    index: int
    sentence: Sentence
    previous: Token | None
    next: Token | None

    if TYPE_CHECKING:
        # The columns differ from one file to the next.
        def __getattr__(self, column: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None:
        owner = getattr(self, "sentence", None)
        object.__setattr__(self, name, value)
        _note_edit(owner)

    def __delattr__(self, name: str) -> None:
        owner = getattr(self, "sentence", None)
        object.__delattr__(self, name)
        _note_edit(owner)

    def __repr__(self) -> str:
        return f"Token({', '.join(f'{column}={brief(getattr(self, column))}' for column in self._columns)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, (self.sentence, self.index), _added_to(self) or None


def _annotated_spans(sentence: Sentence) -> tuple[Span, ...]:
    if annotation_of(sentence) is None:
        raise AttributeError(
            "Only a sentence from read_spans, or from Sentence.of(words, spans), has .spans and .relations. "
            "To find some, call a tagger's .spans(s)."
        )
    tokens, text = sentence.tokens, sentence.text
    return tuple(
        Span(label, text[start:end], tokens[first:stop], start, end, None)
        for (first, stop), start, end, label in annotated_spans(sentence)
    )


def _annotated_relations(sentence: Sentence) -> tuple[Pair, ...]:
    spans = _annotated_spans(sentence)
    return tuple(Pair(spans[one], spans[other], label=label) for one, other, label in relations_of(sentence))


class Sentence:
    """A list of tokens, with the `# key = value` comments above it as `metadata`."""

    __slots__ = ("__dict__", "__weakref__", "_as_made", "_has_lent_dict", "_last_edit", "_tokenizer")
    # Only a sentence that was made from raw text has it.
    text: str
    spans, relations = Derived(_annotated_spans), Derived(_annotated_relations)

    def __init__(
        self,
        columns: str | Iterable[str],
        rows: Iterable[Sequence[object]],
        metadata: dict[str, str] | None = None,
    ) -> None:
        """A sentence with a token for each row: `Sentence("form", [["Dogs"], ["bark"]])`."""
        # What stands for the latest edit of a token, and whether a token's `__dict__` has been given out.
        self._last_edit: object = None
        self._has_lent_dict = False
        # What split its text, or the mark of that. None if its tokens were given.
        self._tokenizer: Tokenizer | str | None = None
        self._columns = columns if type(columns) is tuple else column_names(columns)
        self.metadata = {} if metadata is None else metadata
        self.tokens: list[Token] = linked_tokens(_token_class(self._columns), self._columns, rows, self)
        # It shows a change to the list, with no need to read any token.
        self._as_made = tuple(self.tokens)

    @staticmethod
    def of(
        words: Iterable[str],
        spans: Iterable[tuple[int, int, str]] | None = None,
        relations: Iterable[tuple[int, int, str]] | None = None,
    ) -> Sentence:
        """A sentence whose tokens have only a `form`; or with `spans`, one like those of `read_spans`.

        A span is `(first, stop, label)`, which count words. A relation is `(first, second, label)`, which count spans.
        """
        if isinstance(words, str):
            raise DataError(f"Sentence.of takes a list of words, not the string {brief(words)}. Use from_text.")
        if spans is None and relations is None:
            return Sentence(("form",), zip(words))
        forms = [*map(str, words)]
        ends = itertools.accumulate(len(form) + 1 for form in forms)
        offsets = [(end - 1 - len(form), end - 1) for form, end in zip(forms, ends, strict=True)]
        marked, related = by_characters(offsets, () if spans is None else spans, () if relations is None else relations)
        sentence = annotated_sentence(" ".join(forms), offsets, tags_for(offsets, marked))
        annotate(sentence, marked, related)
        return sentence

    @staticmethod
    def from_text(text: str, tokenizer: Tokenizer | None = None) -> Sentence:
        """A sentence that keeps its `text`, and whose tokens have a `form` that is `text[token.start:token.end]`.

        `tokenizer` is a function from the text to its tokens, as strings or as `(start, end)` pairs.
        """
        if not isinstance(text, str):
            raise DataError(f"Sentence.from_text takes a string, not {brief(text)}. For words, use Sentence.of.")
        rows = [(text[start:end], start, end) for start, end in token_offsets(text, tokenizer)]
        sentence = Sentence(("form", "start", "end"), rows)
        set_text(sentence, text, tokenizer)
        return sentence

    def __len__(self) -> int:
        return len(self.tokens)

    def __iter__(self) -> Iterator[Token]:
        return iter(self.tokens)

    def __getitem__(self, index: int) -> Token:
        return self.tokens[index]

    def __repr__(self) -> str:
        return f"Sentence({brief(' '.join(words_of(self)))})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Following each token's links would recurse once for each token.
        rows = [[getattr(token, column) for column in self._columns] for token in self.tokens]
        added = {name: value for name, value in vars(self).items() if name not in ("_columns", "tokens")}
        if (tokenizer := tokenizer_of(self)) is not None:
            # The function itself may not pickle.
            added["_tokenizer"] = mark_of(tokenizer)
        return Sentence, (self._columns, rows), (added, [*map(_added_to, self.tokens)])

    def __setstate__(self, state: tuple[dict[str, Any], list[dict[str, Any]]]) -> None:
        vars(self).update(state[0])
        self._tokenizer = vars(self).pop("_tokenizer", None)
        for token, added in zip(self.tokens, state[1], strict=True):
            for name, value in added.items():
                setattr(token, name, value)


_added_to: Callable[[Token], dict[str, Any]] = vars(Token)["__dict__"].__get__


def _note_edit(sentence: object) -> None:
    """Results that are kept for a sentence last until its next edit."""
    if isinstance(sentence, Sentence):
        sentence._last_edit = object()  # noqa: SLF001


def _lent_dict(token: Token) -> dict[str, Any]:
    """Whoever holds a token's `__dict__` can edit it without `__setattr__`."""
    if isinstance(sentence := getattr(token, "sentence", None), Sentence) and not sentence._has_lent_dict:  # noqa: SLF001
        sentence._has_lent_dict = True  # noqa: SLF001
        _note_edit(sentence)
    return _added_to(token)


def attachments_of(sentence: Sentence) -> tuple[object, ...]:
    """All that the sentence and its tokens hold.

    A change that is not counted as an edit is a change to one of these.
    """
    tokens, columns = sentence.tokens, sentence._columns  # noqa: SLF001
    if {*map(type, tokens)} - {_token_class(columns)} or type(sentence).__basicsize__ != Sentence.__basicsize__:
        return (object(),)
    found: list[object] = [vars(sentence)]
    if sentence._last_edit is None:  # noqa: SLF001
        cells = (map(operator.attrgetter(column), tokens) for column in columns)
        return *found, *(each for column in cells for each in column if type(each) is not str)
    for token in tokens:
        found += [getattr(token, name, None) for name in (*columns, "index", "previous", "next")]
        found += [_added_to(token)] if sentence._has_lent_dict else _added_to(token).values()  # noqa: SLF001
    return tuple(found)


@functools.cache
def _token_class(columns: tuple[str, ...]) -> type[Token]:
    """A class with a slot for each column, which is the fastest attribute to fill and to read."""
    if not columns:
        raise DataError('Name the columns, as in "form pos chunk".')
    for position, column in enumerate(columns):
        if not column.isidentifier() or keyword.iskeyword(column) or column.startswith("__"):
            raise DataError(f"{column!r} cannot name a column, since it is not a Python name.")
        if column in columns[:position]:
            raise DataError(f"The column {column!r} is named twice in {' '.join(columns)!r}. Rename one.")
        if hasattr(Token, column):
            raise DataError(f"{column!r} cannot name a column, since a token already has that attribute.")
    members = {"__slots__": columns, "_columns": columns, "__dict__": property(_lent_dict)}
    return type("Token", (Token,), {**members, "__module__": Token.__module__})


def read_conllu(
    path: PathLike, *, extra: str | Iterable[str] = (), encoding: str = "utf-8-sig", errors: str = "strict"
) -> Iterator[Sentence]:
    """Each sentence of a CoNLL-U file. Multiword tokens and empty nodes are not words, and are left out.

    `extra` names any columns after the tenth, as in `extra="roleset *roles"`; see `read_columns` for the star.
    A CoNLL-U Plus file names its own columns, and `extra` then renames those that are not standard.
    """
    further = column_names(extra)
    layout, declared = Columns(_CONLLU_COLUMNS + further), functools.partial(_declared_columns, further)
    with opened(path, encoding, errors) as file:
        for names, rows, metadata in conllu_sentences(path, file, layout, declared):
            yield Sentence(names, rows, metadata)


def _declared_columns(extra: tuple[str, ...], place: str, declaration: str) -> Columns:
    """The layout on a `global.columns` line. `PARSEME:MWE` becomes `parseme_mwe`."""
    names = tuple(_FORMER_NAMES.get(name, re.sub(r"\W", "_", name)) for name in column_names(declaration.lower()))
    own = [name for name in names if name not in _CONLLU_COLUMNS]
    if extra and names[: len(_CONLLU_COLUMNS)] == _CONLLU_COLUMNS:
        return Columns(_CONLLU_COLUMNS + extra)
    if extra:
        if len(extra) != len(own) or any(name.startswith("*") for name in extra):
            raise DataError(f"{place}: extra= needs one plain name for each of this file's own columns, {own}.")
        renamed = iter(extra)
        names = tuple(name if name in _CONLLU_COLUMNS else next(renamed) for name in names)
    layout = Columns(names)
    try:
        _token_class(layout.names)
    except DataError as error:
        raise DataError(f"{place}: {error} Pass extra= to rename the columns that are not standard.") from None
    return layout


def read_columns(
    path: PathLike,
    columns: str | Iterable[str],
    *,
    delimiter: str | None = None,
    comments: str | Iterable[str] | None = None,
    spaces_in: str | None = None,
    encoding: str = "utf-8-sig",
    errors: str = "strict",
) -> Iterator[Sentence]:
    """Each sentence of a file with these columns. They are split at spaces and tabs, or at `delimiter`.

    One column may be starred, as in "form *roles": it is a tuple of the cells that the others leave. Or the column
    that `spaces_in` names takes those cells, as one text. Columns that are not needed may all be named `_`.
    Lines above a sentence that start with `comments`, or with one of several, go to its `metadata`. `-DOCSTART-`,
    `#begin document` and `#end document` lines are never tokens.
    """
    prefixes = None if comments is None else (comments,) if isinstance(comments, str) else tuple(comments)
    if "" in (delimiter, *(prefixes or ())):
        raise DataError(f"Neither delimiter= nor comments= can be empty, for {path}. Leave it out.")
    if spaces_in is not None and delimiter not in (None, " "):
        raise DataError(f"With delimiter={delimiter!r}, any cell of {path} may hold spaces. Leave out spaces_in=.")
    layout = Columns(column_names(columns), spaces_in)
    with opened(path, encoding, errors) as file:
        for rows, metadata in column_sentences(path, file, layout, delimiter, prefixes):
            yield Sentence(layout.names, rows, metadata)


@overload
def tokens(sentences: Parts[Sentence]) -> Parts[Token]: ...  # type: ignore[overload-overlap]
@overload
def tokens(sentences: Iterable[Sentence]) -> Iterator[Token]: ...
def tokens(sentences: Iterable[Sentence]) -> Iterable[Token]:
    """The tokens of these sentences. If those are in parts, so are the tokens."""
    if isinstance(given := as_parts(sentences), Parts):
        return given.through(tokens)
    return itertools.chain.from_iterable(sentence.tokens for sentence in sentences)


def annotated_sentence(
    text: str, offsets: Sequence[tuple[int, int]], tags: Sequence[str], metadata: dict[str, str] | None = None
) -> Sentence:
    rows = [(text[start:end], start, end, tag) for (start, end), tag in zip(offsets, tags, strict=True)]
    sentence = Sentence(("form", "start", "end", "tag"), rows, metadata)
    sentence.text = text
    return sentence


def set_text(sentence: Sentence, text: str, tokenizer: Tokenizer | None) -> None:
    """Gives a sentence the text that it was made from, and what split that."""
    sentence.text, sentence._tokenizer = text, OWN if tokenizer is None else tokenizer  # noqa: SLF001


def tokenizer_of(sentence: Sentence) -> Tokenizer | str | None:
    return getattr(sentence, "_tokenizer", None)


def is_as_made(sentence: Sentence) -> bool:
    """Whether no one has edited its tokens."""
    return sentence._last_edit is None and tuple(sentence.tokens) == sentence._as_made  # noqa: SLF001


def words_of(sentence: Sentence) -> list[str]:
    """Its `form` column, or else its first."""
    columns = sentence._columns  # noqa: SLF001
    return [*map(str, map(operator.attrgetter("form" if "form" in columns else columns[0]), sentence.tokens))]


def explain_missing_column(error: AttributeError) -> None:
    """If the error is that a token lacks a column, say which it has."""
    if isinstance(token := error.obj, Token) and error.name is not None:
        columns = token._columns  # noqa: SLF001
        advice = did_you_mean(error.name, columns)
        error.args = (f"A token has no column {error.name!r}. The columns are {', '.join(columns)}.{advice}",)
