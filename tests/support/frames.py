"""What a profile says about its frames, beyond their names."""

from collections import Counter, namedtuple
from urllib.parse import unquote

Frame = namedtuple("Frame", "function library file line inline_depth")


def path_of(name):
    return unquote(name.removeprefix("file://")) if name.startswith("file:///") else name


def frames(profile):
    shared, strings = profile.shared, profile.strings
    table, functions = shared["frameTable"], shared["funcTable"]
    found = []
    for row, function in enumerate(table["func"]):
        source, library = functions["source"][function], table["lib"][row]
        found.append(Frame(
            strings[functions["name"][function]],
            None if library < 0 else profile.raw["libs"][library]["name"],
            None if source is None else path_of(strings[shared["sources"]["filename"][source]]),
            table["line"][row], table["inlineDepth"][row]))
    return found


def frames_of(profile, function):
    found = [frame for frame in frames(profile) if frame.function == function]
    assert found, f"no frame of {function}"
    return found


def user_part(stack):
    """Without the kernel's frames and the leaf that gives the state."""
    ends = [i for i, name in enumerate(stack) if i and name[0] == "[" and name[-1] == "]"]
    return stack[:ends[0]] if ends else stack


def paths_to(profile, function, state=None):
    """Each way from main() to `function`. A stack that is not whole is given from its start."""
    paths = set()
    for thread in profile.threads:
        for sample in thread.samples:
            if function in sample.stack and state in (None, sample.state):
                stack = sample.stack[:sample.stack.index(function) + 1]
                is_whole = stack[0] != "[truncated]" and "main" in stack
                paths.add(stack[stack.index("main"):] if is_whole else stack)
    return paths


def assert_mostly_whole(threads, share, state="running", with_kernel=False):
    """Of the time in `state` that has a stack, at least `share` must reach its thread's root."""
    samples = [s for thread in threads for s in thread.samples
               if s.state == state and s.stack[0] != "[no stack]"
               and (with_kernel or "[kernel]" not in s.stack)]
    cut = Counter()
    for sample in samples:
        if sample.stack[0] == "[truncated]":
            cut[sample.stack[1:4]] += sample.weight
    total = sum(sample.weight for sample in samples)
    assert total > 0
    assert sum(cut.values()) <= (1 - share) * total, (total, cut.most_common(5))
