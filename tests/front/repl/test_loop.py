import os
import signal
import sys
from functools import partial

import pexpect
import pytest

from decidelang.front.repl.loop import run_entry
from decidelang.front.shell import Terminal
from decidelang.topics.workbench import show

STALLING = """
import time, decidelang

@decidelang.rule
def stalling(train, costs):
    print("fitting now", flush=True)
    time.sleep(60)

@decidelang.hookimpl
def decidelang_rules():
    return [stalling]
"""
READY = "\x1b[?2004h"  # The prompt turns bracketed paste on each time that it starts to listen.


class Prompt:
    def __init__(self, folder, *arguments):
        environment = {
            **os.environ,
            **dict.fromkeys(("HOME", "XDG_STATE_HOME"), str(folder)),
            **{"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "NO_COLOR": "1"},
        }
        command = ["-m", "decidelang", "--no-plugins", *arguments]
        # A suite started in the background ignores Ctrl-C, and the prompt would inherit that.
        heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        self.child = pexpect.spawn(
            sys.executable, command, cwd=folder, env=environment, encoding="utf-8", timeout=40, preexec_fn=heed_ctrl_c
        )
        self.child.expect_exact(READY)

    def type(self, keys):
        """What is printed before the next prompt."""
        self.child.send(keys)
        self.child.expect_exact(READY)
        return self.child.before

    def leave(self, keys):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def start(tmp_path):
    started = []
    yield lambda *arguments: started.append(Prompt(tmp_path, *arguments)) or started[-1]
    for prompt in started:
        prompt.child.close(force=True)


def test_a_session_in_a_real_terminal(start, tmp_path):
    (tmp_path / "slow.py").write_text(STALLING)
    prompt = start("--plugin", "slow.py")
    prompt.type("\x1b[200~base_rate .1\ntest A B C sens .7 spec .7\x1b[201~\r")
    assert "0.784" in prompt.type("comb\t vo\t\r")  # .7^3 + 3 * .7^2 * .3
    assert "70%" in prompt.type("test D sens 70 spec .7\r")
    assert "4321" in prompt.type("sum(4000,\r321)\r")
    assert "never closed" in prompt.type("sum(1,\r\r")
    prompt.type("reset\x03")
    prompt.child.send("combine stalling\r")
    prompt.child.expect_exact("fitting now")
    assert "Cancelled" in prompt.type("\x03")
    assert "vote wins" in prompt.type("compare ttb\r")
    assert "Saved 5 statements" in prompt.type('save "study.dcs"\r')
    assert prompt.leave("q()\r") == 0

    prompt = start("-i", "study.dcs")
    assert "vote wins" in prompt.child.before
    prompt.child.expect_exact(">")
    prompt.child.send("\x124000")
    prompt.child.expect_exact("321")
    assert "4321" in prompt.type("\r\r")
    assert prompt.leave("\x04") == 0


def test_a_fault_of_our_own_keeps_the_session(capsys, monkeypatch):
    terminal = Terminal(installed_plugins=False)
    monkeypatch.setattr(show, "Result", lambda *given, **named: 1 / 0)
    run_entry(terminal, "x <- 42; show")
    run_entry(terminal, "x")
    printed = capsys.readouterr()
    assert "ZeroDivisionError" in printed.err
    assert "Traceback" not in printed.err
    assert printed.out == "42\n"
