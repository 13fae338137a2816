"""The page of `setae report --html`, used in a real browser."""

import re
import shutil

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from support import synthetic
from support.browser import start_browser

GREEN, GREY, RED = [0x27, 0xae, 0x6b], [0xcc, 0xd6, 0xe4], [0xec, 0x4b, 0x4b]


class Page:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector, text=""):
        return next(found for found in self.all(selector) if not text or text in found.text)

    def texts(self, selector):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def scope(self):
        return self.one("#scope").text

    def actions(self):
        return ActionChains(self.browser, duration=0)

    def point_at(self, share, row, actions=None):
        """Moves to this share of the timeline's width, in this row."""
        canvas = self.one("#track-canvas")
        return (actions or self.actions()).move_to_element_with_offset(
            canvas, round((share - 0.5) * canvas.size["width"]),
            row * 26 + 10 - canvas.size["height"] // 2)

    def color_at(self, share, row):
        return self.browser.execute_script("""
            const canvas = document.getElementById("track-canvas");
            return [...canvas.getContext("2d").getImageData(
                arguments[0] * canvas.width, arguments[1] * 26 + 10, 1, 1).data.slice(0, 3)];
            """, share, row)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("chromium and chromedriver are not both on PATH")
    with start_browser() as driver:
        yield driver


@pytest.fixture
def open_page(reader, browser):
    def open_it(content):
        reader.output("report", reader.save(content), "--html", "page.html")
        browser.get((reader.directory / "page.html").as_uri())
        return Page(browser)

    yield open_it
    # An error in a script shows here, and so does any request that the page's policy stopped.
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_overview_and_states(open_page):
    page = open_page(synthetic.server_profile())
    assert page.texts("#figures span") == ["1.00 s wall", "900 ms CPU", "2 processes", "3 threads"]
    assert page.texts("#legend span") == ["900 ms running", "700 ms blocked", "500 ms starved"]
    assert [page.color_at(0.15, 0), page.color_at(0.55, 0), page.color_at(0.75, 2)] == [
        GREEN, GREY, RED]
    page.point_at(0.7, 0).perform()
    assert "◆ tick" in page.one("#tooltip").text
    page.point_at(0.75, 2).perform()
    assert "starved: [starved] ← index ← main" in page.one("#tooltip").text


def test_selecting_threads(open_page):
    page = open_page(synthetic.server_profile())
    assert page.scope() == "2.10 s in 3 threads"
    page.one(".finding", "wanted a CPU").click()
    assert page.scope() == "600 ms in indexer (200)"
    assert page.texts(".frame") == ["all", "indexer", "main", "index", "[starved]"]
    page.actions().key_down(Keys.CONTROL).click(page.one(".track-name", "worker")).key_up(
        Keys.CONTROL).perform()
    assert page.scope() == "1.10 s in 2 threads"
    page.one("#modes button", "Running").click()
    assert page.texts("#hottest td") == ["hash", "200 ms", "index", "100 ms"]


def test_selecting_and_zooming_a_range(open_page):
    page = open_page(synthetic.server_profile())
    page.one(".track-name", "server").click()
    page.point_at(0.6, 0, page.point_at(0.4, 0).click_and_hold()).release().perform()
    length, start, end = map(int, re.fullmatch(
        r"(\d+) ms in server \(100\), from (\d+) ms to (\d+) ms", page.scope()).groups())
    assert (length, start, end) == pytest.approx((200, 400, 600), abs=3)
    assert page.texts(".frame") == ["all", "server", "main", "rest", "nanosleep", "[blocked]"]
    page.one("#zoom-in").click()
    assert page.color_at(0.15, 0) == GREY
    page.one("#reset").click()
    assert (page.scope(), page.color_at(0.15, 0)) == ("2.10 s in 3 threads", GREEN)

    middle = ScrollOrigin.from_element(page.one("#track-canvas"))
    page.actions().key_down(Keys.CONTROL).scroll_from_origin(middle, 0, -600).key_up(
        Keys.CONTROL).perform()
    WebDriverWait(page.browser, 20, 0.02).until(lambda _: page.color_at(0.15, 0) == GREY)


def test_searching_and_zooming_the_flame_graph(open_page):
    page = open_page(synthetic.server_profile())
    page.one("#search").send_keys("WALK")
    assert page.one("#matches").text == "250 ms (11.9%)"
    assert page.texts(".frame.match") == ["walk"] * 3
    width = page.one(".frame", "all").size["width"]
    assert page.one(".frame", "parse").size["width"] == pytest.approx(width / 7, abs=1)
    page.one(".frame", "parse").click()
    assert page.texts(".frame") == ["all", "server", "main", "parse", "memcpy"]
    assert page.one(".frame", "memcpy").size["width"] == pytest.approx(width / 3, abs=1)


def test_names_stay_text(open_page):
    page = open_page(synthetic.awkward_profile())
    page.point_at(0.15, 2).perform()
    assert "<img src=x" in page.one("#tooltip").text
    assert page.browser.title.startswith("</title>") and page.all("img") == []
    for selector in (".track-name span", ".frame", ".finding span"):
        assert set(synthetic.AWKWARD_NAMES[1:4]) < set(page.texts(selector))


def test_a_thousand_threads(open_page):
    rows = [("start work", 1), ("start rest [blocked]", 2)] * 210
    threads = [synthetic.thread(tid, f"worker {tid}", rows) for tid in range(1, 1001)]
    threads[-1]["rows"] = [(["start", "rare"], 630)]
    threads[0]["markers"] = [("tick", 1, None)] * 60_000 + [("long", 100, 500)]
    page = open_page(synthetic.profile([synthetic.process(1, "pool", threads)]))
    assert page.scope() == "630 s in 1000 threads" and len(page.all("*")) < 300
    notes = set(page.texts("#notes span"))
    assert {"Short markers left out of this page: 1",
            "This page keeps the order of samples to within: 1.3 ms"} < notes
    page.point_at(0.5, 0).perform()
    assert "◆ long" in page.one("#tooltip").text

    page.actions().scroll_from_origin(
        ScrollOrigin.from_element(page.one("#tracks")), 0, 30_000).perform()
    WebDriverWait(page.browser, 20, 0.02).until(
        lambda _: "worker 1000" in page.texts(".track-name span"))
    page.one(".track-name", "worker 1000").click()
    assert page.texts(".frame") == ["all", "start", "rare"]
    page.one("#thread-filter").send_keys("worker 99")
    assert page.scope() == "6.93 s in 11 threads"


def test_firefox_profile(open_page):
    page = open_page(synthetic.firefox_profile())
    assert page.texts("#legend span") == ["1.30 s sampled", "400 ms idle"]
