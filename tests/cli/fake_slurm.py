"""sbatch, scontrol, squeue, scancel and sinfo, as far as qwendiag uses them.

They print what Slurm 22.05 does; tests/slurm checks the same against the real one. A job is a
folder in $FAKE_SLURM, and files beside those set the scene:

    limit     the most jobs that may run at once
    silence   so many of the next commands get no answer
    node      what sinfo says of the one node, as HOST|ADDRESS|STATE
    cluster   the name that sbatch prints, and that later commands must give
"""

import fcntl
import os
import signal
import sys
import time

HOME = os.environ.get("FAKE_SLURM", "")
NODE = "gpu1"


def read(*path, absent=""):
    try:
        with open(os.path.join(HOME, *path)) as file:
            return file.read()
    except FileNotFoundError:
        return absent


def write(*path, text):
    draft = os.path.join(HOME, f"draft-{os.getpid()}")
    with open(draft, "w") as file:
        file.write(str(text))
    os.rename(draft, os.path.join(HOME, *path))


def option(name):
    values = [word.partition("=")[2] for word in sys.argv if word.startswith(f"--{name}=")]
    return values[-1] if values else None


def lock():
    file = open(os.path.join(HOME, "lock"), "w")  # noqa: SIM115
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def jobs(*states):
    ids = sorted(filter(str.isdigit, os.listdir(HOME)), key=int)
    return [job for job in ids if not states or read(job, "state") in states]


def named():
    return [job for job in jobs("PENDING", "RUNNING") if read(job, "name") == option("name")]


def node():
    return read("node", absent="localhost|127.0.0.1|idle")


def may_run(job):
    has_room = len(jobs("RUNNING")) < int(read("limit", absent="99"))
    return has_room and jobs("PENDING")[0] == job and node().endswith("idle")


def supervise(job):
    """Waits for the job's turn, and runs it. What is written into `fate` ends it, in that state."""
    while True:
        with lock():
            if read(job, "fate"):
                return write(job, "state", text=read(job, "fate"))
            if may_run(job):
                write(job, "state", text="RUNNING")
                break
        time.sleep(0.02)
    if not (pid := os.fork()):
        os.setsid()
        output = os.open(option("output").replace("%%", "%"), os.O_WRONLY | os.O_APPEND)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.execv("/bin/bash", ["bash", os.path.join(HOME, job, "script")])
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if read(job, "fate") and os.getpgid(pid) == pid:
            os.killpg(pid, signal.SIGKILL)
        time.sleep(0.02)
    # The port closes before Slurm shows why.
    time.sleep(0.3 if read(job, "fate") != "CANCELLED" else 0.05)
    write(job, "code", text=f"{os.WEXITSTATUS(ended[1])}:{os.WTERMSIG(ended[1])}")
    write(job, "state", text=read(job, "fate") or ("FAILED" if ended[1] else "COMPLETED"))


def sbatch():
    script = sys.stdin.read()
    if "--partition=none" in script or not script.startswith("#!") or "\r" in script:
        sys.exit("sbatch: error: Batch job submission failed: Invalid partition name specified")
    with lock():
        job = str(len(jobs()) + 1)
        os.mkdir(os.path.join(HOME, job))
        write(job, "script", text=script)
        write(job, "options", text="\n".join(sys.argv[1:]))
        write(job, "name", text=option("job-name"))
        write(job, "state", text="PENDING")
    print(job, *read("cluster").split(), sep=";", flush=True)
    if not os.fork():
        os.setsid()
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        supervise(job)


def scontrol():
    job = sys.argv[-1]
    state = read(job, "state")
    if state in ("", "FORGOTTEN") or read("cluster") != (option("clusters") or ""):
        sys.exit("slurm_load_jobs error: Invalid job id specified")
    reason = "QOSMaxJobsPerUserLimit" if node().endswith("idle") else "ReqNodeNotAvail"
    print(
        f"JobId={job} JobState={state} Reason={reason if state == 'PENDING' else None}",
        f"ExitCode={read(job, 'code', absent='0:0')} ReqNodeList=(null)",
        "NodeList=(null)" if state == "PENDING" else f"NodeList={NODE} BatchHost={NODE}",
    )


def squeue():
    for job in named():
        print(f"job={job}")


def scancel():
    for job in named():
        write(job, "fate", text="CANCELLED")


def sinfo():
    print(node())


def main():
    with lock():
        silence = int(read("silence", absent="0"))
        write("silence", text=max(silence - 1, 0))
    if silence:
        sys.exit("error: Unable to contact slurm controller (connect failure)")
    globals()[os.path.basename(sys.argv[0])]()
