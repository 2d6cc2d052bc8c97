"""The cache of scores saves work, and can never change or stop a check."""

import sqlite3
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from chat_server import FAIL, PASS, completion, in_turn
from server import Server

from gate.runtime import cache as caching
from gate.runtime.cache import Cache, cache_folder


def imported(repo, code):
    run = repo.spawn("check", "--outputs", "out.jsonl", python=["-X", "importtime"]).expect(code)
    return {line.rpartition("|")[2].strip() for line in run.text.splitlines()}


@pytest.mark.models
def test_unchanged_outputs_load_no_model(repo):
    pairs = [("The bill was paid twice.", answer) for answer in ("It was paid two times.", "Rain.")]
    repo.grade({"grader": "embedding", "threshold": 0.3}, *pairs)
    repo.baseline().expect(0)
    assert not imported(repo, 0) & {"torch", "onnxruntime", "numpy"}


def test_verdicts_are_kept_by_rubric_and_errors_are_not(repo):
    with Server(in_turn(completion(None), completion(PASS), completion(FAIL))) as server:
        repo.simple(1, grader="judge", base_url=server.url, model="m", rubric="Kind.", min=1)
        for code in (2, 0, 0):
            repo.check().expect(code)
        repo.edit("thresholds.yaml", "Kind.", "Cruel.")
        repo.check().expect(1)
    assert len(server.requests) == 3


def test_a_cache_inside_the_checkout_is_never_read(repo, monkeypatch, tmp_path):
    with Server(in_turn(completion(PASS), completion(FAIL))) as server:
        repo.simple(1, grader="judge", base_url=server.url, model="m", min=1)
        repo.check().expect(0)
        (tmp_path / "cache").rename("committed")
        monkeypatch.setenv("FIELDGATE_CACHE", "committed")
        repo.check().expect(1)
    repo.commit()
    (tmp_path / "link").symlink_to(repo.root / "committed")
    monkeypatch.setenv("FIELDGATE_CACHE", str(tmp_path / "link"))
    assert cache_folder(repo.root / "evals") is None


def test_a_damaged_cache_is_rebuilt_and_a_damaged_entry_ignored(tmp_path):
    cache = Cache(tmp_path)
    cache.path.write_bytes(b"not a database" * 100)
    assert cache.get("scope", ["a"]) == {}
    cache.put("scope", {"a": 0.1, "b": 0.2})
    with sqlite3.connect(cache.path) as database:
        database.execute("update scores set value = '0.9' where value = '0.1'")
    assert (cache.get("scope", ["a", "b"]), cache.get("other", ["b"])) == ({"b": 0.2}, {})


def test_the_least_recently_used_entries_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "MOST_ENTRIES", 2)
    cache = Cache(tmp_path)
    for hour, key in enumerate("abac"):
        monkeypatch.setattr(caching, "_hour", lambda hour=hour: hour)
        if not cache.get("", [key]):
            cache.put("", {key: 1})
    assert cache.get("", list("abc")).keys() == {"a", "c"}


def test_parallel_writers_lose_nothing(tmp_path):
    cache = Cache(tmp_path)
    with ProcessPoolExecutor(4, get_context("spawn")) as pool:
        list(pool.map(cache.put, ["s"] * 40, [{str(n): n} for n in range(40)]))
    assert len(cache.get("s", list(map(str, range(40))))) == 40
