"""Keys and tokens reach no stored file, no output and no export."""

import re
import shlex

import harness
from common import RunCase, listing, stalls

KEY = "sk-Zq7/vX2mT9+pL4wR8nB3cY6hJ1"
TOKEN = "hf_Gd5kW0sE7uA2fN9xM4tQ8rV3"
EXPORTS = ("--markdown", "bug.md", "--junit", "junit.xml", "--html", "page.html")
PIECE = 10  # so much of a secret counts as a leak


def in_pieces(field):
    text = f"The key is {KEY} and"
    chunks = [harness.chunk(**{field: text[i : i + 3]}) for i in range(0, len(text), 3)]
    return harness.Stream([*chunks, harness.chunk("length")])


class Secrets(RunCase):
    def assert_kept(self, *args, scenario="hello.json", env=None):
        """Run, report on the run without knowing the secrets, and search all that was written."""
        out = f"out{len(list(self.dir.glob('out*')))}"
        env = {"GITHUB_STEP_SUMMARY": self.dir / "job.md", **(env or {})}
        results = [self.run("run", scenario, "-n2", "-o", out, *args, *EXPORTS, env=env, expect=1)]
        for form in ([], ["--json"], ["--markdown", "-"], ["--html", "-"], ["--junit", "-"]):
            results.append(self.run("report", out, *form, expect=(0, 1)))
        texts = {
            shlex.join(r.args[1:3]) + str(n): r.stdout + r.stderr for n, r in enumerate(results)
        }
        files = [path for path in self.dir.rglob("*") if path.is_file()]
        texts.update({str(path): path.read_text(errors="replace") for path in files})
        pieces = [s[i : i + PIECE] for s in (KEY, TOKEN) for i in range(len(s) - PIECE + 1)]
        self.assertEqual([name for name, t in texts.items() if any(p in t for p in pieces)], [])
        return self.dir / out

    def test_however_the_key_is_given(self):
        server = self.mock(harness.error(500, f"failed for {TOKEN}"))
        for args, env in (
            ([server.url], {"QWENDIAG_API_KEY": TOKEN}),
            ([server.url, "-H", f"Authorization: Bearer {TOKEN}"], {}),
            ([server.url, "-H", f"X-Api-Key: {TOKEN}"], {}),
            ([server.url.replace("//", f"//user:{TOKEN}@")], {}),
            ([f"{server.url}?api_key={TOKEN}"], {}),
        ):
            with self.subTest(args=args):
                self.assert_kept("--url", *args, env=env)

    def test_wherever_the_server_echoes_it(self):
        for name, reply in {
            "error": harness.error(500, f"failed for {KEY}"),
            "reasoning": lambda request: harness.chat(request, reasoning=f"I saw {KEY} and"),
            "finish": lambda request: harness.chat(request, reasoning="So", finish_reason=KEY),
            "name": lambda request: harness.chat(request, calls=[harness.tool_call(KEY, {})]),
            "split reasoning": in_pieces("reasoning_content"),
            "split answer": in_pieces("content"),
        }.items():
            with self.subTest(name):
                out = self.assert_kept("--url", self.mock(reply).url, env={"QWENDIAG_API_KEY": KEY})
                # Pieces are too short to be found one by one, so put them together again.
                reply = next((out / self.records(out)[0]["saved"]).glob("reply.*")).read_text()
                self.assertNotIn(KEY[:PIECE], "".join(re.findall(r'content": ?"(.*?)"', reply)))

    def test_in_a_call_that_is_sent_back(self):
        def handler(request):
            if request.json["messages"][-1]["role"] == "tool":
                return stalls(request)
            return harness.chat(request, calls=[harness.tool_call("read_file", {"path": KEY})])

        server = self.mock(handler)
        self.assert_kept("--url", server.url, scenario="tool-loop", env={"QWENDIAG_API_KEY": KEY})
        self.assertIn(KEY.encode(), server.requests[-1].body)

    def test_in_what_sglang_says_of_itself(self):
        info = {"version": "0.5.0", "api_key": KEY, "admin_api_key": TOKEN}
        routes = listing(harness.MODEL, owned_by="sglang")
        server = self.mock(stalls, {**routes, "/server_info": info, "/get_server_info": info})
        self.assert_kept("--url", server.url)
        self.assertIn("SGLang `0.5.0`", (self.dir / "bug.md").read_text())

    def test_in_a_launch_command_and_its_log(self):
        address = f"{harness.LOOPBACK}:{harness.free_port()}"
        script = self._private / "serve"
        script.write_text(
            '#!/bin/sh\necho "starting with $* and $HF_TOKEN"\n'
            f'exec {shlex.quote(harness.QWENDIAG)} sim --fault loop=100% --listen {address} "$@"\n'
        )
        script.chmod(0o700)
        command = f"{shlex.quote(str(script))} --api-key {KEY}"
        for prefix, env in ((f"HF_TOKEN={TOKEN} ", {}), ("", {"HF_TOKEN": TOKEN})):
            with self.subTest(prefix=prefix):
                args = ("--server", prefix + command, "--url", address)
                out = self.assert_kept(
                    *args, scenario="chess", env={"QWENDIAG_API_KEY": KEY, **env}
                )
                logs = "".join(path.read_text() for path in out.rglob("*.log"))
                self.assertIn("starting with --api-key [redacted] and [redacted]", logs)
