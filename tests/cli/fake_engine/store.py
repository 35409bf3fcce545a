"""Images and containers. A container is a folder with its `inspect` output and its log."""

import binascii
import contextlib
import fcntl
import json
import os

settings = {}


class Refusal(Exception):
    pass


def daemon_error(text):
    return Refusal(f"Error response from daemon: {text}")


def path(*parts):
    return os.path.join(settings["home"], *parts)


def path_of(container, name=""):
    return path("containers", container["Id"], name)


def read_json(file_name):
    with open(file_name) as file:
        return json.load(file)


def new_id():
    return os.urandom(32).hex()


@contextlib.contextmanager
def locked():
    with open(path("fake_engine", "store.py")) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def save(container):
    os.makedirs(path_of(container), exist_ok=True)
    with open(path_of(container, "draft"), "w") as file:
        json.dump(container, file)
    os.rename(file.name, path_of(container, "json"))


def load(container):
    """As it is now; None if it has been removed."""
    with contextlib.suppress(FileNotFoundError):
        return read_json(path_of(container, "json"))


def update(container, change):
    with locked():
        if current := load(container):
            change(current)
            save(current)
    return current


def delete(container):
    with locked(), contextlib.suppress(FileNotFoundError):
        os.rename(path_of(container), path(f"removed-{container['Id']}"))


def containers():
    return [c for c in (load({"Id": name}) for name in os.listdir(path("containers"))) if c]


def find(name):
    known = containers()
    named = [c for c in known if c["Name"] == "/" + name.lstrip("/")]
    for container in named or [c for c in known if name and c["Id"].startswith(name)]:
        return container
    raise daemon_error(f"No such container: {name}")


def claim_name(name):
    for other in containers():
        if other["Name"] == f"/{name}":
            raise daemon_error(
                f'Conflict. The container name "/{name}" is already in use by container '
                f'"{other["Id"]}". You have to remove (or rename) that container to be able to '
                "reuse that name."
            )


def image(wanted):
    for name, declared in settings["images"].items():
        digest = "sha256:" + f"{binascii.crc32(json.dumps([name, declared]).encode()):08x}" * 8
        if wanted in (name, digest) or f"{wanted}:latest" == name:
            config = {"Entrypoint": None, "Cmd": None, "WorkingDir": "", **declared["Config"]}
            config["Env"] = merge_env([f"PATH={settings['path']}"], config.get("Env", []))
            return {**declared, "Id": digest, "RepoTags": [name], "Config": config}
    raise daemon_error(f"No such image: {wanted}")


def merge_env(base, changes):
    """A name without a value unsets the variable."""
    return list({entry.partition("=")[0]: entry for entry in [*base, *changes]}.values())
