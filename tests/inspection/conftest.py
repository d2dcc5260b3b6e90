import pytest


@pytest.fixture
def tickets(project):
    """The starter project, built."""
    assert project.lbjc("init", ".").status == 0
    project.metrics = project.report(name="tickets.lbj")["metrics"]
    return project
