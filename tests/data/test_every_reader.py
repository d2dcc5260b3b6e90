import gzip
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj import data

# Each reader, with a file that it accepts.
READERS = {
    "csv": (data.read_csv, 'a;b\n"é";1\n'),
    "conllu": (data.read_conllu, "1\té\t_\tX\t_\t_\t0\troot\t_\t_\n"),
    "columns": (partial(data.read_columns, columns="form *rest"), "é X\n"),
    "jsonl": (data.read_jsonl, '{"a": "é"}\n'),
    "json": (partial(data.read_json, key="a"), '{"a": ["é"], "b": 1}'),
    "spans": (data.read_spans, '{"text": "é b", "label": [[0, 1, "X"]]}\n'),
    "fasttext": (data.read_fasttext, "__label__a é\n"),
    "libsvm": (data.read_libsvm, "1 1:2 # é\n"),
    "arff": (data.read_arff, "@attribute a real\n@attribute b {é}\n@data\n1,'é'\n"),
}
pytestmark = pytest.mark.parametrize(("read", "text"), READERS.values(), ids=list(READERS))


def test_the_encoding_is_never_guessed(saved, read, text):
    (clean,) = read(saved(text, "data.gz"))
    for encoding in ("cp1252", "utf-16"):
        path = saved(text, encoding=encoding)
        with pytest.raises(lbj.DataError, match=r"data is not utf-8-sig text.*Pass encoding="):
            list(read(path))
        assert repr(list(read(path, encoding=encoding))) == repr([clean])
    assert len(list(read(saved(text, encoding="cp1252"), errors="replace"))) == 1


def test_unreadable_files_are_named(saved, tmp_path, read, text):
    (tmp_path / "plain.gz").write_bytes(text.encode())
    (tmp_path / "cut.gz").write_bytes(gzip.compress(text.encode())[:-9])
    for name in ("missing", "plain.gz", "cut.gz"):
        with pytest.raises(lbj.DataError, match=f"{name} cannot be read"):
            list(read(tmp_path / name))
    with pytest.raises(lbj.DataError, match="data cannot be read: unknown encoding"):
        list(read(saved(text), encoding="utf-9"))


@pytest.mark.parametrize("start", [b"PK\x03\x04\x14\0", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"], ids=["xlsx", "xls"])
def test_a_workbook_is_named_as_one_whatever_the_encoding(saved, read, text, start):
    for encoding in ("utf-8-sig", "latin-1", "utf-16"):
        with pytest.raises(lbj.DataError, match=r"data is not text, but an Excel workbook.*read_excel.*as CSV"):
            list(read(saved(start + text.encode()), encoding=encoding))


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(
    place=st.integers(0, 60),
    cut=st.integers(0, 5),
    junk=st.binary() | st.text("\"'\\,;:\t\r\n\0 {}[]%#?1e").map(str.encode),
)
def test_a_damaged_file_gives_records_or_an_error_that_names_it(saved, read, text, place, cut, junk):
    content = text.encode()
    place %= len(content)
    path = saved(content[:place] + junk + content[place + cut :])
    try:
        list(read(path))
    except lbj.DataError as error:
        assert str(error).startswith(str(path))
