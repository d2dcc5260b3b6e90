"""`read_parquet`."""

import datetime

import pyarrow
import pyarrow.parquet
import pytest

from lbj import DataError
from lbj.data import read_parquet

DAY = datetime.date(2020, 1, 2)
COLUMNS = {
    "Text": ["a", "é", None],
    "n": [1, None, 3],
    "x": [0.5, float("nan"), None],
    "day": [DAY] * 3,
    "v": [[1.0], [], None],
}


@pytest.fixture
def path(tmp_path):
    pyarrow.parquet.write_table(
        pyarrow.table(COLUMNS), tmp_path / "t.parquet", row_group_size=2, write_page_checksum=True
    )
    return tmp_path / "t.parquet"


def test_values_keep_their_types(path):
    first, second, third = read_parquet(path)
    assert first == {"Text": "a", "n": 1, "x": 0.5, "day": DAY, "v": [1.0]} and type(first["n"]) is int
    assert (second["text"], second["n"], second["x"], third.number("n")) == ("é", None, None, 3.0)
    with pytest.raises(DataError, match=r"t.parquet, row 1, counting from 0: None in the column 'n' is not a number"):
        second.number("n")


def test_only_some_columns(path):
    assert next(read_parquet(path, columns="n Text")) == {"n": 1, "Text": "a"}
    with pytest.raises(DataError, match=r"has no column called 'dya'.*day"):
        next(read_parquet(path, columns=["dya"]))


@pytest.mark.parametrize(
    "change",
    [lambda own: b"", lambda own: own[:-20], lambda own: b"a,b\n1,2\n", lambda own: own[:4] + bytes(60) + own[64:]],
)
def test_a_damaged_file_is_named(path, change):
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(DataError, match=r"t\.parquet is no Parquet file, or is damaged"):
        list(read_parquet(path))


def test_a_missing_file_a_folder_and_repeated_columns_are_named(path):
    pyarrow.parquet.write_table(pyarrow.table([[1], [2]], names=["a", "a"]), path)
    for given, message in (
        (path.with_name("no"), "No such file"),
        (path.parent, "with parts"),
        (path, "two columns called 'a'"),
    ):
        with pytest.raises(DataError, match=message):
            list(read_parquet(given))


def test_a_build_sees_which_file_was_read(project, path):
    spec = """
        from lbj.data import read_parquet
        discrete Kind(dict x) <- learn { return x["n"] } using { return x["Text"] }
            from read_parquet("t." + "parquet") end
    """
    assert project.build(spec).Kind.labels == (1, 3)
    pyarrow.parquet.write_table(pyarrow.table(COLUMNS | {"n": [1, 2, 4]}), path)
    assert project.build(spec).Kind.labels == (1, 2, 4)
