"""`audit`, `suggest`, `compare` and the report, on linkers, relations, vectors and cascades."""

import json
import shutil

import numpy as np
import pytest
from label_data import NAMES, TOPICS, joint

from lbj._errors import SolverError
from lbj._inference import inference
from lbj.data import Sentence, pairs
from lbj.text import candidates

# Every record has a partner, so the model favours wrong pairs too, and means nothing without the rule.
LINKER = """
    from lbj.data import Pair
    from lbj.rules import Matching
    python {
        def among(numbers):
            rows = [[{"n": n} for n in numbers] for _ in "ab"]
            return [Pair(a, b, label=a["n"] == b["n"]) for a in rows[0] for b in rows[1]]
        TRAIN, TEST = among(range(24)), among(range(30, 54))
    }
    real Near(Pair p) <- { return 1 - 0.2 * min(abs(p.first["n"] - p.second["n"]), 2) }
    discrete{false, true} Match(Pair p) <- learn { return p.label } using Near end
    inference Linking head list pairs {
        Pair p { return TEST if p.first["n"] >= 30 else TRAIN }
        subjectto { @Matching(Match, pairs); }
        learn from [TRAIN] with CRF() end
        testFrom [TEST]
        testingMetric F1(positives=24)
    }
    discrete Best(Pair p) <- Linking(Match)
"""
RELATIONS = """
    from lbj.data import Pair, Sentence, Span, pairs
    from lbj.rules import Nested
    from lbj.text import Lower, candidates
    param LONGEST = 2
    python {
        WORDS = ["Ann", "joined", "Oslo", "Bank", "today"]
        DATA = [Sentence.of(WORDS, [(0, 1, "person"), (2, 4, "firm")], [(0, 1, "works_for")]) for _ in range(4)]
        DATA += [Sentence.of(["Ann", "slept"], [(0, 1, "person")]) for _ in range(4)]
    }
    discrete Kind(Span sp) <- learn { return sp.label } using Lower(sp.text)
        from [sp for s in DATA for sp in candidates(s, 2)] end
    discrete Relation(Pair p) <- learn { return p.label } using Lower(p.first.text) && Lower(p.second.text)
        from [p for s in DATA for p in pairs(s.spans)] end
    inference Facts head Sentence s {
        subjectto {
            runs = [sp for sp in candidates(s, LONGEST) if Kind.local(sp) != "O"]
            @Nested(Kind, runs);
            forall (p in pairs(runs)) out Relation(p);
        }
        testFrom DATA
    }
    discrete Entity(Span sp) <- Facts(Kind)
    discrete Fact(Pair p) <- Facts(Relation)
"""


def lines(project, command, *arguments):
    result = project.lbjc(command, "spec.lbj", *arguments)
    assert result.status == 0, result.err
    return [*map(json.loads, result.out.splitlines())]


@pytest.mark.parametrize("can_estimate", [True, False])
def test_a_head_that_is_too_hard_to_sum_is_still_judged_under_its_rules(project, monkeypatch, can_estimate):
    spec = project.build(LINKER)
    assert any(spec.Best.local(p) for p in spec.TRAIN if not p.label)
    assert spec.Best.batch(spec.TRAIN) == [p.label for p in spec.TRAIN]
    monkeypatch.setenv("LBJ_MAX_COUNTING", "5000")

    def refuse(*arguments, **options):
        raise SolverError("The estimate cannot be trusted.")

    if not can_estimate:
        monkeypatch.setattr(inference, "distribution_of", refuse)
    assert lines(project, "audit", "Linking", "--json") == []
    found = lines(project, "suggest", "Best", "--from", "TEST", "--top", 2)
    assert found and all(each["prediction"] == spec.TEST[each["index"]].label for each in found)


def test_a_linker_is_no_better_than_its_own_copy(project):
    project.build(LINKER)
    shutil.copytree("spec_lbj", "old")
    assert lines(project, "compare", "old", "Best", "--json") == [
        {"Best": {"answers": 576, "fixed": 0, "broken": 0, "p": 1}}
    ]


@pytest.mark.parametrize(("name", "changed"), [("Facts", 8), ("Entity", 4), ("Fact", 4)])
def test_spans_and_relations_that_are_no_longer_candidates_count(project, name, changed):
    project.build(RELATIONS)
    shutil.copytree("spec_lbj", "whole")
    project.build(RELATIONS, "-DLONGEST=1")
    shutil.copytree("spec_lbj", "short")
    (worse,) = lines(project, "compare", "whole", name, "--json")
    project.build(RELATIONS)
    (better,) = lines(project, "compare", "short", name, "--json")
    assert [(each[name]["fixed"], each[name]["broken"]) for each in (worse, better)] == [(0, changed), (changed, 0)]


def test_suggest_keeps_the_spans_that_are_in_no_relation(project):
    project.build(RELATIONS)
    (record,) = lines(project, "suggest", "Fact", "--from", '["Ann slept"]')
    assert [(each["text"], each["label"]) for each in record["entities"]] == [("Ann", "person")]


def test_expect_says_why_a_classifier_has_no_figures(project):
    text = RELATIONS.replace("testFrom DATA", 'testFrom DATA[4:] expect (constrained["Relation"].accuracy > 0.5)')
    assert "no figures for 'Relation', but only for ['Kind']" in project.fail(text)


def test_candidates_have_labels_only_where_the_sentence_was_annotated():
    for sentence, wanted in ((Sentence.of(["a", "b"]), {None}), (Sentence.of(["a", "b"], []), {"O", "none"})):
        runs = candidates(sentence, 1)
        assert {each.label for each in [*runs, *pairs(runs)]} == wanted


def test_audit_takes_a_pattern_whose_name_training_never_met(project):
    text = NAMES + '    from lbj.text import Patterns\n    param KNOWN = {"code": "X[0-9]+"}\n'
    text += "    discrete Tag(Token t) <- learn Gold using Context end" + joint()
    project.build(text.replace("@BIO(Tag, s);", "@BIO(Tag, s); @Patterns(Tag, s, KNOWN);"))
    assert "@Patterns" in (project.folder / "spec.lbj").read_text()
    assert lines(project, "audit", "Best", "--json") == []


def test_audit_of_votes_needs_no_labeler_though_other_models_are_trained(project):
    project.build(
        TOPICS
        + """
    discrete Voter(dict x) <- learn Gold using Words from DATA end
    discrete Slip(dict x) <- { return {"a": "b"}.get(x["label"], "a") if x is DATA[5] else x["label"] }
    discrete Topic(dict x) <- learn using Words from DATA votedby Slip end
    """
    )
    assert lines(project, "audit", "Topic", "--json")[0]["index"] == 5


def test_suggest_prefers_doubtful_texts_where_the_features_are_vectors(project):
    spec = project.build("""
        import numpy as np
        python {
            chance = np.random.default_rng(0)
            CENTRES, NOISE = chance.normal(size=(10, 32)), chance.normal(size=(400, 32))
        }
        vector Point(int n) <- { return CENTRES[n % 10] + 0.9 * NOISE[n] }
        discrete Topic(int n) <- learn { return n % 10 } using Point from range(30) with LogisticRegression() end
    """)
    ordered = np.sort(spec.Topic.probabilities_all(range(100, 400)), axis=1)
    ranks = (ordered[:, -1] - ordered[:, -2]).argsort().argsort()
    assert (
        max(
            ranks[each["index"]]
            for each in lines(project, "suggest", "Topic", "--from", "range(100, 400)", "--top", 10)
        )
        < 10
    )


UNSURE = """
    python { DATA = [(n % 7, "ab"[n % 7 % 2] if n % 7 else "ab"[n % 2]) for n in range(700)] }
    discrete Gold(tuple x) <- { return x[1] }
    discrete Slow(tuple x) <- learn Gold using { return x[0] } from DATA
        calibrateOn DATA abstain "unsure" for precision 0.99 testFrom DATA end
"""


def test_the_report_has_the_metrics_of_a_classifier_that_abstains(project):
    assert project.build(UNSURE).Slow((0, "a")) == "unsure"
    assert project.lbjc("report", "spec.lbj", "--no-curves").err == ""
    assert "a → (none): 50" in (project.folder / "spec.html").read_text()


def test_the_abstentions_of_the_classifier_that_is_deferred_to_are_no_label(project):
    quick = """    discrete Quick(tuple x) <- learn Gold using { return 0 } from DATA
        calibrateOn DATA deferto Slow testFrom DATA end"""
    assert project.build(UNSURE + quick).Quick((0, "a")) == "unsure"
    assert project.metrics["Quick"]["macro_f1"] == project.metrics["Slow"]["macro_f1"]


def test_a_classifier_with_only_descriptions_has_no_curves_and_no_suspects(project):
    project.build("""
        vector Letters(str s) <- { return [s.count(each) for each in "ab"] }
        discrete Kind(str s) <- learn { return s[0] } using Letters describedby {"a": "aa", "b": "bb"}
            testFrom ["aab", "bba"] end
    """)
    assert project.lbjc("report", "spec.lbj").err == "" and lines(project, "audit", "Kind", "--json") == []
