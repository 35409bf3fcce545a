"""`watch` serves, and judges, every client that speaks correct HTTP."""

import base64
import gzip
import http.client
import json
import socket
import threading
import zlib

import harness
from common import REQUEST, healthy, in_turn, stalls
from harness import LOOPBACK, TIMEOUT_S, Response, Stream
from test_watch import EVENTS_HEAD, FIRST, REST, WITH_AND_WITHOUT_NUDGES, Silent
from watching import CHAT, STREAMED, WatchCase, sse


def post(body, version="1.1", target=CHAT):
    data = harness.to_bytes(body)
    return f"POST {target} HTTP/{version}\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data


class RawCase(WatchCase):
    def raw(self, proxy, data):
        client = self.enter(socket.create_connection((LOOPBACK, proxy.port), TIMEOUT_S))
        client.sendall(data)
        return client

    def response(self, client):
        response = self.enter(http.client.HTTPResponse(client))
        response.begin()
        return response


class HalfClosed(RawCase):
    def test_it_gets_its_reply(self):
        go_on = threading.Semaphore(0)

        def late(request):
            go_on.acquire(timeout=TIMEOUT_S)
            return healthy(request)

        server = self.mock(late)
        for name, args in WITH_AND_WITHOUT_NUDGES.items():
            proxy = self.watch(server, *args, out=name)
            for body in (REQUEST, STREAMED):
                for version in ("1.0", "1.1"):
                    client = self.raw(proxy, post(body, version))
                    client.shutdown(socket.SHUT_WR)
                    self.assertEqual(client.recv(1, socket.MSG_PEEK), b"H")
                    go_on.release()
                    response = self.response(client)
                    self.assertEqual(response.status, 200)
                    self.assertIn(b'"stop"', response.read())
            self.assertEqual(self.summary(proxy, expect=0)["modes"], {"ok": 4})

    def test_pipelined_requests_and_our_own_errors_are_answered(self):
        proxy = self.watch(self.mock(healthy))
        client = self.raw(proxy, post(REQUEST) + post(STREAMED) + post({}, target="http://x/"))
        client.shutdown(socket.SHUT_WR)
        with client.makefile("rb") as answers:
            self.assertRegex(answers.read(), rb"(?s)^(HTTP/1.1 200 .*[^H]){2}HTTP/1.1 400 .*}$")

    def half_close_in_mid_stream(self, **options):
        go_on = threading.Event()

        def events():
            yield FIRST
            go_on.wait(TIMEOUT_S)
            yield from [] if options else REST

        proxy = self.watch(self.mock(lambda request: Stream(events(), **options)))
        client = self.raw(proxy, post(STREAMED))
        response = self.response(client)
        self.assertEqual(response.read(len(sse(FIRST))), sse(FIRST))
        client.shutdown(socket.SHUT_WR)
        self.assertEqual(client.recv(1, socket.MSG_PEEK), b"0")
        go_on.set()
        return response

    def test_in_mid_stream_it_gets_the_rest(self):
        self.assertEqual(self.half_close_in_mid_stream().read(), sse(*REST, "[DONE]"))

    def test_a_cut_stream_does_not_look_whole(self):
        self.assertRaises(http.client.IncompleteRead, self.half_close_in_mid_stream(cut=True).read)

    def test_when_it_leaves_after_all_the_upstream_is_cancelled(self):
        server = self.mock(None)
        proxy = self.watch(server)
        for reply in (Silent(b""), Silent(EVENTS_HEAD + sse(FIRST))):
            server.routes[CHAT] = reply
            client = self.raw(proxy, post(STREAMED))
            client.shutdown(socket.SHUT_WR)
            self.assertTrue(reply.sent.wait(TIMEOUT_S))
            self.assertEqual(client.recv(1, socket.MSG_PEEK), b"H")
            self.assertFalse(reply.dropped.is_set())
            client.close()
            self.assertTrue(reply.dropped.wait(TIMEOUT_S))


class Chunked(RawCase):
    HEAD = f"POST {CHAT} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n".encode()

    def test_extensions_and_trailers_on_a_connection_that_is_kept(self):
        server = self.mock(healthy)
        proxy = self.watch(server)
        body = b'{"messages": [{"role": "user", "content": "%s"}]\r\n\t}' % (b"5;a\\n" * 9000)
        client = self.raw(proxy, b"")
        for extension, trailers in [
            (b";a", b""),
            (b' ; a = "b;c" ;d', b"X-Sum: 1;2\r\nContent-Length: 1\r\n"),
            (b"\t;signature=" + b"f" * 300, b""),
            (b"", b"X-Sum: 1\r\n"),
        ]:
            chunks = [b"%X%s\r\n%s\r\n" % (len(p), extension, p) for p in (body[:50], body[50:])]
            chunked = b"%s%s0%s\r\n%s\r\n" % (self.HEAD, b"".join(chunks), extension, trailers)
            for request in (chunked, post(body)):
                client.sendall(request)
                self.assertIn(b"Hello.", self.response(client).read())
                self.assertEqual(server.requests[-1].body, body)
        self.assertEqual(self.summary(proxy, expect=0)["modes"], {"ok": 8})

    def test_a_request_that_broke_off_leaves_no_trace_on_the_next(self):
        proxy = self.watch(self.mock(healthy))
        broken = self.raw(proxy, self.HEAD + b"ffff\r\n{")
        broken.shutdown(socket.SHUT_WR)
        self.assertEqual(broken.recv(1), b"")
        body = harness.to_bytes(REQUEST)
        client = self.raw(proxy, self.HEAD + b"%x;a\r\n%s\r\n0\r\n\r\n" % (len(body), body))
        self.assertEqual(self.response(client).status, 200)

    def test_another_transfer_encoding_is_refused_by_name(self):
        server = self.mock(healthy)
        head = self.HEAD.replace(b"chunked", b"gzip, chunked")
        client = self.raw(self.watch(server), head + b"0\r\n\r\n")
        response = self.response(client)
        self.assertEqual((response.status, server.chats), (501, []))
        self.assertIn(b"Transfer-Encoding", response.read())


class Compressed(WatchCase):
    BODY = harness.to_bytes(REQUEST)

    def serve(self, *replies):
        """A server that does not look at what it is sent."""
        plain = harness.Request("POST", CHAT, {}, self.BODY)
        answer = in_turn(*replies)
        return self.mock(lambda request: answer(plain))

    def test_it_passes_as_it_is_and_is_judged_nudged_and_saved(self):
        packed = [
            ("gzip", gzip.compress(self.BODY)),
            ("X-GZIP", gzip.compress(self.BODY[:9]) + gzip.compress(self.BODY[9:])),
            ("deflate", zlib.compress(self.BODY)),
            ("deflate", zlib.compress(self.BODY)[2:-4]),
            ("deflate, identity, gzip", gzip.compress(zlib.compress(self.BODY))),
        ]
        server = self.serve(*[stalls, healthy] * len(packed))
        proxy = self.watch(server, "--nudge")
        for coding, body in packed:
            answer = self.ask(proxy, body, headers={"Content-Encoding": coding, "Content-MD5": "x"})
            self.assertIn(b"Hello.", answer.body)
            first, nudge = server.requests[-2:]
            self.assertEqual((first.headers["Content-Encoding"], first.body), (coding, body))
            self.assertEqual(nudge.json, REQUEST)
            self.assertFalse({"Content-Encoding", "Content-MD5"} & set(nudge.headers))
        self.assertEqual(self.summary(proxy)["modes"], {"stop-in-thinking": len(packed)})
        saved = [path.read_bytes() for path in self.dir.glob("seen/failures/*/request.json")]
        self.assertEqual(saved, [self.BODY] * len(packed))

    def test_what_cannot_be_unpacked_passes_with_one_warning(self):
        unreadable = {
            "encoding is 'zstd'": ("zstd", b"\x28\xb5\x2f\xfd"),
            "gzip data is damaged": ("gzip", gzip.compress(self.BODY)[:-3]),
            "more than 128 MiB": ("gzip", gzip.compress(bytes(1 << 20)) * 4096),
        }
        server = self.serve(*[stalls] * 6)
        proxy = self.watch(server, "--nudge")
        for coding, body in [*unreadable.values()] * 2:
            self.assertEqual(
                self.ask(proxy, body, headers={"Content-Encoding": coding}).status, 200
            )
            self.assertTrue(server.requests[-1].body == body)
        self.assertEqual(self.summary(proxy)["modes"], {"stop-in-thinking": 6})
        self.assertEqual([proxy.stderr.count(words) for words in unreadable], [1, 1, 1])


class Media(WatchCase):
    def test_their_bytes_are_no_depth(self):
        data = base64.b64encode(bytes(range(256)) * 1000).decode()
        text = {"type": "text", "text": "word " * 800}
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
        parts = [
            image,
            {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}},
            {"type": "file", "file": {"file_data": data}},
            {"type": "video_url", "video_url": {"url": f"data:video/mp4;base64,{data}"}},
            {"type": "tool_result", "content": [{"type": "image", "source": {"data": data}}]},
        ]
        messages = [{"role": "user", "content": [text, part]} for part in parts]
        messages.append({"role": "user", "content": text["text"], "images": [data]})
        reply = {"choices": [{"message": {"content": "A cat."}, "finish_reason": "stop"}]}
        server = self.mock(Response(reply))
        proxy = self.watch(server)
        for message in messages:
            self.ask(proxy, {"messages": [message]})
            self.assertEqual(json.loads(server.requests[-1].body), {"messages": [message]})
        for record in self.await_records(proxy, len(messages)):
            self.assertAlmostEqual(record["prompt_tokens"], 1000, delta=50)
