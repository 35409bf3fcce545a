"""`watch` passes traffic on unchanged, and keeps what fails."""

import gzip
import http.client
import select
import signal
import socket
import stat
import threading
from dataclasses import dataclass, field

import harness
from common import REQUEST, healthy, in_turn, stalls
from harness import LOOPBACK, TIMEOUT_S, Raw, Response, Stream, chunk
from watching import CHAT, STREAMED, WatchCase, sse

EVERY_BYTE = bytes(range(256))
FIRST = chunk(role="assistant", content="Hel")
REST = [chunk(content="lo."), chunk("stop")]
EVENTS_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
WITH_AND_WITHOUT_NUDGES = {"plain": (), "nudging": ("--nudge",)}


@dataclass
class Silent(Raw):
    """Sends its bytes, then nothing until the proxy hangs up."""

    sent: threading.Event = field(default_factory=threading.Event)
    dropped: threading.Event = field(default_factory=threading.Event)

    def send(self, out):
        out.write(self.data)
        self.sent.set()
        if select.select([out], [], [], TIMEOUT_S)[0]:
            self.dropped.set()


class EveryMethod(harness._Handler):
    do_HEAD = do_PATCH = harness._Handler.serve


class Passing(WatchCase):
    def raw(self, proxy):
        return self.enter(socket.create_connection((LOOPBACK, proxy.port), TIMEOUT_S))

    def test_methods_queries_bodies_and_statuses(self):
        def echo(request):
            status = int(request.headers["X-Status"])
            return Response(request.body, status, {"Content-Type": "x/y", "X-Own": "kept"})

        server = self.mock(healthy, {"/any/../route%2F": echo})
        proxy = self.watch(server)
        target = "/any/../route%2F?a=%20b&a=+&c"
        statuses = {"GET": 200, "POST": 201, "PUT": 418, "DELETE": 503, "OPTIONS": 599}
        for method, status in statuses.items():
            with self.subTest(method):
                headers = {"X-Status": status, "X-Empty": "", "Accept-Encoding": "br"}
                answer = self.ask(proxy, EVERY_BYTE, method, target, headers)
                self.assertEqual((answer.status, answer.body), (status, EVERY_BYTE))
                self.assertEqual(answer.headers["Content-Type"], "x/y")
                self.assertEqual(answer.headers["X-Own"], "kept")
                seen = server.requests[-1]
                self.assertEqual((seen.method, seen.path), (method, target))
                self.assertEqual(set(seen.headers), {*headers, "Host", "Content-Length"})
                self.assertEqual(seen.headers["Accept-Encoding"], "br")
        self.assertEqual(self.summary(proxy, expect=0)["trials"], 0)

    def test_replies_without_a_body_leave_the_connection_usable(self):
        routes = {
            "/sized": Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 1234\r\n\r\n"),
            "/none": Raw(b"HTTP/1.1 204 No Content\r\n\r\n"),
            "/same": Raw(b"HTTP/1.1 304 Not Modified\r\nETag: x\r\n\r\n"),
        }
        server = self.mock(healthy, routes)
        server.RequestHandlerClass = EveryMethod
        connection = self.connect(self.watch(server))
        connection.connect()
        first_socket = connection.sock
        for method, target, status, length in [
            ("HEAD", "/sized", 200, "1234"),
            ("PATCH", "/none", 204, None),
            ("GET", "/same", 304, None),
        ] * 2:
            connection.request(method, target)
            response = connection.getresponse()
            self.assertEqual((response.status, response.read()), (status, b""))
            self.assertEqual(response.headers["Content-Length"], length)
            self.assertEqual(server.requests[-1].method, method)
        self.assertIs(connection.sock, first_socket)

    def test_a_stream_is_neither_buffered_nor_changed(self):
        odd = b': ping\r\n\r\ndata:{"choices": [ ],"n":1.50}\r\n\r\n'
        go_on = threading.Semaphore(0)

        def events():
            yield FIRST
            go_on.acquire(timeout=TIMEOUT_S)
            yield from [odd[:9], odd[9:], *REST]

        server = self.mock(lambda request: Stream(events()))
        body = b'{ "stream":true,\n"messages":[{"role":"user","content":"\\u0048i"}], "top_p":1.00}'
        for name, args in WITH_AND_WITHOUT_NUDGES.items():
            with self.subTest(name):
                proxy = self.watch(server, *args, out=name)
                response = self.send(proxy, body).getresponse()
                self.assertEqual(response.read(len(sse(FIRST))), sse(FIRST))
                go_on.release()
                self.assertEqual(response.read(), odd + sse(*REST, "[DONE]"))
                self.assertEqual(server.requests[-1].body, body)
                self.assertEqual(self.summary(proxy, expect=0)["modes"], {"ok": 1})

    def test_a_mislabelled_stream_is_not_held_for_nudging(self):
        reply = Silent(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n" + sse(FIRST))
        response = self.send(self.watch(self.mock(reply), "--nudge")).getresponse()
        self.assertEqual(response.read(len(sse(FIRST))), sse(FIRST))

    def test_a_compressed_reply_passes_unjudged(self):
        packed = gzip.compress(b'{"choices": []}')
        server = self.mock(Response(packed, headers={"Content-Encoding": "gzip"}))
        proxy = self.watch(server, "--nudge")
        answer = self.ask(proxy, REQUEST, headers={"Accept-Encoding": "gzip"})
        self.assertEqual((answer.headers["Content-Encoding"], answer.body), ("gzip", packed))
        self.assertEqual(server.requests[-1].headers.get_all("Accept-Encoding"), ["identity"])
        self.assertEqual(self.summary(proxy, expect=0)["trials"], 0)
        self.assertIn("not judged", proxy.stderr)

    def test_a_chunked_request_that_expects_continue(self):
        server = self.mock(healthy)
        client, body = self.raw(self.watch(server)), harness.to_bytes(REQUEST)
        head = f"POST {CHAT} HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n"
        client.sendall(f"{head}Expect: 100-continue\r\nConnection: close\r\n\r\n".encode())
        with client.makefile("rb") as lines:
            self.assertIn(b" 100 ", lines.readline())
            for piece in (body[:10], body[10:], b""):
                client.sendall(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.assertIn(b"Hello.", lines.read())
        self.assertEqual(server.requests[-1].body, body)

    def test_pipelined_requests_are_answered_in_order(self):
        server = self.mock(healthy, {"/1": Response("first"), "/2": Response("second")})
        client = self.raw(self.watch(server))
        client.sendall(b"GET /1 HTTP/1.1\r\n\r\nGET /2 HTTP/1.1\r\nConnection: close\r\n\r\n")
        with client.makefile("rb") as answers:
            self.assertRegex(answers.read(), rb"(?s)firstHTTP/1.1 200.*second$")

    def test_an_http_1_0_client_gets_the_stream(self):
        client = self.raw(self.watch(self.mock(healthy, {"/events": Stream([FIRST])})))
        client.sendall(b"GET /events HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")
        with http.client.HTTPResponse(client) as response:
            response.begin()
            self.assertEqual(response.read(), sse(FIRST, "[DONE]"))

    def test_odd_requests_and_replies_pass(self):
        deep = b"[" * 100_000
        replies = [
            Response(b""),
            Response(EVERY_BYTE),
            Response(deep),
            Response({"choices": [None, 3, {"message": []}], "usage": "none"}),
            Response("<html>Bad gateway</html>", 502),
            Stream([EVERY_BYTE, b"\n\n", "{", deep, b"\n\n", {"choices": {"delta": 1}}]),
            Stream([chunk("tool_calls", tool_calls=[{"index": n} for n in range(300)])]),
            Stream([b"data: unended"], done=False),
        ]
        server = self.mock(None)
        for name, args in WITH_AND_WITHOUT_NUDGES.items():
            proxy = self.watch(server, *args, out=name)
            for number, reply in enumerate(replies):
                server.routes[CHAT] = reply
                usual = STREAMED if isinstance(reply, Stream) else REQUEST
                for body in (usual, b"", b"{not JSON", b"[1]", deep, {"messages": 7}):
                    with self.subTest(name, reply=number, body=str(body)[:20]):
                        direct, answer = self.ask(server, body), self.ask(proxy, body)
                        self.assertEqual((answer.status, answer.body), (direct.status, direct.body))
            result = self.summary(proxy, expect=1)
            self.assertLessEqual(len(list(self.dir.glob(f"{name}/failures/*"))), len(replies))
            self.run("report", result["dir"], "--html", f"{name}.html", expect=(0, 1))

    def test_a_reply_too_large_to_judge_passes(self):
        reply = Response(b'{"padding": "%s"}' % (b"x" * (65 << 20)))
        proxy = self.watch(self.mock(reply), "--nudge", "--max-disk", "0")
        self.assertTrue(self.ask(proxy, REQUEST).body == reply.body)

    def test_what_follows_the_end_of_a_reply_is_not_held_for_ever(self):
        class Unending(Response):
            def send(self, out):
                super().send(out)
                server.closing.wait()

        body = b"data: [DONE]\n\n" + b"x" * (65 << 20)
        server = self.mock(Unending(body, headers={"Content-Length": 2 * len(body)}))
        proxy = self.watch(server, "--nudge", "--max-disk", "0")
        self.assertEqual(self.send(proxy, REQUEST).getresponse().read(12), b"data: [DONE]")

    def test_nothing_leads_to_another_server(self):
        other = self.mock(healthy)
        moved = Response(status=307, headers={"Location": other.url + "/models"})
        server = self.mock(healthy, {"/moved": moved})
        proxy = self.watch(server, env={"http_proxy": other.origin})
        host = f"{LOOPBACK}:{other.port}"
        for method, target, status in [
            ("GET", other.url + "/models", 400),
            ("GET", f"@{host}/v1/models", 400),
            ("CONNECT", host, 501),
            ("GET", f"//{host}/v1/models", 404),
            ("GET", "/moved", 307),
            ("GET", "/v1/models", 200),
        ]:
            connection = self.send(proxy, None, method, target, {"Host": host})
            with self.subTest(target), connection.getresponse() as response:
                self.assertEqual(response.status, status)
        self.assertEqual(server.requests[-1].headers["Host"], f"{LOOPBACK}:{server.port}")
        self.assertEqual(other.requests, [])


class Trouble(WatchCase):
    def test_a_client_that_leaves_cancels_the_upstream(self):
        call = {"index": 0, **harness.tool_call("read", '{"pa')}
        begun = EVENTS_HEAD + sse(FIRST, chunk(tool_calls=[call]))
        server = self.mock(None)
        for name, args in WITH_AND_WITHOUT_NUDGES.items():
            proxy = self.watch(server, *args, out=name)
            for reply in (Silent(b""), Silent(begun)):
                server.routes[CHAT] = reply
                connection = self.send(proxy)
                self.assertTrue(reply.sent.wait(TIMEOUT_S))
                if reply.data:
                    connection.getresponse().read(len(sse(FIRST)))
                connection.close()
                self.assertTrue(reply.dropped.wait(TIMEOUT_S))
            self.assertEqual(self.summary(proxy, expect=0)["trials"], 0)

    def test_a_client_that_leaves_a_long_silence_has_met_a_hang(self):
        reply = Silent(b"")
        proxy = self.watch(self.mock(reply), "--timeout", "0.01")
        connection = self.send(proxy)
        self.assertTrue(reply.sent.wait(TIMEOUT_S))
        self.assertFalse(reply.dropped.wait(0.1))
        connection.close()
        self.assertEqual(self.await_records(proxy, 1)[0]["mode"], "hang")

    def test_a_slow_client_holds_the_upstream_back(self):
        piece, most = b": %s\n\n" % (b"x" * 4000), 15_000  # far more than sockets hold
        blocked = threading.Event()

        class Flood(Raw):
            count = 0

            def send(self, out):
                out.write(EVENTS_HEAD)
                while self.count < most and select.select([], [out], [], 0.3)[1]:
                    out.write(piece)
                    self.count += 1
                blocked.set()
                out.write(sse(FIRST, *REST, "[DONE]"))

        server = self.mock(None)
        for name, args in WITH_AND_WITHOUT_NUDGES.items():
            with self.subTest(name):
                blocked.clear()
                flood = server.routes[CHAT] = Flood(b"")
                response = self.send(self.watch(server, *args, out=name)).getresponse()
                self.assertTrue(blocked.wait(TIMEOUT_S))
                self.assertLess(flood.count, most)
                whole = piece * flood.count + sse(FIRST, *REST, "[DONE]")
                self.assertTrue(response.read() == whole)

    def test_a_stream_that_ends_while_it_is_held_back_is_finished(self):
        # The first piece is enough to pause the upstream, and the second is read along with it.
        pieces = [b": %s\n\n" % (b"x" * 300_000), sse(FIRST, *REST, "[DONE]")]
        head = EVENTS_HEAD.replace(b"\r\n", b"\r\nTransfer-Encoding: chunked\r\n", 1)
        reply = Silent(head + b"".join(b"%x\r\n%s\r\n" % (len(p), p) for p in pieces))
        answer = self.ask(self.watch(self.mock(reply), "--nudge"))
        self.assertTrue(answer.body == b"".join(pieces))
        self.assertTrue(reply.dropped.wait(TIMEOUT_S))

    def test_an_upstream_that_dies_breaks_the_reply(self):
        short = Raw(b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"choices"')
        server = self.mock(None)
        for name, args in WITH_AND_WITHOUT_NUDGES.items():
            proxy = self.watch(server, *args, out=name)
            for body, reply, sent in [
                (STREAMED, Stream([FIRST], cut=True), sse(FIRST)),
                (REQUEST, short, b'{"choices"'),
            ]:
                server.routes[CHAT] = reply
                with self.subTest(name), self.assertRaises(http.client.IncompleteRead) as caught:
                    self.ask(proxy, body)
                self.assertEqual(caught.exception.partial, sent)
            server.routes[CHAT] = Raw(b"")
            self.assertEqual(self.ask(proxy).status, 502)
            self.assertEqual(self.summary(proxy, expect=1)["modes"], {"stream-cut": 3})

    def test_an_upstream_that_is_down_gives_502_and_no_trial(self):
        server = self.mock(healthy)
        proxy = self.watch(server)
        server.close()
        answer = self.ask(proxy)
        self.assertEqual(answer.status, 502)
        self.assertIn("nothing is listening", answer.json["error"]["message"])
        self.assertEqual(self.summary(proxy, expect=0)["trials"], 0)
        self.assertIn("not counted", proxy.stderr)

    def test_a_signal_breaks_open_streams_and_reports(self):
        for sig in (signal.SIGINT, signal.SIGTERM):
            waiting, nudged = Silent(b""), Silent(b"")
            server = self.mock(in_turn(Silent(EVENTS_HEAD + sse(FIRST)), waiting, stalls, nudged))
            proxy = self.watch(server, "--nudge", out=sig.name)
            stream = self.send(proxy).getresponse()
            for reply in (waiting, nudged):
                self.send(proxy)
                self.assertTrue(reply.sent.wait(TIMEOUT_S))
            result = proxy.stop(sig, expect=1).json()
            self.assertEqual(result["after_nudging"]["modes"], {"stop-in-thinking": 1})
            self.assertRaises(http.client.IncompleteRead, stream.read)

    def test_a_watch_that_cannot_start_leaves_nothing(self):
        server = self.mock(healthy)
        for args, status, words in [
            (["--url", self.dead_url], 3, "nothing is listening"),
            (["--url", server.url, "--listen", server.port], 3, "--listen"),
            (["--url", server.url, "--listen", "nonsense"], 2, "'nonsense'"),
            (["--url", server.url, "chess"], 2, "takes no"),
        ]:
            with self.subTest(words):
                self.assertIn(words, self.run("watch", *args, expect=status).stderr)
        self.assertFalse((self.dir / "qwendiag-runs").exists())


class Keeping(WatchCase):
    def test_a_failure_is_announced_saved_and_reported(self):
        server = self.mock(in_turn(healthy, stalls))
        proxy = self.start("watch", "--url", server.url, "--out", "seen")
        self.assertRegex(proxy.first_line(), r"^http://127\.0\.0\.1:\d+/v1$")
        proxy.port = int(proxy.first_line().rpartition(":")[2].partition("/")[0])
        self.ask(proxy)
        stalled = self.ask(proxy)
        proxy.wait_for(lambda: "repeat it" in proxy.stderr, "the failure's line")
        self.assertRegex(proxy.stderr, r"stop-in-thinking .* run .*failures/traffic-2")
        self.assertIn("stop-in-thinking", proxy.stop(expect=1).stdout)

        saved = self.dir / "seen/failures/traffic-2"
        self.assertEqual((saved / "request.json").read_bytes(), harness.to_bytes(STREAMED))
        self.assertEqual((saved / "reply.sse").read_bytes(), stalled.body)
        again = self.play(server, scenario=saved, expect=1)
        self.assertEqual((again["modes"], server.chats[-1]), ({"stop-in-thinking": 1}, STREAMED))

        result = self.run_json("report", "seen", expect=(0, 1))
        self.assertEqual(result["modes"], {"ok": 1, "stop-in-thinking": 1})
        self.assertEqual(result["depths"], [{"from": 0, "trials": 2, "failed": 1}])
        self.assertIn("stop-in-thinking", self.run("report", "seen", expect=(0, 1)).stdout)
        for kind in ("html", "markdown"):
            self.run("report", "seen", f"--{kind}", kind, expect=(0, 1))
            self.assertIn("stop-in-thinking", (self.dir / kind).read_text())

    def test_only_the_owner_can_read_it(self):
        (self.dir / "seen").mkdir(0o755)
        proxy = self.watch(self.mock(stalls))
        self.ask(proxy)
        self.summary(proxy, expect=1)
        paths = [self.dir / "seen", *self.dir.glob("seen/**/*")]
        self.assertIn("request.json", [path.name for path in paths])
        for path in paths:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)

    def test_credentials_reach_the_upstream_and_nothing_else(self):
        keys = {place: f"sk-{place}-0123" for place in ("bearer", "own", "jar", "query", "body")}
        echo = "I was sent " + " and ".join(keys.values())
        server = self.mock(in_turn(harness.error(401, echo), harness.error(500, echo)))
        proxy = self.watch(server)
        headers = {
            "Authorization": f"Bearer {keys['bearer']}",
            "X-Api-Key": keys["own"],
            "Cookie": f"session={keys['jar']}; theme=dark",
        }
        body, target = {**REQUEST, "api_key": keys["body"]}, f"{CHAT}?key={keys['query']}"
        for _ in range(2):
            answer = self.ask(proxy, body, target=target, headers=headers)
            self.assertEqual(answer.json["error"]["message"], echo)
        self.assertLessEqual(headers.items(), dict(server.requests[-1].headers).items())
        self.assertEqual(self.summary(proxy)["modes"], {"server-error": 1})
        files = [path.read_text() for path in self.dir.glob("seen/**/*") if path.is_file()]
        written = "".join([proxy.stdout, proxy.stderr, *files])
        self.assertIn("I was sent", written)
        self.assertEqual([key for key in keys.values() if key in written], [])

    def test_our_key_serves_a_client_that_has_none(self):
        server = self.mock(healthy)
        proxy = self.watch(server, env={"QWENDIAG_API_KEY": "sk-of-the-proxy"})
        self.ask(proxy)
        self.ask(proxy, headers={"authorization": "Bearer sk-of-the-client"})
        sent = [request.headers.get_all("Authorization") for request in server.requests[-2:]]
        self.assertEqual(sent, [["Bearer sk-of-the-proxy"], ["Bearer sk-of-the-client"]])

    def test_failures_beyond_max_disk_are_only_counted(self):
        proxy = self.watch(self.mock(stalls), "--max-disk", "300K")
        for _ in range(5):
            self.ask(proxy, {"messages": [{"role": "user", "content": "word " * 20_000}]})
        self.assertEqual(self.summary(proxy, expect=1)["failed"], 5)
        self.assertEqual(len(list(self.dir.glob("seen/failures/*"))), 2)
        self.assertEqual(proxy.stderr.count("--max-disk"), 1)
