import re

import pytest

from gate.commands.main import COMMANDS, main


def help_of(capsys, *words):
    with pytest.raises(SystemExit) as stopped:
        main([*words, "--help"])
    assert stopped.value.code == 0
    return capsys.readouterr().out


def test_help_lists_the_everyday_commands_first_and_every_command_once(capsys):
    everyday, others = (
        re.findall(r"^  ([a-z]+)  ", part, re.MULTILINE)
        for part in help_of(capsys).split("everyday commands:")[1].split("other commands:")
    )
    assert everyday == ["init", "baseline", "check", "try", "accept", "label", "compare", "run"]
    assert sorted(everyday + others) == sorted(COMMANDS)


def test_a_commands_usage_starts_with_its_name(capsys):
    assert help_of(capsys, "check").startswith("usage: gate check [-h]")
