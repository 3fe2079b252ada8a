"""Ways to time a call, a command, and a function in a process of its own."""

import json
import os
import resource
import subprocess
import sys
import time


def best(call, repeats=3):
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def command(*arguments, repeats=3):
    line = [sys.executable, *map(str, arguments)]
    return best(lambda: subprocess.run(line, check=True, capture_output=True), repeats)


def apart(function, *arguments, **environment):
    """What the function returns in a new process, and that process's peak memory in MB."""
    script = (
        f"import json, {sys.modules[function.__module__].__spec__.name} as module\n"
        "from benchmarks.timing import peak_memory\n"
        f"print(json.dumps([module.{function.__name__}(*{arguments!r}), peak_memory()]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        check=True,
        stdout=subprocess.PIPE,
        env=os.environ | environment,
    )
    return json.loads(done.stdout)


def peak_memory():
    if sys.platform == "linux":  # There, getrusage also counts the parent's peak before the exec.
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def heading(*columns):
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
