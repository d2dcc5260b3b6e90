"""The commands. Each one's docstring is its help."""

from __future__ import annotations

import gc
import importlib.util
import json
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path

from lbjc.builder.events import Outcome, Request, Step
from lbjc.builder.tracking import shortcut
from lbjc.cli.terminal import Terminal, output_to_stderr, show_diagnostics
from lbjc.diagnostics.render import inert


def build(options: Namespace) -> None:
    """Compile a spec, train what is stale, and report."""
    request = Request(
        options.spec,
        dict(options.defines),
        options.output,
        not options.no_train,
        options.force,
        options.dry_run,
        options.jobs,
        options.scheduler,
    )
    terminal, outcome = Terminal(show_steps=not options.json), options.outcome
    if request.force or not request.runs_steps or not shortcut.replay(request, terminal, outcome):
        # What these imports make lasts as long as the process, so the collector need never visit it.
        gc.disable()
        import lbj._generated  # noqa: F401
        from lbjc.builder.build import build

        gc.freeze()
        # Kept data is millions of objects, too many to visit often. Streamed sentences are cycles, to be freed soon.
        gc.set_threshold(10_000, 50, 100)
        gc.enable()
        with output_to_stderr() if options.json else nullcontext():
            build(request, terminal, outcome)
    if options.json:
        keys = "tests", "statements", "tuning", "voters", "overlap"
        more = {key: value for key in keys if (value := getattr(outcome, key))}
        print(json.dumps({"steps": list(map(_step_json, outcome.steps)), "metrics": outcome.metrics, **more}))
    elif not request.dry_run:
        print(*(f"\n{report}\n" for report in outcome.reports), sep="", end="\n" if outcome.reports else "")
        for folder in outcome.packages:
            print(f"Built {_near(Path(folder))}")


def watch(options: Namespace) -> None:
    """Build again whenever something that the build read changes."""
    from lbjc.cli.watch import watch

    flags = {
        "--no-train": options.no_train,
        "--json": options.json,
        "--dry-run": options.dry_run,
        f"-j{options.jobs}": True,
        f"--scheduler={options.scheduler}": options.scheduler,
        f"-o{options.output}": options.output,
    }
    arguments = [
        *(flag for flag, is_given in flags.items() if is_given),
        *(f"-D{name}={value}" for name, value in options.defines),
    ]
    watch(options.spec, [*arguments, "--", str(options.spec)], poll=options.poll, force=options.force)


def check(options: Namespace) -> None:
    """Report all of a spec's static errors, without running any of its code."""
    from lbjc.analysis.loader import load

    _, warnings = load(options.spec)
    show_diagnostics(warnings)


def graph(options: Namespace) -> None:
    """Show what each declaration uses, and which steps are stale."""
    from lbjc.builder.build import build
    from lbjc.cli import graphs

    outcome = Outcome()
    with output_to_stderr():
        program = build(
            Request(options.spec, dict(options.defines), options.output, dry_run=True),
            Terminal(show_steps=False),
            outcome,
        )
    for line in (graphs.as_graphviz if options.format == "dot" else graphs.as_text)(program, outcome.steps):
        print(line)


def clean(options: Namespace) -> None:
    """Remove the package and the cache that lbjc wrote for a spec, and nothing else."""
    from lbjc.builder.cleaning import clean

    for folder in clean(options.spec, options.output, Terminal(show_steps=False)):
        print(f"Cleaned {_near(folder)}")


def init(options: Namespace) -> None:
    """Write a small working project to start from."""
    import shlex

    from lbjc.cli import starter

    starter.write_project(options.folder, options.template)
    print(f"Wrote a project. Next:\n\n    cd {inert(shlex.quote(str(options.folder)))}")
    print(f"    lbjc build {options.template}.lbj\n    python app.py")


def lsp(options: Namespace) -> None:
    """Serve an editor, by the Language Server Protocol on standard input and output."""
    if importlib.util.find_spec("pygls") is None:
        raise SystemExit("lbjc: the language server needs pygls. Install it: pip install pygls")
    from lbjc.editors.server import serve

    serve()


def _near(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _step_json(step: Step) -> dict[str, object]:
    stale = {"stale": True} if step.is_stale else {}
    return {
        "name": step.name,
        "stage": step.stage,
        "ran": step.ran,
        "reason": step.reason,
        "seconds": round(step.seconds, 3),
        **stale,
    }
