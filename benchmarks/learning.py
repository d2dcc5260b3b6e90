"""Each learner with its defaults, tuned accuracy, and a grid search beside scikit-learn's."""

import json
import statistics
import sys

import numpy as np
import sklearn_search
from harness import Result, build, copy_specs, main, run
from rounding import Down, Up

CLASSIFYING = """
    MulticlassPerceptron SparseMIRA SparsePerceptron SparseAveragedPerceptron SparseWinnow PassiveAggressive BinaryMIRA
    SparseConfidenceWeighted SparseNetworkLearner MuxLearner NaiveBayes StochasticGradientDescent AdaGrad
    SupportVectorMachine LogisticRegression
"""


def accuracy(built, name):
    return f"{Down(100 * json.loads(built.output)['metrics'][name]['accuracy']):.2f}"


def defaults(data, scratch, repeats):
    folder, wines = copy_specs(scratch), data / "wine-quality" / "winequality-white.csv"
    for learner in CLASSIFYING.split():
        built = build(folder / "spam.lbj", DATA=data / "sms-spam" / "SMSSpamCollection", LEARNER=learner)
        yield Result(f"SMS spam accuracy, {learner}", accuracy(built, "Spam"))
    table = np.loadtxt(wines, delimiter=";", skiprows=1)
    inputs, is_held_out = np.column_stack([table[:, :-1], np.ones(len(table))]), np.arange(len(table)) % 5 == 4
    weights = np.linalg.lstsq(inputs[~is_held_out], table[~is_held_out, -1])[0]
    least = np.sqrt(np.mean((inputs[is_held_out] @ weights - table[is_held_out, -1]) ** 2))
    ours = json.loads(build(folder / "wine.lbj", DATA=wines).output)["metrics"]["Quality"]["rmse"]
    yield Result("White wine RMSE, beside least squares", f"{Up(ours):.4f}", f"{Down(least):.4f}")


def tuned(data, scratch, repeats):
    corpora = {"BANKING": data / "banking77", "CLINC": data / "clinc150" / "data_full.json.gz"}
    built = build(copy_specs(scratch) / "tuned.lbj", "-j2", **corpora)
    for name, tuning in json.loads(built.output)["tuning"].items():
        yield Result(f"{name} test accuracy, tuned to {tuning['ranking'][0]['recipe']}", accuracy(built, name))


def search(data, scratch, repeats):
    train, test = data / "banking77" / "train.csv", data / "banking77" / "test.csv"
    ours, peers = {1: [], 2: []}, {}
    for _ in range(repeats):
        for cores, runs in ours.items():
            runs.append(build(copy_specs(scratch) / "search.lbj", f"-j{cores}", TRAIN=train, TEST=test))
    seconds = {cores: statistics.median(each.seconds for each in runs) for cores, runs in ours.items()}
    for cores, taken in seconds.items():
        peer = peers[cores] = run(sys.executable, sklearn_search.__file__, train, test, cores)
        measure = f"Banking77, 12 points by 5 folds, -j {cores}"
        yield Result(measure, f"{Up(taken):.1f} s", f"{Down(peer.seconds):.1f} s", f"{Down(peer.seconds / taken):.1f}x")
    yield Result(
        "The same, -j 2 beside -j 1",
        f"{Up(seconds[2]):.1f} s",
        f"{Up(seconds[1]):.1f} s",
        f"{Down(seconds[1] / seconds[2]):.2f}x",
    )
    yield Result("The same, test accuracy", accuracy(ours[1][0], "Intent"), f"{Up(100 * float(peers[1].output)):.2f}")


BENCHMARKS = (defaults, tuned, search)

if __name__ == "__main__":
    main(*BENCHMARKS)
