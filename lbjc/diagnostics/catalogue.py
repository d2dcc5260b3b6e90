"""Every diagnostic. Each has a tiny bad program, with its message, in tests/diagnostics."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, unique

from lbjc.diagnostics.diagnostic import Diagnostic, Severity
from lbjc.diagnostics.source import Span


@unique
class Problem(Enum):
    """A message and a hint, as templates, and whether it is only a warning."""

    # The file
    UNREADABLE_SPEC = "the spec cannot be read: {reason}", "give the path of a .lbj file, saved as UTF-8"
    SYNTAX = (
        "expected {expected}, but found {found}",
        "a declaration reads `discrete Name(Type x) <- {{ return ... }}`",
    )
    UNCLOSED_BRACKET = (
        "this `{bracket}` is never closed",
        "add the `{closer}`; a `#` hides the rest of its line",
    )
    NESTED_TOO_DEEPLY = (
        "this is nested too deeply: the limit is {limit}",
        "give the inner part a name of its own",
    )
    OVER_LIMIT = "{fault}", "{remedy}"
    PYTHON_SYNTAX = "invalid Python: {reason}", "code in bodies, params and clauses is Python"
    JAVA_BODY = (
        "this looks like Java, but bodies are Python",
        "indent blocks after a `:`, drop the types of variables, and write `and`, `or`, `not` and `# comments`",
    )
    BODY_LAYOUT = (
        "this body starts on the line of its `{{` and goes on below",
        "keep it all on one line, or start it on the next line as an indented block",
    )
    BAD_PARAMETER = (
        "a parameter is a type and then a name",
        "write it as `(Token t)`, or `(object x)` for any type",
    )
    BAD_VALUES = (
        "declared values are distinct strings, integers, `false` or `true`",
        'write `discrete{{"a", "b"}}`; values with the same text count as one',
    )
    BAD_RETURN_TYPE = (
        "`{written}` is not a return type",
        "use discrete, real, discrete[], real[], discrete%, real% or mixed%; only discrete lists its values",
    )
    BAD_SETTING = (
        "a learner's block holds only `name = value`",
        "write `{{ learning_rate = 0.1; margin = 2 }}`",
    )
    REPEATED_CLAUSE = "`{clause}` is given twice", "keep one of them"
    LBJ_CLAUSE = "lbjc has no `{clause}` clause", "{advice}"
    MISPLACED_CLAUSE = "an inference's `learn` has no `{clause}`", "{advice}"

    # Names
    DUPLICATE_NAME = "`{name}` is already defined, on line {line}", "rename one of them"
    RESERVED_NAME = "`{name}` cannot be used as a name", "Python keeps it for itself; choose another"
    AMBIGUOUS_WORD = "`{name}` here may be the keyword, or your own `{name}`", "{advice}"
    UNDEFINED_NAME = "`{name}` is not defined", "import it, or define it in `python {{ }}`"
    UNDEFINED_TYPE = (
        "the type `{name}` is not defined, so it stands for any type",
        "import it",
        Severity.WARNING,
    )
    NOT_A_CLASSIFIER = (
        "`{name}` is not a classifier",
        "declare one: `discrete {name}(Type x) <- {{ return ... }}`",
    )
    BAD_PACKAGE_NAME = "the package cannot be called `{name}`: {reason}", "name it with `package my_models`"
    RELATIVE_IMPORT = (
        "a spec cannot use a relative import",
        "the spec's folder is on the path, so drop the dots",
    )
    NOT_IN_SPEC = "{spec} does not define `{name}`", "check the spelling against that spec"
    IMPORT_CYCLE = "specs import each other: {cycle}", "move what they share into a third spec"
    DEFINITION_CYCLE = (
        "each of these needs the next before it can be defined: {cycle}",
        "break the cycle; a `python {{ }}` block runs as a whole, so splitting one may do it",
    )

    # Classifiers
    PARAMETER_COUNT = "a classifier takes exactly one argument", "pass several objects as one tuple"
    TYPE_MISMATCH = "{name} returns {declared}, but this gives {actual}", "declare it as `{actual}`"
    SENSE_IN_SINGLE = (
        "{name} returns one {declared} value, so it cannot `sense`",
        "use `return`, or declare it `{declared}%` for named features",
    )
    RETURN_IN_GENERATOR = (
        "{name} returns {declared}, so its features come from `sense`, not `return`",
        "write `sense x` for one or `senseall xs` for several; a bare `return` stops early",
    )
    NOTHING_SENSED = "{name} never senses a feature", "write `sense name` or `sense name : value`", Severity.WARNING
    NO_RESULT = "{name} never returns a value", "add a `return`"
    NAMED_IN_ARRAY = (
        "{name} returns {declared}, whose features are named by position",
        "write `sense value`, or declare it with `%` to name the features",
    )
    SEVERAL_VALUES = (
        "this is a tuple, not one value",
        "write `sense name : value`, or join the parts into a string",
    )
    YIELD_IN_BODY = "a body cannot `yield`", "write `sense x` in a classifier declared with `%`"
    VALUE_NOT_DECLARED = "{value} is not among the declared values of {name}", "add it to the list"
    BAD_CACHE_FIELD = "`cachedin` takes an attribute of the argument", "write `cachedin {parameter}.field`"
    GENERATOR_IN_FIELD = "named features cannot be kept in an attribute", "declare it `cached` instead"
    CACHED_IN_GOLD = (
        "{name} keeps its predictions in .{field}, which its labeler reads",
        "use another attribute, or predictions for unlabelled objects will pass for gold",
        Severity.WARNING,
    )
    COMPOSITE_CYCLE = "{name} is made of itself: {cycle}", "remove one of these references"
    UNCACHED_RECURSION = (
        "{name} uses its own predictions, and nothing on the way is cached",
        "declare it `cached`, or each call repeats all the earlier ones",
        Severity.WARNING,
    )

    # Applied classifiers and `at`
    WRONG_ARGUMENTS = "{name} takes {wanted}", "write it as in `{example}`"
    NAMED_ARGUMENT = "a classifier's arguments have no names", "give them in order, as in `NGrams(r['text'], 1, 2)`"
    VARYING_ARGUMENT = "this is evaluated only once, so it cannot use `{parameter}`", "use a constant, or write a body"
    BAD_OFFSETS = "`at` takes whole numbers, each once", "write `at -1`, or `at (-2, -1, 1, 2)`"

    # learn
    NESTED_LEARN = (
        "`learn`, `scores` or `Inference(Name)` must be a declaration's whole expression",
        "declare it by name, and use that name here",
    )
    LEARNED_TYPE = (
        "{name} returns {declared}, which cannot be {how}",
        "declare it {types}",
    )
    LABELER_TYPE = (
        "{name} returns {declared}, but its labeler returns {actual}",
        "give both the same return type",
    )
    LABELER_VALUES = (
        "the labeler can return {value}, which {name} does not declare",
        "give both the same values",
    )
    NO_LABELER = (
        "{name} has no labeler",
        'write `learn Label using ...`; only a free variable, `discrete{{"a", "b"}}` with no data, needs none',
    )
    BAD_VOTER = "this voter {fault}", "a voter is another classifier that gives a label or None, or named votes"
    UNDECLARED_VOTE = (
        "this is a vote for {value}, which is not among the declared values of {name}",
        "add it to the list, or give None for no vote",
    )
    BAD_GUIDE = (
        "`{name}` cannot be a guide",
        "name an inference, or a classifier that gives a label or a set of them; if it is another spec's, check that "
        "the import spells that spec's package, and that both are in one folder",
    )
    UNKNOWN_METRIC = "the test of {name} has no `{metric}`", "it has {metrics}; `testingMetric` adds others"
    EXPECTS_NO_METRIC = "this names no metric, so no test could change it", "write `expect (accuracy >= 0.9)`"
    TWO_LABELERS = "{name} already has a labeler, after `learn`", "remove `labeledby`"
    OWN_LABEL = (
        "{name} has its own labeler among its features",
        "remove it, or every score will be meaningless",
        Severity.WARNING,
    )
    BAD_ROUNDS = "rounds must be a whole number, 1 or more", "write `10 rounds`"
    ALLOWED_FOR_NUMBER = "{name} predicts a number, so it has no labels", "remove `{clause}`"
    UNKNOWN_PARAMETER = "{owner} has no parameter `{name}`", "{advice}"
    CLAUSE_ARGUMENTS = "`{clause}` has the wrong number of arguments", "write `{example}`"
    CLAUSE_NEEDS_ANOTHER = "`{clause}` does nothing without `{needed}`", "add `{needed}`, or remove `{clause}`"

    # Tuning
    BAD_SET = "this set {fault}", "write `{{{{1, 2, 4}}}}` or `{{{{.1 -> .5 : .1}}}}`"
    BAD_RANGE = "{error}", "write `{{{{start -> end : step}}}}`, with a step that leads from the start to the end"
    MISPLACED_SET = (
        "this cannot be tuned",
        "a set may stand for a penalty's weight, or in a `learn`'s rounds, `prune`, `with` or `normalizedby`",
    )
    TUNING_WITHOUT_DATA = "{name} has a set to tune over, and nothing to score it on", "add `cval 5` or `tuneOn DEV`"
    TWO_VALIDATIONS = "`tuneOn` stands in place of `cval`", "keep one of them"
    POINTS_FAILED = (
        "{count} of the {total} points could not be trained, such as {recipe}",
        "they rank last",
        Severity.WARNING,
    )

    # Constraints
    FORMULA_SYNTAX = (
        "expected {expected}, but found {found}",
        'a statement reads `Tag(t) :: "I" => Tag(t.previous) !: "O";`',
    )
    QUANTIFIER_SYNTAX = (
        "this `{keyword}` is not whole",
        "write `forall (x in xs) F`, `atleast n of (x in xs) F` or `penalty W : F`",
    )
    MISSING_SEMICOLON = "this formula does not end with `;`", "add it, or the rule would not be enforced"
    CHAINED_IMPLICATION = "`F => G => H` can be read two ways", "write `F => (G => H)` or `(F => G) => H`"
    PYTHON_CONNECTIVE = "{word} cannot join formulas", '{advice}; for one of several labels, write `{{"a", "b"}}`'
    FORMULA_IN_PYTHON = (
        "a formula cannot stand inside a Python statement",
        "write `F => G;`, or test the unconstrained prediction with `Tag.local(t)`",
    )
    PREDICTION_IN_CONSTRAINT = (
        "this call of {name} is not a whole operand, so it would be a constant",
        "write `{name}(x) :: label`, or `{name}.local(x)` for the unconstrained prediction",
    )
    LOCAL_IN_FEATURES = (
        "a penalty's features see only the name after `of`, and not the rule's own `{name}`",
        "reach it from that object, or bind `pair = (a, b)` and write `of pair`; for the module's `{name}`, rename one",
    )
    PRODUCT_OF_VARIABLES = (
        "a variable can be multiplied or divided only by a number",
        "for two formulas, write `(F /\\ G)`; to count a term only where `F` holds, write `sum(TERM for ... if F)`",
    )
    NOT_A_TERM = (
        "a formula cannot stand inside this Python",
        "terms are joined by `+` and `-`, scaled by `*` and `/`, and added up by `sum(TERM for ... if F)`",
    )
    NOT_COMPARED = (
        "this is a term, and not a formula",
        "compare it, as in `sum(...) <= 3`, or write `maximize` before it",
    )
    NO_UNIT = (
        "`per unit` has nothing to measure here",
        "it takes a comparison such as `sum(...) <= 40`, a count such as `atmost 3 of ...`, or `distinct`",
    )
    MISPLACED_CALIBRATION = "this classifier cannot take `{clause}`", "remove it"
    BAD_DEFERRAL = "{name} cannot defer to {other}", "name another classifier that gives one label"
    TUNED_JOINT_NORMALIZER = (
        "{name} is trained under its normalizers, so they cannot be tuned",
        "tune them in an inference that invokes `@{name}(...)`",
    )
    MISSING_AT = "without `@`, this only checks the unconstrained predictions", "write `@{name}(...)`"
    NOT_A_CONSTRAINT = "`{name}` is not a constraint", "only a constraint, a factor or an inference follows `@`"
    ARGUMENT_COUNT = "{name} takes {wanted}", "pass them by position"
    RESULT_IN_CONSTRAINT = "a constraint returns nothing", "state the formula, with a `;`; a bare `return` stops early"
    UNKNOWN_LABEL = "{name} cannot produce {label}", "its declared values are {labels}"
    UNSEEN_LABEL = (
        "{name} never produces {label}, so it can never equal it",
        "its labels are {labels}",
        Severity.WARNING,
    )
    WRONG_COMPARISON = "{name} returns {declared}", "{advice}"
    HIDDEN_PREDICTION = (
        "{name} is written by hand, so it is a constant here, though it calls {learned}",
        "write the rule over `{learned}(x)`, so that inference can change it, or call `{learned}.local(x)`",
        Severity.WARNING,
    )
    LOOSE_QUANTIFIER = (
        "the body of this `{keyword}` runs on past `=>` or `<=>`",
        "bracket the body, or the whole quantifier, to say which is meant",
        Severity.WARNING,
    )
    FRESH_OBJECT = (
        "this builds an object that compares by identity, so each call is a new variable",
        "use a tuple or a frozen dataclass, or build the object once",
        Severity.WARNING,
    )
    NESTED_STATEMENT = (
        "{what} cannot stand inside this connective",
        "make it a whole statement, or the body of a `forall`; its constraint may also be invoked under `/\\`",
    )

    # Inference
    NO_RULES = "{name} has no `subjectto`", "add `subjectto {{ ... }}`, with its statements"
    NOT_AN_INFERENCE = (
        "`{name}` is not an inference",
        "`Inference(Name)` is `Name` as constrained by a declared inference",
    )
    NOT_A_VARIABLE = (
        "{name} has no scores for labels, so inference cannot choose its value",
        "use a discrete classifier made by `learn` or `scores`",
    )
    OWN_ANSWER = "{name} is the answer of {inference}, so its rules cannot ask for it", "write the rule over `{local}`"
    UNUSED_CONSTRAINT = (
        "nothing in this spec invokes {name}, so no answer has to obey it",
        "write `@{name}(...);` in an inference's `subjectto`",
        Severity.WARNING,
    )
    NO_FINDER = "{inference} cannot find the head of a {type}", "add `{type} x {{ return ... }}` to {inference}"
    AUTO_WITHOUT_DATA = "{name} has `penalty auto`, and no data to set it from", "add `learn from HEADS end`"
    NOT_A_SOLVER = (
        "{name} is not a solver",
        "write ILPInference(), Viterbi(), BeamSearch() or Greedy(), or name a function of a problem",
    )
    MISPLACED_SOLVER = (
        "{name} is a solver, and the `with` of a `learn` takes a learner",
        "put `with {name}()` among an inference's own clauses, outside its `learn ... end`",
    )
    NOT_A_CHAIN = (
        "Viterbi() solves only chains, but {name} has {what}, at {place}: `{statement}`",
        "remove this `with` clause, and it is solved exactly, whatever its shape",
    )
    SELDOM_A_CHAIN = (
        "Viterbi() solves only chains, so it will refuse any head for which {name} has {what}, "
        "at {place}: `{statement}`",
        "remove this `with` clause, and it is solved exactly, whatever its shape",
        Severity.WARNING,
    )
    NO_JOINT_LEARNER = (
        "{name} has {what}, whose weights this `learn` leaves at 0",
        "add `with StructuredPerceptron()` inside it",
        Severity.WARNING,
    )
    INFERENCE_CYCLE = "{name} takes in its own model: {cycle}", "move what they share into a constraint"
    AUTO_WITHOUT_INSTANCES = (
        "the `learn` data of {name} has no instance of this statement, so its weight is 0",
        "give it a weight; instances count only if all their variables have gold values",
        Severity.WARNING,
    )
    NEVER_TRAINED = (
        "{name} has {what}, whose weights stay at 0 when {use}",
        "give it `learn from HEADS with StructuredPerceptron() end`",
        Severity.WARNING,
    )
    GOLD_OUT_OF_REACH = (
        "{count} of the gold values of {classifier} are not among those it may take, so {name} trains without them",
        "check its `allowed` clause, or the labels that it scores",
        Severity.WARNING,
    )
    GOLD_BREAKS_RULE = (
        "the gold values break this hard statement {where} that {name} learns from",
        "mend the data, or make it `penalty auto`",
        Severity.WARNING,
    )
    MOST_GOLD_BREAKS_RULE = (
        "the gold values break `{statement}` {where} that {name} learns from, so {outcome}",
        "mend the rule or the data, or make it `penalty auto`",
    )
    INFEASIBLE_HEADS = (
        "{name} has no answer for {heads} of its {total} test heads, which were scored relaxed",
        "an application gets lbj.Infeasible for these",
        Severity.WARNING,
    )

    # Building
    UNKNOWN_PARAM = "-D {name} matches no `param`", "the params are: {params}"
    MISSING_RESOURCE = "the resource cannot be read: {reason}", "its path is relative to the spec's folder"
    EXCEPTION = "{error}", "this line of the spec raised it, or called what did"
    REFUSED = "{error}", "mend the spec or its data, and build again"
    UNTRAINED_CYCLE = (
        "{name} is called before it can be trained: {cycle}",
        "read the gold value instead while it trains: `gold if {name}.is_training else {name}(x)`",
    )
    NOTICE = "{message}", "the build goes on; mend the data or the spec if this is not what you meant", Severity.WARNING
    ONE_LABEL = (
        "all the examples of {name} have the label {label}",
        "check its labeler and its data",
        Severity.WARNING,
    )
    SILENT_VOTER = (
        "{voter} never votes on the training data of {name}",
        "check its conditions, or remove it",
        Severity.WARNING,
    )
    EXPECTATION_FAILED = (
        "the test of {name} does not meet this expectation",
        "the last good package is untouched; improve the model, or expect less",
    )
    UNMET_LABELS = (
        "{name} never met {labels} in training, so {count:,} of the test's gold labels are out of its reach",
        "check that both splits spell their labels alike, or add examples of these",
        Severity.WARNING,
    )
    ODD_LABEL = (
        "{name} has the label {label}, which {fault}",
        "have its labeler tidy them up, and return None for an unlabelled object",
        Severity.WARNING,
    )
    PARAM_READS_FILE = (
        "{name} reads {path} whenever the package is imported, and the package does not carry it",
        "make it a `table`, or the file a `resource`",
        Severity.WARNING,
    )
    UNSEEN_READS = (
        "{name} uses {means}, whose reads lbjc cannot see, so its steps run at every build",
        "add a `depends` clause that gives the files that it reads, or a version of the data",
        Severity.WARNING,
    )
    NO_FEATURES = (
        "no example of {name} has any feature",
        "check what its `using` clause senses",
        Severity.WARNING,
    )
    ALL_PRUNED = "this prunes all the features of {name}", "lower the threshold", Severity.WARNING
    LEARNER_WARNING = "{message}", "the learner said this as it trained", Severity.WARNING
    NO_CLUSTER = "{error}", "the address is the scheduler's, such as tcp://127.0.0.1:8786"
    RAN_HERE = (
        "a worker could not train this, so it was trained here: {reason}",
        "workers need the same Python, lbjc and libraries, and get no files",
        Severity.WARNING,
    )
    FOREIGN_OUTPUT = "{path} is in the way, and lbjc did not write it", "move it, or use `package` or -o"
    ANOTHERS_OUTPUT = "{path} is the package of {spec}", "use `package` or -o, or clean that spec first"
    UNWRITABLE_CACHE = (
        "the cache in .lbjc cannot be written: {reason}",
        "the next build will repeat these steps",
        Severity.WARNING,
    )
    UNWRITABLE_OUTPUT = (
        "{path} cannot be written: {reason}",
        "the last good package is untouched; mend that and build again",
    )

    # Using a built package
    NOT_BUILT = "{path} has not been built", "run `lbjc build {spec}`, or give the -o that it was built with"
    STALE_PACKAGE = (
        "{package} is stale: {changes} since it was built",
        "it is used as it was built; run `lbjc build {spec}`",
        Severity.WARNING,
    )
    NOT_IN_PACKAGE = "{package} has no {what} called `{name}`", "it has: {names}"
    BAD_FROM = "--from takes a Python expression that gives objects: {reason}", 'write --from "{example}"'
    NO_TEST_DATA = "{name} has no `testFrom` clause", "add one, or give the objects: --from \"read_csv('test.csv')\""
    NO_SCORES = "{name} has no scores for --top to rank", "name a discrete classifier made by `learn` or `scores`"
    NO_OWN_MODEL = (
        "{name} has no model of its own: {inference} trained it, and keeps the weights",
        "declare a classifier as `{inference}({name})`, build again, and name that instead",
    )
    NO_SUCH_OBJECT = "there is no object at index {index}, since --from gives {count}", "indexes count from 0"
    NOT_SHIPPABLE = "no wheel was written: {reason}", "mend that, and build again"
    SHIPPED_UNTRAINED = (
        "the wheel has no model of {names}, since only what a build trains is packaged",
        "add a `from` clause, unless the application is to call `train` or `load`",
        Severity.WARNING,
    )
    ANSWERS_DIFFER = (
        "the answers of {names} change from call to call, so those of the wheel could not be checked",
        "keep the clock and random numbers out of predictions",
        Severity.WARNING,
    )

    def __init__(self, message: str, hint: str, severity: Severity = Severity.ERROR) -> None:
        self._message, self._hint, self._severity = message, hint, severity

    @property
    def code(self) -> str:
        return self.name.lower().replace("_", "-")

    def at(self, span: Span, /, *, hint: str | None = None, notes: Iterable[str] = (), **facts: object) -> Diagnostic:
        """This problem in one place. A `hint` that knows more replaces the general one."""
        hint = hint or self._hint.format(**facts)
        return Diagnostic(self.code, self._severity, span, self._message.format(**facts), hint, tuple(notes))


def suggestion(word: str, candidates: Iterable[str]) -> str | None:
    """A hint that names the candidate which `word` most likely misspells."""
    from lbj._tools import closest

    match = closest(word, candidates)
    return None if match is None else f"did you mean `{match}`?"
