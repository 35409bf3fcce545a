"""`docker compose`. The real program reads the files if the test has it; else they are JSON."""

import json
import os
import re

from . import create, runtime, store
from .create import Options

LABEL = "com.docker.compose."
VARIABLE = re.compile(r"\$\$|\$(\w+)|\$\{(\w+)(?:(:?)-([^}]*))?\}")


def read_override(text):
    """The YAML that qwendiag writes, whose values are JSON. A key with a tag ends in "!"."""
    _, name, *lines = text.splitlines()
    service, key = {}, None
    for line in lines:
        if line.startswith("      - "):
            service[key] = [*(service[key] or []), json.loads(line[8:])]
        elif line.startswith("      "):
            service[key] = {**(service[key] or {}), **json.loads(f"{{{line}}}")}
        elif not line.startswith("    deploy:"):
            key, tag, value = re.fullmatch(r" +(\w+): ?(!\w+)? ?(.*)", line).groups()
            key += "!" if tag else ""
            service[key] = json.loads(value or "null")
    return {"services": {json.loads(name.strip(" :")): service}}


def merge(into, more):
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            merge(into[key], value)
        else:
            into[key.rstrip("!")] = value


def map_strings(node, change):
    if isinstance(node, dict):
        return {key: map_strings(value, change) for key, value in node.items()}
    if isinstance(node, list):
        return [map_strings(item, change) for item in node]
    return change(node) if isinstance(node, str) else node


class Project:
    def __init__(self, words):
        valued = ["file", "env-file", "profile", "project-name", "project-directory"]
        self.options = Options(words, (), valued, {"f": "file", "p": "project-name"})
        self.lead = words[: len(words) - len(self.options.rest)]
        usual = ("compose.yaml", "compose.yml", "docker-compose.yml", "compose.override.yaml")
        files = self.options.all("file") or filter(os.path.exists, usual)
        self.files = [os.path.abspath(name) for name in files]
        self.env_files = [os.path.abspath(name) for name in self.options.all("env-file")]

    @property
    def folder(self):
        return os.path.abspath(self.options.last("project-directory", f"{self.files[0]}/.."))

    def variables(self):
        lines = []
        for path in self.env_files or filter(os.path.exists, [f"{self.folder}/.env"]):
            with open(path) as file:
                lines += file.read().splitlines()
        return {**create.pairs(lines), **os.environ}

    def config(self, *words):
        if not self.files:
            raise store.Refusal("no configuration file provided: not found")
        if real := store.settings["compose"]:
            import subprocess

            command = [real, *self.lead, "config", "--format", "json", *words]
            env = {**os.environ, "DOCKER_HOST": f"unix://{store.path('no-engine')}"}
            done = subprocess.run(command, env=env, capture_output=True, text=True)
            if done.returncode:
                raise store.Refusal(done.stderr)
            return json.loads(done.stdout)
        config = {"name": re.sub(r"[^a-z0-9_-]", "", os.path.basename(self.folder).lower())}
        for path in self.files:
            with open(path) as file:
                text = file.read()
            merge(config, json.loads(text) if text.startswith("{") else read_override(text))
        known = self.variables()
        config["name"] = (
            self.options.last("project-name", known.get("COMPOSE_PROJECT_NAME")) or (config["name"])
        )

        def value_of(match):
            value = known.get(match[1] or match[2])
            value = match[4] or "" if value is None or (match[3] and not value) else value
            return "$$" if match[0] == "$$" else value.replace("$", "$$")

        return config if words else map_strings(config, lambda s: VARIABLE.sub(value_of, s))

    def containers(self, services):
        name = self.config()["name"]
        labelled = [(c, c["Config"]["Labels"]) for c in store.containers()]
        return [
            container
            for container, labels in labelled
            if labels.get(LABEL + "project") == name
            and (not services or labels[LABEL + "service"] in services)
        ]

    def run_options(self, config, name):
        service = map_strings(config["services"][name], lambda text: text.replace("$$", "$"))
        labels = {"project": config["name"], "service": name, "oneoff": "False"}
        labels["project.config_files"] = ",".join(self.files)
        labels["project.working_dir"] = self.folder
        if self.env_files:
            labels["project.environment_file"] = ",".join(self.env_files)
        options = Options([])
        options.rest = [service.get("image", f"{config['name']}-{name}")]
        options.rest += service.get("command") or []
        options.update(
            name=[service.get("container_name", f"{config['name']}-{name}-1")],
            label=[f"{LABEL}{key}={value}" for key, value in labels.items()],
            network=[service.get("network_mode", f"{config['name']}_default")],
            env=[
                f"{k}={v}" for k, v in (service.get("environment") or {}).items() if v is not None
            ],
            publish=[
                f"{port.get('host_ip', '')}:{port.get('published', '')}:{port['target']}"
                for port in service.get("ports", [])
            ],
            volume=[self.volume(config, v) for v in service.get("volumes") or []],
        )
        plain = {"entrypoint": "entrypoint", "restart": "restart", "working_dir": "workdir"}
        options.update({to: [service[key]] for key, to in plain.items() if service.get(key)})
        return options

    def volume(self, config, volume):
        source = volume.get("source")
        if volume["type"] != "bind" and source:
            source = config["volumes"][source]["name"]
        mode = "ro" if volume.get("read_only") else "rw"
        return f"{source}:{volume['target']}:{mode}" if source else volume["target"]

    def up(self, words):
        options = Options(words, ["detach", "force-recreate"], (), {"d": "detach"})
        config = self.config()
        for name in options.rest or config["services"]:
            if name not in config["services"]:
                raise store.Refusal(f"no such service: {name}")
            for old in self.containers([name]):
                runtime.stop(old)
                store.delete(old)
            runtime.start(create.create(self.run_options(config, name)))

    def ps(self, words):
        letters = {"a": "all", "q": "quiet"}
        options = Options(words, ["all", "quiet", "services"], ["status", "format"], letters)
        for c in self.containers(options.rest):
            row = {"ID": c["Id"][:12], "Name": c["Name"][1:], "State": c["State"]["Status"]}
            row["ExitCode"] = c["State"]["ExitCode"]
            if options.last("all") or row["State"] == options.last("status", "running"):
                service = "services" in options and c["Config"]["Labels"][LABEL + "service"]
                print(service or (c["Id"] if "quiet" in options else json.dumps(row)))

    def logs(self, words):
        for c in self.containers(Options(words, ["no-color", "no-log-prefix"], ["tail"]).rest):
            runtime.print_log(c)

    def stop(self, words):
        for container in self.containers(Options(words).rest):
            runtime.stop(container)

    def rm(self, words):
        for container in self.containers(Options(words, ["force"], (), {"f": "force"}).rest):
            if not runtime.is_running(container):
                store.delete(container)


def compose(words):
    project = Project(words)
    verb, *words = project.options.rest
    if verb == "version":
        print("Docker Compose version v2.39.1")
    elif verb == "config":
        options = Options(words, ["no-interpolate"], ["format"])
        print(json.dumps(project.config(*["--no-interpolate"] * ("no-interpolate" in options))))
    elif verb in ("up", "ps", "logs", "stop", "rm"):
        getattr(project, verb)(words)
    else:
        raise store.Refusal(f'unknown docker command: "compose {verb}"')
