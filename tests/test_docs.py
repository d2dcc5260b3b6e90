"""Runs the manual. A block whose fence names a file is saved, and built if a spec; `pycon` blocks are doctests."""

import doctest
import re

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if "```pycon" in page.read_text()], ids=lambda page: page.name)
def test_the_examples_run(project, page):
    names, output = {}, []
    for language, file, text in BLOCK.findall(page.read_text()):
        if file:
            project.write(file, text)
        if language == "lbj":
            result = project.lbjc("build", file)
            assert (result.status, result.err) == (0, "")
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(test, out=output.append, clear_globs=False).failed, "".join(output)
            names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#\s]+)[^)]*\)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
