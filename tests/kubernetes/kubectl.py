"""kubectl, but for the two commands that need a running pod.

`rollout status` succeeds if $IMAGES has a program named after the image's tag. `port-forward` runs
that program with the arguments and variables that the API server has stored, and adds the
Deployment to the lines of $STARTED.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

REAL = os.environ["REAL_KUBECTL"]


def main(args):
    if "rollout" not in args and "port-forward" not in args:
        os.execv(REAL, [REAL, *args])
    name = next(arg for arg in args if arg.startswith("deployment/"))
    namespace = args[args.index("--namespace") + 1]
    stored = json.loads(subprocess.check_output([REAL, "-n", namespace, "get", name, "-o", "json"]))
    container = stored["spec"]["template"]["spec"]["containers"][-1]
    program = Path(os.environ["IMAGES"], container["image"].rpartition(":")[2])
    if "rollout" in args:
        if not program.exists():
            os.execv(REAL, [REAL, *args])
        print(f'deployment "{stored["metadata"]["name"]}" successfully rolled out')
        return
    with open(os.environ["STARTED"], "a") as started:
        started.write(json.dumps(stored) + "\n")
    env = {entry["name"]: entry.get("value", "") for entry in container.get("env", [])}
    env.update(PATH=os.environ["PATH"], HOME=os.environ["HOME"], PORT=args[-1].partition(":")[0])
    command = container.get("command", [str(program)]) + container.get("args", [])
    os.execvpe(command[0], command, env)


if __name__ == "__main__":
    main(sys.argv[1:])
