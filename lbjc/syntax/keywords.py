"""The language's words, in sections by where they may stand.

The grammar, the parsers and the editors take their lists from here. After a change, run `scripts/textmate.py`.
"""

from typing import NamedTuple, TypeAlias


class Keyword(NamedTuple):
    """A keyword in its own place, and a name anywhere else."""

    form: str
    doc: str
    # For a clause of `learn` that takes a list: the fewest and the most arguments, and an example.
    arguments: tuple[int, int, str] | None = None
    # What to do instead, where the clause is refused.
    advice: str = ""


class Reserved(Keyword):
    """As a value or a feature, it needs brackets. No new word may be reserved, since that would break specs."""


Keywords: TypeAlias = dict[str, Keyword]

KINDS: Keywords = {
    "discrete": Reserved(
        "discrete Name(Type x) <- ...",
        'A classifier of strings, integers or Booleans. `discrete{"a", "b"}` lists its values, `discrete[]` senses '
        "features by position, and `discrete%` senses named ones.",
    ),
    "real": Reserved(
        "real Name(Type x) <- ...",
        "A classifier of numbers. `real[]` senses features by position, and `real%` senses named ones.",
    ),
    "mixed": Reserved("mixed% Name(Type x) <- ...", "Senses named features, both discrete and real."),
}
IMPORTS: Keywords = {
    "import": Keyword("import module", "A Python import. The spec's folder is on the path."),
    "from": Keyword("from module import name", "A Python import. `from other_lbj import Name` reads `other.lbj`."),
}
CONSTANTS: Keywords = {
    "param": Keyword("param NAME = ...", "A constant that `-D NAME=value` overrides. The rest of the line is Python."),
    "table": Keyword("table NAME = ...", "A mapping that the build computes from this line's Python, and stores."),
    "resource": Keyword('resource NAME = "path"', "A file or folder, copied into the package. `NAME` is its `Path`."),
}
DECLARATIONS: Keywords = (KINDS | IMPORTS | CONSTANTS) | {
    "package": Keyword("package name", "Names the generated package. The default is the file's stem plus `_lbj`."),
    "python": Keyword("python { ... }", "Module-level Python: helpers, classes and readers."),
    "vector": Keyword("vector Name(Type x) <- { ... }", "A classifier whose body returns an array of one length."),
    "constraint": Keyword("constraint Name(Type x, ...) { ... }", "Rules: Python, with formulas that end with `;`."),
    "factor": Keyword("factor Name(Type x) <- A(x), B(x)", "A learned score for each combination of their values."),
    "inference": Keyword("inference Name head Type x { ... }", "Finds the best answer that obeys the constraints."),
}
MODIFIERS: Keywords = {
    "cached": Keyword("cached", "Remembers the result for each object."),
    "cachedin": Keyword("cachedin x.field", "Keeps the result in that attribute, where `None` means empty."),
    "labeledby": Keyword("labeledby Gold", "Gives gold values to a classifier that has no labeler."),
}
STORED = {"stored": Keyword("stored", "Builds keep each of its vectors on disk.")}
EXPRESSIONS: Keywords = {
    "learn": Keyword("learn [LABELER] using FEATURES ... end", "A classifier that is learned from data."),
    "scores": Keyword("scores [batch N] { ... }", "A classifier whose body returns a mapping of label to score."),
}
AT = {
    "at": Keyword("FEATURES at (-1, 1)", "Those of the tokens so many places away. Past the edge there is one feature.")
}
BATCH = {"batch": Keyword("scores batch N { ... }", "The body takes a list of up to `N` objects, and returns a list.")}
USING: Keywords = {"using": Reserved("using FEATURES", "The classifiers whose features are weighed.")}
NEW = {"new": Keyword("new Learner(...)", "Allowed before a call, and ignored.")}

# They may also follow a `scores` body, and stand among an inference's clauses.
CALIBRATION: Keywords = {
    "calibrateOn": Keyword("calibrateOn EXPR", "Held-out data, to which the probabilities are fitted."),
    "abstain": Keyword("abstain LABEL for precision P", "Answers `LABEL` where it is too unsure for that precision."),
}
PRECISION = dict.fromkeys(("for", "precision"), CALIBRATION["abstain"])
# It may also follow a `scores` body.
DEFERRAL = dict.fromkeys(
    ("deferto", "within"),
    Keyword(
        "deferto Other [within 0.003]",
        "The least sure objects go to `Other`: as few as lose at most that much accuracy beside `Other` alone.",
        advice="only a classifier can hand an object to another",
    ),
)
GUIDANCE = dict.fromkeys(
    ("guidedby", "cycles", "cycle", "above"),
    Keyword(
        "unlabelled XS guidedby Guide [N cycles] [above P]",
        "Also trains on the answers of that inference or classifier, where they are at least that likely.",
    ),
)
# It may stand wherever `testFrom` may.
EXPECTATION = {"expect": Keyword("expect EXPR", "A condition on the test's report. If it is false, the build fails.")}
TOKENIZER = {
    "tokenizedby": Keyword(
        "tokenizedby EXPR", "The tokenizer of the training texts, with which `spans` splits strings."
    )
}

# The clauses of any `learn`. The grammar reads those with `arguments`, and those of the form `word EXPR`, by itself.
JOINT_CLAUSES: Keywords = (CALIBRATION | TOKENIZER | EXPECTATION) | {
    "from": Reserved("from EXPR [N rounds]", "The training data: any iterable, read once. The default is 10 rounds."),
    "with": Reserved("with Learner(...)", "The algorithm. Parameters may also follow it: `{ name = value; ... }`."),
    "cval": Reserved(
        'cval K ["sequential"|"kth"|"random"|"manual"]', "Cross-validation, with `K` folds.", (1, 2, 'cval 5 "random"')
    ),
    "alpha": Reserved("alpha A", "Cross-validation reports a confidence interval of `1 - A`.", (1, 1, "alpha 0.05")),
    "tuneOn": Reserved("tuneOn EXPR", "Data to tune on, in place of `cval`.", (1, 1, "tuneOn read_csv(DEV)")),
    "testingMetric": Reserved(
        "testingMetric A(), B()", "Figures for tests. Tuning goes by the first.", (1, 1, "testingMetric F1()")
    ),
    "depends": Reserved("depends EXPR", "Paths or values that the build cannot see being read. A change retrains."),
    "unlabelled": GUIDANCE["guidedby"],
    "end": Reserved("learn ... end", "Closes `learn`."),
}
_after_end, _in_classifier = "put it after the `end`", "put it in the classifier's own `learn`"
TEST_FROM: Keywords = {"testFrom": Reserved("testFrom EXPR", "Held-out data, never used to tune.", advice=_after_end)}
# Those that an inference's `learn` refuses.
CLASSIFIER_CLAUSES: Keywords = TEST_FROM | {
    "normalizedby": Reserved("normalizedby EXPR", "Applied to this classifier's scores.", advice=_after_end),
    "allowed": Reserved("allowed EXPR", "The labels this object may get. `None` allows all.", advice=_in_classifier),
    "weightedby": Keyword(
        "weightedby EXPR", 'The weight of this example, or `"balanced"`.', advice="repeat the heads that matter more"
    ),
    "deferto": DEFERRAL["deferto"],
    "describedby": Keyword(
        "describedby EXPR",
        "A mapping of each label to a text, which the encoder reads. A described label needs no examples.",
        advice=_in_classifier,
    ),
    "votedby": Keyword(
        "votedby A, B", "Classifiers that each give a label or `None`. Their votes are weighed.", advice=_in_classifier
    ),
    "prune": Reserved(
        'prune "global"|"perClass" "count"|"percent" X',
        "Drops rare features.",
        (3, 3, 'prune "global" "count" 2'),
        "joint training keeps only the features that get a weight",
    ),
}
LEARN_CLAUSES = JOINT_CLAUSES | CLASSIFIER_CLAUSES
OBSOLETE_CLAUSES: Keywords = {
    word: Reserved(f"{word} ...", "LBJ's; lbjc has no such clause.", advice=advice)
    for word, advice in {
        "evaluate": "write `allowed EXPR`, with the labels that an object may get",
        "preExtract": "remove it: examples are always extracted once, before the first round",
        "progressOutput": "remove it: progress is shown whenever the build runs in a terminal",
        "encoding": "remove it: features are always Unicode, and readers take `encoding=`",
    }.items()
}
ROUNDS = {word: Keyword(f"from EXPR N {word}", "How many passes training makes.") for word in ("rounds", "round")}

HEAD = {"head": Keyword("head Type x", "The object from which one whole problem is built.")}
INFERENCE_CLAUSES = (CALIBRATION | TOKENIZER | EXPECTATION) | {
    "testingMetric": JOINT_CLAUSES["testingMetric"],
    "subjectto": Keyword("subjectto { ... }", "The inference's rules, written as in a `constraint`."),
    "with": Reserved("with Solver(...)", "The solver. The default is exact, by the fastest method that fits."),
    "normalizedby": Reserved("[Name] normalizedby EXPR", "Applied to the scores of every classifier, or of `Name`."),
    "learn": Keyword("learn from HEADS [N rounds] [with EXPR] end", "Without `with`, it sets only `auto` penalties."),
    "testFrom": Reserved("testFrom EXPR", "Heads on which to score each classifier, without and with inference."),
}

# The rest stand inside bodies.
SENSES = {
    "sense": Keyword("sense name [: value]", "Produces a feature, or all those of another classifier."),
    "senseall": Keyword("senseall items", "Produces each item of an iterable, or each key and value of a mapping."),
}
QUANTIFIERS = {
    "forall": Keyword("forall (x in xs) F", "`F` holds for every item."),
    "exists": Keyword("exists (x in xs) F", "`F` holds for some item."),
}
COUNTERS = {
    "atleast": Keyword("atleast n of (x in xs) F", "`F` holds for `n` items or more."),
    "atmost": Keyword("atmost n of (x in xs) F", "`F` holds for `n` items or fewer."),
    "exactly": Keyword("exactly n of (x in xs) F", "`F` holds for just `n` items."),
}
PREFIXES = {"out": Keyword("out Tag(x);", "Makes it a variable of the problem, though no rule mentions it.")}
OBJECTIVES = {
    "maximize": Keyword("maximize TERM;", "Adds the term to the objective."),
    "minimize": Keyword("minimize TERM;", "Takes the term from the objective."),
}
PER_UNIT = {
    word: Keyword("penalty W per unit : F;", "Costs `W` for each unit by which a comparison or a count misses.")
    for word in ("per", "unit")
}
FORMULAS = (QUANTIFIERS | COUNTERS | PREFIXES | OBJECTIVES) | {
    "distinct": Keyword("distinct (x in xs) Tag(x)", "No two have the same label."),
    "of": Keyword(
        "atmost n of (x in xs) F",
        "Follows the count, and may be left out after a literal. In `penalty learn using FEATURES of x`, it names the "
        "object that has the features.",
    ),
    "has": Keyword('Topics(x) has "label"', "A multi-label classifier gives this label."),
    "penalty": Keyword("penalty W : F;", "A soft rule: the objective loses `W` when `F` is false."),
}
WEIGHTS = {
    "auto": Keyword("penalty auto : F;", "The weight is `-log P(F is violated)`, over the inference's `learn` data."),
    "learn": Keyword(
        "penalty learn [using FEATURES of x] : F;",
        "The joint learner sets the weight: one number, or a sum over those features.",
    ),
}
COMPARISONS = {
    "::": Keyword("a :: b", 'Equal. A set, list or tuple on the right means "is one of".'),
    "!:": Keyword("a !: b", 'Unequal. A set, list or tuple on the right means "is none of".'),
}
CONNECTIVES = {
    "/\\": Keyword("F /\\ G", "And."),
    "\\/": Keyword("F \\/ G", "Or."),
    "=>": Keyword("F => G", "Implies."),
    "<=>": Keyword("F <=> G", "If and only if."),
}
OPERATORS = COMPARISONS | CONNECTIVES | {"!": Keyword("!F", "Not.")}
