"""Writing an inference's weights by name."""

import pytest

import lbj

SPEC = """
    python { DATA = ["AB", "BA", "ABB"] }
    discrete{"up", "down"} Side(str x) <- learn using { return x } end
    discrete Tag(str x) <- learn { return x + "-tag" } using { return x } OWN end
    factor Link(str x, str y) <- Tag(x), Tag(y)
    factor Agree(Classifier first, Classifier second, str x) <- first(x), second(x)
    inference M head str s { subjectto { @Link(s[0], s[1]); @Agree(Tag, Side, s[0]); } JOINT }
"""


def build(project, own="", joint=""):
    return project.build(SPEC.replace("OWN", own).replace("JOINT", joint))


@pytest.mark.parametrize(
    "training", [{"own": "from list('AB')"}, {"joint": "learn from DATA with StructuredPerceptron() end"}]
)
def test_a_mistyped_label_is_refused_once_the_labels_are_known(project, training):
    weights = build(project, **training).M.weights
    before = dict(weights)
    for key, meant in [
        (("Tag", "A-tga", "Tag#2=A"), "A-tag"),
        (("Link", ("A-tag", "B-tga")), "B-tag"),
        (("Agree(Tag, Side)", ("A-tag", "dwon")), "down"),
    ]:
        with pytest.raises(lbj.LbjError, match=f"not among the labels .* Did you mean '{meant}'"):
            weights[key] = 1
    assert dict(weights) == before
    weights["Link", ("B-tag", "B-tag")] = weights["Agree(Tag, Side)", ("A-tag", "down")] = 2
    assert weights["Link", ("B-tag", "B-tag")] == 2


def test_labels_that_nothing_has_settled_are_made_by_writing(project):
    spec = build(project)
    spec.M.weights["Tag", "first"], spec.M.weights["Tag", "second"] = 1, 2
    spec.M.weights["Link", ("first", "second")] = 9
    assert [spec.M.solve("AB")[spec.Tag, each] for each in "AB"] == ["first", "second"]
