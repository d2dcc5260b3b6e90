"""`-j` and `--scheduler` must give what a serial build gives."""

import json
import os
import subprocess
import sys
import time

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


def test_a_cluster_gives_the_serial_models_though_a_worker_is_killed(project, serial, tmp_path_factory):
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
            build = lbjc("--force", "--scheduler", client.scheduler.address)
        wait_for(lambda: log.exists() and log.read_text().endswith("\n"))
        victim = next(each for each in processes if str(each.pid) == log.read_text().split()[0])
        victim.kill()
        assert outcome(project, finished(build)) == serial
        assert set(log.read_text().split()) == {str(each.pid) for each in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()
