"""The tables of the aspect-guided categorization paper, on NLU++ and HWU64, and the speed of prediction."""

import functools
import random
import statistics
import sys
import warnings
from dataclasses import dataclass

from command_corpora import hwu64, labels_to_hide, modules, modules_label, nlupp, scenario_and_action
from harness import Result, build, copy_specs, imported, main, median_seconds
from rounding import Down

from lbj import WAM, MultiAspect, MulticlassPerceptron

DRAWS = 10


@dataclass
class Corpus:
    name: str
    aspects: object
    compose: object
    train: list
    test: list

    def learner(self, **options):
        labels = {label for _, label in self.train + self.test}
        return MultiAspect(self.aspects, labels, **options)

    def subsets(self):
        seen = {label for _, label in self.train}
        unseen = [each for each in self.test if each[1] not in seen]
        return {"all": self.test, "unseen labels": unseen} if unseen else {"all": self.test}


def corpora(data):
    yield Corpus("NLU++", modules, modules_label, nlupp(data, range(16)), nlupp(data, range(16, 20)))
    yield Corpus("HWU64", scenario_and_action, joined, hwu64(data, "trainset"), hwu64(data, "testset"))


def joined(aspects):
    return f"{aspects['scenario']} {aspects['action']}"


@functools.cache
def commands(scratch):
    for name in [each for each in sys.modules if each.startswith("commands_lbj")]:
        del sys.modules[name]
    folder = copy_specs(scratch)
    build(folder / "commands.lbj")
    return imported(folder, "commands_lbj")


def trained(scratch, learner, examples):
    spec = commands(scratch)
    spec.LEARNER = learner
    spec.Command.forget()
    with warnings.catch_warnings(action="ignore"):
        spec.Command.train(examples)
    return spec.Command


def without_inference(classifier, corpus):
    def predict(item):
        every = classifier.partial(item, sys.maxsize)
        return corpus.compose({name: value for name, value in every.items() if value is not None})

    return predict


def systems(scratch, corpus):
    """They share one classifier, so each must be used before the next is made."""
    yield "flat", trained(scratch, MulticlassPerceptron(), corpus.train)
    yield "IBT", trained(scratch, corpus.learner(training="IBT"), corpus.train)
    yield "L+I, uncorrected", trained(scratch, corpus.learner(bonus=0, null_penalty=0), corpus.train)
    yield "L+I, open", trained(scratch, MultiAspect(corpus.aspects, closed=False, compose=corpus.compose), corpus.train)
    classifier = trained(scratch, corpus.learner(), corpus.train)
    yield "no inference", without_inference(classifier, corpus)
    yield "L+I", classifier


def percent(outcomes):
    return f"{Down(100 * statistics.fmean(outcomes)):.1f}"


def scores(corpus, predict, items):
    """Accuracy and WAM."""
    gold, predicted = [label for _, label in items], [*map(predict, items)]
    weights = {name: 1 for _, label in corpus.train for name in corpus.aspects(label)}
    return statistics.fmean(map(str.__eq__, gold, predicted)), WAM(corpus.aspects, weights)(gold, predicted)


def partial_accuracy(corpus, classifier, items, n):
    parts = ((classifier.partial(each, n), corpus.aspects(each[1])) for each in items)
    return statistics.fmean(all(gold.get(name) == value for name, value in own.items()) for own, gold in parts)


def tables(data, scratch, repeats):
    for corpus in corpora(data):
        for system, predict in systems(scratch, corpus):
            for subset, items in corpus.subsets().items():
                figures = ", ".join(percent([each]) for each in scores(corpus, predict, items))
                yield Result(f"{corpus.name}, {subset}, {system}: accuracy, WAM", figures)
        yield from details(corpus, predict)


def details(corpus, classifier):
    for k in range(1, 6):
        hits = (each[1] in dict(classifier.top(each, k)) for each in corpus.test)
        yield Result(f"{corpus.name}, top {k}", percent(hits))
    answers = [(corpus.aspects(x[1]), classifier.aspects(x), classifier.partial(x, sys.maxsize)) for x in corpus.test]
    for name in sorted(answers[0][1]):
        after, before = (percent(each[0].get(name) == each[side][name] for each in answers) for side in (1, 2))
        yield Result(f"{corpus.name}, {name}, beside no inference", after, before)
    if unseen := corpus.subsets().get("unseen labels"):
        for n in (24, 40, 44, 46, 47, 48):
            accuracy = partial_accuracy(corpus, classifier, unseen, n)
            yield Result(f"{corpus.name}, unseen labels, {n} surest aspects", percent([accuracy]))


def hidden_labels(data, scratch, repeats):
    *_, whole = corpora(data)
    figures = {}
    for seed in range(DRAWS):
        hidden = labels_to_hide({label for _, label in whole.train}, seed)
        corpus = Corpus(**{**vars(whole), "train": [each for each in whole.train if each[1] not in hidden]})
        unseen, rest = corpus.subsets()["unseen labels"], [each for each in whole.test if each[1] not in hidden]
        for system, predict in systems(scratch, corpus):
            own = (*scores(corpus, predict, unseen), scores(corpus, predict, rest)[0])
            figures.setdefault(f"{system}: their accuracy and WAM, the rest's accuracy", []).append(own)
        own = [partial_accuracy(corpus, predict, unseen, n) for n in (1, 2)]
        figures.setdefault("their surest aspect, and both", []).append(own)
    for measure, draws in figures.items():
        yield Result(f"HWU64, hidden labels, {measure}", ", ".join(map(percent, zip(*draws, strict=True))))


def paper_sized():
    """Made-up commands with the paper's numbers of labels and values."""
    chance, sizes = random.Random(0), (98, 27, 40, 49, 14)
    labels = [
        " ".join(f"{name}{chance.randrange(size)}" for name, size in zip("tamod", sizes, strict=True))
        for _ in range(318)
    ]
    items = [(" ".join(chance.sample(label.split(), 4)), label) for label in chance.choices(labels, k=6000)]
    return Corpus(
        "5 aspects",
        lambda label: {each[0]: each for each in label.split()},
        lambda aspects: " ".join(aspects.values()),
        items[:5000],
        items[5000:],
    )


def speed(data, scratch, repeats):
    for corpus in (*corpora(data), paper_sized()):
        rates = {}
        for system, predict in systems(scratch, corpus):
            items = corpus.test * 5
            rates[system] = len(items) / median_seconds([lambda: [*map(predict, items)]], repeats)[0]  # noqa: B023
        for system in ("L+I", "L+I, open"):
            ours, flat = rates[system], rates["flat"]
            yield Result(
                f"{corpus.name}, {system}, beside flat",
                f"{Down(ours):,.0f}/s",
                f"{Down(flat):,.0f}/s",
                f"{Down(ours / flat):.2f}x",
            )


BENCHMARKS = (tables, hidden_labels, speed)

if __name__ == "__main__":
    main(*BENCHMARKS)
