"""From ground formulas to the best assignment.

Solvers minimise a cost: what each choice gives up against its best value, plus the soft rules that go the wrong way.
"""
