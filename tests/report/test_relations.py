"""Classifiers of candidate spans and of their pairs: their features, their scores, and what the tools show."""

import json

import pytest

import lbj
from lbj._packages.declaration import core_of
from lbj._plans.linking import link
from lbj.data import Sentence, pairs
from lbj.text import candidates

DATA = """
    from lbj.data import Pair, Sentence, Span, Token, pairs, tokens
    from lbj.rules import Nested
    from lbj.text import *
    python {
        def joined(person, firm, inner=()):
            words = [person, "joined", *firm.split()]
            return Sentence.of(words, [(0, 1, "person"), (2, len(words), "firm"), *inner], [(0, 1, "works")])

        TRAIN = [joined(who, *firm) for who in ("Ann", "Bo") for firm in [["Acme"], ["Oslo Bank", [(2, 3, "place")]]]]
        # One is right. One has a span that is too long, and so no pair. In the last, a type is wrong.
        TEST = [
            TRAIN[1],
            joined("Ann", "the very old firm"),
            Sentence.of(["Bo", "joined", "Acme"], [(0, 1, "person"), (2, 3, "place")], [(0, 1, "works")]),
        ]
    }
"""
SPEC = (
    DATA
    + """
    discrete Kind(Span sp) <-
    learn { return sp.label } using Lower(sp.text), Length(sp)
        from [sp for s in TRAIN * 3 for sp in candidates(s, 2)] with LogisticRegression(C=10)
        testFrom [sp for s in TEST for sp in candidates(s, 2)] testingMetric SpanF1()
    end
    discrete Relation(Pair p) <-
    learn { return p.label } using Distance(p) && Lower(p.second.text), Order(p) && Lower(p.between.text)
        from [p for s in TRAIN * 3 for p in pairs(s.spans)] with LogisticRegression(C=10)
        testFrom [p for s in TEST for p in pairs(Kind.spans(s))] testingMetric RelationF1()
    end
    inference Joint head Sentence s {
        subjectto {
            @Nested(Kind, candidates(s, 2));
            forall (p in pairs(sp for sp in candidates(s, 2) if Kind.local(sp) != "O"))
                Relation(p) :: "works" => Kind(p.first) :: "person" /\\ Kind(p.second) :: "firm";
        }
        testFrom TEST
        testingMetric SpanF1(), RelationF1()
    }
    discrete Name(Span sp) <- Joint(Kind)
    discrete Related(Pair p) <- Joint(Relation)
    """
)
# Of 7 spans, 5 are found, with 1 more that is wrong. Of 3 relations, 1 is found, with 1 more that is wrong.
SPAN_F1, RELATION_F1 = pytest.approx(2 * 5 / (7 + 6)), pytest.approx(2 * 1 / (3 + 2))


@pytest.fixture(scope="module")
def spec(built):
    return built(SPEC)


def test_the_build_and_the_tools_count_and_show_all_that_was_annotated(project, page_of):
    project.write("spec.lbj", SPEC)
    build = project.report()
    for name in ("Kind", "Joint(Kind)"):
        assert build["metrics"][name]["span_f1"] == SPAN_F1 and "relation_f1" not in build["metrics"][name]
    for name in ("Relation", "Joint(Relation)"):
        assert build["metrics"][name]["relation_f1"] == RELATION_F1 and "span_f1" not in build["metrics"][name]
        assert [(each["label"], each["support"]) for each in build["tests"][name]["relations"]] == [("works", 3)]
    assert "relation_f1 0.4000" in project.lbjc("test", "spec.lbj", "Related").out

    def predicted(name):
        return json.loads(project.lbjc("predict", "spec.lbj", name, "--from", "['Bo joined Oslo Bank']").out)

    assert [each["text"] for each in predicted("Name")["prediction"]] == ["Bo", "Oslo Bank", "Oslo"]
    (relation,) = predicted("Related")["prediction"]
    assert (relation["label"], relation["second"]["label"], relation["second"]["start"]) == ("works", "firm", 10)
    assert [each["value"] for each in predicted("Joint")["prediction"]] == ["person", "place", "firm", "works"]

    page = page_of("--no-curves")
    assert "Ann (person) → the very old firm (firm) works" in [each.text for each in page.all("span.missed")]
    assert "Bo (person) → Acme (firm) works" in [each.text for each in page.all("span.spurious")]


@pytest.mark.parametrize("has_spans", [True, False])
def test_an_inference_that_meets_no_candidate_scores_0(project, page_of, has_spans):
    spec = SPEC.replace('Kind.local(sp) != "O"', "False")
    if not has_spans:
        spec = spec.replace("@Nested(Kind, candidates(s, 2));", "@Nested(Kind, []);")
    project.write("spec.lbj", spec)
    build = project.report()
    assert build["metrics"]["Joint(Relation)"]["relation_f1"] == 0
    assert build["metrics"]["Joint(Kind)"]["span_f1"] == (SPAN_F1 if has_spans else 0)
    assert [(each["label"], each["support"]) for each in build["tests"]["Joint(Relation)"]["relations"]] == [
        ("works", 3)
    ]
    assert "relation_f1 0.0000 on 0 examples" in project.lbjc("test", "spec.lbj", "Joint").out
    assert any("met no candidate" in each.text for each in page_of("--no-curves").all("p"))


def test_a_tagger_types_the_ends_of_pairs_and_its_report_shows_nested_spans(project, page_of):
    spec = project.build(
        DATA
        + """
    discrete Tag(Token t) <- learn { return t.tag } using Word(t.form)
        from tokens(TRAIN) testFrom TRAIN[1] testingMetric SpanF1() end
    discrete Relation(Pair p) <- learn { return p.label } using Order(p) from pairs(TRAIN[0].spans) end
    inference Pipeline head Sentence s { subjectto { forall (p in pairs(Tag.spans(s))) out Relation(p); } }
    inference Joint head Sentence s {
        subjectto { @BIO(Tag, s); forall (p in pairs(s.spans)) out Relation(p); }
    }
    discrete Related(Pair p) <- Pipeline(Relation)"""
    )
    (found,) = spec.Related.relations("Bo joined Acme")
    assert (found.first.label, found.label, found.second.label) == ("person", "works", "firm")
    for inference in (spec.Pipeline, spec.Joint):
        report = inference.test([spec.TRAIN[0], spec.TEST[2]], lbj.RelationF1())
        assert report.constrained["Relation"].relations["works"] == lbj.LabelScore(1, 2, 2)
    gold = page_of("--no-curves").first("dl.marked").first("dd")
    assert (gold.text, gold.all("span.right")[1].first("span.missed").text) == (
        "Ann person joined Oslo place Bank firm",
        "Oslo place",
    )


def test_spans_and_relations_of_a_string_have_their_probabilities(spec):
    s = Sentence.from_text("Ann joined Oslo Bank")
    marginals, bank = spec.Joint.marginals(s), candidates(s, 2)[5]
    for classifier, chance in ((spec.Kind, spec.Kind.probabilities(bank)), (spec.Name, marginals[spec.Kind, bank])):
        found, nothing = classifier.spans_all([s.text, ""])
        assert [(each.text, each.label) for each in found] == [
            ("Ann", "person"),
            ("Oslo Bank", "firm"),
            ("Oslo", "place"),
        ]
        assert (found[1].confidence, nothing) == (pytest.approx(chance["firm"]), [])
    (relation,) = spec.Related.relations(s)
    assert (relation.first, relation.second) == tuple(spec.Name.spans(s)[:2])
    assert 0.5 < relation.confidence <= min(relation.first.confidence, relation.second.confidence)
    with pytest.raises(lbj.LbjError, match="Name has no relations"):
        spec.Name.relations(s)
    with pytest.raises(lbj.LbjError, match="takes a string or a Sentence"):
        spec.Kind.spans(["Ann"])


def test_an_edit_changes_the_answers_that_were_kept_for_a_span(spec):
    s = Sentence.of(["Ann", "joined"])
    assert spec.Name(candidates(s, 2)[0]) == "person"
    s[0].form = "Acme"
    assert spec.Name(candidates(s, 2)[0]) == "firm"


def test_a_list_of_pairs_cannot_show_a_sentence_that_has_none(spec):
    def made(sentences):
        return (p for s in sentences for p in pairs(spec.Kind.spans(s)))

    assert spec.Relation.test(made(spec.TEST)).relation_f1 == RELATION_F1
    short = Sentence.of(["Ann", "joined", "Acme", "in", "May"], [(0, 1, "person"), (2, 3, "firm"), (4, 5, "day")])
    with pytest.warns(UserWarning, match="give `test` a generator"):
        spec.Relation.test(list(made([*spec.TEST, short])))
    with pytest.raises(lbj.LbjError, match="each object to be a pair of spans"):
        spec.Kind.test(spec.TEST[0].spans, lbj.RelationF1())


def test_a_score_follows_a_labeler_that_renames_or_drops_labels():
    s = Sentence.of(["a", "b", "c", "d", "e", "f"], [(0, 1, "x"), (1, 2, "y"), (2, 4, "x"), (4, 6, "y")])
    runs = candidates(s, 1)
    gold = [each.label == "x" for each in runs]
    assert lbj.SpanF1()(gold, gold, runs) == pytest.approx(2 * 1 / (2 + 1))


def test_each_fold_counts_the_relations_of_its_own_sentences(project):
    spec = (
        DATA
        + """
    python { def short(s): return [sp for sp in candidates(s, 1) if sp.label in ("person", "firm")] }
    discrete Relation(Pair p) <- learn { return p.label } using Order(p)
        from [p for s in TRAIN for p in pairs(short(s))] cval 2 testingMetric RelationF1() end"""
    )
    project.write("spec.lbj", spec)
    assert "0.6667" in project.lbjc("build", "spec.lbj").out


def test_at_moves_the_tokens_of_a_span_or_a_pair(project):
    spec = project.build(
        DATA
        + """
    discrete Opening(Span sp) <- Lower(sp.first.form)
    discrete Kind(Span sp) <- learn { return sp.label }
        using (Opening, Suffixes(sp.last.form, 1, 1)) at (-1, 1), (Opening && Shape(sp.last.form)) at 1 && Length(sp),
              Listed(sp.last, ["oslo"]) at 1
        from [sp for s in TRAIN for sp in candidates(s, 3)] end
    discrete Relation(Pair p) <- learn { return p.label } using Distance(p) && Word(p.later.first.form) at -1
        from pairs(TRAIN[1].spans) end
    discrete% Whole(Span sp) <- Lower(sp.text) at 1"""
    )
    runs = candidates(spec.TRAIN[1], 3)
    assert set(spec.Kind.features(runs[1])) == {
        "at:-1(Lower(sp.first.form))=edge",
        "at:1(Lower(sp.first.form)=joined)",
        "at:-1(Suffixes(sp.last.form):n)",
        "at:1(Suffixes(sp.last.form):o)",
        "at:1(Lower(sp.first.form)=joined) & at:1(Shape(sp.last.form)=Xx) & Length=2",
        "at:1(Listed(sp.last, ['oslo']):begins)",
    }
    trained = [sp for s in spec.TRAIN for sp in candidates(s, 3)]
    assert set(spec.Kind.lexicon) == {name for sp in trained for name in spec.Kind.features(sp)}
    for sp in runs:
        assert spec.Kind.scores(sp)["firm"] == pytest.approx(sum(spec.Kind.explain(sp, "firm").values()), abs=1e-5)
    assert spec.Kind.batch(runs) == [*map(spec.Kind, runs)]
    assert "Distance=backward 1 & at:-1(Word(p.later.first.form)=joined)" in spec.Relation.lexicon
    assert not any(link(core_of(each).extractor.sense.expression).has_rest for each in (spec.Kind, spec.Relation))
    with pytest.raises(lbj.LbjError, match=r"Lower\(sp.text\) does not name one"):
        spec.Whole(runs[0])
