"""The editors read names and strings as the compiler does."""

import sys
from pathlib import Path

import pytest
from pygments.token import Error, Keyword, Name

from lbjc.diagnostics.source import Source
from lbjc.editors.completion import completions
from lbjc.editors.cursor import Cursor
from lbjc.editors.files import Buffer
from lbjc.editors.lexer import LbjLexer
from lbjc.editors.navigation import definition_at
from lbjc.editors.outline import outline
from lbjc.syntax.parser import parse

# Thai, Thai that NFKC changes, Devanagari, combining marks of two blocks, Arabic with vowels, and Khmer.
any_script = pytest.mark.parametrize("name", ["ชั้น", "น้ำ", "हिन्दी", "e\u0301te\u0301", "v\u20d7", "كَلِمَة", "ខ្មែរ"])
newer = pytest.mark.skipif(sys.version_info < (3, 12), reason="this syntax came with Python 3.12")
SPEC = """\
param §1 = 1
discrete{"§a"} §(str §0) <- { return §0 }
discrete §2(str x) <- learn § using § from §1 with new §.§() end
constraint §3(str x) { forall (§0 in x) §(§0) :: "§a"; }
inference §4 head str x { subjectto { @§3(x); } }
"""


def cursor_at(marked, folder=Path()):
    return Cursor(Buffer.of(folder / "main.lbj", marked.replace("‸", "")), marked.index("‸"), {})


def tokens(text):
    return [(kind, value) for _, kind, value in LbjLexer().get_tokens_unprocessed(text)]


@any_script
def test_the_outline_has_whole_names(name):
    source = Source(Path("a.lbj"), SPEC.replace("§", name))
    declared = [(item.name.text, item.name.span) for item in parse(source)[0].items]
    assert [(each.name, each.span) for each in outline(source)] == declared


@any_script
def test_names_are_highlighted_whole(name):
    text = SPEC.replace("§", name)
    found = tokens(text)
    assert "".join(value for _, value in found) == text
    assert [value for kind, value in found if kind in Error] == []
    assert {(Name.Function, name), (Name.Constant, f"{name}1"), (Name, name), (Keyword, "new")} <= set(found)


@any_script
@pytest.mark.parametrize(
    "marked",
    [
        "discrete «§»(str x) <- A\ndiscrete B(str x) <- A, ‸§",
        "discrete A(str x) <- { return f(\ndiscrete «§»(str x) <- A\nparam P = §‸",
        "discrete A(str «§») <- { return ‸§ }",
        "python {\n  def «§»(\n}\nparam P = ‸§",
        "python {\n  class §:\n    «first»: str\n}\nreal R(§ p) <- { return p.‸first }",
        "python {\n  def §(«rate»): ...\n}\nreal R(T t) <- learn A using B with § { ‸rate = 1 } end",
    ],
)
def test_a_name_leads_to_its_definition(name, marked):
    before, defined, _ = marked.replace("§", name).replace("»", "«").split("«")
    found = definition_at(cursor_at(marked.replace("§", name).replace("«", "").replace("»", "")))
    assert (found.start, found.text) == (len(before), defined)


@any_script
def test_an_import_leads_to_another_spec(name, tmp_path):
    (tmp_path / "other.lbj").write_text(f"package {name}\nparam {name}1 = 1\n", encoding="utf-8")
    found = definition_at(cursor_at(f"from {name} import ‸{name}1", tmp_path))
    assert (found.source.path.name, found.text) == ("other.lbj", f"{name}1")


@any_script
def test_a_label_is_completed_whole(name):
    marked = SPEC + 'constraint C(str x) { §2(x) :: "‸§"; }'
    (found,) = completions(cursor_at(marked.replace("§", name)))
    assert (found.text, found.span.text) == (f'"{name}a"', f'"{name}"')


@newer
@pytest.mark.parametrize("field", ['f"{x["}"]}"', 'f"{x.strip("#")}"', 'f"{x["/*"]}"', "f'{f'{x.strip('(')}'}'"])
def test_an_f_string_may_hold_its_own_quotes(field):
    text = f"discrete A(str x) <- {{ return {field} }}\ndiscrete B(str x) <- learn A using A from {field} end /* */"
    source = Source(Path("a.lbj"), text)
    assert [each.extent.text[-3:] for each in outline(source)] == [field[-1] + " }", "end"]
    assert (Keyword, "end") in tokens(text)


@newer
def test_a_field_with_its_own_quotes_holds_code_and_text():
    above = "param N = 1\nparam P = "
    assert definition_at(cursor_at(above + 'f"{x["}"] + x["{"] + ‸N}"')).text == "N"
    assert definition_at(cursor_at(above + 'f"{x["‸N"]}"')) is None
    assert definition_at(cursor_at(above + 'f"{x["a"]} ‸N"')) is None
