"""The module-level names of a spec."""

from __future__ import annotations

import ast
import builtins
import itertools
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeAlias

import lbj
from lbjc.analysis import library
from lbjc.analysis.program import Program, Use
from lbjc.diagnostics.catalogue import Problem, suggestion
from lbjc.diagnostics.diagnostic import Diagnostic
from lbjc.diagnostics.source import Span
from lbjc.syntax import nodes
from lbjc.syntax.packages import OWN_PACKAGES, default_package, named_package
from lbjc.syntax.python import Code
from lbjc.syntax.reader import is_usable

Report: TypeAlias = Callable[[Diagnostic], None]

# In scope without an import: the learners, solvers, metrics and normalizers of `lbj`, and a few more.
_TO_IMPORT = (
    "FOLD Feature Features Infeasible JointLearner LabelScore Learner NotTrained Report Solution Vector "
    "clear_caches data load text"
)
LIBRARY_NAMES = frozenset(name for name in lbj.__all__ if not name.endswith("Error")) - {*_TO_IMPORT.split()}
IMPLICIT_NAMES = LIBRARY_NAMES | {"Path", "true", "false"}

_PYTHON_NAMES = frozenset(dir(builtins)) | {"__file__", "__builtins__", "__path__", "__class__"}
_READERS = ("arff", "columns", "conllu", "csv", "excel", "fasttext", "folders", "json", "jsonl", "libsvm", "spans")
_DATA_CLASSES = ("Document", "Example", "Pair", "Row", "Sentence", "Span", "Token")
_DATA_NAMES = (*_DATA_CLASSES, "pairs", "parts", "read_parquet", "tokens", *(f"read_{each}" for each in _READERS))
# Each suggestion reads every name, so a spec that is all faults would take quadratic time.
_MOST_SUGGESTIONS = 30
_HINTS = {
    "null": "bodies are Python: write `None`",
    "Perceptron": "did you mean `MulticlassPerceptron`?",
    "lbj": "add `import lbj`",
    "JointLearner": "add `from lbj import JointLearner`",
    "sense": "`sense` starts a statement in a classifier's body, and takes a feature's name",
    **{name: f"add `from lbj.data import {name}`" for name in _DATA_NAMES},
    **{name: f"add `from {module} import {name}`" for name, module in library.MODULE_OF.items()},
}


def _imports(spec: nodes.Spec) -> Iterator[tuple[ast.Import | ast.ImportFrom, Code]]:
    for item in spec.items:
        if isinstance(item, nodes.Import | nodes.PythonBlock):
            for node in item.code.walk():
                if isinstance(node, ast.Import | ast.ImportFrom):
                    yield node, item.code


def imported_modules(spec: nodes.Spec) -> Iterator[tuple[str, Span]]:
    for node, code in _imports(spec):
        modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module or ""]
        yield from ((module, code.span_of(node)) for module in modules)


class Scope:
    def __init__(self, spec: nodes.Spec, specs: Mapping[str, Program | None], report: Report) -> None:
        """`specs` has the imported specs by package, with None for those that could not be read."""
        self.report = report
        self.names: dict[str, Span] = {}
        self.classifiers: dict[str, nodes.Classifier] = {}
        self.rules: dict[str, nodes.Invocable] = {}
        self.imported: dict[str, tuple[Program, str]] = {}
        # The classifiers and the rules of `lbj.text`, by the names that the spec has for them.
        self.library: dict[str, str] = {}
        self.library_rules: dict[str, str] = {}
        self.implicit_names: set[str] = set()
        # While a penalty's features are checked, the variables of its rule. Reading one has a message of its own.
        self.enclosing_names: Collection[str] = ()
        self._spec, self._specs = spec, specs
        # Names whose meaning a reported fault has hidden.
        self._unknowable: set[str] = set()
        # Whether a star import, or invalid Python, may define names that are not known here.
        self.is_open = False
        # For each name, its offset in the last item that binds it.
        self._last_bound: dict[str, int] = {}
        self._suggestions = 0
        self._declare_all()
        for node, code in _imports(spec):
            self._import(node, code)

    def _declare_all(self) -> None:
        declared: set[str] = set()
        for item in self._spec.items:
            if isinstance(item, nodes.Import | nodes.PythonBlock):
                self.is_open |= not item.code.is_valid
                spans = _binding_spans(item.code)
                for name in sorted(item.code.binds):
                    self._declare(name, span := spans.get(name, item.code.span), clashes=name in declared)
                    self._last_bound[name] = span.start
            elif not isinstance(item, nodes.Package):
                name = item.name.text
                if not is_usable(name):
                    self.report(Problem.RESERVED_NAME.at(item.name.span, name=name))
                self._declare(name, item.name.span, clashes=name in self.names)
                declared.add(name)
                self._last_bound[name] = item.name.span.start
                if isinstance(item, nodes.Classifier):
                    self.classifiers.setdefault(name, item)
                elif isinstance(item, nodes.Invocable):
                    self.rules.setdefault(name, item)

    def _declare(self, name: str, span: Span, *, clashes: bool) -> None:
        if clashes:
            self.report(Problem.DUPLICATE_NAME.at(span, name=name, line=self.names[name].line))
        self.names.setdefault(name, span)

    def _import(self, node: ast.Import | ast.ImportFrom, code: Code) -> None:
        if isinstance(node, ast.ImportFrom) and node.level:
            self.report(Problem.RELATIVE_IMPORT.at(code.span_of(node)))
        for alias in node.names:
            module = alias.name if isinstance(node, ast.Import) else node.module or ""
            program, bound = self._specs.get(module), alias.asname or alias.name
            if program is None and module in ("lbj", *library.MODULES):
                self._import_library(node, alias, code)
            elif program is None:
                self.is_open |= alias.name == "*"
                self._unknowable.update([bound] if module in self._specs else [])
            elif isinstance(node, ast.Import):
                self._import_declarations(program, {f"{bound}.{name}": name for name in program.names})
            elif alias.name == "*":
                public = sorted(name for name in program.names if not name.startswith("_"))
                self.names |= {name: code.span_of(alias) for name in public if name not in self.names}
                self._import_declarations(program, {name: name for name in public})
            elif alias.name in program.names:
                self._import_declarations(program, {bound: alias.name})
            else:
                hint, spec = self.suggestion(alias.name, program.names), program.source.path.name
                self.report(Problem.NOT_IN_SPEC.at(code.span_of(alias), spec=spec, name=alias.name, hint=hint))
                self._unknowable.add(bound)

    def _import_library(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, code: Code) -> None:
        whole = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
        bound = alias.asname or alias.name
        for name, module in sorted(library.MODULE_OF.items()):
            full = f"{module}.{name}"
            if whole == f"{module}.*":
                self.names.setdefault(name, code.span_of(alias))
                spelled = name
            elif f"{full}.".startswith(f"{whole}."):
                spelled = bound + full.removeprefix(whole)
            else:
                continue
            # The spec's own name wins if it is bound after the import.
            if self._last_bound.get(spelled, 0) <= code.span_of(alias).end:
                self._note_library(spelled, name)
        self.is_open |= whole == "lbj.*"
        source = whole.rpartition(".")[0]
        if (names := library.MODULES.get(source)) and alias.name not in (*names, "*"):
            hint = _HINTS[alias.name] if alias.name in library.NAMES else self.suggestion(alias.name, names)
            hint = hint or f"it has {', '.join(sorted(names))}"
            self.report(Problem.NOT_IN_SPEC.at(code.span_of(alias), spec=source, name=alias.name, hint=hint))
            self._unknowable.add(bound)

    def _note_library(self, spelled: str, name: str) -> None:
        if (
            name in (*library.CLASSIFIERS, *library.RULES)
            and spelled not in self.classifiers
            and spelled not in self.rules
        ):
            (self.library if name in library.CLASSIFIERS else self.library_rules)[spelled] = name
            self.imported.pop(spelled, None)

    def _import_declarations(self, program: Program, names: Mapping[str, str]) -> None:
        for here, there in names.items():
            self._note_library(here, program.library.get(there) or program.library_rules.get(there, ""))
            origin = (
                (program, there)
                if there in program.classifiers or there in program.rules
                else program.imported.get(there)
            )
            if origin is not None and here not in self.classifiers and here not in self.rules:
                self.imported[here] = origin
                self.library.pop(here, None)
                self.library_rules.pop(here, None)

    def package(self) -> str:
        named = [item.name for item in self._spec.items if isinstance(item, nodes.Package)]
        for repeat in named[1:]:
            self.report(Problem.REPEATED_CLAUSE.at(repeat.span, clause="package"))
        if not named:
            return default_package(self._spec.source.path)
        name = named[0].text
        if not is_usable(name):
            self.report(Problem.RESERVED_NAME.at(named[0].span, name=name))
        elif name in sys.stdlib_module_names or name in (*OWN_PACKAGES, "numpy"):
            self.report(Problem.BAD_PACKAGE_NAME.at(named[0].span, name=name, reason="it would hide that module"))
        elif named_package(self._spec.source.text) != name:
            reason, hint = "other specs could not find it", f"put `package {name}` on a line of its own, at the top"
            self.report(Problem.BAD_PACKAGE_NAME.at(named[0].span, name=name, reason=reason, hint=hint))
        return name

    def find_classifier(self, name: str, span: Span) -> Use | None:
        if (declared := self.classifiers.get(name)) is not None:
            is_scored = isinstance(declared.expression, nodes.Learn | nodes.Scores)
            return Use(name, declared.returns, span, None, is_scored and declared.returns.kind is nodes.Kind.DISCRETE)
        program, there = self.imported.get(name, (None, ""))
        if program is not None and (imported := program.classifiers.get(there)) is not None:
            return Use(name, imported.returns, span, (program, there), imported.is_variable)
        return None

    def has_variables(self, name: str) -> bool:
        use = self.find_classifier(name, self._spec.source.whole_file)
        return use is not None and use.is_variable

    def find_rules(self, name: str) -> nodes.Invocable | None:
        program, there = self.imported.get(name, (None, ""))
        return program.rules[there].declaration if program and there in program.rules else self.rules.get(name)

    def from_library(self, name: str) -> str | None:
        """What a name was imported as from `lbj`: a name there, or "" for the module itself."""
        for node, _ in _imports(self._spec):
            for alias in (each for each in node.names if (each.asname or each.name) == name):
                if isinstance(node, ast.Import):
                    return "" if alias.name == "lbj" else None
                return alias.name if node.module == "lbj" else None
        return None

    def is_unknowable(self, name: str) -> bool:
        return name.partition(".")[0] in self._unknowable

    def definition_named(self, name: str) -> ast.ClassDef | ast.FunctionDef | None:
        return self._definitions.get(name)

    def may_be_data(self, name: str) -> bool:
        """Whether a module-level name may hold plain values, such as a list of labels."""
        program, there = self.imported.get(name, (None, ""))
        return name not in self._definitions and name not in self._tables and not (program and there in program.tables)

    @cached_property
    def _tables(self) -> set[str]:
        return {item.name.text for item in self._spec.items if isinstance(item, nodes.Table)}

    @cached_property
    def _definitions(self) -> dict[str, ast.ClassDef | ast.FunctionDef]:
        blocks = (item.code for item in self._spec.items if isinstance(item, nodes.PythonBlock))
        found = (
            node for code in blocks for node in code.statements if isinstance(node, ast.ClassDef | ast.FunctionDef)
        )
        return {node.name: node for node in reversed(list(found))}

    def suggestion(self, word: str, *candidates: Iterable[str]) -> str | None:
        """A hint that names another of the candidates, for the first few faults of a spec."""
        self._suggestions += 1
        others = (each for each in itertools.chain(*candidates) if each != word)
        return suggestion(word, others) if self._suggestions <= _MOST_SUGGESTIONS else None

    def classifier(self, name: nodes.Name) -> Use | None:
        """Like `find_classifier`, for a name that must be one."""
        use = self.find_classifier(name.text, name.span)
        if use is None and not self.is_unknowable(name.text):
            hint = _HINTS[name.text] if name.text in library.NAMES - self.names.keys() else None
            hint = hint or self.suggestion(name.text, self.classifiers, self.imported, self.library)
            self.report(Problem.NOT_A_CLASSIFIER.at(name.span, name=name.text, hint=hint))
        return use

    def undefined_in(self, code: Code) -> list[str]:
        """The names that `code` reads and nothing defines. It notes those that need an implicit import."""
        self.implicit_names |= {name for name in IMPLICIT_NAMES & code.spelled if name not in self.names}
        known = (self.names, code.binds, self.enclosing_names, IMPLICIT_NAMES, _PYTHON_NAMES)
        return [name for name in code.reads if not any(name in names for names in known)]

    def check_reads(self, code: Code, problem: Problem = Problem.UNDEFINED_NAME) -> bool:
        """Whether all the names that `code` reads are defined. The others are reported."""
        undefined = self.undefined_in(code)
        for name in [] if self.is_open else undefined:
            self.report(problem.at(code.reads[name], name=name, hint=self._hint(name, code)))
        return self.is_open or not undefined

    def _hint(self, name: str, code: Code) -> str | None:
        span = code.reads[name]
        if span.source.text.find("//", max(code.span.start, span.start - span.column + 1), span.start) >= 0:
            return "inside Python code, `//` divides; a comment starts with `#`"
        if span.source.text[max(0, span.start - 20) : span.start].rstrip().endswith(("::", "!:", " has")):
            return f'for a label, write "{name}", in quotes'
        if name in sys.stdlib_module_names and span.source.text.startswith(".", span.end):
            return f"add `import {name}`"
        candidates = self.names, code.spelled, code.variables, IMPLICIT_NAMES, _PYTHON_NAMES
        return _HINTS.get(name) or self.suggestion(name, *candidates)


def _binding_spans(code: Code) -> dict[str, Span]:
    spans: dict[str, Span] = {}
    for node in code.walk():
        for name in (getattr(node, field, None) for field in ("id", "asname", "name")):
            if name in code.binds and name not in spans and not isinstance(getattr(node, "ctx", None), ast.Load):
                spans[name] = code.span_of(node)
    return spans
