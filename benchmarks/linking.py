"""Linking two lists of records, beside Splink.

A quarter of the left records are for training, and the rest are scored.
"""

import csv
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import LBJC, Result, copy_specs, main, run
from rounding import Down, Up
from scipy.optimize import linear_sum_assignment

from lbj.data import read_csv

SPLINK, APPLICATION = (Path(__file__).with_name(name) for name in ("splink_linker.py", "linking_app.py"))
THRESHOLDS = np.arange(-20, 20, 0.5)


@dataclass(frozen=True)
class Split:
    """The true pairs of ids, and the ids of the left records to train on and to score."""

    links: set
    training: set
    held_out: set

    def f1(self, chosen, records):
        """True pairs that never became candidates count as misses."""
        found, true = ({pair for pair in pairs if pair[0] in records} for pairs in (chosen, self.links))
        return 200 * len(found & true) / (len(found) + len(true))

    def calibration_error(self, probabilities, pairs):
        """Over ten bins, for those of the pairs that are held out."""
        pairs = [pair for pair in pairs if pair[0] in self.held_out]
        given = np.array([probabilities[pair] for pair in pairs])
        excess = given - [pair in self.links for pair in pairs]
        return np.abs(np.bincount(np.minimum(10 * given, 9).astype(int), excess)).sum() / len(pairs)


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def write_split(source, names, delimiter, folder):
    """Writes the files that both tools read. Only the training records' links are among them."""
    ours, theirs, truth = ([*read_csv(source / f"{name}.csv", delimiter=delimiter)] for name in (*names, "gt"))
    for name, rows in (("ours", ours), ("theirs", theirs)):
        write_csv(folder / f"{name}.csv", [*rows[0].keys()], (row.values() for row in rows))
    right, ids = {row["D1"]: row["D2"] for row in truth}, [row["id"] for row in ours]
    write_csv(folder / "checked.csv", ["ours", "theirs"], ((each, right.get(each, "")) for each in ids[::4]))
    return Split({(row["D1"], row["D2"]) for row in truth}, {*ids[::4]}, {*ids} - {*ids[::4]})


def column(path, name):
    """A number for each pair of a file that a tool wrote."""
    return {(row["ours"], row["theirs"]): float(row[name]) for row in read_csv(path)}


def above(weights, threshold):
    return [pair for pair, weight in weights.items() if weight > threshold]


def one_to_one(weights, threshold):
    """The matching that has the most weight beyond the threshold."""
    pairs = above(weights, threshold)
    if not pairs:
        return []
    (ours, rows), (theirs, columns) = (np.unique(side, return_inverse=True) for side in zip(*pairs, strict=True))
    gains = np.zeros((len(ours), len(theirs)))
    gains[rows, columns] = [weights[pair] - threshold for pair in pairs]
    best = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    return [(str(ours[i]), str(theirs[j])) for i, j in best if gains[i, j]]


def at_best_threshold(choose, weights, split):
    """The links at the middle one of the thresholds that do best on the training records."""
    scores = np.array([split.f1(choose(weights, each), split.training) for each in THRESHOLDS])
    best = THRESHOLDS[scores == scores.max()]
    return choose(weights, best[len(best) // 2])


def cost(*commands):
    """The processor time that these take in all, and their peak memory."""
    before, megabytes, after = os.times(), max(run(*each).megabytes for each in commands), os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system, megabytes


def compare(corpus, source, names, delimiter, fields, scratch, repeats):
    ours, peers = [], []
    for _ in range(repeats):
        folder = copy_specs(scratch)
        split = write_split(source, names, delimiter, folder)
        building = LBJC, "build", folder / "linking.lbj", f"-DFIELDS={fields}"
        ours.append(cost(building, (sys.executable, APPLICATION, folder)))
        peers.append(cost((sys.executable, SPLINK, corpus, folder, folder / "splink.csv")))
    chosen, weights = above(column(folder / "links.csv", "chosen"), 0), column(folder / "splink.csv", "weight")
    plain, matched = (at_best_threshold(choose, weights, split) for choose in (above, one_to_one))
    own = f"{Down(split.f1(chosen, split.held_out)):.1f}"
    yield Result(f"{corpus}, pair F1", own, f"{Up(split.f1(plain, split.held_out)):.1f}")
    yield Result("The same, with Splink's links made one to one", own, f"{Up(split.f1(matched, split.held_out)):.1f}")
    own, peer = (column(folder / name, "probability") for name in ("links.csv", "splink.csv"))
    for which, own_pairs, peer_pairs in (("all candidates", own, peer), ("the chosen links", chosen, plain)):
        errors = Up(split.calibration_error(own, own_pairs)), Down(split.calibration_error(peer, peer_pairs))
        yield Result(f"The same, calibration error of {which}", *(f"{each:.3f}" for each in errors))
    own, peer = (np.median([seconds for seconds, _ in runs]) for runs in (ours, peers))
    yield Result(
        "The same, processor time to train and link",
        f"{Up(own):.1f} s",
        f"{Down(peer):.1f} s",
        f"{Down(peer / own):.1f}x",
    )
    own, peer = (max(megabytes for _, megabytes in runs) for runs in (ours, peers))
    yield Result("The same, peak memory", f"{Up(own):.0f} MB", f"{Down(peer):.0f} MB")


def abt_buy(data, scratch, repeats):
    source = data / "linkage" / "abt-buy"
    yield from compare("Abt-Buy", source, ("abt", "buy"), "|", "name description", scratch, repeats)


def dblp_acm(data, scratch, repeats):
    source = data / "linkage" / "dblp-acm"
    yield from compare("DBLP-ACM", source, ("dblp", "acm"), "%", "title authors venue year", scratch, repeats)


BENCHMARKS = [abt_buy, dblp_acm]

if __name__ == "__main__":
    main(*BENCHMARKS)
