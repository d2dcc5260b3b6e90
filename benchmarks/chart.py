"""Draws the README's chart from what everything.py printed: python benchmarks/chart.py RESULTS docs/benchmarks.svg"""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

# The start of a row of the results, and its label in the chart.
BARS = {
    r"EWT, cold build \|": "Training a tagger, against CRFsuite",
    r"`batch` \|": "Tagging, against CRFsuite",
    r"conll2000 cold build \|": "Training a chain, against CRFsuite's perceptron",
    r"conll2000 CRF cold build, against lbfgs \|": "Training a CRF, against CRFsuite's L-BFGS",
    r"Tags, through `batch` \|": "Tagging with a chain, against CRFsuite",
    r"Tags and marginals, through `marginals_all` \|": "A chain's marginals, against CRFsuite",
    r"Banking77 with words and bigrams": "Classifying texts, against fastText",
    r"Banking77 with characters too": "Training on texts, against scikit-learn",
    r"conll04, a sentence \|": "Entities and relations, against a hand-written ILP",
    r"Transitivity, 40 mentions": "Clustering, against a hand-written ILP",
    r"Potts \|[^|]*\| toulbar2": "A Potts grid, against toulbar2",
    r"Colour \|[^|]*\| toulbar2": "Graph colouring, against toulbar2",
}


def draw(results, target):
    ratios = [re.search(rf"(?m)^\| {start}.*\| ([\d.]+)x \|$", results)[1] for start in BARS]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lbjc", "font.size": 10})
    figure, axes = plt.subplots(figsize=(8, 4.1), layout="constrained")
    colours = ["#2a6fb0" if float(each) >= 1 else "#c4622d" for each in ratios]
    axes.barh(list(BARS.values()), [float(each) - 1 for each in ratios], left=1, color=colours, height=0.65)
    for row, ratio in enumerate(ratios):
        axes.annotate(ratio, (max(float(ratio), 1), row), (4, 0), textcoords="offset points", va="center")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.4, 30), xlabel="lbjc's speed over the peer's. Below 1, the peer is faster.")
    axes.set_xticks(ticks := [0.5, 1, 2, 5, 10, 20], map(str, ticks))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    figure.savefig(target, metadata={"Date": None, "Creator": None} if target.endswith(".svg") else None)


if __name__ == "__main__":
    draw(Path(sys.argv[1]).read_text("utf-8"), sys.argv[2])
