"""Trying a wheel away from its project."""

from __future__ import annotations

import contextlib
import importlib
import io
import itertools
import math
import os
import pickle
import subprocess
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from lbj import FOLD, clear_caches
from lbj._tools import BUNDLED, BY_IMPORT, InferenceCore, Scorer, core_of
from lbjc.builder.tracking.modules import is_library
from lbjc.children import Child

if TYPE_CHECKING:
    from lbjc.inspection.built import Built
    from lbjc.shipping.contents import Contents

# Each declaration is tried on this many objects, or on as many as it answers in this time.
_SAMPLE_SIZE, _SECONDS = 20, 5
# Sets are ordered differently in each process, and so sums of single-precision floats are too.
_TOLERANCE = 1e-3


class Result(NamedTuple):
    # The declarations that answered as the built package does, and those that did not.
    same: Sequence[str] = ()
    different: Sequence[str] = ()
    # The top-level modules that were imported by then.
    modules: Sequence[str] = ()
    # What it was doing, what was raised, and where.
    failure: Sequence[str] = ()
    # The declarations whose answers differed, but which vary from call to call in the built package too.
    unsteady: Sequence[str] = ()


def tried(built: Built, contents: Contents, scratch: Path) -> Result:
    """Lays out the wheel's files as pip would. There another process loads its models, and answers for some objects."""
    site = scratch / "site"
    for name, content in contents.files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(content)
    omitted = {each.text for each in contents.omitted_names if each.module == contents.name}
    declarations = {name: each for name, each in built.declarations.items() if name not in omitted}
    objects = {name: found for name, each in declarations.items() if (found := _objects(built, each))}
    samples = {
        name: (pickled, _answers(built, declarations[name], each))
        for name, each in objects.items()
        if (pickled := _pickled(each, contents))
    }
    with (scratch / "errors").open("w+b") as errors:
        child = Child(f"{__name__}:_run", scratch, cwd=site, stdout=subprocess.DEVNULL, stderr=errors)
        child.call(contents.name, contents.bundled, str(built.spec_folder), samples)
        result: Result | None = child.result()
        if result is None:
            errors.seek(0)
            last = errors.read().decode(errors="replace").strip().splitlines()[-1:]
            return Result(failure=["running", f"the process ended with status {child.process.returncode}", *last])
    unsteady = [
        name for name in result.different if _is_unsteady(built, declarations[name], objects[name], samples[name][1])
    ]
    return result._replace(different=[name for name in result.different if name not in unsteady], unsteady=unsteady)


def _objects(built: Built, declared: Any) -> list[Any]:
    if not (declared.clauses.test_on or declared.clauses.train_on):
        return []
    # The data need not be here any more, and then only the loading is tried.
    with built.in_spec_folder(), contextlib.suppress(Exception):
        given = declared.objects("testFrom" if declared.clauses.test_on else "from")
        return list(itertools.islice((each for each in given if each is not FOLD), _SAMPLE_SIZE))
    return []


def _pickled(objects: list[Any], contents: Contents) -> bytes | None:
    """The pickled objects, or None if they cannot be pickled.

    Classes that the wheel leaves out are pickled by value.
    """
    values = [vars(sys.modules[each.module]).get(each.text) for each in contents.omitted_names]
    with contextlib.ExitStack() as undo, contextlib.suppress(Exception):
        for module in filter(None, map(sys.modules.get, contents.omitted_modules)):
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        specs = {each.module for each in contents.packages}
        for kind in {each for each in values if isinstance(each, type) and each.__module__ in specs}:
            undo.callback(setattr, kind, "__module__", kind.__module__)
            # cloudpickle sends the classes of this module whole, and not by name.
            kind.__module__ = "__main__"
        return bytes(cloudpickle.dumps(objects))
    return None


def _answers(built: Built, declared: Any, objects: list[Any]) -> list[list[Any]]:
    answers: list[list[Any]] = []
    deadline = time.monotonic() + _SECONDS
    with built.in_spec_folder(), built.reported():
        for item in itertools.takewhile(lambda _: not answers or time.monotonic() < deadline, objects):
            answers.append(_answer(declared, item))
    return answers


def _is_unsteady(built: Built, declared: Any, objects: list[Any], earlier: list[list[Any]]) -> bool:
    """Whether the built package disagrees with itself, as it does if a feature reads the clock or draws at random."""
    clear_caches()
    again = _answers(built, declared, objects[: len(earlier)])
    return _agree(again, earlier[: len(again)]) is False


def _answer(declared: Any, item: Any) -> list[Any]:
    """The answer to compare. Scores are preferred, since they show a lost feature that the best label would hide."""
    if isinstance(declared, InferenceCore):
        if declared.built_in_solver.time_limit is None:
            return [declared.solve(item, on_infeasible="relax").objective]
        # `solve` would count loading the models against the time limit. An answer that the limit cut short may differ
        # for that reason alone, so it is not compared.
        solution = declared.answer(declared.grounded(item), "relax")
        return [solution.objective] if solution.optimal else []
    if isinstance(declared, Scorer) and declared.has_variables:
        return list(declared.scores(item).values())
    return [declared.compute(item)]


def _agree(firsts: list[list[Any]], seconds: list[list[Any]]) -> bool | None:
    """Whether two lists of answers agree, or None if there is nothing to compare."""

    def is_same(one: Any, other: Any) -> bool:
        if isinstance(one, float) and isinstance(other, float):
            return math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        return bool(one == other)

    pairs = [(one, other) for one, other in zip(firsts, seconds, strict=True) if one and other]
    return all(len(one) == len(other) and all(map(is_same, one, other)) for one, other in pairs) if pairs else None


def _run(main: str, bundled: Sequence[str], project: str, samples: dict[str, tuple[bytes, list[Any]]]) -> Result:
    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            is_moved = module.partition(".")[0] in bundled
            return super().find_class(f"{main}.{BUNDLED}.{module}" if is_moved else module, name)

    site = Path.cwd()

    def refuse_the_project(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | Path):
            path = Path(os.path.realpath(arguments[0]))
            if path.is_relative_to(project) and not path.is_relative_to(site) and not is_library(str(path)):
                raise FileNotFoundError(f"{path} is not in the wheel")

    sys.path[:] = [str(site), *filter(is_library, sys.path)]
    sys.dont_write_bytecode = True
    sys.addaudithook(refuse_the_project)
    doing, agreed = "being imported", {}
    try:
        module = importlib.import_module(main)
        for each in [each for package in list(BY_IMPORT.packages.values()) for each in package.declarations.values()]:
            if each.name in each.package.models:
                doing = f"loading {each.name}"
                each.store.load()
        for name, (objects, expected) in samples.items():
            doing = f"calling {name}"
            declared = core_of(getattr(module, name))
            try:
                given = Unpickler(io.BytesIO(objects)).load()
            except (ImportError, AttributeError):
                continue  # These objects need code that only the build has, which is no fault of the wheel.
            agreed[name] = _agree([_answer(declared, each) for each in given[: len(expected)]], expected)
    except Exception as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename.startswith(str(site))]
        told = [
            doing,
            f"{type(error).__name__}: {error}",
            *(f"in {Path(f.filename).name}: {f.line}" for f in frames[-1:]),
        ]
        return Result(failure=[each.replace(f"{site}{os.sep}", "") for each in told])
    same, different = ([name for name in agreed if agreed[name] is wanted] for wanted in (True, False))
    return Result(same, different, [name for name in sys.modules if "." not in name])
