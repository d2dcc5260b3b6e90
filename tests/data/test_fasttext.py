import pytest

import lbj
from lbj.data import read_fasttext

pytestmark = pytest.mark.filterwarnings("error")


def test_labels_may_be_anywhere_on_the_line(resaved):
    text = "__label__wet __label__cold Snow,  12\xa0mm\n\nSun\t__label__dry all day __label__dry\n__label__dry\n"
    assert list(read_fasttext(resaved(text))) == [
        {"text": "Snow, 12\xa0mm", "labels": ("wet", "cold")},
        {"text": "Sun all day", "labels": ("dry",)},
        {"text": "", "labels": ("dry",)},
    ]


def test_lines_with_no_label_draw_one_warning(saved):
    path = saved("\n#code C# tips\n#wet Rain\n")
    with pytest.warns(UserWarning, match=r"no label: 2, first at .*data:2.* prefix=") as caught:
        assert [record["labels"] for record in read_fasttext(path)] == [(), ()]
    assert len(caught) == 1
    assert next(read_fasttext(path, prefix="#")) == {"text": "C# tips", "labels": ("code",)}


def test_doccanos_comments_are_left_out_and_its_quoted_lines_are_read(resaved):
    text = '"__label__wet Rain, ""heavy""\nall day "\n__label__dry Sun __comment__or __label__wet __comment__no\n'
    with pytest.warns(UserWarning, match=r"__comment__ .* left out: 1, first at .*data:[34]"):
        records = list(read_fasttext(resaved(text)))
    assert records == [{"text": 'Rain, "heavy" all day', "labels": ("wet",)}, {"text": "Sun", "labels": ("dry",)}]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("__label__ wet Rain", {}, "data:1: no label follows"),
        ("__label__wet,Rain falls", {}, "data:1: .* joins a label.*read_csv"),
        ('"__label__wet","Rain, again"', {}, "joins a label"),
        ('"__label__wet Rain\n__label__dry Sun', {}, "data:1: .* joins a label"),
        ("__label__wet__label__cold Snow", {}, "joins a label"),
        ("__label__wet\u3000雨", {}, "joins a label"),
        ("Rain", {"prefix": ""}, "prefix= for"),
    ],
)
def test_a_bad_line_names_the_cause(saved, text, options, message):
    with pytest.raises(lbj.DataError, match=message):
        list(read_fasttext(saved(text), **options))
