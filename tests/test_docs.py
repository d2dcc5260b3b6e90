"""Runs the manual.

A block whose fence names a file is saved, or after a `+` appended; a spec is built, unless the page shows its commands.
`pycon` blocks are doctests, and so are `console` blocks, of commands after `$`.
"""

import doctest
import re
import shlex

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RUN = [page for page in PAGES if re.search("```(pycon|console)", page.read_text())]


@pytest.mark.parametrize("page", RUN, ids=lambda page: page.name)
def test_the_examples_run(project, monkeypatch, page):
    names, output = {}, []
    for language, file, text in BLOCK.findall(page.read_text()):
        if file.startswith("+"):
            text = f"{(project.folder / (file := file[1:])).read_text()}\n{text}"
        if file:
            project.write(file, text)
        if language == "lbj" and "$ lbjc build" not in page.read_text():
            result = project.lbjc("build", file)
            assert (result.status, result.err) == (0, "")
        elif language == "console":
            run_commands(project, monkeypatch, text)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
            assert not runner.run(test, out=output.append, clear_globs=False).failed, "".join(output)
            names = test.globs


def run_commands(project, monkeypatch, session):
    for command, _, shown in (each.partition("\n") for each in re.split(r"(?m)^\$ ", session)[1:]):
        program, *arguments = shlex.split(command)
        if program == "cd":
            monkeypatch.chdir(*arguments)
            continue
        result = getattr(project, program)(*arguments)
        assert (result.status, result.err) == (0, "")
        assert doctest.OutputChecker().check_output(shown, result.out, doctest.ELLIPSIS), result.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\(([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", target.read_text()))
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[2:]} == set(re.findall(r"\(docs/([\w.-]+)", PAGES[0].read_text()))
