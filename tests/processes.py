"""For tests that need a process of their own."""

import os
import subprocess
import sys
import time

PTSIM = [sys.executable, "-m", "simulator"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run_ptsim(command, **environment):
    """The exit code and all that was printed, as bytes."""
    done = subprocess.run([*PTSIM, *command.split()], capture_output=True, env=os.environ | environment, timeout=300)
    return done.returncode, done.stdout + done.stderr
