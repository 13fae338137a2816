"""A recorded command in a real terminal."""

import shlex

import pytest

from support.waiting import wait_until


class Terminal:
    def __init__(self, setup):
        self.setup = setup
        self.tmux("new-session", "-d", "-x", 100, "-y", 40, "env PS1='$ ' sh")

    def tmux(self, *words):
        result = self.setup.run("tmux", "-S", "tmux.socket", "-f", "/dev/null", *words,
                                env={"SHELL": "/bin/sh"})
        assert result.returncode == 0, result.stderr
        return result.stdout

    def type(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, text):
        return wait_until(lambda: text in (screen := self.tmux("capture-pane", "-p")) and screen,
                          f"{text!r} on the screen")


@pytest.fixture
def terminal(user):
    terminal = Terminal(user)
    yield terminal
    terminal.tmux("kill-server")


def record_line(setup, script):
    return shlex.join([str(setup.setae), "record", "sh", "-c", script])


def test_the_command_reads_the_terminal_beside_a_status_line(user, terminal):
    terminal.type(record_line(user, 'printf "Name%s " :; read name; echo "got <$name>"'), "Enter")
    screen = terminal.wait_for("of history")
    assert "of history" in screen.splitlines()[39]
    terminal.type("Ada", "Enter")
    screen = terminal.wait_for("setae view")
    assert "Name: Ada\ngot <Ada>" in screen
    assert "of history" not in screen


def test_a_command_that_suspends_itself_gives_the_shell_back(user, terminal):
    terminal.type(record_line(user, "kill -TSTP $$; echo re''sumed"), "Enter")
    terminal.wait_for("Stopped")
    terminal.type("fg", "Enter")
    assert "resumed" in terminal.wait_for("setae view")


def test_ctrl_c_reaches_the_command_once_and_saves(user, terminal):
    script = "trap 'echo caught$((n+=1))' INT; echo st''arted; sleep 100; sleep 0.2"
    terminal.type(record_line(user, script), "Enter")
    terminal.wait_for("of history")
    terminal.type("C-c")
    screen = terminal.wait_for("setae view")
    assert "caught1" in screen and "caught2" not in screen
    exits = [marker for t in user.profile().threads for marker in t.named_markers("Exit")]
    assert [marker.data.get("signal") for marker in exits].count(2) == 1
