"""From no labels to a model: votes, teachers, `lbjc audit` and `lbjc suggest`. It needs the `embeddings` extra."""

import gzip
import json
import random

import numpy as np
from encoders import MODEL, banking, clinc, of_each_label
from exported_encoders import accuracy, files
from harness import LBJC, Result, build, copy_specs, main, run
from rounding import Down

from lbj.data import read_columns

DRAWS = 3
NOISE = 0.03
TEACHER = f"""
discrete Teacher(dict x) <-
learn Gold using Embedding(x["text"], "{MODEL}", "int8"), NGrams(x["text"], 1, 2)
    from read_jsonl(TRAIN) testFrom read_jsonl(TEST)
end
"""
ALONE = "inference Alone head dict x { subjectto { out Intent(x); } }"


def shown(*figures):
    return "; ".join(f"{Down(each):.1f}" for each in figures)


def lines(*command):
    return [*map(json.loads, run(LBJC, *command).output.splitlines())]


def intents(folder, guide=None, more=""):
    spec = folder / f"by_{guide}.lbj".lower()
    clause = f"unlabelled read_jsonl('plain.jsonl') guidedby {guide}" if guide else ""
    spec.write_text((folder / "intents.lbj").read_text().replace("# CLAUSES", clause) + more)
    return spec


def votes(data, scratch, repeats, tested="test"):
    """The peer is the majority vote, with ties broken at random, under the same learner."""
    for name, corpus in (("YouTube", "youtube"), ("TREC", "trec")):
        train, test = (
            json.loads(gzip.decompress((data / "weak-labels" / corpus / f"{split}.json.gz").read_bytes())).values()
            for split in ("train", tested)
        )
        folder, chance, found = copy_specs(scratch), random.Random(0), []
        records = [{"text": each["data"]["text"], "label": each["label"]} for each in test]
        (folder / "test.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
        for cast in (lambda own: own, lambda own, chance=chance: _majority(own, chance)):
            records = [{"text": each["data"]["text"], "votes": cast(each["weak_labels"])} for each in train]
            (folder / "train.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
            found.append(shown(accuracy(build(folder / "voted.lbj"), "Kind")))
        yield Result(f"{name}, accuracy from votes alone, against the majority", *found)


def _majority(cast, chance):
    cast = [each for each in cast if each >= 0]
    return [max(chance.sample(cast, len(cast)), key=cast.count)] if cast else []


def distillation(data, scratch, repeats, corpora=None):
    corpora = corpora or [
        (name, read(data, "train"), read(data, "test")) for name, read in (("Banking77", banking), ("CLINC150", clinc))
    ]
    for name, train, test in corpora:
        folder, found = copy_specs(scratch), []
        for seed in range(DRAWS):
            few = of_each_label(train, 10, seed)
            files(folder, TRAIN=few, PLAIN=[(text, None) for text, _ in sorted({*train} - {*few})], TEST=test)
            taught = build(intents(folder, "Teacher", TEACHER), "-j2")
            found.append([accuracy(build(intents(folder))), accuracy(taught, "Teacher"), accuracy(taught)])
        yield Result(
            f"{name}, ten examples of each label: words alone; the teacher; words, taught",
            shown(*np.mean(found, axis=0)),
        )


def self_training(data, scratch, repeats, tested="test"):
    """90 of the 150 intents are in scope. The pile has the training texts of them all."""
    train, folder = clinc(data, "train"), copy_specs(scratch)
    for count in (10, 50):
        found = []
        for seed in range(DRAWS):
            known = random.Random(seed).sample(sorted({label for _, label in train}), 90)
            few = of_each_label([each for each in train if each[1] in known], count, seed)
            pile = [(text, None) for text, label in sorted({*train} - {*few})]
            files(folder, TRAIN=few, PLAIN=pile, TEST=[each for each in clinc(data, tested) if each[1] in known])
            found.append([accuracy(build(intents(folder, *each))) for each in ((), ("Intent",), ("Alone", ALONE))])
        measure = f"CLINC150, {count} examples of each label: alone; guided by itself; by an inference"
        yield Result(measure, shown(*np.mean(found, axis=0)))


def audit(data, scratch, repeats, seeds=range(DRAWS)):
    """cleanlab gets five-fold probabilities from scikit-learn's logistic regression over tf-idf."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    train, folder, found = banking(data, "train"), copy_specs(scratch), []
    labels = sorted({label for _, label in train})
    matrix = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2).fit_transform(text for text, _ in train)
    for seed in seeds:
        chance, noisy = random.Random(seed), list(train)
        changed = chance.sample(range(len(train)), round(NOISE * len(train)))
        for at in changed:
            noisy[at] = train[at][0], chance.choice([each for each in labels if each != train[at][1]])
        files(folder, TRAIN=noisy, TEST=train[:10])
        build(spec := intents(folder))
        own = [each["index"] for each in lines("audit", spec, "Intent", "--top", len(changed), "--json")]
        given, folds = (
            np.array([labels.index(label) for _, label in noisy]),
            StratifiedKFold(5, shuffle=True, random_state=0),
        )
        probabilities = cross_val_predict(LogisticRegression(C=30), matrix, given, cv=folds, method="predict_proba")
        peer = np.argsort(get_label_quality_scores(given, probabilities))[: len(changed)].tolist()
        found.append([100 * len({*changed} & {*each}) / len(changed) for each in (own, peer)])
    yield Result(
        "Banking77, 3% of labels changed: those among as many suspects, against cleanlab",
        *map(shown, np.mean(found, axis=0)),
    )


def audit_of_spans(data, scratch, repeats):
    sentences = [
        [[t.form, t.pos, t.chunk] for t in each]
        for each in read_columns(data / "conll2000" / "train.txt.gz", "form pos chunk")
    ]
    starts = [(index, at) for index, rows in enumerate(sentences) for at, row in enumerate(rows) if row[2][0] == "B"]
    kinds, chance, changed = sorted({sentences[index][at][2][2:] for index, at in starts}), random.Random(0), {}
    for index, start in chance.sample(starts, count := round(NOISE * len(starts))):
        rows, at = sentences[index], start
        kind = chance.choice([each for each in kinds if each != rows[at][2][2:]])
        while at < len(rows) and (at == start or rows[at][2][0] == "I"):
            rows[at][2], changed[index, at] = rows[at][2][:2] + kind, (index, start)
            at += 1
    folder = copy_specs(scratch)
    (folder / "train.txt").write_text(
        "".join("".join(" ".join(row) + "\n" for row in rows) + "\n" for rows in sentences)
    )
    build(folder / "audited.lbj")
    suspects = lines("audit", folder / "audited.lbj", "Chunking", "--top", count, "--json")
    found = {changed.get((each["index"], each["token"])) for each in suspects} - {None}
    yield Result("conll2000, 3% of spans retyped: those among as many suspects", shown(100 * len(found) / count))


def suggest(data, scratch, repeats, corpus=None):
    """Both start from the same 100 random examples."""
    (train, test), folder, found = corpus or (banking(data, "train"), banking(data, "test")), copy_specs(scratch), []
    spec = intents(folder)

    def accuracy_from(pairs):
        files(folder, TRAIN=pairs, TEST=test)
        return accuracy(build(spec))

    for seed in range(DRAWS):
        pool = random.Random(seed).sample(train, len(train))
        found.append([accuracy_from(pool[:2000]), accuracy_from(pool[:1400])])
        labelled, pool = pool[:100], pool[100:]
        while len(labelled) < 1400:
            accuracy_from(labelled)
            plain = files(folder, PLAIN=[(text, None) for text, _ in pool])["PLAIN"]
            chosen = {
                each["index"] for each in lines("suggest", spec, "Intent", "--from", f"read_jsonl({str(plain)!r})")
            }
            labelled += [pool[at] for at in sorted(chosen)]
            pool = [each for at, each in enumerate(pool) if at not in chosen]
        found[-1].append(accuracy_from(labelled))
    many, few, own = np.mean(found, axis=0)
    yield Result("Banking77, 1,400 suggested labels, against 1,400 and 2,000 random ones", shown(own), shown(few, many))


BENCHMARKS = (votes, distillation, self_training, audit, audit_of_spans, suggest)

if __name__ == "__main__":
    main(*BENCHMARKS)
