"""Runs a page of the manual, and copies an example.

A block whose fence names a file is saved, or after a `+` appended; a spec is built, unless the page shows its commands.
`pycon` blocks are doctests, and so are `console` blocks, of commands after `$`.
"""

import doctest
import re
import shlex
import shutil

from support import ROOT

BLOCK = re.compile(r"^```(\w*) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# These need PyTorch or other large libraries, so tests/neural runs them.
NEURAL_PAGES = [ROOT / "docs" / name for name in ("encoders.md", "rules-that-teach.md", "serving.md")]
NEURAL_EXAMPLES = ["encoder", "neural"]
# An example may mean to read an export that has nested spans, which its tags cannot hold.
READERS_WARNING = re.compile(r"(?m)^\S+ warning: .*: Spans that overlap .*\n(?: .*\n)+")


def run_page(project, monkeypatch, page):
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
        assert (result.status, READERS_WARNING.sub("", result.err)) == (0, ""), (command, result.err)
        assert doctest.OutputChecker().check_output(
            shown.replace("\n\n", "\n<BLANKLINE>\n"), result.out, doctest.ELLIPSIS
        ), result.out


def copied(project, name):
    ignore = shutil.ignore_patterns("*_lbj", ".lbjc")
    shutil.copytree(ROOT / "specs" / name, project.folder, dirs_exist_ok=True, ignore=ignore)
