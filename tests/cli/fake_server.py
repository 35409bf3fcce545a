"""A server for qwendiag to start and stop, which passes for vLLM.

A test writes a small program that calls serve() with its rules; see launching.py. It keeps a
journal in the working folder, and imports little because a search starts it many times.
"""

import fcntl
import json
import os
import socketserver
import sys
import time

MODEL = "fake"
JOURNAL = "journal.jsonl"
LOCKS = "alive"
LIFETIME_S = 300

# Reasoning, content and finish reason.
REPLIES = {
    "ok": ("A greeting is due.", "Hello.", "stop"),
    "wrong": ("A farewell is due.", "Goodbye.", "stop"),
    "stall": ("Let me think about", "", "stop"),
    "garbage": ("", "!" * 400, "length"),
}
HALF_A_STREAM = b'HTTP/1.1 200 Fake\r\n\r\ndata: {"choices": [{"delta": {"content": "Hel"}}]}\n\n'


class State:
    """What a rule may go by. number counts this launch's requests, and repeat those like this."""

    def __init__(self, request=None, number=0, repeat=0):
        self.request, self.number, self.repeat = request or {}, number, repeat
        self.args, self.env = sys.argv[1:], os.environ
        self.spec = "--speculative-config" in self.args
        self.fp8 = self.option("--kv-cache-dtype") == "fp8"
        self.thinking = self.request.get("chat_template_kwargs", {}).get("enable_thinking", True)
        self.text = json.dumps(self.request.get("messages"))
        self.launch = len(events(".", "start"))

    def option(self, name):
        return self.args[self.args.index(name) + 1] if name in self.args else None


def note(event, **facts):
    with open(JOURNAL, "a") as journal:
        journal.write(json.dumps({"event": event, "pid": os.getpid(), **facts}) + "\n")


def events(folder, event):
    with open(os.path.join(folder, JOURNAL)) as journal:
        entries = [json.loads(line) for line in journal if line.endswith("\n")]
    return [entry for entry in entries if entry["event"] == event]


def hold_lock():
    """Shows that this process lives. Its id would not, since a zombie keeps that."""
    lock = os.open(os.path.join(LOCKS, str(os.getpid())), os.O_CREAT | os.O_RDWR)
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


def start_worker():
    if os.fork() == 0:
        hold_lock()
        time.sleep(LIFETIME_S)
        os._exit(0)


def metrics(state):
    dtype = state.option("--kv-cache-dtype") or "auto"
    lines = ["vllm:num_requests_running 0", f'vllm:cache_config_info{{cache_dtype="{dtype}"}} 1']
    return "\n".join(lines + ["vllm:spec_decode_num_drafts_total 0"] * state.spec)


def completion(state, outcome):
    reasoning, content, finish = REPLIES[outcome]
    thinks = state.thinking or outcome == "stall"
    message = {"role": "assistant", "reasoning": reasoning if thinks else None, "content": content}
    streamed = state.request.get("stream")
    choice = {"index": 0, "delta" if streamed else "message": message, "finish_reason": finish}
    usage = {"prompt_tokens": 10, "completion_tokens": 10}
    text = json.dumps({"model": MODEL, "choices": [choice], "usage": usage})
    return f"data: {text}\n\ndata: [DONE]\n\n" if streamed else text


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        lines = list(iter(lambda: self.rfile.readline().decode().strip(), ""))
        if not lines:
            return
        headers = {k.lower(): v.strip() for k, _, v in (line.partition(":") for line in lines[1:])}
        path, state = lines[0].split()[1], State()
        body = self.rfile.read(int(headers.get("content-length", 0)))
        key = state.option("--api-key")
        if key and path.startswith("/v1") and headers.get("authorization") != f"Bearer {key}":
            self.send(401, '{"error": "Unauthorized"}')
        elif path == "/v1/chat/completions":
            self.chat(body)
        elif path == "/v1/models":
            model = {"id": MODEL, "owned_by": "vllm", "max_model_len": 32768}
            self.send(200, json.dumps({"data": [model]}))
        elif path in ("/health", "/metrics"):
            self.send(200, metrics(state))
        else:
            self.send(404, "{}")

    def chat(self, body):
        seen = self.server.bodies
        seen.append(body)
        state = State(json.loads(body), len(seen), seen.count(body))
        note("chat")
        outcome = self.server.rule(state) or "ok"
        if outcome == "die":
            os._exit(7)
        elif outcome == "last words":
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n")
            os._exit(0)
        elif outcome == "hang":
            time.sleep(LIFETIME_S)
        elif outcome == "dawdle":
            self.wfile.write(HALF_A_STREAM)
            note("dawdle")
            time.sleep(LIFETIME_S)
        elif isinstance(outcome, int):
            self.send(outcome, json.dumps({"error": {"message": "no backend"}}))
        elif outcome in REPLIES:
            self.send(200, completion(state, outcome))
        else:
            self.send(400, json.dumps({"error": {"message": outcome}}))

    def send(self, status, text):
        kind = "text/event-stream" if text.startswith("data:") else "application/json"
        head = f"HTTP/1.1 {status} Fake\r\nContent-Type: {kind}\r\nConnection: close\r\n"
        self.wfile.write(f"{head}Content-Length: {len(text)}\r\n\r\n{text}".encode())


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128


def serve(rule, prepare):
    """rule(state) names a reply (none is "ok"), a status, "die", "hang" or "dawdle".

    Any other text is a refusal; after "last words" the server ends.
    """
    hold_lock()
    note("start", args=sys.argv[1:], group=os.getpgrp())
    print("loading with", *sys.argv[1:], flush=True)
    prepare(State())
    with Server(("127.0.0.1", int(State().option("--port"))), Handler) as server:
        server.rule, server.bodies = rule, []
        note("ready")
        server.serve_forever()
