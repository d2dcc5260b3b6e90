"""`-j` and `--scheduler` must give what a serial build gives."""

import dataclasses
import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from distributed import Client
from support import NOISY

HELPER = """
    import os, time
    import lbj

    class Votes(lbj.Learner):
        def __init__(self, weight):
            self.weight, self.votes = weight, {}
        def learn(self, features, label):
            for id in features.ids.tolist():
                self.votes[id, label] = self.votes.get((id, label), 0) + self.weight
        def finish(self):
            if log := os.environ.get("VOTES_LOG"):
                with open(log, "a") as file:
                    print(os.getpid(), file=file)
                time.sleep(0.1)
        def scores(self, features):
            return {label: sum(self.votes.get((id, label), 0) for id in features.ids.tolist()) for label in range(3)}
        def state(self): return self.votes
        def restore(self, state): self.votes = state
"""
MANY = (
    NOISY
    + """
    from helper import Votes
    discrete% Listed(tuple x) <- { senseall set(x[0].split()) & set(open("list.txt").read().split()) }
    discrete A(tuple x) <- learn Label using Words from DATA {{1, 3}} rounds
        with SparseMIRA({{1, 5}}) cval 3 testFrom DEV end
    discrete B(tuple x) <- learn Label using Listed from DATA prune "global" "count" 2 testFrom DEV end
    discrete C(tuple x) <- learn Label using Words from DATA 1 round with Votes({{-1, 1, 2}}) allowed None cval 4 end
    discrete D(tuple x) <- learn Label using A, B, C from DEV testFrom DATA end
    inference I head tuple x { subjectto { penalty auto : A(x) :: B(x); } learn from DATA end testFrom DEV }
    """
)


@pytest.fixture
def serial(project):
    project.write("helper.py", HELPER)
    project.write("list.txt", "0-0 1-0 2-0 2-1")
    project.write("spec.lbj", MANY)
    return outcome(project, project.report())


def outcome(project, report):
    return project.models(), report["metrics"], report["tuning"]


def lbjc(*arguments, **environment):
    command = [sys.executable, "-P", "-m", "lbjc", "build", "spec.lbj", "--json", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=os.environ | environment, **pipes)


def finished(process):
    out, err = process.communicate(timeout=120)
    assert (process.returncode, err) == (0, "")
    return json.loads(out)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_many_cores_give_the_serial_models_and_see_the_same_files(project, serial):
    process = lbjc("--force", "-j", "3", VOTES_LOG=str(project.folder / "log"))
    assert outcome(project, finished(process)) == serial
    assert len({*(project.folder / "log").read_text().split()} - {str(process.pid)}) > 1
    assert not [step for step in project.report()["steps"] if step["ran"]]
    project.write("list.txt", "0-1 1-1")
    steps = finished(lbjc("-j", "2"))["steps"]
    assert {step["name"] for step in steps if step["ran"]} == {"B", "D", "I"}


def test_independent_learners_are_extracted_in_other_processes(project):
    learners = (
        f"discrete {name}(int x) <- learn {{ return x }} using {{ return os.getpid() }} from [0, 1] end"
        for name in "AB"
    )
    project.write("spec.lbj", "\n".join(["import os", *learners]))
    process = lbjc("-j", "2")
    finished(process)
    assert f"A#2={process.pid}" != next(iter(project.load().A.lexicon))


def test_a_fault_in_a_worker_is_told_as_in_a_serial_build(project, serial):
    faulty = MANY.replace("x[0].split()) &", "x[9].split()) &")
    assert project.fail(faulty, "-j", "2") == project.fail(faulty)


def test_workers_end_when_the_build_is_killed(project, serial):
    log = project.folder / "log"
    process = lbjc("--force", "-j", "2", VOTES_LOG=str(log))
    wait_for(log.exists)
    process.kill()
    # The pipes close only when every process that holds them has ended.
    process.communicate(timeout=30)
    assert outcome(project, project.report()) == serial


@pytest.fixture
def cluster(tmp_path_factory):
    """The address of a scheduler on loopback, its two workers, and the file in which tasks say who ran them."""
    elsewhere = tmp_path_factory.mktemp("cluster")
    log, contact = elsewhere / "log", elsewhere / "scheduler.json"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"VOTES_LOG": str(log)}

    def start(kind, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact, *options]
        return subprocess.Popen(command, cwd=elsewhere, env=environment, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0"), *(start("worker", "--nthreads", "1", "--no-nanny") for _ in "ab")]
    try:
        with Client(scheduler_file=str(contact), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, {str(each.pid): each for each in processes[1:]}, log
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_serial_models_though_a_worker_is_killed(project, serial, cluster):
    address, workers, log = cluster
    build = lbjc("--force", "--scheduler", address)
    wait_for(lambda: log.exists() and log.read_text().endswith("\n"))
    workers[log.read_text().split()[0]].kill()
    assert outcome(project, finished(build)) == serial
    assert set(log.read_text().split()) == workers.keys()


READER = """
    import os, time
    def read(path):
        # By a way that the build does not record, since it differs on the workers.
        if log := os.environb._data.get(b"VOTES_LOG"):
            with open(log, "a") as file:
                print(os.getppid(), file=file)
            time.sleep(0.2)
        return [line.split() for line in path.read_text().splitlines()]
"""
IN_PARTS = """
    from lbj.data import parts
    from reading import read
    discrete Kind(list x) <- learn { return x[0] } using { senseall x[1:] }
        from parts(read, "data/*") testFrom parts(read, "data/[01]")
    end
"""


@pytest.fixture
def in_parts(project):
    project.write("reading.py", READER)
    project.write("spec.lbj", IN_PARTS)
    for number in range(4):
        project.write(f"data/{number}", f"a w{number} x\nb{number} w{number + 1} y\n")
    return project.report()["tests"], project.models()


def test_a_cluster_extracts_and_tests_parts_though_a_worker_is_killed(project, in_parts, cluster):
    address, workers, log = cluster
    build = lbjc("--force", "--scheduler", address)
    wait_for(lambda: log.exists() and log.read_text().endswith("\n"))
    workers[log.read_text().split()[0]].kill()
    assert (finished(build)["tests"], project.models()) == in_parts
    assert set(readers := log.read_text().split()) == workers.keys() and len(readers) >= 4 + 2
    assert not any(step["ran"] for step in project.report()["steps"])


def test_a_worker_runs_the_code_that_it_is_sent_and_not_its_own_copy(project, in_parts, monkeypatch):
    """The worker's folder has the data, but no spec, and an old module."""
    theirs, ran = project.folder / "theirs", []
    shutil.copytree("data", theirs / "data")
    project.write("theirs/reading.py", "raise ImportError")

    def submit(packed, content):
        task = dataclasses.replace(pickle.loads(packed), **({"folder": theirs} if b"_RemotePart" in packed else {}))
        ran.append(type(task).__name__)
        return SimpleNamespace(result=lambda: task(content, lambda *_: None))

    mock = SimpleNamespace(size=1, submit=submit, close=lambda: None)
    monkeypatch.setattr("lbjc.builder.cluster.Cluster", lambda *_: mock)
    result = project.lbjc("build", "spec.lbj", "--force", "--scheduler", "mock")
    assert (result.err, project.models(), ran.count("_RemotePart")) == ("", in_parts[1], 4 + 2)
    project.write("theirs/data/3", "c other\n")
    result = project.lbjc("build", "spec.lbj", "--force", "--scheduler", "mock")
    assert "data/3 is not the same there" in result.err and project.models() == in_parts[1]


def test_a_core_that_dies_costs_only_time(project, in_parts):
    project.write(
        "reading.py",
        READER.replace(
            "if log :=",
            "if 'Fork' in __import__('multiprocessing').current_process().name: os._exit(1)\n        if log :=",
        ),
    )
    assert (finished(lbjc("-j2"))["tests"], project.models()) == in_parts
