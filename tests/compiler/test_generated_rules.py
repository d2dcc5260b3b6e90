"""Rules become plain loops and `if`s, and mean what their formulas do.

UPDATE_MESSAGES=1 rewrites the stored module in tests/compiler/generated.
"""

import ast
import os
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from support import ROOT

from lbjc.analysis.loader import load
from lbjc.codegen.module import generate
from lbjc.codegen.views import Bindings

STORED = ROOT / "tests" / "compiler" / "generated"
# Each variable is false unless a rule says otherwise.
HEADER = """\
discrete{false, true} B(object n) <- scores { return {False: 1.0, True: 0.0} }
python { LOG, shared = [], 7; note = lambda value: LOG.append(value) or value }
constraint Set(object n) { B(n); }
inference M head list xs { subjectto {
"""


def spec_of(body):
    """The body starts on line 5."""
    return f"{HEADER}{textwrap.dedent(body).strip(chr(10))}\n}} }}\n"


def chosen(spec, head=(1, 2)):
    return {item for (_, item), value in spec.M.solve(list(head)).items() if value}


def idle_expressions(spec):
    """The statements that build a value only to drop it."""
    nodes = ast.walk(ast.parse(Path(spec.__file__).read_text()))
    return [
        node for node in nodes if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Call | ast.Constant)
    ]


def test_each_kind_of_declaration_and_rule_gives_the_stored_module(project):
    shutil.copytree(STORED, project.folder, dirs_exist_ok=True)
    program = load(project.folder / "every_kind.lbj")[0]
    versions = dict.fromkeys(program.declarations, "0123456789abcdef")
    text = generate(program, Bindings(models={"Tag": "models/Tag.lbjmodel"}, versions=versions)).text
    if os.environ.get("UPDATE_MESSAGES"):
        (STORED / "every_kind.txt").write_text(text)
    assert text == (STORED / "every_kind.txt").read_text()
    assert max(map(len, text.split("\n"))) <= 120
    project.report(name="every_kind.lbj")
    assert project.load("every_kind_lbj").Chunk("dog") == "B"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x = 5\nforall (x in xs) B(x);\nB(x);", {1, 2, 5}),
        ("forall (shared in xs) B(shared);\nB(shared);", {1, 2, 7}),
        ("y = shared\nforall (shared in xs) B(shared);\nB(y);", {1, 2, 7}),
        ("forall (shared in [shared + 1]) B(shared);", {8}),
        ("global shared\nforall (shared in xs) B(shared);", {1, 2}),
        ("forall (xs in xs) B(xs);\nB(len(xs) + 1);", {1, 2, 3}),
        ("forall (len in xs) B(len);\nB(len('abc'));", {1, 2, 3}),
        ("import math as x\nforall (x in xs) B(x);\nB(x.floor(3.5));", {1, 2, 3}),
        ("def later():\n    return shared\nforall (shared in xs) B(shared);\nB(later());", {1, 2, 7}),
        ("forall (x in xs) (forall (x in [x + 10]) @Set(x)) /\\ @Set(x);", {1, 2, 11, 12}),
        ("forall (x in xs) B(x);\nB('x' in locals());", {1, 2, False}),
        ("forall (x in [3]) B(x);\nforall (x in []) B(x);\nforall ((x, (y,)) in [(1, [2])]) B(x + y + 1);", {3, 4}),
    ],
)
def test_a_quantifiers_variable_is_its_own(project, body, expected):
    spec = project.build(spec_of(body))
    assert chosen(spec) == expected and spec.shared == 7
    assert not idle_expressions(spec)


@pytest.mark.parametrize("closure", ["lambda: x", "(x for _ in 'a').__next__"])
def test_a_closure_keeps_the_variable_of_its_own_quantifier(project, closure):
    spec = project.build(spec_of(f"forall (n in xs) forall (x in [n]) note({closure}) != 0;\nforall (x in [9]) B(x);"))
    chosen(spec)
    assert [each() for each in spec.LOG] == [1, 2]


@pytest.mark.parametrize("opener", ["for _ in 'a':", "if xs:", "with memoryview(b''):"])
@pytest.mark.parametrize("room", [0, 1, 2, 3])
def test_quantifiers_nest_beyond_pythons_blocks_and_indentation(project, opener, room):
    if sys.version_info >= (3, 12) and room == 1 and opener != "if xs:":
        pytest.skip("a comprehension may count as a block from Python 3.12")
    depth = (98 if opener == "if xs:" else 20) - room
    rule = "penalty note(2) : forall (a in xs) forall (xs in [a]) forall (c in [xs]) c > 1 => B(c);"
    chain = "@Set(3) /\\ true /\\ (forall (a in []) @Set(a)) /\\ B(4) /\\ @Set(5) /\\ B(6);"
    lines = [" " * level + opener for level in range(depth)]
    spec = project.build(spec_of("\n".join([*lines[:-1], f"{lines[-1]} {rule} y = 7; {chain} B(y);"])))
    assert chosen(spec) == {2, 3, 4, 5, 6, 7} and spec.LOG == [2]


@pytest.mark.parametrize("indent", ["\t", "  ", "        "])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if not xs: forall (x in xs) B(x); B(3);\nelse: y = 4; forall (x in xs) B(x + y); B(y);\nB(0);", {0, 4, 5, 6}),
        ("if xs:\n>if (xs and\n not xs): B(3); forall (x in xs)\n  B(x); B(4);\n>B(5);", {5}),
        ("for y in xs:\n>B(-y); forall (x in [y]) B(x); z = y * 10 # note\n>B(z);", {-1, -2, 1, 2, 10, 20}),
        ("try: forall (x in xs) B(1 // (2 - x));\nexcept ZeroDivisionError: B(3);\nfinally: B(4);", {1, 3, 4}),
        ("match xs:\n>case [y, _]: forall (x in [y]) B(x); B(3);\n>case _: B(4);", {1, 3}),
        ("if xs: \\\n>forall (x in xs) B(x); \\\n>B(3);", {1, 2, 3}),
        ("if xs:\n>\\\n>forall (x in xs) B(x);", {1, 2}),
        ("if xs:\n>forall (x in xs +\n  [3]) # why\n>>B(x);", {1, 2, 3}),
        ("if xs:\n>y = '''\n\t a'''; forall (x in ['''\n \n\tb''']) x != '''\n''' => B(y + x);", {"\n\t a\n \n\tb"}),
    ],
)
def test_a_statement_may_stand_wherever_pythons_do(project, indent, body, expected):
    body = "\n".join(indent * (len(line) - len(line.lstrip(">"))) + line.lstrip(">") for line in body.split("\n"))
    # Not through `project.write`, which would empty the line of white space inside a string.
    Path("spec.lbj").write_text(f"{HEADER}{body}\n}} }}\n")
    project.report()
    spec = project.load()
    assert chosen(spec) == expected and not idle_expressions(spec)
    assert ";" not in Path(spec.__file__).read_text().partition("def _Set_ground")[2]


def test_a_false_premise_is_counted_as_vacuous(project):
    spec = project.build(
        spec_of("""
            forall (a in xs) forall (b in xs) a < b => !B(a);
            forall (a in xs) a > 1 /\\ a < 3 /\\ !B(a) => B(0);
            forall (a in xs) a > 1 /\\ B(a) => B(0);
            forall (a in xs) a > 1 => (a > 2 => B(a));
            penalty 2 : forall (a in xs) a > 1 => forall (b in xs) B(b);
        """)
    )
    counts = [(each.fired, each.vacuous, each.violated) for each in spec.M.test([[1, 2, 3]]).statements]
    assert counts == [(3, 6, 0), (1, 2, 1), (0, 3, 0), (1, 2, 1), (2, 1, 2)]


def test_a_weight_is_evaluated_once_and_first(project):
    body = "penalty note(9) : forall (x in note(xs)) B(x);\nforall (x in xs) penalty note(x) : note(-x) > 0 => B(x);"
    spec = project.build(spec_of(body))
    assert chosen(spec) == {1, 2} and spec.LOG == [9, [1, 2], 1, -1, 2, -2]


def test_a_false_constant_stops_a_chain_of_invocations(project):
    body = (
        "@Set(note(1)) /\\ (forall (x in xs) false) /\\ (@Set(note(2)) /\\ len(xs) > 2) /\\ @Set(note(3));\nB(note(4));"
    )
    spec = project.build(spec_of(body))
    spec.M.problem([1, 2])
    assert spec.LOG == [1, 2, 4]
    assert not idle_expressions(spec)


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ("forall (x in xs)\n  forall (y in x.wrong)\n    B(y);", "6:16"),
        ("x = 0\nforall (x in xs)\n  B(x.wrong);", "7:5"),
        ("forall (x in xs)\n  x > 0 /\\\n  x.wrong > 0 =>\n  B(x);", "7:3"),
        ("forall (x in xs) x > 0 =>\n  B(x) \\/\n  B((x,\n     x.wrong));", "8:6"),
        ("penalty\t xs.wrong : forall (x in xs)\n  B(x);", "5:10"),
        ("if xs: forall (x in xs)\n  B(x); y = xs.wrong", "6:13"),
        ("B(1) \\/ exists (x in\n  xs.wrong) !B(x);", "6:3"),
        ("forall (x in xs) " + "B(x) \\/ " * 12 + "B(x.wrong);", "5:116"),
    ],
)
def test_an_error_points_at_its_expression(project, body, place):
    message = project.fail(spec_of(body).replace("\n} }", "\n} testFrom [[1]] }"))
    assert f"spec.lbj:{place}: error: AttributeError" in message


def test_a_rules_text_stays_text_in_its_comment(project):
    label = "\n1 / 0\f\u2028 # \1 {{ x }} " + "long " * 40
    spec = project.build(spec_of(f'forall (x in xs) B("""{label}""");'))
    assert chosen(spec) == {label}
    assert spec.M.test([[1]]).statements[-1].text == f'forall (x in xs) B("""{label}""")'
