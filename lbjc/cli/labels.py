"""The commands that help to get labels right. Each one's docstring is its help."""

from __future__ import annotations

import json
from argparse import Namespace

from lbjc.cli.inspecting import opened_package
from lbjc.cli.terminal import Terminal
from lbjc.diagnostics.render import inert


def audit(options: Namespace) -> None:
    """List the training labels that are likeliest to be wrong, worst first."""
    from lbjc.inspection.audit import suspects, trainer_of
    from lbjc.inspection.wording import answer_text

    with opened_package(options) as (built, results):
        declared = built.find(
            options.name, "classifier or inference that learns from labels", lambda each: bool(trainer_of(each))
        )
        with built.in_spec_folder(), built.reported():
            found = suspects(built, declared, Terminal(show_steps=False), writes_cache=True)
        for each in found[: options.top]:
            if options.json:
                print(json.dumps(each), file=results)
                continue
            owner = f"{each['classifier']} of " if "classifier" in each else ""
            labels = f"labelled {answer_text(each['gold'])}, predicted {answer_text(each['predicted'])}"
            reason = (
                f"it breaks {each['rule']}" if "rule" in each else f"{each['confidence']:.4f} sure that it is wrong"
            )
            print(
                inert(f"{each['index']}: {owner}{each['object']}"),
                inert(f"    {labels}; {reason}"),
                sep="\n",
                file=results,
            )
        if not options.json:
            shown = f"These are the worst {min(options.top, len(found)):,} of {len(found):,} doubtful labels."
            print(shown if found else "No label is in doubt.", file=results)


def suggest(options: Namespace) -> None:
    """Print the objects that are most worth labelling next, as lines of JSON."""
    from lbjc.inspection.suggestions import suggestions

    with opened_package(options) as (built, results):
        for each in suggestions(built, options.name, options.objects, options.top, Terminal(show_steps=False)):
            print(json.dumps(each), file=results)


def compare(options: Namespace) -> None:
    """Count the test answers that the built package fixes and breaks, against an older one."""
    from lbjc.inspection.comparison import comparisons

    with opened_package(options) as (built, results):
        found = comparisons(built, options.old, options.name, Terminal(show_steps=False))
        if options.json:
            print(json.dumps({name: each._asdict() for name, each in found.items()}), file=results)
            return
        for name, each in found.items():
            counts = f"{each.fixed:,} fixed and {each.broken:,} broken, of {each.answers:,}"
            print(inert(f"{name}: {counts}; p = {each.p:.3g}"), file=results)
