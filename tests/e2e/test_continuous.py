"""Segments, --keep, --save-on and --on-save."""

import http.server
import re
import signal
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from support import pq
from support.exports import pprof_functions
from support.running import ROOT, measurements
from support.waiting import wait_until


@pytest.fixture
def serving(build):
    return build("library/serving.c", library=True)


def record(setup, *words, **options):
    result = setup.run(setup.setae, "record", *words, **options)
    assert result.returncode == 0, result.stderr
    return result


def numbered(setup, pattern="profile.*.json.gz"):
    names = (path.name for path in setup.directory.glob(pattern))
    return sorted(names, key=lambda name: int(re.search(r"\.(\d+)\.", name)[1]))


def test_segments_tile_the_run_and_merge_into_the_same_threads(anyone, serving):
    result = record(anyone, "--every", "300ms", "--memory", "sh", "-c", f"{serving} 60; true")
    names = numbered(anyone)
    segments = [anyone.profile(name) for name in names]
    for before, after in zip(segments, segments[1:]):
        assert after.start == pytest.approx(before.end, abs=0.002)
    # The shell may be alone in the first segment and in the last.
    alive = [each for each in segments if any(t.name == "serving" for t in each.threads)]
    assert len(alive) >= 3
    for segment in alive[1:-1]:
        thread = segment.thread("serving")
        assert thread.time("main") > 0 and "Whole from" not in segment.facts
        assert thread.time() == pytest.approx(segment.end - segment.start, abs=0.01)

    assert anyone.run(anyone.setae, "merge", *reversed(names), "-o", "all.json").returncode == 0
    whole, report = anyone.profile("all.json"), anyone.report("all.json")
    assert [thread.name for thread in whole.threads] == ["sh", "serving"]
    thread = whole.thread("serving")
    assert thread.time() == pytest.approx(thread.lifetime, abs=0.1)
    cpu = measurements(result.stdout)["cpu"]
    assert thread.time(state="running") == pytest.approx(cpu, rel=0.2)
    assert len(thread.named_markers("request")) == 60
    [interval] = thread.named_markers("serving")
    assert interval.end - interval.start > 1200
    assert [p["exit_code"] for p in report["processes"]] == [0, 0]
    [kept] = [row for row in report["memory"]["functions"] if row["name"] == "keep_one"]
    assert kept["allocated_bytes"] == kept["live_bytes"] == kept["peak_bytes"] == 120 << 20
    if anyone.name == "root":
        with pq.load(whole.path) as judge:
            assert len(judge.threads()) == 2


def test_a_missing_segment_is_a_pause_and_a_repeated_one_an_error(denied):
    record(denied, "--every", "200ms", "sleep", "0.9")
    first, second, third = numbered(denied)[:3]
    assert denied.run(denied.setae, "merge", first, third, "-o", "all.json").returncode == 0
    [thread] = denied.profile("all.json").threads
    [pause], missing = thread.raw["pausedRanges"], denied.profile(second)
    assert pause["startTime"] == pytest.approx(missing.start, abs=0.01)
    assert pause["endTime"] == pytest.approx(missing.end, abs=0.01)
    assert "in none of the segments" in denied.run(denied.setae, "report", "all.json").stdout
    twice = denied.run(denied.setae, "merge", first, second, second, "-o", "all.json")
    assert twice.returncode == 1 and "segment 2 is in more than one" in twice.stderr


def test_keep_removes_only_its_own_files_and_names_reach_the_command_as_data(user):
    stem = "-a b;$(touch hacked)'"
    (user.directory / f"{stem}.99.json.gz").write_text("another recording's")
    result = record(user, "--every", "200ms", "--keep", "2", f"--output={stem}.json.gz",
                    "--on-save", 'test -s "$SETAE_FILE" && printf "%s\\n" "$SETAE_FILE" >>log'
                    '; echo said', "sleep", "1.1")
    told = (user.directory / "log").read_text().splitlines()
    assert told == [f"{user.directory}/{stem}.{n + 1}.json.gz" for n in range(len(told))]
    kept = numbered(user, "*.json.gz")
    assert len(told) >= 4
    assert kept == [f"{stem}.{n}.json.gz" for n in (len(told) - 1, len(told), 99)]
    assert result.stdout == "" and not (user.directory / "hacked").exists()
    assert [thread.name for thread in user.profile(kept[0]).threads] == ["sleep"]


def test_a_failing_command_loses_no_file_silently(denied):
    result = record(denied, "-q", "--every", "200ms", "--keep", "1", "--on-save", "exit 3",
                    "sleep", "0.5")
    assert re.search(r"--on-save failed for \S+/profile.1.json.gz: exit code 3", result.stderr)
    assert re.search(r"--keep removed \S+/profile.1.json.gz, for which --on-save", result.stderr)


def test_a_hanging_command_holds_up_nothing_but_the_exit(denied):
    with denied.start(denied.setae, "record", "--every", "200ms", "--keep", "2",
                      "--on-save", "sleep 20", "sleep", "1.3") as recorder:
        said = ""
        while "waiting for --on-save" not in said:
            said += (line := recorder.stderr.readline())
            assert line, said
        recorder.send_signal(signal.SIGTERM)
        said += recorder.stderr.read()
    assert recorder.returncode == 0 and "falling behind" in said
    first, *newest = numbered(denied)
    assert first == "profile.1.json.gz" and len(newest) == 2
    assert re.search(r"removed \S+/profile.2.json.gz, before --on-save got to it", said)
    assert re.search(r"interrupted for \S+/profile.1.json.gz", said)
    assert all(re.search(rf"not run for \S+/{name}", said) for name in newest)


@pytest.mark.parametrize("kind, event, cause", [
    ("busy", "stall:300ms", "was busy"),
    ("wait", "stall:300ms", "waited"),
    ("wait", "marker:request:300ms", "request went on"),
])
def test_two_slow_requests_are_one_save_with_their_past(denied, serving, kind, event, cause):
    with denied.start(denied.setae, "record", "--save-on", event, serving, 3000, kind) as recorder:
        wait_until(lambda: numbered(denied), "a save")
        recorder.terminate()
    assert numbered(denied) == ["profile.1.json.gz", "profile.2.json.gz"]
    saved = denied.profile("profile.1.json.gz")
    assert cause in saved.facts["Saved because"]
    assert saved.start == 0 and saved.time("slow_request") > 350
    assert len(saved.threads[0].named_markers("request")) > 20


@pytest.mark.parametrize("ending, kept", [("exit 0", 1), ("kill -USR1 $$", 2)])
def test_keep_prefers_an_incident_to_an_uneventful_end(denied, serving, ending, kept):
    script = f"{serving} 5; until [ -e told ]; do sleep 0.02; done; {ending}"
    denied.run(denied.setae, "record", "--last", "1s", "--save-on", "marker:serving:50ms", "--keep",
               "1", "--on-save", 'test -s "$SETAE_FILE" && echo >>told', "sh", "-c", script)
    assert numbered(denied) == [f"profile.{kept}.json.gz"]
    assert (denied.directory / "told").read_text() == "\n\n"


def test_idling_is_no_stall(denied, serving):
    with denied.start(denied.setae, "record", "--last", "1s", "--save-on", "stall:300ms",
                      serving, 60, "idle") as recorder:
        said = recorder.stderr.read()
    assert "because" not in said and numbered(denied) == ["profile.1.json.gz"]


def test_an_interval_that_never_ends_is_noticed(denied, serving):
    record(denied, "--last", "1s", "--save-on", "marker:serving:100ms", serving, 50)
    assert "serving went on" in denied.profile("profile.1.json.gz").facts["Saved because"]


def test_an_event_just_before_the_end_is_the_last_saves_reason(denied, serving):
    record(denied, "--save-on", "marker:serving:50ms", serving, 5)
    assert "serving" in denied.profile("profile.1.json.gz").facts["Saved because"]


def test_a_segment_says_what_the_buffer_dropped(denied, build):
    filling = build("library/filling.c", library=True)
    said = record(denied, "-q", "--every", "1h", "--buffer", "1M", "sh", "-c",
                  f'{filling} threads 100; "$0" ctl $PPID save', denied.setae).stderr
    [line] = [line for line in said.splitlines() if "no room" in line]
    assert "segment 1: The buffer had no room for the time before" in line
    assert denied.run(denied.setae, "merge", *numbered(denied), "-o", "all.json").returncode == 0
    assert [f["kind"] for f in denied.report("all.json")["findings"]].count("buffer-full") == 1


def test_a_journal_that_fills_the_disk_makes_way_for_the_segments(root, build):
    script = f"""
        "$0" record -q --every 1h -o disk/p.json.gz sh -c '
            {build("library/filling.c", library=True)} markers 200
            until grep -q "goes on in memory" said; do sleep 0.05; done
            "$0" ctl $PPID save; ls disk' "$0" 2>said"""
    result = root.run_with_small_disk("600k", script)
    assert result.returncode == 0, (root.directory / "said").read_text()
    assert result.stdout.split()[-2:] == ["p.0.json.gz.journal", "p.1.json.gz"]


def test_the_documented_line_uploads_to_a_server_with_pyroscopes_api(denied, serving, tmp_path):
    uploads = []

    class Ingest(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            address = urlsplit(self.path)
            query = {key: values[0] for key, values in parse_qs(address.query).items()}
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_valid = address.path == "/ingest" and {"name", "from", "until"} <= query.keys()
            if is_valid:
                uploads.append((query, body))
            self.send_response(200 if is_valid else 400)
            self.end_headers()

    page = (ROOT / "docs/continuous.md").read_text()
    [line] = re.findall(r"^setae record .*/ingest.*$", page, re.M)
    line = line.replace("setae", str(denied.setae), 1).replace("10s", "1s")
    with http.server.HTTPServer(("127.0.0.1", 0), Ingest) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        began = time.time()
        result = denied.run("sh", "-c", line.replace("./server", f"{serving} 60"),
                            env={"PYROSCOPE": f"http://127.0.0.1:{server.server_port}"})
        server.shutdown()
    assert result.returncode == 0 and "failed" not in result.stderr and len(uploads) >= 2
    assert int(uploads[0][0]["from"]) == pytest.approx(began, abs=2)
    cpu = 0
    for index, (query, body) in enumerate(uploads):
        assert query["format"] == "pprof" and query["name"] == "shop"
        assert index == 0 or query["from"] == uploads[index - 1][0]["until"]
        (tmp_path / "body").write_bytes(body)
        functions = pprof_functions(tmp_path / "body", "-sample_index=cpu")
        cpu += sum(own for own, _ in functions.values())
    assert cpu == pytest.approx(measurements(result.stdout)["cpu"], rel=0.2)


@pytest.mark.parametrize("words, message", [
    (["--every", "1ms"], "at least 100ms"),
    (["--every", "1s", "--last", "5s"], "cannot go with"),
    (["--every", "1s", "-o", "-"], "need a file name"),
    (["--keep", "0"], "not a number of files"),
    (["--save-on", "marker:1s"], "neither stall:TIME nor"),
    (["--save-on", "stall:soon"], "--save-on: "),
])
def test_bad_options_are_refused(reader, words, message):
    assert message in reader.refusal("record", *words, "true", status=125)
