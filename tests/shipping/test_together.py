"""The capabilities in one spec, since they are most likely to break where they meet."""

import json

from lbj.data import Sentence

FEATURES = """
    from lbj.data import Token
    from lbj.text import Lower, Shape
    from letters import counts
    vector Letters(str words) stored <- batch 8 { return [counts(each) for each in words] }
    mixed% Seen(Token t) <- Letters(t.form), Shape(t.form), Lower(t.form) at (-1, 0)
"""
SPEC = """
    import random
    from features_lbj import Seen
    from lbj.data import Sentence, Token
    from lbj.text import BIO, Chain
    python {
        def sample(seed):
            chance = random.Random(seed)
            parts = ["to/O New/B-x York/I-x", "to/O Rome/B-x", "a/O New/O idea/O", "see/O Rome/O", "see/O Rome/B-x"]
            texts = (" ".join(chance.sample(parts, 2)) for _ in range(30))
            return [Sentence("form tag", [each.split("/") for each in text.split()]) for text in texts]
    }
    discrete Tag(Token t) <- learn { return t.tag } using Seen end
    inference Tagging head Sentence s {
        subjectto { @Chain(Tag, s); @BIO(Tag, s); sum(Tag(t) :: "B-x" for t in s) <= 2; }
        learn from sample(0) with CRF(l2={{0.01, 1}}) tuneOn sample(1)
            unlabelled ([Sentence.of([t.form for t in s]) for s in sample(2)]) guidedby Tagging 2 cycles
            calibrateOn sample(3) abstain "unsure" for precision 0.9
        end
        testFrom sample(4)
    }
    discrete Entity(Token t) <- Tagging(Tag)
"""
ANSWERS = """
    import json, lbj
    from lbj.data import Sentence
    for each in [lbj.load("site-packages/spec_lbj") for _ in range(2)]:
        found = each.Entity.spans(Sentence.from_text("to Rome to New York to Rome to Rome"))
        print(json.dumps([[span.start, span.end, round(span.confidence, 4)] for span in found]))
"""


def test_a_tuned_guided_and_calibrated_crf_over_vectors_ships_and_loads_twice(project, shipped):
    project.write("letters.py", "def counts(word): return [word.count(each) for each in 'aeiouRNY']")
    project.write("features.lbj", FEATURES)
    project.write("spec.lbj", SPEC)
    assert project.python("-m", "lbjc", "build", "spec.lbj", "-j2").status == 0
    in_parallel = project.models()
    project.report("--force")
    assert project.models() == in_parallel and project.report()["metrics"]["Tagging(Tag)"]["span_f1"] > 0.6

    spec, sentence = project.load(), Sentence.from_text("to Rome to New York to Rome to Rome")
    marginals = spec.Tagging.marginals(sentence)
    assert 1.5 < sum(marginals[spec.Tag, token]["B-x"] for token in sentence) <= 2 + 1e-9
    assert [tag for _, tag in marginals.solution.items()].count("B-x") == 2
    expected = [[span.start, span.end, round(span.confidence, 4)] for span in spec.Entity.spans(sentence)]
    shipped()
    assert expected and [*map(json.loads, shipped.python(ANSWERS).splitlines())] == [expected] * 2


def test_a_wheel_splits_strings_with_the_specs_tokenizer(project, shipped):
    project.write("cutting.py", "def cut(text):\n    return text.split('/')\n")
    project.write("train.jsonl", '{"text": "to/New York", "label": [[3, 11, "city"]]}\n' * 3)
    project.build("""
        from cutting import cut
        from lbj.data import Token, read_spans, tokens
        from lbj.text import Lower
        discrete Tag(Token t) <-
        learn { return t.tag } using Lower(t.form) from tokens(read_spans("train.jsonl", cut)) tokenizedby cut end
    """)
    shipped()
    code = "from spec_lbj import Tag; print([span.text for span in Tag.spans('New York/to')])"
    assert shipped.python(code) == "['New York']\n"
