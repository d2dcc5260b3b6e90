import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj.data import read_libsvm

NUMBERS = st.floats(allow_nan=False, allow_infinity=False)


def pairs(examples):
    return [(example.label, example.features) for example in examples]


def test_each_line_is_an_example(resaved):
    found = pairs(read_libsvm(resaved("# note\n+1 1:0.5\t3:-2\n-1.0 qid:4 0:1e1 # 5:1\n2.5\n7:1\n")))
    assert found == [(1, {1: 0.5, 3: -2}), (-1, {0: 10}), (2.5, {}), (None, {7: 1})]
    assert [type(label) for label, _ in found[:3]] == [int, int, float]


def test_several_labels_are_a_tuple(saved):
    examples = read_libsvm(saved("1,3 1:1\n2 1:1\n 1:1\n"), multilabel=True)
    assert [example.label for example in examples] == [(1, 3), (2,), ()]


def test_an_example_can_be_pickled_and_is_shown_short(saved):
    (example,) = read_libsvm(saved("1 " + " ".join(f"{index}:1" for index in range(900))))
    copy = pickle.loads(pickle.dumps(example))
    assert (len(copy.features), repr(copy)) == (900, "Example({0: 1.0, 1: 1.0, 2: 1.0, 3: 1.0, ...}, label=1)")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("spam 1:1", "the label 'spam' is not a number"),
        ("1,2 1:1", ".* pass multilabel=True"),
        ("1 1:1 1:2", "the index 1 is there twice"),
        *((f"1 {pair}", f"'{pair}' is not an index and a finite") for pair in ("2", "a:1", "-1:1", "1:nan", "1:0,5")),
    ],
)
def test_a_bad_line_is_named(saved, line, message):
    with pytest.raises(lbj.DataError, match="data:2: " + message):
        list(read_libsvm(saved("1 1:1\n" + line)))


@given(st.lists(st.tuples(NUMBERS, st.dictionaries(st.integers(0, 2**64), NUMBERS, max_size=4)), max_size=4))
def test_written_examples_are_read_back(saved, examples):
    lines = [" ".join([str(label), *(f"{index}:{value}" for index, value in row.items())]) for label, row in examples]
    assert pairs(read_libsvm(saved("\n".join(lines)))) == examples
