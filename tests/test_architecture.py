"""The rules of docs/architecture.md."""

import graphlib
import re

import pytest
from support import MOOD, ROOT

import lbj
import lbj._tools
import lbj.data
from lbjc.analysis.scope import _DATA_NAMES

LAYERS = {
    "lbjc": "diagnostics syntax analysis codegen builder inspection report shipping editors cli _api _notebook",
    "lbj": "data _kernels _features _metrics _storage _learners _global_constraints _logic _solving _joint _packages "
    "_encoders _plans _classifiers _aspects _inference _labelling _training _linkage _api linkage rules sklearn text "
    "torch _generated _tools",
}
ONLY_IMPORTERS = {
    "highspy": "lbj._solving.ilp.highs",
    "distributed": "lbjc.builder.cluster",
    "textx": "lbjc.syntax.grammar",
}
# A regular expression, since `ast` cannot read Cython.
IMPORT = re.compile(r"^ *(?:from ([\w.]+) c?import (\([^)]*\)|.*)|c?import ([\w.]+))", re.MULTILINE)


def sources():
    """The text of each module, with that of its stub and its Cython declarations."""
    found = {}
    for path in (path for top in ("lbjc", "runtime") for path in (ROOT / top).rglob("*.p[xy]*")):
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd"):
            name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("runtime.")
            name = name.removesuffix(".__init__")
            found[name] = found.get(name, "") + path.read_text()
    return found


def imports(texts):
    """For each module, those that it imports, in any form and at any depth."""
    graph = {}
    for module, text in texts.items():
        graph[module] = set()
        for origin, names, plain in IMPORT.findall(text):
            origin = f"lbj{origin}".rstrip(".") if origin.startswith(".") else origin
            for name in re.findall(r"\w+", names) or [""]:
                graph[module].add(f"{origin}.{name}" if f"{origin}.{name}" in texts else origin or plain)
    return graph


def faults(texts):
    graph = imports(texts)
    for module, imported in ((module, each) for module, all_imported in graph.items() for each in all_imported):
        (top, part, *_), (other_top, other_part, *_) = ([*name.split("."), ""] for name in (module, imported))
        order = LAYERS[top].split()
        if top == other_top and other_part in order and module not in LAYERS:
            # Modules outside the layers come before them all, but for the compiler's entry point.
            rank = order.index(part) if part in order else len(order) if part == "__main__" else -1
            if order.index(other_part) > rank:
                yield f"{module} imports {imported}, which comes later"
        if top == "lbj" and other_top in ("lbjc", "jinja2"):
            yield f"the runtime's {module} imports {imported}"
        if (
            top == "lbjc"
            and other_top == "lbj"
            and other_part not in ("", "data", "linkage", "rules", "text", "_tools", "_generated")
        ):
            yield f"{module} goes round lbj._tools to {imported}"
        if ONLY_IMPORTERS.get(other_top, module) != module:
            yield f"{module} imports {imported}"
    try:
        # The names of `lbj` and `lbjc` themselves are imported only at their first use.
        graphlib.TopologicalSorter({each: graph[each] - {each} for each in graph if each not in LAYERS}).prepare()
    except graphlib.CycleError as error:
        yield f"a circle of imports: {error.args[1]}"


def test_imports_go_one_way():
    assert list(faults(sources())) == []


@pytest.mark.parametrize(
    ("module", "line", "fault"),
    [
        ("lbjc.syntax.nodes", "from lbjc import cli", "comes later"),
        ("lbj._features.sink", "from lbjc.cli.main import main", "the runtime's"),
        ("lbj._features.names", "from lbj import _inference", "comes later"),
        ("lbj._errors", "    import lbj._logic.formulas", "comes later"),
        ("lbj._features.sink", "from lbj._logic.formulas cimport Formulas", "comes later"),
        ("lbjc.report.page", "from lbj._files import staged", "goes round"),
        ("lbj._solving.exact", "import highspy", "imports highspy"),
        ("lbj._inference.heads", "from lbj._inference import (\n    testing,\n)", "a circle"),
    ],
)
def test_a_wrong_import_is_noticed(module, line, fault):
    texts = sources()
    assert any(fault in each for each in faults({**texts, module: f"{texts[module]}\n{line}\n"}))


def test_a_private_member_is_used_only_in_the_module_that_defines_it():
    """Ruff refuses all such access, and this keeps its exemptions to a module's own names and to textX's."""
    for module, text in sources().items():
        for line in (line for line in text.split("\n") if "noqa: SLF001" in line):
            for name in re.findall(r"\.(_(?!tx_)\w+)", line):
                assert re.search(rf"def {name}\(|\b{name}(?::| =|, )", text), (module, name)


def test_the_public_names_are_the_listed_ones():
    for package in (lbj, lbj.data):
        shown = {name for name in {*dir(package), *vars(package)} if not name.startswith("_")}
        assert shown - {"linkage", "rules", "sklearn", "torch"} == set(package.__all__)
        assert all(getattr(package, name) is not None for name in package.__all__)
    assert set(lbj.data.__all__) == set(_DATA_NAMES)


def test_the_compiler_uses_each_name_of_its_interface_and_none_becomes_public():
    compiler = "".join(text for module, text in sources().items() if module.startswith("lbjc"))
    imported = " ".join(names for origin, names, _ in IMPORT.findall(compiler) if origin == "lbj._tools")
    assert set(re.findall(r"\w+", imported)) == set(lbj._tools.__all__)
    for name in lbj._tools.__all__:
        getattr(lbj._tools, name)
        assert not hasattr(lbj, name)


def test_checking_a_spec_and_calling_a_classifier_load_only_what_they_need(project):
    project.build(MOOD)
    loaded = "; import sys; print([name for name in ('numpy', 'lbj._solving') if name in sys.modules])"
    assert project.python("-c", "from lbjc.cli.main import main; main(['check', 'spec.lbj'])" + loaded).out == "[]\n"
    assert project.python("-c", "from spec_lbj import Mood; Mood(['a'])" + loaded).out == "['numpy']\n"


def test_declarations_show_only_the_members_that_the_manual_describes(project):
    spec = project.build(
        MOOD
        + "    inference Rules head tuple x { subjectto { out Mood(x); } }\n"
        + "    discrete Best(tuple x) <- Rules(Mood)"
    )
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    for each in (spec.Words, spec.Mood, spec.Best, spec.Rules, spec.Rules.problem(["a"]), spec.Rules.solve(["a"])):
        assert [name for name in dir(each) if not name.startswith("_") and f".{name}" not in manual] == []
