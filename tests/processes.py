"""For tests that need a process of their own."""

import os
import signal
import subprocess
import sys
import time

PTSIM = [sys.executable, "-m", "simulator"]


def hear_ctrl_c():
    """A child inherits an ignored Ctrl-C from a test run in the background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run_ptsim(command, **environment):
    """The exit code and all that was printed, as bytes."""
    done = subprocess.run([*PTSIM, *command.split()], capture_output=True, env=os.environ | environment, timeout=300)
    return done.returncode, done.stdout + done.stderr
