"""Readers for common formats. Those of text files take a path, plain or `.gz`, and stream."""

from lbj.data._arff import read_arff
from lbj.data._examples import Example
from lbj.data._excel import read_excel
from lbj.data._fasttext import read_fasttext
from lbj.data._folders import Document, read_folders
from lbj.data._json import read_json, read_jsonl
from lbj.data._libsvm import read_libsvm
from lbj.data._pairs import Pair, pairs
from lbj.data._parquet import read_parquet
from lbj.data._parts import parts
from lbj.data._rows import Row
from lbj.data._sentences import Sentence, Token, read_columns, read_conllu, tokens
from lbj.data._span import Span
from lbj.data._spans import read_spans
from lbj.data._tables import read_csv

__all__ = [
    "Document",
    "Example",
    "Pair",
    "Row",
    "Sentence",
    "Span",
    "Token",
    "pairs",
    "parts",
    "read_arff",
    "read_columns",
    "read_conllu",
    "read_csv",
    "read_excel",
    "read_fasttext",
    "read_folders",
    "read_json",
    "read_jsonl",
    "read_libsvm",
    "read_parquet",
    "read_spans",
    "tokens",
]
