"""The verbs of `docker`."""

import json
import os
import signal
import sys

from . import create, runtime, store
from .create import Options
from .store import Refusal


def run(words):
    options = Options(words, [*create.SWITCHES, "detach"], create.VALUED, create.LETTERS)
    detach = options.last("detach")
    if options.last("interactive") and options.last("tty") and not detach and not os.isatty(0):
        raise Refusal("the input device is not a TTY")
    container = create.create(options)
    if not detach:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda number, _: runtime.send(container, number))
    runtime.start(container)
    if detach:
        return print(container["Id"])
    runtime.print_log(container, follow=True)
    sys.exit(runtime.wait(container))


def create_only(words):
    print(create.create(Options(words, create.SWITCHES, create.VALUED, create.LETTERS))["Id"])


def passes(container, condition):
    kind, _, wanted = condition.partition("=")
    labels = container["Config"]["Labels"]
    if kind != "label":
        raise store.daemon_error(f"invalid filter '{kind}'")
    return wanted in [*labels, *(f"{key}={value}" for key, value in labels.items())]


def ps(words):
    letters = {"a": "all", "q": "quiet", "f": "filter"}
    options = Options(words, ["all", "quiet", "no-trunc"], ["filter"], letters)
    for c in store.containers():
        is_listed = options.last("all") or c["State"]["Running"]
        if is_listed and all(passes(c, condition) for condition in options.all("filter")):
            identity = c["Id"] if "no-trunc" in options else c["Id"][:12]
            print(identity, *([] if "quiet" in options else [c["Name"][1:]]))


def inspect(words, find=store.find):
    """What it finds is printed even if something else is missing. A format is {{json .A.B}}."""
    options = Options(words, (), ["format"], {"f": "format"})
    found, missing = [], None if options.rest else Refusal("requires at least 1 argument")
    for name in options.rest:
        try:
            found.append(find(name))
        except Refusal as refusal:
            missing = refusal
    if "format" not in options:
        print(json.dumps(found, indent=4))
    for value in found if "format" in options else ():
        for key in options.last("format").strip("{}").split(".")[1:]:
            value = value[key]
        print(json.dumps(value))
    if missing:
        raise missing


def image(words):
    if words[:1] != ["inspect"]:
        raise Refusal("unknown command: docker image")
    inspect(words[1:], store.image)


def each(action, switches=(), valued=(), **letters):
    """A verb that takes the names of containers."""

    def verb(words):
        options = Options(words, switches, valued, letters)
        if not options.rest:
            raise Refusal("requires at least 1 argument")
        for name in options.rest:
            action(store.find(name), options)

    return verb


def remove(container, options):
    if runtime.is_running(container) and not options.last("force"):
        raise store.daemon_error("cannot remove container: container is running")
    runtime.stop(container, 0)
    store.delete(container)


def rename(words):
    def change(container):
        store.claim_name(words[1])
        container["Name"] = f"/{words[1]}"

    store.update(store.find(words[0]), change)


def compose(words):
    from .compose import compose

    compose(words)


VERBS = {
    "run": run,
    "create": create_only,
    "ps": ps,
    "inspect": inspect,
    "image": image,
    "rename": rename,
    "compose": compose,
    "start": each(lambda c, _: runtime.start(c)),
    "stop": each(lambda c, o: runtime.stop(c, int(o.last("time", 10))), (), ["time"], t="time"),
    "rm": each(remove, ["force", "volumes"], f="force", v="volumes"),
    "wait": each(lambda c, _: print(runtime.wait(c))),
    "diff": each(lambda c, _: print(store.settings.get("diff", ""), end="")),
    "logs": each(
        lambda c, o: runtime.print_log(c, o.last("follow")), ["follow"], ["tail"], f="follow"
    ),
    "dump": lambda _: print(json.dumps(store.containers())),
}


def main(home):
    store.settings.update(store.read_json(f"{home}/settings.json"), home=home)
    verb, *words = sys.argv[1 + (sys.argv[1] == "container") :]
    refusals = store.settings["refusals"]
    try:
        if verb in refusals or "*" in refusals or verb not in VERBS:
            raise Refusal(refusals.get(verb, refusals.get("*", f"unknown command: docker {verb}")))
        VERBS[verb](words)
    except (Refusal, FileNotFoundError) as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(125 if verb in ("run", "create") else 1)
