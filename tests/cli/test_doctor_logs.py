"""What doctor finds in a server's log, and what it leaves alone."""

import gzip

import harness

SLOT = "slot update_slots: id  1 | task 40 | "
OLLAMA = "time=2026-03-01T10:00:00Z level={} source=server.go:1 msg="
DEATH = "(EngineCore pid=7) ERROR 03-01 10:00:00 [core.py:1] EngineCore encountered a fatal error."
PROSE = "The second file defines the handler, and the third one registers it with the router, so"


def eos(tail):
    return f"{SLOT}stopped by EOS/EOG token: 2 '', n_decoded = 60, tail = \"{tail}\""


LINES = {
    "log-oom-kill": [
        "[512.3] Out of memory: Killed process 4100 (llama-server) total-vm:9kB",
        OLLAMA.format("ERROR") + '"x" error="llama runner process has terminated: signal: killed"',
        OLLAMA.format("ERROR") + '"x" error="llama-server process has terminated: signal: killed"',
    ],
    "log-killed": [
        "model-1 exited with code 137",
        "Worker proc VllmWorker-0 died unexpectedly (exit code: -9), shutting down executor.",
        OLLAMA.format("ERROR") + '"llama runner terminated" error="signal: killed"',
        OLLAMA.format("ERROR") + '"llama-server terminated" error="signal: killed" exit=unknown',
    ],
    "log-out-of-memory": [
        "ERROR [core.py:1] torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB",
        "RuntimeError: Prefill out of memory. Try to lower your batch size.",
        "allocating 900.00 MiB on device 0: cudaMalloc failed: out of memory",
        "ggml_vulkan: vk::Device::allocateMemory: ErrorOutOfDeviceMemory",
        "error: Insufficient Memory (00000008:kIOGPUCommandBufferCallbackErrorOutOfMemory)",
    ],
    "log-nan": [
        "NaN detected in sampler logits; values were sanitized before sampling.",
        "Engine 000: Running: 1 reqs, Waiting: 0 reqs, Corrupted: 2 reqs",
        "[2026-03-01 10:00:00 TP0] Detected errors during sampling! NaN in the logits.",
        "panic: failed to sample token: sample: logits sum to NaN, check model output",
    ],
    "log-engine-death": [
        DEATH,
        "Worker proc VllmWorker-1 died unexpectedly (exit code: 1), shutting down executor.",
        "[2026-03-01 10:00:00 TP0] Scheduler hit an exception: Traceback (most recent call last):",
        "Scheduler watchdog timeout (self.watchdog_timeout=300, self.soft=False)",
        "/src/ggml.c:10: GGML_ASSERT(n > 0) failed",
        OLLAMA.format("ERROR") + '"post predict" error="Post \\"/completion\\": EOF"',
        OLLAMA.format("ERROR") + '"llama-server completion error" error="Post \\"/x\\": EOF"',
        OLLAMA.format("ERROR") + '"llama-server terminated" error="exit status 1"',
        OLLAMA.format("WARN") + '"llama-server process no longer running" sys=9',
    ],
    "log-truncation": [
        "The input (9 tokens) is longer than the model's context length (8 tokens). "
        "Truncating the input.",
        "The input (9 tokens) is longer than the maximum allowed length (8 tokens on this server). "
        "Truncating the input.",
        OLLAMA.format("WARN") + '"truncating input prompt" limit=4096 prompt=5000',
        OLLAMA.format("DEBUG") + '"truncating native chat messages which exceed context length"',
    ],
    "log-context-shift": [SLOT + "slot context shift, n_keep = 0, n_left = 255, n_discard = 127"],
    "log-context-full": [
        SLOT + "stop processing: n_tokens = 255, truncated = 1",
        "exceeds the model's context length (8 tokens on this server). Truncating max_new_tokens.",
    ],
    "log-eos-mid-text": [eos(PROSE), eos(PROSE + ":\\n\\n")],
    "log-eos": [SLOT + "stopped by EOS", eos(PROSE + " it works.\\n"), eos("42"), eos("")],
    "log-cache-full": [
        "Running: 1 reqs, Waiting: 3 reqs, Preemptions: 2",
        "KV cache pool is full. Retract requests. #retracted_reqs: 1",
    ],
    "log-shape-warning": ["UserWarning: potential format mismatch: seq_len (9) < num_heads (48)."],
}

HEALTHY = f"""\
INFO [loggers.py:1] Engine 000: Running: 1 reqs, Waiting: 0 reqs, Corrupted: 0 reqs
INFO [gpu_worker.py:1] Available KV cache memory: 9.1 GiB
INFO [model_runner.py:1] If out-of-memory error occurs during capture, decrease the utilization
ggml_vulkan: Failed to allocate pinned memory (vk::Device::allocateMemory: ErrorOutOfDeviceMemory)
server_args=ServerArgs(enable_nan_detection=False, watchdog_timeout=300)
Scheduler watchdog timeout (self.watchdog_timeout=30, self.soft=True)
common_init_result: KV cache shifting is not supported for this context, disabling it
{SLOT}stop processing: n_tokens = 120, truncated = 0
{OLLAMA.format("DEBUG")}"llama runner terminated" error="signal: terminated"
{OLLAMA.format("DEBUG")}"llama runner terminated" error="signal: killed"
{OLLAMA.format("ERROR")}"post predict" error="context canceled"
INFO [logger.py:1] Received request chatcmpl-1: prompt: 'What is CUDA out of memory?'
[2026-03-01 10:00:00] Receive: obj=GenerateReqInput(text='Scheduler hit an exception')
srv  log_server_r: request:  {{"messages": [{{"content": "{DEATH}"}}]}}
{OLLAMA.format("TRACE")}"completion request" prompt="NaN in the logits"
"""


class Logs(harness.TestCase):
    def check(self, data):
        self.write("server.log", data)
        result = self.run_json("doctor", "--log", "server.log", expect=(0, 1))
        return {remark["rule"]: remark for remark in result["findings"]}

    def test_each_line_gets_its_rule_and_no_other(self):
        for rule, lines in LINES.items():
            with self.subTest(rule=rule):
                found = self.check("\n".join(["starting", *lines]))
                self.assertEqual(list(found), [rule])
                self.assertIn(f"(server.log:2, {len(lines)} line", found[rule]["message"])

    def test_healthy_lines_and_quoted_prompts_raise_nothing(self):
        for data in (HEALTHY, "x"):
            self.assertEqual(self.check(data), {})

    def test_harmless_lines_are_no_alarm(self):
        self.write("server.log", "\n".join(LINES["log-shape-warning"] + LINES["log-eos"]))
        self.assertIn("harmless", self.run("doctor", "--log", "server.log", expect=0).stdout)

    def test_a_failed_allocation_is_excused_only_by_a_retry_right_after_it(self):
        failure = "graph_reserve: failed to allocate compute buffers\n"
        retry = "compute buffer allocation failed, retrying without pipeline parallelism\n"
        self.assertEqual(list(self.check(failure + retry)), ["log-memory-retry"])
        self.assertIn("log-out-of-memory", self.check(failure + retry + failure))
        self.assertIn("log-out-of-memory", self.check(failure + "\n" * 20 + failure + retry))

    def test_ollama_backing_off_is_no_alarm(self):
        backoff = OLLAMA.format("INFO") + '"model layout did not fit, applying backoff"'
        self.assertIn(
            "log-out-of-memory", self.check(f"{backoff}\nmemory layout cannot be allocated")
        )
        found = self.check(f"cudaMalloc failed: out of memory\n{backoff}\n" * 3)
        self.assertEqual(list(found), ["log-memory-retry"])

    def test_an_empty_log_is_not_called_healthy(self):
        self.assertIn("2>&1", self.run("doctor", "--log", "-", stdin="\n", expect=2).stderr)

    def test_the_form_of_the_file_changes_nothing(self):
        # In UTF-16, U+010A holds the byte of a line feed.
        text = f"\u010a one\ntwo\n{DEATH}\n{DEATH}\n"
        forms = {
            "CRLF and a BOM": text.replace("\n", "\r\n").encode("utf-8-sig"),
            "UTF-16LE": ("\ufeff" + text).encode("utf-16-le"),
            "UTF-16BE": ("\ufeff" + text).encode("utf-16-be"),
            "no-break spaces": text.replace("a fatal", "a\u00a0fatal"),
            "colours": text.replace("fatal", "\x1b[1;31mfatal\x1b[0m"),
            "NULs": text.replace("(Engine", "\0" * 20000 + "(Engine"),
            "compose": text.replace("(Engine", "model-1  | 2026-03-01T10:00:00Z (Engine"),
            "progress bars": text.replace("(Engine", "loading 5%\r" * 2000 + "(Engine"),
            "a huge line": text.replace("two", "x" * 5_000_000),
            "not text": b"\xc3\xff\x1b[" + text.encode(),
        }
        for name, data in forms.items():
            with self.subTest(form=name):
                message = self.check(data)["log-engine-death"]["message"]
                self.assertIn("(server.log:3, 2 lines", message)

    def test_standard_input(self):
        result = self.run("doctor", "--log", "-", "--json", stdin=DEATH, expect=1)
        self.assertIn("standard input:1", result.stdout)

    def test_what_is_no_text_is_not_called_healthy(self):
        self.write("server.log.gz", gzip.compress(DEATH.encode()))
        self.assertIn("gunzip", self.run("doctor", "--log", "server.log.gz", expect=2).stderr)
        self.assertIn("empty", self.run("doctor", "--log", "/dev/zero", expect=2).stderr)

    def test_what_cannot_be_read_is_an_error(self):
        for path in ("absent.log", "."):
            self.assertIn("cannot read", self.run("doctor", "--log", path, expect=2).stderr)
