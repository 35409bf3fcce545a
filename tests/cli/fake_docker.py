"""Passes for `docker` with one compose service, whose container is a plain process.

The user's files are JSON, as `docker compose config` prints it. Of our override it reads only
`restart`, `command` and `environment`; tests/real checks overrides with the real program.
"""

import json
import os
import signal
import subprocess
import sys
import time

STATE = "container.json"
STATUS = "container.status"
LOG = "container.log"
CALLS = "docker-calls.jsonl"
KILLED = 128 + signal.SIGKILL

# Outlives the server, to note how that ended.
SUPERVISOR = f'trap : TERM; "$@"; echo $? >{STATUS}.new; mv {STATUS}.new {STATUS}'


def read_json(path):
    if not os.path.exists(path):
        return None
    with open(path) as file:
        return json.load(file)


def apply_override(service, path):
    with open(path) as file:
        text = file.read()
    if text.startswith("{"):
        return service.update(*json.loads(text)["services"].values())
    lines = [line.strip() for line in text.splitlines()][2:]
    for line in lines:
        key, _, value = line.partition(": ")
        if line == "command:":
            service["command"] = []
        elif line.startswith("- "):
            service["command"].append(json.loads(line[2:]))
        elif key == "restart":
            service["restart"] = json.loads(value)
        elif line != "environment:":
            service["environment"][json.loads(key)] = json.loads(value)


def is_running():
    return os.path.exists(STATE) and not os.path.exists(STATUS)


def stop():
    if is_running():
        os.killpg(read_json(STATE)["group"], signal.SIGTERM)
    while is_running():
        time.sleep(0.005)


def remove():
    for path in (STATE, STATUS):
        if os.path.exists(path):
            os.remove(path)


def up(service, labels):
    stop()
    remove()
    words = [word.replace("$$", "$") for word in service["entrypoint"] + service["command"]]
    with open(LOG, "w") as log:
        process = subprocess.Popen(
            ["sh", "-c", SUPERVISOR, "sh", *words],
            env={**os.environ, **service["environment"]},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    with open(STATE, "w") as file:
        json.dump({"group": process.pid, "service": service, "labels": labels}, file)


def ps(name, args):
    if "json" in args and os.path.exists(STATE):
        state = "running" if is_running() else "exited"
        print(json.dumps({"ID": "c0", "State": state, "ExitCode": read_json(STATUS) or 0}))
    elif is_running():
        print("c0" if "-q" in args else name)


def compose(args):
    files, env_files = [], []
    while args[0] in ("-f", "--env-file"):
        (files if args[0] == "-f" else env_files).append(os.path.abspath(args[1]))
        args = args[2:]
    labels = {
        "com.docker.compose.project.config_files": ",".join(files),
        "com.docker.compose.project.environment_file": ",".join(env_files),
    }
    if args[0] == "version":
        return
    config = read_json(files[0])
    ((name, service),) = config["services"].items()
    for path in files[1:]:
        apply_override(service, path)
    with open(CALLS, "a") as calls:
        calls.write(json.dumps({"verb": args[0], "service": service}) + "\n")
    verbs = {
        "config": lambda: print(json.dumps(config)),
        "up": lambda: up(service, labels),
        "stop": stop,
        "rm": remove,
        "ps": lambda: ps(name, args),
        "logs": lambda: subprocess.run(["cat", LOG], check=True),
    }
    verbs[args[0]]()


def main():
    if sys.argv[1] == "inspect":
        state = {"OOMKilled": read_json(STATUS) == KILLED}
        print(json.dumps(read_json(STATE)["labels"] if "Labels" in sys.argv[3] else state))
    else:
        compose(sys.argv[2:])
