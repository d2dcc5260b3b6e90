"""The runner of child processes."""

import subprocess

import pytest

from lbjc.children import Child


def test_arguments_and_results_may_be_larger_than_a_pipe(tmp_path):
    child = Child("operator:mul", tmp_path)
    child.call(b"a" * 500_000, 2)
    assert child.result() == b"a" * 1_000_000


@pytest.mark.parametrize(("function", "status"), [("os:_exit", 3), ("builtins:len", 1), ("no_such_module:f", 1)])
def test_a_call_that_does_not_return_has_no_result_and_not_an_earlier_one(tmp_path, function, status):
    (earlier := Child("builtins:abs", tmp_path)).call(-3)
    assert earlier.result() == 3
    (child := Child(function, tmp_path, stderr=subprocess.DEVNULL)).call(3)
    assert (child.result(), child.process.returncode) == (None, status)


def test_a_child_whose_parent_goes_makes_no_call(tmp_path):
    child = Child("os:getpid", tmp_path)
    child.process.stdin.close()
    assert (child.result(), child.process.returncode) == (None, 0)
