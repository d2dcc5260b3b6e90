"""A part such as `p.first.form` is read with no call of its Python."""

import sys
from types import SimpleNamespace

import pytest

from lbj.data import Pair, Sentence

SPEC = """
from lbj.text import Word
python { OUTSIDE = type("Outside", (), {"second": type("End", (), {"form": "far"})}) }
discrete% Ends(object p) <- Word(p.first.form), Word(p.second.next.form)
discrete Far(object p) <- Word(OUTSIDE.second.form)
"""
DOGS, BARK = Sentence.of(["Dogs", "bark"])


def test_it_follows_each_name_and_calls_no_python(project):
    spec, called = project.build(SPEC), []
    wanted = {"Word(p.first.form)=bark": 1, "Word(p.second.next.form)=bark": 1}
    assert spec.Ends(SimpleNamespace(first=SimpleNamespace(form="bark"), second=DOGS)) == wanted
    sys.setprofile(lambda frame, *_: called.append(frame.f_code.co_name))
    try:
        found = spec.Ends(Pair(BARK, DOGS))
    finally:
        sys.setprofile(None)
    assert found == wanted and "<lambda>" not in called
    assert spec.Far(Pair(BARK, DOGS)) == "far"


def test_a_missing_link_is_reported_at_its_line(project):
    with pytest.raises(AttributeError, match="'NoneType' object has no attribute 'form'") as caught:
        project.build(SPEC).Ends(Pair(DOGS, BARK))
    assert "spec.lbj:3" in caught.value.__notes__[0]
