"""Watch mode, as a real process."""

import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

SPEC = """
    from helper import feature
    discrete A(str x) <- learn { return x[-1] } using { sense feature(x) }
        from open("../data/train").read().split() testFrom ["ax", "by"] end
"""


class Watcher:
    def __init__(self, *options):
        command = [sys.executable, "-m", "lbjc", "watch", "my project/spec.lbj", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self._lines = queue.Queue()
        threading.Thread(target=lambda: [self._lines.put(line) for line in self.process.stdout], daemon=True).start()

    def until(self, text="Watching for changes"):
        seen = ""
        while text not in seen:
            seen += self._lines.get(timeout=60)
        return seen


@pytest.fixture
def start(project):
    project.write("my project/spec.lbj", SPEC)
    project.write("my project/helper.py", "def feature(x):\n    return x[0]\n")
    project.write("data/train", "ax by")
    watchers = []
    yield lambda *options: watchers.append(Watcher(*options)) or watchers[-1]
    for watcher in watchers:
        watcher.process.terminate()
        watcher.process.wait()


@pytest.mark.parametrize("options", [(), ("--poll",)])
def test_it_follows_edits_survives_errors_and_stops_cleanly(project, start, options):
    watcher = start(*options)
    assert "accuracy 1.0000" in watcher.until()

    project.write("data/saved", "ay bx").replace("data/train")
    told = watcher.until()
    assert "train changed" in told and "A accuracy: 1.0000 -> 0.0000 (-1.0000)" in told

    project.write("my project/helper.py", "def feature(x):\n    return x[9]\n")
    assert "IndexError" in watcher.until()
    project.write("my project/helper.py", "def feature(x):\n    return x[1]\n")
    told = watcher.until()
    assert "helper.py changed" in told and "0.0000 -> 1.0000" in told

    watcher.process.send_signal(signal.SIGINT)
    assert watcher.process.wait(30) == 0


def test_a_burst_of_saves_is_one_build_and_its_own_output_is_none(project, start):
    watcher = start()
    watcher.until()
    for number in range(5):
        project.write("data/train", "ax by" + " cz" * (number + 1))
    assert "7 examples" in watcher.until()
    project.write("my project/spec.lbj", SPEC + "    oops")
    assert "my project/spec.lbj:4:1: error" in watcher.until()


def test_a_newer_edit_abandons_a_running_build(project, start):
    watcher = start()
    watcher.until()
    project.write("my project/helper.py", "import time\nprint('stuck', flush=True)\ntime.sleep(600)")
    watcher.until("stuck")
    project.write("my project/helper.py", "def feature(x):\n    return x\n")
    told = watcher.until()
    assert "starting over" in told and "accuracy 1.0000" in told
    assert Path("my project/spec_lbj/models").is_dir()


def test_what_a_build_writes_to_its_own_database_is_no_edit(project, start):
    helper = """
        import sqlite3
        def feature(x):
            with sqlite3.connect("log.db") as database:
                database.execute("create table if not exists seen (x)").execute("insert into seen values (1)")
            return x[0]
    """
    project.write("my project/helper.py", helper)
    watcher = start()
    watcher.until()
    project.write("data/train", "ax by cz")
    told = watcher.until()
    assert "3 examples" in told and "starting over" not in told
    project.write("my project/spec.lbj", SPEC + "    oops")
    assert "my project/spec.lbj:4:1: error" in watcher.until()


def test_a_folder_that_is_deleted_and_made_again_is_still_watched(project, start):
    watcher = start()
    watcher.until()
    shutil.rmtree(project.folder / "data")
    assert "error" in watcher.until()
    (project.folder / "data").mkdir()
    # Long enough for it to have looked, and found nothing to build.
    time.sleep(0.5)
    project.write("data/train", "ax by cz")
    assert "3 examples" in watcher.until()


@pytest.mark.parametrize("moved", ["data/sets/now", "data/sets"])
def test_a_data_folder_that_is_replaced_by_moving_is_followed(project, start, moved):
    project.write("my project/spec.lbj", SPEC.replace("data/train", "data/sets/now/train"))
    project.write("data/sets/now/train", "ax by")
    watcher = start()
    watcher.until()
    project.write("data/sets/now/train".replace(moved, "new"), "ay bx")
    Path(moved).rename("old")
    Path("new").rename(moved)
    watcher.until("1.0000 -> 0.0000")
    watcher.until()
    project.write("data/sets/now/train", "ax by")
    assert "0.0000 -> 1.0000" in watcher.until()
