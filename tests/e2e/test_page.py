"""The page of `setae report --html`, used in a real browser."""

import re
import shutil

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from support import synthetic
from support.browser import start_browser
from support.languages import script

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
    def open_it(content, *filters):
        path = reader.save(content) if isinstance(content, dict) else content
        reader.output("report", path, "--html", "page.html", *filters)
        browser.get((reader.directory / "page.html").as_uri())
        return Page(browser)

    yield open_it
    # An error in a script shows here, and so does any request that the page's policy stopped.
    if browser.name != "firefox":
        assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_overview_and_states(open_page):
    page = open_page(synthetic.server_profile())
    assert page.texts("#figures span") == ["1.00 s wall", "900 ms CPU", "2 processes", "3 threads"]
    assert page.texts("#legend span") == ["900 ms running", "700 ms blocked", "500 ms starved"]
    assert [page.color_at(0.15, 1), page.color_at(0.55, 1), page.color_at(0.75, 3)] == [
        GREEN, GREY, RED]
    page.point_at(0.7, 1).perform()
    assert "◆ tick" in page.one("#tooltip").text
    page.point_at(0.75, 3).perform()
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
    assert page.texts("#hottest td") == ["hash", "", "200 ms", "index", "", "100 ms"]


def test_selecting_and_zooming_a_range(open_page):
    page = open_page(synthetic.server_profile())
    page.one(".track-name.nested", "server").click()
    page.point_at(0.6, 0, page.point_at(0.4, 0).click_and_hold()).release().perform()
    length, start, end = map(int, re.fullmatch(
        r"(\d+) ms in server \(100\), from (\d+) ms to (\d+) ms", page.scope()).groups())
    assert (length, start, end) == pytest.approx((200, 400, 600), abs=3)
    assert page.texts(".frame") == ["all", "server", "main", "rest", "nanosleep", "[blocked]"]
    page.one("#zoom-in").click()
    assert page.color_at(0.15, 1) == GREY
    page.one("#reset").click()
    assert (page.scope(), page.color_at(0.15, 1)) == ("2.10 s in 3 threads", GREEN)

    middle = ScrollOrigin.from_element(page.one("#track-canvas"))
    page.actions().key_down(Keys.CONTROL).scroll_from_origin(middle, 0, -600).key_up(
        Keys.CONTROL).perform()
    WebDriverWait(page.browser, 20, 0.02).until(lambda _: page.color_at(0.15, 1) == GREY)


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
    page.one("#reset").click()
    assert "rest" in page.texts(".frame")


def test_names_stay_text(open_page):
    page = open_page(synthetic.awkward_profile())
    page.point_at(0.15, 2).perform()
    assert "<img src=x" in page.one("#tooltip").text
    assert page.browser.title.startswith("</title>") and page.all("img") == []
    for selector in (".track-name span", ".frame", ".finding span"):
        assert all(name in " ".join(page.texts(selector)) for name in synthetic.AWKWARD_NAMES[1:4])


def test_a_thousand_threads(open_page):
    rows = [("start work", 1), ("start rest [blocked]", 2)] * 210
    threads = [synthetic.thread(tid, f"worker {tid}", rows) for tid in range(1, 1001)]
    threads[-1]["rows"] = [(["start", "rare"], 630)]
    threads[0]["markers"] = [("tick", 1, None)] * 60_000 + [("long", 100, 500)]
    page = open_page(synthetic.profile([synthetic.process(1, "pool", threads)]))
    assert page.scope() == "630 s in 1000 threads" and len(page.all("*")) < 400
    notes = set(page.texts("#notes span"))
    assert {"Short markers left out of this page: 1",
            "This page keeps the order of samples to within: 1.3 ms"} < notes
    page.point_at(0.5, 1).perform()
    assert "◆ long" in page.one("#tooltip").text

    page.browser.execute_script("document.getElementById('tracks').scrollTop = 30000")
    WebDriverWait(page.browser, 20, 0.02).until(
        lambda _: "worker 1000" in page.texts(".track-name span"))
    page.one(".track-name", "worker 1000").click()
    assert page.texts(".frame") == ["all", "start", "rare"]
    page.one("#thread-filter").send_keys("worker 99")
    assert page.scope() == "6.93 s in 11 threads"


def test_firefox_profile(open_page):
    page = open_page(synthetic.firefox_profile())
    assert page.texts("#legend span") == ["1.30 s sampled", "400 ms idle"]


def test_a_build_leads_with_its_path_and_fits_in_lanes(open_page):
    page = open_page(synthetic.build_profile())
    assert page.one("#path-figures").text == "3.15 s, 100% explained"
    assert page.texts(".party span") == ["cc1, 40 in turn", "ld -o app"]
    assert page.texts(".party small")[0].startswith("slow.c 1.00 s")
    assert page.texts(".track-name") == ["Critical path", "make1", "cc1× 40", "ld -o app42"]
    page.one(".party", "cc1").click()
    assert page.scope() == "2.95 s in 40 threads, on the critical path"
    page.one("#reset").click()

    page.point_at(0.3, 2).click().perform()
    assert page.scope() == "1.00 s in cc1 slow.c (9)"
    page.one("#copy").click()
    assert page.browser.execute_script("return String(getSelection())").endswith("x" * 500)
    page.one("#thread-order option", "Longest").click()
    assert page.texts(".track-name span")[1:4] == ["make", "cc1 slow.c", "ld -o app"]
    assert page.scope() == "1.00 s in cc1 slow.c (9)"
    page.one("#thread-filter").send_keys("-DLONG")
    assert page.texts(".track-name span") == ["Critical path", "cc1 slow.c"]


def test_rows_and_counts_follow_the_range(open_page):
    page = open_page(synthetic.build_profile())
    page.one("#from").send_keys("1.2", Keys.TAB, "1.42", Keys.TAB)
    assert page.texts("#figures span")[::2] == ["220 ms wall", "4 processes"]
    assert page.texts(".track-name span")[1:] == ["make", "cc1 slow.c", "cc1 f8.c", "cc1 f9.c"]


def test_a_process_row_selects_all_its_threads(open_page):
    page = open_page(synthetic.server_profile())
    page.one(".track-name.main", "server").click()
    assert page.scope() == "1.50 s in 2 threads"


def test_a_filtered_page_keeps_true_names_and_times(open_page):
    page = open_page(synthetic.server_profile(), "-t", "worker*", "--from", "200ms")
    assert page.one("#filtered").text.startswith("Filtered: only some threads")
    assert page.texts(".track-name") == ["server100", "worker101"]
    page.point_at(0.25, 1).perform()
    assert re.match(r"worker \(101\) at (39[89]|40[012]) ms", page.one("#tooltip").text)


def test_a_finding_selects_only_its_own_process_in_a_merged_file(open_page, reader):
    first = reader.save(synthetic.server_profile(), "first.json")
    reader.output("merge", first, first, "-o", "merged.json")
    page = open_page("merged.json")
    page.all(".finding")[1].click()
    assert page.texts(".track-name[aria-pressed=true]") == ["indexer200.1"]


def test_a_marker_shows_its_own_stack_and_origin(open_page):
    content = synthetic.server_profile()
    main, worker = content["threads"][:2]
    cause = {"tid": 100, "time": 1, "stack": main["samples"]["stack"][0]}
    worker["markers"] = synthetic.table(
        [(main["markers"]["name"][0], 450, 550, 1, 0,
          {"type": "Note", "text": "resize", "cause": cause})],
        "name", "startTime", "endTime", "phase", "category", "data")
    page = open_page(content)
    page.point_at(0.5, 2).perform()
    assert page.texts("#tooltip div")[2:] == ["Its stack, from server (100): parse ← main ← server",
                                              "worker was running: hash ← work ← start ← server"]
    page.one("#marker-search").send_keys("RESIZE")
    assert page.one("#marker-count").text == "1 marker"
    page.one("summary").send_keys(Keys.ENTER)
    WebDriverWait(page.browser, 20, 0.02).until(lambda _: page.all("details button"))[0].click()
    assert page.scope() == "100 ms in worker (101), from 450 ms to 550 ms"


def test_search_shows_the_way_to_a_narrow_match(open_page):
    deep = ["main", *(f"level{n}" for n in range(60)), "needle"]
    page = open_page(synthetic.profile([synthetic.single(1, "app", [("main", 9000), (deep, 1)])]))
    page.one("#search").send_keys("needle")
    assert len(page.all(".frame.leads")) == 62 and len(page.all(".frame.match")) == 1
    page.one("#search").send_keys(Keys.ENTER)
    assert page.one(".frame.match").text == "needle"


def test_the_keyboard(open_page):
    page = open_page(synthetic.build_profile())
    page.one(".track-name").send_keys(Keys.DOWN)
    page.actions().send_keys(Keys.DOWN, *[Keys.RIGHT] * 8).perform()
    assert page.scope() == "1.00 s in cc1 slow.c (9)"
    page.one("#flame").send_keys(*[Keys.DOWN] * 5, Keys.RIGHT, Keys.ENTER)
    assert page.one("#tooltip").text.startswith("[starved]") and "pass9" not in page.texts(".frame")


def test_touch_and_tooltips_at_the_edge(open_page):
    page = open_page(synthetic.build_profile())
    canvas = page.one("#track-canvas")
    finger = ActionBuilder(page.browser, mouse=PointerInput("touch", "finger"), duration=0)
    finger.pointer_action.move_to(canvas, canvas.size["width"] // 2 - 5, 38).click()
    finger.perform()
    assert page.scope() == "200 ms in ld -o app (42)"
    assert page.one("#tooltip").text.startswith("ld -o app (42)")
    box = page.one("#tooltip").rect
    assert box["x"] + box["width"] <= page.browser.execute_script("return innerWidth")
    page.one("#thread-filter").send_keys("make")
    assert not page.one("#tooltip").is_displayed()


def test_memory_tracks_and_allocations(open_page, user, build):
    user.record(build("memory/grows.c"), options=["--memory"])
    report = user.report()
    page = open_page(user.directory / "profile.json.gz")
    assert {"Resident memory", "Live allocations"} < set(page.texts(".track-name span"))
    page.one("#modes button", "Live").click()
    assert float(page.scope().split()[0]) == pytest.approx(
        report["memory"]["live_bytes"] / 2 ** 20, rel=0.01)
    page.one(".track-name", "Resident memory").click()
    assert float(re.search(r"Up to (\S+) MiB", page.one("#tooltip").text)[1]) == pytest.approx(
        report["processes"][0]["peak_rss_bytes"] / 2 ** 20, rel=0.2)


def test_sums_that_do_not_add_up_are_stated(open_page, user, build):
    options = ["--memory", "--io"]
    summary = user.record(build("memory/regions.c"), "static", options=options).result.stderr
    texts = open_page(user.directory / "profile.json.gz").texts(".finding span")
    for words in ("is unexplained", "mapped into memory"):
        [text] = [text for text in texts if words in text]
        assert text in " ".join(summary.split())


def table_of(page, mode):
    """(name, figure) for the rows that are not set apart."""
    page.one("#modes button", mode).click()
    cells = page.texts("#hottest tr:not(.apart) td")
    return list(zip(cells[::3], cells[2::3]))


def assert_rows_are(shown, expected):
    """The page's rows are the largest of the (name, figure) pairs, to the digits that it gives."""
    units = {"µs": 1e-3, "ms": 1, "s": 1e3, "B": 1, "KiB": 2 ** 10, "MiB": 2 ** 20, "GiB": 2 ** 30}
    largest = sorted((pair for pair in expected if pair[1]), key=lambda pair: -pair[1])
    assert len(shown) == min(len(largest), 14)
    for (name, text), (_, figure_in_its_place) in zip(shown, largest):
        number, unit = text.lstrip("~").split()
        figure = pytest.approx(float(number) * units[unit], rel=0.006, abs=0.06)
        assert figure_in_its_place == figure and (name, figure) in largest


def assert_page_agrees(page, report):
    assert_rows_are(table_of(page, "Running"),
                    [(row["name"], row["running_self_ms"]) for row in report["functions"]
                     if row["name"] != "[Setae]"])
    assert_rows_are(table_of(page, "Waiting"), [
        (" ⋯ ".join(filter(None, [row["origin"], row["caller"]]))
         + (f" → {row['call']}" if row["call"] else ""), row["ms"]) for row in report["held_up"]])


def first_row(text, title):
    return re.search(rf"^{title}.*\n(?: +at end.*\n)?(.*)", text, re.M)[1]


def test_page_text_and_json_name_a_scripts_function(open_page, reader, user):
    user.record("/usr/bin/python3", script(user, "strings.py"))
    path = user.directory / "profile.json.gz"
    page, report = open_page(path), reader.report(path)
    assert table_of(page, "Running")[0][0] == "make_names"
    assert table_of(page, "Waiting")[0][0] == "rest → Event.wait"
    text = reader.output("report", path)
    assert "make_names" in first_row(text, "Running, by function")
    assert "rest → Event.wait" in first_row(text, "Waiting, by caller")
    assert_page_agrees(page, report)
    party = report["critical_path"]["parties"][0]
    assert page.texts(".party span")[0] == party["name"]
    assert re.findall(r"(\S+) ~?[\d.]+ m?s", page.texts(".party small")[0]) == [
        row["name"] for row in party["functions"]]

    page.one("#from").send_keys("0.05", Keys.TAB, "0.25", Keys.TAB)
    page.one(".track-name.nested").click()
    assert_page_agrees(page, reader.report(path, "--from", "50ms", "--to", "250ms",
                                           "-t", report["processes"][0]["pid"]))


def test_page_text_and_json_name_the_leaker(open_page, reader, user, build):
    user.record(build("memory/leaks.cc"), options=["--memory"])
    path = user.directory / "profile.json.gz"
    page, functions = open_page(path), reader.report(path)["memory"]["functions"]
    assert table_of(page, "Live")[0][0] == functions[0]["name"] == "remember()"
    assert "remember()" in first_row(reader.output("report", path), "Allocations")
    for mode, key in {"Allocated": "allocated", "Live": "live", "At peak": "peak"}.items():
        assert_rows_are(table_of(page, mode),
                        [(row["name"], row[f"own_{key}_bytes"]) for row in functions])


def test_the_page_leads_with_what_would_help(open_page):
    page = open_page(synthetic.build_profile())
    assert page.one(".card").get_attribute("id") == "advice"
    assert (page.texts(".gain b")[0], page.texts(".gain span")[0]) == ("1.00 s", "cc1 slow.c")


def test_rows_show_what_they_rest_on(open_page):
    page = open_page(synthetic.doubtful_profile())
    assert page.texts("#hottest td") == [
        "seen", "", "400 ms", "guessed", "starved, 75% estimated", "~400 ms",
        "seen", "starved", "200 ms", "rare", "few samples", "~30.0 ms",
        "nap → nanosleep", "blocked", "5.0 ms"]
    assert "Waiting time: 48.8% whole stacks, 51.2% estimated" in page.texts("#notes span")


def test_what_holds_nobody_up_comes_last(open_page):
    page = open_page(synthetic.profile([synthetic.process(1, "app", [
        synthetic.thread(1, "app", [("main", 900), ("main nap nanosleep [blocked]", 100)]),
        synthetic.thread(2, "pool", [("start next_task read [blocked]", 1000)])])]))
    assert page.texts("#hottest td:not(:last-child)") == [
        "main", "", "nap → nanosleep", "blocked", "next_task → read", "idle"]
