"""After random edits to top-level Python, modules and data, an incremental build equals a clean one."""

import contextlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

EDITS_TO_A_SEED = 25
WORDS = ["ant", "bee", "Cat", "dog", "Eel"]
HEADER = """
import csv, functools, glob, importlib, os, pkgutil, random, sqlite3, subprocess, sys
import helper, store
from concurrent.futures import ThreadPoolExecutor
from linked.reader import load_above
from lbj.data import read_csv
"""
PRELUDE = """
A = [["ant a", "x"], ["bee b", "y"]]
B = [["Cat c", "x"], ["dog d", "y"]]
C = [["Eel e", "y"], ["ant f", "x"]]
SUFFIX = ""
def rows(text):
    return [line.split(",") for line in text.split("\\n") if line]
def read(path):
    return rows(open(path).read())
@functools.cache
def read_once(path):
    return read(path)
def grow(table, word):
    table.append([word, "x"])
def tag(word):
    return word + getattr(tag, "mark", "") + SUFFIX + helper.MARK
class Box:
    def __init__(self, table):
        self.table = table
    def put(self, word):
        self.table.insert(0, [word, "y"])
"""
# P and Q are tables, w is a word, and r reads one of the files.
STATEMENTS = [
    "{P} = {Q}",
    "{P} = list({Q})",
    "{P} = [list(row) for row in {Q}]",
    "{P} += [['{w}', 'y']]",
    "other = {P}\nother += [['{w}', 'x']]",
    "pair = ({P}, {Q})\npair[1].reverse()",
    "by_name = dict(first={P})\nby_name.get('first').append(['{w}', 'y'])",
    "for row, label in zip({P}, 'yx'):\n    row[1] = label",
    "for i, row in enumerate({P}):\n    row[0] += ' {w}'",
    "for row in sorted({P} + {Q})[:1]:\n    row[0] = '{w}'",
    "[row.__setitem__(0, '{w}') for row in {P}[:1]]",
    "stream = iter({P} * 2)\nheader = next(stream)\n{Q} = list(stream)",
    "stream = iter({P} * 2)\n{Q} = list(stream)",
    "count = len(list(map(lambda table: table.append(['{w}', 'x']), [{P}])))",
    "grow({P}, '{w}')",
    "adder = functools.partial(grow, {P})\nresult = adder('{w}')",
    "box = Box({P})\nresult = box.put('{w}')",
    "def change():\n    global {P}\n    {P} = {P} + [['{w}', 'y']]\nresult = change()",
    "def default(table={P}):\n    table.append(['{w}', 'x'])\nresult = default()",
    "def lazily():\n    yield {P}.append(['{w}', 'y'])\nresult = list(lazily())",
    "max({P}, {Q}, key=len).append(['{w}', 'x'])",
    "(first := {P}[0])[0] = '{w}'",
    "match {P}:\n    case [head, *_]:\n        head[0] = '{w}'",
    "globals()['{P}'] = {P} + [['{w}', 'x']]",
    "tag.mark = '{w}'",
    "SUFFIX += '{w}'",
    "helper.MARK = '{w}'",
    "helper.keep({P})\nresult = helper.add('{w}')",
    "random.seed('{w}')\nrandom.shuffle({P})",
    "{P} = {P} + {r}",
    "{P} = {P} + {r}",
    "{P}.extend({r})",
    "with ThreadPoolExecutor(1) as pool:\n    {P} = {P} + pool.submit(lambda: {r}).result()",
    "Path('made.csv').write_text('{w},x')\n{P} = {P} + read('made.csv')",
]
# Each reader, with the source that it reads.
READERS = {
    "read('plain.csv')": "plain.csv",
    "read_once('plain.csv')": "plain.csv",
    "list(csv.reader(open('plain.csv')))": "plain.csv",
    "[list(row.values()) for row in read_csv('plain.csv')]": "plain.csv",
    "rows(pkgutil.get_data('store', 'kept.csv').decode())": "store/kept.csv",
    "[row for path in sorted(Path('parts').glob('*/train.csv')) for row in read(path)]": "parts/b/train.csv",
    "[row for path in sorted(glob.glob('parts/*/train.csv')) for row in read(path)]": "parts/b/train.csv",
    "(read('maybe.csv') if os.path.exists('maybe.csv') else [])": "maybe.csv",
    "(read('maybe.csv') if Path('maybe.csv').is_file() else [])": "maybe.csv",
    "helper.local_rows()": "conf/local.py",
    "list(importlib.import_module('store').ROWS)": "store/at_import.csv",
    "read('linked/../above.csv')": "shared/above.csv",
    "load_above()": "shared/above.csv",
    "[list(row) for row in sqlite3.connect('log.db').execute('select * from t')]": "log.db",
    "[list(row) for row in sqlite3.connect('file:log.db?mode=ro', uri=True).execute('select * from t')]": "log.db",
    "read(MEMORY)": "memory",
    "rows(os.environ['LBJ_TEST_ROWS'])": "variable",
    "rows(subprocess.check_output([sys.executable, '-S', '-c', CAT], text=True))": "plain.csv",
}
FILES = {
    "helper.py": """
        MARK, KEPT = "", []
        def keep(table):
            KEPT.append(table)
        def add(word):
            KEPT[-1].append([word, "y"])
        def local_rows():
            try:
                from conf.local import ROWS
            except ImportError:
                return []
            return list(ROWS)
    """,
    "store/__init__.py": """
        from pathlib import Path
        ROWS = [line.split(",") for line in (Path(__file__).parent / "at_import.csv").read_text().splitlines()]
    """,
    "shared/code/reader.py": """
        import os
        def load_above():
            path = os.path.join(os.path.dirname(__file__), "..", "above.csv")
            return [line.split(",") for line in open(path).read().splitlines()]
    """,
    "parts/a/train.csv": "ant,x\n",
    "parts/b/notes": "",
    "conf/notes": "",
}
# Another process keeps the database open, so that changes stay in its log.
WRITER = """
import sqlite3, sys
database = sqlite3.connect("log.db", isolation_level=None)
database.executescript("pragma journal_mode=wal; create table t(a, b)")
for line in sys.stdin:
    database.execute("insert into t values (?, ?)", line.split())
    print(flush=True)
"""


class RandomProject:
    def __init__(self, project, chance, monkeypatch, writer, memory):
        self.project, self.chance, self.monkeypatch, self.writer = project, chance, monkeypatch, writer
        self.memory = memory
        for name, text in FILES.items():
            project.write(name, text)
        Path("linked").symlink_to("shared/code")
        for source in sorted({*READERS.values()}):
            self.change(source)
        self.statements = [self.statement() for _ in range(2)]
        self.reader, self.extras = self.pick(READERS), []
        self.order = ["A", "B", "C", "R"]

    def pick(self, choices):
        return self.chance.choice(list(choices))

    def statement(self):
        return self.pick(STATEMENTS).format(
            P=self.pick("ABC"), Q=self.pick("ABC"), w=self.pick(WORDS), r=self.pick(READERS)
        )

    def change(self, source):
        row = [f"{self.pick(WORDS)}{self.chance.randrange(99)}", self.pick("xy")]
        text, path = f"bee,y\n{','.join(row)}\n", self.memory if source == "memory" else Path(source)
        if source == "variable":
            self.monkeypatch.setenv("LBJ_TEST_ROWS", text)
        elif source == "log.db":
            print(*row, file=self.writer.stdin, flush=True)
            self.writer.stdout.readline()
        elif source in ("maybe.csv", "parts/b/train.csv", "conf/local.py") and self.chance.random() < 0.5:
            path.unlink(missing_ok=True)
        else:
            path.write_text(f"ROWS = {[row]}" if path.suffix == ".py" else text)

    def edit(self):
        """Returns whether it may change a model."""
        statements, roll = self.statements, self.chance.random()
        at = self.chance.randrange(len(statements))
        if roll < 0.3:
            used = [source for reader, source in READERS.items() if reader in "".join([*statements, self.reader])]
            self.change(self.pick(used))
        elif roll < 0.4:
            self.reader = self.pick(READERS)
        elif roll < 0.55:
            statements[at] = self.statement()
        elif roll < 0.7:
            statements.insert(at, self.statement())
            del statements[5:]
        elif roll < 0.75:
            self.statements = statements[:at] + statements[at + 1 :] or statements
        elif roll < 0.8:
            statements.insert(0, statements.pop(at))
        elif roll < 0.87:
            for word in WORDS:
                statements[at] = statements[at].replace(word, self.pick(WORDS))
        else:
            self.chance.shuffle(self.order)
            number = len(self.extras)
            unrelated = [
                "// a comment",
                f"param P{number} = int(os.environ.get('LBJ_TEST_UNSET', 3))",
                f"python {{ WORDS{number} = set('a b'.split()) }}",
                f"python {{\n    def unused{number}(): A.clear()\n}}",
                f"discrete Other{number}(list x) <- {{ return tag(x[0]) }}",
            ]
            self.extras.append(self.pick(unrelated))
            return False
        return True

    def spec(self):
        tables = {"A": "A", "B": "B", "C": "C", "R": f"([['ant', 'x']] + {self.reader})"}
        learners = [
            f"discrete Of{name}(list x) <- learn {{ return x[1] }} using {{ senseall map(tag, x[0].split()) }}\n"
            f"    with MulticlassPerceptron(shuffle=false) from {tables[name]} 1 rounds end"
            for name in self.order
        ]
        constants = [f"MEMORY = {str(self.memory)!r}", "CAT = \"print(open('plain.csv').read())\""]
        block = textwrap.indent("\n".join([PRELUDE, *constants, *self.statements]), "    ")
        return "\n".join([HEADER, *learners, f"python {{\n{block}\n}}", *self.extras])

    def build(self):
        """The models, and the steps that ran for a reason other than a child process."""
        Path("spec.lbj").write_text(self.spec())
        steps = self.project.report()["steps"]
        return self.project.models(), [each for each in steps if each["ran"] and "cannot see" not in each["reason"]]

    def build_clean(self):
        kept = {name: Path(name).rename(f"../kept-{name}") for name in (".lbjc", "spec_lbj")}
        models, _ = self.build()
        for name, path in kept.items():
            shutil.rmtree(name)
            path.rename(name)
        return models


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_equal_a_clean_build(project, monkeypatch, tmp_path, times, seed):
    for repeat in range(times):
        project.folder = tmp_path / str(repeat)
        project.folder.mkdir()
        monkeypatch.chdir(project.folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with contextlib.ExitStack() as stack:
            writer = stack.enter_context(subprocess.Popen([sys.executable, "-c", WRITER], **pipes))
            memory = tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
            memory = Path(stack.enter_context(memory), "rows.csv")
            subject = RandomProject(project, random.Random(f"{seed} {repeat}"), monkeypatch, writer, memory)
            subject.build()
            for _ in range(EDITS_TO_A_SEED):
                before = subject.spec()
                may_matter = subject.edit()
                models, ran = subject.build()
                assert models == subject.build_clean(), f"{before}\n\nbecame\n\n{subject.spec()}"
                # Through `globals()`, any declaration may be related.
                assert may_matter or not ran or "globals()" in before, subject.spec()
