"""Profiles whose every figure is known, written without any of Setae's code."""

import json
from collections import defaultdict

START_TIME = 1_700_000_000_000
CATEGORIES = [{"name": name, "color": color, "subcategories": ["Other"]} for name, color in [
    ("Other", "grey"), ("Idle", "transparent"), ("Program", "yellow"), ("Library", "blue"),
    ("Starved", "red")]]
CATEGORIES[-1]["subcategories"].append("Estimated")
# In a stack: the leaf [starved], under a stack that nobody saw.
GUESS = "[starved]?"
UNITS = {"time": "ms", "eventDelay": "ms", "threadCPUDelta": "ns"}
LIBC_FUNCTIONS = {"nanosleep", "read", "memcpy", "futex_wait", "pthread_mutex_lock",
                  "pthread_cond_wait"}
# In a stack: a function of a script, and one of each of two further libraries.
SCRIPTS, LIBRARIES = ("py:", "<module "), ["vm:", "uv:"]
BINARIES = ["app", "libc.so.6", "libvm.so", "libuv.so"]

# Whatever these would do to a terminal, a page, XML or a folded line, they must not.
AWKWARD_NAMES = [
    "\x1b]0;title\x07\x1b[31mred", "</script><script>document.title='ran'</script>",
    "<img src=x onerror=\"document.title='ran'\">", "<!--<script>", "a;b 12\nc 34",
    "]]>&amp;\uffff", "\u202egnp.exe", "日本語"]


def thread(tid, name, rows, start=0, markers=(), wakes=()):
    """
    `rows` are (stack, milliseconds), in turn; a stack is a list, or names joined by spaces.
    `wakes` are (start, end, kind, the waker's tid or None, object or None), in turn.
    """
    rows = [(stack.split() if isinstance(stack, str) else stack, ms) for stack, ms in rows]
    return {"tid": tid, "name": name, "rows": rows, "start": start, "markers": markers,
            "wakes": wakes, "end": start + sum(ms for _, ms in rows)}


def process(pid, name, threads, **facts):
    """`facts` are keys of meta.setae.processes, such as ppid or exitCode."""
    return {"pid": pid, "name": name, "threads": threads, "facts": facts}


def single(pid, name, rows, start=0, wakes=(), **facts):
    return process(pid, name, [thread(pid, name, rows, start, wakes=wakes)], **facts)


def table(rows, *keys):
    return {**{key: [row[i] for row in rows] for i, key in enumerate(keys)}, "length": len(rows)}


class Numbering(dict):
    def __missing__(self, key):
        return self.setdefault(key, len(self))


def _shared_tables(strings, functions, stacks, source, categories):
    """A script's function is written as "Python|app.py|main"."""
    files = Numbering()

    def library(name):
        if name[:3] in LIBRARIES:
            return 2 + LIBRARIES.index(name[:3])
        return -1 if name.startswith("[") or language(name) else int(name in LIBC_FUNCTIONS)

    def language(name):
        return "Python" if name.startswith(SCRIPTS) else name.count("|") == 2 and name.split("|")[0]

    def category(name):
        if name == "[Setae]" or language(name):
            return categories[language(name) or "Profiler"]
        return {"[blocked]": 1, "[starved]": 4, GUESS: 4}.get(name, [2, 3, 3, 3, 0][library(name)])

    def function(name):
        if name.count("|") == 2:
            _, file, name = name.split("|")
            return strings[name], -1, files[file]
        return (strings["[starved]" if name == GUESS else name], library(name),
                files[str(source)] if source and library(name) == 0 else None)

    return {
        "stackTable": table([(frame, 0 if parent is None else row - parent)
                             for (parent, frame), row in stacks.items()], "frame", "prefixOffset"),
        "frameTable": table([(row, category(name), int(name == GUESS))
                             for name, row in functions.items()],
                            "func", "category", "subcategory"),
        "funcTable": table([function(name) for name in functions], "name", "resource", "source"),
        "resourceTable": table([(strings[name], 1) for name in BINARIES], "name", "type"),
        "nativeSymbols": table([], "name"),
        "sources": table([(strings[file],) for file in files], "filename"),
        "stringArray": list(strings),
    }


def _wake_table(wakes):
    kinds, objects, rows, reached = Numbering(), Numbering(), [], 0
    for start, end, kind, waker, name in wakes:
        rows.append((1000 * (start - reached), 1000 * (end - start), 0, waker, kinds[kind],
                     name and objects[name]))
        reached = end
    return {**table(rows, "gap", "duration", "delay", "waker", "kind", "object"),
            "kinds": list(kinds), "objects": list(objects)}


def profile(processes, findings=(), source=None, start_time=START_TIME, **own_meta):
    """The processed format, with only the keys that Setae reads."""
    strings, functions, stacks = Numbering(), Numbering(), Numbering()
    threads = []
    for owner in processes:
        for entry in owner["threads"]:
            samples, time = [], entry["start"]
            for names, ms in entry["rows"]:
                stack = None
                for name in names:
                    stack = stacks[stack, functions[name]]
                samples.append((stack, time, ms))
                time += ms
            markers = [(strings[name], start, end, int(end is not None), 0,
                        {"type": "Note", "text": name}) for name, start, end in entry["markers"]]
            threads.append({
                "name": entry["name"], "tid": entry["tid"], "pid": str(owner["pid"]),
                "setae": {"id": entry["tid"], "wakes": _wake_table(entry["wakes"])},
                "processName": owner["name"], "isMainThread": entry is owner["threads"][0],
                "registerTime": entry["start"], "unregisterTime": entry["end"],
                "processShutdownTime": max(t["end"] for t in owner["threads"]),
                "samples": {**table(samples, "stack", "time", "weight"),
                            "weightType": "tracing-ms"},
                "markers": table(markers, "name", "startTime", "endTime", "phase", "category",
                                 "data")})
    categories = Numbering((each["name"], i) for i, each in enumerate(CATEGORIES))
    shared = _shared_tables(strings, functions, stacks, source, categories)
    added = [{**CATEGORIES[0], "name": name} for name in list(categories)[len(CATEGORIES):]]
    meta = {
        "version": 34, "preprocessedProfileVersion": 70, "interval": 1, "startTime": start_time,
        "profilingStartTime": 0, "profilingEndTime": max(t["unregisterTime"] for t in threads),
        "arguments": processes[0]["name"], "categories": CATEGORIES + added,
        "markerSchema": [{"name": "Note", "display": ["marker-chart", "timeline-overview"],
                          "fields": [{"key": "text", "label": "Text", "format": "string"}]}],
        "setae": {"version": 1, "hasStates": True, "engine": "perf", "findings": list(findings),
                  "processes": [{"id": str(p["pid"]), "start": p["threads"][0]["start"],
                                 **p["facts"]} for p in processes], **own_meta}}
    return {"meta": meta, "libs": [{"name": name} for name in BINARIES], "threads": threads,
            "shared": shared}


def save(path, content):
    path.write_text(json.dumps(content))
    return path


def server_processes():
    """One second of a server with a worker thread, and a child that is starved and then killed."""
    main = thread(100, "server", [
        ("main parse", 200), ("main parse memcpy", 100), ("main rest nanosleep [blocked]", 400),
        ("main walk walk walk", 250), ("main flush read [kernel]", 50)],
        markers=[("request", 5 * n, 6 * n) for n in range(1, 101)] + [("tick", 700, None)])
    worker = thread(101, "worker", [
        ("start work pthread_mutex_lock futex_wait [blocked]", 300), ("start work hash", 200)], 100)
    return [process(100, "server", [main, worker], ppid=1, nice=0, exitCode=0),
            single(200, "indexer", [("main index", 100), ("main index [starved]", 500)], 300,
                   ppid=100, nice=19, exitSignal=9)]


def server_profile(**options):
    finding = {"kind": "starved", "pid": 200, "tid": 200, "ms": 500,
               "text": "indexer (200) wanted a CPU for 500 ms of 600 ms."}
    return profile(server_processes(), [finding], **options)


def awkward_profile():
    """Each of AWKWARD_NAMES wherever a profiled program can put text."""
    processes = [process(pid, name, [thread(pid, name, [([name, name + "2"], 100)],
                                            markers=[(name, 10, 20)])], command=name)
                 for pid, name in enumerate(AWKWARD_NAMES, 1)]
    findings = [{"kind": name, "pid": 1, "tid": 1, "ms": 1, "text": name} for name in AWKWARD_NAMES]
    facts = [{"section": name, "label": name, "value": name} for name in AWKWARD_NAMES]
    content = profile(processes, findings, facts=facts, engine=AWKWARD_NAMES[0])
    content["meta"]["arguments"] = "</title>" + " ".join(AWKWARD_NAMES)
    return content


def self_and_total(stacks):
    """{name: (self, total)} from (names, milliseconds) pairs. Recursion counts once."""
    times = defaultdict(lambda: [0, 0])
    for names, ms in stacks:
        times[names[-1]][0] += ms
        for name in set(names):
            times[name][1] += ms
    return {name: tuple(pair) for name, pair in times.items()}


def gecko_table(rows, *keys):
    return {"schema": {key: position for position, key in enumerate(keys)}, "data": rows}


def firefox_thread(pid, tid, name, process_name, samples, markers=()):
    """`samples` are (locations, time, nanoseconds of CPU since the sample before)."""
    strings, frames, stacks = Numbering(), Numbering(), Numbering()
    rows = []
    for locations, time, cpu in samples:
        stack = None
        for location in locations:
            stack = stacks[stack, frames[location]]
        rows.append([stack, time, 0, cpu])
    frame_rows = [[strings[location], False, 0, None, None, None, int(location == "Wait"), 0]
                  for location in frames]
    marker_rows = [[strings[marker], *rest, 0] for marker, *rest in markers]
    return {
        "name": name, "processName": process_name, "processType": "default", "pid": pid, "tid": tid,
        "registerTime": 0, "unregisterTime": None, "stringTable": list(strings),
        "frameTable": gecko_table(frame_rows, "location", "relevantForJS", "innerWindowID",
                                  "implementation", "line", "column", "category", "subcategory"),
        "stackTable": gecko_table([list(row) for row in stacks], "prefix", "frame"),
        "samples": gecko_table(rows, "stack", "time", "eventDelay", "threadCPUDelta"),
        "markers": gecko_table(marker_rows, "name", "startTime", "endTime", "phase", "category",
                               "data")}


def firefox_profile(version=34, libs=(), leaf="0x7f0000001234"):
    """
    As Firefox writes it: two processes with clocks of their own, a sample every 4 ms, and in the
    child a gap from 96 ms to 596 ms of its own time, across which it used 480 ms of CPU.
    """
    def owner(start, threads, children=()):
        meta = {"version": version, "interval": 4, "startTime": START_TIME + start,
                "shutdownTime": 1000 - start, "categories": CATEGORIES, "markerSchema": [],
                "sampleUnits": UNITS, "stackwalk": 1, "product": "Firefox"}
        return {"meta": meta, "libs": list(libs), "threads": threads, "pausedRanges": [],
                "sources": gecko_table([], "id", "filename", "startLine", "startColumn",
                                       "sourceMapURL"),
                "processes": list(children)}

    script = ["(root)", "fib (https://example.org/fib.js:3:14)"]
    child = firefox_thread(20, 20, "GeckoMain", "Web Content", [
        (script, time, 480e6 if time == 596 else 4e6)
        for time in [*range(0, 100, 4), *range(596, 796, 4)]])
    main = firefox_thread(10, 10, "GeckoMain", "Parent Process",
                          [(["(root)", leaf], time, 4e6) for time in range(0, 1000, 4)],
                          [("Paint", 10, None, 2), ("Paint", None, 40, 3)])
    idle = firefox_thread(10, 11, "Compositor", "Parent Process",
                          [(["(root)", "Wait"], time, 0) for time in range(0, 400, 4)])
    return owner(0, [main, idle], [owner(200, [child])])


def build_profile():
    """make runs 40 compilers in turn, of which the eighth is slow, and then the linker."""
    jobs = [("cc1", f"cc1 -I. -include pre.c src/f{n}.c -o f{n}.s", 50) for n in range(40)]
    jobs[7] = ("cc1", "cc1 -O2 src/slow.c -DLONG=" + "x" * 500, 1000)
    jobs.append(("ld", "ld -o bin/app f0.o f1.o", 200))
    start_up = "_start __libc_start_main "
    children, wakes, time = [], [], 0
    for pid, (name, command, ms) in enumerate(jobs, 2):
        rows = [(start_up + f"main pass{pid}", ms * 0.8), (start_up + "main [starved]", ms * 0.2)]
        children.append(single(pid, name, rows, time, [(time, time, "start", 1, None)],
                               ppid=1, exitCode=0, command=command))
        wakes.append((time, time + ms, "exit", pid, None))
        time += ms
    make = single(1, "make", [("main reap read [blocked]", time)], 0, wakes, command="make")
    return profile([make, *children])


def doubtful_profile():
    """Sampled every 4 ms. Of the starved time in `guessed`, three quarters are estimates."""
    rows = [("main seen", 400), ("main seen [starved]", 190), (f"main seen {GUESS}", 10),
            ("main guessed [starved]", 100), (f"main guessed {GUESS}", 300), ("main rare", 30),
            ("main nap nanosleep [blocked]", 5)]
    return profile([single(1, "app", rows)], version=3, samplePeriod=4)
