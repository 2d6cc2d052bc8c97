import hashlib
import json

import pytest
from chat_server import completion, in_turn
from server import Server

YES = {"label": "yes"}
BASE = ("--base", "main")


@pytest.fixture
def server():
    with Server(in_turn(completion(YES))) as running:
        yield running


def scans(repo, *inputs, server=None, prompt="Read it."):
    repo.write("prompt.md", prompt)
    chat = server and {"base_url": server.url, "model": "m", "prompt": "prompt.md"}
    repo.simple(len(inputs), min=1, top=chat and {"system": {"chat": chat}})
    rows = [{"id": f"c{n}", "input": each, "expected": YES} for n, each in enumerate(inputs)]
    repo.rows("cases.jsonl", rows)
    repo.write("scans/a.png", b"one")


def recorded_without_files(repo):
    (repo.root / "scans/a.png").unlink()
    repo.baseline().expect(0)
    repo.write("scans/a.png", b"one")


def sent(server):
    return server.requests[-1].json["messages"][-1]["content"]


def test_files_are_sent_in_place_of_their_names(repo, server):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,b25l"}}
    scans(repo, "scans/a.png", server=server)
    repo.check(outputs=()).expect(0)
    assert sent(server) == [image]
    repo.write("b.PDF", b"two")
    scans(repo, {"pages": ["scans/a.png", "b.PDF"]}, server=server, prompt="See {{input.pages}}\n")
    repo.check(outputs=()).expect(0)
    pdf = {"filename": "document.pdf", "file_data": "data:application/pdf;base64,dHdv"}
    assert sent(server) == [{"type": "text", "text": "See "}, image, {"type": "file", "file": pdf}]


def test_a_command_gets_the_path(repo):
    scans(repo, "scans/a.png")
    system = {"command": f"cat > seen; echo '{json.dumps(YES)}'"}
    repo.config({"label": {"grader": "exact", "min": 1}}, system=system)
    repo.check(outputs=()).expect(0)
    assert repo.read("seen") == "scans/a.png"


@pytest.mark.parametrize(
    ("name", "said"),
    [("../out.png", "outside the checkout"), ("link.png", "outside"), ("b.png", "does not exist")],
)
def test_a_file_that_cannot_be_sent_costs_no_call(repo, server, name, said):
    (repo.root / "link.png").symlink_to(repo.write("../out.png", b"private"))
    scans(repo, "scans/a.png", name, server=server)
    repo.check(outputs=()).expect(2, said)
    assert not server.requests


def test_replacing_a_scan_edits_the_case(repo, server):
    scans(repo, "scans/a.png", server=server)
    repo.gate("run", "--out", "out.jsonl").expect(0)
    repo.baseline().expect(0)
    oid = hashlib.sha256(b"one").hexdigest()
    repo.write("scans/a.png", f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\n")
    repo.check().expect(0)
    repo.check(outputs=()).expect(2, "git lfs pull")
    repo.write("scans/a.png", b"two")
    repo.check().expect(2, "input edited: c0 (a file replaced")
    repo.baseline().expect(2, "another input now")
    repo.gate("run", "--out", "out.jsonl", "--resume").expect(0)
    (repo.root / "scans/a.png").unlink()
    repo.gate("baseline").expect(2, "does not exist")
    assert len(server.requests) == 2


def test_a_gate_recorded_without_its_files_still_passes_and_then_pins_them(repo, server):
    scans(repo, "scans/a.png", server=server)
    recorded_without_files(repo)
    repo.commit()
    repo.check(outputs=()).expect(0)
    assert sent(server)[0]["type"] == "image_url"
    repo.gate("baseline").expect(0)
    repo.check(*BASE).expect(0)
    repo.write("scans/a.png", b"two")
    repo.check().expect(2, "input edited")


@pytest.mark.parametrize("base", ["whole", "only its lock", "unpinned"])
def test_the_base_guard_sees_a_replaced_scan(repo, base):
    scans(repo, {"scan": "scans/a.png"})
    recorded_without_files(repo) if base == "unpinned" else repo.baseline().expect(0)
    repo.commit()
    if base == "only its lock":
        repo.git("rm", "-rq", "--cached", "cases.jsonl", "scans")
        repo.git("commit", "-qm", "Keep the data elsewhere")
    repo.check(*BASE).expect(0)
    repo.write("scans/a.png", b"two")
    repo.baseline().expect(0)
    repo.check(*BASE).expect(1, "case c0: input")
    repo.check(*BASE, "--accept-changes").expect(0)
