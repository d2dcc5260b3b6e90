"""The Pygments lexer, the TextMate grammar and textX's registration."""

import json
import re
import runpy
from pathlib import Path

import pytest
import textx
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Operator, Punctuation, String
from support import ROOT

from lbjc.diagnostics.diagnostic import Failure
from lbjc.diagnostics.source import Source
from lbjc.editors.lexer import LbjLexer
from lbjc.editors.outline import outline
from lbjc.syntax import keywords
from lbjc.syntax.parser import parse

SPECS = {path.name: path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("specs/*/*.lbj"))}
BLOCKS = {
    f"{page.name}-{number}": text
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, text in enumerate(re.findall(r"(?ms)^```lbj[^\n]*\n(.*?)^```$", page.read_text(encoding="utf-8")))
}
TABLES = [table for name, table in vars(keywords).items() if name.isupper()]
DESCRIBED = {word for table in TABLES for word in table}


def tokens(text):
    return [(kind, value) for _, kind, value in LbjLexer().get_tokens_unprocessed(text)]


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_by_name("lbj"), LbjLexer)
    assert isinstance(get_lexer_for_filename("a.lbj"), LbjLexer)


@pytest.mark.parametrize("name", [*SPECS, *BLOCKS])
def test_examples_are_lexed_whole_and_without_errors(name):
    text = (SPECS | BLOCKS)[name]
    found = list(LbjLexer().get_tokens_unprocessed(text))
    assert "".join(value for _, _, value in found) == text
    assert all(text.startswith(value, offset) for offset, _, value in found)
    assert [value for _, kind, value in found if kind in Error] == []


def test_every_unfinished_spec_is_lexed_whole():
    text = SPECS["spelled_out.lbj"]
    for end in range(0, len(text), 7):
        assert "".join(value for _, value in tokens(text[:end])) == text[:end]


@pytest.mark.parametrize(
    ("text", "value", "kinds"),
    [
        ("param N = 7 // 2", "/", [Operator, Operator]),
        ("real R(T x) <- { return x // 2 } // half", "// half", [Comment.Single]),
        ("real R(T x) <- learn L using F from f(x // 2) end", "end", [Keyword]),
        ("import os // why", "// why", [Comment.Single]),
        ('resource R = "a//b"', '"a//b"', [String]),
        ("/** It's { */ param N = 1", "/** It's { */", [String.Doc]),
        ("table T = count(x)", "table", [Keyword.Declaration]),
        ("real R(T x) <- table testFrom table", "table", [Name, Name]),
        ("real R(T x) <- { return 1 } testFrom DATA", "testFrom", [Keyword]),
        ("real% R(T x) <- (real%) { sense 1 }", "real", [Keyword.Type, Keyword.Type]),
        ('discrete{"a", "b"}[] Ünï(T x) <- A', "Ünï", [Name.Function]),
        ("real% R(T x) <- { sense = 1; sense sense : x.sense }", "sense", [Name, Keyword, Name, Name]),
        ("real R(T x) <- learn { end = 1; return end } using F end", "end", [Name, Name, Keyword]),
        ("constraint C(T a) { A(a[1::2]) :: a[::2]; }", "::", [Operator]),
        ("constraint C(T a) { A(a[1::2]) :: 1; }", ":", [Punctuation, Punctuation]),
        ("constraint C(T a) { !(A(a) /\\ (B(a) \\/ C(a))); }", "\\/", [Operator]),
        ("constraint C(T a) { exists (b in a) a.exists(b in a); }", "exists", [Keyword, Name]),
        ("constraint C(T a) { out = 1\n out A(out); }", "out", [Name, Keyword, Name]),
        ("constraint C(T a) { penalty learn per unit : distinct (b in a) A(b); }", "unit", [Keyword]),
        ("constraint C(T a) { penalty learn per unit : distinct (b in a) A(b); }", "distinct", [Keyword]),
        ("constraint C(T a) { minimize sum(A(b) :: 1 for b in a); minimize(a) }", "minimize", [Keyword, Name]),
        ("constraint C(T a) { sum(A(b) :: b[::2] for b in a) <= 1; }", "::", [Operator]),
        ("constraint C(T a) { penalty auto : atmost n of (b in a) A(b); }", "auto", [Keyword]),
        ("constraint C(T a) { penalty learn using of, A(a.of) of a : of(a); }", "of", [Name, Name, Keyword, Name]),
        ("constraint C(T a) { penalty learn using A of using : B(using); }", "using", [Keyword, Name, Name]),
        ("inference I head T t { subjectto { A(t) has 1; } }", "has", [Keyword]),
        ("real% R(T x) <- at at at, at(x.at) at -1", "at", [Name, Keyword, Name, Name, Name, Keyword]),
        ("real R(T x) <- learn L using { sense x } at 1 from at end", "at", [Keyword, Name]),
        ("real% R(T x) <- A at (1, 4 // 2), B // half", "/", [Operator, Operator]),
        ("real% R(T x) <- A at {1, sense}, { sense x }", "sense", [Name, Keyword]),
        ("real% R(T x) <- A(x.size // 2)", "/", [Operator, Operator]),
        ("factor F(T x) <- A(x), at(x) using B at 1", "at", [Name, Keyword]),
        ("python { def f(): return 1 }", "def", [Keyword]),
        ("real A(T x) <- { return f(\nreal B(T x) <- A", "B", [Name.Function]),
    ],
)
def test_a_token_is_known_by_its_place(text, value, kinds):
    assert [kind for kind, each in tokens(text) if each == value] == kinds


@pytest.mark.parametrize("name", [*SPECS, *BLOCKS])
def test_the_outline_agrees_with_the_parser(name):
    source = Source(Path("a.lbj"), (SPECS | BLOCKS)[name])
    try:
        items = parse(source)[0].items
    except Failure:
        pytest.skip("a fragment")
    declared = {(item.name.text, item.name.span, item.doc or "") for item in items if hasattr(item, "doc")}
    bound = {name for item in items if hasattr(item, "code") for name in item.code.binds}
    found = {(each.name, each.span, each.doc) for each in outline(source) if each.name not in {*bound, "*"}}
    assert found == declared


def test_every_keyword_is_described():
    grammar = (ROOT / "lbjc/syntax/lbj.tx").read_text(encoding="utf-8")
    quoted = re.findall(r"'([A-Za-z]+)'", grammar)
    assert "table" in quoted
    assert set(quoted) - DESCRIBED == set()


def patterns(rule):
    if isinstance(rule, dict):
        yield from (rule[key] for key in ("match", "begin") if key in rule)
        rule = list(rule.values())
    if isinstance(rule, list):
        for part in rule:
            yield from patterns(part)


def test_the_textmate_grammar_has_every_keyword():
    grammar = json.loads((ROOT / "editors/lbj.tmLanguage.json").read_text())
    text = re.sub(r"\\[a-z]", " ", " ".join(patterns(grammar)))
    assert {word for word in DESCRIBED if word.isalpha()} - set(re.findall(r"\w+", text)) == set()
    assert set(re.findall(r'"include": "#([^"]+)"', json.dumps(grammar))) == set(grammar["repository"])


@pytest.mark.parametrize(
    "marked",
    [
        "Word «at» -1, Lower(t.form) «at» (1, 2) && { sense t } «at» WINDOW",
        "learn at using at, cat at_most, t.at from at end",
        "at «at» 1, at(t.form)",
        "    «at» (-1, 1)",
        "    at(t.form), at",
    ],
)
def test_the_textmate_grammar_marks_at_only_after_an_operand(marked):
    grammar = json.loads((ROOT / "editors/lbj.tmLanguage.json").read_text())
    (pattern,) = (each for each in patterns(grammar) if "(?#AT)" in each)
    assert re.sub(pattern, lambda found: found[0].replace("at", "«at»"), re.sub("[«»]", "", marked)) == marked


def test_the_textmate_grammar_is_up_to_date(monkeypatch):
    script = runpy.run_path(str(ROOT / "scripts/textmate.py"))
    text = script["GRAMMAR"].read_text(encoding="utf-8")
    assert script["updated"](text) == text, "run scripts/textmate.py"
    monkeypatch.setitem(keywords.QUANTIFIERS, "distinct", keywords.Keyword("distinct (x in xs) V", ""))
    changed = set(patterns(json.loads(script["updated"](text)))) - set(patterns(json.loads(text)))
    assert len(changed) == 2 and all("distinct" in pattern for pattern in changed)


def test_the_extension_names_files_that_agree_with_it():
    contributed = json.loads((ROOT / "editors/package.json").read_text())["contributes"]
    (language,), (grammar,) = contributed["languages"], contributed["grammars"]
    assert json.loads((ROOT / "editors" / grammar["path"]).read_text())["scopeName"] == grammar["scopeName"]
    assert json.loads((ROOT / "editors" / language["configuration"]).read_text())["comments"]["lineComment"] == "#"


def test_textx_finds_the_language_and_parses_with_it():
    assert textx.language_for_file("a.lbj").name == "lbj"
    model = textx.metamodel_for_language("lbj").model_from_str("param N = 1\nreal R(T x) <- { return N }")
    assert [item.name.text for item in model.items] == ["N", "R"]
