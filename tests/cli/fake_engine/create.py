"""From the options of `docker create` to what `docker inspect` then prints."""

import json
import os

from . import store
from .store import Refusal

LETTERS = {"d": "detach", "e": "env", "h": "hostname", "i": "interactive", "l": "label"}
LETTERS.update(m="memory", p="publish", t="tty", u="user", v="volume", w="workdir")

# Options that go into a field of HostConfig as they are.
TEXTS = {"ipc": "IpcMode", "pid": "PidMode", "runtime": "Runtime", "cpuset-cpus": "CpusetCpus"}
LISTS = {"cap-add": "CapAdd", "cap-drop": "CapDrop", "security-opt": "SecurityOpt"}
LISTS.update({"group-add": "GroupAdd", "add-host": "ExtraHosts", "volumes-from": "VolumesFrom"})
FLAGS = {"rm": "AutoRemove", "privileged": "Privileged", "read-only": "ReadonlyRootfs"}

SWITCHES = [*FLAGS, "interactive", "tty", "init"]
VALUED = [*TEXTS, *LISTS, "name", "cidfile", "env", "env-file", "entrypoint", "label", "hostname"]
VALUED += ["user", "workdir", "publish", "volume", "mount", "network", "net", "network-alias"]
VALUED += ["restart", "gpus", "device", "ulimit", "shm-size", "memory", "pull", "expose"]

DEFAULTS = json.loads("""{
"Binds": null, "ContainerIDFile": "", "LogConfig": {"Type": "json-file", "Config": {}},
"VolumeDriver": "", "ConsoleSize": [0, 0], "CgroupnsMode": "private", "Dns": [], "DnsOptions": [],
"DnsSearch": [], "IpcMode": "private", "Cgroup": "", "Links": null, "OomScoreAdj": 0, "PidMode": "",
"PublishAllPorts": false, "UTSMode": "", "UsernsMode": "", "Runtime": "runc", "Isolation": "",
"CpuShares": 0, "NanoCpus": 0, "CgroupParent": "", "BlkioWeight": 0, "BlkioWeightDevice": [],
"CpuPeriod": 0, "CpuQuota": 0, "CpusetCpus": "", "CpusetMems": "", "DeviceCgroupRules": null,
"MemoryReservation": 0, "MemorySwappiness": null, "OomKillDisable": null, "PidsLimit": null,
"MaskedPaths": ["/proc/asound", "/proc/acpi"], "ReadonlyPaths": ["/proc/bus", "/proc/fs"]}""")


class Options(dict):
    """Every value of each option, as Go's pflag reads them. rest is what follows the options."""

    def __init__(self, words, switches=(), valued=(), letters=None):
        self.rest = list(words)
        while self.rest and self.rest[0].startswith("-") and (word := self.rest.pop(0)) != "--":
            name, equals, value = word[2:].partition("=")
            if word[1] != "-":
                name, value = (letters or {}).get(word[1]), word[2:]
                if name in switches and value and value[0] != "=":
                    self.rest.insert(0, f"-{value}")
                    value = ""
                equals, value = value, value[value.startswith("=") :]
            if name in switches:
                value = value != "false"
            elif name not in valued:
                raise Refusal(f"unknown flag: {word}")
            elif not equals and not self.rest:
                raise Refusal(f"flag needs an argument: {word}")
            elif not equals:
                value = self.rest.pop(0)
            self.setdefault(name, []).append(value)

    def all(self, name):
        return self.get(name, [])

    def last(self, name, absent=None):
        return self.get(name, [absent])[-1]


def size(text):
    text = text.lower().rstrip("b")
    return int(float(text.rstrip("kmg")) * 1024 ** ("kmg".find(text[-1]) + 1))


def pairs(entries):
    return {key: value for key, _, value in (entry.partition("=") for entry in entries)}


def variables(options):
    entries = []
    for name in options.all("env-file"):
        with open(name) as file:
            entries += [line for line in file.read().splitlines() if line[:1] not in ("", "#")]
    entries += options.all("env")
    return [f"{entry}={os.environ[entry]}" if entry in os.environ else entry for entry in entries]


def port_bindings(options):
    bindings = {}
    for text in options.all("publish"):
        address, outside, inside = ["", "", *text.rsplit(":", 2)][-3:]
        binding = {"HostIp": address.strip("[]"), "HostPort": outside}
        bindings.setdefault(inside if "/" in inside else f"{inside}/tcp", []).append(binding)
    return bindings


def mount_point(source, target, mode=""):
    point = {"Destination": target, "Mode": mode, "RW": "ro" not in mode.split(",")}
    if source.startswith("/"):
        return {"Type": "bind", "Source": source, **point, "Propagation": "rprivate"}
    name = source or store.new_id()
    place = {"Name": name, "Source": store.path("volumes", name, "_data"), "Driver": "local"}
    return {"Type": "volume", **place, **point, "Propagation": ""}


def add_mounts(container, options):
    host, points = container["HostConfig"], container["Mounts"]
    for text in options.all("volume"):
        if ":" not in text:
            container["Config"]["Volumes"] = {**(container["Config"]["Volumes"] or {}), text: {}}
            continue
        source, rest = text.split(":", 1)
        source = os.path.abspath(source) if source.startswith(".") else source
        host["Binds"] = [*(host["Binds"] or []), f"{source}:{rest}"]
        points.append(mount_point(source, *rest.split(":")))
    for fields in (pairs(text.split(",")) for text in options.all("mount")):
        source = fields.get("source", fields.get("src", ""))
        target = fields.get("target", fields.get("dst", fields.get("destination")))
        mount = {"Type": fields.get("type", "volume"), "Source": source, "Target": target}
        if mount["Type"] == "bind" and not os.path.exists(source):
            raise store.daemon_error(f"bind source path does not exist: {source}")
        if fields.get("readonly", fields.get("ro", "false")) != "false":
            mount["ReadOnly"] = True
        host.setdefault("Mounts", []).append(mount)
        points.append(mount_point(source, target, "ro" if "ReadOnly" in mount else ""))
    targets = [point["Destination"] for point in points]
    if len(set(targets)) < len(targets):
        raise store.daemon_error("Duplicate mount point")
    anonymous = container["Config"]["Volumes"] or {}
    points += [mount_point("", target) for target in anonymous if target not in targets]


def gpu_request(text):
    ids = text.strip('"')[len("device=") :].split(",") if "device=" in text else None
    count = 0 if ids else -1 if text == "all" else int(text.replace("count=", ""))
    request = {"Driver": "", "Count": count, "DeviceIDs": ids}
    return {**request, "Capabilities": [["gpu"]], "Options": {}}


def device(text):
    paths = text.split(":")[:2]
    return {"PathOnHost": paths[0], "PathInContainer": paths[-1], "CgroupPermissions": "rwm"}


def ulimit(name, text):
    return {"Name": name, "Hard": int(text.split(":")[-1]), "Soft": int(text.split(":")[0])}


def host_config(options):
    policy, _, retries = options.last("restart", "no").partition(":")
    if policy != "no" and options.last("rm"):
        raise Refusal("conflicting options: cannot specify both --restart and --rm")
    memory = size(options.last("memory", "0"))
    return {
        **DEFAULTS,
        **{field: options.last(name) for name, field in TEXTS.items() if name in options},
        **{field: options.get(name) for name, field in LISTS.items()},
        **{field: options.last(name, False) for name, field in FLAGS.items()},
        **({"Init": True} if options.last("init") else {}),
        "NetworkMode": [*options.all("network"), *options.all("net"), "bridge"][0],
        "PortBindings": port_bindings(options),
        "RestartPolicy": {"Name": policy, "MaximumRetryCount": int(retries or 0)},
        "ShmSize": size(options.last("shm-size", "64m")),
        "Memory": memory,
        "MemorySwap": 2 * memory,
        "Devices": [device(text) for text in options.all("device")],
        "DeviceRequests": [gpu_request(text) for text in options.all("gpus")] or None,
        "Ulimits": [ulimit(*pair) for pair in pairs(options.all("ulimit")).items()],
    }


def config_of(options, image, identity):
    given = image["Config"]
    entrypoint, command = given["Entrypoint"], options.rest[1:] or given["Cmd"]
    if "entrypoint" in options:
        # Compose gives a list.
        words = options.last("entrypoint")
        entrypoint = (words if isinstance(words, list) else words and [words]) or None
        command = options.rest[1:] or None
    if not entrypoint and not command:
        raise store.daemon_error("no command specified")
    return {
        "Hostname": options.last("hostname", identity[:12]),
        "Domainname": "",
        "User": options.last("user", given.get("User", "")),
        "AttachStdin": False,
        "AttachStdout": not options.last("detach"),
        "AttachStderr": not options.last("detach"),
        "ExposedPorts": {port: {} for port in port_bindings(options)},
        "Tty": options.last("tty", False),
        "OpenStdin": options.last("interactive", False),
        "StdinOnce": False,
        "Env": store.merge_env(given["Env"], variables(options)),
        "Cmd": command,
        "Image": options.rest[0],
        "Volumes": given.get("Volumes"),
        "WorkingDir": options.last("workdir", given["WorkingDir"]),
        "Entrypoint": entrypoint,
        "OnBuild": None,
        "Labels": {**given.get("Labels", {}), **pairs(options.all("label"))},
    }


def create(options):
    if not options.rest:
        raise Refusal("'docker run' requires at least 1 argument")
    if options.last("cidfile") and os.path.exists(options.last("cidfile")):
        raise Refusal("container ID file found, make sure the other container isn't running")
    identity, image = store.new_id(), store.image(options.rest[0])
    name = options.last("name", f"quirky_{identity[:6]}")
    config, host = config_of(options, image, identity), host_config(options)
    program, *args = (config["Entrypoint"] or []) + (config["Cmd"] or [])
    network = {"IPAMConfig": None, "Links": None, "Aliases": options.get("network-alias")}
    state = {"Status": "created", "Running": False, "Paused": False, "Restarting": False}
    container = {
        "Id": identity,
        "Path": program,
        "Args": args,
        "State": {**state, "OOMKilled": False, "Dead": False, "Pid": 0, "ExitCode": 0},
        "Image": image["Id"],
        "Name": f"/{name}",
        "RestartCount": 0,
        "HostConfig": host,
        "Mounts": [],
        "Config": config,
        "NetworkSettings": {"Ports": {}, "Networks": {host["NetworkMode"]: network}},
    }
    add_mounts(container, options)
    with store.locked():
        store.claim_name(name)
        store.save(container)
    if options.last("cidfile"):
        with open(options.last("cidfile"), "w") as file:
            file.write(identity)
    return container
