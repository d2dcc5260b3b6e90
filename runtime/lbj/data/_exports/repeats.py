"""One task for each text, where a tool writes a record for each annotation of it."""

import dataclasses
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from lbj.data._exports.tasks import Link, Mark, Task

_Labels = dict[str | None, set[str | None]]


def without_repeats(tasks: Iterable[Task]) -> Iterator[Task]:
    """One task for each text, at its first record. Once a record could be repeated, the rest wait for the end."""
    groups: dict[Hashable, list[Task]] = {}
    labels: _Labels = defaultdict(set)
    link_labels: _Labels = defaultdict(set)
    for task in tasks:
        if task.identity is None and not groups:
            yield task
            continue
        groups.setdefault(object() if task.identity is None else (task.identity, task.text), []).append(task)
        if not task.is_partial:
            labels[task.session].update(mark.label for mark in task.marks)
            link_labels[task.session].update(link.label for link in task.links)
    for group in groups.values():
        yield group[0] if len(group) == 1 else _merged(group, labels, link_labels)


def _merged(group: list[Task], labels: _Labels, link_labels: _Labels) -> Task:
    """The latest annotation. In Prodigy, an earlier session still decides the labels that no later one ever used."""
    annotations = sorted((task for task in group if task.is_done or task.marks), key=operator.attrgetter("order"))
    if not annotations:
        return next((task for task in group if task.is_done is None), group[0])
    latest = annotations[-1]
    if latest.session is None:
        return dataclasses.replace(latest, has_other_annotations=latest.has_other_annotations or len(annotations) > 1)
    marks: list[Mark] = []
    decided: set[str | None] = set()
    links: list[Link] = []
    decided_links: set[str | None] = set()
    is_combined = is_overruled = False
    for task in reversed(annotations):
        kept = [mark for mark in task.marks if mark.label not in decided]
        marks += kept
        links += [link for link in task.links if link.label not in decided_links]
        decided_links |= link_labels[task.session]
        if task is not latest:
            is_combined |= bool(kept)
            is_overruled |= not kept or len(kept) < len(task.marks)
        if not task.is_partial:
            decided |= labels[task.session]
    is_partial = all(task.is_partial for task in annotations)
    return dataclasses.replace(
        latest,
        marks=marks,
        links=links,
        is_combined=is_combined,
        has_other_annotations=is_overruled,
        is_partial=is_partial,
    )
