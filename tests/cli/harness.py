"""What the command-line tests share: a sandboxed qwendiag, and a server that they can script.

    class Run(harness.TestCase):
        def test_an_empty_turn_fails(self):
            server = self.mock(lambda request: harness.chat(request, reasoning="Let me"))
            result = self.run_json("run", "chess", "--url", server.url, "-n", 2, expect=1)
            self.assertEqual(result["failed"], 2)

$QWENDIAG names the program; it defaults to build/qwendiag.
"""

from __future__ import annotations

import atexit
import contextlib
import io
import json
import os
import shlex
import signal
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CAPTURES = ROOT / "tests/data/captures"
QWENDIAG = str(Path(os.environ.get("QWENDIAG") or ROOT / "build/qwendiag").resolve())

LOOPBACK = "127.0.0.1"
MODEL = "mock-model"
TIMEOUT_S = 120  # only ends a hang; no test should come near it
GRACE_S = 10
POLL_S = 0.01
DRIP_S = 0.0002

# The sanitizers exit with 1 by default, which qwendiag uses for "failures seen".
SANITIZER_EXIT = 99
INHERITED_VARIABLES = ("PATH", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


def inherited_environment():
    """The few variables that programs need, and so no keys, proxies or settings."""
    return {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}


def free_port():
    """One that stays free: the kernel hands out only higher ones, and other tests see it is taken.

    The same port for UDP serves as the lock.
    """
    for port in range(12000, 21000):
        lock = socket.socket(type=socket.SOCK_DGRAM)
        try:
            lock.bind((LOOPBACK, port))
            with socket.socket() as probe:
                probe.bind((LOOPBACK, port))
        except OSError:
            lock.close()
        else:
            atexit.register(lock.close)
            return port
    raise AssertionError("no port is free")


def wait_until(condition, what, timeout=TIMEOUT_S):
    """Poll condition() and return its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}")
        time.sleep(POLL_S)
    return value


def to_bytes(data):
    """Bytes stay as they are, text becomes UTF-8 and anything else JSON."""
    if isinstance(data, bytes):
        return data
    return (data if isinstance(data, str) else json.dumps(data)).encode()


# Processes


@dataclass
class Result:
    args: list
    returncode: int | None
    stdout: str
    stderr: str

    def json(self):
        return self._parse(self.stdout)

    def json_lines(self):
        return [self._parse(line) for line in self.stdout.split("\n") if line]

    def _parse(self, text):
        try:
            return json.loads(text)
        except ValueError as error:
            raise AssertionError(f"stdout is not JSON: {error}\n{self}") from None

    def __str__(self):
        return (
            f"$ {shlex.join(self.args)}\n--- exit status: {self.returncode}\n"
            f"--- stdout\n{self.stdout}\n--- stderr\n{self.stderr}"
        )


class Process:
    """A program in the background. Its output goes to files, so it never blocks on a pipe."""

    def __init__(self, args, *, env, cwd=None, stdin=b""):
        self.args = [str(arg) for arg in args]
        self._folder = tempfile.TemporaryDirectory(prefix="qwendiag-output-")
        source, self._out, self._err = (Path(self._folder.name, n) for n in ("in", "out", "err"))
        source.write_bytes(to_bytes(stdin))
        with source.open("rb") as inp, self._out.open("wb") as out, self._err.open("wb") as err:
            self.popen = subprocess.Popen(
                self.args, env=env, cwd=cwd, stdin=inp, stdout=out, stderr=err
            )
        self.pid = self.popen.pid

    @property
    def stdout(self):
        return self._out.read_bytes().decode(errors="replace")

    @property
    def stderr(self):
        return self._err.read_bytes().decode(errors="replace")

    def result(self):
        """The output so far; returncode is None while the program runs."""
        return Result(self.args, self.popen.poll(), self.stdout, self.stderr)

    def wait_for(self, condition, what, timeout=TIMEOUT_S):
        """Like wait_until(), but fails at once if the program ends first."""

        def check():
            ended = self.popen.poll() is not None
            value = condition()
            if ended and not value:
                raise AssertionError(f"the program ended before {what}")
            return value

        try:
            return wait_until(check, what, timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.result()}") from None

    def first_line(self):
        self.wait_for(lambda: "\n" in self.stdout, "a line on stdout")
        return self.stdout.split("\n")[0]

    def wait(self, expect=0, timeout=TIMEOUT_S):
        """Return the Result. expect is an exit status, a tuple of them, or None for any."""
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout} s\n{self.result()}") from None
        result = self.result()
        allowed = (expect,) if isinstance(expect, int) else expect
        if allowed is not None and result.returncode not in allowed:
            raise AssertionError(f"expected exit status {expect}\n{result}")
        return result

    def stop(self, sig=signal.SIGTERM, expect=None):
        self.popen.send_signal(sig)
        return self.wait(expect)

    def close(self):
        """End the program if it still runs, and return its Result."""
        self.popen.terminate()
        try:
            self.popen.wait(GRACE_S)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            self.popen.wait()
        with self._folder:
            return self.result()


# The mock server


@dataclass
class Request:
    method: str
    path: str
    headers: object  # looked up without regard to case
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    """A whole reply. The body is bytes, text, or a value to send as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)

    def send(self, out):
        body = to_bytes(self.body)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        out.write(_head(self.status, {**headers, **self.headers}) + body)


@dataclass
class Stream:
    """Server-sent events, from a list or from a generator that may pause between them.

    Bytes are sent as they are; text or a JSON value becomes one `data:` event. With done=False
    there is no [DONE]; with cut=True the connection also drops before the body's end.
    """

    events: object
    done: bool = True
    cut: bool = False

    def send(self, out):
        out.write(_head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}))
        for event in self.events:
            data = event if isinstance(event, bytes) else b"data: %s\n\n" % to_bytes(event)
            if data:
                out.write(_http_chunk(data))
        if not self.cut:
            out.write((_http_chunk(b"data: [DONE]\n\n") if self.done else b"") + _http_chunk(b""))


@dataclass
class Raw:
    """Bytes for the socket, status line and all. Raw(b"") hangs up without a word."""

    data: bytes

    def send(self, out):
        out.write(self.data)


@dataclass
class Reset(Raw):
    """The same, but the connection then ends with a reset."""


@dataclass
class Drip:
    """Another answer, sent a byte at a time."""

    answer: object

    def send(self, out):
        whole = io.BytesIO()
        self.answer.send(whole)
        for byte in whole.getvalue():
            out.write(bytes([byte]))
            time.sleep(DRIP_S)


def _head(status, headers):
    lines = [f"HTTP/1.1 {status} Mock", "Connection: close"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode()


def _http_chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def error(status, message):
    return Response({"error": {"message": message, "code": status}}, status)


def tool_call(name, arguments, call_id="call_0"):
    """arguments is a JSON value, or text to send as it is."""
    function = {"name": name, "arguments": to_bytes(arguments).decode()}
    return {"id": call_id, "type": "function", "function": function}


def chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "mock", "object": "chat.completion.chunk", "model": MODEL, "choices": [choice]}


def chat(request, content=None, *, reasoning=None, calls=(), finish_reason=None):
    """A well-formed reply with usage, streamed if the request asks for that."""
    finish_reason = finish_reason or ("tool_calls" if calls else "stop")
    parts = {"reasoning_content": reasoning, "content": content, "tool_calls": list(calls)}
    parts = {name: value for name, value in parts.items() if value}
    # About four bytes a token.
    read, written = len(request.body) // 4, sum(len(to_bytes(v)) for v in parts.values()) // 4 + 1
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    if not request.json.get("stream"):
        message = {"role": "assistant", "content": None, **parts}
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        return Response(
            {**chunk(), "object": "chat.completion", "choices": [choice], "usage": usage}
        )

    if calls:
        parts["tool_calls"] = [{"index": index, **call} for index, call in enumerate(calls)]
    deltas = [chunk(**{name: value}) for name, value in parts.items()]
    last = {**chunk(), "choices": [], "usage": usage}
    return Stream([chunk(role="assistant"), *deltas, chunk(finish_reason), last])


def _openssl(words, *more):
    subprocess.run(["openssl", *words.split(), *more], check=True, capture_output=True)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # so that Expect: 100-continue is answered
    disable_nagle_algorithm = True

    def serve(self):
        self.close_connection = True
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(Request(self.command, self.path, self.headers, body))
        answer.send(self.wfile)
        if isinstance(answer, Reset):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()

    do_GET = do_POST = do_PUT = do_DELETE = do_OPTIONS = serve

    def log_message(self, *args):
        pass


class MockServer(ThreadingHTTPServer):
    """An OpenAI-compatible server on a free loopback port, which records every request.

    handler(request) answers /v1/chat/completions with one of the answers above, or a JSON value to
    send with status 200. routes maps other paths to such an answer or to a handler. /v1/models
    lists MODEL unless routes says otherwise, and the rest is 404.
    """

    CHAT_PATH = "/v1/chat/completions"
    request_queue_size = 128

    def __init__(self, handler, routes=None, tls=None, tls_folder=None):
        super().__init__((LOOPBACK, 0), _Handler)
        models = {"object": "list", "data": [{"id": MODEL, "object": "model"}]}
        self.routes = {"/v1/models": models, self.CHAT_PATH: handler, **(routes or {})}
        self.requests = []
        self.errors = []
        self.closing = threading.Event()  # a handler that stalls should wait on this
        self.certificate = tls and self._use_tls(tls, tls_folder)
        self.origin = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.port}"
        self.url = self.origin + "/v1"
        threading.Thread(target=self.serve_forever, args=(POLL_S,), daemon=True).start()

    def server_bind(self):
        # HTTPServer's own looks the address up in DNS, which takes seconds on some machines.
        self.socket.bind(self.server_address)
        self.port = self.socket.getsockname()[1]

    def _use_tls(self, flaw, folder):
        key, certificate = (folder / f"{self.port}-{name}.pem" for name in ("key", "certificate"))
        name = "DNS:other.invalid" if flaw == "misnamed" else f"IP:{LOOPBACK}"
        _openssl(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=mock",
            *("-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate),
        )
        if flaw == "expired":
            _openssl("x509 -days 0", "-in", certificate, "-signkey", key, "-out", certificate)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.socket = context.wrap_socket(
            self.socket, server_side=True, do_handshake_on_connect=False
        )
        return certificate

    @property
    def chats(self):
        """The bodies of the chat requests so far."""
        return [request.json for request in self.requests if request.path == self.CHAT_PATH]

    def answer(self, request):
        self.requests.append(request)
        route = self.routes.get(request.path.partition("?")[0], error(404, "not found"))
        reply = route(request) if callable(route) else route
        return reply if hasattr(reply, "send") else Response(reply)

    def handle_error(self, request, client_address):
        # Clients hang up and refuse certificates on purpose; anything else is a handler's mistake.
        problem = sys.exc_info()[1]
        if not isinstance(problem, (ConnectionError, ssl.SSLError)):
            self.errors.append(problem)

    def close(self):
        """Stop listening, and raise the first exception that a handler raised."""
        self.closing.set()
        self.shutdown()
        self.server_close()
        if self.errors:
            raise self.errors[0]


# The base of every test


class TestCase(unittest.TestCase):
    """Each test has its own folder (self.dir) and environment (self.env).

    Whatever it starts is ended with it, and a sanitizer's report from any qwendiag fails it.
    """

    maxDiff = None

    def setUp(self):
        base = Path(self.enter(tempfile.TemporaryDirectory(prefix="qwendiag-test-"))).resolve()
        self.dir, self._private = base / "work", base / "private"
        self.dir.mkdir()
        self._private.mkdir()
        self.addCleanup(self._check_sanitizer_logs)

        # Bound but not listening: port discovery finds nothing, and touches nobody else's server.
        held = self.enter(socket.socket())
        held.bind((LOOPBACK, 0))
        self.dead_port = held.getsockname()[1]
        self.dead_url = f"http://{LOOPBACK}:{self.dead_port}/v1"

        sanitizer = f"exitcode={SANITIZER_EXIT}:log_path='{self._private}/sanitizer'"
        self.env = {
            **inherited_environment(),
            "HOME": str(self.dir),
            "LANG": "C.UTF-8",
            "QWENDIAG_PORTS": str(self.dead_port),
            "DOCKER_HOST": f"tcp://{LOOPBACK}:{self.dead_port}",
            "CONTAINER_HOST": f"tcp://{LOOPBACK}:{self.dead_port}",
            "ASAN_OPTIONS": sanitizer,
            "UBSAN_OPTIONS": sanitizer + ":print_stacktrace=1",
        }

    def enter(self, context):
        """Enter a context manager until the test ends."""
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        return stack.enter_context(context)

    def write(self, name, data):
        """Create a file in the working folder from bytes, text or a JSON value."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_bytes(data))
        return path

    def start(self, *args, stdin=b"", env=None, cwd=None):
        """Start qwendiag in the background. env adds variables, or with None removes them."""
        merged = {**self.env, **(env or {})}
        merged = {name: str(value) for name, value in merged.items() if value is not None}
        process = Process([QWENDIAG, *args], env=merged, cwd=cwd or self.dir, stdin=stdin)
        self.addCleanup(self._close, process)
        return process

    def run(self, *args, **options):
        """Run qwendiag to its end; takes the options of start() and of Process.wait()."""
        # unittest runs a test by calling this name, with its result object.
        if "result" in options or (args and hasattr(args[0], "startTest")):
            return super().run(*args, **options)
        waiting = {name: options.pop(name) for name in ("expect", "timeout") if name in options}
        return self.start(*args, **options).wait(**waiting)

    def run_json(self, *args, **options):
        return self.run(*args, "--json", **options).json()

    def sim(self, *args, **options):
        """Start `qwendiag sim`; the Process also has url and port."""
        process = self.start("sim", "--listen", f"{LOOPBACK}:0", *args, **options)
        process.url = process.first_line()
        process.port = int(process.url.rpartition(":")[2].partition("/")[0])
        return process

    def mock(self, handler, routes=None, tls=False):
        """Start a MockServer. With tls, its certificate attribute is the file to trust.

        tls may also be "expired" or "misnamed", for a certificate with that flaw.
        """
        server = MockServer(handler, routes, tls, self._private)
        self.addCleanup(server.close)
        return server

    def _close(self, process):
        result = process.close()
        crashes = (SANITIZER_EXIT, -signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT)
        if result.returncode in crashes:
            self.fail(f"qwendiag crashed\n{result}")

    def _check_sanitizer_logs(self):
        for log in self._private.glob("sanitizer.*"):
            text = log.read_text(errors="replace")
            if "ERROR:" in text or "runtime error:" in text:
                self.fail(text)
