"""Search real builds of llama.cpp ten times, and count how often the boundary is right.

usage: search.py FOLDER BUILD...

Each BUILD is installed in FOLDER/llama.cpp-BUILD.
"""

import shlex
import statistics
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from cli import harness as cli
from real import harness as real

RUNS = 10
RIGHT_AT_LEAST = 9
BOUNDARY = {"before": "7880", "after": "8224", "direction": "fixed", "between": []}
OPTIONS = f"--host {cli.LOOPBACK} --port {{port}} -c 8192 -np 1 -t 1 --temp 1 --offline --jinja"
TIMEOUT_S = 1800


def search(servers, builds, model, seed):
    program = shlex.quote(f"{servers}/llama.cpp-{{version}}/bin/llama-server")
    command = [cli.QWENDIAG, "bisect", real.REQUEST, "--versions", ",".join(builds), "--json"]
    command += ["--seed", seed, "--server", f"{program} -m {model.name} {OPTIONS}"]
    env = {**cli.inherited_environment(), "HOME": str(model.parent)}
    with closing(cli.Process(command, env=env, cwd=model.parent)) as process:
        return process.wait(expect=(0, 1, 4), timeout=TIMEOUT_S).json()


def starts(result):
    return result["restarts"] + 1


def describe(result):
    found = result.get("boundary")
    answer = "{direction} between {before} and {after}".format(**found) if found else "no boundary"
    return (
        f"{answer} ({result['verdict']}); {result['trials']} trials, {starts(result)} starts, "
        f"{result['seconds']:.0f} s"
    )


def print_rates(results, builds):
    entries = [entry for result in results for entry in result["configurations"]]
    for build in builds:
        played = [entry for entry in entries if entry["name"] == build]
        failed, trials = (sum(entry[key] for entry in played) for key in ("failed", "trials"))
        modes = sorted({mode for entry in played for mode in entry["modes"]} - {"ok"})
        print(f"{build}: {failed}/{trials} failed", *modes)


def main(servers, *builds):
    results = []
    with tempfile.TemporaryDirectory(prefix="qwendiag-versions-") as folder:
        model = real.build_puppet("healthy-call", folder)
        for seed in range(1, RUNS + 1):
            results.append(search(Path(servers).resolve(), builds, model, seed))
            print(f"seed {seed}: {describe(results[-1])}", flush=True)
    print_rates(results, builds)
    right = sum(result.get("boundary") == BOUNDARY for result in results)
    print(
        f"{right} of {RUNS} right; the medians are "
        f"{statistics.median(result['trials'] for result in results):g} trials, "
        f"{statistics.median(map(starts, results)):g} starts and "
        f"{statistics.median(result['seconds'] for result in results):.0f} s"
    )
    return right < RIGHT_AT_LEAST


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
