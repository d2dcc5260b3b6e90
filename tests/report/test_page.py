"""The file: what it may hold, where it is written, and what it says when a part cannot be made."""

import re

import pytest
from support import MOOD, NOISY, TEXTS

MARKUP = r"""
    python {
        ODD = ['</svg><b id="x">', "\" onclick='x' &amp;", "lone \ud800", "bell \x07", "{{ 1 }}", ""]
        DATA = [(text, text) for text in ODD]
        TEST = DATA + [(text, label) for text, label in zip(ODD, ODD[1:])]
    }
    discrete Text(tuple x) <- { return x[0] }
    discrete Label(tuple x) <- { return x[1] }
    /** <script>doc</script> */
    discrete Echo(tuple x) <- learn Label using Text from DATA with {{ SparseMIRA(), NaiveBayes() }}
        tuneOn TEST testFrom TEST end
    inference Rule head tuple x { subjectto { x[0] != "<img src=x>" => Echo(x) !: "{{ 1 }}"; } testFrom TEST }
    discrete Broken(tuple x) labeledby Label <- {
        if Path("break").exists(): raise ValueError("<iframe>")
        return x[0]
    } testFrom TEST
"""


def test_data_is_shown_as_text_and_nothing_is_fetched(project, page_of):
    name = "a&b 'c'.lbj"
    project.write(name, "    package odd_lbj" + MARKUP)
    project.report(name=name)
    project.write("break", "")
    page = page_of(name=name, warning="<iframe>")
    shown = ['</svg><b id="x">', "\" onclick='x' &amp;", r"'lone \ud800'", r"'bell \x07'", "{{ 1 }}", "''"]
    assert {gold for gold, _ in page["Echo"].matrix()} == set(page["Echo"].weights()) == set(shown)
    assert page["Echo"].weights()[shown[2]][0][0] == r"Text=lone \ud800"
    assert any(shown[0] in row[0] for row in page["Echo"].first(".mistakes").rows())
    assert page.first("h1").text == name
    assert "<script>doc</script>" in page["Echo"].text
    assert '"<img src=x>"' in page["Rule"].first(".rules").rows()[0][0]
    assert page["Broken"].first(".metrics").text == "Metrics ValueError: <iframe>"
    elements = [each.element for each in page.all()]
    assert not {each.tag for each in elements} & {"script", "img", "iframe", "link", "image", "use", "object"}
    assert not {name for each in elements for name in each.attrib if re.match("on|src|xlink", name)}
    anchors = [each.get("id") for each in elements if each.get("id")]
    assert "x" not in anchors and len(anchors) == len(set(anchors))
    assert {each.get("href") for each in elements} - {None} <= {f"#{anchor}" for anchor in anchors}
    assert not re.search(r"https?:|@import|url\((?!#)|\x07", (project.folder / name).with_suffix(".html").read_text())


def test_the_page_is_the_same_in_every_process_and_nothing_else_is_written(project):
    project.build(
        NOISY
        + """
    python {
        class Post:
            def __init__(self, pair): self.text, self.topics = pair[0], {str(pair[1]), pair[0][0]}
    }
    discrete% Topics(Post p) <- learn { senseall p.topics } using { senseall set(p.text.split()) }
        from map(Post, DATA) testFrom map(Post, DEV) end
    """
    )

    def files():
        return {path: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}

    before = files()
    for seed in "12":
        result = project.python("-B", "-m", "lbjc", "report", "spec.lbj", "--to", f"{seed}.html", PYTHONHASHSEED=seed)
        assert (result.status, result.out, result.err) == (0, f"Wrote {seed}.html\n", "")
    after = files()
    first, second = (after.pop(project.folder / f"{seed}.html") for seed in "12")
    assert first == second and b"Post(text=" in first
    assert after == before


def test_only_an_earlier_report_is_overwritten(project, page_of):
    project.build(MOOD)
    assert "left out by --no-curves" in page_of("--no-curves")["Mood"].text
    assert page_of()["Mood"].curves()
    mine = project.write("mine.html", "<html>mine</html>")
    for path in ("mine.html", "spec.lbj", "spec_lbj"):
        result = project.lbjc("report", "spec.lbj", "--to", path)
        assert result.status == 1 and f"{path} is in the way" in result.err and "--to" in result.err
    assert mine.read_text() == "<html>mine</html>"


@pytest.mark.parametrize("path", ["nowhere/page.html", "spec.lbj/page.html"])
def test_an_unwritable_path_is_an_error(project, path):
    project.build(MOOD)
    result = project.lbjc("report", "spec.lbj", "--to", path)
    assert result.status == 1 and f"{path} cannot be written" in result.err and "--to" in result.err


def test_a_spec_that_no_longer_compiles_costs_only_the_graph(project, page_of):
    project.build(MOOD)
    assert not page_of().all(".banner")
    project.write("spec.lbj", MOOD.replace("using Words", "using Wrods"))
    page = page_of(warning="spec.lbj")
    assert "stale: spec.lbj" in page.first(".banner").text
    assert "no longer compiles. spec.lbj:6:" in page["-graph"].text
    assert page["Mood"].figures()["accuracy"] == [1]


def test_each_part_that_cannot_be_made_says_why(project, page_of):
    project.build(TEXTS + "    discrete Mood(tuple x) <- learn Label using Words from DATA end")
    assert [each.text for each in page_of().all(".missing")] == [
        "There are no metrics, since no classifier was tested against gold values.",
        "Metrics It has no testFrom clause.",
        "Learning curves There is no tuneOn or testFrom data to score them on.",
        "Tuning It has no cval or tuneOn clause.",
    ]


def test_a_package_without_models_still_gets_a_page(project, page_of):
    project.build(MOOD, "--no-train")
    section = page_of(warning="warning")["Mood"]
    assert ["Mood" in section.first(topic).text for topic in (".metrics", ".features", ".curves")] == [True] * 3
    assert len(section.all(".missing")) == 5


def test_an_imported_classifier_has_its_own_packages_ranking(project, page_of):
    project.write("base.lbj", MOOD.replace("from DATA", "from DATA {{1, 2}} rounds tuneOn DATA"))
    project.build("from base_lbj import Mood as Feeling\ndiscrete Loud(tuple x) <- { return Feeling(x).upper() }")
    page = page_of()
    assert len(page["base_lbj.Mood"].first(".tuning").rows()) == 2
    assert page["base_lbj.Mood"].curves()[-1]["Mood"][4] == 1
    assert {"Loud uses Feeling", "Feeling uses Mood"} <= {each.text for each in page["-graph"].all("path.edge")}


def test_the_graph_has_the_edges_that_lbjc_graph_prints(project, page_of):
    assert project.lbjc("init", "tickets").status == 0
    name = "tickets/tickets.lbj"
    project.report(name=name)
    lines = [line.split(" <- ") for line in project.lbjc("graph", name).out.splitlines() if " <- " in line]
    graph = page_of(name=name)["-graph"]
    assert {each.text for each in graph.all("path.edge")} == {
        f"{user} uses {used}" for user, uses in lines for used in uses.split(", ")
    }
    assert [each.first("text").text for each in graph.all("g.learned")] == ["Team", "Urgency"]


def test_wrong_spans_are_marked_in_their_sentences(project, page_of):
    project.build(
        """
        from lbj.data import Sentence, Token
        python {
            def tagged(*tags):
                return Sentence("form tag", zip(["to", "<New>", "York"], tags))
        }
        discrete Tag(Token t) <- learn { return t.tag } using { sense t.form } from tagged("O", "B-loc", "I-loc")
            testFrom [*tagged("O", "B-loc", "I-loc"), *tagged("O", "O", "B-loc")] testingMetric SpanF1() end
        """
    )
    page = page_of("--no-curves")
    assert ["loc", "0.5000", "0.5000", "0.5000", "2"] in (row for each in page.all("table") for row in each.rows())
    (sentence,) = page.all("dl.marked")
    assert [each.text for each in sentence.all("dd")] == ["to <New> York loc"] * 2
    assert (sentence.first("span.missed").text, sentence.first("span.spurious").text) == ("York loc", "<New> York loc")
