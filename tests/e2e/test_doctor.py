"""`setae doctor` must foretell what `setae record` then does."""

from resource import RLIMIT_MEMLOCK, setrlimit


def rows(setup, **options):
    result = setup.run(setup.setae, "doctor", **options)
    assert (result.returncode, result.stderr) == (0, "")
    table, _, advice = result.stdout.partition("\n\n")
    return {line[:15].strip(): line[16:] for line in table.splitlines()}, advice


def test_the_engine_it_names_is_the_one_that_records(anyone):
    table, advice = rows(anyone)
    recording = anyone.record("true")
    assert table["Engine"].split(",")[0] == recording.profile.facts["Engine"]
    assert {"Perf events", "Seccomp", "Yama", "Tick rate", "Locked memory"} <= table.keys()
    if not anyone.has_perf:
        assert "seccomp" in table["Perf events"] and "perf_event_open" in advice
        assert f"at {table['Tick rate'].split()[0]} Hz" in recording.result.stderr


def test_a_low_locked_memory_limit_gets_its_remedy(user):
    table, advice = rows(user, preexec_fn=lambda: setrlimit(RLIMIT_MEMLOCK, (65536, 65536)))
    assert table["Locked memory"].startswith("64.0") and "ulimit -l" in advice


def test_root_without_its_rights_is_not_told_to_become_root(root):
    result = root.run("setpriv", "--bounding-set=-all", "--inh-caps=-all", root.setae, "doctor")
    assert result.returncode == 0 and "as root" not in result.stdout and "sudo" not in result.stdout
    assert "in user mode only" not in result.stdout or "--cap-add PERFMON" in result.stdout
