"""The interface of an inference, and its part in a build."""

import gc
import itertools
import math
import pickle
import random
import re
import shutil
import subprocess
import weakref

import highspy
import pytest

import lbj
from lbj._api.inferences import Inference
from lbj._packages.memo import TOKENS_KEPT
from lbj._solving import exact

CHUNKS = """
    from lbj.data import Sentence, Token
    python {
        def sentence(text):
            return Sentence("form gold", [pair.split("/") for pair in text.split()])

        TRAIN = [sentence(text) for text in ["the/B dog/I ran/O", "a/B cat/I sat/O", "the/B cat/I", "ran/O a/B dog/I"]]
        TEST = [sentence("ran/O dog/B"), sentence("the/B cat/I")]
    }
    discrete Gold(Token t) <- { return None if t.gold == "?" else t.gold }
    discrete Tag(Token t) <- learn Gold using { return t.form } from (t for s in TRAIN for t in s) end
    constraint WellFormed(Sentence s) {
        forall (t in s.tokens[1:]) Tag(t) :: "I" => Tag(t.previous) !: "O";
        forall (t in s.tokens) t.form == "x" => Tag(t) :: "B";
        for t in s.tokens:
            t.form == "x" /\\ t.index > 0 => Tag(t) :: "O";
    }
    inference Chunking head Sentence s {
        Token t { return t.sentence }
        subjectto { @WellFormed(s); }
        testFrom TEST
    }
    discrete Chunk(Token t) <- Chunking(Tag)
"""

CLUSTERS = """
    import itertools
    python { GAINS = {} }
    discrete{false, true} Link(tuple pair) <- scores { return {False: 0.0, True: GAINS[pair]} }
    inference M head int n {
        subjectto {
            for a, b, c in itertools.combinations(range(n), 3):
                Link((a, b)) /\\ Link((b, c)) => Link((a, c));
                Link((a, b)) /\\ Link((a, c)) => Link((b, c));
                Link((a, c)) /\\ Link((b, c)) => Link((a, b));
        }
        WITH
    }
"""


@pytest.fixture
def spec(project):
    return project.build(CHUNKS)


@pytest.fixture
def solves(monkeypatch):
    calls, solve = [], exact.solve
    monkeypatch.setattr(exact, "solve", lambda *args, **options: calls.append(1) or solve(*args, **options))
    return calls


def test_constrained_answers_obey_the_rules(spec):
    broken = spec.sentence("ran/? dog/?")
    assert spec.Tag.batch(broken) == ["O", "I"] and not spec.WellFormed(broken)
    assert spec.Chunk.batch(broken) == [spec.Chunk(t) for t in broken] != ["O", "I"]
    assert spec.WellFormed(spec.TRAIN[0]) and spec.Chunk.labels == ("B", "I", "O")


def test_an_object_that_no_rule_mentions_gets_its_best_label(spec):
    alone = spec.sentence("dog/?")
    assert len(spec.Chunking.solve(alone)) == 0 and spec.Chunk(alone[0]) == "I"


def test_one_solve_serves_each_head_until_a_model_changes(spec, solves):
    one, two = spec.sentence("the/? dog/?"), spec.sentence("a/? cat/?")
    assert [spec.Chunk(t) for t in (one[0], two[0], one[1], two[1])] == ["B", "B", "I", "I"]
    assert len(solves) == 2
    assert spec.Chunk.batch([*one, *two]) == ["B", "I", "B", "I"] and len(solves) == 4
    spec.Tag.train([*spec.sentence("the/O dog/O")], rounds=50)
    assert [*map(spec.Chunk, one)] == ["O", "O"] and len(solves) == 5


def test_a_clash_in_one_of_a_hundred_heads_names_its_two_rules_and_its_token(spec):
    heads = [spec.sentence("the/? dog/? ran/?") for _ in range(100)]
    heads[57] = spec.sentence("the/? dog/? x/? cat/?")
    with pytest.raises(lbj.Infeasible) as caught:
        spec.Chunking.solve_all(heads)
    conflict = caught.value.conflict
    assert [(each.constraint, each.file, each.line) for each in conflict] == [
        ("WellFormed", "spec.lbj", n) for n in (13, 15)
    ]
    assert [each.objects["t"] for each in conflict] == [heads[57][2]] * 2
    assert "form='x'" in str(caught.value) and "head 58" in caught.value.__notes__[0]
    assert len(pickle.loads(pickle.dumps(caught.value)).conflict) == 2

    solutions = spec.Chunking.solve_all(heads, on_infeasible="relax")
    assert [len(solution.violated) for solution in solutions] == [0] * 57 + [1] + [0] * 42


def test_fix_holds_even_when_relaxing(spec):
    head = spec.sentence("the/? dog/?")
    solution = spec.Chunking.solve(head, fix=[(spec.Tag, head[0], "O")])
    assert solution[spec.Tag, head[0]] == "O" and solution[spec.Chunk, head[1]] != "I"
    clashing = [(spec.Tag, head[0], "O"), (spec.Tag, head[1], "I")]
    with pytest.raises(lbj.Infeasible) as caught:
        spec.Chunking.solve(head, fix=clashing)
    assert [each.constraint for each in caught.value.conflict] == ["WellFormed", "fix", "fix"]
    assert [each.line for each in spec.Chunking.solve(head, clashing, "relax").violated] == [12]
    with pytest.raises(lbj.ConstraintError, match="Did you mean 'O'"):
        spec.Chunking.solve(head, fix=[(spec.Tag, head[0], "o")])


def test_the_report_tells_apart_fired_vacuous_and_violated(project):
    project.write("spec.lbj", CHUNKS)
    report = project.report()
    counts = [
        (each["line"], each["fired"], each["vacuous"], each["violated"]) for each in report["statements"]["Chunking"]
    ]
    assert counts == [(12, 2, 0, 1), (13, 0, 4, 0), (15, 0, 4, 0)]
    metrics, spec = report["metrics"]["Chunking(Tag)"], project.load()
    assert metrics["local_accuracy"] == 0.75
    assert metrics["accuracy"] == spec.Chunk.test(t for s in spec.TEST for t in s).accuracy


def test_streaming_heads_keeps_only_the_latest(spec):
    first = spec.sentence("the/? dog/?")
    watch = weakref.ref(first)
    spec.Chunk(first[0])
    del first
    for _ in range(TOKENS_KEPT // 10):
        spec.Chunk(spec.sentence("the/? dog/? " * 10)[0])
    gc.collect()
    assert watch() is None


def test_penalty_auto_is_minus_the_log_of_the_gold_violation_rate(project):
    project.write(
        "spec.lbj",
        CHUNKS
        + """
    inference Soft head Sentence s {
        normalizedby Log(Softmax())
        subjectto {
            penalty auto : forall (t in s.tokens) t.index == 0 => Tag(t) :: "B";
            penalty auto : forall (t in s.tokens[1:]) Tag(t) :: "I" => Tag(t.previous) :: "B";
            penalty auto : forall (t in s.tokens) t.form == "z" => Tag(t) :: "B";
            Tag(s[-1]) !: "O";
        }
        learn from [*TRAIN, sentence("dog/? cat/I")] end
    }
    """,
    )
    warnings = project.lbjc("build", "spec.lbj").err
    assert "spec.lbj:29:9: warning: the `learn` data of Soft has no instance" in warnings
    assert "spec.lbj:30:9: warning: the gold values break this hard statement in 2 of the 5 heads" in warnings
    spec = project.load()

    def weights():
        return {each.line: each.weight for each in spec.Soft.problem(spec.sentence("z/? z/?")).constraints}

    assert weights() == {27: pytest.approx(math.log(4)), 28: math.inf, 29: 0, 30: math.inf}
    spec.Soft.save("soft")
    spec.Soft.train(spec.TRAIN[2:])
    assert weights()[27] == pytest.approx(math.log(2))
    spec.Soft.load("soft")
    assert weights()[27] == pytest.approx(math.log(4))
    with pytest.raises(lbj.ModelError, match="not of Tag"):
        spec.Tag.load("soft")


def test_a_constrained_classifier_is_a_feature_of_a_later_learner(project):
    spec = project.build(CHUNKS + "    discrete After(Token t) <- learn Gold using Chunk from TRAIN[0].tokens end")
    assert set(spec.After.lexicon) == {"Chunk=B", "Chunk=I", "Chunk=O"}


def test_batches_fill_across_heads_and_score_each_object_once(project):
    spec = project.build(
        """
        python { BATCHES, SINGLES = [], [] }
        discrete Odd(int n) <- scores batch 4 { BATCHES.append(n); return [{"y": x % 2, "n": 0.5} for x in n] }
        discrete Big(int n) <- scores { SINGLES.append(n); return {True: n - 5.5, False: 0} }
        inference M head tuple h {
            int n { return (n // 3 * 3, n // 3 * 3 + 1, n // 3 * 3 + 2) }
            subjectto { atmost 1 of (n in h) Odd(n) :: "y"; forall (n in h) Big(n) \\/ Odd(n) !: "z"; }
        }
        discrete Ruled(int n) <- M(Odd)
        """
    )
    assert spec.Ruled.batch(range(9)).count("y") == 3
    assert ([[0, 1, 2, 3], [4, 5, 6, 7], [8]], list(range(9))) == (spec.BATCHES, spec.SINGLES)
    assert spec.Odd.batch(range(5)) == list("nynyn") and spec.BATCHES[3:] == [[0, 1, 2, 3], [4]]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("{}", "no label possible"),
        ('{"a": float("nan")}', "the score nan"),
        ('["a"]', "a mapping"),
        ('{1: 0, "1": 0}', "mix"),
    ],
)
def test_bad_scores_are_errors(project, result, message):
    with pytest.raises(lbj.FeatureError, match=message):
        project.build(f"discrete S(int n) <- scores {{ return {result} }}").S(0)


def test_a_short_batch_is_an_error(project):
    with pytest.raises(lbj.FeatureError, match="given 2 objects, and returned scores for 1"):
        project.build("discrete S(int n) <- scores batch 8 { return [{1: 0}] }").S.batch([1, 2])


def clusters(project, n, clause="", gain=lambda chance: chance.gauss(0, 1)):
    spec, chance = project.build(CLUSTERS.replace("WITH", clause)), random.Random(0)
    spec.GAINS.update({pair: gain(chance) for pair in itertools.combinations(range(n), 2)})
    return spec


def test_the_written_program_has_the_same_optimum(project):
    spec = clusters(project, 13)
    problem = spec.M.problem(13)
    problem.write_lp("problem.txt")
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str((project.folder / "problem.txt").rename("problem.lp")))
    solver.run()
    solution = problem.solve()
    assert solver.getObjectiveValue() == pytest.approx(solution.objective) == problem.score(solution)


@pytest.mark.parametrize(
    ("command", "optimum"),
    [
        ("cbc problem.lp solve solution answer", r"objective value +(\S+)"),
        ("glpsol --lp problem.lp -o answer", r"= (\S+) .MAX"),
    ],
)
@pytest.mark.parametrize("rules", ["", "true; atmost 1 of (x in [0, 1]) B(x); B(1) => !B(2); B(2) => !B(0);"])
def test_other_solvers_find_the_written_programs_integer_optimum(project, command, optimum, rules):
    if shutil.which(command.split()[0]) is None:
        pytest.skip(f"{command.split()[0]} is not installed")
    spec = project.build(
        f"""
        discrete{{false, true}} B(int n) <- scores {{ return {{False: -0.5, True: 1.0}} }}
        inference M head int n {{ subjectto {{ forall (x in range(n)) out B(x); {rules} }} }}
        """
    )
    spec.M.problem(3).write_lp("problem.lp")
    subprocess.run(command.split(), check=True, capture_output=True)
    found = re.search(optimum, (project.folder / "answer").read_text())
    assert float(found[1]) == pytest.approx(spec.M.solve(3).objective)


def test_ties_are_broken_the_same_way_in_every_process(project):
    clusters(project, 3)
    script = """
        import itertools, spec_lbj as spec
        spec.GAINS.update({pair: (-1.0) ** (pair[0] * pair[1] % 3) for pair in itertools.combinations(range(12), 2)})
        print([value for _, value in spec.M.solve(12).items()])
    """
    first, second = (project.python("-c", script, PYTHONHASHSEED=seed).out for seed in "12")
    assert first == second and "True" in first


def test_out_of_time_gives_the_best_answer_so_far_or_an_error(project, monkeypatch):
    spec = clusters(project, 18, "with ILPInference(time_limit=1e-9)")
    solution = spec.M.problem(18).solve()
    assert not solution.optimal and spec.M.problem(18).score(solution) == solution.objective > -math.inf
    monkeypatch.setattr(exact, "SEARCH_BUDGET", -(10**12))
    assert spec.M.problem(18).score(spec.M.problem(18).solve()) > -math.inf
    monkeypatch.setattr("lbj._solving.ilp.branching._Solver._round", lambda *_: None)
    assert spec.M.problem(18).score(spec.M.problem(18).solve()) > -math.inf
    monkeypatch.setattr(exact, "search", lambda *_: (None, False))
    with pytest.raises(lbj.SolverError, match="time limit"):
        spec.M.problem(18).solve()


def test_a_forked_child_can_solve_after_its_parent(project):
    clusters(project, 3)
    script = """
        import itertools, multiprocessing, random, sys, spec_lbj as spec
        from lbj._solving import exact
        assert "highspy" not in sys.modules
        exact.SEARCH_BUDGET = -10**9
        spec.GAINS.update({pair: random.gauss(0, 1) for pair in itertools.combinations(range(9), 2)})
        def objective(n):
            return spec.M.solve(n).objective
        with_parent = objective(9)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(objective, [9]).get(60) == with_parent)
    """
    assert project.python("-c", script).out == "True\n"


def test_a_problem_past_the_limit_is_refused(project):
    clusters(project, 3)
    script = "import collections, spec_lbj as s; s.GAINS = collections.defaultdict(float); s.M.solve(30)"
    assert "LBJ_MAX_STATEMENTS" in project.python("-c", script, LBJ_MAX_STATEMENTS="1000").err


def test_the_translation_is_linear_in_nested_equivalences(project):
    spec = project.build(
        """
        discrete{false, true} B(int n) <- scores { return {False: 0.0, True: 1.0 + n} }
        constraint Parity(int n) {
            if n: B(n) <=> @Parity(n - 1);
            else: !B(0);
        }
        inference M head int n { subjectto { @Parity(n); } }
        """
    )
    assert isinstance(spec.M, Inference) and spec.M.solve(60).changed == [((spec.B, 0), False)]
    spec.M.problem(60).write_lp("parity.lp")
    assert (project.folder / "parity.lp").read_text().count(">=") < 60 * 12


def test_a_normalizer_can_be_pickled_after_it_is_used():
    scale = lbj.Scale(2, abs)
    assert scale([-1, 3]).tolist() == pickle.loads(pickle.dumps(scale))([-1, 3]).tolist() == [2, 6]
