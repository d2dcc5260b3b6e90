"""CP-SAT and toulbar2 on the hard problems, each on one thread and in the form that suits it.

As a program it takes a peer, a workload and a file of pickled problems. For each it prints the seconds taken to
model and solve it, and the labels, or null if the optimum was not proved in time. CP-SAT cannot share a process with
highspy.
"""

import itertools
import json
import pickle
import sys
import time
from pathlib import Path

SECONDS = 10
# Both take whole numbers.
DIGITS = 6
FORBIDDEN = 10**6


def whole(number):
    return round(number * 10**DIGITS)


def with_cp_sat(workload, p):
    from ortools.sat.python import cp_model

    model, labels = cp_model.CpModel(), range(p.k)
    x = [[model.new_bool_var("") for _ in labels] for _ in range(p.n)]
    gains = [(x[i][label], p.scores[i][label]) for i in range(p.n) for label in labels]
    for row in x:
        model.add_exactly_one(row)

    def both(i, j, label, gain):
        gains.append((same := model.new_bool_var(""), gain))
        model.add_implication(same, x[i][label])
        model.add_implication(same, x[j][label])
        return same

    for label in labels:
        if workload == "Fields":
            stays = sum(both(i - 1, i, label, 0.5) for i in range(1, p.n))
            model.add(sum(row[label] for row in x) - stays <= 1)
        for i, j, weight in p.edges:
            if workload == "Potts":
                both(i, j, label, weight)
            else:
                model.add_at_most_one(x[i][label], x[j][label])
    model.maximize(cp_model.LinearExpr.weighted_sum([each for each, _ in gains], [whole(gain) for _, gain in gains]))
    solver = cp_model.CpSolver()
    # On one thread, the default leaves Boolean rules out of its relaxation, and is far slower.
    solver.parameters.num_workers, solver.parameters.linearization_level = 1, 2
    solver.parameters.max_time_in_seconds = SECONDS
    if solver.solve(model) != cp_model.OPTIMAL:
        return None
    return [next(label for label in labels if solver.value(row[label])) for row in x]


def with_toulbar2(workload, p):
    import pytoulbar2

    # Virtual arc consistency closes the gap of a Potts model at the root.
    network, labels = pytoulbar2.CFN(FORBIDDEN, resolution=DIGITS, vac=int(workload == "Potts"), verbose=-1), range(p.k)
    for i in range(p.n):
        network.AddVariable(f"x{i}", labels)
        network.AddFunction([i], [max(p.scores[i].values()) - p.scores[i][label] for label in labels])
    edges = [(i - 1, i, 0.5) for i in range(1, p.n)] if workload == "Fields" else p.edges
    for i, j, weight in edges:
        costs = (FORBIDDEN, 0) if workload == "Colour" else (0, weight)
        network.AddFunction([i, j], [costs[a != b] for a, b in itertools.product(labels, labels)])
    for label in labels if workload == "Fields" else ():
        # For each token, whether the label's stretch is still to come, is here, or is over.
        states = [network.AddVariable(f"s{label}_{i}", range(3)) for i in range(p.n)]
        for i, state in enumerate(states):
            network.AddFunction([i, state], [FORBIDDEN * ((a == label) != (s == 1)) for a in labels for s in range(3)])
        for pair in itertools.pairwise(states):
            network.AddFunction(list(pair), [FORBIDDEN * (not 0 <= b - a <= 1) for a in range(3) for b in range(3)])
    started, found = time.perf_counter(), network.Solve(timeLimit=SECONDS)
    return found[0][: p.n] if found and time.perf_counter() - started < SECONDS else None


PEERS = {"CP-SAT": ("ortools.sat.python.cp_model", with_cp_sat), "toulbar2": ("pytoulbar2", with_toulbar2)}

if __name__ == "__main__":
    module, solve = PEERS[sys.argv[1]]
    __import__(module)
    for problem in pickle.loads(Path(sys.argv[3]).read_bytes()):
        start = time.perf_counter()
        answer = solve(sys.argv[2], problem)
        print("=", json.dumps([time.perf_counter() - start, answer]), flush=True)
        if answer is None:
            break
