"""Data in parts must give the model of the same data in one piece, however the work is shared out or interrupted."""

import errno
import json
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbj
from lbj._features import matrices, scratch
from lbj._features.examples import Rows
from lbj.data import parts, read_csv, read_jsonl

HEAD = """
    import os, time
    from lbj.data import Sentence, Token, parts, read_columns, read_jsonl, tokens
    from lbj.text import BIO, NGrams
    python {
        def logged(path):
            with open(LOG, "a") as log:
                print(path.name, os.getpid(), file=log)
            return read_jsonl(path)
        def whole(pattern, reader=read_jsonl):
            return [each for path in sorted(Path().glob(pattern)) for each in reader(path)]
    }
"""
PARTS = 'parts(logged, "data/*.jsonl")'
TOPIC = """discrete Topic(dict x) <- learn { return x["label"] } using NGrams(x["text"], 1, 2)
        from SOURCE testFrom SOURCE end"""


def write_part(project, name, labels="abc", count=40, more=lambda chance: {}):
    chance = random.Random(name)
    rows = [
        {
            "text": " ".join(f"{chance.choice([label, 'x', 'x'])}{chance.randrange(30)}" for _ in range(4)),
            "label": label,
        }
        | more(chance)
        for label in chance.choices(labels, k=count)
    ]
    project.write(f"data/{name}.jsonl", "".join(json.dumps(each) + "\n" for each in rows))


@pytest.fixture
def desk(project):
    """The second part lacks a label, and the third is empty."""
    for name, labels, count in (("p1", "bc", 40), ("p2", "ac", 40), ("p3", "a", 0), ("p4", "abc", 40)):
        write_part(project, name, labels, count)
    return project


def write(project, declarations=TOPIC, source=PARTS):
    head = HEAD.replace("LOG", repr(str(project.folder.with_name(project.folder.name + ".log"))))
    project.write("spec.lbj", f"{head}    {declarations.replace('SOURCE', source)}\n")


def reads(project):
    """The parts that were read since the last call, each with the process that read it."""
    log = project.folder.with_name(project.folder.name + ".log")
    found = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
    log.unlink(missing_ok=True)
    return found


def outcome(project, *options):
    report = project.report(*options)
    return project.models(), report.get("tests"), report.get("statements"), report.get("tuning")


def same_as_whole(project, declarations, source=PARTS, whole='whole("data/*.jsonl")'):
    write(project, declarations, whole)
    wanted = outcome(project)
    write(project, declarations, source)
    assert outcome(project) == wanted
    assert outcome(project, "--force", "-j2") == wanted


@pytest.mark.parametrize(
    "declarations",
    [
        TOPIC,
        TOPIC.replace("end", 'weightedby "balanced" prune "global" "count" 2 cval 3 end'),
        TOPIC.replace("end", "with MuxLearner(SparseNetworkLearner()) end"),
        TOPIC.replace("discrete", 'discrete{"c", "b", "a", "d"}'),
        TOPIC.replace('x["label"] }', '{x["label"]: 0.8, "z": 0.2} if x["label"] == "b" else x["label"] }'),
        TOPIC.replace("discrete", "discrete%").replace('return x["label"]', 'senseall {x["label"], x["text"][0]}'),
        TOPIC.replace("discrete", "real").replace('x["label"]', 'ord(x["label"]) / 2'),
        TOPIC.replace("end", 'votedby { return x["label"] }, { return None if x["text"][0] == "x" else "a" } end'),
        'vector Point(dict x) <- { return [x["text"].count(each) for each in "abcx"] }\n    '
        + TOPIC.replace("using", "using Point,"),
    ],
    ids=["plain", "weighted", "firsts", "declared", "soft", "sets", "numbers", "votes", "vectors"],
)
@pytest.mark.parametrize("large", [scratch.LARGE, 64], ids=["in memory", "mapped"])
def test_parts_give_the_model_of_the_whole(desk, monkeypatch, declarations, large):
    write(desk, declarations, 'whole("data/*.jsonl")')
    wanted = outcome(desk)
    monkeypatch.setattr(scratch, "LARGE", large)
    monkeypatch.setattr("lbj._storage.bundles._MANY_ENTRIES", large)
    assert outcome(desk, "--force") == wanted
    write(desk, declarations)
    assert outcome(desk, *["-j2"] * (large == 64)) == wanted
    assert not (desk.folder / ".lbjc" / "scratch").exists()


def test_numbers_count_alike_in_all_parts(project):
    """One part has only whole sizes, and each has its own stretch of times."""
    for number, size in enumerate([int, float, int]):

        def more(chance, number=number, size=size):
            return {"size": size(chance.randrange(9)), "time": 1.7e9 + 100 * number + chance.randrange(100)}

        write_part(project, f"p{number}", more=more)
    numbers = 'mixed% Numbers(dict x) <- { sense "size": x["size"]; sense "time": x["time"] }\n    '
    found = []
    for source in ('whole("data/*.jsonl")', PARTS):
        write(project, numbers + TOPIC.replace("using", "using Numbers,"), source)
        project.report()
        spec = project.load()
        found.append([(spec.Topic.features(x), spec.Topic.scores(x)) for x in read_jsonl("data/p2.jsonl")])
    for (features, scores), (wanted_features, wanted_scores) in zip(*found, strict=True):
        assert features == wanted_features and features["Numbers:time"] < 300
        assert scores == pytest.approx(wanted_scores, abs=1e-3)


def test_only_a_new_or_changed_part_is_read(desk):
    write(desk, "import numpy\n    " + TOPIC.replace("testFrom SOURCE", "").replace("return x", "numpy; return x"))
    desk.report()
    assert [name for name, _ in reads(desk)] == ["p1.jsonl", "p2.jsonl", "p3.jsonl", "p4.jsonl"]
    for name in ("p0", "p2"):
        write_part(desk, name, count=30)
        assert "would run" in desk.lbjc("build", "spec.lbj", "--dry-run").out and not reads(desk)
        assert "1 of 5 parts read" in desk.lbjc("build", "spec.lbj").out
        assert [each for each, _ in reads(desk)] == [f"{name}.jsonl"]
    (desk.folder / "data" / "p4.jsonl").unlink()
    models = outcome(desk)
    assert not reads(desk) and outcome(desk, "--force") == models
    assert not any(each["ran"] for each in desk.report()["steps"])
    assert len(list(desk.folder.glob(".lbjc/*/*.record"))) == 2 + 4


def test_a_file_that_the_features_read_belongs_to_each_part_that_read_it(desk):
    desk.write("stop.txt", "a1")
    write(desk, TOPIC.replace("using", 'using { return x["text"][:2] in open("stop.txt").read() },'))
    desk.report()
    desk.write("stop.txt", "b1")
    assert "3 of 4 parts read" in desk.lbjc("build", "spec.lbj").out


def test_each_part_starts_from_a_fresh_import(desk):
    counting = TOPIC.replace("using", "using { SEEN.append(1); return len(SEEN) },").replace("testFrom SOURCE", "")
    write(desk, "python { SEEN = [] }\n    " + counting)
    assert outcome(desk) == outcome(desk, "--force", "-j2") == outcome(desk, "--force", "-j3")
    assert len({process for _, process in reads(desk)}) > 2


@pytest.mark.parametrize("damage", [lambda own: own[:-9], lambda own: own[:200] + b"\xff" * 8 + own[208:], None])
def test_a_damaged_shard_is_extracted_again(desk, damage):
    text = TOPIC.replace("testFrom SOURCE", "")
    write(desk, text.replace("SOURCE", "SOURCE 3 rounds"))
    wanted = outcome(desk)
    write(desk, text)
    desk.report()
    shard = max(
        (each for each in desk.folder.glob(".lbjc/*/*.output") if b"features ids" in each.read_bytes()),
        key=os.path.getsize,
    )
    shard.write_bytes(damage(shard.read_bytes())) if damage else shard.unlink()
    reads(desk)
    write(desk, text.replace("SOURCE", "SOURCE 3 rounds"))
    assert outcome(desk) == wanted and len(reads(desk)) == 1


def test_a_killed_build_goes_on_where_it_stopped(desk):
    stalls = 'lambda path: time.sleep(60 * os.path.exists("stall") * (path.stem == "p4")) or logged(path)'
    write(
        desk,
        TOPIC.replace("testFrom SOURCE", ""),
        f'parts({stalls}, "data/*.jsonl")'.replace('os.path.exists("stall")', 'os.access("stall", 0)'),
    )
    desk.write("stall", "")
    with subprocess.Popen([sys.executable, "-m", "lbjc", "build", "spec.lbj"]) as process:
        deadline = time.monotonic() + 60
        while len(list(desk.folder.glob(".lbjc/*/*.record"))) < 4 and time.monotonic() < deadline:
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    (desk.folder / "stall").unlink()
    reads(desk)
    resumed = outcome(desk)
    assert [name for name, _ in reads(desk)] == ["p4.jsonl"] and outcome(desk, "--force") == resumed


def test_a_full_disk_is_an_error_that_keeps_the_last_package(desk, monkeypatch):
    write(desk)
    before = outcome(desk)[0]
    write_part(desk, "p5")

    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(scratch, "LARGE", 3000)
        patch.setattr(os, "posix_fallocate", full, raising=False)
        result = desk.lbjc("build", "spec.lbj")
    assert result.status == 1 and "No space left on device. Make room" in result.err and desk.models() == before
    assert outcome(desk) == outcome(desk, "--force")


@pytest.mark.parametrize("options", [[], ["-j2"]])
def test_a_fault_names_its_part(desk, options):
    desk.write("data/p2.jsonl", '{"text": "a", "label": "a"}\n{"text": "b"}\n')
    write(desk)
    message = desk.lbjc("build", "spec.lbj", *options).err
    assert "KeyError: 'label'" in message and "example 2," in message and "in the part data/p2.jsonl" in message


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('parts(read_jsonl, "data/*.csv")', "No file matches 'data/*.csv'"),
        ('parts(read_jsonl, "data")', 'write "data/*"'),
        ('parts("data/*.jsonl", read_jsonl)', "parts takes a reader and a pattern"),
        ('parts(len, "data/p3.jsonl")', "TypeError"),
        ('parts(str, "data/p3.jsonl")', "The reader gave 'data/p3.jsonl' for"),
        ('parts(read_jsonl, "data/p3.jsonl")', "Topic has nothing to learn from"),
    ],
)
def test_faults_of_the_clause_are_named(desk, source, message):
    write(desk, source=source)
    result = desk.lbjc("build", "spec.lbj")
    assert result.status == 1 and message in result.err


def test_labels_of_two_types_in_two_parts_are_refused(desk):
    write_part(desk, "p0", [1])
    write_part(desk, "p5", ["1"])
    write(desk)
    assert "mix 1 with '1'" in desk.lbjc("build", "spec.lbj").err


def test_outside_a_build_it_is_an_iterable(project):
    project.write("b[1]/x/2.csv", "n;m\n2;0\n")
    project.write("b[1]/1.csv", "n;m\n1;0\n")
    os.chdir("b[1]")
    rows = parts(read_csv, project.folder / "b[1]" / "**" / "*.csv", delimiter=";")
    os.chdir("..")
    assert [row["n"] for row in rows] == [row["n"] for row in rows] == ["1", "2"]
    with pytest.raises(lbj.DataError, match="No file matches"):
        list(parts(read_csv, "*.csv"))


def write_sentences(project):
    """The first part has no place, one has no gold values, and only the last has a long sentence."""
    for number, kinds in enumerate([["person"], ["person", "place"], [None], [], ["place"]]):
        chance, lines = random.Random(number), []
        for kind in chance.choices(kinds, k=12) if kinds else ():
            tag = (lambda prefix, kind=kind: f"{prefix}-{kind}") if kind else (lambda prefix: "_")
            lines += [f"{kind}{chance.randrange(5)} {tag('B')}", f"w{chance.randrange(9)} {tag('I')}"]
            lines += [f"w{chance.randrange(9)} {'O' if kind else '_'}"] * chance.randint(1, 2 + number) + [""]
        project.write(f"tags/{number}.txt", "".join(each + "\n" for each in lines))


TAGGER = """
    python { def read(path): return read_columns(path, "form tag") }
    discrete Tag(Token t) <- learn { return None if t.tag == "_" else t.tag } using { return t.form } end
    discrete Long(Sentence s) <- learn { return len(s) > 4 } using { return s[-1].form } end
    factor Transition(Token t) <- Tag(t.previous), Tag(t)
    factor Lengthy(Token t) <- Long(t.sentence), Tag(t) using { return t.index }
    inference Tagging head Sentence s {
        subjectto {
            if WIDE and len(s) > 5: @Lengthy(s[0]);
            @BIO(Tag, s);
            forall (t in s.tokens[1:]) @Transition(t);
            if WIDE: penalty auto : Tag(s[-1]) :: "O";
        }
        learn from SOURCE with LEARNER end
        testFrom SOURCE
        testingMetric SpanF1()
    }
"""


@pytest.mark.parametrize(
    ("wide", "learner"), [("false", "CRF()"), ("true", "StructuredPerceptron()"), ("true", "CRF()")]
)
def test_joint_training_takes_parts(project, wide, learner):
    write_sentences(project)
    text = TAGGER.replace("WIDE", wide).replace("LEARNER", learner).strip()
    text = text if wide == "true" else text.replace('if false: penalty auto : Tag(s[-1]) :: "O";', "")
    same_as_whole(project, text, 'parts(read, "tags/*")', 'whole("tags/*", read)')
    project.write("tags/9.txt", "place1 B-place\nw1 O\n")
    assert "1 of 6 parts read" in project.lbjc("build", "spec.lbj").out


def test_the_tokens_of_parts_are_in_parts(project):
    write_sentences(project)
    text = TAGGER.split("discrete Long")[0].replace(
        " end", " from tokens(SOURCE) testFrom tokens(SOURCE) testingMetric SpanF1() end"
    )
    same_as_whole(project, text.strip(), 'parts(read, "tags/*")', 'whole("tags/*", read)')
    assert "5 of 5 parts read" in project.lbjc("build", "spec.lbj", "--force").out


@pytest.mark.parametrize(
    "source",
    [
        'dask.bag.from_sequence(whole("data/*.jsonl"), npartitions=3)',
        'dask.bag.read_text("data/*.jsonl").map(json.loads)',
        'dask.dataframe.from_pandas(pandas.DataFrame(whole("data/*.jsonl")), npartitions=3)',
    ],
)
def test_each_partition_of_a_dask_collection_is_a_part(desk, source):
    text = "import dask.bag, dask.dataframe, json, pandas\n    " + TOPIC
    write(desk, text, 'whole("data/*.jsonl")')
    wanted = outcome(desk)
    write(desk, text, source)
    result = desk.lbjc("build", "spec.lbj")
    assert " parts read" in result.out and not result.err and outcome(desk) == wanted
    write_part(desk, "p2", count=9)
    assert outcome(desk) == outcome(desk, "--force") != wanted


ROWS = st.lists(st.sets(st.integers(0, 40)).map(sorted), max_size=6)


def rows_of(lists):
    ids = np.array([each for own in lists for each in own], np.int32)
    return Rows(np.cumsum([0, *map(len, lists)]), ids, (ids + 1).astype(np.float32))


@given(ROWS, st.permutations(range(-1, 40)))
def test_renumbered_rows_are_sorted_and_keep_their_strengths(lists, new_ids):
    found = rows_of(lists).renumbered(np.array(new_ids, np.int32))
    wanted = [sorted((new_ids[each], each + 1) for each in own if new_ids[each] >= 0) for own in lists]
    assert found.bounds.tolist() == np.cumsum([0, *map(len, wanted)]).tolist()
    assert list(zip(found.ids.tolist(), found.strengths.tolist(), strict=True)) == [
        each for own in wanted for each in own
    ]


@given(ROWS)
def test_runs_give_back_their_ids(lists):
    ids = rows_of([[*own, *range(41, 200)] for own in lists]).ids
    assert not lists or matrices.from_runs(matrices.as_runs(ids), len(ids)).tolist() == ids.tolist()


def test_each_part_sees_a_file_that_a_list_named_at_import(desk):
    desk.write("list.txt", "words.bin")
    desk.write("words.bin", "a")
    desk.write(
        "helper.py",
        """
        import ctypes
        NAME = open("list.txt").read()
        def first():
            library, letter = ctypes.CDLL(None), ctypes.create_string_buffer(1)
            library.read(file := library.open(NAME.encode(), 0), letter, 1)
            library.close(file)
            return letter.raw.decode()
        """,
    )
    write(desk, "from helper import first\n    " + TOPIC.replace("using", "using { return first() },"))
    before = outcome(desk)
    desk.write("words.bin", "b")
    assert before != outcome(desk) == outcome(desk, "--force")
