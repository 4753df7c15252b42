import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from simulator._utils import errors
from simulator.runs.workers import KILLED, Workers
from tests.helpers import write
from tests.processes import PTSIM, hear_ctrl_c, wait_for


def test_a_job_that_always_kills_its_worker_fails_alone():
    jobs = [partial(pow, 2, n) for n in range(10)]
    jobs[0] = partial(os._exit, 0)
    outcomes = sorted(Workers(2).run(jobs))
    assert outcomes == [(0, None, KILLED), *((n, 2**n, "") for n in range(1, 10))]


def test_a_last_job_still_runs_on_a_worker_that_names_options_as_the_caller_would():
    job = partial(eval, "__import__('os').getpid(), option('as_of')", {"option": errors.option})
    with errors.as_flags():
        [(_, (process, named), _)] = Workers(2).run([job])
    assert process != os.getpid()
    assert named == "--as-of"


def test_workers_get_shared_data_and_the_callers_present_environment(monkeypatch):
    for colour in ("red", "green"):
        monkeypatch.setenv("COLOUR", colour)
        assert list(Workers(2).run([os.getenv], "COLOUR")) == [(0, colour, "")]


def test_workers_load_no_library_that_only_some_jobs_need():
    [(_, loaded, _)] = Workers(2).run([lambda: set(sys.modules)])
    assert "simulator.model.tournament" in loaded
    assert not loaded & {"torch", "matplotlib", "distributed"}


def test_a_command_can_start_the_workers_before_its_own_slow_imports():
    code = "import sys, simulator.runs.workers; print(*{'pandas', 'distributed'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_a_job_that_is_no_longer_wanted_is_stopped():
    with closing(Workers(2).run([partial(time.sleep, 3600), os.getpid])) as outcomes:
        next(outcomes)
        workers = multiprocessing.active_children()
    assert len(workers) == 2
    assert not any(worker.is_alive() for worker in workers)


def test_a_script_without_a_main_guard_is_told_so():
    write("study.py", "from simulator.runs.workers import Workers\nlist(Workers(2).run([int]))")
    done = subprocess.run([sys.executable, "study.py"], capture_output=True, text=True, timeout=120)
    assert "A worker could not start. In a script, call ptsim under" in done.stderr.splitlines()[-1]


def test_workers_start_without_a_fork_server():
    long_path = Path("a" * 120).resolve()
    long_path.mkdir()
    code = "from simulator.runs.workers import Workers; print(*Workers(2).run([int]))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(long_path)})
    assert printed.strip() == b"(0, 0, '')"


def test_workers_end_when_their_command_is_killed():
    code = "from simulator.runs.workers import Workers; import time\n"
    code += "list(Workers(2).run([lambda: (print(flush=True), time.sleep(3600))]))"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
        # The pipe closes only when every worker has gone.
        process.communicate(timeout=120)


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_ctrl_c_stops_every_worker_quietly(moment):
    write("s.yaml", "scenario: quickstart\nreplicates: 500\ngrid: {questions.count: [5, 6]}")
    command = [*PTSIM, "sweep", "s.yaml", "--workers", "2", "--out", "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=hear_ctrl_c) as process:
        children = psutil.Process(process.pid).children
        wait_for(lambda: len(children()) > 1 if moment == "starting" else list(Path("out").glob("runs/*.json")))
        os.killpg(process.pid, signal.SIGINT)
        # The pipe closes only when every worker has gone.
        assert process.communicate(timeout=120)[1] == b""
    assert process.returncode == 130
