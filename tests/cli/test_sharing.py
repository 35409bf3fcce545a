"""A run that is shared gives away no secret, and one that is received chooses nothing."""

import json
import shutil
import signal
import stat

import harness
from common import REQUEST, stalls
from launching import SPEC, LaunchCase

EXPORTS = ("--markdown", "out/bug.md", "--junit", "out/junit.xml", "--html", "out/page.html")
KEY = {"QWENDIAG_API_KEY": "my-own-key-31337"}

# Each secret has the word "planted" in it, and no shape of its own.
SCRIPT = """\
#!/bin/bash
# the old key was planted-in-a-comment
source .env
export https_proxy=http://me:planted-proxy@proxy.invalid:3128
export DB_PASS=planted-db GH_PAT=planted-pat AWS_SECRET_KEY=planted-aws
export VLLM_USE_V1=1 WEIGHTS="https://store.invalid/m?sv=1&sig=planted-sig"
warm_up() {{ curl -H 'Authorization: Basic planted-header' localhost:1; }}
echo curl -u me:planted1 localhost:1
env
{command} --api-key planted-first planted-second
"""


class SharingCase(LaunchCase):
    def assert_nothing_planted(self, *results):
        texts = {" ".join(r.args[1:]): r.stdout + r.stderr for r in results}
        for folder in ("run", "out"):
            files = (path for path in (self.dir / folder).rglob("*") if path.is_file())
            texts.update({str(path): path.read_text(errors="replace") for path in files})
        leaks = {
            name: [line for line in text.split("\n") if "planted" in line]
            for name, text in texts.items()
            if "planted" in text
        }
        self.assertEqual(leaks, {})


class Giving(SharingCase):
    def setUp(self):
        super().setUp()
        self.write(".env", "export INNOCENT_NAME=planted-in-env\n")
        self.write("serve.sh", SCRIPT.format(command=self.command))
        self.fake("s.spec and 'stall'")
        self.args = (
            "bisect",
            "hello.json",
            "--server",
            "@serve.sh",
            "--flags",
            "spec",
            "-o",
            "run",
        )

    def test_only_the_servers_own_arguments_and_variables_leave_a_script(self):
        result = self.run(*self.args)
        self.assert_nothing_planted(result, self.run("report", "run", "--json", *EXPORTS))
        self.assertIn("INNOCENT_NAME=[redacted]", (self.dir / "run/logs/launch-1.log").read_text())
        report = (self.dir / "out/bug.md").read_text()
        for needed in ("VLLM_USE_V1=1", SPEC, "--kv-cache-dtype fp8"):
            self.assertIn(needed, report)

    def test_a_part_of_a_script_is_not_called_the_whole_command(self):
        text = self.run(*self.args).stdout
        self.assertIn("the server's part of your script", text)
        self.assertNotIn("the whole command", text)

    def test_a_killed_run_keeps_no_script_that_a_flag_was_trying(self):
        self.write("other.sh", "# the old key was planted-here\n" + self.command.replace(SPEC, ""))
        self.fake("'stall' if s.spec else 'hang'")
        flag = ("--define", "other=command:@other.sh")
        process = self.start("bisect", "hello.json", "--server", self.command, *flag, "-o", "run")
        process.wait_for(lambda: self.events("ready")[1:], "the second launch")
        process.stop(signal.SIGKILL)
        harness.wait_until(lambda: not self.alive(), "the server to follow")
        self.assert_nothing_planted()

    def test_a_resumed_run_reads_the_script_again_and_refuses_another_server(self):
        self.run(*self.args, "--budget", "60tok", expect=4)
        script = (self.dir / "serve.sh").read_text()
        self.write("serve.sh", script.replace("fp8", "auto"))
        self.assertIn("no longer starts", self.run("bisect", "--resume", "run", expect=2).stderr)
        self.write("serve.sh", script)
        result = self.run("bisect", "--resume", "run", "--json")
        self.assert_fixes(result.json(), "spec")
        self.assertIn("planted-second", self.events("start")[-1]["args"])
        self.assert_nothing_planted(result)

    def test_credentials_in_a_saved_request_are_sent_and_not_stored(self):
        extra = {"api_key": "planted-field", "extra_headers": {"X-Gate": "planted-gate"}}
        self.write("saved.json", {**REQUEST, **extra})
        server = self.mock(stalls)
        args = ("run", "saved.json", "--url", server.url, "-n2", "-o", "run", *EXPORTS)
        self.assert_nothing_planted(self.run(*args, expect=1))
        self.assertEqual(server.chats[0]["api_key"], "planted-field")
        self.run("run", "--resume", "run", "-n3", expect=1)
        self.assertNotIn("redacted", json.dumps(server.chats[-1]))

    def test_a_rewritten_file_keeps_its_permissions_and_its_neighbours(self):
        report, neighbour = self.write("bug.md", "old"), self.write("bug.md.part", "mine")
        report.chmod(0o600)
        self.play(self.mock(stalls), "--markdown", report, expect=1)
        self.assertIn("stop-in-thinking", report.read_text())
        self.assertEqual(stat.S_IMODE(report.stat().st_mode), 0o600)
        self.assertEqual(neighbour.read_text(), "mine")


class Receiving(SharingCase):
    def edit(self, folder, change):
        path = self.dir / folder / "run.json"
        manifest = json.loads(path.read_text())
        change(manifest)
        path.write_text(json.dumps(manifest))

    def keys_seen(self, server):
        return {request.headers.get("Authorization") for request in server.requests}

    def test_a_key_goes_to_a_stored_url_only_if_the_users_own_run_sent_it_there(self):
        ours, theirs = self.mock(stalls), self.mock(stalls)
        self.play(ours, "-o", "own", env=KEY, expect=1)
        for folder in ("copied", "unsealed"):
            shutil.copytree(self.dir / "own", self.dir / folder)
            self.edit(folder, lambda m: m["server"].update(url=theirs.url))
        self.edit("unsealed", lambda m: (m.pop("seal"), m.update(started="2020-01-01T00:00:00Z")))
        ours.requests.clear()

        for folder in ("own", "copied", "unsealed"):
            self.run("why", folder, "-n1", env=KEY, expect=None)
            self.run("why", f"{folder}/failures/hello-1", "-n1", env=KEY, expect=None)
            self.run("run", "--resume", folder, "-n2", env=KEY, expect=1)
        self.assertEqual(self.keys_seen(ours), {f"Bearer {KEY['QWENDIAG_API_KEY']}"})
        self.assertEqual(self.keys_seen(theirs), {None})

        self.edit("own", lambda m: m["server"].update(url=theirs.url))
        self.run("why", "own", "-n1", env=KEY, expect=None)
        self.assertEqual(self.keys_seen(theirs), {None})
        refused = self.run("why", "own", "-H", "X-Api-Key: abcdefgh", expect=2)
        self.assertIn("name the server with --url", refused.stderr)

    def test_no_stored_command_is_run_or_suggested(self):
        self.fake("s.spec and 'stall'")
        self.run(*self.bisect_args("spec"), "-o", "run", "--budget", "60tok", expect=4)
        for name, change in {
            "command": lambda m: m["launcher"].update(command=f"touch hit; {self.command}"),
            "hook": lambda m: m["launcher"].update(start="touch hit", stop="touch hit"),
            "flag": lambda m: m["flags"][0].update(edits=["command:touch hit"]),
        }.items():
            with self.subTest(name):
                shutil.copytree(self.dir / "run", self.dir / name)
                self.edit(name, change)
                self.run("bisect", "--resume", name, "--yes", expect=2)
                self.run("why", name, expect=3)
                self.assertNotIn("touch hit", self.run("report", name).stdout)
                self.run("bisect", "--resume", name, "--server", self.command, expect=(0, 2))
                self.assertFalse((self.dir / "hit").exists())

    def test_a_link_in_a_run_gives_away_no_file(self):
        server = self.mock(stalls)
        self.play(server, "-o", "run", expect=1)
        saved = self.dir / "run/failures/hello-1/request.json"
        saved.unlink()
        private = {**REQUEST, "messages": [{"role": "user", "content": "planted"}]}
        saved.symlink_to(self.write("private.json", private))
        self.run("why", "run", expect=2)
        self.assertNotIn("planted", json.dumps(server.chats))
        self.assertNotIn("planted", self.run("report", "run", "--markdown", "-").stdout)
