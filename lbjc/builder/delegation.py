"""Running a step of the user's code on another core. The worker loads the spec for itself."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from pathlib import Path

from lbj._tools import Progress, record
from lbjc.builder.events import Item, Outcome, Request, Step
from lbjc.builder.project import Project
from lbjc.builder.steps.calibration import CalibrationSteps
from lbjc.builder.steps.schedule import steps_of
from lbjc.builder.steps.session import Plan, StepRun, Workers
from lbjc.builder.steps.testing import tests_of
from lbjc.builder.tracking.inputs import Inputs
from lbjc.builder.workers import Pool, pack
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


@record
class _DelegatedStep:
    request: Request
    shell_folder: Path
    package: str
    name: str
    stage: str
    offered: list[str]
    models: Mapping[str, Mapping[str, bytes]]

    def __call__(self, content: bytes, progress: Progress) -> tuple[StepRun, Inputs]:
        with contextlib.chdir(self.shell_folder):
            project = Project(self.request, _SilentObserver(), Outcome())
            project.load()
            with project.sessions(Workers()) as sessions:
                for session in sessions:
                    session.workspace.models[session.program].update(self.models[session.program.package])
                    session.workspace.offer_models(session.program)
                    if session.program.package == self.package:
                        break
                steps = tests_of(session)[self.name] if self.stage == "test" else steps_of(session)[self.name]
                assert not isinstance(steps, CalibrationSteps), "the build itself calibrates"
                steps.check()
                try:
                    needed = next(session.run(self.name, steps.make, self.offered))
                except StopIteration as finished:
                    return finished.value, project.inputs
                raise LookupError(f"the build itself must provide the model of {needed}")


def delegate_to(pool: Pool, request: Request) -> Callable[[Plan], Callable[[], StepRun | None]]:
    """Whatever goes wrong there, the answer is None, and the build runs the step itself."""
    shell_folder = Path.cwd()

    def delegate(plan: Plan) -> Callable[[], StepRun | None]:
        workspace, package = plan.session.workspace, plan.session.program.package
        models = {program.package: dict(each) for program, each in workspace.models.items()}
        models[package] = {name: model for name, model in models[package].items() if name in plan.models}
        step = _DelegatedStep(request, shell_folder, package, plan.name, plan.stage, plan.models, models)
        try:
            future = pool.submit(pack(step, ()), b"")
        except BrokenExecutor:
            return lambda: None

        def wait() -> StepRun | None:
            try:
                ran, theirs = future.result()
            except Exception:
                return None
            # A file may have been edited between this process's look at it and the worker's.
            if any(workspace.inputs.digest(key) != content for key, content in theirs.seen.items()):
                return None
            workspace.inputs.rewritable.extend(theirs.rewritable)
            workspace.inputs.written |= theirs.written
            result: StepRun = ran
            return result

        return wait

    return delegate
