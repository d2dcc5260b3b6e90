"""What each form of hand-written classifier returns and senses."""

import numpy as np
import pytest

import lbj


def test_single_values_come_back_as_they_went_in(project):
    spec = project.build("discrete Same(object x) <- { return x }\nreal Number(object x) <- { return x }")
    for value, expected in [("a", "a"), (1, 1), (True, True), (np.int64(3), 3), (np.bool_(False), False)]:
        assert (spec.Same(value), type(spec.Same(value))) == (expected, type(expected))
    assert type(spec.Same(np.str_("a"))) is str
    assert spec.Same(None) is None and spec.Same.features(None) == {}
    assert spec.Same.features(True) == {"Same=true": 1.0}
    assert spec.Same.features(-(10**30)) == {f"Same={-(10**30)}": 1.0}
    assert type(spec.Number(2)) is float and spec.Number.features(np.float32(0.5)) == {"Number": 0.5}
    assert spec.Same.batch(iter("ab")) == ["a", "b"]


@pytest.mark.parametrize("value", [0.5, np.float32(1.5), 1e20, [1], (1, 2), b"a", object()])
def test_a_discrete_value_is_a_str_an_int_or_a_bool(project, value):
    spec = project.build("discrete Same(object x) <- { return x }\ndiscrete% Named(object x) <- { sense 1 : x }")
    for classifier in (spec.Same, spec.Named):
        with pytest.raises(lbj.FeatureError, match=classifier.name):
            classifier(value)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e39, "1.5", [1.0]])
def test_a_real_value_is_a_finite_number(project, value):
    spec = project.build("real One(object x) <- { return x }\nreal% Named(object x) <- { sense 1 : x }")
    for classifier in (spec.One, spec.Named):
        with pytest.raises(lbj.FeatureError, match=classifier.name):
            classifier(value)


def test_declared_values_are_checked_by_their_text(project):
    spec = project.build(
        """
        discrete{"1", "b"} Listed(object x) <- { return x }
        discrete{false, true} Flag(object x) <- { return x }
        discrete{"a", "b"}% Each(object x) <- { senseall x }
        """
    )
    assert (spec.Listed(1), spec.Flag(True), spec.Flag.labels) == (1, True, (False, True))
    assert spec.Each(["a"]) == {"a": 1.0} and spec.Flag("false") is False
    for classifier, value in [(spec.Listed, "c"), (spec.Flag, 1), (spec.Each, ["a", "c"])]:
        with pytest.raises(lbj.FeatureError, match="declared values"):
            classifier(value)


def test_arrays_name_their_features_by_position(project):
    spec = project.build(
        """
        discrete[] Ends(str x) <- {
            if not x:
                return
            sense x[0]; sense None
            senseall [len(x), True]
        }
        real[] Sizes(str x) <- { senseall map(len, x.split()) }
        """
    )
    assert spec.Ends("ab") == ["a", None, 2, True] and spec.Ends("") == []
    assert spec.Ends.features("ab") == {"Ends:0=a": 1, "Ends:2=2": 1, "Ends:3=true": 1}
    assert spec.Sizes("a bcd") == [1.0, 3.0]
    assert spec.Sizes.features("a bcd") == {"Sizes:0": 1, "Sizes:1": 3}


def test_every_form_of_sense(project):
    spec = project.build(
        """
        discrete% D(str x) <- {
            sense "a"; sense "a"
            sense "first" : x[0:1]
            sense "absent" : None
            senseall {"k": 2}
            senseall (c for c in x)
        }
        real% R(str x) <- { sense "n" : len(x); sense "n" : .5; sense "on"; senseall {"k": 2} }
        mixed% M(str x) <- { sense "n" : len(x); sense "half" : len(x) / 2; senseall {"a": 1.5, "b": "c"} }
        """
    )
    assert spec.D("xy") == {"a": 2, "first=x": 1, "k=2": 1, "x": 1, "y": 1}
    assert spec.R("xy") == {"n": 2.5, "on": 1, "k": 2}
    assert spec.M("xyz") == {"n=3": 1, "half": 1.5, "a": 1.5, "b=c": 1}
    assert spec.R.features("") == {"R:n": 0.5, "R:on": 1, "R:k": 2}


def test_senseall_refuses_a_string(project):
    with pytest.raises(lbj.FeatureError, match="senseall"):
        project.build("discrete% A(str x) <- { senseall x }").A("abc")


def test_sensing_another_classifier_with_and_without_a_context(project):
    spec = project.build(
        """
        discrete Word(str x) <- { return x }
        real Size(str x) <- { return len(x) }
        mixed% Both(str x) <- Word, Size
        mixed% Context(list xs) <- {
            sense Word(xs[0])
            for i, x in enumerate(xs):
                sense i : (Both(x))
        }
        """
    )
    assert spec.Context.features(["a", "bc"]) == {
        "Word=a": 1,
        "Context:0(Word=a)": 1,
        "Context:0(Size)": 1,
        "Context:1(Word=bc)": 1,
        "Context:1(Size)": 2,
    }


def test_a_caught_exception_leaves_none_of_the_failed_classifiers_features(project):
    spec = project.build(
        """
        discrete% Fails(str x) <- { sense "early"; sense x[9] }
        discrete% Careful(str x) <- {
            try:
                sense "in" : Fails(x)
            except IndexError:
                sense "short"
        }
        """
    )
    assert spec.Careful("a") == {"short": 1}


def test_conjunctions_pair_every_feature(project):
    spec = project.build(
        """
        discrete First(str x) <- { return x[:1] or None }
        real Size(str x) <- { return len(x) }
        discrete% Letters(str x) <- { senseall list(x) }
        discrete Twice(str x) <- First && First
        real Weighted(str x) <- First && Size
        real Square(str x) <- Size && Size
        mixed% All(str x) <- (Letters, Size) && First, Size
        discrete% Nested(str x) <- First && (First && First, Letters)
        """
    )
    assert (spec.Twice("ab"), spec.Weighted("ab"), spec.Square("abc"), spec.Twice("")) == ("a & a", 2.0, 9.0, None)
    assert spec.Weighted.features("ab") == {"First=a & Size": 2}
    assert spec.All("ab") == {"Letters:a & First=a": 1, "Letters:b & First=a": 1, "Size & First=a": 2, "Size": 2}
    assert spec.Nested("a") == {"First=a & First=a & First=a": 1, "First=a & Letters:a": 1}


def test_inline_bodies_take_their_kind_from_the_declaration(project):
    spec = project.build(
        """
        real% A(str x) <- { return len(x) }, { sense "n" : 2 }, {}
        mixed% B(str x) <- (real) { return len(x) }, { return len(x) }, (discrete[]) { sense x }
        """
    )
    assert spec.A("abc") == {"A#1": 3, "A#2:n": 2}
    assert spec.B("abc") == {"B#1": 3, "B#2=3": 1, "B#3:0=abc": 1}


def test_lbj_keywords_are_plain_names_inside_python(project):
    spec = project.build(
        """
        discrete% A(str head) <- {
            end = learn = 7 // 2  # not a comment } or a brace
            sense = {"a": 1}
            sense: dict = sense
            sense.update(b=2)
            sense, other = sense, {1} // 1 if False else 0
            if end: sense head[::2] : (lambda x: x)(learn)
            sense "}" : len(sense)
        }
        """
    )
    assert spec.A("abc") == {"ac=3": 1, "}=2": 1}


def test_strings_over_several_lines_keep_their_text(project):
    spec = project.build(
        'python {\n\tTEXT = """a\n\tb\n \n"""\n}\n'
        'discrete A(str x) <- {\n  return """x\n  y\n"""\n}\n'
        "discrete B(str x) <- learn A using A end"
    )
    assert spec.A("") == "x\n  y\n"
    assert spec.B.features("") == {"A=x\n  y\n": 1}


def test_a_hand_written_classifier_is_tested_against_labeledby(project):
    spec = project.build(
        """
        discrete Gold(tuple x) <- { return x[1] }
        discrete Rule(tuple x) labeledby Gold <- { return x[0] > 0 }
        """
    )
    report = spec.Rule.test([(1, True), (0, True), (0, False), (5, None)])
    assert (report.accuracy, report.count, report.unlabelled) == (2 / 3, 3, 1)
    assert (report.labels[True].precision, report.labels[True].recall) == (1, 0.5)
