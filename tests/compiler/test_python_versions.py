"""A body means what it means to the running Python."""

import sys

import pytest

newer = pytest.mark.skipif(sys.version_info < (3, 12), reason="this syntax came with Python 3.12")
FIELDS = [
    'f"{":".join(w)}"',
    'f"{w.lstrip("#")}"',
    'f"{w.split("(")[0]}"',
    'f"{w.split("}")[0]};{len(w):#x}{"\\n".join(w)}"',
    "f'{f'{w.strip('(')}' + ']'}'",
    'rf"\\{w.split("[")[0]}"',
    'f"""{"""(""" + w}"""',
    "f\"{w +  # why (\n '!'}\"",
]


@newer
@pytest.mark.parametrize("field", FIELDS)
def test_an_f_string_may_hold_its_own_quotes_wherever_python_stands(project, field):
    (project.folder / "spec.lbj").write_text(
        f"""// f"{{ starts nothing here
python {{\n    w = "#a(b"\n    TEXT = {field}\n}}
param P = {field}
discrete A(str w) <- {{\n    return {field}\n}}
discrete% B(str w) <- {{\n    sense {field}\n}}
constraint C(str w) {{\n    A(w) :: {field};\n}}
"""
    )
    project.report()
    spec, expected = project.load(), eval(field, {"w": "#a(b"})
    assert spec.TEXT == spec.P == spec.A("#a(b") == expected
    assert len(spec.B("#a(b")) == 1 and spec.C("#a(b")


def test_an_f_string_with_a_character_that_must_be_escaped(project):
    body = "f\"{w.strip('\xa0')}\""
    spec = project.build(
        f"""
        python {{ def tidy(w): return str({body}).lower() }}
        discrete A(str w) <- {{ return {body} }}
        discrete B(str w) <- scores {{ return {{"a": 1}} }}
        constraint C(str w) {{ forall (v in [w]) B({body}) :: tidy(w); }}
        """
    )
    assert spec.A("\xa0a") == "a" and spec.C("a")


@pytest.mark.parametrize("value", ["[n for n in 'ab']", "list({n for n in 'a'})", "list({n: n for n in 'a'})"])
def test_a_comprehensions_variable_is_its_own(project, value):
    spec = project.build(f"param n = 2\npython {{ xs = {value} }}\ndiscrete A(str w) <- {{ return len({value}) * n }}")
    assert spec.xs[0] == "a" and spec.A("") == 2 * len(spec.xs)


@pytest.mark.parametrize("header", ["class Box", pytest.param("class Box[T]", marks=newer)])
@pytest.mark.parametrize("member", ["v", "K"])
def test_a_class_waits_for_the_names_that_its_body_reads(project, header, member):
    spec = project.build(f'python {{\n    {header}:\n        {member} = K\n}}\nparam K = "k"')
    assert getattr(spec.Box, member) == "k"
