import itertools
import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from lbjc.report.charts import rounded_axis
from lbjc.report.findings import Node
from lbjc.report.placement import laid_out


@pytest.mark.parametrize("count", [1, 5, 20, 60])
def test_boxes_keep_apart_and_arrows_lead_to_the_right(count):
    chance = random.Random(count)
    names = [f"{'N' * chance.randint(1, 40)}{number}" for number in range(count)]
    nodes = [
        Node(name, "written", chance.sample(names[:place], min(place, chance.randint(0, 3))))
        for place, name in enumerate(names)
    ]
    layout = laid_out(chance.sample(nodes, count))
    boxes = {box.node.name: box for box in layout.boxes}
    assert all(
        0 <= box.x <= layout.width - box.width and 0 <= box.y <= layout.height - box.height for box in layout.boxes
    )
    assert all(a.x != b.x or abs(a.y - b.y) > a.height for a, b in itertools.combinations(layout.boxes, 2))
    assert len(layout.arrows) == sum(len(node.uses) for node in nodes)
    assert all(boxes[each.used].x + boxes[each.used].width < boxes[each.user].x for each in layout.arrows)


def test_one_arrow_of_a_cycle_leads_back():
    layout = laid_out([Node("A", "written", ["C"]), Node("B", "written", ["A"]), Node("C", "learned", ["B"])])
    assert sorted(each.is_backward for each in layout.arrows) == [False, False, True]


def test_arrows_do_not_cross_where_they_need_not():
    uses = {"A": [], "B": [], "C": [], "X": ["C"], "Y": ["A"], "Z": ["B"]}
    ys = {box.node.name: box.y for box in laid_out([Node(name, "written", used) for name, used in uses.items()]).boxes}
    assert [ys[name] for name in "XYZ"] == [ys[name] for name in "CAB"]


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1, max_size=4))
@example([1e7, 1e7 + 1])
def test_an_axis_covers_its_values_with_a_few_distinct_ticks(values):
    axis = rounded_axis("", values, 0, 100)
    assert all(-0.01 <= axis.at(value) <= 100.01 for value in values)
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 8
