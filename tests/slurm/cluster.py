"""A real Slurm of one machine, with all its state in one folder.

It listens on fixed ports, so it starts only in a network namespace that has nothing but loopback.
"""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

# Neither name resolves, so only NodeAddr leads to a node. The second is "another machine".
NODES = {"gpu1": "127.0.0.1", "gpu2": "127.0.0.2"}
JOBS_A_NODE = 4

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoCtldInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MessageTimeout=3
KillWait=5
MinJobAge=10
Licenses=pair:2,single:1
NodeName=gpu1 NodeHostname={host} NodeAddr={gpu1} Port=6821 CPUs={cpus}
NodeName=gpu2 NodeHostname=gpu2 NodeAddr={gpu2} Port=6822 CPUs={cpus}
PartitionName=main Nodes=gpu1 Default=YES PriorityTier=1
PartitionName=both Nodes=gpu1,gpu2 PriorityTier=1
PartitionName=gentle Nodes=gpu1 PriorityTier=1 PreemptMode=CANCEL GraceTime=20
PartitionName=urgent Nodes=gpu1 PriorityTier=2
"""


def daemon(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin") or name


class Cluster:
    def __init__(self, folder):
        if [name for _, name in socket.if_nameindex() if name.startswith(("e", "w"))]:
            raise RuntimeError("this needs a network of its own; use `make check-slurm`")
        self.folder = Path(folder)
        self.env = {"PATH": os.environ["PATH"], "SLURM_CONF": f"{folder}/slurm.conf"}
        self.daemons = {}
        subprocess.run([daemon("ip"), "link", "set", "lo", "up"], check=True)
        # With no address but 127.0.0.1, getaddrinfo() takes IPv4 to be absent.
        address = [daemon("ip"), "address", "replace", f"{NODES['gpu2']}/8", "dev", "lo"]
        subprocess.run(address, check=True)
        settings = {"host": socket.gethostname().partition(".")[0], "user": getpass.getuser()}
        text = CONFIGURATION.format(folder=folder, cpus=JOBS_A_NODE, **settings, **NODES)
        (self.folder / "slurm.conf").write_text(text)
        (self.folder / "munge.key").touch(0o600)
        (self.folder / "munge.key").write_bytes(os.urandom(128))

    def start(self):
        files = (
            ("key-file", "key"),
            ("socket", "socket"),
            ("pid-file", "pid"),
            ("seed-file", "seed"),
        )
        options = [f"--{option}={self.folder}/munge.{suffix}" for option, suffix in files]
        self.spawn("munged", "munged", "--foreground", "--force", *options)
        self.wait((self.folder / "munge.socket").exists)
        self.spawn("slurmctld", "slurmctld", "-D")
        for node in NODES:
            self.spawn(node, "slurmd", "-D", "-N", node)
        self.wait(lambda: set(self.ask("sinfo", "-h", "-o", "%T", check=False).split()) == {"idle"})

    def spawn(self, name, program, *args):
        with (self.folder / f"{name}.out").open("ab") as log:
            words = [daemon(program), *args]
            self.daemons[name] = subprocess.Popen(words, env=self.env, stdout=log, stderr=log)

    def wait(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            if time.monotonic() > deadline:
                logs = [log.read_text()[-2000:] for log in self.folder.glob("*.out")]
                raise RuntimeError("\n".join(["Slurm did not get there:", *logs]))
            time.sleep(0.2)

    def ask(self, *words, check=True):
        options = {"env": self.env, "cwd": self.folder, "capture_output": True, "text": True}
        return subprocess.run(words, check=check, **options).stdout

    def queue(self, *options, show="%i"):
        return self.ask("squeue", "--noheader", "--format", show, *options).splitlines()

    def empty(self):
        self.ask("scancel", "--me")
        self.wait(lambda: not self.queue())

    def close(self):
        with contextlib.suppress(subprocess.CalledProcessError, RuntimeError):
            self.empty()
        for process in reversed(self.daemons.values()):
            process.terminate()
            process.wait()
