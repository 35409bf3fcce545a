"""--slurm on a real Slurm, whose jobs are real llama-servers with puppets."""

import json
import shlex
import signal
import socket
import sys
import tempfile
import unittest
from pathlib import Path

from cluster import JOBS_A_NODE, NODES, Cluster

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "real"))
import harness

SCRIPT = """\
#!/bin/bash
#SBATCH --job-name=llm
#SBATCH --output=llm-%j.out --error=llm-%j.err
#SBATCH {options}

set -eu
cd "$SLURM_SUBMIT_DIR"
{before}
{srun} {server}
"""
USUAL_PARTS = {"options": "--time=30", "before": "", "srun": "srun --ntasks=1"}
LOSSY = ("-ctk", "q4_0", "-ctv", "q4_0", "--spec-type", "ngram-simple")
RUN = ("run", harness.REQUEST, "--slurm", "job.sh", "--out", "run", "-j", 1)
BISECT = ("bisect", "chess", "--slurm", "job.sh", "--out", "run", "--seed", 1, "--first")
RACE = (*BISECT, "--flags", "spec,kv-cache", "--servers", 3)


def setUpModule():
    global slurm
    folder = tempfile.TemporaryDirectory(prefix="qwendiag-slurm-")
    unittest.addModuleCleanup(folder.cleanup)
    slurm = Cluster(folder.name)
    unittest.addModuleCleanup(slurm.close)
    slurm.start()


class Slurm(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.env.update(slurm.env)
        self.addCleanup(slurm.empty)

    def script(self, *args, puppet="lossy-kv-and-thinking", **parts):
        words = harness.llama_command(self.puppet(puppet), "PORT")
        words = [word for word in words if word not in ("--host", harness.LOOPBACK)]
        server = shlex.join([*words, *args]).replace("PORT", "{port}").replace("'$KV'", "$KV")
        self.write("job.sh", SCRIPT.format(server=server, **{**USUAL_PARTS, **parts}))

    def manifest(self):
        return json.loads((self.dir / "run/run.json").read_text())

    def modes(self):
        path = self.dir / "run/trials.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line)["mode"] for line in lines]

    def evictions(self):
        return [launch["evicted"] for launch in self.manifest()["launches"] if "evicted" in launch]

    def assert_nothing_is_left(self):
        self.assertEqual(slurm.queue(), [])
        self.assertEqual([*self.dir.glob(".qwendiag-*"), *self.dir.glob("llm-*")], [])

    def assert_blames_the_cache(self, result):
        self.assertEqual([fix["flags"] for fix in result["fixes"]], [["kv-cache"]], result)
        self.assert_nothing_is_left()
        launches = self.manifest()["launches"]
        queued = sum(launch.get("queued_seconds", 0) for launch in launches)
        print(f"{result['trials']} trials, {len(launches)} jobs, {queued:.0f} s queued", end=" ")

    def begin_healthy_run(self, **options):
        """A run that goes on until it is stopped."""
        self.script(puppet="healthy-call", **options)
        process = self.start(*RUN, "-n", 100000)
        process.wait_for(self.modes, "a trial")
        return process

    def assert_goes_on_unharmed(self, process, news):
        process.wait_for(lambda: news in process.stderr, news, timeout=240)
        played = len(self.modes())
        process.wait_for(lambda: len(self.modes()) > played + 2, "more trials")
        process.stop(signal.SIGINT)
        self.assertEqual(set(self.modes()), {"ok"})
        self.assertEqual(len(self.evictions()), 1)
        self.assert_nothing_is_left()

    def test_three_servers_find_the_flag(self):
        self.script(*LOSSY)
        self.assert_blames_the_cache(self.run_json(*RACE))
        self.assertEqual(self.manifest()["launcher"]["slots"][0]["node"], "gpu1")
        self.assertIn("job.sh", (self.dir / "run/fix.patch").read_text())
        self.assertIn("listening", (self.dir / "run/logs/launch-1.log").read_text())

    def test_three_servers_finish_where_only_two_may_run(self):
        self.script(*LOSSY, options="--licenses=pair")
        self.assert_blames_the_cache(self.run_json(*RACE))

    def test_three_servers_finish_where_only_one_may_run(self):
        self.script(*LOSSY, options="--licenses=single")
        self.assert_blames_the_cache(self.run_json(*RACE))

    def test_versions(self):
        before = "KV=f16; if [ {version} -ge 4 ]; then KV=q4_0; fi"
        self.script("-ctk", "$KV", "-ctv", "$KV", before=before)
        result = self.run_json(*BISECT, "--versions", "1,2,3,4,5,6", "--servers", 3, timeout=400)
        self.assertEqual((result["boundary"]["before"], result["boundary"]["after"]), ("3", "4"))
        self.assert_nothing_is_left()

    def test_fix_patches_the_script_and_checks_it_in_a_new_job(self):
        self.script(*LOSSY)
        words = ("fix", "chess", "--slurm", "job.sh", "--flags", "kv-cache", "--apply", "--yes")
        self.run(*words, timeout=400)
        self.assertNotIn("q4_0", (self.dir / "job.sh").read_text())
        self.assert_nothing_is_left()

    def test_ctrl_c_empties_the_queue(self):
        self.script(*LOSSY, options="--licenses=pair")
        process = self.start(*RACE)
        states = ["PENDING", "RUNNING", "RUNNING"]
        process.wait_for(lambda: sorted(slurm.queue(show="%T")) == states, "three jobs")
        process.stop(signal.SIGINT)
        self.assert_nothing_is_left()

    def test_a_killed_search_is_resumed(self):
        self.script(*LOSSY)
        process = self.start(*RACE)
        process.wait_for(self.modes, "a trial")
        process.stop(signal.SIGKILL)
        self.assertEqual(len(slurm.queue()), 3)
        self.assert_blames_the_cache(self.run_json("bisect", "--resume", "run"))

    def test_preemption_is_no_failure(self):
        process = self.begin_healthy_run()
        slurm.ask("sbatch", "-p", "urgent", "-c", str(JOBS_A_NODE), "--wrap", "sleep 3")
        self.assert_goes_on_unharmed(process, "was pre-empted")

    def test_preemption_with_a_grace_time_is_no_failure(self):
        """The server ends on the warning, and so the job seems to end by itself."""
        process = self.begin_healthy_run(options="--partition=gentle")
        slurm.ask("sbatch", "-p", "urgent", "-c", str(JOBS_A_NODE), "--wrap", "sleep 3")
        self.assert_goes_on_unharmed(process, "was pre-empted")

    def test_a_long_queue_is_no_slow_load_whatever_the_folder_is_called(self):
        self.script(puppet="healthy-call", options="--begin=now+20")
        for name in ("100%j sure", "back\\slash"):
            folder = self.write(f"{name}/job.sh", (self.dir / "job.sh").read_text()).parent
            process = self.start(*RUN, "-n", 1, "--wait", "15s", cwd=folder)
            self.assertIn("(BeginTime)", process.wait().stderr)
            self.assertIn("listening", (folder / "run/logs/launch-1.log").read_text())

    def test_a_port_that_is_taken_meanwhile_is_changed_and_gets_no_request(self):
        self.script(puppet="healthy-call", options="--hold")
        process = self.start(*RUN, "-n", 1)
        (job,) = process.wait_for(slurm.queue, "the job")
        port = self.manifest()["launcher"]["slots"][0]["port"]
        other = self.enter(socket.create_server((harness.LOOPBACK, port)))
        slurm.ask("scontrol", "release", job)
        (job,) = process.wait_for(lambda: set(slurm.queue()) - {job}, "a second job")
        slurm.ask("scontrol", "release", job)
        self.assertIn(f"found port {port} taken", process.wait().stderr)
        other.setblocking(False)
        with other.accept()[0] as check:
            self.assertEqual(check.recv(1), b"")
        self.assertRaises(BlockingIOError, other.accept)

    def test_the_time_limit_is_no_failure(self):
        process = self.begin_healthy_run()
        slurm.ask("scontrol", "update", f"job={slurm.queue()[0]}", "EndTime=now+2")
        self.assert_goes_on_unharmed(process, "reached its time limit")

    def test_a_signal_ahead_of_the_time_limit_is_no_failure(self):
        process = self.begin_healthy_run(options="--time=3 --signal=USR1@140")
        self.assert_goes_on_unharmed(process, "was signalled for its time limit")

    def test_a_crash_is_a_failure(self):
        process = self.begin_healthy_run()
        slurm.ask("scancel", "--signal=11", slurm.queue()[0])
        process.wait_for(lambda: len(self.manifest()["launches"]) > 1, "a second job")
        process.stop(signal.SIGINT)
        self.assertEqual(self.evictions(), [])
        self.assertIn("FAILED", self.manifest()["launches"][0]["died"])

    def test_a_controller_that_is_away_is_no_death(self):
        self.script(puppet="healthy-call", before="sleep 8", srun="")
        process = self.start(*RUN, "-n", 3)
        stored = self.dir / "run/run.json"
        process.wait_for(lambda: stored.exists() and "gpu1" in stored.read_text(), "the job")
        slurm.daemons["slurmctld"].terminate()
        slurm.daemons["slurmctld"].wait()
        process.wait_for(self.modes, "a trial")
        slurm.spawn("slurmctld", "slurmctld", "-D")
        process.wait()
        self.assertEqual(len(self.manifest()["launches"]), 1)
        self.assert_nothing_is_left()

    def test_another_node_is_reached_at_its_address_and_not_left_when_it_fails(self):
        options = "--partition=both --exclude=gpu1"
        self.script(puppet="healthy-call", options=options)
        self.assertIn("only on 127.0.0.1 of gpu2", self.run(*RUN[:4], expect=3).stderr)

        self.script("--host", "0.0.0.0", puppet="healthy-call", options=options)
        process = self.start(*RUN, "-n", 100000)
        process.wait_for(self.modes, "a trial")
        self.assertIn(NODES["gpu2"], self.manifest()["server"]["url"])
        self.addCleanup(slurm.ask, "scontrol", "update", "node=gpu2", "state=resume")
        slurm.ask("scontrol", "update", "node=gpu2", "state=down", "reason=test")
        result = process.wait(None)
        self.assertIn("the node gpu2 is down", result.stderr)
        self.assertEqual((set(self.modes()), len(self.evictions())), ({"ok"}, 1))

    def test_a_job_of_two_nodes_serves_on_the_first(self):
        self.script(puppet="healthy-call", options="--partition=both --nodes=2", srun="")
        self.run(*RUN, "-n", 2, "--vary", "kv-cache=f16,bf16")
        self.assertEqual(self.manifest()["launches"][-1]["node"], "gpu[1-2]")
