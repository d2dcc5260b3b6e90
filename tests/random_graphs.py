"""One spec whose heads describe random factor graphs with rules, and a plain function that scores them."""

import itertools
import math

import lbj

HEADER = r"""
python { SCORES, ALLOWED = {}, {} }
discrete{"a", "b", "c"} Tag(int i) <- learn using { return i % 2 }, { return i / 4 } allowed ALLOWED.get(i) end
discrete Flag(int i) <- scores { return SCORES[i] }
factor One(int i) <- Tag(i)
factor Two(Classifier A, int i, Classifier B, int j) <- A(i), B(j) using { sense j }
factor Three(int i, int j, int k) <- Tag(i), Flag(j), Tag(k)
inference Any head tuple h {
    Tag normalizedby Scale(2)
    subjectto {
        forall (i in range(4)) out Tag(i);
        forall (i in range(2)) out Flag(i);
        for kind, i, j, k, weight in h:
            if kind == "one":
                @One(i);
            if kind == "two":
                @Two(Tag, i, Tag, j);
            if kind == "mixed":
                @Two(Flag, i % 2, Tag, j);
            if kind == "three":
                @Three(i, j % 2, k);
            if kind == "pair":
                penalty weight : Tag(i) :: "a" => Tag(j) :: {"b", "c"};
            if kind == "same":
                penalty weight : (Tag(i) :: Tag(j) <=> Flag(k % 2)) /\ Tag(k) !: "c";
            if kind == "wide":
                penalty weight : atmost 1 of (x in range(4)) Tag(x) :: "abc"[i % 3] \/ Flag(x % 2);
            if kind == "learned":
                penalty learn : Tag(i) :: Tag(j);
    }
    with SOLVER()
}
"""
KINDS = ["one", "two", "two", "mixed", "three", "pair", "same", "wide", "learned"]


def graph_spec(built, solver="ILPInference"):
    return built(HEADER.replace("SOLVER", solver))


def randomised(spec, chance, head, density=0.7):
    """Sets random scores and weights, and gives a plain function from values to their score."""
    for i in range(2):
        spec.SCORES[i] = {flag: chance.gauss(0, 1) for flag in chance.choice([(False, True), (True, False), (True,)])}
    spec.ALLOWED.clear()
    spec.ALLOWED[chance.randrange(4)] = chance.sample("abc", chance.randint(1, 3))
    flags, weights = (False, True), {"Any#1": chance.gauss(0, 1)}
    owners = {
        "Tag": (["abc"], ["Tag#1=0", "Tag#1=1", "Tag#2"]),
        "One": (["abc"], []),
        "Two(Tag, Tag)": (["abc", "abc"], [f"Two#1:{j}" for j in range(4)]),
        "Two(Flag, Tag)": ([flags, "abc"], ["Two#1:0"]),
        "Three": (["abc", flags, "abc"], []),
    }
    for owner, (labels, features) in owners.items():
        for values, feature in itertools.product(itertools.product(*labels), [*features, "(bias)"]):
            if chance.random() < density:
                weights[owner, values, feature] = chance.randint(-16, 16) / 8
    default = spec.Any.weights.default = chance.choice([0, 0, -0.5])
    spec.Any.weights = lbj.Vector()
    for key, weight in weights.items():
        spec.Any.weights[key] = weight

    def of(owner, values, features=None):
        features = {"(bias)": 1, **(features or {})}
        return sum(weights.get((owner, values, name), default) * strength for name, strength in features.items())

    def score(tags, flags):
        if any(tags[i] not in allowed for i, allowed in spec.ALLOWED.items()):
            return -math.inf
        total = sum(spec.SCORES[i].get(flag, -math.inf) for i, flag in enumerate(flags))
        total += 2 * sum(of("Tag", (tag,), {f"Tag#1={i % 2}": 1, "Tag#2": i / 4}) for i, tag in enumerate(tags))
        for kind, i, j, k, weight in head:
            total += {
                "one": of("One", (tags[i],)),
                "two": of("Two(Tag, Tag)", (tags[i], tags[j]), {f"Two#1:{j}": 1}),
                "mixed": of("Two(Flag, Tag)", (flags[i % 2], tags[j]), {f"Two#1:{j}": 1}),
                "three": of("Three", (tags[i], flags[j % 2], tags[k])),
                "pair": 0 if tags[i] != "a" or tags[j] != "a" else -weight,
                "same": 0 if (tags[i] == tags[j]) == flags[k % 2] and tags[k] != "c" else -weight,
                "wide": 0 if sum(tags[x] == "abc"[i % 3] or flags[x % 2] for x in range(4)) <= 1 else -weight,
                "learned": 0 if tags[i] == tags[j] else -weights["Any#1"],
            }[kind]
        return total

    return score


def random_head(chance, kinds=KINDS):
    def weight():
        return math.inf if chance.random() < 0.25 else chance.uniform(-2, 4)

    return tuple((chance.choice(kinds), *chance.choices(range(4), k=3), weight()) for _ in range(chance.randint(1, 8)))


def values_of(spec, solution):
    return [solution[spec.Tag, i] for i in range(4)], [solution[spec.Flag, i] for i in range(2)]
