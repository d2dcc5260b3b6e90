"""Prints the plan for each day of a file."""

import sys

from desk import read_days
from routing_lbj import RATES, TEST, Agent, Routing

for day in read_days(sys.argv[1] if sys.argv[1:] else TEST):
    plan = Routing.solve(day)
    print(f"{day.name}: costs {sum(RATES[plan[Agent, t]] * t.hours for t in day.tickets):.2f}")
    for t in day.tickets:
        moved = "" if plan[Agent, t] == Agent(t) else f"  (moved from {Agent(t)})"
        print(f"  {plan[Agent, t]:<11}{t.hours:>5} h  {t.text}{moved}")
    for statement in plan.violated:
        print(f"  Overtime for {statement.objects['agent']} costs {statement.weight:.2f} of score.")
