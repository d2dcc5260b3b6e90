"""Made-up data whose true labels are known, for the tests of votes, guides and audits."""

# Texts on three topics. A word's first letter is its topic, or `x` for any.
TOPICS = """
    import random
    python {
        def sample(seed, count):
            chance = random.Random(seed)
            word = lambda topic: f"{chance.choice([topic, topic, 'x'])}{chance.randrange(25)}"
            topics = chance.choices("abc", k=count)
            return [{"text": " ".join(word(each) for _ in range(6)), "label": each} for each in topics]
        DATA, TEST = sample(0, 600), sample(1, 300)
    }
    discrete% Words(dict x) <- { senseall x["text"].split() }
    discrete Gold(dict x) <- { return x["label"] }
"""

# Sentences in which a person follows "met", and a place of two words follows "in".
NAMES = """
    import random
    from lbj.data import Sentence, Token
    from lbj.text import BIO
    python {
        def sample(seed, count, names):
            chance, found = random.Random(seed), []
            for _ in range(count):
                person, place = (chance.choice(names) for _ in range(2))
                rows = [("we", "O"), ("met", "O"), (f"P{person}", "B-person"), ("in", "O")]
                rows += [(f"N{place}", "B-place"), (f"T{place}", "I-place"), (f"day{chance.randrange(9)}", "O")]
                found.append(Sentence("form tag", rows))
            return found
        DATA, TEST = sample(0, 120, range(30)), sample(1, 40, range(100, 130))
        def tokens(sentences): return [t for s in sentences for t in s]
    }
    discrete% Context(Token t) <- {
        sense "word": t.form
        sense "first": t.form[0]
        sense "before": t.previous and t.previous.form
    }
    discrete Gold(Token t) <- { return t.tag }
"""
JOINT = """
    factor Transition(Token t) <- Tag(t.previous), Tag(t)
    inference Tagging head Sentence s {
        subjectto {
            @BIO(Tag, s);
            forall (t in s.tokens[1:]) @Transition(t);
            RULES
        }
        learn SOURCE with CRF() end
        testFrom TEST
        testingMetric SpanF1()
    }
    discrete Best(Token t) <- Tagging(Tag)
"""


def joint(source="from DATA", rules=""):
    return JOINT.replace("SOURCE", source).replace("RULES", rules)


def steps_run(report):
    return [f"{each['stage']} {each['name']}" for each in report["steps"] if each["ran"]]
