"""Promises of the command line and of generated packages."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MOOD, NOISY, TEXTS

import lbj

CHAIN = """
    python { SCORED = [] }
    discrete Gold(tuple t) <- { return t[1] }
    discrete{"a", "b"} Tag(tuple t) labeledby Gold <- scores { SCORED.append(t); return {"a": 1.0, "b": 0.0} }
    factor Step(tuple before, tuple t) <- Tag(before), Tag(t)
    inference Chain head list s {
        tuple t { return [(n, "ab"[n % 2]) for n in range(3)] }
        subjectto {
            forall ((before, t) in zip(s, s[1:])) @Step(before, t);
            penalty 0.25 : Tag(s[0]) :: "b";
        }
    }
    inference Apart head tuple s {
        tuple t { return tuple((n, "ab"[n % 2]) for n in range(3)) }
        subjectto { forall ((before, t) in zip(s, s[1:])) Tag(before) !: Tag(t); }
    }
    discrete Best(tuple t) <- Apart(Tag)
"""
HEAD = [(0, "a"), (1, "b"), (2, "a")]


@pytest.fixture
def chain(project):
    return project.build(CHAIN)


def test_each_step_in_the_json_has_its_reason_and_its_time(project):
    project.build(MOOD)
    project.write("spec.lbj", MOOD.replace("split()", "upper().split()"))
    extract, train, _ = project.report()["steps"]
    assert extract.keys() >= {"name", "stage", "ran", "reason", "seconds"} and extract["seconds"] >= 0
    assert (extract["reason"], train["reason"]) == ("Words changed", "its examples changed")
    assert [(step["stage"], step["ran"]) for step in project.report()["steps"]] == [
        (stage, False) for stage in ("extract", "train", "test")
    ]


def test_deleting_the_cache_costs_only_time(project):
    project.build(MOOD)
    models = project.models()
    shutil.rmtree(".lbjc")
    assert project.load().Mood(("good",)) == "up"
    assert all(step["ran"] for step in project.report()["steps"]) and project.models() == models


def test_a_package_goes_beside_the_spec_or_under_o_and_the_cache_stays_beside_the_spec(project):
    project.write("sub/pos.lbj", MOOD)
    project.report("-o", "out", name="sub/pos.lbj")
    assert {path.name for path in (project.folder / "sub").iterdir()} == {"pos.lbj", ".lbjc"}
    project.report(name="sub/pos.lbj")
    assert project.models("out/pos_lbj") == project.models("sub/pos_lbj")


@pytest.mark.parametrize("command", [("explain", "spec.lbj", "Mood", "--from", "DATA"), ("report", "spec.lbj")])
def test_explain_and_report_warn_of_a_stale_package_and_go_on(project, command):
    project.build(MOOD)
    project.write("spec.lbj", MOOD.replace("split()", "upper().split()"))
    result = project.lbjc(*command)
    assert result.status == 0 and result.out and "warning: spec_lbj is stale" in result.err


def test_a_feature_that_iterates_a_set_gives_one_model_under_any_hash_seed(project):
    features = "{ senseall set(x[0].split()) }"
    project.write("spec.lbj", NOISY + f"    discrete M(tuple x) <- learn Label using {features} from DATA end")
    models = []
    for seed in "12":
        assert project.python("-m", "lbjc", "build", "spec.lbj", "--force", PYTHONHASHSEED=seed).status == 0
        models.append(project.models())
    assert models[0] == models[1]


def test_a_removed_feature_leaves_nothing_in_the_lexicon(project):
    assert "Mood#1=9" in project.build(MOOD.replace("using Words", "using Words, { return len(x[0]) }")).Mood.lexicon
    assert {name.partition(":")[0] for name in project.build(MOOD).Mood.lexicon} == {"Words"}


def test_every_public_error_is_an_lbj_error():
    classes = [each for each in (getattr(lbj, name) for name in lbj.__all__) if isinstance(each, type)]
    errors = [each for each in classes if issubclass(each, Exception)]
    assert lbj.Infeasible in errors and all(issubclass(each, lbj.LbjError) for each in errors)


def test_a_batch_scores_each_object_of_a_head_once(chain):
    assert chain.Best.batch(HEAD) == ["a", "b", "a"] and sorted(chain.SCORED) == HEAD
    assert chain.Best(HEAD[1]) == "b" and len(chain.SCORED) == 2 * len(HEAD)


def test_threads_share_a_constrained_classifier(chain):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(chain.Best, HEAD * 100)) == ["a", "b", "a"] * 100
        assert set(pool.map(lambda _: chain.Chain.solve(HEAD).objective, range(100))) == {2.75}


def test_every_kind_of_declaration_is_pickled_by_name(chain):
    for declaration in (chain.Gold, chain.Tag, chain.Best, chain.Apart):
        assert pickle.loads(pickle.dumps(declaration)) is declaration


def test_a_problem_lists_its_parts_and_makes_factors_and_constraints_lazily(chain):
    p = chain.Chain.problem(HEAD)
    assert [(v.classifier, v.item, tuple(v.labels)) for v in p.variables] == [(chain.Tag, t, ("a", "b")) for t in HEAD]
    assert [p.gold[v] for v in p.variables] == ["a", "b", "a"]
    chain.Chain.weights[chain.Step, ("a", "b")] = 3
    first = next(p.factors)
    assert (first.name, list(first.variables)) == ("Step", list(p.variables[:2]))
    assert first.scores.tolist() == [[0, 3], [0, 0]] and next(p.constraints).weight == 0.25


def test_a_partial_assignment_counts_the_factors_that_it_covers(chain):
    chain.Chain.weights[chain.Step, ("b", "a")] = 10
    p = chain.Chain.problem(HEAD)
    first, second, third = p.variables
    assert p.score({second: "b", third: "a"}) == 11
    assert p.score({first: "b", third: "a"}) == 1
    assert p.score({first: "b", second: "a", third: "a"}) == 12


def test_the_default_is_the_weight_of_anything_unseen(chain):
    chain.Chain.weights[chain.Step, ("a", "b")] = 0.5
    chain.Chain.weights.default = -2
    assert [chain.Chain.weights[chain.Step, pair] for pair in [("a", "b"), ("b", "b")]] == [0.5, -2]
    assert next(chain.Chain.problem(HEAD).factors).scores.tolist() == [[-2, 0.5], [-2, -2]]


def test_a_users_learner_gets_ids_and_strengths_as_arrays(project):
    spec = project.build(
        TEXTS
        + """
    import lbj
    python {
        class Echo(lbj.Learner):
            def learn(self, features, label): pass
            def scores(self, features): return {"up": features.ids.sum(), "down": features.strengths.sum()}
            def state(self): return None
            def restore(self, state): pass
    }
    discrete M(tuple x) <- learn Label using Words from DATA with Echo() end
    """
    )
    ids = spec.M.lexicon["Words:good"] + spec.M.lexicon["Words:poor"]
    assert spec.M.scores(("good poor good",)) == {"up": ids, "down": 3}


def test_solve_all_fills_batches_across_heads(project):
    spec = project.build(
        """
        python { SIZES = [] }
        discrete Tag(int n) <- scores batch 4 { SIZES.append(len(n)); return [{"a": 1, "b": 0} for _ in n] }
        inference M head list s { subjectto { exactly 1 of (n in s) Tag(n) :: "b"; } }
        """
    )
    assert [each.objective for each in spec.M.solve_all([[0, 1, 2], [3, 4], [5]])] == [2, 1, 0]
    assert spec.SIZES == [4, 2]


@pytest.mark.parametrize(("heavy", "expected"), [("letter", "a1"), ("digit", "b2")])
def test_the_heavier_aspect_settles_a_disagreement(project, heavy, expected):
    spec = project.build(
        f"""
        python {{ split = lambda label: dict(zip(("letter", "digit"), label)) }}
        discrete Code(str x) <- learn {{ return x }} using {{ senseall list(x) }} from (["a1", "a3", "b2", "c2"] * 9)
            with MultiAspect(aspects=split, labels=["a1", "b2"], weights={{"{heavy}": 50}})
        end
        """
    )
    assert spec.Code("a2") == expected
