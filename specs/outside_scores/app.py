"""Shows what the rules changed for each ticket. Build outside_scores.lbj first."""

from outside_scores_lbj import TICKETS, Priority, Topics, Triage

from lbj.data import read_csv

tickets = list(read_csv(TICKETS))
for ticket, solution in zip(tickets, Triage.solve_all(tickets), strict=True):
    changed = ", ".join(classifier.name for (classifier, _), _ in solution.changed) or "nothing"
    print(f"{ticket['text']}\n    {sorted(solution[Topics, ticket])}, {solution[Priority, ticket]}; changed {changed}")
