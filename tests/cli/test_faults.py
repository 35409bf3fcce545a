"""Faults of the connection and of the client's own side. Only the server's own are failures."""

import email.utils
import os
import resource
import signal
import subprocess
import threading
import time
import unittest

import harness
from common import RunCase, healthy, in_turn, stalls
from harness import Drip, Reset, Response, Stream, chunk
from launching import LaunchCase
from watching import WatchCase, sse

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
RESETS = (
    Reset(b""),
    Reset(HEAD[:20]),
    Reset(HEAD + sse(chunk(reasoning_content="Let me"))),
    Reset(HEAD + sse(chunk(content="Hello."))[:30]),
)


def come_back(status, when):
    return Response("not now", status, {"Retry-After": when})


class Connections(RunCase):
    def test_a_reset_at_any_point_is_a_cut_stream_and_the_run_goes_on(self):
        server = self.mock(in_turn(*RESETS, healthy))
        result = self.play(server, trials=len(RESETS) + 1, expect=1)
        self.assertEqual(result["modes"], {"stream-cut": len(RESETS), "ok": 1})
        self.assertEqual(len(server.chats), result["trials"])

    def test_bytes_that_come_one_by_one_give_the_same_findings(self):
        dripped = (lambda r: Drip(harness.chat(r, "Hello, 世界.")), lambda r: Drip(stalls(r)))
        for options in ((), ("--no-stream",)):
            result = self.play(self.mock(in_turn(*dripped)), *options, trials=2, expect=1)
            self.assertEqual(result["modes"], {"ok": 1, "stop-in-thinking": 1})


class Death(LaunchCase):
    def test_a_kill_mid_stream_fails_one_trial_of_those_in_flight(self):
        self.fake("'dawdle'")
        server = self.start_by_hand()
        run = self.start("run", "hello.json", "--url", self.url, "-j4", "--json")
        run.wait_for(lambda: len(self.events("dawdle")) == 4, "four streams")
        server.stop(signal.SIGKILL)
        result = run.wait(expect=1).json()
        self.assertEqual(self.assert_fails_as(result, "stream-cut")["tail"], "Hel")
        self.assertEqual(result["stopped"]["reason"], "server-down")


class RetryAfter(RunCase):
    def test_no_request_comes_before_its_time(self):
        def by_date(status):
            return come_back(status, email.utils.formatdate(time.time() + 2, usegmt=True))

        for refuse in (lambda: come_back(429, 1), lambda: by_date(429), lambda: come_back(503, 1)):
            times = []
            answer = in_turn(lambda request, refuse=refuse: refuse(), healthy)
            server = self.mock(lambda r, t=times, a=answer: t.append(time.monotonic()) or a(r))
            self.assertEqual(self.play(server)["modes"], {"ok": 1})
            self.assertGreater(times[1] - times[0], 0.9)

    def test_a_time_that_is_past_or_senseless_means_soon(self):
        past = email.utils.formatdate(1e9, usegmt=True)
        server = self.mock(in_turn(*(come_back(429, when) for when in (past, "soon", -5)), healthy))
        self.assertEqual(self.play(server)["modes"], {"ok": 1})

    def test_a_503_that_gives_neither_time_nor_reason_is_a_failure(self):
        server = self.mock(Response("no healthy upstream", 503))
        self.assert_fails_as(self.play(server, expect=1), "server-error")


class Tls(RunCase):
    def assert_refused(self, url, *args, remedy):
        result = self.run("run", "hello.json", "--url", url, *args, expect=3)
        self.assert_untestable(result, remedy)

    def test_each_bad_certificate_has_its_own_remedy(self):
        for flaw, remedy in (("expired", "renew"), ("misnamed", "a name that the certificate has")):
            server = self.mock(healthy, tls=flaw)
            self.assert_refused(server.url, "--ca-file", server.certificate, remedy=remedy)
            self.assert_refused(server.url, "--ca-file", "hello.json", remedy="a PEM file")
            self.assertEqual(server.requests, [])

    def test_the_wrong_scheme_is_named(self):
        plain, secure = self.mock(healthy), self.mock(healthy, tls=True)
        self.assert_refused(plain.url.replace("http:", "https:"), remedy="write http://")
        self.assert_refused(secure.url.replace("https:", "http:"), remedy="write https://")

    def test_a_certificate_that_goes_bad_within_a_trial_is_no_failure(self):
        def renew_badly(request):
            server.socket.context.load_cert_chain(
                other.certificate, str(other.certificate).replace("-certificate.", "-key.")
            )
            return healthy(request)

        server, other = self.mock(renew_badly, tls=True), self.mock(healthy, tls=True)
        # Newer libcurl would resume the session, in which no certificate is shown.
        server.socket.context.num_tickets = 0
        result = self.run(
            "run", "smoke", "--url", server.url, "--ca-file", server.certificate, expect=3
        )
        self.assert_untestable(result, "certificate")
        self.assertEqual(len(server.chats), 1)


class OurOwnSide(RunCase):
    def test_a_pause_by_ctrl_z_is_no_hang(self):
        stopped = threading.Event()

        def events():
            yield chunk(content="Hel")
            stopped.wait()
            yield chunk("stop", content="lo.")

        server = self.mock(Stream(events()))
        run = self.start("run", "hello.json", "--url", server.url, "-n1", "--timeout", "3s")
        run.wait_for(lambda: server.chats, "the request")
        time.sleep(0.5)  # past the timers of libcurl, which would read the socket too
        run.popen.send_signal(signal.SIGSTOP)
        os.waitpid(run.pid, os.WUNTRACED)
        stopped.set()
        time.sleep(3)
        run.popen.send_signal(signal.SIGCONT)
        self.assertIn("0/1 failed", run.wait().stdout)

    def test_running_out_of_descriptors_is_no_failure(self):
        args = ("run", "smoke", "--url", self.sim("--delay", "1s").url, "-n99", "-j99")
        self.assert_untestable(self.run_limited(resource.RLIMIT_NOFILE, 40, *args), "ulimit -n")

    def test_a_closed_pipe_is_no_pass_and_the_run_is_whole(self):
        server = self.mock(healthy)
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        words = [harness.QWENDIAG, "run", "hello.json", "--url", server.url, "-oout"]
        status = subprocess.call(words, stdout=writer, stderr=writer, cwd=self.dir, env=self.env)
        self.assertEqual(status, 3)
        self.assertEqual(self.run_json("report", "out")["modes"], {"ok": 20})


class Watching(WatchCase):
    def test_a_request_to_come_back_passes_and_is_not_counted(self):
        answers = (come_back(429, 7), come_back(503, 7), lambda request: Drip(healthy(request)))
        proxy = self.watch(self.mock(in_turn(*answers)))
        seen = [self.ask(proxy) for _ in answers]
        self.assertEqual(
            [(answer.status, answer.headers["Retry-After"]) for answer in seen],
            [(429, "7"), (503, "7"), (200, None)],
        )
        self.await_records(proxy, 1)
        self.assertEqual(self.summary(proxy)["modes"], {"ok": 1})

    @unittest.skipUnless(hasattr(resource, "prlimit"), "needs Linux")
    def test_a_failure_that_a_full_disk_keeps_from_the_log_is_no_pass(self):
        proxy = self.watch(self.mock(in_turn(*[healthy] * 20, stalls)), "-q")
        for _ in range(20):
            self.ask(proxy)
        self.await_records(proxy, 20)
        size = (self.dir / "seen/trials.jsonl").stat().st_size
        resource.prlimit(proxy.pid, resource.RLIMIT_FSIZE, (size + 9, size + 9))
        self.assertEqual(self.ask(proxy).status, 200)
        proxy.wait_for(lambda: "traffic still passes" in proxy.stderr, "the warning")
        self.assertEqual(self.summary(proxy, expect=1)["modes"], {"ok": 20})
        self.assertIn("lacks 1 request that could not be recorded, of which 1", proxy.stderr)
