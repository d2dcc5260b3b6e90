"""A spec whose scores the caller gives, and the enumeration of its answers."""

import contextlib
import itertools

import lbj

SPEC = r"""
from lbj.data import Sentence, Token
python {
    RUNS = []
    def sentence(text):
        return Sentence("form tag", [word.split("/") for word in text.split()])
}
discrete{"O", "B", "I"} Tag(Token t) <-
learn { return None if t.tag == "?" else t.tag } using { return t.form }
    allowed (("O", "B") if t.form == "x" else None) end
discrete{"long", "named"}% Topics(Sentence s) <-
learn { senseall {"named"} if any(t.tag == "B" for t in s) else () } using { return len(s) } end
discrete{"yes", "no"} Mood(Sentence s) <- scores { return {"yes": 0.5, "no": -0.2} }
factor Transition(Token t) <- Tag(t.previous), Tag(t)

inference Line head Sentence s {
    subjectto {
        RUNS.append(s)
        Tag(s[0]) !: "I";
        forall (t in s.tokens[1:]) (Tag(t) :: "I" => Tag(t.previous) !: "O");
        forall (t in s.tokens[1:]) @Transition(t);
    }
    Tag normalizedby Scale(1.5)
}
inference Whole head Sentence s {
    subjectto {
        @Line(s);
        (Topics(s) has "named") <=> exists (t in s.tokens) Tag(t) :: "B";
        atmost 2 of (t in s.tokens) Tag(t) !: "O";
        penalty 0.7 : Topics(s) has "long" \/ Tag(s[0]) :: "O";
    }
}
inference Moody head Sentence s { subjectto { @Line(s); Mood(s) :: "yes" => Tag(s[0]) :: "B"; } }
inference Never head Sentence s { subjectto { @Line(s); Tag(s[0]) :: "I"; } }
inference Squashed head Sentence s { subjectto { @Line(s); } Tag normalizedby Softmax() }
"""


def objectives(inference, head, scores):
    """The variables, and the objective of each tuple of their values that obeys the hard rules."""
    variables, found = list(inference.solve(head, scores=scores)), {}
    for values in itertools.product(*map(values_of, variables)):
        fix = [(each.classifier, each.item, value) for each, value in zip(variables, values, strict=True)]
        with contextlib.suppress(lbj.Infeasible):
            found[values] = inference.solve(head, fix, scores=scores).objective
    return variables, found


def values_of(variable):
    if variable.classifier.name != "Topics":
        return variable.labels
    return [frozenset(each) for size in range(3) for each in itertools.combinations(variable.labels, size)]
