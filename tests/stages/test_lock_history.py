import shutil

from harness import ROOT


def record(repo, total, wrong, *flags):
    repo.cases(total)
    repo.answers(total, wrong)
    repo.baseline(*flags).expect(0)
    return repo.commit()[:7]


def rows(run):
    return [line.split()[2:-1] for line in run.text.split("\n\n")[0].splitlines()[1:]]


def test_history_marks_where_cases_or_graders_changed_and_follows_a_rename(repo):
    repo.simple()
    record(repo, 10, range(4))
    repo.git("checkout", "-qb", "side")
    record(repo, 10, range(9))
    record(repo, 10, range(2))
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "side")
    record(repo, 20, range(2))
    repo.edit("thresholds.yaml", "grader: exact", "grader: exact\n    normalize: text")
    record(repo, 20, [0])
    assert rows(repo.gate("history").expect(0)) == [
        ["10", "60.0%"],
        ["10", "80.0%"],
        ["20", "90.0%*", "cases"],
        ["20", "95.0%*", "grader"],
    ]
    last = repo.gate("history", "--last", 1).expect(0, "Raise --last")
    assert rows(last) == [["20", "95.0%*", "grader"]]
    repo.write("sub/keep", "")
    repo.git("mv", "thresholds.lock", "sub/new.lock")
    repo.commit()
    assert len(rows(repo.gate("history", "--config", "sub/new.yaml").expect(0))) == 5
    shutil.copy("sub/new.lock", "sub/other.lock")
    repo.commit()
    assert len(rows(repo.gate("history", "--config", "sub/other.yaml").expect(0))) == 1


def test_a_lock_that_cannot_be_read_is_skipped(repo):
    repo.simple()
    record(repo, 10, [0])
    good, remarks = repo.read("thresholds.lock"), []
    for text, why in (
        (good + "{", "is damaged"),
        (f"<<<<<<< a\n{good}=======\n>>>>>>> b\n", "holds"),
    ):
        repo.write("thresholds.lock", text)
        remarks.append(f"Skipped {repo.commit()[:7]}: the lock {why}")
    repo.gate("history", "--last", 2).expect(2, *remarks)
    repo.git("rm", "-q", "thresholds.lock")
    repo.commit()
    record(repo, 10, [])
    run = repo.gate("history").expect(0, *remarks, "was deleted")
    assert rows(run) == [["10", "90.0%"], ["10", "100.0%"]]


def test_a_newer_lock_format_is_no_change_of_cases_or_graders(repo):
    shutil.copytree(ROOT / "tests/released/format-2-repeats", repo.root, dirs_exist_ok=True)
    repo.commit()
    repo.gate("baseline", "--from-lock").expect(0)
    repo.commit()
    run = repo.gate("history").expect(0)
    assert len(rows(run)) == 2 and "*" not in run.text


def test_missing_history_is_explained(repo):
    repo.simple()
    repo.gate("history").expect(2, "git checkout")
    repo.commit()
    repo.gate("history").expect(2, "is in no commit")
    record(repo, 10, [0])
    record(repo, 10, [])
    repo.git("clone", "-q", "--depth=1", repo.root.as_uri(), "../copy")
    repo.gate("history", "--config", "../copy/thresholds.yaml").expect(0, "100.0%", "--unshallow")


def test_the_page_keeps_text_as_text(repo):
    repo.simple()
    record(repo, 10, [0])
    record(repo, 12, [])
    repo.git("commit", "-q", "--amend", "-m", "<script>x</script>\x1b[2J")
    assert "\x1b" not in repo.gate("history", "--html", "h.html").expect(0).text
    page = repo.read("h.html")
    assert "&lt;script&gt;" in page and "<script" not in page
    assert page.count("<circle") == 2 and page.count('<circle class="changed"') == 1
    repo.gate("history", "--html", "thresholds.lock").expect(2, "already used")
