"""What to call instead, for members that people expect from other libraries or other kinds of declaration."""

from lbj._errors import did_you_mean

_SCORED = (
    "Its answers come from an inference: call {name}.probabilities(x), or run `lbjc explain` to see the rules' part."
)
_ADVICE = {
    "Classifier": {
        **dict.fromkeys(["predict", "classify"], "Call {name}(x), or {name}.batch(objects)."),
        "predict_proba": "Call {name}.probabilities(x).",
        "decision_function": "Call {name}.scores(x).",
        "classes_": "Read {name}.labels.",
        **dict.fromkeys(["score", "evaluate"], "Call {name}.test(objects)."),
    },
    "Learned": {"fit": "Call {name}.train(objects).", "partial_fit": "Call {name}.learn(x)."},
    "Constrained": {
        **dict.fromkeys(["scores", "top", "explain", "decision_function", "value_of"], _SCORED),
        **dict.fromkeys(
            ["fit", "train", "learn", "save", "load", "weights"], "That is for its inference, or its classifier."
        ),
    },
    "Inference": {
        "predict": "Call {name}.solve(head), or {name}.solve_all(heads).",
        "batch": "Call {name}.solve_all(heads).",
        **dict.fromkeys(["probabilities", "predict_proba"], "Call {name}.marginals(head)."),
        "fit": "Call {name}.train(heads).",
    },
}


def advice_for(declared: object, name: str, member: str) -> str:
    """Advice on a member that a declaration lacks, with a leading space; or an empty string."""
    tables = (_ADVICE.get(kind.__name__, {}) for kind in type(declared).__mro__)
    found = next((table[member] for table in tables if member in table), None)
    members = [each for each in dir(type(declared)) if not each.startswith("_")]
    return f" {found.format(name=name)}" if found else did_you_mean(member, members)
