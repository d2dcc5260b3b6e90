"""Running a step of the user's code on another core. The worker loads the spec for itself."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path

from lbj._learners.base import Progress
from lbjc.builder.events import Item, Outcome, Request, Step
from lbjc.builder.inputs import Inputs
from lbjc.builder.project import Project
from lbjc.builder.schedule import steps_of
from lbjc.builder.session import Plan, Ran, Workers
from lbjc.builder.testing import tests_of
from lbjc.diagnostics.diagnostic import Diagnostic
from lbjc.training.workers import Pool, pack


class _Silence:
    def counting(self, title: str, items: Iterable[Item]) -> contextlib.AbstractContextManager[Iterable[Item]]:
        return contextlib.nullcontext(items)

    @contextlib.contextmanager
    def working(self, title: str) -> Iterator[Progress]:
        yield lambda share: None

    def finished(self, step: Step) -> None: ...

    def waiting(self, reason: str) -> None: ...

    def warn(self, diagnostic: Diagnostic) -> None: ...


@dataclass(frozen=True)
class _Errand:
    request: Request
    shell_folder: Path
    package: str
    name: str
    stage: str
    offered: list[str]
    models: Mapping[str, Mapping[str, bytes]]

    def __call__(self, content: bytes, progress: Progress) -> tuple[Ran, Inputs]:
        with contextlib.chdir(self.shell_folder):
            project = Project(self.request, _Silence(), Outcome())
            project.load()
            with project.sessions(Workers()) as sessions:
                for session in sessions:
                    session.workspace.models[session.program].update(self.models[session.program.package])
                    session.workspace.offer_models(session.program)
                    if session.program.package == self.package:
                        break
                # A model that is not here yet is for the build itself to see to.
                session.ensure = lambda name: [name]
                if self.stage == "test":
                    return session.run(tests_of(session)[self.name].make, self.offered), project.inputs
                steps = steps_of(session)[self.name]
                steps.check()
                return session.run(steps.make, self.offered), project.inputs


def delegate_to(pool: Pool, request: Request) -> Callable[[Plan], Callable[[], Ran | None]]:
    """Whatever goes wrong there, the answer is None, and the build runs the step itself."""
    shell_folder = Path.cwd()

    def delegate(plan: Plan) -> Callable[[], Ran | None]:
        workspace, package = plan.session.workspace, plan.session.program.package
        models = {program.package: dict(each) for program, each in workspace.models.items()}
        models[package] = {name: model for name, model in models[package].items() if name in plan.models}
        errand = _Errand(request, shell_folder, package, plan.name, plan.stage, plan.models, models)
        try:
            future = pool.submit(pack(errand, ()), b"")
        except BrokenExecutor:
            return lambda: None

        def wait() -> Ran | None:
            try:
                ran, theirs = future.result()
            except Exception:
                return None
            # A file may have been edited between this process's look at it and the worker's.
            if any(workspace.inputs.digest(key) != content for key, content in theirs.seen.items()):
                return None
            workspace.inputs.rewritable.extend(theirs.rewritable)
            result: Ran = ran
            return result

        return wait

    return delegate
