"""The language's own words, by where they stand: each with its form and what it means."""

from typing import TypeAlias

Keywords: TypeAlias = dict[str, tuple[str, str]]

KINDS: Keywords = {
    "discrete": (
        "discrete Name(Type x) <- ...",
        'A classifier of strings, integers or Booleans. `discrete{"a", "b"}` lists its values, `discrete[]` senses '
        "features by position, and `discrete%` senses named ones.",
    ),
    "real": (
        "real Name(Type x) <- ...",
        "A classifier of numbers. `real[]` senses features by position, and `real%` senses named ones.",
    ),
    "mixed": ("mixed% Name(Type x) <- ...", "A classifier of named features: floats are real, and the rest discrete."),
}
DECLARATIONS: Keywords = {
    **KINDS,
    "import": ("import module", "A Python import. The spec's folder is on the path."),
    "from": ("from module import name", "A Python import. `from other_lbj import Name` reads `other.lbj`."),
    "package": ("package name", "Names the generated package. The default is the file's stem plus `_lbj`."),
    "param": ("param NAME = ...", "A constant that `-D NAME=value` overrides. The rest of the line is Python."),
    "table": (
        "table NAME = ...",
        "A mapping that is computed at build time and stored in the package. The rest of the line is Python.",
    ),
    "resource": ('resource NAME = "path"', "A file or folder that is copied into the package. `NAME` is its `Path`."),
    "python": ("python { ... }", "Module-level Python: helpers, classes and readers."),
    "constraint": ("constraint Name(Type x, ...) { ... }", "Rules: Python, with formulas that end with `;`."),
    "factor": ("factor Name(Type x) <- A(x), B(x)", "A learned score for each combination of its variables' values."),
    "inference": ("inference Name head Type x { ... }", "Finds the best-scoring answer that obeys the constraints."),
}
MODIFIERS: Keywords = {
    "cached": ("cached", "Remembers the result for each object."),
    "cachedin": ("cachedin x.field", "Keeps the result in that attribute, where `None` means empty."),
    "labeledby": ("labeledby Gold", "Gives gold values to a classifier that has no labeler."),
}
EXPRESSIONS: Keywords = {
    "learn": ("learn [LABELER] using FEATURES ... end", "A classifier that is learned from data."),
    "scores": ("scores [batch N] { ... }", "A classifier whose body returns a mapping of label to score."),
}
USING: Keywords = {"using": ("using FEATURES", "The classifiers whose features are weighed.")}
TEST_FROM: Keywords = {"testFrom": ("testFrom EXPR", "Held-out data to report scores on. It is never used to tune.")}
JOINT_CLAUSES: Keywords = {
    "from": ("from EXPR [N rounds]", "The training data: any iterable, read once. The default is 10 rounds."),
    "rounds": ("from EXPR N rounds", "How many passes training makes over the data."),
    "with": ("with Learner(...)", "The algorithm. Parameters may also follow in a block: `{ name = value; ... }`."),
    "cval": ('cval K ["sequential"|"kth"|"random"|"manual"]', "Cross-validation, with `K` folds."),
    "alpha": ("alpha A", "Cross-validation reports a confidence interval of `1 - A`."),
    "tuneOn": ("tuneOn EXPR", "A development set to tune on, instead of `cval`."),
    "testingMetric": ("testingMetric EXPR", "What cross-validation and tuning maximise."),
    "depends": ("depends EXPR", "Paths or values that the build cannot see being read. A change retrains."),
    "end": ("learn ... end", "Closes `learn`."),
}
LEARN_CLAUSES: Keywords = {
    **USING,
    **JOINT_CLAUSES,
    **TEST_FROM,
    "prune": ('prune "global"|"perClass" "count"|"percent" X', "Drops rare features."),
    "normalizedby": ("normalizedby EXPR", "Applied to this classifier's scores."),
    "allowed": ("allowed EXPR", "The labels that this object may get. `None` allows all."),
}
HEAD: Keywords = {"head": ("head Type x", "The object from which one whole problem is built.")}
INFERENCE_CLAUSES: Keywords = {
    "subjectto": ("subjectto { ... }", "The inference's rules, written as in a `constraint`."),
    "with": ("with Solver(...)", "The solver. The default is exact, by the fastest method that fits the problem."),
    "normalizedby": ("[Name] normalizedby EXPR", "Applied to the scores of every classifier, or of the one named."),
    "learn": (
        "learn from EXPR [N rounds] [with EXPR] end",
        "Heads to train on. Without `with`, it sets only the `auto` penalties.",
    ),
    "testFrom": ("testFrom EXPR", "Heads on which to score each classifier, without and with inference."),
}
SENSES: Keywords = {
    "sense": ("sense name [: value]", "Produces a feature, or all those of another classifier."),
    "senseall": ("senseall items", "Produces each item of an iterable, or each key and value of a mapping."),
}
FORMULAS: Keywords = {
    "forall": ("forall (x in xs) F", "`F` holds for every item."),
    "exists": ("exists (x in xs) F", "`F` holds for some item."),
    "atleast": ("atleast n of (x in xs) F", "`F` holds for `n` items or more."),
    "atmost": ("atmost n of (x in xs) F", "`F` holds for `n` items or fewer."),
    "exactly": ("exactly n of (x in xs) F", "`F` holds for just `n` items."),
    "of": ("atmost n of (x in xs) F", "Follows the count. It may be left out after a literal."),
    "has": ('Topics(x) has "label"', "A multi-label classifier gives this label."),
    "penalty": ("penalty W : F;", "A soft rule: the objective loses `W` when `F` is false."),
    "out": ("out Tag(x);", "Makes it a variable of the problem, though no rule mentions it."),
}
WEIGHTS: Keywords = {
    "auto": ("penalty auto : F;", "The weight is `-log P(F is violated)`, over the inference's `learn` data."),
    "learn": ("penalty learn : F;", "The weight is one more for the joint learner."),
}
OPERATORS: Keywords = {
    "::": ("a :: b", 'Equal. A set, list or tuple on the right means "is one of".'),
    "!:": ("a !: b", 'Unequal. A set, list or tuple on the right means "is none of".'),
    "!": ("!F", "Not."),
    "/\\": ("F /\\ G", "And."),
    "\\/": ("F \\/ G", "Or."),
    "=>": ("F => G", "Implies."),
    "<=>": ("F <=> G", "If and only if."),
}
BATCH: Keywords = {
    "batch": ("scores batch N { ... }", "The body takes a list of up to `N` objects, and returns a list.")
}
# Understood, but never suggested.
TOLERATED: Keywords = {
    "new": ("new Learner(...)", "Allowed before a call, and ignored."),
    "round": JOINT_CLAUSES["rounds"],
    **{
        word: (word, "LBJ's; lbjc has no such clause.")
        for word in ("evaluate", "preExtract", "progressOutput", "encoding")
    },
}
