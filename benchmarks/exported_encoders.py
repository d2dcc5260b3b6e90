"""Encoders that run without PyTorch, cascades and descriptions. It needs the `embeddings` extra."""

import json
import os
import sys
import venv
from pathlib import Path

import numpy as np
from classification import trained_fasttext
from command_corpora import hwu64
from encoders import MODEL, banking, clinc, of_each_label, peer_accuracy, written
from harness import LBJC, ROOT, Result, build, copy_specs, first_passes, main, run, times
from rounding import Down, Up

DRAWS = 3
FORMS = ("static", "int8", "onnx")


def corpora(data):
    """Each one's training, calibration and test data. Banking77 gives up a tenth of the first for the second."""
    whole = banking(data, "train")
    yield "Banking77", whole, ([each for at, each in enumerate(whole) if at % 10], whole[::10]), banking(data, "test")
    yield "CLINC150", clinc(data, "train"), (clinc(data, "train"), clinc(data, "val")), clinc(data, "test")


def files(folder, **splits):
    return {name: written(folder / f"{name.lower()}.jsonl", pairs) for name, pairs in splits.items()}


def accuracy(built, name="Intent"):
    return 100 * json.loads(built.output)["metrics"][name]["accuracy"]


def accuracies(data, scratch, repeats):
    for name, train, (less, dev), test in corpora(data):
        folder = copy_specs(scratch)
        for form in FORMS:
            built = build(folder / "exported.lbj", FORM=form, **files(folder, TRAIN=train, TEST=test))
            yield Result(f'{name}, accuracy with "{form}"', f"{Down(accuracy(built)):.2f}")
        built = build(folder / "deferred.lbj", **files(folder, TRAIN=less, DEV=dev, TEST=test))
        yield Result(f"{name}, accuracy with `deferto`", f"{Down(accuracy(built)):.2f}")
        yield Result("The same, the careful model alone", f"{Down(accuracy(built, 'Careful')):.2f}")


def speeds(data, scratch, repeats):
    """The rows of Banking77 are those of the README's chart."""
    from sentence_transformers import SentenceTransformer

    for name, train, (less, dev), test in corpora(data):
        folder, rows = copy_specs(scratch), {}
        given = files(folder, TRAIN=train, TEST=test)
        for form in FORMS if name == "Banking77" else ():
            built = build(folder / "exported.lbj", "-j2", "-o", folder / form, FORM=form, **given)
            rows[f'"{form}"'] = accuracy(built), ("of_texts", folder / form, "exported_lbj", given["TEST"])
        if name == "Banking77":
            own = {"TRAIN": data / "banking77" / "train.csv", "TEST": data / "banking77" / "test.csv"}
            rows["words"] = accuracy(build(folder / "words.lbj", **own)), ("classifier", folder, own["TEST"])
            rows["fastText"] = (
                trained_fasttext(own, folder / "model.bin"),
                ("fasttext", folder / "model.bin", own["TEST"]),
            )
        built = build(folder / "deferred.lbj", "-j2", **files(folder, TRAIN=less, DEV=dev, TEST=test))
        rows["`deferto`"] = accuracy(built), ("of_texts", folder, "deferred_lbj", given["TEST"])
        texts = sorted({text for text, _ in train + test})
        right = peer_accuracy(train, test, dict(zip(texts, SentenceTransformer(MODEL).encode(texts), strict=True)))
        rows["sentence-transformers"] = right, ("sentence_transformers", MODEL, given["TEST"])
        rates = dict(zip(rows, first_passes(min(repeats, 3), *(call for _, call in rows.values())), strict=True))
        for row, (right, _) in rows.items():
            ratios = (
                f"{Down(rates[row] / rates[peer]):,.2f}x {peer}"
                for peer in ("fastText", "sentence-transformers")
                if peer in rates
            )
            yield Result(
                f"{name}, {row}: accuracy and speed",
                f"{Down(right):.2f}; {Down(rates[row]):,.0f} texts/s",
                "",
                "; ".join(ratios),
            )


def descriptions(data, scratch, repeats):
    for name, train, _, test in corpora(data):
        folder, names = copy_specs(scratch), ("Examples", "Names", "Both")
        draws = (files(folder, TRAIN=of_each_label(train, 2, seed), TEST=test) for seed in range(DRAWS))
        builds = [build(folder / "described.lbj", **each) for each in draws]
        shown = "; ".join(f"{Down(np.mean([accuracy(each, own) for each in builds])):.1f}" for own in names)
        yield Result(f"{name}: two examples of each label; the labels' names; both", shown)


def largest(data, scratch, repeats):
    sets = [(name, train, test) for name, train, _, test in corpora(data)]
    for name, train, test in [*sets, ("HWU64", hwu64(data, "trainset"), hwu64(data, "testset"))]:
        folder, model = copy_specs(scratch), "sentence-transformers/all-mpnet-base-v2"
        built = build(folder / "exported.lbj", MODEL=model, **files(folder, TRAIN=train, TEST=test))
        yield Result(f'{name}, all-mpnet-base-v2 as "int8"', f"{Down(accuracy(built)):.2f}")


def tokens(data, scratch, repeats):
    splits = {"TRAIN": "wnut17train.conll", "DEV": "emerging.dev.conll", "TEST": "emerging.test.annotated"}
    given = {name: data / "wnut17" / file for name, file in splits.items()}
    for form in FORMS:
        spec = copy_specs(scratch) / "encoded_names.lbj"
        spec.write_text(spec.read_text().replace("Embedding(t, MODEL)", f'Embedding(t, MODEL, "{form}")'))
        metrics = json.loads(build(spec, **given).output)["metrics"]
        shown = "; ".join(f"{Down(100 * metrics[f'{name}(Tag)']['span_f1']):.2f}" for name in ("Names", "Bolder"))
        yield Result(f'wnut17 span F1, bert-base-cased as "{form}"; with a price on O', shown)


def installed(data, scratch, repeats):
    """A wheel in a new environment, with its model. The peer is the same spec with no third argument."""
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", scratch, ROOT)
    train, sizes, commands = of_each_label(banking(data, "train"), 5, 0), {}, {}
    for form in ("int8", "static", None):
        folder = copy_specs(scratch)
        spec, home = folder / "exported.lbj", folder / "environment"
        spec.write_text(spec.read_text().replace(", FORM)", ", FORM)" if form else ")"))
        build(spec, FORM=form, **files(folder, TRAIN=train, TEST=train))
        run(LBJC, "package", spec, "--to", folder)
        venv.create(home, with_pip=True)
        before, python = _megabytes(home), home / "bin" / "python"
        wanted = [*scratch.glob("lbjc-*.whl"), *folder.glob("*.whl"), *([] if form else [_torch()])]
        run(python, "-m", "pip", "install", "--quiet", *wanted)
        sizes[form] = _megabytes(home) - before + (0 if form else _megabytes(_hubs_copy()))
        commands[form] = python, "-c", "from exported_lbj import Intent; Intent({'text': 'Where is my card?'})"
    runs = [{form: run(*command) for form, command in commands.items()} for _ in range(repeats)]
    for form in ("int8", "static"):
        shown = f"{Up(sizes[form]):.0f} MB", f"{Down(sizes[None]):.0f} MB", f"{Down(sizes[None] / sizes[form]):.1f}x"
        yield Result(f'"{form}", installed', *shown)
        yield times(f'"{form}", from start to first answer', *([each[own] for each in runs] for own in (form, None)))


def _torch():
    """This environment's version, so that the peer gets no larger build than the one that it is timed with."""
    import torch

    return f"torch=={torch.__version__.partition('+')[0]}"


def _hubs_copy():
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(MODEL, allow_patterns=[], local_files_only=True))


def _megabytes(folder):
    return sum(Path(home, name).stat().st_size for home, _, names in os.walk(folder) for name in names) / 1e6


BENCHMARKS = (accuracies, speeds, descriptions, largest, tokens, installed)

if __name__ == "__main__":
    main(*BENCHMARKS)
