"""Rules as a loss: its speed beside pytorch-crf, and what it does for a small network. It needs the `torch` extra."""

import csv
import importlib
import sys

import numpy as np
from command_corpora import hwu64
from harness import Result, build, copy_example, copy_specs, imported, main, median_seconds
from rounding import Down, Up

import lbj
from lbj.data import read_columns

BATCH, DRAWS = 32, 3


def chains(data, scratch, repeats):
    import torch
    from torchcrf import CRF

    sentences = list(read_columns(data / "conll2000" / "test.txt", "form pos chunk"))
    labels = sorted({t.chunk for s in sentences for t in s})
    build((folder := copy_specs(scratch)) / "logits.lbj", LABELS=repr(labels))
    spec, peer, batches = imported(folder, "logits_lbj"), CRF(len(labels), batch_first=True), []
    with torch.no_grad():
        peer.start_transitions.zero_(), peer.end_transitions.zero_()
    for heads in (sentences[at : at + BATCH] for at in range(0, len(sentences), BATCH)):
        tags = [torch.tensor([labels.index(t.chunk) for t in s]) for s in heads]
        tags = torch.nn.utils.rnn.pad_sequence(tags, True, -1)
        batches.append((heads, torch.randn(*tags.shape, len(labels), requires_grad=True), tags.clamp(0), tags >= 0))

    def own(heads, logits, tags, mask):
        scores = {spec.Tag: ([t for s in heads for t in s], logits[mask]), spec.Transition: peer.transitions}
        return lbj.torch.likelihood_loss(spec.Tagging, heads, scores)

    def theirs(heads, logits, tags, mask):
        return -peer(logits, tags, mask, reduction="none")

    def epoch(loss):
        for batch in batches:
            loss(*batch).sum().backward()

    assert torch.allclose(own(*batches[0]), theirs(*batches[0]), atol=1e-3)
    seconds = median_seconds([lambda: epoch(own), lambda: epoch(theirs)], repeats)
    ours, peers = (1000 * each / len(batches) for each in seconds)
    yield Result(
        "A batch's loss and gradient", f"{Up(ours):.1f} ms", f"{Down(peers):.1f} ms", f"{Down(peers / ours):.1f}x"
    )


def network(data, scratch, repeats):
    folder = copy_example("neural", scratch)
    for split in ("train", "test"):
        with (folder / "data" / f"{split}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "label"), *hwu64(data, f"{split}set")])
    (folder / "pairs.txt").write_text("\n".join(sorted({label for _, label in hwu64(data, "trainset")})))
    build(folder / "neural.lbj")
    sys.path.insert(0, str(folder))
    train = importlib.import_module("train")
    splits, test = [train.few_of(train.read(train.TRAIN), 5, seed) for seed in range(DRAWS)], train.read(train.TEST)
    for loss in train.LOSSES:
        found = [train.judged(train.trained(loss, *split, seed), test) for seed, split in enumerate(splits)]
        right, illegal, ruled = 100 * np.mean(found, axis=0)
        yield Result(
            f"HWU64 with {loss}: right, illegal; right under the rules",
            f"{Down(right):.1f}, {Up(illegal):.1f}; {Down(ruled):.1f}",
        )


BENCHMARKS = (chains, network)

if __name__ == "__main__":
    main(*BENCHMARKS)
