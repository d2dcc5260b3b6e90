from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest

VOID = {"meta", "wbr"}


class Element:
    """A part of a page, as a reader finds it."""

    def __init__(self, element):
        self.element = element

    def __getitem__(self, anchor):
        (found,) = [each for each in self.all() if each.element.get("id") == anchor]
        return found

    @property
    def text(self):
        return " ".join("".join(self.element.itertext()).split())

    def all(self, selector=""):
        """By "tag", ".class" or "tag.class"."""
        tag, _, name = selector.partition(".")
        found = self.element.iter(tag or None)
        return [Element(each) for each in found if not name or name in each.get("class", "").split()]

    def first(self, selector):
        return self.all(selector)[0]

    def rows(self):
        """Of its first table, without the heading."""
        return [[Element(cell).text for cell in row.element] for row in self.first("table").all("tr")[1:]]

    def figures(self):
        boxes = self.first("dl.figures").element
        return {box[0].text: [float(each.text.split()[0]) for each in box[1:]] for box in boxes}

    def matrix(self, number=0):
        """Each cell's count, by the labels that stand level with it and above it."""
        drawing = self.all("svg.matrix")[number]
        labels, cells = [each.text for each in drawing.all("text.end")], {}
        for cell in drawing.first("g.cells").element:
            column, row = (
                int(each) // int(cell.find("rect").get("width")) for each in cell.get("transform")[10:-1].split()
            )
            cells[labels[row], labels[column]] = int(cell.find("text").text)
        return cells

    def weights(self):
        return {
            Element(label).text: [(Element(each[0]).text, float(each[1].text)) for each in weights.iter("span")]
            for label, weights in self.first("dl.weights").element
        }

    def curves(self):
        """For each chart, each series' scores by their numbers of rounds or of examples."""
        charts = []
        for chart in self.first("div.curves").all("svg"):
            charts.append({})
            for name, count, *_, score in (each.text.split() for each in chart.all("title")):
                charts[-1].setdefault(name.rstrip(","), {})[int(count.replace(",", ""))] = float(score)
        return charts


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree, self.open = TreeBuilder(), []

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, {name: value or "" for name, value in attributes})
        self.open.append(tag)
        if tag in VOID:
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag
        self.tree.end(tag)

    def handle_data(self, data):
        if self.open:
            self.tree.data(data)


@pytest.fixture
def page_of(project):
    """Writes the report of a spec that is built, and reads it. Every tag must be closed."""

    def page_of(*options, name="spec.lbj", warning=None):
        result = project.lbjc("report", name, *options)
        assert result.status == 0, result.err
        assert warning in result.err if warning else result.err == ""
        parser = Parser()
        parser.feed((project.folder / name).with_suffix(".html").read_text(encoding="utf-8"))
        assert not parser.open
        return Element(parser.tree.close())

    return page_of
