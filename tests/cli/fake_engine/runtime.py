"""Running a container. A shim, which outlives the command that made it, waits for its end."""

import contextlib
import fcntl
import json
import os
import signal
import time

from . import store

KILLED = 128 + signal.SIGKILL
POLL_S = 0.005
NS_GET_USERNS = 0xB701


def libc():
    import ctypes

    return ctypes.CDLL(None)


def rename_process(name):
    if os.path.exists("/proc/self/comm"):
        with open("/proc/self/comm", "w") as comm:
            comm.write(name)


def has_own_network(container):
    return store.settings["bwrap"] and container["HostConfig"]["NetworkMode"] != "host"


def publish(container):
    """Returns a listening socket and the container's port for each one that needs forwarding."""
    import socket

    host, forwards = container["HostConfig"], []
    ports = {} if host["NetworkMode"] == "host" else json.loads(json.dumps(host["PortBindings"]))
    for port, bindings in ports.items():
        for binding in bindings:
            wanted = int(binding["HostPort"] or 0)
            try:
                listener = socket.create_server(("127.0.0.1", wanted))
            except OSError:
                raise store.daemon_error(
                    "driver failed programming external connectivity: "
                    f"Bind for 0.0.0.0:{wanted} failed: port is already allocated"
                ) from None
            outside, inside = listener.getsockname()[1], int(port.split("/")[0])
            binding.update(HostIp=binding["HostIp"] or "0.0.0.0", HostPort=str(outside))
            if has_own_network(container) or outside != inside:
                forwards.append((listener, inside))
            else:
                listener.close()
    container["NetworkSettings"]["Ports"] = ports
    return forwards


def relay(client, port):
    import select
    import socket

    with socket.create_connection(("127.0.0.1", port)) as server:
        peers = {client: server, server: client}
        for end in peers:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while server in peers:
            for end in select.select(list(peers), [], [])[0]:
                if data := end.recv(1 << 16):
                    peers[end].sendall(data)
                else:
                    peers.pop(end).shutdown(socket.SHUT_WR)


def enter_network(c, pid):
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    if c.setns(network, 0) and (
        c.setns(fcntl.ioctl(network, NS_GET_USERNS), 0) or c.setns(network, 0)
    ):
        raise OSError("cannot enter the container's network")


def fork(work):
    if pid := os.fork():
        return pid
    try:
        work()
    finally:
        os._exit(0)


def proxy(container, pid, listener, port):
    def serve(client):
        listener.close()
        if c:
            enter_network(c, pid)
        relay(client, port)

    rename_process("docker-proxy")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    c = libc() if has_own_network(container) else None
    while True:
        with listener.accept()[0] as client:
            fork(lambda client=client: serve(client))


def mount_options(mounts):
    """A folder that lacks a mount point is rebuilt in memory, so that the host's stays as it is."""
    rebuilt, words = set(), []
    for _, target, _ in mounts:
        if not os.path.exists(target) and not any(target.startswith(f"{m[1]}/") for m in mounts):
            while not os.path.isdir(target):
                target = os.path.dirname(target)
            rebuilt.add(os.path.realpath(target))
    for folder in sorted(rebuilt | {"/"}):
        words += ["--tmpfs", folder] if folder != "/" else []
        for path in (entry.path for entry in os.scandir(folder)):
            if os.path.islink(path):
                words += ["--symlink", os.readlink(path), path]
            else:
                words += ["--dev-bind-try", path, path]
    for source, target, writable in sorted(mounts, key=lambda mount: mount[1]):
        words += ["--bind" if writable else "--ro-bind", source, os.path.realpath(target)]
    return words


def spawn(container, log):
    """Returns the child to wait for, and the id of the container's first process."""
    import subprocess

    config, bwrap = container["Config"], store.settings["bwrap"]
    files = store.image(container["Image"])["files"]
    mounts = [(source, target, False) for target, source in files.items()]
    for point in container["Mounts"]:
        if not os.path.exists(point["Source"]):
            os.makedirs(point["Source"])
        mounts.append((point["Source"], point["Destination"], point["RW"]))
    folder = config["WorkingDir"] or store.settings["folder"]
    words = [container["Path"], *container["Args"]]
    env = dict(entry.split("=", 1) for entry in config["Env"] if "=" in entry)
    how = {"env": env, "stdout": log, "stderr": log, "start_new_session": True}
    if not bwrap:
        if mounts:
            raise store.daemon_error("this stand-in needs bubblewrap for mounts")
        child = subprocess.Popen(words, cwd=folder, **how)
        return child, child.pid
    info, info_end = os.pipe()
    options = [*mount_options(mounts), "--chdir", folder, "--info-fd", str(info_end)]
    options += ["--unshare-net"] if has_own_network(container) else []
    child = subprocess.Popen([bwrap, *options, "--", *words], pass_fds=[info_end], **how)
    os.close(info_end)
    with open(info) as file:
        return child, json.load(file)["child-pid"]


def run_once(container, started):
    """Returns its exit status."""
    forwards = publish(container)
    with open(store.path_of(container, "log"), "a") as log:
        child, pid = spawn(container, log)
    proxies = [fork(lambda f=f: (started.close(), proxy(container, pid, *f))) for f in forwards]
    for listener, _ in forwards:
        listener.close()
    container["State"].update(Status="running", Running=True, Pid=pid, ExitCode=0, OOMKilled=False)
    changes = {key: container[key] for key in ("State", "NetworkSettings")}
    store.update(container, lambda current: current.update(changes))
    with open(store.path("started.jsonl"), "a") as journal:
        journal.write(json.dumps(container) + "\n")
    started.close()
    code = child.wait()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    for pid in proxies:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    return code if code >= 0 else 128 - code


def shim(container, started):
    os.setsid()
    os.chdir("/")
    rename_process("containerd-shim")
    for fd in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), fd)
    os.closerange(3, started.fileno())
    os.closerange(started.fileno() + 1, 256)
    policy, stopped = container["HostConfig"]["RestartPolicy"]["Name"], stop_mark(container)
    while True:
        try:
            code = run_once(container, started)
        except (store.Refusal, OSError) as refusal:
            code, policy = 128, "no"
            if not started.closed:
                started.write(str(refusal))
        if policy == "no" or (policy == "on-failure" and not code) or os.path.exists(stopped):
            break
        store.update(container, lambda c: c["State"].update(Status="restarting", Pid=0))
        time.sleep(0.1)
    state = {"Status": "exited", "Running": False, "Pid": 0, "ExitCode": code}
    state["OOMKilled"] = code == KILLED and not os.path.exists(stopped)
    with open(store.path(f"status-{container['Id']}"), "w") as file:
        file.write(str(code))
    store.update(container, lambda current: current["State"].update(state))
    started.close()
    if container["HostConfig"]["AutoRemove"]:
        # As with Docker, the name is still taken when `stop` returns.
        time.sleep(0.1)
        store.delete(container)


def stop_mark(container):
    return store.path(f"stopped-{container['Id']}")


def is_running(container):
    return (store.load(container) or {"State": {}})["State"].get("Running")


def start(container):
    if is_running(container):
        return
    with contextlib.suppress(FileNotFoundError):
        os.remove(stop_mark(container))
    reader, writer = os.pipe()
    with open(writer, "w") as started:
        os.waitpid(fork(lambda: (os.setsid(), fork(lambda: shim(container, started)))), 0)
    with open(reader) as file:
        if complaint := file.read():
            raise store.Refusal(complaint)


def send(container, number):
    if pid := (store.load(container) or {"State": {}})["State"].get("Pid"):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def stop(container, seconds=10):
    open(stop_mark(container), "w").close()
    send(container, signal.SIGTERM if seconds else signal.SIGKILL)
    deadline = time.monotonic() + seconds
    while is_running(container):
        if time.monotonic() > deadline:
            send(container, signal.SIGKILL)
        time.sleep(POLL_S)


def wait(container):
    while is_running(container):
        time.sleep(4 * POLL_S)
    path = store.path(f"status-{container['Id']}")
    return store.read_json(path) if os.path.exists(path) else 0


def print_log(container, follow=False):
    with contextlib.suppress(FileNotFoundError), open(store.path_of(container, "log"), "rb") as log:
        while True:
            goes_on = follow and is_running(container)
            while data := log.read(4096):
                os.write(1, data)
            if not goes_on:
                break
            time.sleep(4 * POLL_S)
