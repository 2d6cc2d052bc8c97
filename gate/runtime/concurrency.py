"""Running many slow calls, a bounded number at a time."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeAlias, TypeVar

Job = TypeVar("Job")
# A coroutine that takes jobs from a shared queue, one at a time.
Lane: TypeAlias = Callable[[Iterator[Job]], Coroutine[Any, Any, None]]


class EventLoop:
    """An event loop that lasts between runs, so that connections can too.

    It runs in a thread of its own, since the caller may be a notebook whose loop is busy.
    """

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._thread = ThreadPoolExecutor(1)

    def run(self, lane: Lane[Job], jobs: Sequence[Job], lanes: int) -> None:
        """Run copies of `lane` until the jobs are done. An exception or Ctrl-C stops them all."""
        task = self._loop.create_task(_run_lanes(lane, jobs, lanes))
        finished = self._thread.submit(self._loop.run_until_complete, task)
        try:
            while not finished.done():
                wait([finished], timeout=0.2)  # on Windows, Ctrl-C does not end an endless wait
        except BaseException:
            self._loop.call_soon_threadsafe(task.cancel)
            wait([finished])
            raise
        finished.result()

    def close(self) -> None:
        with self._thread:
            self._thread.submit(self._runner.close).result()


def in_lanes(lane: Lane[Job], jobs: Sequence[Job], lanes: int) -> None:
    """Run copies of `lane` until the jobs are done, on a loop that is used once."""
    with contextlib.closing(EventLoop()) as loop:
        loop.run(lane, jobs, lanes)


async def _run_lanes(lane: Lane[Job], jobs: Sequence[Job], lanes: int) -> None:
    queue = iter(jobs)
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(lanes, len(jobs))):
                group.create_task(lane(queue))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
