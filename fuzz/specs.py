"""Fuzzes the compiler: `python fuzz/specs.py -max_total_time=600`, with atheris installed.

Any text must give diagnostics that render, or a module that Python compiles. None of a spec's code is run.
tests/robustness/test_any_text.py runs the same trial under Hypothesis.
"""

import random
import re
import sys
import tempfile
import warnings
from pathlib import Path

from lbjc.syntax import keywords

ROOT = Path(__file__).resolve().parent.parent
WORDS = [
    *sorted({*keywords.DECLARATIONS, *keywords.LEARN_CLAUSES, *keywords.OBSOLETE_CLAUSES}),
    *sorted(set(re.findall(r"[a-z]{3,}[A-Za-z]*(?=['|)])", (ROOT / "lbjc/syntax/lbj.tx").read_text(encoding="utf-8")))),
    *re.findall(
        r"\S+",
        r"""
        sense senseall forall exists atleast atmost exactly of in has out penalty auto
        per unit distinct maximize minimize sum new true false Classifier
        return yield await async lambda global nonlocal del class def for if elif else while try except match case not
        :: !: /\ \/ => <=> <- -> && @ ! ; : , . * ** = := % [] {{ }} ( ) [ ] { } # // /* /** */ \ " ' f"{x}" '''
        at -1 (-1,1) lbj.text Lower Lower(x.form) Suffixes(x,1,3) NGrams Lookup Listed
        x A A(x) (y:=1) (yield) *x 1e999 0x1f _ _lbj _out _g __debug__ __class__ annotations é ำ ้ ª 名
        """,
    ),
    *["\n", "\n    ", "\t", "\f", "\r", "\\\n", '"""', "\xa0", "\ufeff", "\u2028", "\0"],
]
_PIECE = re.compile(r"\w+|\s+|::|!:|/\\|\\/|<?=>|<-|&&|.")


def seeds():
    paths = [*ROOT.glob("specs/*/*.lbj"), *ROOT.glob("tests/diagnostics/*.lbj"), *ROOT.glob("tests/robustness/*.lbj")]
    return [path.read_text(encoding="utf-8") for path in sorted(paths)]


def mutated(text, pick):
    """With one edit of whole tokens, which gets past the parser more often than an edit of bytes."""
    pieces = _PIECE.findall(text) or [""]
    start, other = pick(range(len(pieces))), pick(range(len(pieces)))
    end = start + pick([0, 1, 1, 1, 2, 5])
    old, word = "".join(pieces[start:end]), pick(WORDS)
    elsewhere = "".join(pieces[other : other + pick([1, 1, 3, 8, 20])])
    if pick(range(8)) == 0:
        return "".join(word if piece == pieces[start] else piece for piece in pieces)
    new = pick([word, f" {word} ", elsewhere, "", f"({old})", f"(\n{old}\n)", old * pick([2, 3, 150])])
    return "".join([*pieces[:start], new, *pieces[end:]])


def compiles(content, folder):
    """Whether these bytes are a valid spec. Any exception is a fault of the compiler."""
    from lbjc.analysis.loader import examine
    from lbjc.codegen.module import generate
    from lbjc.codegen.views import Bindings
    from lbjc.diagnostics.diagnostic import has_errors
    from lbjc.diagnostics.render import render

    (path := folder / "spec.lbj").write_bytes(content)
    program, diagnostics = examine(path)
    for diagnostic in diagnostics:
        render(diagnostic).encode()
    if has_errors(diagnostics):
        return False
    with warnings.catch_warnings(action="ignore"):
        compile(generate(program, Bindings()).text.encode(), "generated", "exec", dont_inherit=True)
    return True


def main():
    import atheris

    import lbj  # noqa: F401 (before the instrumented imports, which are the compiler's)

    with atheris.instrument_imports(include=["lbjc"]):
        import lbjc.analysis.loader
        import lbjc.codegen.module
        import lbjc.diagnostics.render  # noqa: F401

    def mutate(data, most, seed):
        chance = random.Random(seed)
        if chance.random() < 0.2:
            return atheris.Mutate(data, most)
        return mutated(data.decode(errors="replace"), chance.choice).encode()[:most]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (corpus := folder / "corpus").mkdir()
        for number, text in enumerate(seeds()):
            (corpus / str(number)).write_text(text, encoding="utf-8")
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
        (dictionary := folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
        options = ["-timeout=20", "-rss_limit_mb=1536", "-max_len=4096", f"-dict={dictionary}"]
        # Files that are named are replayed.
        inputs = [] if any(not each.startswith("-") for each in sys.argv[1:]) else [str(corpus)]
        arguments = [sys.argv[0], *options, *sys.argv[1:], *inputs]
        atheris.Setup(arguments, lambda data: compiles(data, folder), custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
