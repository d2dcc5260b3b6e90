"""The manual's examples run, and its links lead somewhere."""

import re

import pytest
from manual import BLOCK, NEURAL_PAGES, run_page
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLDERS_PAGES = [ROOT / "benchmarks" / "README.md", *sorted(ROOT.glob("specs/*/README.md"))]
RUN = [page for page in PAGES if re.search("```(pycon|console)", page.read_text()) and page not in NEURAL_PAGES]


@pytest.mark.parametrize("page", RUN, ids=lambda page: page.name)
def test_the_examples_run(project, monkeypatch, page):
    run_page(project, monkeypatch, page)


@pytest.mark.parametrize("page", PAGES + FOLDERS_PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\(([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", target.read_text()))
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    assert {page.name for page in PAGES[3:]} == set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text()))


def test_no_page_is_too_long_to_read():
    assert [page.name for page in PAGES if page.read_text().count("\n") > 250] == []
