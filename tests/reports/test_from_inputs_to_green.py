"""From unlabelled inputs to a gate, a red change, a corrected label and a green check."""

EXTRACTOR = """
import os

WORDS = ["invoice"]

def extract(text):
    with open(os.environ["CALL_LOG"], "a") as log:
        log.write("call\\n")
    return {"team": "billing" if any(word in text for word in WORDS) else "technical"}
"""
TEXTS = ["my invoice", "a crash", "a refund", "invoice again", "it is slow", "nobody read this"]


def test_a_label_corrected_in_the_report_turns_the_check_green_without_a_call(
    repo, page, monkeypatch
):
    monkeypatch.setenv("CALL_LOG", str(log := repo.root.parent / "calls"))
    system = ("--system", "extractor:extract")
    repo.write("extractor.py", EXTRACTOR)
    repo.rows("sample.jsonl", [{"id": f"t{n}", "input": text} for n, text in enumerate(TEXTS)])
    repo.gate("label", "sample.jsonl", "--out", "sheet.csv", *system).expect(0)
    repo.write("sheet.csv", repo.read("sheet.csv").replace('\n"",', '\n"x",', 5).encode())
    repo.gate("init", "sheet.csv", *system).expect(0, "5 checked rows")
    assert "nobody" not in repo.read("cases.jsonl")
    repo.gate("baseline").expect(0)
    repo.commit()

    repo.git("switch", "-qc", "refunds")
    repo.edit("extractor.py", '["invoice"]', '["invoice", "refund"]')
    repo.commit()
    repo.gate("run", "--out", "r.jsonl").expect(0)
    check = ("check", "--outputs", "r.jsonl", "--base", "main")
    repo.gate(*check, "--html", "r.html").expect(1, "t2")
    calls = log.read_text()

    page.goto((repo.root / "r.html").as_uri())
    page.locator("#table button.right").first.click()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(repo.root / "r.corrections.json")
    repo.gate("accept", "r.corrections.json").expect(0, "t2, team: technical -> billing")
    repo.commit()

    repo.gate(*check).expect(1, "case t2: expected team: technical -> billing")
    repo.gate(*check, "--accept-changes").expect(0)
    assert log.read_text() == calls
