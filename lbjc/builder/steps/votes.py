"""What the build says of a classifier's voters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from lbj._tools import printable
from lbjc.builder.steps.session import Session
from lbjc.diagnostics.catalogue import Problem
from lbjc.diagnostics.source import Span

_FIELDS = ("name", "votes", "coverage", "conflicts", "accuracy")


def review_votes(session: Session, fallback: Span, voters: Mapping[str, Sequence[Sequence[Any]]]) -> None:
    """Report the voters' figures from extraction. Warnings about another spec's classifier point at `fallback`."""
    for name, summaries in voters.items():
        own, rows = session.program.classifiers.get(name), []
        for voter, place, *figures in summaries:
            rows.append(dict(zip(_FIELDS, [voter, *figures], strict=True)))
            if not rows[-1]["votes"]:
                span = own.voters[place].span if own and own.voters else fallback
                session.warn(Problem.SILENT_VOTER.at(span, voter="this voter" if "#" in voter else voter, name=name))
        session.voted.add(name)
        if session.outcome.voters.get(name) != rows:
            session.outcome.voters[name] = rows
            session.outcome.reports.append(_table(name, rows))


def _table(name: str, rows: Sequence[Mapping[str, Any]]) -> str:
    names = [printable(each["name"]) for each in rows]
    width = max(len("voter"), *map(len, names))
    lines = [f"{name}: votes", f"{'voter':<{width}}  coverage  conflicts  estimated accuracy"]
    for voter, row in zip(names, rows, strict=True):
        accuracy = "-" if row["accuracy"] is None else f"{row['accuracy']:.4f}"
        lines.append(f"{voter:<{width}}  {row['coverage']:8.4f}  {row['conflicts']:9.4f}  {accuracy:>18}")
    return "\n".join(lines)
