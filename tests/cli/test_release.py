"""What a release offered, every later one offers: commands, options, names, keys and exit statuses.

Each file in tests/data/releases is the interface of one release. Never rewrite one. To add one:

    RECORD=tests/data/releases/VERSION.json make test TESTS=tests/cli/test_release.py

RECORD_FROM names that release's source folder, if it is another than this one.
"""

import json
import os
import re
import shutil
from pathlib import Path

import harness

RELEASES = harness.ROOT / "tests/data/releases"
NO_THINKING = "--set chat_template_kwargs.enable_thinking=false"
LAUNCH = "vllm serve Qwen/Qwen3.5-27B --kv-cache-dtype fp8 --speculative-config " + (
    """'{"method": "mtp", "num_speculative_tokens": 3}'"""
)
ASK = {"model": "simulated-qwen", "messages": [{"role": "user", "content": "Say hello."}]}

# In order, since some read what others store. Capitals stand for what survey() sets up.
CALLS = (
    "list scenarios",
    "list flags",
    "list modes",
    "explain loop",
    "explain no-such-mode",
    "run smoke --url STALLS -n 3 --out failing",
    f"run smoke --demo -n 3 {NO_THINKING} --out passing --save-baseline baseline.json",
    f"run smoke --demo {NO_THINKING} --max-fail-rate 30%",
    f"run smoke --demo {NO_THINKING} --max-fail-rate 10% --budget 1ktok",
    "run smoke --url STALLS --max-fail-rate 30%",
    "run smoke --url STALLS -n 2 --nudge",
    "run smoke --url HEALTHY -n 2 --vary temperature=0.5,1",
    "run smoke --demo --dry-run",
    "run smoke --url DEAD",
    "run no-such-scenario --demo",
    "bisect --demo --seed 1 --out search",
    "bisect --dry-run --flags spec,thinking --server @launch.sh",
    "report failing",
    "report failing passing",
    "report search",
    "report stored/watch",
    "classify failing",
    "classify CAPTURES/llama.cpp/healthy-call.sse",
    "why failing --url STALLS",
    "why chess --demo --seed 1",
    "shrink ask.json --url STALLS -o small.json",
    "doctor --server @launch.sh",
    "doctor --log server.log",
    "doctor --url HEALTHY",
)

# The keys of these objects are data, such as the names of modes.
OPEN_OBJECTS = {"modes", "finish_reasons", "request", "set", "live", "sampling", "letters"}


def key_paths(value, path=""):
    """Each key of a JSON value with its type, such as scenarios[].failed:number."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, path + "[]")}
    if isinstance(value, dict):
        if path.rpartition(".")[2] in OPEN_OBJECTS:
            return {path}
        return {found for key, item in value.items() for found in key_paths(item, f"{path}.{key}")}
    kind = {str: ":string", bool: ":boolean", int: ":number", float: ":number"}.get(type(value))
    return {path + kind} if kind else set()


def schema_keys(node):
    if isinstance(node, list):
        return {key for item in node for key in schema_keys(item)}
    if not isinstance(node, dict):
        return set()
    return set(node.get("properties", ())) | schema_keys(list(node.values()))


class Releases(harness.TestCase):
    def options(self, command):
        text = self.run(command, "--help").stdout
        found = re.findall(r"^  (?:(-\w), |    )(--[a-z-]+)", text, re.MULTILINE)
        return {f"{letter} for {name}" for letter, name in found if letter} | {n for _, n in found}

    def survey(self, source):
        """The interface of the program under test, as sets of strings by topic."""
        shutil.copytree(harness.ROOT / "tests/data/format-1", self.dir / "stored")
        self.write("launch.sh", LAUNCH)
        self.write("ask.json", ASK)
        self.write("server.log", "torch.OutOfMemoryError: CUDA out of memory.\n")
        places = {
            "STALLS": self.sim("--fault", "stop-in-thinking=100%").url,
            "HEALTHY": self.sim().url,
            "DEAD": self.dead_url,
            "CAPTURES": str(harness.CAPTURES),
        }
        commands = re.findall(r"^  ([a-z-]+)  +\S", self.run("--help").stdout, re.MULTILINE)
        found = {f"options of {command}": self.options(command) for command in commands}

        for call in CALLS:
            words = [re.sub("|".join(places), lambda m: places[m[0]], w) for w in call.split()]
            result = self.run(*words, "--json", expect=None)
            outputs = [json.loads(line) for line in result.stdout.splitlines()]
            found[call] = {f"exit {result.returncode}"}.union(*map(key_paths, outputs))
            if words[0] == "list":
                found[f"names of {words[1]}"] = {row["name"] for row in outputs[0]}

        schema = json.loads((source / "schema/scenario.schema.json").read_text())
        found["scenario keys"] = schema_keys(schema)
        # A name stays in the manual when its rule is retired; test_doctor.py lists those.
        manual = (source / "man/qwendiag-doctor.1").read_text()
        found["doctor's rules"] = set(re.findall(r"(?:It|,) Sy ([a-z0-9]+-[a-z0-9-]+)", manual))
        return found

    def test_all_that_a_release_offered_is_still_there(self):
        found = self.survey(Path(os.environ.get("RECORD_FROM", harness.ROOT)))
        if "RECORD" in os.environ:
            with open(os.environ["RECORD"], "x", encoding="utf-8") as file:
                json.dump({topic: sorted(found[topic]) for topic in found}, file, indent=1)

        releases = sorted(RELEASES.glob("*.json"))
        self.assertTrue(releases)
        for release in releases:
            for topic, offered in json.loads(release.read_text()).items():
                with self.subTest(release.stem, topic=topic):
                    self.assertEqual(set(offered) - found[topic], set())
