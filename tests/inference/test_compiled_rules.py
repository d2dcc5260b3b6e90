"""Compiled rules give what the general way gives, and run where they should."""

import itertools
import math
import random
import threading

import numpy as np
import pytest
from chains import WORDS, model

import lbj
from lbj._api.inferences import Inference
from lbj._inference import chains as compiled_chains
from lbj._inference.chain_answers import ChainMarginals, ChainSolution
from lbj._inference.grounding import Grounding
from lbj._packages.declaration import core_of
from lbj._training.corpora import extract
from lbj.data import Sentence, tokens
from lbj.text import spans

LABELS = ("B-a", "B-b", "I-a", "I-b", "O")
START = f"""
    import itertools
    from itertools import pairwise
    from lbj.data import Sentence, Token
    from lbj.text import BIO, Chain, Word
    python {{
        INSIDE, PLAIN, SEEN = ["I-a", "I-b"], ["x"], []
        DATA = Sentence("form tag", zip("abcdexyabc", {LABELS} * 2))
    }}
    discrete Tag(Token t) <- learn {{ return t.tag }} using Word(t.form) at (0, 1) from DATA end
    factor Step(Token t) <- Tag(t.previous), Tag(t)
    factor Back(Token a, Token b) <- Tag(b), Tag(a)
    factor Edge(Token t) <- Tag(t.previous), Tag(t) using Word(t.form)
    factor Last(Token t) <- Tag(t)
    constraint Never(Classifier c, list some, str label) {{ forall (t in some) c(t) !: label; }}
"""
CHAINS = [
    "@Chain(Tag, s);",
    "out Tag(s[0]); forall (t in s.tokens[1:]) @Step(t); @Last(s[-1]);",
    "forall (t in s) out Tag(t); forall ((a, b) in zip(s.tokens, s.tokens[1:])) @Back(a, b);",
    "forall (t in s) out Tag(t);",
]
# Statements by what becomes of them. `?` stands for a random label.
IN_TABLES = [
    "@BIO(Tag, s);",
    "Tag(s[0]) !: ?;",
    "forall (t in s.tokens[-2:]) Tag(t) !: ?;",
    "@Never(Tag, s.tokens[2:-1], ?);",
    "forall ((a, b) in pairwise(s)) Tag(a) :: ? => Tag(b) !: (?, ?);",
    "forall (t in s) t.next is not None => (Tag(t.next) :: ? => Tag(t) !: ?);",
    "for tag in INSIDE:\n    forall (t in s.tokens[1:]) Tag(t) :: tag => Tag(t.previous) :: (tag, 'B' + tag[1:]);",
    "for t in s:\n    if t.index % 3 == 1:\n        Tag(t) !: ?;",
    "if len(s) > 11:\n    Tag(s[5]) :: ?;",
    "forall ((t, label) in zip(s, INSIDE * 6)) Tag(t) !: label;",
]
SOFT = [
    "penalty 0.7 : forall ((a, b) in pairwise(s)) Tag(a) :: Tag(b);",
    "maximize sum(0.3 * (Tag(t) :: ?) for t in s);",
]
LEFTOVER = [
    "atmost 9 of (t in s) Tag(t) :: ?;",
    "atmost 1 of (t in s) Tag(t) :: ?;",
    "exists (t in s) Tag(t) :: ?;",
    "Tag(s[0]) :: ? => Tag(s[-1]) !: ?;",
    "penalty -0.5 : exists (t in s) Tag(t) :: ?;",
]
FOR_EACH_HEAD = [
    'forall (t in s) t.form == "x" => Tag(t) !: ?;',
    "for t in s:\n    if t.form in PLAIN:\n        penalty 0.4 : Tag(t) :: ?;",
    'if s[0].form == "y":\n    return',
    "forall (t in s.tokens[1:]) @Edge(t);",
]


def inference(name, statements, more=""):
    body = "".join(f"\n            {line}" for each in statements for line in each.split("\n"))
    return f"""
    inference {name} head Sentence s {{
        subjectto {{{body}
        }} {more}
    }}
    discrete {name}Tag(Token t) <- {name}(Tag)
    """


def with_random_weights(found, chance):
    """Every score differs, so that no two answers tie."""
    for name in core_of(found).objective.arities().keys() - {"Tag"}:
        for labels in itertools.product(LABELS, repeat=1 if name == "Last" else 2):
            owner = "Chain(Tag, Tag)" if name == "Chain" else name
            found.weights[owner, labels, *["Word(t.form):x"] * (name == "Edge")] = chance.gauss(0, 1)
    return found


def built(project, text):
    spec, chance = project.build(START + text), random.Random(0)
    for label, feature in itertools.product(LABELS, list(spec.Tag.lexicon)):
        spec.Tag.weights[label, feature] = chance.gauss(0, 1)
    for each in [each for each in vars(spec).values() if isinstance(each, Inference)]:
        with_random_weights(each, chance)
    return spec


def sentences(lengths, seed=0):
    chance = random.Random(seed)
    return [Sentence.of(chance.choices("abcdexy", k=length)) for length in lengths]


def general(monkeypatch, found):
    monkeypatch.setattr(core_of(found), "shaped", None)


def is_compiled(solution):
    return isinstance(core_of(solution), ChainSolution)


def observed(found, tag, heads):
    """What must be equal, and what must be close."""
    solutions = found.solve_all(heads, "relax")
    sound = [
        head for head, each in zip(heads, solutions, strict=True) if math.inf not in [v.weight for v in each.violated]
    ]
    short = [head for head in sound if len(head) < 9]
    marginals, marked = found.marginals_all(short), tag.spans_all(short)
    exact = [
        [core_of(found.problem(head)).fingerprint for head in heads],
        [[(each.text, each.objects) for each in found.problem(head).constraints] for head in heads[:4]],
        [[key for key, _ in each.items()] for each in solutions],
        [[(span.start, span.end, span.label) for span in each] for each in marked],
    ]
    objectives = [each.objective for head, each in zip(heads, solutions, strict=True) if head in sound]
    # Other answers may be as good, since a word may come twice.
    chosen = [
        found.problem(head).score({(tag, t): each for t, each in zip(head, tag.batch(head), strict=True)})
        for head in sound
    ]
    assert chosen == pytest.approx(objectives)
    close = [
        *objectives,
        *tag.probabilities_all(tokens(short)).flat,
        *(span.confidence for each in marked for span in each),
    ]
    for head, each in zip(short, marginals, strict=True):
        close += [each.log_partition, each.solution.probability, *each[tag, head[-1]].values()]
        close += [each.probability([(tag, t, "O") for t in head.tokens[:2]]), len(each.solution.changed)]
    return exact, close, [*map(is_compiled, solutions)]


@pytest.mark.parametrize("seed", range(3))
def test_random_rules_give_what_the_general_way_gives(project, monkeypatch, seed):
    chance, bodies = random.Random(seed), {}
    for number in range(12):
        kinds = [[], SOFT, LEFTOVER, FOR_EACH_HEAD][number % 4]
        statements = [chance.choice(CHAINS), *chance.sample(IN_TABLES, 2), *chance.sample(kinds, min(len(kinds), 1))]
        statements = chance.sample(statements, len(statements)) if number >= 8 else statements
        bodies[f"M{number}"] = [
            "".join(part + repr(chance.choice(LABELS)) for part in each.split("?")[:-1]) + each.split("?")[-1]
            for each in statements
        ]
    spec, heads = (
        built(project, "".join(inference(*each) for each in bodies.items())),
        sentences([*range(1, 9), 13, 14, 30]),
    )
    ran = []
    for name, body in bodies.items():
        found, tag = getattr(spec, name), getattr(spec, f"{name}Tag")
        assert core_of(found).shaped is not None or any("return" in each for each in body)
        exact, close, compiled = observed(found, tag, heads)
        general(monkeypatch, found)
        wanted = observed(found, tag, heads)
        assert exact == wanted[0] and close == pytest.approx(wanted[1], abs=1e-9) and not any(wanted[2]), body
        ran.append(sum(compiled))
    assert min(ran[0], ran[4]) >= 8


@pytest.mark.parametrize("statement", [LEFTOVER[1], FOR_EACH_HEAD[0]])
def test_other_rules_are_checked_against_the_answer_of_the_chain(project, statement):
    other = statement.replace("?", "'B-a'")
    spec = built(project, inference("M", [CHAINS[0], other]) + inference("Free", [CHAINS[0]]))
    spec.Free.weights, heads = spec.M.weights.copy(), sentences([3, 6, 12, 20] * 10)
    found = spec.M.solve_all(heads)
    obeyed = [spec.M.problem(head).score(spec.Free.solve(head)) > -math.inf for head in heads]
    assert [*map(is_compiled, found)] == obeyed and 0 < sum(obeyed) < len(heads)
    assert [each.objective for each in found] == pytest.approx(
        [spec.M.problem(head).solve().objective for head in heads]
    )


def test_a_compiled_chain_equals_enumeration(project):
    spec = built(project, inference("M", ["@Chain(Tag, s);", "@BIO(Tag, s);", 'Tag(s[-1]) !: "B-b";']))
    heads = sentences([1, 2, 3, 4])
    for head, marginals, marked in zip(heads, spec.M.marginals_all(heads), spec.MTag.spans_all(heads), strict=True):
        assert isinstance(marginals, ChainMarginals)
        problem, sharpness = spec.M.problem(head), core_of(spec.M).objective.sharpness
        answers = list(itertools.product(LABELS, repeat=len(head)))
        scores = np.array(
            [problem.score({(spec.Tag, t): tag for t, tag in zip(head, each, strict=True)}) for each in answers]
        )
        chances = np.exp(sharpness * scores) / np.exp(sharpness * scores).sum()
        assert tuple(spec.MTag.batch(head)) == answers[scores.argmax()]
        for t, label in itertools.product(head, LABELS):
            assert marginals[spec.Tag, t][label] == pytest.approx(
                chances @ [each[t.index] == label for each in answers]
            )
        for span in marked:
            key = span.tokens[0].index, span.tokens[-1].index + 1, span.label
            assert span.confidence == pytest.approx(chances @ [key in spans(each) for each in answers])


@pytest.fixture
def groundings(monkeypatch):
    """The heads on which any statement has run."""
    heads, one = [], Grounding.one
    monkeypatch.setattr(
        Grounding, "one", lambda self, head, *more, **named: heads.append(head) or one(self, head, *more, **named)
    )
    return heads


@pytest.mark.parametrize("body", [["@Chain(Tag, s);", "@BIO(Tag, s);"], [CHAINS[1], IN_TABLES[6]]])
def test_one_chain_serves_every_length_and_any_number_of_threads(project, groundings, body):
    spec, heads = built(project, inference("M", body)), sentences([*range(1, 120), 5000])
    found = [
        (
            spec.MTag.batch(list(tokens(heads)), threads=threads),
            spec.MTag.probabilities_all(list(tokens(heads)), threads=threads).tobytes(),
            spec.MTag.spans_all(heads, threads=threads),
            [each.objective for each in spec.M.solve_all(heads, threads=threads)],
            [each.log_partition for each in spec.M.marginals_all(heads, threads=threads)],
        )
        for threads in (1, 2, 5)
    ]
    assert found[0] == found[1] == found[2]
    assert found[0][2] == [*map(spec.MTag.spans, heads)] == spec.MTag.spans_all(iter(heads))
    assert len(groundings) < 16 and not any(isinstance(each, Sentence) for each in groundings)
    assert threading.active_count() == len([each for each in threading.enumerate() if each.name != "lbj"])
    with pytest.raises(lbj.LbjError, match="threads must be"):
        spec.M.solve_all(heads, threads=0)


def test_each_instruction_set_gives_the_same_bits(project):
    project.build(WORDS + inference("M", ["@Chain(s);"], "learn from DATA with CRF() end").replace("inference", TAG, 1))
    program = """
        from spec_lbj import *
        from lbj._kernels.chains import instruction_set
        print(instruction_set())
        print(MTag.probabilities_all([t for s in DEV for t in s]).tobytes().hex())
        print([each.objective for each in M.solve_all(DEV)])
    """
    plain, usual = (project.python("-c", program, LBJ_VECTORS=each).out.split("\n", 1) for each in ("plain", ""))
    assert plain[0] == "plain" and plain[1] == usual[1] and len(plain[1]) > 1000


TAG = "discrete Tag(Token t) <- learn Gold using Word end\n    inference"


def test_only_the_other_statements_run_for_each_head(project):
    body = ["SEEN.append(s)", "@Chain(Tag, s);", "rest = s.tokens[1:]", "@BIO(Tag, s);"]
    spec, heads = (
        built(project, inference("M", [*body[1:], body[0], 'forall (t in rest) t.form == "z" => Tag(t) :: "O";'])),
        sentences([4, 9]),
    )
    assert all(map(is_compiled, spec.M.solve_all(heads))) and heads == spec.SEEN
    assert isinstance(spec.M.marginals(heads[0]), ChainMarginals)
    ruled = Sentence.of(["a", "z"])
    assert spec.M.marginals(ruled)[spec.Tag, ruled[1]]["O"] == pytest.approx(1)
    odd = next(t for t, tag in zip(heads[1][1:], spec.MTag.batch(heads[1][1:]), strict=True) if tag != "O")
    solution, odd.form = spec.M.solve(heads[1]), "z"
    assert spec.MTag.batch(heads[1])[odd.index] == "O"
    with pytest.raises(lbj.ConstraintError, match="has changed"):
        _ = solution.probability


def test_a_change_to_what_the_rules_read_is_followed(project):
    spec, (head,) = (
        built(project, inference("M", ["@Chain(Tag, s);", "forall (t in s) Tag(t) :: INSIDE;"])),
        sentences([9]),
    )
    solution = spec.M.solve(head)
    assert {*spec.MTag.batch(head)} <= {"I-a", "I-b"} and is_compiled(solution)
    spec.INSIDE[:] = ["O"]
    assert spec.MTag.batch(head) == ["O"] * 9
    with pytest.raises(lbj.ConstraintError, match="has changed"):
        _ = solution.probability
    spec.INSIDE = {"B-a"}
    assert spec.MTag.batch(head) == ["B-a"] * 9

    class Fickle(list):
        def __iter__(self):
            return iter([self.label])

    spec.INSIDE = Fickle()
    for spec.INSIDE.label in ("B-b", "O"):
        assert spec.MTag.batch(head) == [spec.INSIDE.label] * 9


def test_heads_that_a_blank_cannot_stand_for_go_the_general_way(project, monkeypatch):
    spec = built(
        project, inference("M", [CHAINS[1], IN_TABLES[7].replace("?", "'O'")]) + inference("L", ["@Chain(Tag, s);"])
    )
    cut, relinked, renumbered, edited, whole = sentences([9] * 5)
    del cut.tokens[4]
    relinked[5].previous, renumbered[3].index, edited[2].form = relinked[1], 1, "x"
    heads = [cut, relinked, renumbered, edited, whole]
    lists = [whole.tokens[::2], tuple(whole), [*whole, whole[0]], []]
    found = [*spec.M.solve_all(heads), *spec.L.solve_all(lists)]
    assert [*map(is_compiled, found)] == [False, False, False, True, True, True, True, False, False]
    general(monkeypatch, spec.M)
    general(monkeypatch, spec.L)
    wanted = [*spec.M.solve_all(heads), *spec.L.solve_all(lists)]
    assert [each.items() for each in found] == [each.items() for each in wanted]


def test_outside_scores_and_impossible_labels(project, monkeypatch):
    scored = f"""
    discrete{{{", ".join(map(repr, LABELS))}}} Net(Token t) <- scores {{
        SEEN.append(t)
        huge = 1e30 * (t.form == "e")
        return [-huge - t.index, 0.1, 2 if t.form != "x" else -float("inf"), 0.3, huge - 1]
    }}
    """
    spec = built(project, scored + inference("M", ["@BIO(Tag, s);", 'Tag(s[0]) !: "O";']).replace("Tag", "Net"))
    heads = [Sentence.of([*each]) for each in ("abx", "xaab", "eab")]
    found = spec.M.solve_all(heads[:2])
    assert all(map(is_compiled, found)) and [*tokens(heads[:2])] == spec.SEEN
    found += [spec.M.solve(heads[2])]
    chances = spec.MNet.probabilities_all(tokens(heads[:2]))
    general(monkeypatch, spec.M)
    assert [each.items() for each in found] == [each.items() for each in spec.M.solve_all(heads)]
    assert chances == pytest.approx(spec.MNet.probabilities_all(tokens(heads[:2]))) and chances[2, 2] == 0


def test_errors_name_the_head(project):
    spec = built(project, inference("M", ["@Chain(Tag, s);", "if len(s) == 3:\n    Tag(s[0]) :: ();"]))
    heads = sentences([9] * 300)
    with pytest.raises(lbj.Infeasible) as caught:
        spec.M.solve_all([*heads, *sentences([3])])
    assert "head 301" in caught.value.__notes__[-1]
    with pytest.raises(AttributeError) as caught:
        spec.M.solve_all([*heads, Sentence("word", [["a"], ["b"]])], threads=2)
    assert "M was given example 301" in caught.value.__notes__[-1]


def test_a_refilled_head_is_solved_as_it_was(project):
    spec, heads = built(project, inference("M", ["@Chain(Tag, s);"])), sentences([6] * 3)

    def refilled(reused):
        for head in heads:
            for t, other in zip(reused, head, strict=True):
                t.form = other.form
            yield reused

    wanted = [each.objective for each in spec.M.solve_all(heads)]
    assert [each.objective for each in spec.M.solve_all(refilled(Sentence.of(["a"] * 6)), threads=2)] == wanted


@pytest.mark.parametrize(
    "statements",
    [
        ["n = 0", "for t in s:\n    n = n + 1\n    n > 12 => Tag(t) :: 'O';"],
        ["for t in s:\n    pass", "Tag(t) :: 'O';"],
        ["for t in s:\n    Tag(t) !: 'B-a';", "t.form == 'q' \\/ Tag(t) :: 'O';"],
        ["some = list(s)", "some.pop()", "forall (t in some) Tag(t) :: 'O';"],
        ["if len(s) % 2:\n    return", "Tag(s[1]) :: 'O'; SEEN.append(1)"],
        [
            "@staticmethod\ndef own(t):\n    return t.form < 'c'",
            "Tag(s[0]) :: 'O';",
            "forall (t in s) own(t) => Tag(t) !: 'I-a';",
        ],
        ["forall (t in s) [1 for _ in s] == [1] * 14 => Tag(t) :: 'O';"],
        ["forall ((a, b) in itertools.combinations(s, 2)) Tag(a) :: 'B-a' => Tag(b) !: 'B-a';"],
        ["for t in s:\n    w = 1\n    Tag(t) !: 'B-a';", "w += 1"],
        ["for t in s:\n    Tag(t) !: 'B-a';", "del t"],
        ["it = reversed(s)", "forall (some in zip(it, it, it, it, it, it, it)) Tag(some[0]) :: 'O';"],
        ["it = pairwise(s)", "forall ((a, b) in it) Tag(a) !: 'O';", "forall ((a, b) in it) a.form == 'q';"],
        [
            "for a in s:"
            + "".join(
                f"\n{' ' * n}for {b} in s:\n{' ' * n} if {b} is {a}: break"
                for n, (a, b) in enumerate(itertools.pairwise("abcdefg"), 1)
            )
            + "\n       Tag(a) :: 'O';"
        ],
    ],
)
def test_python_in_a_body_keeps_its_meaning(project, monkeypatch, statements):
    spec, heads = built(project, inference("M", ["@Chain(Tag, s);", *statements])), sentences(range(2, 17))
    found = [each.objective for each in spec.M.solve_all(heads)]
    general(monkeypatch, spec.M)
    assert found == pytest.approx([each.objective for each in spec.M.solve_all(heads)])


@pytest.mark.parametrize(
    "statements",
    [
        ["for t in s:\n    t.form = 'x'", CHAINS[0]],
        ["s.tokens.sort(key=lambda t: t.form)", CHAINS[0]],
        ["PLAIN[:] = ['O'] if s[0].form < 'c' else ['B-a']", CHAINS[0], "Tag(s[0]) !: PLAIN;"],
        [CHAINS[0], "Tag(s[0]) :: INSIDE[0];", "INSIDE.reverse()"],
    ],
)
def test_a_body_that_changes_what_it_reads_keeps_its_meaning(project, monkeypatch, statements):
    spec = built(project, inference("M", statements))
    found = spec.MTag.batch(list(tokens(sentences(range(2, 12)))))
    general(monkeypatch, spec.M)
    assert found == spec.MTag.batch(list(tokens(sentences(range(2, 12)))))


@pytest.mark.parametrize(
    "statement",
    [
        "for t in s.tokens[1:]:\n    Tag(t) :: 'O' => Tag(t.previous) !: Tag.labels[t.index % 5];",
        "atmost len(s) - 1 of (t in s) Tag(t) :: 'B-a';",
    ],
)
def test_only_so_many_chains_are_kept(project, monkeypatch, statement):
    monkeypatch.setattr(compiled_chains, "_SIZE_KEPT", 120)
    spec, heads = built(project, inference("M", [CHAINS[0], statement])), sentences(range(3, 30))
    found = spec.M.solve_all(heads)
    assert is_compiled(found[0]) and not any(map(is_compiled, found[10:]))
    general(monkeypatch, spec.M)
    assert [each.objective for each in found] == pytest.approx([each.objective for each in spec.M.solve_all(heads)])


@pytest.mark.parametrize("rules", ["", "@WellFormed(s);", 'penalty learn : atmost 2 of (t in s) Tag(t) :: "B";'])
def test_training_grounds_one_head_of_each_length_and_gets_the_same_corpus(project, monkeypatch, groundings, rules):
    spec = project.build(model("DATA with CRF()", f"@Chain(s); {rules}"))
    heads = [*spec.DATA, spec.sentence("x/O y/I b/?")]
    groundings.clear()
    found = extract(core_of(spec.M), heads, None, is_joint=True)
    # The first head that breaks a statement may be grounded too, to name its objects.
    extra = len([each for each in groundings if isinstance(each, Sentence)]) - len({*map(len, heads)})
    assert 0 <= extra <= len(found.breaches)
    general(monkeypatch, spec.M)
    wanted = extract(core_of(spec.M), heads, None, is_joint=True)
    assert found.corpus.to_bytes() == wanted.corpus.to_bytes()
    assert found.breaches == wanted.breaches and bool(found.breaches) == ("Well" in rules)
