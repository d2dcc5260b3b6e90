"""NLU++ and HWU64 as pairs of a text and a label, with the functions between labels and aspects."""

import json
import random

from lbj.data import read_csv


def nlupp(data, folds):
    """A label is a set of modules, each of which is an aspect."""
    files = (data / "nlupp" / "banking" / f"fold{fold}.json" for fold in folds)
    records = (each for file in files for each in json.loads(file.read_text("utf-8")))
    return [(each["text"], modules_label(each.get("intents", []))) for each in records]


def modules(label):
    return dict.fromkeys(label.split(), True)


def modules_label(aspects):
    return " ".join(sorted(aspects))


def hwu64(data, folder):
    """A label is a scenario and an action."""
    rows = (row for file in sorted((data / "hwu64" / folder).glob("*.csv")) for row in read_csv(file, ";"))
    return [(row["answer_from_anno"], f"{row['scenario']} {row['intent']}") for row in rows]


def scenario_and_action(label):
    return dict(zip(("scenario", "action"), label.split(), strict=True))


def labels_to_hide(labels, seed):
    """Four to six of HWU64's, whose scenario and action both remain in the others."""
    chance, hidden = random.Random(seed), set()
    count = chance.randint(4, 6)
    for label in chance.sample(sorted(labels), len(labels)):
        others = [each.split() for each in labels if each not in {label, *hidden}]
        remains = all(part in column for part, column in zip(label.split(), zip(*others, strict=True), strict=True))
        if remains and len(hidden) < count:
            hidden.add(label)
    return hidden
