"""`votedby`: labels from the weighed votes of other classifiers."""

import numpy as np
import pytest
from label_data import NAMES, TOPICS, joint, steps_run

from lbj._labelling.label_model import UNKNOWN, Votes, posteriors

KEYWORDS = """
    discrete Low(dict x) <- { return next((w[0] for w in x["text"].split() if w[0] != "x" and int(w[1:]) < 3), None) }
    discrete% Keys(dict x) <- {
        for word, label in {"a7": "a", "b7": "b", "c7": "c", "x7": "a"}.items():
            if word in x["text"].split(): sense word: label
    }
    discrete Never(dict x) <- { return None }
"""
VOTED = TOPICS + KEYWORDS + "    discrete Topic(dict x) <- learn using Words from DATA votedby Low, Keys end\n"


def accuracy(spec, name="Topic"):
    return np.mean([getattr(spec, name)(x) == x["label"] for x in spec.TEST])


def simulated(accuracies, shares, count=4000):
    chance = np.random.RandomState(0)
    truth = chance.choice(len(shares), count, p=shares)
    wrong = (truth[:, None] + chance.randint(1, len(shares), (count, len(accuracies)))) % len(shares)
    return truth, np.where(chance.rand(count, len(accuracies)) < accuracies, truth[:, None], wrong)


def believed(table, labels, known=None):
    ballots, voters = np.nonzero(table >= 0)
    known = np.full(len(table), UNKNOWN) if known is None else known
    return posteriors(Votes(ballots, voters, table[ballots, voters]), np.ones(len(table), np.int64), known, labels)


@pytest.mark.parametrize(
    ("accuracies", "shares", "gain"),
    [
        ([0.95, 0.9, 0.55, 0.55, 0.55], [0.5, 0.5], 0.06),
        ([0.9, 0.5, 0.5, 0.5], [0.25] * 4, 0.06),
        ([0.95, 0.95, 0.6, 0.6, 0.6], [0.9, 0.05, 0.05], 0.01),
        ([0.8, 0.8, 0.8], [0.5, 0.5], 0),
    ],
)
def test_the_label_model_beats_the_majority_where_voters_differ(accuracies, shares, gain):
    truth, table = simulated(accuracies, shares)
    majority = np.array([np.bincount(row[::-1], minlength=len(shares)).argmax() for row in table])
    found = believed(table, len(shares)).argmax(axis=1)
    assert (found == truth).mean() >= (majority == truth).mean() + gain
    assert all((found[truth == label] == label).mean() > 0.7 for label in range(len(shares)))


def test_copies_of_a_poor_voter_do_not_outvote_good_ones():
    truth, table = simulated([0.9, 0.9, 0.6], [0.5, 0.5])
    assert (believed(table[:, [0, 1, 2, 2, 2, 2]], 2).argmax(axis=1) == truth).mean() > 0.87


def test_known_labels_show_which_of_two_voters_is_right():
    truth, table = simulated([0.95, 0.55], [0.5, 0.5])
    known = np.where(np.arange(len(truth)) < 300, truth, UNKNOWN)
    assert (believed(table, 2, known).argmax(axis=1) == truth).mean() > 0.94


def test_it_learns_from_votes_alone_and_says_what_each_voter_did(project):
    spec = project.build(VOTED)
    assert accuracy(spec) > 0.95
    rows = {each["name"]: each for each in project.report()["voters"]["Topic"]}
    assert list(rows) == ["Low", "Keys:a7", "Keys:b7", "Keys:c7", "Keys:x7"]
    voted = [x for x in spec.DATA if "x7" in x["text"].split()]
    opposed = [x for x in voted if spec.Low(x) in ("b", "c") or {"b7", "c7"} & {*x["text"].split()}]
    assert rows["Keys:x7"]["coverage"] == len(voted) / 600
    assert rows["Keys:x7"]["conflicts"] == len(opposed) / len(voted)
    assert rows["Keys:x7"]["accuracy"] < 0.7 < rows["Low"]["accuracy"]
    assert "voter    coverage  conflicts  estimated accuracy\nLow  " in project.lbjc("build", "spec.lbj").out


def test_the_labeler_wins_in_training_and_alone_decides_tests(project):
    spec = project.build("""
        python { DATA = [("one", "b"), ("two", None), ("three", None), ("four", None)] }
        discrete Says(tuple x) <- { return {"one": "a", "two": "a", "three": "b"}.get(x[0]) }
        discrete Kind(tuple x) <- learn { return x[1] } using { return x[0] } votedby Says from DATA testFrom DATA end
    """)
    assert spec.Kind.batch(spec.DATA[:3]) == ["b", "a", "b"]
    assert spec.Kind.test(spec.DATA).count == 1
    assert "3 examples, 3 features, 2 labels, 1 unlabelled skipped" in project.lbjc("build", "spec.lbj", "--force").out


def test_an_edit_to_a_voter_retrains_and_nothing_else_does(project):
    project.build(VOTED)
    project.write("spec.lbj", VOTED.replace("return None }", "return 'a' }"))
    assert steps_run(project.report()) == []
    project.write("spec.lbj", VOTED.replace("< 3", "< 4"))
    assert steps_run(project.report()) == ["extract Topic", "train Topic"]


@pytest.mark.parametrize("learner", ["LogisticRegression()", "NaiveBayes()", "Sklearn(KNeighborsClassifier())"])
def test_any_learner_takes_votes(project, learner):
    imports = "    from sklearn.neighbors import KNeighborsClassifier\n" * learner.startswith("Sk")
    if imports:
        pytest.importorskip("skops")
    assert accuracy(project.build(VOTED.replace("Keys end", f"Keys with {learner} end") + imports)) > 0.8


def test_votes_keep_their_types_and_silence_is_the_other_of_two_labels(project):
    spec = project.build(
        TOPICS
        + """
    discrete% Rules(dict x) <- { senseall {n: True if f"a{n}" in x["text"].split() else None for n in range(20)} }
    discrete IsA(dict x) <- learn using Words from DATA votedby Rules end
    """
    )
    assert spec.IsA.labels == (False, True)
    assert np.mean([spec.IsA(x) is (x["label"] == "a") for x in spec.TEST]) > 0.9


def test_sets_of_labels(project):
    spec = project.build("""
        import random
        python {
            def sample(seed):
                chance = random.Random(seed)
                sets = [frozenset(chance.sample("abc", chance.randint(1, 2))) for _ in range(400)]
                noisy = lambda own, error: sorted(k for k in "abc" if (k in own) != (chance.random() < error))
                return [(own, noisy(own, 0.05), noisy(own, 0.05), noisy(own, 0.4)) for own in sets]
            DATA = sample(0)
        }
        discrete% First(tuple x) <- { senseall x[1] }
        discrete% Second(tuple x) <- { senseall x[2] }
        discrete% Poor(tuple x) <- { senseall x[3] }
        discrete% Tags(tuple x) <- learn using { senseall x[0] } from DATA votedby First, Second, Poor end
    """)
    assert all(spec.Tags(x) == x[0] for x in spec.DATA)
    first, second, poor = (each["accuracy"] for each in project.report()["voters"]["Tags"])
    assert min(first, second) > 0.9 and poor < 0.7


# Neither marks the start of a span, and they know only a part of the names.
GAZETTEERS = """
    discrete People(Token t) <- { return "I-person" if t.form[0] == "P" and t.form != "P3" else None }
    discrete Places(Token t) <- { return "I-place" if t.form[0] in "NT" else None }
"""


def spans_are_right(spec, tagger):
    return all(tagger.batch(s.tokens) == [t.tag for t in s] for s in spec.TEST)


def test_votes_on_tokens_become_well_formed_spans(project):
    learner = "    discrete Tag(Token t) <- learn using Context from tokens(DATA) votedby People, Places end"
    spec = project.build(NAMES + GAZETTEERS + learner)
    assert spans_are_right(spec, spec.Tag)


def test_a_jointly_trained_tagger_takes_votes(project):
    learner = "    discrete Tag(Token t) <- learn Gold using Context votedby People, Places end"
    hidden = NAMES.replace("return t.tag }", "return t.tag if t.sentence in TEST else None }")
    spec = project.build(hidden + GAZETTEERS + learner + joint())
    assert spans_are_right(spec, spec.Best) and project.metrics["Tagging(Tag)"]["span_f1"] == 1
    assert [each["name"] for each in project.report()["voters"]["Tag"]] == ["People", "Places"]


def test_the_rules_overrule_votes_before_the_model_learns_them(project):
    voters = """
    discrete Days(Token t) <- { return "B-person" if t.form.startswith("day") else None }
    discrete Tag(Token t) <- learn using Context votedby People, Places, Days end
    """
    rule = 'Tag(s.tokens[-1]) :: "O";'
    spec = project.build(NAMES + GAZETTEERS + voters + joint(rules=rule).replace("testFrom TEST", ""))
    assert spans_are_right(spec, spec.Best) and "gold" not in project.lbjc("build", "spec.lbj").err


def test_a_vote_that_is_not_declared_is_an_error_at_the_voter(project):
    message = project.fail(VOTED.replace("discrete Topic", 'discrete{"a", "b"} Topic'))
    assert "votes for 'c', which is not among the declared values of Topic" in message
    assert "votedby Low, Keys" in message and "was given example" in message


def test_a_silent_voter_draws_a_warning_and_all_silent_an_error(project):
    project.write("spec.lbj", VOTED.replace("Low, Keys", "Low, Never"))
    assert "Never never votes on the training data of Topic" in project.lbjc("build", "spec.lbj").err
    assert "no voter voted on any of 600 objects" in project.fail(VOTED.replace("Low, Keys", "Never"))


def test_cross_validation_scores_only_the_labelers_labels(project):
    labeler = 'learn { return x["label"] if x["text"][0] == "x" else None } using'
    project.build(VOTED.replace("learn using", labeler).replace("Keys end", "Keys cval 3 end"))
    assert max(project.metrics["Topic"].values()) > 0.9


def test_a_lone_voter_with_one_label_keeps_its_prior(project):
    voter = '    discrete Most(dict x) <- { return True if x["label"] != "a" else None }\n'
    project.build(TOPICS + voter + "    discrete Other(dict x) <- learn using Words from DATA votedby Most end")
    assert project.report()["voters"]["Other"][0]["accuracy"] == pytest.approx(0.8)


def test_tags_need_no_kind(project):
    voter = '    discrete Capital(Token t) <- { return None if t.tag == "O" else "B" }\n'
    spec = project.build(
        NAMES + voter + "    discrete Tag(Token t) <- learn using Context from tokens(DATA) votedby Capital end"
    )
    assert [spec.Tag(t) == "O" for t in spec.TEST[0]] == [t.tag == "O" for t in spec.TEST[0]]
