"""The process in which a Python system runs: an input a line in, a reply a line out.

It is run as a script and imports nothing of Fieldgate's.
"""

import asyncio
import dataclasses
import datetime
import enum
import inspect
import json
import os
import pkgutil
import queue
import signal
import sys
import threading
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TextIO
from uuid import UUID


def jsonable(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, Decimal | UUID):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"the function returned a {type(value).__name__}, which is not JSON")


def listen(requests: TextIO, inbox: "queue.SimpleQueue[str | None]") -> None:
    for line in requests:
        inbox.put(line)
    inbox.put(None)
    # Fieldgate is done or was killed. A hung call must not outlive it.
    threading.Event().wait(2)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def serve(name: str) -> None:
    # The function keeps no handle on the protocol, so it may print, even from C.
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(requests, inbox), daemon=True).start()

    def reply(**row: Any) -> None:
        print(json.dumps(row, default=jsonable), file=replies, flush=True)

    def reply_error(error: BaseException) -> None:
        reply(error=f"{type(error).__name__}: {error}".removesuffix(": "))

    sys.path.insert(0, os.getcwd())
    try:
        function = pkgutil.resolve_name(name)
        if not callable(function):
            raise TypeError("it is not a function")
    except BaseException as error:
        reply_error(error)
        return
    reply(output="ready")
    loop = asyncio.new_event_loop()  # one for all calls: async clients are bound to theirs
    while (line := inbox.get()) is not None:
        try:
            output = function(json.loads(line))
            reply(output=loop.run_until_complete(output) if inspect.isawaitable(output) else output)
        except BaseException as error:
            reply_error(error)


if __name__ == "__main__":
    serve(sys.argv[1])
