"""A model that holds digests in place of its features' names."""

import _imp
import pickle

import pytest

import lbj
from lbj._classifiers.digested import without_feature_names
from lbj._features.lexicon import Lexicon

SECRET = "4111222233334444"
DATA = f"""
    from lbj.text import NGrams
    python {{
        DATA = [("good fine", "up"), ("bad poor", "down"), ("good great", "up"), ("awful {SECRET}", "down")] * 3
        MORE = [("fine new word", "up"), ("poor other thing", "down")]
    }}
    discrete Label(tuple x) <- {{ return x[1] }}
    vector Sizes(str w) <- {{ return [len(w), w.count("o"), 1] }}
    mixed% Inner(tuple x) <- {{
        sense x[0].split()[1] : Sizes(x[0])
        sense "length" : len(x[0])
    }}
    mixed% Kept(tuple x) cached <- {{ sense "first" : Sizes(x[0].split()[0]) }}
    mixed% All(tuple x) <- NGrams(x[0], 1, 2), Inner, Kept
"""
OWN_LEARNER = """
    import lbj
    python {
        class Votes(lbj.Learner):
            def __init__(self):
                self.votes = {}
            def learn(self, features, label):
                self.votes.update({KEY: label for each in features})
            def scores(self, features):
                votes = [self.votes.get(KEY) for each in features]
                return {label: float(votes.count(label)) for label in ("up", "down")}
            def state(self):
                return self.votes
            def restore(self, state):
                self.votes = state
    }
    discrete Mood(tuple x) <- learn Label using All from DATA with Votes() end
"""
LEARNERS = {
    "Plain": "MulticlassPerceptron()",
    "Mux": "MuxLearner()",
    "Bayes": "NaiveBayes()",
    "Tree": "Sklearn(DecisionTreeClassifier())",
    "Parts": 'MultiAspect(lambda label: {"mood": label, "size": len(label)})',
}


def digest(declared, path):
    declared.save(path)
    assert SECRET.encode() in path.read_bytes()
    path.write_bytes(content := without_feature_names(path.read_bytes()))
    assert SECRET.encode() not in content
    assert without_feature_names(content) == content
    declared.load(path)


def test_every_learner_gives_the_same_scores_before_and_after_more_training(project):
    declarations = [
        f"    discrete {name}(tuple x) <- learn Label using All from DATA with {learner} end\n"
        for name, learner in LEARNERS.items()
    ]
    named = project.build("    from sklearn.tree import DecisionTreeClassifier" + DATA + "".join(declarations))
    digested, objects = lbj.load(project.folder / "spec_lbj"), named.DATA + named.MORE
    for name in LEARNERS:
        before, after = getattr(named, name), getattr(digested, name)
        digest(after, project.folder / name)
        assert [*map(after.scores, objects)] == [*map(before.scores, objects)], name
        if getattr(before.learner, "goes_on", True):
            before.train(objects, 2)
            after.train(objects, 2)
            assert [*map(after.scores, objects)] == [*map(before.scores, objects)], name
            assert {feature: after.lexicon[feature] for feature in before.lexicon} == dict(before.lexicon)


def test_names_can_be_looked_up_but_not_listed(project):
    package = project.build(DATA + "    discrete Mood(tuple x) <- learn Label using All from DATA end")
    mood, item, feature = package.Mood, package.DATA[3], f"NGrams(x[0]):{SECRET}"
    explained, weight, count = mood.explain(item), mood.weights["down", feature], len(mood.lexicon)
    digest(mood, path := project.folder / "mood")
    assert (mood.explain(item), mood.weights["down", feature], len(mood.lexicon)) == (explained, weight, count)
    assert feature in mood.lexicon
    assert "NGrams(x[0]):unmet" not in mood.lexicon
    with pytest.raises(lbj.LbjError, match=r"only digests.*lbjc package --feature-names"):
        iter(mood.lexicon)
    mood.learn(("confidential words", "up"))
    mood.weights["up", "NGrams(x[0]):confidential too"] = 2
    mood.save(path)
    assert b"confidential" not in path.read_bytes()
    assert "NGrams(x[0]):confidential" in pickle.loads(pickle.dumps(mood)).lexicon


def test_an_inference_keeps_its_answers_and_weights(project):
    package = project.build(f"""
        from lbj.data import Sentence, Token
        from lbj.text import Lower
        param DATA = [Sentence("form tag", [("card", "N"), ("{SECRET}", "NUM"), ("expired", "V")])] * 3
        discrete Tag(Token t) <- learn {{ return t.tag }} using Lower(t.form), Lower(t.form) at -1 end
        factor Step(Token t) <- Tag(t.previous), Tag(t) using Lower(t.form)
        inference Tagger head Sentence s {{
            Token t {{ return t.sentence }}
            subjectto {{ forall (t in s.tokens[1:]) @Step(t); }}
            learn with CRF() from DATA end
        }}
    """)
    tagger, head, cell = package.Tagger, package.DATA[0], ("Tag", "NUM", f"Lower(t.form)={SECRET}")
    before = tagger.solve(head).objective, tagger.weights[cell], len(tagger.weights)
    digest(tagger, project.folder / "tagger")
    assert (tagger.solve(head).objective, tagger.weights[cell], len(tagger.weights)) == before
    assert cell in tagger.weights
    for listing in (list, lambda weights: weights.copy()):
        with pytest.raises(lbj.LbjError, match="--feature-names"):
            listing(tagger.weights)
    tagger.weights = lbj.Vector()
    assert tagger.weights[cell] == 0


def test_a_users_learner_is_digested_unless_it_reads_names(project):
    package = project.build(DATA + OWN_LEARNER.replace("KEY", "each.id"))
    scores = package.Mood.scores(package.DATA[3])
    digest(package.Mood, project.folder / "mood")
    assert package.Mood.scores(package.DATA[3]) == scores
    project.build(DATA + OWN_LEARNER.replace("KEY", "str(each)"))
    with pytest.raises(lbj.ModelError, match=r"Mood cannot be shipped.*Votes, reads them.*--feature-names"):
        without_feature_names(*project.models().values())


def test_a_table_is_left_as_it_is(project):
    project.build('table Counts = {"keys": 1}')
    (content,) = project.models().values()
    assert without_feature_names(content) == content


def test_a_digest_is_composed_from_those_of_its_parts():
    def code(key):
        (named := Lexicon()).add(key)
        return sum(byte << 7 * i for i, byte in enumerate(named.without_names().stored_key(0)[1:]))

    def siphash(key, salt=0):
        return int.from_bytes(_imp.source_hash(salt, key), "little")

    shifted = (siphash(b"at\xff-1", 2**30) + siphash(b"Word\xfea")) % 2**64
    assert code(b"at\xff-1\xfdWord\xfea\xfc") == shifted % 2**63
    joined = (shifted ^ shifted >> 29) * 0x9E3779B97F4A7C15 + siphash(b"Word\xfeb")
    assert code(b"at\xff-1\xfdWord\xfea\xfc\xfbWord\xfeb") == joined % 2**63


def test_a_digest_is_pythons_own_siphash():
    for size in range(1, 40):
        named = Lexicon()
        named.add(key := bytes(range(65, 65 + size)))
        code = int.from_bytes(_imp.source_hash(0, key), "little")
        assert named.without_names().stored_key(0) == bytes([0xF9, *(code >> 7 * i & 0x7F for i in range(9))])
