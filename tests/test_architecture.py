import ast
import configparser
import re

from support import MOOD, ROOT

import lbj
import lbj.data
from lbjc.analysis.scope import _DATA_NAMES, LIBRARY_NAMES

STAGES = [
    "diagnostics",
    "syntax",
    "analysis",
    "codegen",
    "training",
    "builder",
    "inspection",
    "report",
    "editors",
    "cli",
]
RUNTIME = [
    "data",
    "_features",
    "_metrics",
    "_learners",
    "_storage",
    "_logic",
    "_solving",
    "_joint",
    "_aspects",
    "_models",
    "_classifiers",
    "_inference",
]


def imports(folder):
    """Each file under the folder, with each module that it imports."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield path, node.module


def importers(library):
    found = [
        path for folder in ("lbjc", "runtime") for path, module in imports(folder) if module.split(".")[0] == library
    ]
    return {path.relative_to(ROOT).as_posix() for path in found}


def test_the_runtime_never_imports_the_compiler():
    assert not {path for path in importers("lbjc") | importers("jinja2") if path.startswith("runtime")}


def test_textx_highspy_and_dask_stay_in_one_module_each():
    assert importers("highspy") == {"runtime/lbj/_solving/highs.py"}
    assert importers("distributed") == {"lbjc/training/cluster.py"}
    assert importers("textx") == {"lbjc/syntax/grammar.py"}


def test_no_stage_imports_a_later_one():
    for position, stage in enumerate(STAGES):
        later = tuple(f"lbjc.{name}" for name in STAGES[position + 1 :])
        assert not [(path, module) for path, module in imports(f"lbjc/{stage}") if module.startswith(later)]


def test_no_part_of_the_runtime_imports_a_later_one():
    for position, part in enumerate(RUNTIME):
        for path in (ROOT / "runtime" / "lbj" / part).glob("*.p[xy]*"):
            assert set(re.findall(r"from lbj\.(\w+)", path.read_text())).isdisjoint(RUNTIME[position + 1 :]), path


def test_the_public_names_are_the_listed_ones():
    for package in (lbj, lbj.data):
        assert {name for name in {*dir(package), *vars(package)} if not name.startswith("_")} == set(package.__all__)
        assert all(getattr(package, name) is not None for name in package.__all__)
    assert set(lbj.__all__) >= LIBRARY_NAMES
    assert set(lbj.data.__all__) == set(_DATA_NAMES)


def test_checking_a_spec_and_calling_a_classifier_load_only_what_they_need(project):
    project.build(MOOD)
    loaded = "; import sys; print([name for name in ('numpy', 'lbj._solving') if name in sys.modules])"
    assert project.python("-c", "from lbjc.cli.main import main; main(['check', 'spec.lbj'])" + loaded).out == "[]\n"
    assert project.python("-c", "from spec_lbj import Mood; Mood(['a'])" + loaded).out == "['numpy']\n"


def test_every_package_is_installed():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    folders = [
        path.parent.relative_to(ROOT) for top in ("lbjc", "runtime") for path in (ROOT / top).rglob("__init__.py")
    ]
    found = {".".join(folder.parts).removeprefix("runtime.") for folder in folders}
    assert set(setup["options"]["packages"].split()) == found | {"lbjc_templates"}
