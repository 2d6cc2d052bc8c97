import errno
import os
from pathlib import Path

import pytest

from gate.config.edit import set_values
from gate.core.errors import GateError
from gate.runtime.disk import write_atomic


def test_many_values_are_set_in_one_pass():
    before = (
        "eval_set: c.jsonl  # é\nfields:\n  a: &a {grader: exact}\n  b: *a\n"
        "  c:\n    grader: set  # why\n    baseline:\n  d:\n    checks: [{grader: exact}]\n"
    )
    values = {("pin",): "x"} | {
        ("fields", name, key): value
        for name in "dcba"
        for key, value in (("baseline", "0.5"), ("min", "0.1"))
    }
    assert set_values(before, Path("t.yaml"), values) == (
        "eval_set: c.jsonl  # é\npin: x\nfields:\n"
        "  a: &a {grader: exact, baseline: 0.5, min: 0.1}\n"
        "  b: {<<: *a, baseline: 0.5, min: 0.1}\n"
        "  c:\n    grader: set  # why\n    min: 0.1\n    baseline: 0.5\n"
        "  d:\n    baseline: 0.5\n    min: 0.1\n    checks: [{grader: exact}]\n"
    )


@pytest.mark.parametrize(
    ("code", "remedy"),
    [(errno.ENOSPC, "disk is full"), (errno.EDQUOT, "quota raised"), (errno.EROFS, "Mount it")],
)
def test_a_write_that_fails_midway_names_the_cause_and_keeps_the_old_file(tmp_path, code, remedy):
    def chunks():
        yield b"half"
        raise OSError(code, os.strerror(code))

    write_atomic(path := tmp_path / "file", iter([b"o", b"ld"]))
    with pytest.raises(GateError, match=remedy):
        write_atomic(path, chunks())
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
