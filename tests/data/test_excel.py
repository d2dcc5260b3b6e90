import datetime
import pickle
import sys
import zipfile

import openpyxl
import pytest

import lbj
from lbj.data import read_excel

pytestmark = pytest.mark.filterwarnings("error")

TABLE = [["text", "label"], ["rain", "wet"], ["sun", "dry"]]
ROWS = [{"text": "rain", "label": "wet"}, {"text": "sun", "label": "dry"}]


@pytest.fixture
def workbook(tmp_path):
    """Saves rows as the sheet Data, after `edit` has changed it."""

    def save(rows, edit=lambda sheet: None):
        book = openpyxl.Workbook()
        book.active.title = "Data"
        for row in rows:
            book.active.append(row)
        edit(book.active)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def rewritten(path, old, new, part="xl/worksheets/sheet1.xml"):
    """For what other programs write, and openpyxl cannot."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(old, new))
    return path


@pytest.mark.parametrize(
    ("value", "shape", "text"),
    [
        (3.0, "General", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (-1234.5, "#,##0.00", "-1234.5"),
        (0.15, "0%", "0.15"),
        (4006381333931, "General", "4006381333931"),
        (2134, "00000", "02134"),
        ("007 ", "@", "007 "),
        ("one_x000D_\ntwo", "General", "one\r\ntwo"),
        (True, "General", "TRUE"),
        (None, "General", ""),
        (datetime.date(2024, 3, 1), "dd/mm/yyyy", "2024-03-01"),
        (datetime.datetime(2024, 3, 1), "m/d/yy h:mm", "2024-03-01 00:00:00"),
        (datetime.datetime(2024, 3, 1, 9, 30), "m/d/yy h:mm", "2024-03-01 09:30:00"),
        (datetime.time(9, 30), "h:mm", "09:30:00"),
        (datetime.timedelta(hours=26, seconds=5), "[h]:mm:ss", "26:00:05"),
    ],
)
def test_cells_are_text(workbook, value, shape, text):
    path = workbook([["id", 2024], [1, value]], lambda sheet: setattr(sheet["B2"], "number_format", shape))
    assert list(read_excel(path)) == [{"id": "1", "2024": text}]


def test_rows_know_their_place(workbook):
    first, second = pickle.loads(pickle.dumps(list(read_excel(workbook([["Price "], [], [9.5], ["9,5"]])))))
    assert first.number("price") == 9.5
    with pytest.raises(lbj.DataError, match=r"book.xlsx\[Data\]:4: '9,5' .* Store it in the sheet as one"):
        second.number("price")


def test_a_table_may_be_anywhere_on_the_sheet(workbook):
    path = workbook([[], *([None, None, *row] for row in TABLE)], lambda s: setattr(s["H900"], "number_format", "0"))
    assert list(read_excel(path)) == list(read_excel(path, columns="text label", skip=2)) == ROWS


def test_a_title_must_be_skipped(workbook):
    path = workbook([["Weather"], [], *TABLE], lambda sheet: sheet.merge_cells("A1:B1"))
    with pytest.raises(lbj.DataError, match=r"\[Data\]:3: 'label' is in column 2, which has no name.*skip="):
        list(read_excel(path))
    assert list(read_excel(path, skip=1)) == ROWS


def test_a_cell_that_is_merged_downwards_is_in_each_row(workbook):
    path = workbook([*TABLE, [], ["heat"], ["fog"]], lambda sheet: sheet.merge_cells("B3:B5"))
    assert [row["label"] for row in read_excel(path)] == ["wet", "dry", "dry", ""]


def test_a_formula_gives_its_saved_result(workbook):
    rows = [["a", "b"], [1, "=A2*2"]]
    with pytest.raises(lbj.DataError, match=r"\[Data\]:2: the formula in B2 was never calculated"):
        list(read_excel(workbook(rows)))
    empty = b'<c r="B2"><f>A2*2</f>'
    assert next(read_excel(rewritten(workbook(rows), empty, empty + b"<v>2</v>")))["b"] == "2"
    assert next(read_excel(rewritten(workbook(rows), b'<c r="B2">', b'<c r="B2" t="str">')))["b"] == ""


@pytest.mark.parametrize("shape", ["General", "00000", "yyyy-mm-dd", "[h]:mm:ss"])
def test_a_zero_is_no_result_in_a_workbook_that_asks_to_be_calculated(workbook, shape):
    path = workbook([["a", "b"], [0, "=A2+1"]], lambda sheet: setattr(sheet["B2"], "number_format", shape))
    with pytest.raises(lbj.DataError, match=r"\[Data\]:2: the formula in B2 was never calculated"):
        list(read_excel(rewritten(path, b"</f>", b"</f><v>0</v>")))


def test_a_calculated_zero_is_a_result(workbook):
    path = rewritten(workbook([["a", "b"], [0, "=A2*2"]]), b"</f>", b"</f><v>0</v>")
    assert list(read_excel(rewritten(path, b' fullCalcOnLoad="1"', b"", "xl/workbook.xml"))) == [{"a": "0", "b": "0"}]


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#REF!"])
def test_an_error_value_is_not_data(workbook, error):
    path = workbook([*TABLE, ["fog", error]])
    with pytest.raises(
        lbj.DataError, match=rf"\[Data\]:4: B4, in the column 'label', shows the error {error}.*errors_as"
    ):
        list(read_excel(path))
    assert list(read_excel(path, errors_as="")) == [*ROWS, {"text": "fog", "label": ""}]
    assert list(read_excel(path, columns=["text", ""], skip=3)) == [{"text": "fog"}]
    as_text = workbook([*TABLE, ["fog", error]], lambda sheet: setattr(sheet["B4"], "data_type", "s"))
    assert list(read_excel(as_text))[-1]["label"] == error


def test_a_wrongly_stated_size_loses_no_cells(workbook):
    assert list(read_excel(rewritten(workbook(TABLE), b'ref="A1:B3"', b'ref="A1:A2"'))) == ROWS


def test_the_sheet_is_never_guessed(workbook):
    assert list(read_excel(workbook(TABLE, lambda sheet: sheet.parent.create_sheet("Empty", 0)))) == ROWS
    path = workbook(TABLE, lambda sheet: sheet.parent.create_sheet("Notes", 0).append(["Checked"]))
    with pytest.raises(lbj.DataError, match=r"several sheets with cells: 'Notes', 'Data'. Pass sheet="):
        list(read_excel(path))
    with pytest.raises(lbj.DataError, match=r"no sheet 'data'.* Did you mean 'Data'"):
        list(read_excel(path, "data"))
    assert list(read_excel(path, "Data")) == list(read_excel(path, 1)) == ROWS


def test_an_empty_workbook_has_no_rows(workbook):
    assert list(read_excel(workbook([]))) == list(read_excel(workbook([]), columns="a b")) == []


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([["a", "a"]], {}, ":1: the column 'a' is there twice"),
        (TABLE * 2, {}, ":4: the header is here again"),
        (TABLE, {"columns": "text label"}, ":1: this is a header"),
        ([["a"], ["b", "c"]], {"columns": "text"}, ":2: this row has more cells than the 1"),
        (TABLE, {"skip": -1}, "skip= for"),
        (TABLE, {"errors_as": True}, "errors_as= for"),
    ],
)
def test_a_bad_table_names_the_cause(workbook, rows, options, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_excel(workbook(rows), **options))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a,b\n", "use read_csv"), (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "older .xls"), (b"PK\x03\x04", "damaged")],
)
def test_another_kind_of_file_is_named(saved, content, message):
    with pytest.raises(lbj.DataError, match=f"data cannot be read as an .xlsx workbook.*{message}"):
        list(read_excel(saved(content)))


def test_a_missing_file_or_library_is_named(tmp_path, monkeypatch):
    with pytest.raises(lbj.DataError, match=r"book\.xlsx cannot be read: No such file"):
        list(read_excel(tmp_path / "book.xlsx"))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(lbj.DataError, match=r"`excel` extra.*pip install openpyxl"):
        list(read_excel(tmp_path / "book.xlsx"))


def test_an_edited_workbook_is_trained_on_again(project, workbook):
    spec = """
        from lbj.data import Row, read_excel
        discrete Kind(Row r) <- learn { return r["label"] } using { sense r["text"] } from read_excel("book.xlsx") end
    """
    workbook(TABLE)
    project.build(spec)
    workbook([*TABLE, ["snow", "cold"]])
    assert set(project.build(spec).Kind.labels) == {"wet", "dry", "cold"}
