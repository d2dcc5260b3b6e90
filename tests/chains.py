"""Small specs that tag random sentences, under factors and rules."""

WORDS = """
    import random
    from lbj.data import Sentence, Token
    python {
        def sentence(text):
            return Sentence("form tag", [word.split("/") for word in text.split()])

        def sample(seed, count):
            chance = random.Random(seed)
            following = {"O": "OOB", "B": "IIO", "I": "IOB"}
            for _ in range(count):
                tags = [chance.choice("BO")]
                for _ in range(chance.randrange(7)):
                    tags.append(chance.choice(following[tags[-1]]))
                yield sentence(" ".join(f"{chance.choice(tag + 'xy').lower()}/{tag}" for tag in tags))
        DATA, DEV = list(sample(0, 60)), list(sample(1, 60))
    }
    discrete Word(Token t) <- { return t.form }
    discrete Gold(Token t) <- { return None if t.tag == "?" else t.tag }
    factor Start(Token t) <- Tag(t)
    factor Transition(Token t) <- Tag(t.previous), Tag(t)
    constraint Chain(Sentence s) {
        @Start(s[0]);
        forall (t in s.tokens[1:]) @Transition(t);
    }
    constraint WellFormed(Sentence s) {
        forall (t in s.tokens[1:]) Tag(t) :: "I" => Tag(t.previous) !: "O";
    }
"""


def model(learn, body="@Chain(s);", more="", tag="discrete Tag(Token t) <- learn Gold using Word end"):
    return f"""{WORDS}
    {tag}
    inference M head Sentence s {{
        Token t {{ return t.sentence }}
        subjectto {{ {body} }}
        {learn and f"learn from {learn} end"} {more}
    }}
    discrete Chunk(Token t) <- M(Tag)
    """


DECLARED = 'discrete{"B", "I", "O"} Tag(Token t) <- learn Gold using Word end'
SOFT = 'penalty learn : atmost 2 of (t in s.tokens) Tag(t) :: "B"; '
EDGES = "factor Edge(Token t) <- Tag(t.previous), Tag(t) using Word, { return t.index / 2 }\n"
BODIES = {
    "chain": "@Chain(s);",
    "chain and rules": "@Chain(s); @WellFormed(s); " + SOFT,
    "only rules": "forall (t in s.tokens) out Tag(t); @WellFormed(s); " + SOFT,
    "factors with features": "out Tag(s[0]); forall (t in s.tokens[1:]) @Edge(t);",
}
