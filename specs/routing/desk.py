"""A help desk's tickets, by day."""

from dataclasses import dataclass, field

from lbj.data import read_csv


@dataclass(eq=False)
class Day:
    name: str
    tickets: list["Ticket"] = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Ticket:
    day: Day
    text: str
    hours: float
    is_urgent: bool
    # Who handled it, if that is known.
    agent: str | None = None


def read_days(path):
    days = {}
    for row in read_csv(path):
        day = days.setdefault(row["day"], Day(row["day"]))
        day.tickets.append(Ticket(day, row["text"], row.number("hours"), row["urgent"] == "yes", row["agent"] or None))
    return list(days.values())
