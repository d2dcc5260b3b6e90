"""A data frame stands for its rows."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lbj

COLUMNS = {"Text": ["good", "bad", "good", "bad"], "label": ["up", "down", None, "down"], "size": [1.5, None, 3.0, 4.0]}
SPEC = f"""
    import LIBRARY
    python {{ DATA = LIBRARY.DataFrame({COLUMNS}) }}
    discrete Word(dict x) <- {{ return x["text"] }}
    real Size(dict x) <- {{ return x.number("size") }}
    discrete Mood(dict x) <- learn {{ return x["label"] }} using Word from DATA testFrom DATA end
    inference Rules head dict x {{ subjectto {{ Mood(x) :: "down" \\/ x["size"] != 3; }} testFrom DATA }}
    discrete Best(dict x) <- Rules(Mood)
"""


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_is_taken_wherever_objects_are(project, library):
    spec = project.build(SPEC.replace("LIBRARY", library))
    frame = spec.DATA
    assert project.metrics["Mood"]["accuracy"] == project.metrics["Rules(Mood)"]["accuracy"] == 1
    assert spec.Mood.batch(frame) == ["up", "down"] * 2 and spec.Best.batch(frame) == ["up", "down", "down", "down"]
    assert (spec.Mood.test(frame).count, spec.Mood.test(frame).unlabelled, spec.Rules.test(frame).count) == (3, 1, 4)
    solutions = spec.Rules.solve_all(frame, scores={spec.Mood: (frame, np.array([[0, 1]] * 4))})
    assert [each.items()[0][1] for each in solutions] == ["up", "up", "down", "up"]
    with pytest.raises(lbj.ConstraintError, match="only if it is the heads too"):
        spec.Rules.solve({"size": 1}, scores={spec.Mood: (frame, np.zeros((4, 2)))})
    with pytest.raises(lbj.DataError, match="Row 1 of the frame, counting from 0: None in the column 'size'"):
        spec.Size.batch(frame)
    spec.Mood.forget()
    spec.Mood.train(frame[:2])
    assert spec.Mood.labels == ("down", "up")
    assert project.lbjc("predict", "spec.lbj", "Best", "--from", "DATA").out.count('"down"') == 3


def rows(frame):
    from lbj.data._frames import as_objects

    return list(as_objects(frame))


def test_values_keep_their_types_and_missing_ones_are_none():
    day = datetime.datetime(2020, 1, 2)
    columns = {"n": pd.array([2**60 + 1, None], "Int64"), "b": [True, False], "d": [day, pd.NaT], 7: [[1], np.nan]}
    found = rows(pd.DataFrame({**columns, "c": pd.Categorical(["a", None])}, index=[9, 9]))
    assert found == [{"n": 2**60 + 1, "b": True, "d": day, 7: [1], "c": "a"}, {**dict.fromkeys(found[0]), "b": False}]
    assert [type(found[0][name]) for name in "nb"] == [int, bool]
    assert rows(pl.DataFrame({"n": [1, None], "l": [[1], None]})) == [{"n": 1, "l": [1]}, {"n": None, "l": None}]
    with pytest.raises(KeyError, match="no column 'text'"):
        found[0]["text"]


def test_a_long_frame_is_read_whole_and_an_odd_one_is_refused():
    assert [row["n"] for row in rows(pd.DataFrame({"n": range(20_000)})[::-1])] == [*range(20_000)][::-1]
    with pytest.raises(lbj.DataError, match="collect"):
        rows(pl.LazyFrame({"n": [1]}))
    with pytest.raises(lbj.DataError, match="two columns of one name"):
        rows(pd.DataFrame([[1, 2]], columns=["a", "a"]))
