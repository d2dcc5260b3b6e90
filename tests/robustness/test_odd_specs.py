"""Specs as people save, name and spell them."""

import unicodedata
from pathlib import Path

import pytest

# NAME is a feature and ITEM is every parameter.
WHOLE = """\
param DATA = ["a", "b"]
discrete NAME(object ITEM) <- {
    if ITEM is not None:
        text = '''(
    )'''
        return ITEM + text
}
discrete% Sensed(object ITEM) <- { sense "of" : NAME(ITEM) }
discrete Gold(object ITEM) <- { return ITEM }
discrete Guess(object ITEM) <- learn Gold using (NAME), Sensed from DATA end
constraint Never(object ITEM) { forall (ITEM in [ITEM]) Guess(ITEM) !: "a"; }
inference Model head object ITEM { subjectto { @Never(ITEM); } }
discrete Answer(object ITEM) <- Model(Guess)
"""
PLAIN = WHOLE.replace("NAME", "Word").replace("ITEM", "x")


def check_whole(spec, name="Word"):
    name = unicodedata.normalize("NFKC", name)
    assert getattr(spec, name)("a") == "a(\n    )"
    assert list(spec.Guess.features("a")) == [f'{name}="a(\\n    )"', f'Sensed:of({name}="a(\\n    )")']
    assert (spec.Guess("a"), spec.Answer("a")) == ("a", "b")


@pytest.mark.parametrize(
    "name",
    [
        *["list", "str", "int", "float", "frozenset", "annotations", "match", "_"],
        *["Path", "Softmax", "Classifier", "true", "is_training", "lbj"],
        *["table", "end", "scores", "learn", "alpha", "real", "using", "out", "has", "new", "exists", "penalty"],
        *["distinct", "maximize", "minimize", "per", "unit"],
        *["_lbj", "_package", "_out", "_g", "_item", "_f_1", "_Never_1", "_Guess_features"],
        *["ชื่อ", "नाम", "שֵׁם", "اِسْم", "ឈ្មោះ", "名前", "col·lecció", "e\u0301te\u0301", "end\u0301", "µ", "℘"],
    ],
)
def test_a_declaration_and_a_parameter_may_have_any_name(project, name):
    check_whole(project.build(WHOLE.replace("NAME", name).replace("ITEM", "x")), name)
    check_whole(project.build(WHOLE.replace("NAME", "Word").replace("ITEM", name)))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n        ", "\n\t\t").replace("\n    if", "\n\tif"),
        lambda text: text.replace("\n        ", "\n\t    ").replace("\n    if", "\n\tif"),
        lambda text: text.replace("\n        text", "\n\f        text"),
        lambda text: text.rstrip(),
    ],
    ids=["mark", "crlf", "cr", "tabs", "tabs and spaces", "form feed", "no last line break"],
)
def test_how_a_spec_is_saved_does_not_matter(project, saved):
    Path("spec.lbj").write_bytes(saved("package named\n" + PLAIN).encode())
    project.write("user.lbj", "from named import Answer\ndiscrete Again(str x) <- Answer")
    project.report(name="user.lbj")
    check_whole(project.load("named"))


@pytest.mark.parametrize(
    ("file", "package"),
    [("my-spec", "my_spec_lbj"), ("2024", "_2024_lbj"), ("ชื่อ", "ชื่อ_lbj"), ("cafe\u0301 v1.2", "café_v1_2_lbj")],
)
def test_any_file_name_gives_a_package_that_can_be_imported(project, file, package):
    project.write(f"a folder/{file}.lbj", PLAIN)
    project.write("a folder/user.lbj", f"from {package} import Answer\ndiscrete Again(str x) <- Answer")
    project.report("-o", ".", name="a folder/user.lbj")
    assert project.load("user_lbj").Again("a") == "b"


@pytest.mark.parametrize("decoy", ["/*\npackage old\n*/", 'param TEXT = """\npackage old\n"""'])
def test_a_package_line_in_a_comment_or_a_string_names_nothing(project, decoy):
    project.write("other.lbj", f"{decoy}\ndiscrete A(str x) <- {{ return x }}")
    assert project.build("from other_lbj import A\ndiscrete B(str x) <- A").B("b") == "b"


def test_keywords_are_names_where_they_can_be_nothing_else(project):
    spec = project.build(
        """
        python { annotations = rounds = ["a", "b"] }
        discrete alpha(str x) <- { return x }
        discrete{"a", "b"} learn(str true) <- { return true }
        discrete M(str x) <- learn (learn) using alpha, learn from annotations testFrom rounds end
        """
    )
    assert spec.M.features("a") == {"alpha=a": 1, "learn=a": 1}
    assert project.metrics["M"]["accuracy"] == 1


B = "discrete{false, true} B(object x) <- learn using {} end\n"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("discrete class(str x) <- { return x }", "`class` cannot be used as a name"),
        ("discrete A(str lambda) <- { return 1 }", "a parameter is a type and then a name"),
        ("discrete% A(str x) <- B, alpha\n", "for a name of your own, write `(alpha)`"),
        ("discrete\xa0A(str x) <- { return x }", "found U+00A0 NO-BREAK SPACE"),
        ("resource A = “a”", "found U+201C LEFT DOUBLE QUOTATION MARK"),
        ("param A = 1\n\x1a", "found U+001A"),
        ('discrete A(str x) <- { return """x }\n', "this string is never closed"),
        ("param A = \uff2eone", "can't represent 'None'"),
        ("discrete% A(str x) <- { sense from [x] }", "the value is missing"),
        ("param A = (yield)", "'yield' outside function"),
        ("discrete A(list[(y := 1)] x) <- { return 1 }", "`:=` cannot stand here"),
        ("/* first */ package mine", "on a line of its own"),
        (B + "constraint C(int auto) { penalty auto : B(1); }", "`auto` here may be the keyword"),
        (B + "constraint C() {\n class K: B(1);\n}", "move it out of the class"),
        (B + "factor F(int n) <- B('''a\nb''')", "a string of several lines"),
        (B + "factor F(int F) <- B(F)", "`F` is already defined"),
        (B + "constraint C(int n) { B(new int(n)); }", "invalid Python"),
        (B + "constraint C(int n) { forall (i in (m := [n])) B(i); }", "`:=` cannot stand here"),
    ],
)
def test_what_cannot_work_is_explained(project, spec, message):
    assert message in project.fail(spec)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_not_guessed(project, encoding):
    Path("spec.lbj").write_bytes("param A = 'é'".encode(encoding))
    assert "saved as UTF-8" in project.lbjc("check", "spec.lbj").err
