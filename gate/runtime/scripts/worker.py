"""The process in which the user's Python runs: a request a line in, a reply a line out.

Between replies it reports the files that the code uses and the variables that it sets.

The interpreter may be the user's own, so this must run on Python 3.9 and on any platform.
"""

import contextlib
import dataclasses
import datetime
import enum
import functools
import importlib.util
import inspect
import json
import numbers
import os
import pkgutil
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

if sys.version_info < (3, 9):  # the first request is told why
    sys.stdin.readline()
    print(json.dumps({"error": f"it needs Python 3.9 or later, not {sys.version.split()[0]}"}))
    sys.exit()

SCRIPT = __file__  # which Python unsets before it calls exit handlers
INSTALLED = {"site-packages", "dist-packages"}
LIBRARY = os.path.dirname(os.__file__)
PYTHON = [Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)]
# These list each folder of the import path, to find modules and not data.
IMPORT_SYSTEM = ("importlib", "_frozen_importlib", "pkg_resources")


class Unfit(Exception):
    """This script's own complaint. Unlike the text of other exceptions, it may be posted."""


def jsonable(value: Any) -> Any:
    """A value that `json` does not know, as one that it does."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__fields__") and hasattr(value, "json"):  # pydantic 1
        return json.loads(value.json())
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (set, frozenset)):
        return sorted(value, key=str)
    if isinstance(value, (Decimal, UUID)):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if callable(getattr(value, "keys", None)) and hasattr(value, "__getitem__"):
        return dict(value)
    raise Unfit(f"the function returned a {type(value).__name__}, which is not JSON")


def with_names(value: Any) -> Any:
    """The value with each named tuple as an object, which `json` would write as a list."""
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: with_names(inner) for key, inner in value.items()}
    return [with_names(inner) for inner in value] if isinstance(value, (list, tuple)) else value


resolve = functools.cache(pkgutil.resolve_name)


@functools.cache
def event_loop() -> Any:
    """The one loop of this process, since async clients are bound to theirs."""
    import asyncio  # half of a worker's start

    return asyncio.new_event_loop()


def load(function: Any) -> None:
    if not callable(function):
        raise Unfit("it is not a function")


def answer(function: Any, *arguments: Any) -> Any:
    output = function(*arguments)
    return event_loop().run_until_complete(output) if inspect.isawaitable(output) else output


def grade(function: Any, *arguments: Any) -> Any:
    """The outcome if it is a bool or a number, and how to show it if it is of no use."""
    outcome = answer(function, *arguments)
    if getattr(outcome, "shape", None) == ():  # a numpy or torch scalar
        outcome = outcome.item()
    if isinstance(outcome, bool):
        return outcome, ""
    return float(outcome) if isinstance(outcome, numbers.Real) else None, repr(outcome)


def describe_model(model: Any) -> Any:
    return model.model_json_schema(by_alias=False)


def require_the_bases_code(name: str, copy: str, checkout: str) -> None:
    """Refuse a control run that has loaded the change's code, and would fail as the change does."""
    entry = getattr(sys.modules.get(name.partition(":")[0]), "__file__", None)
    if not (entry and Path(entry).resolve().is_relative_to(copy)):
        raise Unfit(f"{name} is not loaded from the base's files")
    installed = installed_from(checkout)
    for module in list(sys.modules.values()):
        if not isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str):
            continue
        path = Path(file).resolve()
        if file == __file__ or path.is_relative_to(copy):
            continue
        is_of_python = any(map(path.is_relative_to, PYTHON))
        if path in installed or (path.is_relative_to(checkout) and not is_of_python):
            raise Unfit(f"it loads {path.name} from this change, not from the base")


@functools.cache
def installed_from(checkout: str) -> set[Path]:
    """The files that `pip install .` has copied out of the checkout."""
    from importlib.metadata import distributions

    return {
        Path(str(file.locate())).resolve()
        for package in distributions()
        if Path(checkout).as_uri() in (package.read_text("direct_url.json") or "")
        for file in package.files or ()
        if not file.name.startswith("__editable__")
    }


def failure(error: BaseException, root: str) -> dict[str, str]:
    """The exception's type and its last place in the team's code, and apart from them its text."""
    if isinstance(error, Unfit):
        return {"error": str(error)}
    frames = traceback.walk_tb(error.__traceback__)
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1))
    places = [(file, line) for file, line in places if os.path.isfile(file) and not is_ours(file)]
    in_teams_code = [place for place in places if INSTALLED.isdisjoint(Path(place[0]).parts)]
    where = ""
    if places:
        file, line = (in_teams_code or places)[-1]
        path = Path(os.path.abspath(file))
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
        where = f" at {name}:{line}"
    text = str(error).encode(errors="backslashreplace").decode()
    return {"error": type(error).__name__ + where, "text": text}


def is_ours(file: str) -> bool:
    """Whether it is this script, or of Python's own library."""
    path = Path(file)
    return file == SCRIPT or (path.is_relative_to(LIBRARY) and INSTALLED.isdisjoint(path.parts))


class Watcher:
    """Reports each variable that is set, and once each path that is used."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self.send = send
        self.reported: set[tuple[str, str]] = set()

    def start(self) -> None:
        self.send({"variables": dict(os.environ)})  # a wrapper around Python may have set some
        # Asking whether a path exists raises no audit event.
        for name in ("exists", "lexists", "isfile", "isdir"):
            test = self.reporting_misses(getattr(os.path, name))
            test.__module__ = os.path.__name__  # where pickle looks for it
            setattr(os.path, name, test)
        for name in ("exists", "is_file", "is_dir"):
            setattr(Path, name, self.reporting_misses(getattr(Path, name)))
        sys.meta_path.append(self)
        sys.addaudithook(self.audit)

    def report(self, use: str, file: Any) -> None:
        with contextlib.suppress(Exception):  # a descriptor has no path, say
            path = os.path.abspath(os.fsdecode(file))
            if use == "read" and path.endswith(".pyc"):  # then the source is not opened
                path = importlib.util.source_from_cache(path)
            if (use, path) not in self.reported:
                self.reported.add((use, path))
                if not is_ours(path) and INSTALLED.isdisjoint(path.split(os.sep)):
                    self.send({"use": use, "path": path})

    def reporting_misses(self, test: Callable[..., bool]) -> Callable[..., bool]:
        """A test such as `os.path.exists`, which also reports each path that fails it."""

        @functools.wraps(test)
        def reporting(*arguments: Any, **options: Any) -> bool:
            is_there = test(*arguments, **options)
            if arguments and not is_there:
                self.report("sought", arguments[0])
            return is_there

        return reporting

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """Report where a module could have been. As the last finder, it hears only of misses."""
        module = name.rpartition(".")[2]
        for folder in path or sys.path:
            self.report("sought", f"{folder or '.'}/{module}.py")
            self.report("sought", f"{folder or '.'}/{module}/__init__.py")

    def audit(self, event: str, arguments: Any) -> None:
        if event in ("open", "os.rename", "os.listdir", "os.scandir", "os.putenv"):
            with contextlib.suppress(Exception):  # it would be raised in the user's code
                self.report_event(event, arguments)

    def report_event(self, event: str, arguments: Any) -> None:
        if event == "open":
            writes = arguments[2] & (os.O_WRONLY | os.O_RDWR)
            self.report("written" if writes else "read", arguments[0])
        elif event == "os.rename":
            self.report("written", arguments[0])
            self.report("written", arguments[1])
        elif event == "os.putenv":
            self.send({"variables": {os.fsdecode(arguments[0]): os.fsdecode(arguments[1])}})
        else:
            lister = sys._getframe(2).f_globals.get("__name__", "")  # the caller of `audit`
            if not lister.startswith(IMPORT_SYSTEM):
                self.report("listed", "." if arguments[0] is None else arguments[0])


TASKS: dict[str, Any] = {task.__name__: task for task in (load, answer, grade, describe_model)}


def reply_to(request: bytes, root: str) -> tuple[str, int]:
    """The reply to a request, and the exit status of a forked child that returns from it."""
    try:
        task, name, arguments = json.loads(request)
        output = with_names(TASKS[task](resolve(name), *arguments))
        reply = json.dumps({"output": output}, default=lambda value: with_names(jsonable(value)))
        if control := os.environ.get("FIELDGATE_CONTROL"):
            require_the_bases_code(name, *json.loads(control))
    except BaseException as error:
        code = (error.code or 0) if isinstance(error, SystemExit) else 1
        return json.dumps(failure(error, root)), code if isinstance(code, int) else 1
    return reply, 0


def serve(import_path: list[str]) -> None:
    """Answer requests until standard input closes."""
    # The user's code keeps no handle on the protocol, so it may print, even from C.
    pipes = os.dup(0), os.dup(1)
    requests = os.fdopen(pipes[0], "rb", closefd=False)
    replies = os.fdopen(pipes[1], "wb", closefd=False)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    pid = os.getpid()

    def disconnect() -> None:
        for pipe in pipes:  # numbers: Python 3.9 crashes at exit if a fork hook holds a file
            os.dup2(nothing, pipe, inheritable=False)

    sending = threading.RLock()

    def send(line: str) -> None:
        if os.getpid() == pid:
            with sending:
                replies.write(b"\n" + line.encode() + b"\n")
                replies.flush()

    if sys.platform != "win32":
        os.register_at_fork(after_in_child=disconnect)
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = import_path + [folder for folder in sys.path if os.path.realpath(folder) != here]
    Watcher(lambda note: send(json.dumps({"note": note}))).start()
    for line in requests:
        reply, status = reply_to(line, import_path[0])
        if os.getpid() != pid:  # a forked child came back here, and has no case to answer
            os._exit(status)
        send(reply)


if __name__ == "__main__":
    folders = sys.argv[1:]
    del sys.argv[1:]  # the user's code may parse its arguments
    serve(folders)
