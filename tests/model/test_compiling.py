"""Compiling once, and keeping the result."""

import os
import subprocess
import sys
from pathlib import Path

from tests.helpers import ROOT, write

LOOP = """from simulator._utils.compiling import Compiled, rule

@rule
def square(x):
    return x * x

@Compiled
def sum_of_squares(count):
    total = 0
    for x in range(count):
        total += square(x)
    return total
"""


def start(**variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(ROOT), **variables}
    command = [sys.executable, "-c", "import loop; print(loop.sum_of_squares(4))"]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def test_of_two_processes_that_start_together_only_one_compiles():
    write("loop.py", LOOP)
    quiet, compiling = sorted(process.communicate()[0] for process in [start(), start()])
    assert quiet == "14\n"
    assert compiling.startswith("Compiling the model") and compiling.endswith("will reuse it.\n14\n")


def test_it_runs_with_nowhere_to_write_and_says_what_would_help():
    write("loop.py", LOOP)
    # Files where the folders would have to be stop even the superuser.
    no_folder = str(Path(write("__pycache__", "")).resolve())
    printed = start(HOME=no_folder, XDG_CACHE_HOME=no_folder).communicate()[0]
    assert "NUMBA_CACHE_DIR" in printed and printed.endswith("\n14\n")
