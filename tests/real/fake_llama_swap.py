"""Passes for llama-swap: runs one model's `cmd` at a time, and passes requests on to it.

It follows that program's source for macros, ports, aliases, filters and the routes that qwendiag
uses. It has no groups, peers or timeouts. Each start is noted in swap-starts.jsonl.
"""

import argparse
import http.client
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import yaml  # type: ignore[import-untyped]

HOST = "127.0.0.1"
LOG = "swap-upstream.log"


def without_comments(text):
    return "\n".join(line for line in text.split("\n") if not line.strip().startswith("#"))


def read_models(path):
    with open(path) as file:
        text = re.sub(r"\$\{env\.(\w+)\}", lambda found: os.environ[found[1]], file.read())
    config = yaml.safe_load(text)
    port = config.get("startPort", 5800)
    for name, model in sorted(config["models"].items()):
        macros = {"MODEL_ID": name, **config.get("macros", {}), **model.get("macros", {})}
        command = without_comments(model["cmd"])
        for macro, value in reversed(macros.items()):
            command = command.replace(f"${{{macro}}}", str(value))
        if "${PORT}" not in command:
            sys.exit(f"model {name}: proxy uses ${{PORT}} but cmd does not")
        model.update(name=name, port=port, cmd=command.replace("${PORT}", str(port)))
        if re.search(r"\$\{[\w-]+\}", model["cmd"]):
            sys.exit(f"unknown macro found in {name}.cmd")
        port += 1
    return config["models"]


def is_healthy(port):
    connection = http.client.HTTPConnection(HOST, port)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == http.HTTPStatus.OK
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


class Swapper:
    def __init__(self, path):
        self.path, self.models = path, read_models(path)
        self.lock, self.model, self.process = threading.Lock(), None, None

    def find(self, name):
        known = (m for m in self.models.values() if name in (m["name"], *m.get("aliases", ())))
        return next(known, None)

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait()
        self.model = self.process = None

    def load(self, model):
        with self.lock:
            if self.model is model and self.process and self.process.poll() is None:
                return True
            self.stop()
            words = shlex.split(re.sub(r"\\[ \t]*\n", " ", without_comments(model["cmd"])))
            env = dict(entry.split("=", 1) for entry in model.get("env", ()))
            with open("swap-starts.jsonl", "a") as starts:
                print(json.dumps({"config": self.path, "words": words, "env": env}), file=starts)
            with open(LOG, "w") as log:
                process = subprocess.Popen(words, env={**os.environ, **env}, stdout=log, stderr=log)
            self.process = process
            while process.poll() is None and not is_healthy(model["port"]):
                time.sleep(0.01)
            self.model = model if process.poll() is None else None
            return bool(self.model)


class Handler(BaseHTTPRequestHandler):
    swapper: Swapper

    def log_message(self, *args):
        pass

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def forward(self, model, path, body):
        if not model:
            return self.answer(404, {"error": "model not found"})
        if not self.swapper.load(model):
            return self.answer(500, {"error": "upstream command exited prematurely"})
        connection = http.client.HTTPConnection(HOST, model["port"])
        connection.request(self.command, path, body, {"Content-Type": "application/json"})
        reply = connection.getresponse()
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.headers["Content-Type"])
        self.end_headers()
        while data := reply.read1():
            self.wfile.write(data)
        return connection.close()

    def upstream(self, body):
        name, _, rest = self.path.removeprefix("/upstream/").partition("/")
        self.forward(self.swapper.find(unquote(name)), "/" + rest, body)

    def do_GET(self):
        model = self.swapper.model
        if self.path.startswith("/upstream/"):
            self.upstream(None)
        elif self.path == "/v1/models":
            names = sorted(self.swapper.models)
            self.answer(200, {"data": [{"id": name, "owned_by": "llama-swap"} for name in names]})
        elif self.path == "/running":
            entry = model and {"model": model["name"], "state": "ready", "cmd": model["cmd"]}
            self.answer(200, {"running": [entry] if entry else []})
        elif self.path == "/logs/stream/upstream":
            with open(LOG) as log:
                self.answer(200, log.read())
            time.sleep(5)  # the real one never ends
        else:
            routes = {"/health": "OK", "/api/version": {"version": "200"}}
            self.answer(200 if self.path in routes else 404, routes.get(self.path, ""))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.startswith("/upstream/"):
            return self.upstream(body)
        if not self.path.startswith("/v1/"):
            return self.answer(404, "")
        request = json.loads(body)
        model = self.swapper.find(request["model"])
        filters = (model or {}).get("filters", {})
        for field in filters.get("stripParams", "").split(","):
            request.pop(field.strip(), None)
        request.update(filters.get("setParams", {}))
        return self.forward(model, self.path, json.dumps(request))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("-config", "--config", default="config.yaml")
    parser.add_argument("-listen", "--listen", required=True)
    args = parser.parse_args()
    Handler.swapper = Swapper(args.config)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = ThreadingHTTPServer((HOST, int(args.listen.rpartition(":")[2])), Handler)
    try:
        server.serve_forever()
    finally:
        Handler.swapper.stop()


if __name__ == "__main__":
    main()
