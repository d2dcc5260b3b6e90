"""Readers for common formats. Each takes a path, plain or `.gz`, and streams."""

from lbj.data._sentences import Sentence, Token, read_columns, read_conllu, tokens
from lbj.data._tables import Row, read_csv

__all__ = ["Row", "Sentence", "Token", "read_columns", "read_conllu", "read_csv", "tokens"]
