"""`bisect` over real builds of llama.cpp, over commits, and on several servers at once."""

import json
import shlex
import subprocess

import harness

LOSSY_KV = ("-ctk", "q4_0", "-ctv", "q4_0")
SMALL = ("-c", 8192)
DATE = "2026-01-01T00:00:00Z"


class Versions(harness.TestCase):
    def bisect(self, *args):
        result = self.run_json("bisect", "--seed", 1, *args, expect=(0, 1, 4))
        self.assertEqual(result["verdict"], "fixed", result)
        return result

    def command(self, script, *args):
        return harness.llama_command(self.puppet(script), "{port}", *SMALL, *args)

    def git(self, *args):
        author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        command = ["git", "-C", self.dir / "repository", *author, *args]
        # A trial's seed depends on the commit's id, and so on its dates.
        env = {**self.env, "GIT_AUTHOR_DATE": DATE, "GIT_COMMITTER_DATE": DATE}
        return subprocess.check_output(command, env=env, text=True).strip()

    def test_the_build_that_mended_tool_calls_is_found(self):
        """docs/servers.md describes the fault.

        The puppet's own call fits in 48 tokens, and none that the old build allows does. So every
        trial fails there and none on the new build, whatever is drawn.
        """
        for version, variable in (("old", "OLD_LLAMA_SERVER"), ("new", "LLAMA_SERVER")):
            (self.dir / version).symlink_to(harness.program(variable))
        server = shlex.join(["./{version}", *self.command("healthy-call", "--jinja")[1:]])
        result = self.bisect(
            harness.REQUEST, "--set", "max_tokens=48", "--versions", "old,new", "--server", server
        )
        wanted = {"before": "old", "after": "new", "direction": "fixed", "between": []}
        self.assertEqual(result["boundary"], wanted)
        modes = {entry["name"]: list(entry["modes"]) for entry in result["configurations"]}
        self.assertEqual(modes, {"old": ["token-limit"], "new": ["ok"]})

    def test_the_commit_that_quantised_the_cache_is_found(self):
        """The seed fixes each commit's trials, and the first two commits cannot fail."""
        commits = []
        for number, options in enumerate([(), (), LOSSY_KV, LOSSY_KV]):
            self.write("repository/options.in", shlex.join(options))
            self.git("init", "--quiet")
            self.git("add", ".")
            self.git("commit", "--quiet", "--allow-empty", "--message", f"Change {number}")
            commits.append(self.git("rev-parse", "HEAD"))
        server = shlex.join(self.command("lossy-kv-and-thinking")) + " $(cat {build}/options)"
        result = self.bisect(
            *("chess", "--git", "repository", "--good", commits[0], "--bad", "HEAD"),
            *("--build", "cp options.in options", "--server", server),
        )
        wanted = {"before": commits[1], "after": commits[2], "direction": "broke", "between": []}
        self.assertEqual(result["boundary"], wanted)
        self.assertEqual(self.git("status", "--porcelain"), "")

    def test_three_servers_find_both_cures(self):
        """The seed fixes each configuration's trials; only their servers vary."""
        command = self.command("lossy-kv-and-thinking", *LOSSY_KV, "--spec-type", "ngram-simple")
        result = self.bisect(
            *("chess", "--servers", 3, "--flags", "spec,thinking,kv-cache", "--out", "run"),
            *("--server", shlex.join(command)),
        )
        fixes = sorted(fix["flags"] for fix in result["fixes"])
        self.assertEqual(fixes, [["kv-cache"], ["thinking"]], result)
        lines = (self.dir / "run/trials.jsonl").read_text().splitlines()
        self.assertGreater(len({json.loads(line).get("slot") for line in lines}), 1)
