import pytest


def use(repo, source, **options):
    repo.write("system.py", source)
    repo.simple(3, baseline=1, top={"system": {"python": "system:extract", **options}})
    return repo.check(outputs=())


@pytest.mark.parametrize(
    "source",
    [
        "def extract(text): print('{}'); return {'label': 'yes'}",
        "import os\ndef extract(text): os.write(1, b'noise'); return '{\"label\": \"yes\"}'",
        "import asyncio\nasync def extract(text): await asyncio.sleep(0); return {'label': 'yes'}",
        "import pydantic\nclass T(pydantic.BaseModel): label: str\n"
        "def extract(_): return T(label='yes')",
    ],
)
def test_a_function_may_print_be_async_and_return_a_model_or_text(repo, source):
    assert use(repo, source).expect(0).result["cases"][0]["latency_ms"] >= 0


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("raise KeyError('x')", "c1: KeyError"),
        ("raise SystemExit(0)", "c1: SystemExit"),
        ("os._exit(0)", "c1: its process ended"),
        ("return object()", "not JSON"),
        ("while True: pass", "c1: timed out after 2 s"),
    ],
)
def test_a_fault_costs_only_its_own_case(repo, fault, said):
    source = (
        f"import os\ndef extract(text):\n if '1' in text:\n  {fault}\n return {{'label': 'yes'}}"
    )
    use(repo, source, timeout=2, concurrency=1, retries=0).expect(2, "1 case could not", said)


def test_a_function_that_cannot_be_imported_is_named(repo):
    use(repo, "import not_installed").expect(2, "system:extract", "not_installed")
