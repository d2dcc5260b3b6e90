"""Random specs with arithmetic, and their statements as functions over exact fractions."""

import itertools
import math
import operator
import random
from fractions import Fraction

LABELS = {"Level": [-1, 0, 2], "Flag": [False, True]}
VARIABLES = [(name, item) for name in LABELS for item in range(3)]
HEADER = """
python { SCORES = {} }
discrete Level(int i) <- scores { return SCORES["Level", i] }
discrete{false, true} Flag(int i) <- scores { return SCORES["Flag", i] }
factor Next(int i) <- Level(i), Level(i + 1)
"""
TOLERANCE = Fraction(1, 10**12)
SIGNS = {"<=": operator.le, "<": operator.lt, "==": operator.eq, "!=": operator.ne, ">=": operator.ge, ">": operator.gt}
NUMBERS = {
    "whole": lambda chance: chance.randint(-3, 5),
    "decimal": lambda chance: chance.choice([0.1, 0.2, 0.3, -0.1, 0.7, 1.25, -2.5]),
    "real": lambda chance: chance.gauss(0, 2),
    "tiny": lambda chance: chance.gauss(0, 1e-11),
    "huge": lambda chance: chance.choice([10**15, -(10**15), 10**15 + 1, 3e200, 1, 2]),
    "mixed": lambda chance: chance.gauss(0, 1) * chance.choice([1e-9, 1e-9, 1, 1, 1e9]),
    "close": lambda chance: chance.choice([1, -1, 2]) + chance.randint(-2, 2) * 1e-9,
}


class TooClose(Exception):
    """Two sides differ by less than the tolerance, so either verdict is right."""


def compared(sign, addends):
    total = sum(addends)
    if 0 < abs(total) <= 2 * TOLERANCE * sum(map(abs, addends)):
        raise TooClose
    return SIGNS[sign](total, 0)


class Writer:
    """Each method gives text, and a function of the assignment and the loops' variables. A term's gives its addends."""

    def __init__(self, chance, kind):
        self.chance, self.kind = chance, kind

    def number(self):
        text = repr(NUMBERS[self.kind](self.chance))
        return text, Fraction(text)

    def variable(self, name, names):
        index = self.chance.choice([*"012", *names, *names, *names])
        return f"{name}({index})", lambda a, env: a[name, env[index] if index in env else int(index)]

    def table(self, values):
        return {label: self.chance.choice(values) for label in LABELS["Level"]}

    def lookup(self, values, names):
        """A dict that a Level indexes, or a list that a Flag does."""
        name = self.chance.choice(["Level", "Level", "Flag"])
        table = self.table(values) if name == "Level" else self.chance.choices(values, k=2)
        text, value = self.variable(name, names)
        return f"{table}[{text}]", lambda a, env: table[value(a, env)]

    def looked_up(self, names):
        chance, labels = self.chance, LABELS["Level"]
        if chance.random() < 0.2:
            return self.lookup([False, True], names)
        label, sign = chance.choice(labels), chance.choice(["::", "!:"])
        one, p = chance.choice(
            [self.variable("Level", names), self.lookup(labels, names), (str(label), lambda a, env: label)]
        )
        other, q = self.lookup(chance.choice([labels, [(), (0,), (-1, 2), 2]]), names)
        left, right = chance.sample([one, other], 2)

        def holds(a, env):
            found = q(a, env)
            return (p(a, env) in (found if isinstance(found, tuple) else [found])) == (sign == "::")

        return f"{left} {sign} {right}", holds

    def formula(self, depth, names):
        kind = self.chance.choice(["flag", "label", "lookup", *["compare", "or", "not", "distinct"] * (depth > 0)])
        if kind == "flag":
            return self.variable("Flag", names)
        if kind == "label":
            (text, value), label = self.variable("Level", names), self.chance.choice(LABELS["Level"])
            return f"{text} :: {label}", lambda a, env: value(a, env) == label
        if kind == "lookup":
            return self.looked_up(names)
        if kind == "distinct":
            items, table = self.chance.choices(range(3), k=self.chance.randint(0, 3)), self.table([0, 1, 2])
            text, table = self.chance.choice([("Level(d)", {x: x for x in table}), (f"{table}[Level(d)]", table)])
            return (
                f"(distinct (d in {items}) {text})",
                lambda a, env: len({table[a["Level", d]] for d in items}) == len(items),
            )
        if kind == "compare":
            text, sign, addends = self.comparison(depth - 1, names, SIGNS)
            return text, lambda a, env: compared(sign, addends(a, env))
        (left, p), (right, q) = self.formula(depth - 1, names), self.formula(depth - 1, names)
        if kind == "not":
            return f"!({left})", lambda a, env: not p(a, env)
        return f"({left} \\/ {right})", lambda a, env: p(a, env) | q(a, env)

    def comparison(self, depth, names, signs):
        (left, p), sign = self.total(depth, names), self.chance.choice([*signs])
        right, q = self.term(depth, names)
        return f"{left} {sign} {right}", sign, lambda a, env: [*p(a, env), *(-each for each in q(a, env))]

    def total(self, depth, names):
        name = f"x{len(names)}"
        numbers, (text, value) = [self.number() for _ in range(3)], self.plain(depth, [*names, name])
        condition, holds = (
            self.formula(depth, [*names, name]) if self.chance.random() < 0.4 else ("true", lambda *_: True)
        )

        def addends(a, env):
            places = [{**env, name: x} for x in range(3)]
            return [numbers[at[name]][1] * each for at in places if holds(a, at) for each in value(a, at)]

        table = ", ".join(text for text, _ in numbers)
        return f"sum([{table}][{name}] * {text} for {name} in range(3) if {condition})", addends

    def plain(self, depth, names):
        """With small whole coefficients."""
        numbered = self.chance.choice([self.variable("Level", names), self.lookup([-2, 0, 1, 3], names)])
        text, value = numbered if self.chance.random() < 0.4 else self.formula(depth, names)
        return f"({text})", lambda a, env: [int(value(a, env))]

    def term(self, depth, names):
        text, number = self.number()
        if self.chance.random() < 0.6:
            return text, lambda a, env: [number]
        (left, p), (right, q) = self.plain(depth, names), self.total(0, names)
        return f"-{left} * {text} - {right} / 2", lambda a, env: [
            -p(a, env)[0] * number,
            *(-each / 2 for each in q(a, env)),
        ]

    def statement(self):
        """Its function gives what the objective loses."""
        chance = self.chance
        kind, weight = chance.choice(["hard", "hard", "soft", "unit", "count", "objective"]), chance.uniform(-1, 2)
        if kind in ("hard", "soft"):
            text, holds = self.formula(2, [])
            if chance.random() < 0.7:
                text, sign, addends = self.comparison(1, [], ["<=", "<=", ">=", ">=", *SIGNS])
                holds = lambda a, env: compared(sign, addends(a, env))  # noqa: E731
            weight = math.inf if kind == "hard" else weight
            return f"{'' if kind == 'hard' else f'penalty {weight} : '}{text};", lambda a: 0 if holds(a, {}) else weight
        if kind == "count":
            word, count, (text, holds) = (
                chance.choice(["atleast", "atmost", "exactly"]),
                chance.randint(-1, 4),
                self.formula(1, ["y"]),
            )
            signs = {"atleast": [-1], "atmost": [1], "exactly": [-1, 1]}[word]
            return (
                f"penalty {weight} per unit : {word} {count} of (y in range(3)) {text};",
                lambda a: (
                    weight * max(0, *(sign * (sum(holds(a, {"y": y}) for y in range(3)) - count) for sign in signs))
                ),
            )
        # Beside a cost of 1e200, every score is a tie.
        self = Writer(chance, "real") if self.kind == "huge" else self
        if kind == "objective":
            (text, addends), sign = self.total(1, []), chance.choice([1, -1])
            return f"{'minimize' if sign > 0 else 'maximize'} {text};", lambda a: sign * float(sum(addends(a, {})))
        text, sign, addends = self.comparison(1, [], ["<=", ">=", "=="])
        signs = {">=": [-1], "<=": [1], "==": [-1, 1]}[sign]
        return (
            f"penalty {weight} per unit : {text};",
            lambda a: weight * float(max(0, *(each * sum(addends(a, {})) for each in signs))),
        )


def random_spec(built, chance, extra="", clause=""):
    models = [[Writer(chance, kind).statement() for _ in range(chance.randint(1, 3))] for kind in NUMBERS]
    bodies = ("\n    ".join(text for text, _ in each) for each in models)
    start = f"forall (i in range(3)) out Level(i); forall (i in range(3)) out Flag(i); {extra}"
    texts = (
        f"inference M{n} head int h {{ {clause} subjectto {{\n    {start}\n    {body}\n}} }}\n"
        for n, body in enumerate(bodies)
    )
    spec = built(HEADER + "".join(texts))
    for number, statements in enumerate(models):
        for name, item in VARIABLES:
            possible = chance.sample(LABELS[name], chance.choice([len(LABELS[name])] * 4 + [2, 1]))
            spec.SCORES[name, item] = {label: chance.gauss(0, 1) for label in possible}
        yield spec, getattr(spec, f"M{number}"), [loss for _, loss in statements]


def random_specs(built, count):
    for seed in range(count):
        yield from random_spec(built, random.Random(seed))


def scored(spec, problem):
    for values in itertools.product(*(spec.SCORES[each] for each in VARIABLES)):
        a = dict(zip(VARIABLES, values, strict=True))
        yield a, problem.score({(getattr(spec, name), item): value for (name, item), value in a.items()})
