import functools
import gc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import Project

import lbj

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


# With these, `scripts/test` would take over ten minutes on a fresh machine. CI runs them after it.
SLOW = (
    "tests/shipping/",
    "tests/builder/test_random_edits.py",
    "tests/builder/test_rebuilding.py",
    "tests/builder/test_watch.py",
    "tests/builder/test_workers.py",
    "tests/compiler/test_generated_code.py::test_packages_are_typed",
    "tests/inspection/test_starter.py::test_mypy",
    "tests/runtime/test_random_requests.py",
)


def pytest_addoption(parser):
    parser.addoption("--times", type=int, default=1, help="run the random edits and requests this many times as long")


@pytest.fixture
def times(request):
    return request.config.getoption("--times")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder, which is the working one. What a test imports from it is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    # A build expects a process of its own. Here, all that it froze would be kept for the rest of the run.
    monkeypatch.setattr(gc, "freeze", lambda: None)
    # On a busy machine, any step might be called slow on standard error.
    monkeypatch.setattr("lbjc.cli.terminal.FIRST_WAIT", 3600)
    monkeypatch.syspath_prepend(tmp_path)
    made = Project(tmp_path)
    yield made
    made.forget_modules()


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Gives a new instance of a spec's package. The spec is built once, however many tests ask for it."""

    @functools.cache
    def package(text):
        project = Project(tmp_path_factory.mktemp("built"))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(gc, "freeze", lambda: None)
            result = project.lbjc("build", project.write("spec.lbj", text))
        assert result.status == 0, result.err
        return project.folder / "spec_lbj"

    return lambda text: lbj.load(package(text))


def pytest_collection_modifyitems(items):
    for item in items:
        if "corpora" in item.fixturenames:
            item.add_marker("corpora")
        if item.nodeid.startswith(SLOW):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def corpora():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the corpora are not in ../shared/data")
    return folder
