"""What the tests of `watch` share: a running proxy, and a client that shows every byte."""

import http.client
import json
import signal
from dataclasses import dataclass

import common
import harness

CHAT = harness.MockServer.CHAT_PATH
STREAMED = {**common.REQUEST, "stream": True}


@dataclass
class Answer:
    status: int
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def sse(*events):
    """The bytes that a Stream makes of these events."""
    return b"".join(b"data: %s\n\n" % harness.to_bytes(event) for event in events)


class WatchCase(common.RunCase):
    def watch(self, server, *args, out="seen", **options):
        """Start `qwendiag watch --json`; the Process also has url and port."""
        proxy = self.start("watch", "--url", server.url, "--out", out, "--json", *args, **options)
        proxy.wait_for(lambda: "Ctrl-C" in proxy.stderr, "the banner")
        proxy.url = next(line for line in proxy.stderr.split("\n") if line.startswith("http"))
        proxy.port = int(proxy.url.rpartition(":")[2].partition("/")[0])
        return proxy

    def summary(self, proxy, expect=(0, 1)):
        return proxy.stop(signal.SIGINT, expect).json()

    def connect(self, proxy):
        connection = http.client.HTTPConnection(harness.LOOPBACK, proxy.port, harness.TIMEOUT_S)
        self.addCleanup(connection.close)
        return connection

    def send(self, proxy, body=STREAMED, method="POST", target=CHAT, headers=None):
        """The connection, with the request sent and the response unread."""
        connection = self.connect(proxy)
        data = None if body is None else harness.to_bytes(body)
        connection.request(method, target, data, headers or {})
        return connection

    def ask(self, proxy, *args, **options):
        response = self.send(proxy, *args, **options).getresponse()
        return Answer(response.status, response.headers, response.read())

    def await_records(self, proxy, count, out="seen"):
        proxy.wait_for(lambda: len(self.records(out)) >= count, f"{count} records")
        return self.records(out)
