import pytest
from browser import chromium
from playwright.sync_api import expect

expect.set_options(timeout=30_000)


# Not for the session: while Playwright runs, no other test could start an event loop.
@pytest.fixture(scope="module")
def browser(program):
    with chromium(program("chromium")) as running:
        yield running


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, a breach of the page's policy, or any request."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on(
        "request",
        lambda sent: sent.url.startswith(("file:", "blob:", "data:")) or faults.append(sent),
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def browse(repo, page):
    def open_report(code, view=""):
        repo.check("--html", "r.html").expect(code)
        page.goto("about:blank")
        page.goto((repo.root / "r.html").as_uri() + view)
        return page

    return open_report
