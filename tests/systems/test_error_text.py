"""The text of a failure goes to the log, masked. Reports and files get its type and place."""

import json

import pytest
from chat_server import in_turn
from harness import obeyed_commands
from server import Server

from gate.runtime.secrets import env_file, redactor, secrets_of

KEY = "Zq81-aB3dE5fG7hJ9kL"
WORDS = "nobody knows this"


def kept(repo, run):
    return run.summary + repo.read("r.json") + repo.read("r.xml")


def check(repo, outputs=()):
    return repo.check("--junit", "r.xml", outputs=outputs)


@pytest.mark.parametrize(
    ("source", "place"),
    [
        (f"import json\ndef f(*_):\n json.loads('1')\n raise OSError('{WORDS}')", "own.py:4"),
        (f"\nraise OSError('{WORDS}')", "own.py:2"),
        (f"def f(*_):\n open('{WORDS}')", "own.py:2"),
        (f"import pathlib\ndef f(*_):\n pathlib.Path('{WORDS}').read_text()", "own.py:3"),
    ],
)
@pytest.mark.parametrize("role", ["system", "grader"])
def test_an_exception_is_posted_by_type_and_place(repo, source, place, role):
    repo.write("own.py", source)
    if role == "system":
        repo.simple(2, baseline=1, top={"system": {"python": "own:f"}})
    else:
        repo.simple(2, baseline=1, grader="python", function="own:f")
    run = check(repo, ("--outputs", "out.jsonl") * (role == "grader")).expect(2, WORDS)
    assert f"Error at `{place}`" in run.summary
    assert WORDS not in kept(repo, run)


def test_a_commands_standard_error_is_only_logged(repo):
    repo.write(".env", f"VENDOR={KEY}\n")
    repo.write("own.sh", f'. ./.env; echo "{WORDS} $VENDOR" >&2; exit 3')
    repo.simple(1, baseline=1, top={"system": {"command": "sh own.sh"}})
    run = check(repo).expect(2, f"{WORDS} ***")
    assert "status 3" in run.summary
    assert WORDS not in kept(repo, run)


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("http", (400, WORDS.encode())),
        ("chat", (401, WORDS.encode())),
        ("chat", (400, WORDS.encode())),
        ("chat", (200, WORDS.encode())),
        ("chat", (200, {"detail": WORDS})),
        ("chat", (200, {"error": {"message": WORDS}})),
    ],
)
def test_an_endpoints_complaint_is_only_logged(repo, kind, reply):
    repo.write("p.md", "Label it.")
    with Server(in_turn(reply)) as server:
        chat = {"base_url": server.url, "model": "m", "prompt": "p.md"}
        repo.simple(1, baseline=1, top={"system": {kind: chat if kind == "chat" else server.url}})
        run = check(repo).expect(2, WORDS)
    assert WORDS not in kept(repo, run)


@pytest.mark.parametrize(
    ("number", "load"),
    [
        *enumerate(
            [
                "open('.env').read().split('=')[1]",
                "open('config/prod.env').read().split('=')[1]",
                "os.environ.setdefault('FROM_VAULT', open('vault').read())",
            ]
        )
    ],
)
def test_a_key_that_only_the_worker_has_is_masked_everywhere(repo, number, load):
    key = f"{KEY}{number}x"[::-1]
    file = [".env", "config/prod.env", "vault"][number]
    repo.write(file, key if file == "vault" else f"VENDOR={key}")
    repo.write(
        "own.py",
        f"""
        import os
        key = {load}
        def f(text):
            if text == "in 0":
                return {{"label": key}}
            print("using", key)
            raise ValueError(f"bad key {{key}}")
        """,
    )
    repo.simple(2, baseline=1, top={"system": {"python": "own:f", "concurrency": 1}})
    run = repo.gate("run", "--out", "o.jsonl").expect(2, "bad key ***", "using ***")
    assert key not in run.text + repo.read("o.jsonl")
    assert repo.read_rows("o.jsonl")[0]["output"] == {"label": "***"}


def test_an_unknown_key_in_a_recorded_error_is_masked(repo):
    repo.simple(1, baseline=1)
    repo.rows("out.jsonl", [{"id": "c0", "error": "Incorrect key: sk-proj-Ab3dEf-gH1jKl_mN0p."}])
    run = check(repo, ("--outputs", "out.jsonl")).expect(2, "Incorrect key: ***.")
    assert "Ab3dEf" not in kept(repo, run)


def test_settings_in_an_env_file_stay_in_answers(repo):
    answer = {"label": "yes", "by": "gpt-4o-2024-08-06", "team": "Harbour Books"}
    repo.write(".env", "MODEL=gpt-4o-2024-08-06\nTEAM='Harbour Books'\n")
    repo.simple(1, top={"system": {"command": ["echo", json.dumps(answer)]}})
    repo.gate("run", "--out", "o.jsonl").expect(0)
    assert repo.read_rows("o.jsonl")[0]["output"] == answer


def test_logged_text_is_no_workflow_command(repo):
    repo.write("own.py", "def f(_): raise ValueError('a\\n ::error::b\\r::error::c ##[error]d')")
    repo.simple(1, baseline=1, top={"system": {"python": "own:f"}})
    assert obeyed_commands(check(repo).expect(2, "error::b").text) == []


@pytest.mark.parametrize(
    "name",
    [
        "AZURE_KEY_1", "AZURE_KEY2", "DB_PWD", "DB_PW", "MYSQL_PWD_PROD", "OPENAI_KEY_BACKUP",
        "TOKEN_GITLAB", "DB_PASS_2", "GPG_PASSPHRASE", "ACCESSKEY", "OPENAIKEY", "SESSION_COOKIE",
        "VENDOR_KEYS", "db_password_old",
    ],
)  # fmt: skip
def test_names_of_secrets(monkeypatch, name):
    monkeypatch.setenv(name, "x7!kQ2-pp0Z")
    assert redactor()("bad x7!kQ2-pp0Z.") == "bad ***."


@pytest.mark.parametrize(
    "setting",
    [
        "PWD=/home/me/a1b2c3d4e5f6", "OLDPWD=/home/me/a1b2c3d4e5f6", "KEY_FIELD=invoice_number",
        "SORT_KEY_2=category", "MAX_TOKENS=10000000", "TOKENIZER=cl100k_base",
        "PASS_LABEL=approved", "KEY_ACCOUNT=Harbour Books", "KEYWORDS=refund,invoice",
        "PASSWORD_CATEGORY=password_reset", "AUTH_URL=https://example.com/v1/oauth2",
    ],
)  # fmt: skip
def test_names_of_settings(setting):
    assert secrets_of(*setting.split("=")) == ()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("VENDOR_KEYS", f"other-0123456789,{KEY}"),
        ("AUTHORIZATION", f"Bearer {KEY}"),
        ("STORAGE", f"AccountName=me;AccountKey={KEY};Suffix=net"),
        ("DATABASE", f"postgres://me:{KEY}@localhost/db"),
    ],
)
def test_a_secret_inside_a_value(name, value):
    assert KEY in secrets_of(name, value)


def test_the_forms_of_an_env_file(tmp_path):
    text = '# no\r\nexport A=1 # one\r\nB = "x\\n\\"y"\nC=\'a#b\nc\'\nD=a#b\nE=\n'
    (path := tmp_path / ".env").write_bytes(text.encode())
    assert env_file(path) == {"A": "1", "B": 'x\n"y', "C": "a#b\nc", "D": "a#b", "E": ""}
