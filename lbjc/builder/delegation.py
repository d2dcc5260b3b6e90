"""Running a step of the user's code, or a part of one, in another process. That loads the spec for itself."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lbj._tools import Content, Progress, record
from lbjc.builder.events import Item, Outcome, Request, Step
from lbjc.builder.project import Project
from lbjc.builder.steps.parts import free_imports
from lbjc.builder.steps.schedule import steps_of
from lbjc.builder.steps.session import Delegate, Part, PlannedStep, Session, StepRun, Workers
from lbjc.builder.steps.testing import tests_of
from lbjc.builder.workers import Pool, Task, pack
from lbjc.diagnostics.diagnostic import Diagnostic


class _SilentObserver:
    def counting(self, title: str, items: Iterable[Item]) -> contextlib.AbstractContextManager[Iterable[Item]]:
        return contextlib.nullcontext(items)

    @contextlib.contextmanager
    def working(self, title: str) -> Iterator[Progress]:
        yield lambda *_: None

    def finished(self, step: Step) -> None: ...

    def waiting(self, reason: str) -> None: ...

    def warn(self, diagnostic: Diagnostic) -> None: ...


class Done(NamedTuple):
    run: StepRun
    # Copies of the fields with these names in the worker's `Inputs`.
    seen: dict[str, str]
    rewritable: list[str]
    written: set[str]


@record
class DelegatedStep:
    request: Request
    shell_folder: Path
    package: str
    name: str
    stage: str
    offered: list[str]
    models: Mapping[str, Mapping[str, bytes]]
    part: Part | None

    def __call__(self, content: Content, progress: Progress) -> Done:
        """A worker serves one build, and keeps the spec loaded from one part of a step to the next."""
        if self.part is None or _kept.get("step") != (key := dataclasses.replace(self, part=None)):
            _loaded.close()
            _kept.clear()
            _kept.update(steps=self._load(), step=self.part and key)
        project, session, steps = _kept["steps"]
        try:
            needed = next(
                session.run(self.name, partial(steps.make, self.part) if self.part else steps.make, self.offered)
            )
        except StopIteration as finished:
            free_imports(finished.value.result)
            return Done(finished.value, project.inputs.seen, project.inputs.rewritable, project.inputs.written)
        finally:
            if self.part is None:
                _loaded.close()
        raise LookupError(f"the build itself must provide the model of {needed}")

    def _load(self) -> tuple[Project, Session, Any]:
        _loaded.enter_context(contextlib.chdir(self.shell_folder))
        project = Project(self.request, _SilentObserver(), Outcome())
        project.load()
        for session in _loaded.enter_context(project.sessions(Workers())):
            session.workspace.models[session.program].update(self.models[session.program.package])
            session.workspace.offer_models(session.program)
            if session.program.package == self.package:
                break
        steps = tests_of(session)[self.name] if self.stage == "test" else steps_of(session)[self.name]
        steps.check()
        return project, session, steps


# A worker's state between parts. `_kept` has the step and its loaded spec, and closing `_loaded` unloads the spec.
_kept: dict[str, Any] = {}
_loaded = contextlib.ExitStack()


def delegate_to(
    pool: Pool,
    request: Request,
    packing: Callable[[DelegatedStep, PlannedStep], tuple[Task[Done], bytes]] | None = None,
) -> Delegate:
    """A `Delegate` that sends steps to `pool`.

    For a cluster, `packing` turns a step into the task and the content to send, and a worker's failure gives a warning.
    """
    shell_folder = Path.cwd()

    def delegate(plan: PlannedStep, part: Part | None) -> Callable[[], StepRun | None]:
        session, workspace, package = plan.session, plan.session.workspace, plan.session.program.package
        models = {program.package: dict(each) for program, each in workspace.models.items()}
        models[package] = {name: model for name, model in models[package].items() if name in plan.models}
        step = DelegatedStep(request, shell_folder, package, plan.name, plan.stage, plan.models, models, part)

        def given_up(reason: object) -> None:
            if packing is not None:
                session.warn_of_setback(session.place_of(plan.name), reason)

        try:
            task, content = (step, b"") if packing is None else packing(step, plan)
            future = pool.submit(pack(task, ()), content)
        except Exception as error:
            return partial(given_up, error)

        def wait() -> StepRun | None:
            try:
                done: Done = future.result()
            except Exception as error:
                given_up(error)
                return None
            # A file may have been edited between this process's look at it and the worker's.
            for key in (key for key, content in done.seen.items() if workspace.inputs.digest(key) != content):
                given_up(f"{key.partition(':')[2]} is not the same there")
                return None
            workspace.inputs.rewritable.extend(done.rewritable)
            workspace.inputs.written |= done.written
            return done.run

        return wait

    return delegate
