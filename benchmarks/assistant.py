"""Intent and slots together on HWU64: what the rules cost and gain, beside the same models without them."""

import json
import time

import numpy as np
from harness import Result, build, copy_example, copy_specs, imported, main
from rounding import Down, Up


def slots(data, scratch, repeats):
    folder = copy_specs(scratch)
    steps = json.loads(build(folder / "slots.lbj", TRAIN=data / "hwu64" / "trainset").output)["steps"]
    ruled, plain = (sum(each["seconds"] for each in steps if each["name"] == name) for name in ("Ruled", "Plain"))
    yield Result(
        "Joint training, with extraction",
        f"{Up(ruled):.1f} s",
        f"no rules {Up(plain):.1f} s",
        f"{Up(ruled / plain):.1f} times",
    )

    spec = imported(folder, "slots_lbj")
    sentences, times = list(spec.read(data / "hwu64" / "testset")), []
    for _ in range(repeats):
        for inference in (spec.Ruled, spec.Plain):
            for sentence in sentences:
                started = time.perf_counter()
                inference.solve(sentence)
                times.append(time.perf_counter() - started)
    ruled, plain = 1000 * np.median(np.reshape(times, (repeats, 2, -1)), axis=0)
    for measure, own in (("mean", ruled.mean()), ("99th percentile", np.percentile(ruled, 99))):
        peer = f"no rules, mean {Up(plain.mean()):.3f} ms"
        yield Result(f"A sentence, {measure}", f"{Up(own):.2f} ms", peer, f"{Up(own / plain.mean()):.1f} times")

    def exact_match(inference):
        problems = map(inference.problem, sentences)
        right = [
            all(solution[each] == gold for each, gold in p.gold.items()) for p in problems for solution in [p.solve()]
        ]
        return f"{Down(100 * np.mean(right)):.1f}"

    yield Result("Wholly right", exact_match(spec.Ruled), f"no rules {exact_match(spec.Plain)}")


def example(data, scratch, repeats):
    files = {"TRAIN": data / "hwu64" / "trainset", "TEST": data / "hwu64" / "testset"}
    for size, count in (("20 of each intent", 20), ("all", 1000)):
        built = build(copy_example("assistant", scratch) / "assistant.lbj", PER_INTENT=count, **files)
        found = json.loads(built.output)["metrics"]
        for name, metric in (("Tag", "exact_match"), ("Intent", "accuracy"), ("Tag", "span_f1")):
            ruled, apart = (100 * found[f"{each}({name})"][metric] for each in ("Together", "Apart"))
            yield Result(f"specs/assistant on {size}: {metric}", f"{Down(ruled):.1f}", f"no rules {Down(apart):.1f}")


BENCHMARKS = (slots, example)

if __name__ == "__main__":
    main(*BENCHMARKS)
