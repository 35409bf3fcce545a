"""--systemd on a real systemd, in front of llama.cpp and Ollama."""

import json
import os
import shlex
import shutil
import signal
import sys

import harness
import systemd_box
from harness import cli

PORT = 8123  # in the sandbox's own network
KEY = "sk-Zq81hTr0wPx7Lm3VbN55"
BISECT = ("bisect", "chess", "--seed", 1, "--out", "run")

# Notes how it was started, and then fails.
SPY = """\
import json, os, sys
letters = {name: value for name, value in os.environ.items() if len(name) == 1}
with open(os.path.join(os.path.dirname(__file__), "seen"), "a") as out:
    print(json.dumps([sys.argv[1:], letters]), file=out)
sys.exit("no such model")
"""

AWKWARD = r"""
Type=oneshot
Environment=A='one' "B='two two' too" C= "D=a\x20b %%" 'J={"a": 1}' P=plain U=1 F=unit V=1 Z=\d Y=1
UnsetEnvironment=U
ExecStart=-SPY --port %i ${A} $B $C "$A" a$A a${D}b $$A $A/x ${N:-def} ${U} ${J} $J $P ${F} \
# a comment \
  --kw '{"a": "it\'s"}' --x='a b' a\qb \" \; ";" 50% 5%% %m %h %p '\u00e9\t\303\251' "" $ ${a[@]} $G
"""


class Systemd(systemd_box.TestCase):
    def unit(self, name, service, scope="system", more=""):
        self.write(f"etc/{scope}/{name}.service", f"{more}[Service]\n{service}\n")
        self.shell(f"systemctl --{scope} daemon-reload")

    def llama(self, settings="", **options):
        command = harness.llama_command(self.puppet("lossy-kv-and-thinking"), PORT)
        self.command = [*command, "-ctk", "q4_0", "-ctv", "q4_0"]
        self.unit("llm", f"ExecStart={shlex.join(self.command)}\n{settings}", **options)

    def spy(self):
        return f"{sys.executable} {self.write('llama-server', SPY)}"

    def seen(self):
        lines = (self.dir / "seen").read_text().splitlines()
        (self.dir / "seen").unlink()
        return json.loads(lines[-1])

    def drop_in(self, unit, *edits):
        defines = [word for edit in edits for word in ("--define", f"x={edit}")]
        preview = self.run_json(*BISECT, "--systemd", unit, "--flags", "x", *defines, "--dry-run")
        return preview["flags"][0]["systemd_drop_in"]

    def left_over(self):
        return self.shell("find /run -name '*qwendiag*' -o -name 'llm*.d'")

    def assert_as_found(self, scope="system"):
        self.assertEqual(self.left_over(), "")
        main = f"$(systemctl --{scope} show -P MainPID llm)"
        expected = "\0".join(self.command) + "\0"
        cli.wait_until(lambda: self.shell(f"cat /proc/{main}/cmdline", None) == expected, "a start")

    def test_a_running_unit_is_bisected_and_put_back_with_what_requires_it(self):
        variables = self.write("llm.env", f"LLAMA_ARG_CACHE_TYPE_V=q4_0\nLLAMA_API_KEY={KEY}\n")
        self.llama(
            f"EnvironmentFile={variables}\nRestart=always", more="[Unit]\nStartLimitBurst=1\n"
        )
        self.unit("chat", "ExecStart=sleep 1000", more="[Unit]\nRequires=llm.service\n")
        self.shell("systemctl start chat")
        result = self.run(*BISECT, "--systemd", "llm", "--flags", "kv-cache", "--yes", "--json")
        (fix,) = result.json()["fixes"]
        self.assert_as_found()
        self.assertTrue(self.is_active("chat"))
        self.assertEqual(self.shell("systemctl show -P Restart llm"), "always\n")
        self.assertIn("listening", self.shell("cat run/logs/*"))
        self.assertNotIn(KEY, result.stdout + self.shell("find run -type f | xargs cat"))
        self.assertRegex(
            self.run("report", "run", expect=None).stdout, r"(?s)llm.service.*f16.*apply"
        )

        self.write("etc/system/llm.service.d/override.conf", fix["systemd_drop_in"])
        self.shell("systemctl stop llm && systemctl daemon-reload")
        self.run("run", "chess", "--seed", 1, "-n", 20, "--systemd", "llm")
        self.assertFalse(self.is_active("llm"))

    def test_a_unit_is_found_from_its_port(self):
        self.llama("Restart=always")
        self.shell("systemctl start llm")
        self.env["QWENDIAG_PORTS"] = str(PORT)
        self.run("run", "chess", "-n", 1, "--url", f"127.0.0.1:{PORT}", "--wait", 60, expect=(0, 1))
        result = self.run(*BISECT, "--flags", "kv-cache", "--yes", "--json")
        self.assertIn("llm.service", result.stderr)
        self.assertIn("f16", result.json()["fixes"][0]["systemd_drop_in"])
        self.assert_as_found()

    def test_fix_leaves_the_unit_running_from_its_mended_file(self):
        self.llama("Restart=always")
        self.shell("systemctl start llm")
        args = ("fix", "chess", "--seed", 1, "--systemd", "llm", "--apply", "--yes", "--json")
        result = self.run(*args).json()
        self.assertEqual((result["fix"]["flags"], result["verified"]), (["kv-cache"], True))
        self.assertTrue(self.is_active("llm"))
        self.assertIn("f16", self.shell("systemctl show llm -p ExecStart"))
        self.assertNotIn("qwendiag", self.shell("systemctl show llm -p DropInPaths"))

    def start_until_changed(self):
        """A changed server never gets past ExecStartPre= while there is a file named hold."""
        hold = (
            f'while [ -n "$X" ] && [ -e {self.write("hold", "")} ]; do touch held; sleep .1; done'
        )
        self.llama(f"WorkingDirectory={self.dir}\nExecStartPre=sh -c '{hold}'", scope="user")
        self.shell("systemctl --user start llm")
        flags = ("--flags", "x", "--define", "x=env:X=1", "--define", "x=drop-args:-ctk -ctv")
        self.args = (*BISECT[:4], "--systemd", "llm", *flags, "--yes")
        process = self.start(*self.args, "--out", "run")
        process.wait_for((self.dir / "held").exists, "the changed start")
        return process

    def test_ctrl_c_puts_a_users_unit_back(self):
        process = self.start_until_changed()
        self.assertEqual(self.shell("find /run -name '*qwendiag*' -perm /077"), "")
        os.kill(systemd_box.child_of(process), signal.SIGINT)
        process.wait(None)
        self.assert_as_found("user")

    def test_what_a_kill_leaves_is_put_back_by_resume_alone(self):
        process = self.start_until_changed()
        os.kill(systemd_box.child_of(process), signal.SIGKILL)
        process.wait(None)
        (self.dir / "hold").unlink()
        self.assertIn("has not put its server back", self.run("report", "run", expect=None).stderr)
        self.assertIn("--resume that run", self.run(*self.args, expect=2).stderr)
        self.assertNotIn("X=1", self.drop_in("llm", "args:--seed 1"))
        shutil.copytree(self.dir / "run", self.dir / "copy")
        refusal = self.run("bisect", "--resume", "copy", "--yes", expect=2)
        self.assertIn("again with --systemd", refusal.stderr)
        self.assertEqual(self.run_json("bisect", "--resume", "run")["verdict"], "fixed")
        self.assert_as_found("user")

    def test_a_drop_in_changes_only_what_was_meant(self):
        variables = self.write("llm.env", "F = file # no comment \nG='a \"b c\"'\nexport H=1\n")
        self.unit("llm@", f"EnvironmentFile={variables}" + AWKWARD.replace("SPY", self.spy()))
        self.shell("systemctl start llm@80")
        args, env = self.seen()
        new = 'it\'s 100% "$A"\n\\'
        edits = (f"args:--new {shlex.quote(new)}", f"env:N={new}", "unset-env:V", "env:W=%h")
        fix = self.write(
            "etc/system/llm@80.service.d/override.conf", self.drop_in("llm@80", *edits)
        )
        verdict = self.shell("systemctl daemon-reload; systemd-analyze verify llm@80.service 2>&1")
        self.assertNotIn(fix.name, verdict)
        self.shell("systemctl start llm@80")
        del env["V"]
        self.assertEqual(self.seen(), [[*args, "--new", new], {**env, "N": new, "W": "%h"}])

    def test_a_script_and_its_variables_are_changed_while_measuring(self):
        variables = self.write("llm.env", "F=file\nV=1\n")
        plain = f"test -z $$V || exec {cli.QWENDIAG} sim --listen 127.0.0.1:{PORT}"
        script = f'{plain}\\nexec {self.spy()} --port {PORT} -m ${{F}} --alias "$$U"'
        verify = "ExecStopPost=sh -c 'systemd-analyze verify %n >>verdict 2>&1'"
        settings = f"EnvironmentFile={variables}\nUnsetEnvironment=U\nWorkingDirectory={self.dir}"
        self.unit("llm", f"{settings}\nRestart=always\n{verify}\nExecStart=/bin/bash -c '{script}'")
        edits = ("env:F=new", 'env:U=a "$b"', "unset-env:V", "args:--seed 7")
        self.write("qwendiag.yaml", {"systemd": "llm", "flags": {"x": edits}})
        self.assertIn("set this there:\n# F=", self.drop_in("llm", "env:F=new"))
        result = self.run("run", "chess", "-n", 1, "--vary", "x=off,on", expect=None)
        args = ["--port", str(PORT), "-m", "new", "--alias", 'a "$b"', "--seed", "7"]
        self.assertEqual(self.seen(), [args, {"F": "new", "U": 'a "$b"'}])
        self.assertNotRegex((self.dir / "verdict").read_text(), r"\.conf:\d|llm.service:|Failed")
        self.assertIn("exited with status 1", result.stdout + result.stderr)
        self.assertIn("no such model", self.shell("cat qwendiag-runs/*/logs/*"))
        self.assertEqual(self.left_over(), "")

    def test_ollamas_stock_unit_is_changed_by_variables_alone(self):
        variables = f"HOME={self.dir} OLLAMA_HOST=0.0.0.0:{PORT} OLLAMA_KV_CACHE_TYPE=q4_0"
        ollama = f"ExecStart={harness.program('OLLAMA')} serve\nRestart=always\nRestartSec=3"
        self.unit("llm", f"{ollama}\nEnvironment={variables} OLLAMA_NO_CLOUD=1")
        preview = self.run_json(*BISECT, "--systemd", "llm", "--flags", "kv-cache", "--dry-run")
        self.assertRegex(
            preview["flags"][0]["systemd_drop_in"], r"\]\n\w+=OLLAMA_KV_CACHE_TYPE\S*\n$"
        )
        self.run("run", "chess", "--systemd", "llm", expect=None)
        self.assertIn("OLLAMA_KV_CACHE_TYPE:q4_0", self.shell("cat qwendiag-runs/*/logs/*"))

    def test_a_unit_that_could_not_be_put_back_is_not_touched(self):
        def refusal(unit, wrapper=()):
            return self.run(
                "run", "chess", "--systemd", unit, expect=(2, 3), wrapper=wrapper
            ).stderr

        server = f"ExecStart={self.spy()} --port {PORT}"
        self.unit("llm", server)
        self.write("etc/system/llm.service.d/~mine.conf", "[Service]\n")
        self.shell("systemctl daemon-reload")
        self.assertIn("~mine.conf', which would outrank", refusal("llm"))
        self.unit("other", "ExecStart=sleep 1000", more="[Unit]\nConflicts=rival.service\n")
        self.unit("rival", server)
        self.shell("systemctl start other")
        self.assertIn("tied to 'other.service'", refusal("rival"))
        self.shell("touch -d tomorrow etc/system/rival.service")
        self.assertIn("daemon-reload", refusal("rival"))
        self.unit("llm", server, scope="user")
        self.assertIn("system:llm or --systemd user:llm", refusal("llm"))
        self.unit("stack", "ExecStart=/usr/bin/docker compose up")
        self.assertIn("--compose", refusal("stack"))
        self.assertIn("give an instance", refusal("llm@"))
        self.assertIn("no systemd unit 'none'", refusal("none"))
        self.assertEqual((self.left_over(), (self.dir / "seen").exists()), ("", False))
        self.assertIn("exited with status 1", refusal("user:llm"))

    def test_a_transient_unit_is_tested_but_never_stopped(self):
        self.llama()
        self.shell(f"systemd-run --unit once {shlex.join(self.command)}")
        result = self.run(*BISECT, "--systemd", "once", "--flags", "kv-cache", "--yes", expect=2)
        self.assertIn("transient", result.stderr)
        self.assertTrue(self.is_active("once"))

    def test_another_user_needs_sudo_without_a_password(self):
        """qwendiag only believes that it is not root, and sudo is a stand-in."""
        self.unit("llm", f"ExecStart={self.spy()} --port {PORT}")
        self.env["PATH"] = f"{self.dir}/bin:{self.env['PATH']}"
        # Without root, systemctl would want a D-Bus daemon.
        systemctl = f'#!/bin/sh\nexec unshare -r {shutil.which("systemctl")} "$@"'
        self.write("bin/systemctl", systemctl).chmod(0o755)
        for sudo, said in (
            ("exit 1", "run qwendiag with sudo"),
            ('shift 2; "$@"', "no such model"),
        ):
            self.write("bin/sudo", f'#!/bin/sh\n[ "$1 $2" = "-n -k" ] || exit\n{sudo}').chmod(0o755)
            as_user = ("unshare", "--map-user=1000", "--map-group=1000", "--keep-caps")
            result = self.run("run", "chess", "--systemd", "system:llm", expect=3, wrapper=as_user)
            self.assertIn(said, result.stderr)
            self.assertEqual(self.left_over(), "")
