"""--slurm, on stand-ins for Slurm's commands. `make check-slurm` uses the real ones."""

import json
import signal
import sys
from pathlib import Path

import harness
import launching
from launching import FP8, SPEC, SPEC_STALLS

HEAD = """\
#!/bin/bash
#SBATCH --job-name=llm --output=llm-%j.out
#SBATCH --gres=gpu:1  # one is enough

set -eu
"""
SERVE = f"./vllm serve fake --port {{port}} {SPEC} {FP8}\n"
COMMAND = """\
#!{python} -SB
import sys
sys.path.insert(0, {folder!r})
import fake_slurm
fake_slurm.main()
"""
HANGS_ONCE = "s.launch == 1 and s.number == 2 and 'dawdle'"


class SlurmCase(launching.LaunchCase):
    def setUp(self):
        super().setUp()
        text = COMMAND.format(python=sys.executable, folder=str(Path(__file__).resolve().parent))
        for name in ("sbatch", "scontrol", "squeue", "scancel", "sinfo"):
            self.write(f"bin/{name}", text).chmod(0o755)
        self.write("slurm/lock", "")
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"
        self.env["FAKE_SLURM"] = str(self.dir / "slurm")
        self.write("job.sh", HEAD + SERVE)
        self.fake()
        self.addCleanup(self.assert_nothing_is_left)

    def of_jobs(self, name):
        paths = sorted(self.dir.glob(f"slurm/*/{name}"), key=lambda path: int(path.parent.name))
        return [path.read_text() for path in paths]

    def queue(self):
        return [state for state in self.of_jobs("state") if state in ("PENDING", "RUNNING")]

    def scene(self, name, text):
        self.write("draft", text).rename(self.dir / "slurm" / name)

    def assert_nothing_is_left(self):
        left = self.queue()
        for state in self.dir.glob("slurm/*/state"):
            self.scene(f"{state.parent.name}/fate", "CANCELLED")
        harness.wait_until(lambda: not self.queue(), "the jobs to end")
        self.assertEqual(left + list(self.dir.glob(".qwendiag-*")), [])

    def manifest(self):
        return json.loads((self.dir / "run/run.json").read_text())

    def begin(self, *args, trials=3):
        words = ("run", "hello.json", "--slurm", "job.sh", "-j", 1, "--out", "run")
        return self.start(*words, "-n", trials, *args)

    def begin_until_held(self):
        self.fake(HANGS_ONCE)
        process = self.begin()
        process.wait_for(lambda: self.events("dawdle"), "the second trial")
        return process

    def modes(self):
        return [trial["mode"] for trial in self.records("run")]

    def bisect_args(self, flags):
        return ("bisect", "hello.json", "--slurm", "job.sh", "--flags", flags, "--out", "run")


class Scripts(SlurmCase):
    def test_the_edited_script_is_submitted_and_stays_on_its_node(self):
        self.fake(SPEC_STALLS)
        self.write("job.sh", (HEAD + SERVE).replace("\n", "\r\n"))
        self.scene("cluster", "far")
        result = self.bisect("spec", "--first")
        self.assert_fixes(result, "spec")
        self.assertIn("job.sh", (self.dir / "run/fix.patch").read_text())
        scripts, options = self.of_jobs("script"), self.of_jobs("options")
        edited = next(script for script in scripts if "speculative" not in script)
        self.assertTrue(edited.startswith(HEAD.removesuffix("set -eu\n")), edited)
        self.assertEqual(["--nodelist=gpu1" in words for words in options[:2]], [False, True])
        launch = self.manifest()["launches"][1]
        self.assertEqual((launch["job"], launch["node"]), ("2", "gpu1"))
        report = self.run("report", "run", expect=None).stdout
        self.assertRegex(report, r"queued +.* in all, for \d+ Slurm jobs")
        self.assertIn("--slurm job.sh", report)

    def test_the_log_is_kept_without_its_secrets(self):
        self.write("job.sh", HEAD + SERVE.replace("fake", f"fake --api-key {launching.PRIVATE}"))
        self.write("qwendiag.yaml", "slurm: job.sh\n")
        self.run("run", "hello.json", "-n", 1, "--out", "run")
        self.assertIn("loading with", (self.dir / "run/logs/launch-1.log").read_text())
        for path in filter(Path.is_file, (self.dir / "run").rglob("*")):
            self.assertNotIn(launching.PRIVATE, path.read_text(), path)

    def test_a_url_may_name_the_node_and_the_scripts_own_port(self):
        self.write("job.sh", HEAD + SERVE.replace("{port}", str(self.port)))
        self.begin("--url", "http://{node}.localhost:{port}").wait()
        self.assertEqual(self.manifest()["server"]["url"], f"http://gpu1.localhost:{self.port}/v1")

    def test_what_cannot_work_is_refused_before_any_wait(self):
        self.scene("node", "gpu1|gpu1.invalid|idle")
        for script, servers, status, remedy in (
            ("#SBATCH -a 0-3\n" + SERVE, 1, 2, "--array would start many servers"),
            (SERVE.replace("{port}", "$(shuf -n1 ports)"), 1, 2, "write {port} for it"),
            (SERVE.replace("{port}", "$((8000 + SLURM_JOB_ID % 99))"), 1, 2, "write {port} for it"),
            (SERVE.replace("{port}", "8000"), 2, 2, "write {port}"),
            (SERVE.replace("fake", "fake --host 127.0.0.1"), 1, 3, "give it --host 0.0.0.0"),
            ("srun llama-server -m m.gguf --port {port}", 1, 3, "give it --host 0.0.0.0"),
            ("#SBATCH --partition=none\n" + SERVE, 1, 3, "Invalid partition name"),
        ):
            with self.subTest(script=script):
                self.write("job.sh", script)
                words = ("bisect", "hello.json", "--slurm", "job.sh", "--flags", "thinking")
                result = self.run(*words, "--servers", servers, expect=status)
                self.assertIn(remedy, result.stderr)
        self.assertEqual(self.of_jobs("state"), [])

    def test_a_script_that_fails_shows_its_log(self):
        self.write("job.sh", HEAD + "echo no such module; sh -c 'exit 9'\n" + SERVE)
        self.assert_untestable(self.begin().wait(3), "status 9", "job 1", "no such module")

    def test_a_script_with_a_log_of_its_own_is_not_blamed_on_the_folder(self):
        self.write("job.sh", HEAD + "exec >own.log 2>&1; sh -c 'exit 9'\n" + SERVE)
        self.assert_untestable(self.begin().wait(3), "sends its output to a file")

    def test_flags_reach_a_server_in_apptainer(self):
        variable = ("--define", "v=env:VLLM_X=0", "--flags", "kv-cache,v", "--dry-run")
        for start, changed in (
            ("srun apptainer exec --nv -B /a:/a i.sif vllm serve m", "\nVLLM_X=0 srun"),
            ("apptainer run --nv docker://vllm/vllm-openai:v1 --model m", "\nVLLM_X=0 appt"),
            ("I=/i/vllm.sif; singularity run -e --bind /a $I m", "SINGULARITYENV_VLLM_X=0 sing"),
            ("apptainer exec --cleanenv i.sif vllm serve m", "APPTAINERENV_VLLM_X=0 appt"),
            (
                "apptainer exec -e --env VLLM_X=1 i.sif vllm serve m",
                "\napptainer exec -e --env VLLM_X=0",
            ),
        ):
            with self.subTest(start=start):
                self.write("job.sh", f"{HEAD}{start} --port {{port}} {FP8}\n")
                shown = self.run("bisect", "hello.json", "--slurm", "job.sh", *variable).stdout
                self.assertIn("vLLM · m ·", shown)
                self.assertIn(f"{start} --port {{port}} --kv-cache-dtype auto", shown)
                self.assertIn(changed, shown)


class Queue(SlurmCase):
    def test_a_wait_is_shown_and_recorded(self):
        self.scene("limit", "0")
        process = self.begin()
        process.wait_for(lambda: "(QOSMaxJobsPerUserLimit)" in process.stderr, "the reason")
        self.scene("limit", "1")
        process.wait()
        self.assertGreaterEqual(self.manifest()["launches"][0]["queued_seconds"], 2)

    def test_another_users_server_on_the_port_gets_no_request(self):
        other = self.mock(harness.error(500, "not yours"))
        self.write("job.sh", HEAD + SERVE.replace("{port}", str(other.port)))
        self.assert_untestable(self.begin().wait(3), f"found port {other.port} taken on gpu1")
        self.assertEqual(other.requests, [])

    def test_a_port_that_is_taken_is_changed(self):
        self.fake(prepare="s.launch == 1 and sys.exit('OSError: Address already in use')")
        self.begin().wait()
        first, second = (start["args"] for start in self.events("start"))
        self.assertNotEqual(first, second)

    def test_three_servers_share_room_for_two(self):
        self.fake(SPEC_STALLS)
        self.scene("limit", "2")
        self.assert_fixes(self.bisect("kv-cache,spec", "--servers", 3, "--first"), "spec")

    def test_a_run_whose_servers_must_take_turns_plays_every_share(self):
        self.scene("limit", "1")
        self.begin("--servers", 2, trials=4).wait()
        self.assertEqual(self.modes(), ["ok"] * 4)


class Endings(SlurmCase):
    def test_a_trial_that_slurm_cuts_is_played_again(self):
        process = self.begin_until_held()
        self.scene("silence", "2")
        self.scene("1/fate", "PREEMPTED")
        self.assertIn("job 1 was pre-empted", process.wait().stderr)
        self.assertEqual(self.modes(), ["ok"] * 3)

    def test_a_refusal_is_a_failure_unless_slurm_was_stopping_the_server(self):
        preempt = "open('slurm/1/fate', 'wb', 0).write(b'PREEMPTED')"
        first = f"s.number == 2 and {preempt} and 'last words'"
        self.fake(f"{first} if s.launch == 1 else s.number == 2 and 'bad role'")
        self.assertIn("job 1 was pre-empted", self.begin().wait(1).stderr)
        self.assertEqual(self.modes(), ["ok", "ok", "request-rejected"])

    def test_a_crash_is_still_a_failure(self):
        self.fake("s.launch == 1 and s.number == 2 and 'die'")
        self.begin().wait(1)
        self.assertEqual([mode == "ok" for mode in self.modes()], [True, False, True])
        self.assertIn("status 7", self.manifest()["launches"][0]["died"])

    def test_a_job_that_somebody_cancels_is_not_replaced(self):
        process = self.begin_until_held()
        self.scene("1/fate", "CANCELLED")
        self.assertIn("job 1 was cancelled, so no other", process.wait(None).stderr)
        self.assertEqual((self.modes(), self.of_jobs("state")), (["ok"], ["CANCELLED"]))
        self.assertIn("for 1 Slurm job;", self.run("report", "run", expect=None).stdout)

    def test_a_run_waits_for_its_node_rather_than_move(self):
        process = self.begin_until_held()
        self.scene("node", "localhost|127.0.0.1|down*")
        self.scene("1/fate", "NODE_FAIL")
        self.assertIn("the node gpu1 is down*", process.wait(None).stderr)
        self.scene("node", "localhost|127.0.0.1|idle")
        self.run("run", "--resume", "run")
        self.assertEqual(self.modes(), ["ok"] * 3)
        self.assertIn("--nodelist=gpu1", self.of_jobs("options")[-1])

    def test_ctrl_c_cancels_the_running_and_the_queued(self):
        self.fake("'hang'")
        self.scene("limit", "2")
        process = self.start(*self.bisect_args("spec"), "--servers", 3)
        process.wait_for(lambda: len(self.queue()) == 3, "three jobs")
        process.stop(signal.SIGINT)
        self.assertEqual(self.queue(), [])

    def test_resume_cancels_what_a_kill_has_left(self):
        self.begin_until_held().stop(signal.SIGKILL)
        self.assertEqual(self.manifest()["launcher"]["slots"][0]["job"], "1")
        self.run("run", "--resume", "run")
        self.assertEqual((self.modes(), self.of_jobs("state")), (["ok"] * 3, ["CANCELLED"] * 2))

    def test_resume_cancels_a_first_job_that_never_ran(self):
        self.scene("limit", "0")
        process = self.begin()
        process.wait_for(self.queue, "the job")
        process.stop(signal.SIGKILL)
        self.run("run", "--resume", "run", expect=2)
        self.assertEqual(self.of_jobs("state"), ["CANCELLED"])

    def test_a_copied_run_submits_nothing_until_it_is_given_the_script(self):
        self.begin(trials=1).wait()
        for path in filter(Path.is_file, (self.dir / "run").rglob("*")):
            self.write(Path("copy", path.relative_to(self.dir / "run")), path.read_bytes())
        self.assertIn("--slurm", self.run("run", "--resume", "copy", "-n", 2, expect=2).stderr)
        self.run("run", "--resume", "copy", "-n", 2, "--slurm", "job.sh")
        self.assertEqual(len(set(self.of_jobs("name"))), 2)
