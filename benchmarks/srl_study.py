"""specs/srl on PropBank's English Web Treebank, with gold trees and predicates, without and with inference."""

import sys
from collections import Counter, defaultdict
from itertools import combinations

from harness import Result, build, copy_example, ewt, imported, main, median_seconds, run
from rounding import Down, Up

import lbj

CORE = {f"ARG{number}" for number in range(6)}
RULES = ("filter", "overlap", "repeated core role", "reference", "continuation", "legal role")


def joined(data, folder, split):
    propbank, conllu = data / "propbank-ewt" / "ewt-gold_skel.tar.gz", ewt(data, split)
    run(sys.executable, folder / "join_ewt.py", propbank, conllu, folder / f"{split}.txt")
    return folder / f"{split}.txt"


def arguments(predicate, roles):
    """The span and role of each candidate that has one."""
    return {c.span: role for c, role in zip(predicate.candidates, roles, strict=True) if role != "none"}


def role_alone(spec, predicates):
    return [arguments(p, spec.Role.batch(p.candidates)) for p in predicates]


def pipeline(spec, predicates):
    return [arguments(p, [spec.Role(c) if spec.IsArgument(c) else "none" for c in p.candidates]) for p in predicates]


def inferred(spec, predicates):
    return [arguments(p, spec.Argument.batch(p.candidates)) for p in predicates]


def span_scores(golds, answers):
    """Precision, recall and F1. A reference or a continuation counts as a span of its own."""
    correct = sum(len(gold.items() & answer.items()) for gold, answer in zip(golds, answers, strict=True))
    wanted, given = sum(map(len, golds)), sum(map(len, answers))
    return 100 * correct / given, 100 * correct / wanted, 200 * correct / (wanted + given)


def legal_core_roles(training, least_count):
    """For each lemma, from the training data itself and not from the spec's model of it."""
    counts, seen = Counter(p.lemma for p in training), defaultdict(set)
    for p in training:
        seen[p.lemma].update(c.gold for c in p.candidates)
    return defaultdict(lambda: CORE, {lemma: CORE & seen[lemma] for lemma in counts if counts[lemma] >= least_count})


def violations(answer, rejected, legal):
    """Counts the rules that one predicate's answer breaks, from its spans alone."""
    broken, roles = Counter(), Counter(answer.values())
    broken["filter"] = len(answer.keys() & rejected)
    broken["overlap"] = sum(a[0] < b[1] and b[0] < a[1] for a, b in combinations(answer, 2))
    broken["repeated core role"] = sum(roles[role] > 1 for role in CORE)
    for span, role in answer.items():
        earlier = {other for other_span, other in answer.items() if other_span[0] < span[0]}
        broken["reference"] += role.startswith("R-") and role[2:] not in roles
        broken["continuation"] += role.startswith("C-") and role[2:] not in earlier
        broken["legal role"] += role in CORE and role not in legal
    return +broken


def all_violations(spec, predicates, legal):
    """Without inference, and with it. Inference may overrule the identifier, so each is held to its own filter."""
    without, with_rules = Counter(), Counter()
    answers = role_alone(spec, predicates), inferred(spec, predicates), spec.Roles.solve_all(predicates)
    for p, local, answer, solution in zip(predicates, *answers, strict=True):
        without += violations(local, {c.span for c in p.candidates if not spec.IsArgument(c)}, legal[p.lemma])
        rejected = {c.span for c in p.candidates if not solution[spec.IsArgument, c]}
        with_rules += violations(answer, rejected, legal[p.lemma])
    return without, with_rules


def study(split, data, scratch, repeats):
    folder = copy_example("srl", scratch)
    paths = {each: joined(data, folder, each) for each in dict.fromkeys(["train", "dev", split])}
    built = build(folder / "srl.lbj", TRAIN=paths["train"], DEV=paths["dev"])
    for name in ("srl_lbj", "corpus"):
        sys.modules.pop(name, None)
    spec = imported(folder, "srl_lbj")
    predicates = list(spec.read_predicates(paths[split]))
    golds, candidates = [p.gold for p in predicates], [c for p in predicates for c in p.candidates]
    covered, total = [c for c in candidates if c.gold != "none"], sum(map(len, golds))
    yield Result(f"SRL, {split}", f"{len(predicates):,} predicates, {total:,} arguments")
    yield Result("  cold build, with tuning", f"{Up(built.seconds):.0f} s, {Up(built.megabytes):.0f} MB")
    each = len(candidates) / len(predicates)
    yield Result(
        "  candidate recall", f"{Down(100 * len(covered) / total):.1f}, with {Down(each):.1f} for each predicate"
    )
    recall, kept = (100 * sum(spec.IsArgument.batch(some)) / len(some) for some in (covered, candidates))
    yield Result("  identifier recall, among candidates", f"{Down(recall):.1f}, keeping {kept:.0f}% of them")

    systems = (inferred, role_alone, pipeline)
    scores = [
        "{:.1f} / {:.1f} / {:.1f}".format(*map(Down, span_scores(golds, system(spec, predicates))))
        for system in systems
    ]
    yield Result("  span P / R / F1", scores[0], f"{scores[1]} by Role alone; {scores[2]} after the identifier")

    legal = legal_core_roles(list(spec.read_predicates(paths["train"])), spec.FRAME_COUNT)
    without, with_rules = all_violations(spec, predicates, legal)
    for rule in RULES:
        yield Result(f"  violations: {rule}", str(with_rules[rule]), f"{without[rule]} without inference")

    def from_file(system):
        return lambda: (lbj.clear_caches(), system(spec, list(spec.read_predicates(paths[split]))))

    ours, alone, piped = (len(predicates) / taken for taken in median_seconds([*map(from_file, systems)], repeats))
    peers = f"{Down(alone):,.0f} by Role alone; {Down(piped):,.0f} after the identifier"
    yield Result("  predicates a second, from the file", f"{Down(ours):,.0f}", peers, f"{Down(ours / alone):.2f}x")


def srl_on_dev(data, scratch, repeats):
    return study("dev", data, scratch, repeats)


def srl_on_test(data, scratch, repeats):
    return study("test", data, scratch, repeats)


BENCHMARKS = (srl_on_dev, srl_on_test)

if __name__ == "__main__":
    main(*BENCHMARKS)
