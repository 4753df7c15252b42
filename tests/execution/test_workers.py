import os
import signal
import subprocess
from functools import partial
from pathlib import Path

import psutil
import pytest

from simulator import spelling
from simulator.execution.workers import KILLED, Workers
from tests.helpers import write
from tests.processes import PTSIM, hear_ctrl_c, wait_for


@pytest.mark.slow
def test_a_job_that_always_kills_its_worker_fails_alone():
    jobs = [partial(pow, 2, n) for n in range(10)]
    jobs[0] = partial(os._exit, 0)
    outcomes = sorted(Workers(2).run(jobs))
    assert outcomes == [(0, None, KILLED), *((n, 2**n, "") for n in range(1, 10))]


def test_a_last_job_still_runs_on_a_worker_that_spells_for_the_caller_and_leaves_port_8787():
    job = partial(eval, "__import__('os').getpid(), option('as_of')", {"option": spelling.option})
    with spelling.as_flags():
        for _, (process, spelled), _ in Workers(2).run([job]):
            sockets = psutil.Process().net_connections()
            listening = [socket.laddr for socket in sockets if socket.status == psutil.CONN_LISTEN]
            assert process != os.getpid()
            assert spelled == "--as-of"
    assert {address.ip for address in listening} == {"127.0.0.1"}
    assert 8787 not in {address.port for address in listening}


@pytest.mark.parametrize("moment", ["starting", "working"])
@pytest.mark.slow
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
