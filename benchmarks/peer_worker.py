"""Time one job of a peer, in that peer's own environment. `harness.IsolatedPeer` starts this script.

python peer_worker.py PACKAGE JOB_PATH RESULT_PATH
"""

import pickle
import sys
from importlib import import_module
from pathlib import Path

from harness import time_call

if __name__ == "__main__":
    package, job_path, result_path = sys.argv[1:]
    function_name, arguments = pickle.loads(Path(job_path).read_bytes())
    prepare_call = getattr(import_module(f"peers.run_{package}"), function_name)
    Path(result_path).write_bytes(pickle.dumps(time_call(prepare_call(*arguments))))
