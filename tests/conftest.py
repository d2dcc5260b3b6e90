import gc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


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


def pytest_collection_modifyitems(items):
    for item in items:
        if "corpora" in item.fixturenames:
            item.add_marker("corpora")


@pytest.fixture(scope="session")
def corpora():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the corpora are not in ../shared/data")
    return folder
