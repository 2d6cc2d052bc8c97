"""promptfoo's tests as promptfoo runs them: with their defaults, lists, files and variables."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from gate.core.cases import MEDIA_TYPES
from gate.core.errors import GateError
from gate.core.values import MISSING, as_text, lookup, quoted, show, to_json
from gate.formats.cell_values import embedded
from gate.formats.csv import Cells, heading
from gate.formats.folders import Folder
from gate.formats.keys import CASE_KEYS, NumberedRow, Record
from gate.formats.label_keys import is_typo
from gate.formats.layout import Layout
from gate.formats.presets import PROMPTFOO_KEYS
from gate.formats.rows import YAML, Suite, read_rows, yaml_tree
from gate.runtime.disk import MAX_BYTES, decode

_FILE = "file://"
# In a table, an `__expected` cell is the value to equal, unless it starts with one of these types.
_ASSERTION_TYPES = (
    "(?:agent|llm|search)-rubric|(?:answer|conversation)-relevance|[bg]leu|classifier|cost|equals"
    "|contains(?:-(?:all|any|html|json|sql|xml))?|icontains(?:-all|-any)?|factuality|finish-reason"
    "|context-(?:faithfulness|recall|relevance)|g-eval|guardrails|is-(?:html|json|refusal|sql|xml)"
    "|is-valid-(?:function|openai-function|openai-tools)-call|javascript|latency|levenshtein|meteor"
    "|model-graded-(?:closedqa|factuality)|moderation|perplexity(?:-score)?|pi|python|regex|rouge-n"
    "|ruby|similar(?::(?:cosine|dot|euclidean))?|skill-used|starts-with|tool-call-f1|webhook"
    "|trace-(?:error-spans|span-count|span-duration)|trajectory:[a-z-]+|word-count"
)
_ASSERTION = re.compile(rf"((?:not-)?(?:{_ASSERTION_TYPES}))(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)
_OLD_PREFIXES = ("fn:", "eval:", "grade:")  # of a script or a rubric
_SCRIPT = re.compile(r"\.(?:py|rb|[cm]?[jt]s)(?::[\w.]+)?$", re.IGNORECASE)
_TAG = re.compile(r"\{\{\s*(.*?)\s*\}\}|\{%.*?%\}", re.DOTALL)
_MOST_CASES = 100_000  # from one test
_MOST_NESTING = 5


@dataclass
class TestReader:
    """Reads the tests of the file at `path`. The files that they name are read through `folder`."""

    path: Path
    folder: Folder
    layout: Layout
    _bytes_read: int = 0

    def rows(self, written: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
        """One row in our shape for each case, at the line of the test that makes it."""
        for line, row in written:
            try:
                default: Record = {}
                entries: Iterable[tuple[int, Any]] = [(line, row)]
                if isinstance(row, Suite):
                    default = self._default_test(row)
                    entries = zip(row.lines, row.tests, strict=False)
                for line, entry in entries:
                    for test in self._included(entry, 0):
                        yield from ((line, case) for case in self._cases(test, default))
            except ValueError as error:
                raise GateError(str(error), self.path, line) from None

    def _default_test(self, suite: Suite) -> Record:
        if suite.get("scenarios"):
            raise ValueError("has `scenarios`, which are not read. List their cases under `tests`.")
        return self._object(suite.get("defaultTest"), "defaultTest")

    def _included(self, entry: Any, depth: int) -> Iterator[Record]:
        """The test itself, or the tests in the files that it names."""
        names_file = not isinstance(entry, dict) or entry.keys() & {"path", "$ref"}
        if isinstance(entry, Cells) or not names_file:
            yield entry
            return
        if not isinstance(entry, str) or depth >= _MOST_NESTING:
            raise ValueError(f"the tests at {show(entry)} are not read. List them, or their file.")
        for name in self._matching(entry):
            for row in self._rows_in(name):
                is_flat = not isinstance(row, Cells) and not row.keys() & {"vars", "assert"}
                if isinstance(row, Suite) or "tests" in row or is_flat:
                    raise ValueError(f"{name} holds a row that is no test. Give each its `vars`.")
                yield from self._included(row, depth + 1)

    def _rows_in(self, name: str) -> Iterable[Record]:
        """The rows of a file of tests. One of YAML may hold a single test."""
        if _is_yaml(name) and isinstance(test := self._value(name), dict):
            return [test]
        rows = read_rows(self._bytes(name), self.folder.path / name, self.layout.encoding, [[]])
        return (row for _, row in rows)

    def _cases(self, row: Record, default: Record) -> Iterator[Record]:
        """The cases that a test makes: one for each choice among its variables' values."""
        test = _as_test(row) if isinstance(row, Cells) else row
        if typos := [key for key in test if key != "assert" and is_typo(key, "assert")]:
            raise ValueError(f"this test has {quoted(typos[0])}. Did you mean `assert`?")
        options = self._object(default.get("options"), "options")
        options = options | self._object(test.get("options"), "options")
        if options.get("transformVars"):
            raise ValueError("`transformVars` is a script, and is not run. Write out the `vars`.")
        checks = [] if options.get("disableDefaultAsserts") else _assertions(default)
        test = test | {"assert": [*checks, *_assertions(test)]}
        if any(isinstance(check, dict) and "$ref" in check for check in test["assert"]):
            raise ValueError("an assertion has a `$ref`, which is not followed. Write it out.")
        written = self._object(default.get("vars"), "vars") | self._object(test.get("vars"), "vars")
        choices = [
            [value] if options.get("disableVarExpansion") else self._choices(value)
            for value in written.values()
        ]
        if (total := prod(map(len, choices))) > _MOST_CASES:
            raise ValueError(
                f"this test's lists make {total:,} cases. If a list is one value, set `options: "
                "{disableVarExpansion: true}`."
            )
        for number, values in enumerate(product(*choices), 1):
            case = self._case(row, test, dict(zip(written, values, strict=True)))
            if total > 1 and "id" in row:
                case["id"] = f"{row['id']}-{number}"
            yield case

    def _choices(self, value: Any) -> list[Any]:
        """The values that a variable takes in turn."""
        if isinstance(value, str) and value.startswith(_FILE):
            return [_FILE + name for name in self._matching(value)]
        return value if isinstance(value, list) and value and type(value[0]) is str else [value]

    def _case(self, row: Record, test: Record, written: Record) -> Record:
        """The row with an `input` and an `expected`, where `case_keys` does not name others."""
        variables = self._variables(written)
        labels = {}
        in_label: set[str] = set()
        for value in _equals_values(test).values():
            if isinstance(value, str) and value.startswith(_FILE):
                value = self._value(value.removeprefix(_FILE))
            elif isinstance(value, str):
                in_label.update(_variables_in(value, variables))
                value = _rendered(value, variables)
            labels[to_json(value)] = value
        inputs = {name: value for name, value in variables.items() if name not in in_label}
        if not inputs:
            raise ValueError("this test has no variable beside its label. Add the input to `vars`.")
        if len(labels) > 1 and "expected" not in self.layout.case_keys:
            raise ValueError("this test has `equals` assertions that differ. Keep the right one.")
        our_values = {
            "input": inputs,
            "expected": next(iter(labels.values()), _labels_outside_assertions(row)),
        }
        our_values = {
            key: value for key, value in our_values.items() if key not in self.layout.case_keys
        }
        if isinstance(row, Cells):
            mapped = self.layout.case_keys.values()
            kept = {k: v for k, v in row.items() if not k.startswith("__") or k in mapped}
            return Cells(kept | variables | our_values)
        return test | {"vars": variables} | our_values

    def _variables(self, written: Record) -> Record:
        """The variables, with their files read and the others that they name filled in."""
        loaded = {name: self._loaded(value) for name, value in written.items()}

        def variable(name: str, depth: int = 0) -> Any:
            if not isinstance(value := loaded[name], str) or value != written[name]:
                return value
            if depth > _MOST_NESTING:
                raise ValueError(f"the variable `{name}` refers to itself. Write out its value.")
            tags = (tag for tag in _TAG.finditer(value) if tag[1])
            if not any(re.split(r"\W", tag[1])[0] in (*loaded, "env") for tag in tags):
                return value
            return _rendered(
                value, {n: variable(n, depth + 1) for n in _variables_in(value, loaded)}
            )

        return {name: variable(name) for name in loaded}

    def _loaded(self, value: Any) -> Any:
        """A variable's value. An image or a PDF stays a path, as in any other eval set."""
        if isinstance(value, dict):
            return {key: self._loaded(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._loaded, value))
        if isinstance(value, str) and re.fullmatch(r"package:\S+:\w+", value):
            raise ValueError(f"{show(value)} is a script, and is not run. Write out its value.")
        if not isinstance(value, str) or not value.startswith(_FILE):
            return value
        name = value.removeprefix(_FILE)
        if name.rpartition(".")[2].lower() in MEDIA_TYPES:
            self._bytes(name)
            return name
        return to_json(self._value(name)) if _is_yaml(name) else self._text(name)

    def _object(self, value: Any, key: str) -> Record:
        """A block of settings, written out or in the file that `value` names."""
        if isinstance(value, str):
            value = embedded(self._value(value.removeprefix(_FILE)))
        if not isinstance(value, dict | None):
            raise ValueError(f"`{key}` is {show(value)}. Write it as `key: value` pairs.")
        return value or {}

    def _matching(self, reference: str) -> list[str]:
        """The files that a path names, whose last part may be a pattern."""
        name = reference.removeprefix(_FILE).replace("\\", "/")
        if "://" in name:
            raise ValueError(f"{show(reference)} is not fetched. Save it in the repository.")
        folder, slash, pattern = name.rpartition("/")
        if "*" in folder:
            raise ValueError(f"{show(reference)} has `*` in a folder's name. Name each folder.")
        if not re.search(r"[*?]", pattern):
            return [name]
        names = sorted(self.folder.names_in(self._file(folder + slash)))
        matches = [n for n in names if fnmatchcase(n, pattern) and not n.startswith(".")]
        if not matches:
            raise ValueError(f"no file matches {show(reference)}. Start at this file's folder.")
        return [folder + slash + match for match in matches]

    def _file(self, name: str) -> Path:
        return Path(os.path.normpath(self.folder.path / name.replace("\\", "/")))

    def _bytes(self, name: str) -> bytes:
        if _SCRIPT.search(name):
            raise ValueError(f"{show(name)} is a script, and is not run. Save what it gives.")
        return self.folder.read(self._file(name))

    def _text(self, name: str) -> str:
        data = self._bytes(name)
        self._bytes_read += len(data)
        if self._bytes_read > MAX_BYTES:
            raise ValueError(f"its files hold over {MAX_BYTES // 2**20} MB. Use fewer cases.")
        if data.startswith(b"version https://git-lfs"):
            raise ValueError(f"{show(name)} is only a Git LFS pointer. Run `git lfs pull`.")
        text = decode(data, self._file(name))
        return text.replace("\r\n", "\n").strip()  # git may change line ends

    def _value(self, name: str) -> Any:
        text = self._text(name)
        return yaml_tree(text, self._file(name)).value if _is_yaml(name) else text


def label_path(test: Record) -> str | None:
    """The dotted path at which a test spells out its label, if it does."""
    if isinstance(test, Cells) or len(values := _equals_values(test)) != 1:
        return None
    ((index, value),) = values.items()
    return None if _is_reference(value) else f"assert.{index}.value"


def _equals_values(test: Record) -> dict[int, Any]:
    """The value of each `equals` assertion, by its position."""
    checks = enumerate(_assertions(test))
    return {
        index: check.get("value")
        for index, check in checks
        if isinstance(check, dict) and check.get("type") == "equals" and "transform" not in check
    }


def _assertions(test: Record) -> list[Any]:
    return test["assert"] if isinstance(test.get("assert"), list) else []


def _as_test(row: Cells) -> Record:
    """A table's row as a test, with only those assertions that hold a label."""
    cells = (row[name].strip() for name in row if heading(name).startswith("__expected"))
    return {
        "vars": {name: value for name, value in row.items() if not name.startswith("__")},
        "assert": [{"type": "equals", "value": each} for each in map(_label_in, cells) if each],
    }


def _label_in(cell: str) -> str | None:
    """The value that an `__expected` cell is to equal, unless it asserts something else."""
    if cell.startswith(_OLD_PREFIXES) or (cell.startswith(_FILE) and _SCRIPT.search(cell)):
        return None
    if assertion := _ASSERTION.fullmatch(cell):
        return (assertion[2] or "").strip() if assertion[1] == "equals" else None
    return cell


def _is_reference(value: Any) -> bool:
    """Whether a value names a file or a variable."""
    return isinstance(value, str) and (value.startswith(_FILE) or bool(_TAG.search(value)))


def _is_yaml(name: str) -> bool:
    return name.lower().endswith(YAML)


def _labels_outside_assertions(row: Record) -> Any:
    """What a test with no `equals` expects: what it holds under keys that are not promptfoo's."""
    if isinstance(row, Cells):
        return row.get("expected", MISSING)
    return {k: v for k, v in row.items() if k not in (*PROMPTFOO_KEYS, *CASE_KEYS)} or MISSING


def _variables_in(template: str, variables: Record) -> list[str]:
    """The names of the variables that a template's tags use."""
    heads = ((tag[1] or "").partition(".")[0] for tag in _TAG.finditer(template))
    return [name for name in heads if name in variables]


def _rendered(template: str, variables: Record) -> Any:
    """The text with each `{{name}}` filled in. If that is all of it, the variable's own value."""

    def value_of(tag: re.Match[str]) -> Any:
        if not tag[1] or (value := lookup(variables, tag[1])) is MISSING:
            raise ValueError(
                f"{show(tag[0])} is not one of the test's `vars`. Write out its value."
            )
        return value

    tags = list(_TAG.finditer(template))
    if len(tags) == 1 and tags[0][0] == template.strip():
        return value_of(tags[0])
    return _TAG.sub(lambda tag: as_text(value_of(tag)), template) if tags else template
