"""Fuzzes `lbj.data`. Any bytes must give records or a `DataError`, and soon.

    python fuzz/readers.py -max_total_time=600

Needs atheris. Other arguments are libFuzzer's: name a folder to keep the corpus, or a saved input to replay it.
"""

import contextlib
import functools
import gzip
import io
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import pyarrow as pa
import pyarrow.parquet as pq

with atheris.instrument_imports(include=["lbj.data"]):
    from lbj import DataError, data

TABLE = b'a,b\n"x, ""y""\nz",1.5\n,\n'
WORDS = b"# a = b\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n1\ta\t_\tX\t_\t_\t0\troot\t_\t_"
COLUMNS = b"-DOCSTART- O\n\n#begin document (a)\n# NN\nb VB\n\n#end document\n"
ARFF = (
    b"% note\n@relation r\n@attribute a real\n@attribute 'b c' {x,'y z'}\n@attribute d string\n@data\n"
    b"1.5,'y z',\"q\\n\\u00e9\"\n?,x,? % note\n{0 2, 2 s}\n"
)
DOCCANO = '{"text": "👍 New York", "label": [[3, 11, "A"], [4, 6, "B"]]}\n{"text": "a", "entities": []}\n'.encode()
PRODIGY = (
    b'{"text": "a b", "tokens": [{"text": "a"}], "answer": "accept", '
    b'"spans": [{"start": 0, "end": 1, "token_start": 0, "token_end": 0, "label": "A"}]}\n'
)
LABEL_STUDIO = (
    b'[{"id": 1, "data": {"text": "\\ud83d\\udc4d a"}, "annotations": [{"was_cancelled": false, "result": '
    b'[{"type": "labels", "value": {"start": 3, "end": 4, "text": "a", "labels": ["A"]}}]}]}, '
    b'{"text": "a", "ner": [{"start": 0, "end": 1, "labels": ["A"]}]}]'
)
LABEL_STUDIO_CSV = (
    b"annotation_id,annotator,id,label,lead_time,text\n2,1,1,,3.5,a\n,,2,,,b\n"
    b'1,1,3,"[{""start"": 2, ""end"": 3, ""text"": ""b"", ""labels"": [""A""]}]",1,"a\r\nb"\n'
)
SPACY = b'{"classes": ["A"], "annotations": [["a\\r\\nb cd", {"entities": [[3, 4, "A"]], "spans": {"sc": []}}], null]}'
REPEATED = (
    b'{"text": "a b", "_input_hash": 1, "_session_id": "x", "answer": "accept", "spans": [[0, 1, "A"]]}\n'
    b'{"text": "a b", "_input_hash": 1, "_view_id": "ner", "answer": "accept", "spans": [[2, 3, "B"]]}\n'
    b'{"id": 1, "text": "a", "Comments": [], "label": [{"start": 0, "end": 9, "label": 1, "user": 2}]}\n'
)
RAW_TEXT = "@a's #b 1.5 U.S. www.a.org/(c) a@b.org :) 東京 क्षे 👩\u200d👧🇫🇷".encode()


def from_texts(path):
    return (data.Sentence.from_text(document.text) for document in data.read_folders(path.parent))


def parquet_file():
    table = pa.table({"a": ["x", None], "b": [1.5, 2], "c": [[1], []], "d": [{"e": True}, None]})
    pq.write_table(table, file := io.BytesIO(), compression="none", store_schema=False)
    return file.getvalue()


def reader(read, *arguments, **options):
    return lambda path: read(path, *arguments, **options)


# Each way to read a file, with a file that it accepts.
CASES = [
    (data.read_csv, TABLE),
    (data.read_csv, b"sep=;\r\n;a;;b;\r\n0;1;;2;\r\n"),
    (reader(data.read_csv, skip=1, decimal=","), b"Title\na;b\n1.234,5;-2\n"),
    (reader(data.read_csv, columns="a b", quotes=False), b'ham\t"hi, you\n'),
    (reader(data.read_csv, " ", "a b", decimal="."), b" 1,000   2 \n"),
    (data.read_conllu, WORDS + b"\n\n"),
    (reader(data.read_conllu, extra="roleset *roles"), WORDS + b"\tgo.01\tV\t\n"),
    (reader(data.read_columns, "form pos"), COLUMNS),
    (reader(data.read_columns, "form *rest last", delimiter="\t", comments="# "), b"# a = b\na\t\tc\nd\t\t\n"),
    (data.read_jsonl, b'{"a": [1, 2.5e3, null]}\n\n"\\u00e9"\n'),
    (data.read_json, b'[{"a": [1, -2.5e3, true]},\n "\\u00e9", []]'),
    (reader(data.read_json, "a"), b'{"b": [1], "a": [[2], 3], "c": {}}'),
    (data.read_libsvm, b"+1 qid:1 1:0.5 3:-2e1 # note\n2.5\n4:1\n"),
    (reader(data.read_libsvm, multilabel=True), b"1,2 1:0.5\n"),
    (data.read_arff, ARFF),
    (reader(data.read_arff, "a"), ARFF),
    (lambda path: data.read_folders(path.parent), b"Some text\r\n"),
    (data.read_conllu, b"# global.columns = FORM ID A:B\n#a\t1\tO\n"),
    (reader(data.read_columns, "form _ _ tag", comments="#"), b"# id 1\n# _ _ O\na\xc2\xa0b _ _ B-X\n"),
    (reader(data.read_columns, "form tag", spaces_in="form"), b"form tag\na b O\n"),
    (reader(data.read_spans, offsets="utf-16"), DOCCANO),
    (reader(data.read_spans, str.split, offsets="graphemes", keep_empty=True), PRODIGY),
    (data.read_spans, PRODIGY),
    (data.read_spans, LABEL_STUDIO),
    (data.read_fasttext, b"__label__a b __label__c\nd\n"),
    (from_texts, RAW_TEXT),
    (data.read_spans, LABEL_STUDIO_CSV),
    (data.read_spans, SPACY),
    (reader(data.read_spans, on_fault="skip"), REPEATED),
    (data.read_fasttext, b'"__label__a b, ""c""\nd __comment__e"\n'),
    (reader(data.read_columns, "form *_ tag", delimiter="\t"), b"a\tO\nb\tc\t\tO\n"),
    (data.read_parquet, parquet_file()),
]


def read_one(folder: Path, given: bytes) -> None:
    """The first byte picks the reader, and the second whether the rest is taken as gzip."""
    if len(given) < 2:
        return
    read, _ = CASES[given[0] % len(CASES)]
    path = folder / ("packed/data.gz" if given[1] == ord("z") else "plain/data")
    path.write_bytes(given[2:])
    with contextlib.suppress(DataError):
        for record in read(path):
            use(record)


def use(record: object) -> None:
    if isinstance(record, data.Row):
        for column in [*record, "other"]:
            with contextlib.suppress(DataError):
                record.number(column)
    if isinstance(record, data.Sentence) and hasattr(record, "text"):
        assert all(token.form and token.form == record.text[token.start : token.end] for token in record)
        assert all(0 <= span.start < span.end <= len(record.text) for span in getattr(record, "spans", ()))
    if isinstance(record, data.Row | data.Sentence | data.Example | data.Document):
        assert repr(pickle.loads(pickle.dumps(record))) == repr(record)


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory(prefix="lbj-fuzz-") as name:
        folder = Path(name)
        for part in ("plain", "packed", "seeds"):
            (folder / part).mkdir()
        for number, (_, seed) in enumerate(CASES):
            (folder / "seeds" / f"{number}").write_bytes(bytes([number]) + b"p" + seed)
            (folder / "seeds" / f"{number}.gz").write_bytes(bytes([number]) + b"z" + gzip.compress(seed, mtime=0))
        is_replay = any(Path(argument).is_file() for argument in sys.argv[1:])
        seeds = [] if is_replay else [str(folder / "seeds")]
        atheris.Setup([sys.argv[0], "-timeout=20", *sys.argv[1:], *seeds], functools.partial(read_one, folder))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
