"""A real systemd for one test: process 1 of a sandbox, with a journal and a user's manager.

The sandbox has its own /run, /etc/systemd, network and cgroup, and can write only to temporary
folders. Making the cgroup takes root, or one that is delegated; without it the test is skipped.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import harness
from harness import cli

SYSTEMD = Path("/usr/lib/systemd")
HIDDEN = ("system", "user", "system-generators", "user-generators", "user-environment-generators")
BOOT = {
    "system/default.target": "[Unit]\nWants=systemd-journald.service user@0.service\n",
    "system/sysinit.target": "[Unit]\n",
    "system/basic.target": "[Unit]\n",
    "user/default.target": "[Unit]\n",
    "user/basic.target": "[Unit]\n",
    "system/systemd-journald.socket": """\
[Socket]
ListenDatagram=/run/systemd/journal/socket
ListenStream=/run/systemd/journal/stdout
PassCredentials=yes
""",
    "system/systemd-journald.service": f"""\
[Unit]
Requires=systemd-journald.socket
[Service]
Type=notify
ExecStart={SYSTEMD}/systemd-journald
StandardOutput=null
""",
    "system/user@.service": f"""\
[Unit]
After=systemd-journald.service
[Service]
Type=notify
Delegate=yes
RuntimeDirectory=user/0
Environment=XDG_RUNTIME_DIR=/run/user/0 HOME=/run/user/0
ExecStart={SYSTEMD}/systemd --user
""",
}


def own_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), "/nonexistent")
    return root + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()


def child_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return int(process.wait_for(children.read_text, "a child").split()[0])


def remove_cgroup(path):
    cli.wait_until(lambda: "populated 0" in Path(path, "cgroup.events").read_text(), "its end")
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)


class TestCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        if not (SYSTEMD / "systemd").exists() or not shutil.which("bwrap"):
            self.skipTest("systemd and bubblewrap are needed")
        try:
            cgroup = tempfile.mkdtemp(prefix="qwendiag-test-", dir=own_cgroup())
        except OSError as error:
            self.skipTest(f"no cgroup can be made: {error}")
        self.addCleanup(remove_cgroup, cgroup)
        for name, text in BOOT.items():
            self.write(f"etc/{name}", text)
        self.env.update(XDG_RUNTIME_DIR="/run/user/0", TMPDIR=str(self.dir))
        self.boot(cgroup)

    def boot(self, cgroup):
        box = ["bwrap", "--unshare-all", "--uid", "0", "--cap-add", "ALL", "--die-with-parent"]
        box += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--as-pid-1"]
        box += ["--ro-bind", "/proc/sys", "/proc/sys", "--tmpfs", "/run", "--tmpfs", "/var/log"]
        box += ["--bind", self.dir.parent, self.dir.parent, "--bind", cgroup, "/sys/fs/cgroup"]
        box += ["--bind", "/tmp", "/tmp", "--bind", self.dir / "etc", "/etc/systemd"]
        for name in HIDDEN:
            box += ["--tmpfs", SYSTEMD / name] if (SYSTEMD / name).exists() else []
        join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
        trial = subprocess.run([*join, *box, "true"], capture_output=True, text=True, check=False)
        if trial.returncode:
            self.skipTest(f"no sandbox can be made: {trial.stderr}")
        env = {"PATH": os.environ["PATH"], "container": "test"}
        init = cli.Process([*join, *box, SYSTEMD / "systemd", "--system"], env=env)
        self.enter(contextlib.closing(init))
        pid = child_of(init)
        self.addCleanup(os.kill, pid, signal.SIGKILL)
        # Until the sandbox is complete, its /run is still the machine's.
        init.wait_for(lambda: Path(f"/proc/{pid}/comm").read_text() == "systemd\n", "systemd")
        self.inside = f"nsenter -t {pid} -U -m -n -p -C --preserve-credentials".split()
        self.inside += ["env", "-C", self.dir]
        init.wait_for(lambda: self.is_active("user@0"), "the user's manager")

    def shell(self, script, expect=0):
        with contextlib.closing(cli.Process([*self.inside, "sh", "-c", script], env=self.env)) as p:
            return p.wait(expect).stdout

    def is_active(self, unit):
        return self.shell(f"systemctl is-active {unit}", expect=None) == "active\n"

    def start(self, *args, wrapper=()):
        process = cli.Process([*self.inside, *wrapper, cli.QWENDIAG, *args], env=self.env)
        self.addCleanup(self._close, process)
        return process
