from collections.abc import Generator, Iterable
from typing import TypeVar

_Job = TypeVar("_Job", bound=Job)

class Job:
    def run(self) -> None: ...

def check_threads(threads: object) -> None: ...
def each_run(jobs: Iterable[_Job], threads: int) -> Generator[_Job]: ...
