"""Time paronym and its peers on the same task in one run, and check that their results agree."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MIN_SLOW_CALL_SECONDS = 5  # A slower call is timed once,
MAX_COMPILE_SECONDS = 12  # or twice if its first time is below this, and so could be numba compilation.
PEER_ENVIRONMENTS = Path(__file__).parents[1] / ".venv" / "peers"  # `make bench` creates one for each isolated peer.


@dataclass
class Timing:
    task_name: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""

    def format_cells(self) -> dict[str, str]:
        return {
            "Task": self.task_name,
            "paronym, s": f"{self.seconds:.3g}",
            "Peer": self.peer,
            "Peer, s": f"{self.peer_seconds:.3g}" if self.peer_seconds else "",
            "Ratio": f"{self.peer_seconds / self.seconds:.1f}x" if self.peer_seconds else "",
            "Notes": self.note,
        }


def time_call(call: Callable[[], Any], max_runs: int = 3) -> tuple[float, Any]:
    """Return the minimum wall time of up to `max_runs` calls, and the result. The minimum excludes warm-up."""
    times = []
    while len(times) < max_runs and (
        min(times, default=0) < MIN_SLOW_CALL_SECONDS or (len(times) == 1 and times[0] < MAX_COMPILE_SECONDS)
    ):
        result = None  # Freed before the clock starts.
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


class PeerUnavailableError(Exception):
    """An isolated peer is not installed, or its process failed."""


@dataclass
class IsolatedPeer:
    """A job for a package with no Python 3.15 build. `function_name` is in peers/run_PACKAGE.py.

    The arguments and the result cross environments by pickle, so they hold only built-in types and NumPy arrays.
    """

    package: str
    function_name: str
    arguments: tuple[Any, ...]

    def time_job(self) -> tuple[float, Any]:
        """Return the result of `time_call` in the peer's process, which excludes start-up and data transfer."""
        environment = PEER_ENVIRONMENTS / self.package
        if not (environment / "installed").exists():
            raise PeerUnavailableError("not installed")
        with tempfile.TemporaryDirectory() as directory:
            job_path, result_path = Path(directory, "job"), Path(directory, "result")
            job_path.write_bytes(pickle.dumps((self.function_name, self.arguments)))
            worker = Path(__file__).with_name("peer_worker.py")
            command = [environment / "bin" / "python", worker, self.package, job_path, result_path]
            exit_code = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
            if exit_code:
                raise PeerUnavailableError(
                    signal.Signals(-exit_code).name if exit_code < 0 else f"exit code {exit_code}"
                )
            return pickle.loads(result_path.read_bytes())


def report_missing_peers(task_name: str, seconds: float, errors: dict[str, PeerUnavailableError]) -> Timing:
    """Report that no peer could run. This goes in the Peer column, since the headline table has no notes."""
    return Timing(task_name, seconds, f"{', '.join(errors)} could not run", note="; ".join(map(str, errors.values())))


def compare_with_peers(
    task_name: str,
    run_paronym: Callable[[], Any],
    peers: dict[str, Callable[[], Any] | IsolatedPeer],
    check_results: Callable[[Any, dict[str, Any]], str],
) -> Timing:
    """Time paronym against the fastest available peer. `check_results` asserts agreement and returns a note."""
    seconds, paronym_result = time_call(run_paronym)
    results, errors = {}, {}
    for name, peer in peers.items():
        try:
            results[name] = peer.time_job() if isinstance(peer, IsolatedPeer) else time_call(peer)
        except PeerUnavailableError as error:
            errors[name] = error
    if not results:
        return report_missing_peers(task_name, seconds, errors)
    notes = [check_results(paronym_result, {name: result for name, (_, result) in results.items()})]
    notes += [f"{name} could not run: {error}" for name, error in errors.items()]
    fastest = min(results, key=lambda name: results[name][0])
    return Timing(task_name, seconds, fastest, results[fastest][0], "; ".join(notes))


def run_in_subprocess(script: str, **environment: str) -> tuple[float, float, str]:
    """Return the wall time of `script` in seconds, its peak memory in GB, and its standard output."""
    start = time.perf_counter()
    # VmHWM is this process's peak RSS; getrusage would report the parent's peak if that was higher.
    print_peak_memory = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    command = [sys.executable, "-c", textwrap.dedent(script) + print_peak_memory]
    *output_lines, kilobytes = subprocess.check_output(command, text=True, env=os.environ | environment).splitlines()
    return time.perf_counter() - start, int(kilobytes) * 1024 / 1e9, " ".join(output_lines)
