"""`Gap`, `Matches` and `@Patterns`. The samples are model-written and model-labelled."""

import gc
import math
import random
import re
import weakref

import pytest

import lbj
from lbj._inference import grounding
from lbj._plans import patterns
from lbj.data import Sentence
from lbj.text import Gap, Matches, spans

SPEC = r"""
    import re
    from lbj.data import Sentence, Token
    from lbj.text import BIO, Chain, Gap, Lower, Matches, Patterns
    param PATTERNS = {{"num": r"1( 2)*", "code": re.compile("x( y)*|2 2 2", re.I)}}
    param DATA = [Sentence("form tag", zip(words.split(), tags.split())) for words, tags in {data}]
    discrete Tag(Token t) <- learn {{ return t.tag }} using Lower(t.form) {tag} end
    inference Tagging head Sentence s {{
        subjectto {{ @Chain(Tag, s); @BIO(Tag, s); {rule} }}
        learn from DATA 2 rounds with CRF() end
    }}
    discrete Entity(Token t) <- Tagging(Tag)
"""
RULE = "@Patterns(Tag, s, PATTERNS);"
# The gold tags disagree with the patterns, and have no span of "code".
WORDS = "a 1 2 b b a 1 b b"
SCHEMES = {
    "BIO": "O B-num I-num I-num B-num O O B-num I-num",
    "IOB1": "O I-num I-num I-num B-num O O I-num I-num",
    "BILOU": "O B-num I-num L-num U-num O O B-num L-num",
    "BMES": "O B_num M_num E_num S_num O O B_num E_num",
}


def spec(scheme="BIO", rule=RULE, tag="", more=""):
    return SPEC.format(data=[(WORDS, SCHEMES[scheme])], rule=rule, tag=tag) + more


def found(classifier, text):
    return [(span.label, span.text) for span in classifier.spans(text)]


def places(text, given):
    return [(t.form, *Matches(t, given)) for t in Sentence.from_text(text) if Matches(t, given)]


def test_a_gap_is_what_stands_before_a_token():
    gaps = ["nothing", "nothing", "space", "line break", "line break", "blank line", "blank line"]
    assert [*map(Gap, Sentence.from_text("a,\t b\nc \r\nd\n \ne\r\n\r\n\r\nf"))] == gaps
    assert [*map(Gap, Sentence.from_text("\na"))] == ["line break"]
    assert [*map(Gap, Sentence.of(["a", ","]))] == ["nothing", "space"]
    with pytest.raises(lbj.LbjError, match="Gap needs the tokens of a Sentence"):
        Gap("a")


def test_matches_are_widened_to_tokens_and_the_longer_wins():
    given = {"short": r"\d{3}", "long": r"\d{3}-\d{4}", "same": r"\d{3}", "blank": r"\n"}
    long = [("555", "long begins"), ("-", "long continues"), ("0199x", "long continues")]
    assert places("a123456b\n555-0199x", given) == [("a123456b", "short begins"), *long]
    assert [Matches(t, {"n": "b c"}) for t in Sentence.of("abc".replace("", " ").split())] == [
        {},
        {"n begins": 1},
        {"n continues": 1},
    ]


@pytest.mark.parametrize(
    ("pattern", "fault"),
    [("(", "does not compile"), (r"\d*", "matches the empty"), (r"\b", "matches the empty"), (b"a", "not a string")],
)
def test_a_bad_pattern_is_named(pattern, fault):
    with pytest.raises(lbj.LbjError, match=f"In Matches, the pattern 'bad' .*{fault}"):
        places("a", {"good": "a", "bad": pattern})


def test_the_features_compile_and_a_text_is_matched_once_until_it_changes(project, calls):
    package = project.build(r"""
        from lbj.data import Token
        from lbj.text import Gap, Matches
        param P = {"n": r"\d \d"}
        discrete% Near(Token t) <- Matches(t, P) at -1, Gap(t) && Matches(t, P)
    """)
    sentence, matched = Sentence.from_text("a\n1 2"), calls(patterns, "matches_in")
    assert [[*each] for each in package.Near.batch(sentence)][1:] == [
        ["Gap=line break & Matches(t, P):n begins"],
        ["at:-1(Matches(t, P):n begins)", "Gap=space & Matches(t, P):n continues"],
    ]
    other = Sentence.of(["1", "2"])
    assert [Matches(t, package.P) for t in (other[0], sentence[0])] == [{"n begins": 1}, {}] and len(matched) == 2
    other[1].form = "b"
    assert Matches(other[0], package.P) == {}
    kept = weakref.ref(other)
    del other, matched[:]
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize("scheme", SCHEMES)
def test_answers_and_confidences_are_those_of_the_answers_that_have_each_match(project, calls, scheme):
    package = project.build(spec(scheme))
    texts = ["1 1 2 b", "b 1 x", "x X y 1", "b b", "1 2 2 2", "b 1 b 1", "a b 1 2 b b x y a a"]
    stated = calls(grounding, "state_patterns")
    compiled = package.Entity.spans_all(texts)
    assert not stated and {"B-code", "B_code"} & {*package.Entity.labels}
    for text, own in zip(texts, compiled, strict=True):
        s = Sentence.from_text(text)
        wanted = {each[:3] for each in patterns.matches_in(s, patterns.compiled("", package.PATTERNS, lbj.LbjError))}
        chances = {(span.tokens[0].index, span.tokens[-1].index + 1, span.label): span.confidence for span in own}
        assert wanted <= {*chances} and {each for each in chances if each[2] == "code"} <= wanted
        # `best` goes by the rules, and not by the compiled chain.
        answers = package.Tagging.best(s, 200 if len(s) < 5 else 1)
        marked = [{*spans(each[package.Tag, t] for t in s)} for each in answers]
        assert marked[0] == {*chances} and all(wanted <= each for each in marked) and len(answers) < 200
        weights = [math.exp(each.objective) for each in answers]
        for span, chance in chances.items() if len(s) < 5 else ():
            assert chance == pytest.approx(
                sum(w for w, m in zip(weights, marked, strict=True) if span in m) / sum(weights)
            )
        assert package.Tagging.solve(s).probability == pytest.approx(answers[0].probability)
    assert stated


@pytest.mark.parametrize("scheme", ["BIO", "IOB1", "BILOU"])
def test_a_match_is_left_out_only_if_allowed_leaves_no_answer_with_it(project, scheme):
    more = "    inference Plain head Sentence s { subjectto { @Tagging(s); } }\n"
    more += f"    inference Ruled head Sentence s {{ subjectto {{ @Tagging(s); {RULE} }} }}"
    package = project.build(spec(scheme, "", 'allowed (getattr(t, "may", None))', more))
    chance, outcomes, tags = random.Random(0), set(), package.Entity.labels
    for _ in range(60):
        s = Sentence.of(chance.choices("112b", k=3))
        for t in s:
            t.may = chance.sample(tags, chance.randint(1, len(tags)))
        try:
            answers = [{*spans(each[package.Tag, t] for t in s)} for each in package.Plain.best(s, 200)]
        except lbj.Infeasible:
            continue
        solution = package.Ruled.solve(s)
        for match in patterns.matches_in(s, {"num": re.compile("1( 2)*")}):
            with_it = [each for each in answers if match[:3] in each]
            answers = with_it or answers
            outcomes.add(bool(with_it))
        assert {*spans(solution[package.Tag, t] for t in s)} == answers[0]
    assert outcomes == {False, True}


def test_a_new_name_has_labels_probabilities_and_explanations_and_a_new_pattern_is_noticed(project):
    package = project.build(spec())
    s = Sentence.from_text("a x y")
    assert package.Entity.batch(s.tokens) == ["O", "B-code", "I-code"] and package.Entity.local(s[1]) != "B-code"
    chances = package.Entity.probabilities_all(s.tokens)[:, package.Entity.labels.index("B-code")]
    assert chances.tolist() == [0, pytest.approx(1), 0] and package.Entity.probabilities(s[2])["I-code"] > 0.999
    assert "Patterns" in project.lbjc("explain", "spec.lbj", "Entity", "--from", "Sentence.of(['x'])").out
    package.PATTERNS["code"] = "a"
    assert found(package.Entity, "a")[0] == ("code", "a")
    package.PATTERNS["late"] = "b"
    with pytest.raises(lbj.LbjError, match="no tags for the pattern 'late'"):
        package.Entity.spans("a b")


def test_statements_may_be_several_or_conditional_and_serve_a_classifier_that_was_trained_alone(project):
    package = project.build(
        spec(
            rule="",
            tag="from [t for s in DATA for t in s]",
            more=f"""
    constraint Codes(object c, Sentence s) {{ @Patterns(c, s, {{"word": "y y y"}}); }}
    inference Ruled head Sentence s {{
        subjectto {{
            @BIO(Tag, s); @Codes(Tag, s);
            if s[0].form != "b":
                {RULE}
        }}
    }}
    discrete Both(Token t) <- Ruled(Tag)
    """,
        )
    )
    assert found(package.Both, "x y a y y y") == [("code", "x y"), ("word", "y y y")]
    assert ("word", "y y y") in (own := found(package.Both, "x y y y")) + found(package.Both, "a y y y")
    assert own[0] == ("code", "x y y y") and "code" not in dict(found(package.Both, "b x y"))


def test_training_is_the_same_as_without_the_rule_and_editing_a_feature_s_patterns_retrains(project):
    weights = [dict(project.build(spec(rule=rule)).Tagging.weights.items()) for rule in ("", RULE)]
    assert weights[0] == weights[1]
    featured = spec(tag=", Matches(t, PATTERNS)")
    before, after = (project.build(featured.replace("1( 2)*", each)) and project.models() for each in ("1", "b"))
    assert before != after


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1( 2)*", "1( 2", "In Patterns, the pattern 'num' does not compile"),
        ("discrete Tag", 'discrete{"O", "B-num", "I-num"} Tag', "Add ['B-code', 'I-code'] to the values"),
        (RULE, f"penalty 1 : {RULE}", "use the feature Matches"),
    ],
)
def test_a_fault_stops_the_build(project, old, new, message):
    assert message in project.fail(spec().replace(old, new))
