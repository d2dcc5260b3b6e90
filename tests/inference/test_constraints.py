"""What formulas and statements mean."""

import math
import traceback

import pytest

import lbj

# An object is its own table of scores.
TAG = """
    python {
        def word(**scores):
            return tuple(scores.items())

        B, I, O = word(B=2, I=1, O=0), word(B=1, I=3, O=0), word(B=0, I=1, O=4)
    }
    discrete{"B", "I", "O"} Tag(tuple w) <- scores { return dict(w) }
"""


def inference(body, clauses=""):
    return TAG + f"    inference M head list s {{\n    {clauses}\n    subjectto {{\n        {body}\n    }} }}\n"


def labels(spec, *words, **options):
    solution = spec.M.solve(list(words), **options)
    return "".join(solution[spec.Tag, word] for word in words)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('Tag(s[0]) :: "O";', "OI"),
        ('Tag(s[0]) !: "B" /\\ Tag(s[1]) !: "I";', "IB"),
        ("Tag(s[0]) :: Tag(s[1]);", "II"),
        ('! Tag(s[0]) :: "B";', "II"),
        ('Tag(s[0]) :: "O" \\/ Tag(s[0]) :: "B" /\\ Tag(s[1]) :: "B";', "OI"),
        ('Tag(s[0]) :: "B" => Tag(s[1]) :: "O" <=> true;', "II"),
        ('forall (tuple w in s) Tag(w) :: {"B", "O"};', "BB"),
        ('exists (w in s[::-1][0::1]) Tag(w) :: "O";', "OI"),
        ('atleast 2\n            of\n            (w in s) forall\n            (v in [w]) Tag(v) :: "O";', "OO"),
        ('exactly 2 (w in s) Tag(w) :: "I";', "II"),
        ('atmost len(s) - 2 of ((i, w) in enumerate(s)) Tag(w) :: ["B"];', "II"),
        ('forall (int i, w in enumerate(s))\n            Tag(w) :: "OB"[i]\n            ;', "OB"),
        ('x = "O"; Tag(s[0]) :: x; out = penalty = forall = 1  # ;\n        out += penalty', "OI"),
        ('for w in s:\n            if w is s[1]: Tag(w) :: "O";\n            else:\n                continue', "BO"),
        ('for C in [Tag]: C(s[0]) :: "O";', "OI"),
        ('forall (s in s) Tag(s) !: "B";\n        len(s) == 2;', "II"),
        ("Tag(s[1]) :: Tag.local(s[0]);", "BB"),
        ('Tag(s[0]) :: ("O" if len(s) > 1 and s else "I");', "OI"),
        ('1 :: "1" /\\ "true" :: True /\\ 2 :: {1, 2} /\\ s has s[0] => Tag(s[0]) :: "I";', "II"),
        ('return\n        Tag(s[0]) :: "O";', "BI"),
    ],
)
def test_formulas_mean_what_they_say(project, body, expected):
    spec = project.build(inference(body))
    assert labels(spec, spec.B, spec.I) == expected


def test_a_constant_on_the_left_short_circuits(project):
    spec = project.build(
        inference(
            """len(s) > 5 => Tag(s[5]) :: "B";
        len(s) < 5 \\/ Tag(s[5]) :: "B";
        Tag(s[0]) :: "B" /\\ len(s) > 5 => Tag(s[5]) :: "B";
        !(len(s) > 5 /\\ Tag(s[5]) :: "B");
        ((len(s) > 5 /\\ Tag(s[0]) :: "B") \\/ false) => Tag(s[5]) :: "B";"""
        )
    )
    assert len(spec.M.solve([spec.B])) == 1


def test_a_constant_false_is_infeasible_and_is_named(project):
    spec = project.build(inference("len(s) > 1;"))
    with pytest.raises(lbj.Infeasible, match=r"spec.lbj:\d+, in M: len\(s\) > 1") as caught:
        spec.M.solve([])
    assert [statement.objects for statement in caught.value.conflict] == [{"s": []}]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("len(s);", "must be a bool, not 1"),
        ("s.append(1);", "drop its `;`"),
        ('atleast 1.5 of (w in s) Tag(w) :: "B";', "whole number"),
        ('penalty float("nan") : Tag(s[0]) :: "B";', "finite number"),
        ("Tag(s[0]) :: 0.5;", "float"),
        ("for C in [Tag]: C(s[0]);", "not Boolean"),
    ],
)
def test_a_bad_operand_is_an_error_at_its_line(project, body, message):
    spec = project.build(inference(body))
    with pytest.raises(lbj.LbjError, match=message) as caught:
        spec.M.solve([spec.B])
    assert "spec.lbj:11:" in "".join(traceback.format_exception(caught.value))


def test_an_exception_points_at_its_own_line_of_a_long_statement(project):
    spec = project.build(
        inference('Tag(s[0]) :: "B"\n            => Tag(s[0]) :: "I"\n            \\/ Tag(s[7]) :: "O";')
    )
    with pytest.raises(IndexError) as caught:
        spec.M.solve([spec.B])
    assert "spec.lbj:13:" in caught.value.__notes__[0]


def test_a_penalty_over_forall_counts_each_instance_and_a_negative_one_rewards(project):
    spec = project.build(inference('penalty s[0] : forall (w in s[1:]) Tag(w) :: "B";'))
    solution = spec.M.solve([2.5, spec.I, spec.O])
    assert (solution[spec.Tag, spec.I], solution[spec.Tag, spec.O], solution.objective) == ("B", "O", 1 + 4 - 2.5)
    assert [(each.objects["w"], each.weight) for each in solution.violated] == [(spec.O, 2.5)]
    assert solution.changed == [((spec.Tag, spec.I), "B")]
    assert spec.M.solve([-2, spec.B]).objective == 1 + 2


def test_constraints_take_classifiers_and_keep_their_penalties_under_and(project):
    spec = project.build(
        inference('len(s) > 0 /\\ @Soft(s[0]) /\\ forall (w in s[1:]) @Is(Tag, w, "O");\n        !@Is(Tag, s[0], "O");')
        + """
    constraint Is(Classifier C, tuple w, str label) { C(w) :: label; }
    constraint Soft(tuple w) { penalty 9 : Tag(w) !: "B"; }
    """
    )
    assert labels(spec, spec.B, spec.I) == "IO"
    assert (spec.Is(spec.Tag, spec.B, "B"), spec.Is(spec.Tag, spec.B, "I"), spec.Soft(spec.B)) == (True, False, True)
    assert spec.Is(len, spec.B, "3")


def test_objects_built_on_the_fly_are_one_variable(project):
    spec = project.build(
        """
        discrete{false, true} Link(tuple pair) <- scores { return {True: 1.0, False: 0.0} }
        inference M head list s { subjectto { !Link((s[0], s[1])); Link((s[0], s[1])) <=> Link((s[1], s[0])); } }
        """
    )
    solution = spec.M.solve([{"row": 1}, {"row": 2}])
    assert [value for _, value in solution.items()] == [False, False]


def test_multi_label_classifiers_have_a_variable_for_each_label(project):
    spec = project.build(
        """
        discrete% Topics(str d) <- scores { return {"cats": 2.0, "pets": -1.0, "cars": 0.5} }
        inference M head str d { subjectto {
            Topics(d) has "cats" => Topics(d) has "pets";
            !(Topics(d) has "cars" /\\ Topics(d) has "pets");
        } }
        discrete% Ruled(str d) <- M(Topics)
        """
    )
    assert (spec.Topics("x"), spec.Ruled("x")) == ({"cats", "cars"}, {"cats", "pets"})
    assert spec.M.solve("x", fix=[(spec.Topics, "x", {"cars"})]).objective == 0.5


def test_free_variables_score_nothing_and_do_not_multiply_the_k_best(project):
    free = "    discrete{1, 2, 3} Free(int n) <- learn using {} end\n"
    spec = project.build(inference('Free(0) :: 2 <=> Tag(s[0]) :: "B";') + free)
    assert [(each[spec.Tag, spec.B], each.objective) for each in spec.M.best([spec.B], 9)] == [
        ("B", 2),
        ("I", 1),
        ("O", 0),
    ]
    spec = project.build(inference("out Free(0);") + free)
    assert len(spec.M.best([], 9)) == 3


@pytest.mark.parametrize(
    ("clauses", "objective"),
    [
        ("", 2),
        ("normalizedby Softmax()", math.e**2 / (math.e**2 + math.e + 1)),
        ("normalizedby Log(Softmax())", 2 - math.log(math.e**2 + math.e + 1)),
        ("normalizedby Sigmoid()", 1 / (1 + math.exp(-2))),
        ("normalizedby Scale(10); Tag normalizedby Scale(3, Log())", 3 * math.log(2)),
        ("Tag normalizedby (lambda scores: scores * [0, 5, 0])", 5),
    ],
)
def test_normalizers(project, clauses, objective):
    spec = project.build(inference("out Tag(s[0]);", clauses))
    assert spec.M.solve([spec.B]).objective == pytest.approx(objective)


def test_a_tiny_probability_is_not_impossible(project):
    spec = project.build(inference('Tag(s[0]) :: "O";', "normalizedby Log(Softmax())"))
    assert spec.M.solve([spec.word(B=5000, O=0)]).objective == -5000


def test_a_classifiers_own_normalizer_and_allowed_hold_in_inference(project):
    spec = project.build(
        """
        discrete Tag(int n) <- learn { return "abc"[n] } using { sense n } from range(3)
            normalizedby Softmax() allowed (["a", "b"] if n else None) end
        inference M head int n { subjectto { Tag(n) !: "a"; } }
        inference N head int n { normalizedby Scale(0) subjectto { Tag(n) :: "c"; } }
        """
    )
    assert sum(spec.Tag.scores(0).values()) == pytest.approx(1)
    assert spec.M.solve(2).objective == spec.Tag.scores(2)["b"] and spec.N.solve(0).objective == 0
    with pytest.raises(lbj.Infeasible):
        spec.N.solve(2)


def test_constraints_and_inferences_of_another_spec(project):
    project.write("base.lbj", inference("@NoI(s);") + '    constraint NoI(list s) { forall (w in s) Tag(w) !: "I"; }')
    spec = project.build(
        """
        from base_lbj import I, M, NoI, Tag
        inference Mine head list s { subjectto { @NoI(s); Tag(s[0]) !: "B"; } }
        discrete Theirs(list s) <- M(Tag)
        """
    )
    assert spec.Mine.solve([spec.I])[spec.Tag, spec.I] == "O"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('Tag(s[0]) == "B";', "Tag.local(x)"),
        ("if Tag(s[0]): pass", "Tag.local(x)"),
        ('Tag(s[0]) :: "B" and Tag(s[1]) :: "B";', "write `/\\`"),
        ('not Tag(s[0]) :: "B";', "write `!`"),
        ('(Tag(s[0]) :: "B") or (Tag(s[1]) :: "B");', "cannot join formulas"),
        ('Tag(s[0]) :: "B" @Other(s);', "before the `@`"),
        ('Tag(s[0]) :: "B"\n        Tag(s[1]) :: "B";', "does not end with `;`"),
        ("@Other(s)", "does not end with `;`"),
        ("len(s) > 1", "does not end with `;`"),
        ("Other(s);", "write `@Other(...)`"),
        ("Other(s)", "write `@Other(...)`"),
        ('Tga(s[0]) :: "B";', "did you mean `Tag`?"),
        ("@Othre(s);", "did you mean `Other`?"),
        ('Tag(s[0]) :: {"B", "o"};', "did you mean `O`?"),
        ("@Passed(Tag, s);", "Tag cannot produce 'X'"),
        ('forall w in s: Tag(w) :: "B";', "forall (x in xs)"),
        ('atleast n (w in s) Tag(w) :: "B";', "atleast n of"),
        ('penalty 2 Tag(s[0]) :: "B";', "penalty W : F"),
        ("Tag(s[0]) :: ;", "expected a formula"),
        ("not Other(s);", "write `@Other(...)`"),
        ("[Other(w) for w in s]", "write `@Other(...)`"),
        ('Tag !: "B";', "write `Tag(x)`"),
        ('Tag.local(s) :: "b";', "did you mean `B`?"),
        ('Tag(s) !: ("B" or "I");', '`{"a", "b"}`'),
        ('forall (w in s): Tag(w) :: "B";', "takes no `:`"),
        ('forall (w in s) { Tag(w) :: "B"; }', "no braces"),
        ('forall (w in s if w) Tag(w) :: "B";', "condition => F"),
        ('true && Tag(s) :: "B";', "write `/\\` for and"),
        ('true -> Tag(s) :: "B";', "write `=>`"),
    ],
)
def test_misleading_spellings_are_errors(project, body, message):
    others = '    constraint Other(list s) { true; }\n    constraint Passed(Classifier C, list s) { C(s) :: "X"; }'
    assert message in project.fail(inference(body) + others)


def test_a_helper_that_hides_a_prediction_is_refused_and_a_computed_misspelling_draws_a_warning(project):
    helper = "    python {\n        def begins(w):\n            return Tag(w) == 'B'\n    }\n    param BAD = 'o'"
    spec = inference("begins(s[0]) => Tag(s[0]) !: BAD;", "testFrom [[B]]") + helper
    errors = project.fail(spec)
    assert "begins is written by hand" in errors and "calls Tag from Python" in errors
    project.write("spec.lbj", spec.replace("Tag(w) ==", "Tag.local(w) =="))
    assert "Tag never produces 'o'" in project.lbjc("build", "spec.lbj").err


def test_labels_are_checked_in_an_imported_constraint(project):
    project.write("base.lbj", 'constraint NoX(Classifier C, tuple w) { C(w) !: "X"; }')
    assert "Tag cannot produce 'X'" in project.fail(inference("@NoX(Tag, s[0]);") + "    from base_lbj import NoX")


def test_a_head_that_batching_would_use_up_is_an_error(project):
    spec = project.build(
        """
        discrete S(int n) <- scores batch 8 { return [{"a": 1, "b": 0} for _ in n] }
        inference M head object h { subjectto { forall (n in h) S(n) :: "b"; } }
        """
    )
    with pytest.raises(lbj.ConstraintError, match="not iterators"):
        spec.M.solve(iter([0, 1]))
    with pytest.raises(lbj.ConstraintError, match="Did you mean 'b'"):
        spec.M.problem([0]).score({(spec.S, 0): "B"})


def test_a_quantifier_over_no_items_evaluates_nothing_and_each_item_has_its_own_labels(project):
    spec = project.build(
        """
        discrete Tag(dict scores) <- scores { return scores }
        inference Some head list items {
            subjectto { atleast (len(items) - 1) of (x in items) Tag(x) :: (items[0] and "b"); }
        }
        """
    )
    assert len(spec.Some.solve([])) == 0
    items = [{"a": 2, "b": 0}, {"a": 1}, {"b": 0, "c": 1}]
    assert [value for _, value in spec.Some.solve(items).items()] == ["b", "a", "b"]
