"""Draws accuracy against speed from the results: python benchmarks/encoder_chart.py RESULTS docs/encoders.svg"""

import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

# A row's name in the results; its label in the chart; and where that stands, in points.
OWN = {
    "words": ("words and bigrams", (0, 9)),
    '"static"': ("static vectors", (0, 9)),
    "`deferto`": ("static, deferring to int8", (45, 9)),
    '"int8"': ("int8", (18, 4)),
    '"onnx"': ("onnx", (0, -15)),
}
PEERS = {"fastText": ("fastText", (0, 9)), "sentence-transformers": ("sentence-transformers", (20, 9))}


def draw(results, target):
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lbjc", "font.size": 10})
    figure, axes = plt.subplots(figsize=(8, 3.6), layout="constrained")
    for title, rows, colour, marker in (("lbjc", OWN, "#2a6fb0", "o"), ("Peers", PEERS, "#c4622d", "s")):
        points = [point(results, row) for row in rows]
        axes.scatter(*zip(*points, strict=True), color=colour, marker=marker, label=title)
        for place, (label, offset) in zip(points, rows.values(), strict=True):
            axes.annotate(label, place, offset, textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Texts a second, on one core", ylabel="Accuracy on Banking77")
    axes.margins(0.12, 0.15)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", frameon=False)
    figure.savefig(target, metadata={"Date": None, "Creator": None} if target.endswith(".svg") else None)


def point(results, row):
    accuracy, speed = re.search(rf"Banking77, {row}: accuracy and speed \| ([\d.]+); ([\d,]+) ", results).groups()
    return float(speed.replace(",", "")), float(accuracy)


if __name__ == "__main__":
    draw(Path(sys.argv[1]).read_text("utf-8"), sys.argv[2])
