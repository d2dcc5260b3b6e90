"""The generated module: fused, deterministic, typed, and with its way back to the spec."""

import shutil
import traceback
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import MOOD, ROOT

# Bodies that would go wrong if pasted together carelessly. P is the parameter, and V and W are variables.
BODIES = [
    ("discrete", "return P[:1]"),
    ("discrete", "V = P.upper()\nreturn V"),
    ("discrete", "P = P[1:]\nreturn P"),
    ("discrete", "if len(P) > 2:\n    return 1\nelif P:\n    return None\nelse:\n    return (\n 'empty')"),
    ("discrete", "if not P:\n    return 'none'\nreturn shared"),
    ("discrete", "for V in P:\n    if V == 'b':\n        return V"),
    ("discrete", "V = 3\nreturn f'{V}{P!r}'"),
    ("discrete", "try:\n    return P[2]\nexcept IndexError as V:\n    return type(V).__name__"),
    ("real", "V = [len(W) for W in P]\nreturn sum(V)"),
    ("real", "return len(sorted(P, key=lambda V: V + P))"),
    ("real", "return (V := len(P)) + V"),
    ("discrete%", "for V, W in enumerate(P):\n    sense V : W"),
    ("discrete%", "for V in P:\n    if V == 'b':\n        return\n    sense V"),
    ("discrete%", "senseall (V + shared for V in P)"),
    ("discrete%", "def V(W):\n    sense W\nV(P)"),
    ("discrete%", "import string as V\nsense V.digits[len(P)]"),
    ("discrete%", "if len(P) > 1:\n    V = 1\nsense 'V' in locals()"),
    ("discrete%", "sense 'in' : Helper(P[::-1])\nsense Helper(P)"),
    ("discrete[]", "sense P; sense len(P)"),
]
NAMES = ["x", "y", "x_2", "word", "len_", "_out", "_left", "Other"]


@st.composite
def declarations(draw):
    kind, body = draw(st.sampled_from(BODIES))
    parameter, first, second = draw(st.permutations(NAMES))[:3]
    body = body.replace("P", parameter).replace("V", first).replace("W", second)
    return kind, parameter, draw(st.sampled_from(["", "", "", "cached"])), body.replace("\n", "\n    ")


@settings(max_examples=60)
@given(st.lists(declarations(), min_size=2, max_size=6), st.sampled_from([*NAMES, "shared", "len"]))
def test_a_fused_function_senses_what_its_parts_do_one_by_one(project, parts, parameter):
    names = [f"F{number}" for number in range(len(parts))]
    lines = [
        f"{kind} {name}(str {own}) {cached} <- {{\n    {body}\n}}"
        for name, (kind, own, cached, body) in zip(names, parts, strict=True)
    ]
    expression = f"{', '.join(names)}, F0 && (F1, Other)"
    spec = project.build(
        "\n".join(
            [
                "param shared = 's'\ndiscrete Helper(str x) <- { return x }\ndiscrete Other(str x) cached <- Helper",
                *lines,
                f"mixed% Apart(str z) <- {expression}",
                f'discrete{{"a"}} Fused(str {parameter}) <- learn using {expression} end',
            ]
        )
    )
    for item in ("", "a", "abc"):
        assert spec.Fused.features(item) == spec.Apart.features(item)
        alone = sum((Counter(getattr(spec, name).features(item)) for name in names), Counter())
        assert alone == +Counter({name: value for name, value in spec.Apart.features(item).items() if "&" not in name})


def test_a_variable_never_leaks_from_one_pasted_body_into_the_next(project):
    spec = project.build(
        """
        discrete A(str x) <- { word = "leak"; return word }
        discrete% B(str x) <- {
            for word in x:
                pass
            sense word
        }
        discrete{"a"} Fused(str x) <- learn using A, B end
        """
    )
    with pytest.raises(UnboundLocalError):
        spec.Fused("")


def test_a_learner_makes_one_call_for_its_plain_features(project):
    spec = project.build((ROOT / "benchmarks" / "specs" / "plain_tagger.lbj").read_text(), "--no-train")
    assert not {"Word", "Window", "_Word_value", "_Window_features"} & set(
        spec.Tag._core.extractor.sense.__code__.co_names
    )


def test_the_package_is_the_same_wherever_and_whenever_it_is_built(project):
    for folder, seed in (("one", "1"), ("two", "2")):
        project.write(f"{folder}/spec.lbj", MOOD.replace("x[0].split()", "set(x[0].split())"))
        assert project.python("-m", "lbjc", "build", f"{folder}/spec.lbj", PYTHONHASHSEED=seed).status == 0

    def contents(folder):
        package = Path(folder, "spec_lbj")
        return {path.relative_to(package): path.read_bytes() for path in package.rglob("*") if path.is_file()}

    assert contents("one") == contents("two")


def test_packages_are_typed(project):
    shutil.copytree(ROOT / "specs" / "intents", project.folder, dirs_exist_ok=True)
    project.report(name="intents.lbj")
    project.write("use.py", "from intents_lbj import TRAIN, Words\nreveal_type(Words.batch([]))\nreveal_type(TRAIN)")
    # The project's settings are strict, and name the optional libraries.
    options = f"--config-file={ROOT / 'pyproject.toml'}", "--disable-error-code=import-untyped"
    result = project.python("-m", "mypy", *options, "use.py", MYPYPATH=str(ROOT / "runtime"))
    assert result.status == 0, result.out
    assert "list[dict[str, float]]" in result.out.replace("builtins.", "") and "pathlib" in result.out


FRAGILE = """
    python {
        def third(text):
            return text[2]
    }
    discrete% Letters(str x) <- {
        sense len(x)
        sense "third" : (
            third(x))
    }
    discrete Label(str x) <- { return x[0] }
    discrete First(str x) <- learn Label using Letters from DATA end
    param DATA = ["abc", "bcd"]
"""


def test_an_exception_points_at_its_spec_line_in_the_build(project):
    message = project.fail(FRAGILE, "-DDATA=['abc', 'ab']")
    assert message.startswith("spec.lbj:3:16: error: IndexError: string index out of range")
    assert "reached from spec.lbj:8" in message and "First was given example 2, 'ab'" in message


def test_an_exception_points_at_its_spec_line_in_the_application(project):
    spec = project.build(FRAGILE)
    Path("spec.lbj").unlink()
    for call in (lambda: spec.First("ab"), lambda: spec.First.batch(["abc", "ab"]), lambda: spec.Letters("ab")):
        with pytest.raises(IndexError) as caught:
            call()
        shown = "".join(traceback.format_exception(caught.value))
        assert shown.count("spec.lbj:3:") == 1 and "'ab'" in shown


def test_an_exception_in_a_users_module_shows_both_places(project):
    project.write("helpers.py", "def broken():\n    return 1 / 0")
    message = project.fail("import helpers\n\npython { X = helpers.broken() }")
    assert message.startswith("spec.lbj:3:14: error: ZeroDivisionError") and "helpers.py:2" in message


def test_a_missing_module_is_an_error_at_its_import(project):
    assert project.fail("param A = 1\nimport nowhere").startswith("spec.lbj:2:1: error: ModuleNotFoundError")
