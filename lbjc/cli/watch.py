"""`lbjc watch`. Events only wake it; the content of what the last build read decides whether to build.

Each build runs in a process of its own, which gives it fresh modules and lets it be abandoned.
The next process is started ahead of time, so that its imports are done when the edit comes.
"""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer
from watchdog.observers.polling import PollingObserver

from lbjc.builder.tracking.inputs import FILE, SOURCES, Inputs
from lbjc.children import Child
from lbjc.diagnostics.render import inert
from lbjc.paths import real, spec_folder

_QUIET_SECONDS = 0.05
_POLL_SECONDS = 0.5
# Between looks at the folders, sleep at least this many times as long as one look takes.
_IDLE_SHARE = 20


class _Events(FileSystemEventHandler):
    def __init__(self, poll: bool) -> None:
        self.woken = threading.Event()
        self._paths: Sequence[Path] = ()
        self._identities: dict[Path, int] = {}
        self._observer = PollingObserver(timeout=_POLL_SECONDS) if poll else Observer()
        self._observer.start()

    def on_any_event(self, event: FileSystemEvent) -> None:
        # Merely reading a file fires these two events, so they are ignored.
        if event.event_type not in ("opened", "closed_no_write"):
            self.woken.set()

    def follow(self, paths: Sequence[Path]) -> None:
        """Watch folders, not files: an atomic save replaces the file, and a missing one may appear."""
        self._paths = paths
        self._identities = self._folders()
        # A folder that was deleted and made again needs a new watch.
        self._observer.unschedule_all()
        for folder in sorted(self._identities):
            try:
                self._observer.schedule(self, str(folder))
            except OSError as error:
                print(f"lbjc: cannot watch {inert(str(folder))}: {error.strerror}. Try --poll.", file=sys.stderr)

    def _folders(self) -> dict[Path, int]:
        """The folders that hold the paths or their links' targets, each with its inode."""
        places = {place for path in self._paths for each in (path, real(path)) for place in (each, each.parent)}
        found = {}
        for folder in {next(filter(os.path.isdir, (place, *place.parents)), place) for place in places}:
            with contextlib.suppress(OSError):
                found[folder] = folder.stat().st_ino
        return found

    def wait(self) -> None:
        """Wait for an event. Also poll, since none fires when a watched folder is moved or a link to it is changed."""
        pause = _POLL_SECONDS
        # A wait with no end would also ignore Ctrl-C on Windows.
        while not self.woken.wait(pause):
            started = time.monotonic()
            if self._folders() != self._identities:
                return
            pause = max(_POLL_SECONDS, _IDLE_SHARE * (time.monotonic() - started))

    def settle(self) -> None:
        """Wait for a burst of events to end, though not for ever."""
        for _ in range(40):
            self.woken.clear()
            if not self.woken.wait(_QUIET_SECONDS):
                return

    def stop(self) -> None:
        self._observer.stop()
        self._observer.join()


class _Build(Child):
    """A process that builds when it is told to."""

    def __init__(self, arguments: Sequence[str], scratch: Path) -> None:
        function = "lbjc.cli.child_builds:for_watcher"
        super().__init__(function, scratch, preload=["lbjc.builder.build"], start_new_session=True)
        self._arguments = arguments

    def start(self, done: threading.Event) -> None:
        self.call(self._arguments)

        def tell_when_done() -> None:
            self.process.wait()
            done.set()

        threading.Thread(target=tell_when_done, daemon=True).start()

    def kill(self) -> None:
        if self.process.returncode is None and hasattr(os, "killpg"):
            # Kill the whole group, which includes any process that the user's code started.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()


def watch(spec: Path, arguments: Sequence[str], *, poll: bool, force: bool) -> None:
    """Runs until it is interrupted. `arguments` are those of `lbjc build`; `force` is for the first build only."""
    # A script's background jobs start with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    watcher = _Watcher(spec, poll)
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(KeyboardInterrupt):
        builds = [_Build([*["--force"] * force, *arguments], Path(scratch))]
        try:
            while True:
                is_finished = watcher.run(builds[-1])
                builds[-1].kill()
                builds.append(_Build(arguments, Path(scratch)))
                if is_finished:
                    watcher.wait_for_change()
                del builds[0]
        finally:
            for build in builds:
                build.kill()
            watcher.events.stop()


class _Watcher:
    def __init__(self, spec: Path, poll: bool) -> None:
        self.events = _Events(poll)
        self._folder = spec_folder(spec)
        inputs = Inputs(self._folder)
        self._inputs = dict.fromkeys(
            [inputs.key(FILE, self._folder / spec.name), inputs.key(SOURCES, self._folder)], ""
        )
        self._rewritable: list[str] = []
        self._metrics: dict[str, dict[str, float]] = {}
        self._follow()

    def run(self, build: _Build) -> bool:
        """Whether the build got to its end before an edit outdated it."""
        self._inputs = self._present()
        build.start(self.events.woken)
        while build.process.returncode is None:
            if not self.events.woken.wait(_POLL_SECONDS) or build.process.returncode is not None:
                continue
            self.events.settle()
            if build.process.returncode is None and self._has_changed(self._rewritable):
                _say("Changed again, so starting over.")
                return False
        result = build.result() or {"succeeded": False, "inputs": {}, "rewritable": [], "metrics": {}}
        # A failed build may not have reached all that the last one read.
        self._inputs = ({} if result["succeeded"] else self._inputs) | result["inputs"]
        # What the build did to its own inputs is no edit.
        self._rewritable = result["rewritable"]
        self._inputs |= {key: content for key, content in self._present().items() if key in self._rewritable}
        self._follow()
        self._show_movement(result["metrics"] if result["succeeded"] else {})
        _say("Watching for changes. Press Ctrl-C to stop.")
        return True

    def wait_for_change(self) -> None:
        while not self._has_changed():
            self.events.wait()
            self.events.settle()
            self._follow()

    def _follow(self) -> None:
        inputs = Inputs(self._folder)
        self.events.follow([inputs.path(key) for key in self._inputs])

    def _present(self) -> dict[str, str]:
        inputs = Inputs(self._folder)
        return {key: inputs.digest(key) for key in self._inputs}

    def _has_changed(self, ignored: Sequence[str] = ()) -> bool:
        return any(content != self._inputs[key] for key, content in self._present().items() if key not in ignored)

    def _show_movement(self, metrics: Mapping[str, dict[str, float]]) -> None:
        for name, figures in metrics.items():
            for metric, value in figures.items():
                if (before := self._metrics.get(name, {}).get(metric)) is not None:
                    _say(f"{name} {metric}: {before:.4f} -> {value:.4f} ({value - before:+.4f})")
        self._metrics |= metrics


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
