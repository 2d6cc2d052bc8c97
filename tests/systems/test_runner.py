"""A runner keeps its workers from one run to the next."""

import asyncio
import os
import signal
import sys
from contextlib import closing

import pytest

from gate.config.schema import System
from gate.core.cases import Case
from gate.systems.runner import Runner

APP = """
import os, time

def answer(seconds):
    time.sleep(seconds)
    return os.getpid()
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it uses signals")


@pytest.fixture
def runner(tmp_path):
    (tmp_path / "app.py").write_text(APP)
    system = System(python="app:answer", concurrency=2)
    with closing(Runner(system, tmp_path, {}, lambda path, is_written: None)) as runner:
        yield runner


def calls(*seconds):
    return [(Case(id=str(n), input=each, expected={}), 0) for n, each in enumerate(seconds)]


def workers_of(runner, count):
    outputs = []
    runner.run(calls(*[0] * count), outputs.append, 2)
    return {each.output for each in outputs}


def test_workers_start_once_and_only_when_needed(runner):
    first = workers_of(runner, 1)
    assert workers_of(runner, 1) == first
    both = workers_of(runner, 5)
    assert len(both) == 2 and first < both

    async def in_a_notebook():
        return workers_of(runner, 5)

    assert asyncio.run(in_a_notebook()) == both


@posix_only
def test_ctrl_c_ends_busy_and_idle_workers(runner):
    workers = workers_of(runner, 2)
    with pytest.raises(KeyboardInterrupt):
        runner.run(calls(600, 0), lambda output: os.kill(os.getpid(), signal.SIGINT), 2)
    for pid in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
