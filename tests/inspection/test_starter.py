import json
import re
import shlex

import pytest
from support import ROOT


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], ["security", "high"]),
        (["--template=tagger"], ["place", "San", "Jose"]),
        (["--template=linker"], ["AK170S", "AK-170S"]),
    ],
)
def test_a_starter_builds_with_no_warning_and_its_readme_works(project, options, words):
    assert project.lbjc("init", "my project", *options).out.count("cd 'my project'") == 1
    folder = project.folder / "my project"
    for line in re.search(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1].splitlines():
        program, *arguments = shlex.split(line)
        result = project.python(*["-m", "lbjc"] * (program == "lbjc"), *arguments, cwd=folder)
        assert (result.status, result.err) == (0, "")
    assert {*words} <= {*project.python("app.py", cwd=folder).out.split("\n")[0].split()}


def test_the_linker_finds_the_unchecked_links_and_doubts_the_ambiguous_one(project):
    project.lbjc("init", ".", "--template=linker")
    for file in ("linker.lbj", "ours.csv", "theirs.csv", "checked.csv"):
        example = ROOT / "specs" / "linking" / file.replace("linker", "linking")
        assert (project.folder / file).read_text() == example.read_text()
    project.lbjc("build", "linker.lbj")
    command = "predict", "linker.lbj", "Linking", "--from", "[candidates()]"
    assert "--approximate" in project.lbjc(*command, "--probabilities").err
    assert "no inference" in project.lbjc("predict", "linker.lbj", "Match", "--from", "[]", "--approximate").err
    answer = json.loads(project.lbjc(*command, "--approximate").out)
    pairs = zip(project.load("linker_lbj").candidates(), answer["prediction"], strict=True)
    links = {(p.first["name"], p.second["name"]): dict(x["probabilities"])[True] for p, x in pairs if x["value"]}
    assert answer["exact"] is False and len(links) == 37
    assert links["Dunmere Jigsaw - DJ650", "Dunmere Variable Speed Jigsaw"] > 0.9
    assert [theirs for (_, theirs), chance in links.items() if chance < 0.7] == ["Brivo BS40 Portable Speaker"]


def test_nothing_is_overwritten(project):
    project.write("README.md", "mine")
    mine = project.write("app.py", "mine")
    result = project.lbjc("init", ".")
    assert result.status == 1 and "app.py cannot be written: it exists" in result.err
    assert sorted(path.name for path in project.folder.iterdir()) == ["README.md", "app.py"]
    mine.unlink()
    assert project.lbjc("init", ".").status == 0
    assert (project.folder / "README.md").read_text() == "mine"


def test_mypy_accepts_the_package_and_knows_its_types(tickets):
    tickets.write(
        "uses.py",
        """
        from tickets_lbj import FinalTeam, Policy, Team, Triage

        ticket = {"text": "hello"}
        reveal_type((FinalTeam(ticket), Team.batch([ticket]), Policy(ticket), Triage.solve(ticket).optimal))
        Team("hello")
        """,
    )
    # Where the spec's own code is well typed, so is all that was generated around it.
    module = tickets.folder / "tickets_lbj" / "__init__.py"
    assert module.read_text().count("# mypy: ignore-errors\n") == 1
    module.write_text(module.read_text().replace("# mypy: ignore-errors\n", ""))
    options = ["--strict", "--ignore-missing-imports", "--follow-imports=silent", "--no-error-summary"]
    result = tickets.python("-m", "mypy", *options, "app.py", "uses.py", "tickets_lbj", MYPYPATH=str(ROOT / "runtime"))
    revealed, refused = result.out.replace("builtins.", "").splitlines()
    assert revealed == 'uses.py:4: note: Revealed type is "tuple[str, list[str], bool, bool]"'
    assert refused.startswith("uses.py:5: error") and 'expected "dict[str, str]"' in refused
