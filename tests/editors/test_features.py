"""Hovers, definitions, completions and symbols, over the real protocol. The spec has syntax errors throughout."""

from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from support import ROOT

from lbjc.editors.completion import completions
from lbjc.editors.cursor import Cursor
from lbjc.editors.files import Buffer
from lbjc.editors.navigation import definition_at

FILES = {
    "words.lbj": 'from helpers import *\n/** The word. */\ndiscrete{"x", "y"} Word(str w) <- { return w }\n',
    "helpers.py": 'def shape(word, short=True):\n    """Its letters."""\nclass Pair:\n    first: str\ndef broken(:\n',
    "tools/__init__.py": "from . import text\nfrom .text import clean\n",
    "tools/text.py": "# é\r\nLIMIT = 3\r\ndef clean(s): ...\r\n",
    "loop.py": "from loop import *\nfrom loop import circle\n",
}
ABOVE = """\
import helpers, tools.text, words_lbj
from words_lbj import Word as Form, shape
from tools import clean
from loop import circle
from lbj.data import Token, read_csv
from lbj.text import Lower, Suffixes as Ends
import lbj.text
/** How *many* <b>rounds</b>; see [x](y) and snake_case. */
param ROUNDS = 5
table COUNTS = dict(a=1)
python {
    def near(t, offset=1):
        "A neighbour."
        return t
    def unfinished(t)
    EDGE = None
}
discrete% Open(Token t) <- { sense near(t
/** The tag. */
discrete{"B", "I-x", 3} Tag(Token t) cached <- learn Form using Open from
constraint Valid(Token t) { Tag(t) :: ; }
inference Best head Token t { subjectto { @Valid(t); } }
discrete Final(Token t) <- Best(Tag)
"""
BELOW = '\nresource Later = "a.txt"\n'
LEARN = "discrete L(Token t) <- learn Form using Open "
RULE = "constraint C(Token t, Classifier Link) {\n    "


@pytest.fixture
def ask(editor, folder):
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return lambda feature, marked: editor.ask(feature, (folder / "main.lbj").as_uri(), ABOVE + marked + BELOW)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("real R(T t) <- Ta‸g", '```lbj\ndiscrete{"B", "I-x", 3} Tag(Token t) cached\n```\n\nThe tag.'),
        ("param P = ‸ROUNDS", r"How \*many\* \<b\>rounds\</b\>; see \[x\](y) and snake_case."),
        ('param ‸P = "```"', '````lbj\nparam P = "```"\n````'),
        ("param P = COUNTS‸", "table COUNTS = dict(a=1)"),
        ("param P = ‸near(", "def near(t, offset=1)\n```\n\nA neighbour."),
        ("param P = ‸Form", "The word."),
        ("param P = ‸shape", "Its letters."),
        ("param P = ‸Best", "inference Best head Token t\n"),
        ("param P = Tag.‸top", "top(item"),
        ("param P = ‸read_csv", "read_csv("),
        (LEARN + "with ‸SparsePerceptron(", "learning_rate: float = 0.1"),
        (LEARN + "with SparsePerceptron(thick‸ness=", "thickness: float = 0.0"),
        (LEARN + "normalizedby ‸Softmax()", "Probabilities"),
        (LEARN + "‸at -1", "so many places away"),
        (LEARN + "at ‸ROUNDS", "param ROUNDS = 5"),
        (LEARN + ", ‸Ends(t.form, 1, 3)", "discrete% Suffixes(text, least, most)"),
        (LEARN + ", lbj.text.‸NGrams", "`NGrams(r['text'], 1, 2)`"),
        (LEARN + ", Lower(‸t.form)", "Token t"),
        (LEARN + "‸from", "from EXPR [N rounds]"),
        ("‸from os import path", "A Python import"),
        ("real R(T t) <- Tag ‸testFrom", "Held-out"),
        ("inference I head T t { ‸with", "The solver"),
        ("real% R(T t) <- { ‸sense t", "Produces a feature"),
        (RULE + "‸forall (x in t)", "every item"),
        (RULE + "Tag(t) :‸: 1", "Equal"),
    ],
)
def test_hover(ask, marked, expected):
    assert expected in ask("hover", marked)["contents"]["value"]


@pytest.mark.parametrize(
    "marked",
    ["# ‸Tag", "/* ‸Tag */", 'param P = "a ‸Tag"', "python { # ‸Tag\n}", "param P = f().‸Tag", 'param P = f"‸Tag {1}"'],
)
def test_text_and_unknown_attributes_mean_nothing(ask, marked):
    assert (ask("hover", marked), ask("completion", marked)) == (None, [])


@pytest.mark.parametrize(
    ("marked", "file", "line"),
    [
        ("real R(T t) <- ‸Open", "main.lbj", "discrete% «Open»(Token t)"),
        ("param P = ‸Later", "main.lbj", "resource «Later»"),
        ('param P = f"a {‸ROUNDS}"', "main.lbj", "param «ROUNDS»"),
        ("param P = ‸unfinished", "main.lbj", "def «unfinished»"),
        ("param P = ‸EDGE", "main.lbj", "«EDGE» = None"),
        (RULE + "@‸Valid(", "main.lbj", "constraint «Valid»"),
        ("real R(T near) <- { return ‸near", "main.lbj", "R(T «near»)"),
        (RULE + "forall (Token e in t) Tag(‸e)", "main.lbj", "(Token «e» in t)"),
        ("real R(T t) <- { a, b = t; return ‸b }", "main.lbj", "a, «b» = t"),
        ("inference I head T h { U u { return ‸u } }", "main.lbj", "U «u» {"),
        ("inference I head T h { subjectto { @Valid(‸h", "main.lbj", "head T «h»"),
        ("python {\n  def f(a, near=1):\n    return ‸near", "main.lbj", "f(a, «near»=1)"),
        ("real नाम(T t) <- Tag\nparam P = ना‸म", "main.lbj", "real «नाम»"),
        ("param P = ‸circle", "loop.py", "import «circle»"),
        ("param P = ‸Form", "words.lbj", "«Word»(str w)"),
        ("real R(T t) <- words_lbj.‸Word", "words.lbj", "«Word»(str w)"),
        ("from words_lbj import ‸Word as Other", "words.lbj", "«Word»(str w)"),
        ("from ‸helpers import", "helpers.py", "«»def shape"),
        ("param P = ‸shape", "helpers.py", "def «shape»"),
        ("real R(helpers.Pair p) <- { p.‸first", "helpers.py", "«first»: str"),
        ("param P = ‸clean", "text.py", "def «clean»"),
        ("param P = tools.text.‸LIMIT", "text.py", "«LIMIT» = 3"),
        (LEARN + ", ‸Ends(t.form, 1, 3)", "text.py", "def «Suffixes»"),
        (LEARN + ", Lower(‸near(t).form)", "main.lbj", "def «near»"),
        (LEARN + ", Lower(near(‸t).form)", "main.lbj", "L(Token «t»)"),
        (LEARN + "at (1, ‸ROUNDS)", "main.lbj", "param «ROUNDS»"),
        (LEARN + "with ‸NaiveBayes", "bayes.py", "class «NaiveBayes»"),
    ],
)
def test_definition(ask, marked, file, line):
    found = ask("definition", marked)
    path = Path(url2pathname(urlparse(found["uri"]).path))
    text = ABOVE + marked.replace("‸", "") + BELOW if path.name == "main.lbj" else path.read_text(encoding="utf-8")
    start, end = found["range"]["start"], found["range"]["end"]
    shown, first, last = text.split("\n")[start["line"]], start["character"], end["character"]
    assert path.name == file
    assert line in f"{shown[:first]}«{shown[first:last]}»{shown[last:]}"


@pytest.mark.parametrize(
    ("marked", "offered", "withheld"),
    [
        ("con‸", "constraint table testFrom", "cval Tag"),
        ("param P = 1\n‸", "discrete import", "testFrom"),
        ("discrete ‸", "", "Tag discrete"),
        ("discrete D(To‸", "Token", "Tag"),
        ("discrete D(Token t) ‸", "cached labeledby", "learn"),
        ("discrete D(Token t) <- ‸", "Tag Form Best learn scores", "ROUNDS Valid"),
        ("discrete D(Token t) <- learn Form ‸", "using", "end"),
        (LEARN + "&& ‸", "Tag Form", "end near"),
        (LEARN + "‸", "from with prune end", "rounds param"),
        (LEARN + ", ‸", "Lower Ends", "Suffixes Shape at"),
        (LEARN + ", lbj.text.‸", "Shape NGrams", "Sink"),
        (LEARN + "a‸", "at allowed", "Lower"),
        (LEARN + "at ‸", "ROUNDS", "Tag at learn"),
        (LEARN + "at (1, ‸", "ROUNDS range", "at"),
        (LEARN + "at -1 ‸", "at from", "Tag"),
        (LEARN + "at ROUNDS, ‸", "Tag Lower", "ROUNDS"),
        (LEARN + "from x ‸", "end", "at"),
        (LEARN + "end ‸", "testFrom", "at"),
        (LEARN + ", Ends(‸", "t near ROUNDS len", "text= least= at"),
        (LEARN + ", Lower(t.‸", "previous", "Tag"),
        ("discrete% D(Token t) <- (Tag, Lower(t.form)) ‸", "at testFrom", "Tag"),
        ("factor F(Token t) <- Tag(t) ‸", "using", "at"),
        ("factor F(Token t) <- Tag(t) using Open ‸", "at", "Tag"),
        ("discrete D(Token t) <- Lower(t.form)\nparam P = D.‸", "features", "local"),
        (LEARN + "from re‸", "read_csv ROUNDS Later", "end"),
        (LEARN + "from x 5 ‸", "rounds", "using"),
        (LEARN + "with ‸", "NaiveBayes", "Viterbi F1 StructuredPerceptron"),
        (LEARN + "testingMetric ‸", "F1 near", "NaiveBayes"),
        (LEARN + "with SparsePerceptron(‸", "thickness= seed= ROUNDS", "smoothing="),
        (LEARN + "with SparseNetworkLearner(SparseWinnow(2, ‸)) end", "demotion=", "base="),
        (LEARN + "with new NaiveBayes { ‸ } end", "smoothing", "ROUNDS"),
        ("inference I head Token t { ‸ }", "subjectto learn Tag", "prune"),
        ("inference I head Token t { with ‸ }", "Viterbi", "NaiveBayes"),
        ("inference I head Token t { learn ‸ }", "from cval", "prune"),
        ("inference I head Token t { learn from x with ‸", "HiddenMarkov", "Viterbi"),
        ("real% R(Token t) <- {\n    for word in t:\n        ‸", "sense word t near EDGE len", "forall offset"),
        ("param P = near(1, ‸", "offset=", "sense"),
        ("param P = Tag.‸", "scores explain labels name", "solve _compute"),
        ("param P = Open.fe‸", "features batch", "explain"),
        ("param P = Best.‸", "solve", "explain"),
        ("param P = helpers.‸", "shape Pair broken", "Tag"),
        (RULE + "Link.‸", "labels", "Tag"),
        (RULE + "t.‸", "previous sentence", "Tag"),
        (RULE + "‸", "forall penalty Tag Link", "sense"),
        (RULE + "@‸", "Valid Best", "Tag"),
        (RULE + "penalty ‸", "auto learn ROUNDS", "forall"),
        (RULE + "Tag(near(t)) :: ‸", '"B" "I-x" 3 Tag', '"x"'),
        (RULE + 'Tag(t) !: {"B", "‸', '"I-x"', "3 Tag"),
        (RULE + "Tag(t) :: 3 => Form(t) :: '‸'; }", "'x' 'y'", "'B'"),
        (RULE + "Final(t) :: ‸", '"B"', '"x"'),
        (RULE + "# Tag(t) :: ‸", "", '"B"'),
        ("from ‸", "words_lbj helpers tools lbj.data", "Tag"),
        ("from lbj.‸", "data text", "helpers"),
        ("from lbj.text import ‸", "Lower Listed Gap Matches Patterns", "Sink Token"),
        ("from lbj.linkage import ‸", "Similarity similar_pairs", "Lower reader_of"),
        ("from lbj.data import Row, ‸", "read_conllu", "Tag"),
        (RULE + "penalty learn ‸ }", "using per", "Tag"),
        (RULE + "penalty learn using Tag, ‸ }", "Tag", "forall Valid"),
        (RULE + "penalty learn using Tag ‸ }", "of at", "Tag"),
        ("from words_lbj import (\n    ‸\n)", "Word shape", "Tag"),
    ],
)
def test_completion(ask, marked, offered, withheld):
    labels = {item["label"].removesuffix(" =") for item in ask("completion", marked)}
    assert (set(offered.split()) - labels, set(withheld.split()) & labels) == (set(), set())


def test_a_label_replaces_both_of_its_quotes(ask):
    edit = ask("completion", RULE + 'Tag(t) :: "I-‸"; }')[1]["textEdit"]
    assert (edit["newText"], edit["range"]["start"]["character"], edit["range"]["end"]["character"]) == (
        '"I-x"',
        14,
        18,
    )


def test_symbols(ask):
    symbols = ask("documentSymbol", "python {\n  class K:\n    def m(self): ...\n}‸")
    names = "ROUNDS COUNTS near unfinished EDGE Open Tag Valid Best Final K Later"
    assert [each["name"] for each in symbols] == names.split()
    assert [each["name"] for each in symbols[-2]["children"]] == ["m"]
    for each in symbols:
        (start, end), (first, last) = (
            [(each[key][side]["line"], each[key][side]["character"]) for side in ("start", "end")]
            for key in ("range", "selectionRange")
        )
        assert start <= first < last <= end


def test_answers_stay_inside_a_spec_that_is_being_typed():
    path = ROOT / "specs/aspects/spelled_out.lbj"
    text = path.read_text(encoding="utf-8")
    for end in range(0, len(text), 5):
        cursor = Cursor(Buffer.of(path, text[:end]), end, {})
        spans = [*(each.span for each in completions(cursor)), *filter(None, [definition_at(cursor)])]
        assert all(0 <= span.start <= span.end <= len(span.source.text) for span in spans)
