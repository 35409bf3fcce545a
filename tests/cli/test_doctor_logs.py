"""What doctor finds in a server's log, and what it leaves alone."""

import gzip

import harness

SLOT = "slot update_slots: id  1 | task 40 | "
OLLAMA = "time=2026-03-01T10:00:00Z level={} source=server.go:1 msg="
DEATH = "(EngineCore pid=7) ERROR 03-01 10:00:00 [core.py:1] EngineCore encountered a fatal error."
WAIT = "INFO [shm_broadcast.py:1] No available shared memory broadcast block found in 60 seconds.\n"
ENGINE = (
    "INFO [core.py:1] Initializing a V1 LLM engine (v0.27.1) with config: model='Qwen3.6-27B', "
    "speculative_config=SpeculativeConfig(method='mtp', model='Qwen3.6-27B', num_spec_tokens=2), "
    "dtype=torch.bfloat16, max_seq_len=65536, enforce_eager=False, kv_cache_dtype=turboquant_k8v4, "
    "enable_prefix_caching=True, compilation_config={'cudagraph_mode': <CUDAGraphMode.FULL: 2>, 'c"
)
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
    "log-device-lost": [
        "7.09.530.412 E srv  update_slots: decode() failed: vk::Device::waitForFences: "
        "ErrorDeviceLost",
        "ggml_metal_synchronize: error: command buffer 0 failed with status 5",
        "level_zero backend failed with error: 20 (UR_RESULT_ERROR_DEVICE_LOST)",
        "HW Exception by GPU node-1 (Agent handle: 0x1b0) reason :GPU Hang",
        "torch.AcceleratorError: CUDA error: unspecified launch failure",
    ],
    "log-stuck": [
        "Scheduler watchdog timeout (self.watchdog_timeout=300, self.soft=False)",
        "ERROR [core.py:1] TimeoutError: RPC call to sample_tokens timed out.",
    ],
    "log-worker-wait": [WAIT.strip()] * 6,
    "log-template": [
        'ERROR | upstream gave HTTP 500 {"error":{"code":500,"message":"Error: Jinja Exception: '
        'No user query found in messages.","type":"server_error"}}',
        "ERROR [hf.py:1] An error occurred in `transformers` while applying chat template",
        OLLAMA.format("ERROR") + '"chat prompt error" error="no user query found in messages"',
    ],
    "log-tool-parser": [
        OLLAMA.format("WARN") + '"qwen tool call parsing failed" error="XML syntax error"',
        "ERROR [hermes_tool_parser.py:1] Error in extracting tool call from response.",
        "[2026-03-01 10:00:00] Error in parse_streaming_increment: list index out of range",
        "W common_chat_peg_parse: unparsed peg-native output: CUDA out of memory",
        'got exception: {"error":{"message":"Failed to parse input at pos 9: NaN in the logits"}}',
    ],
    "log-engine-death": [
        DEATH,
        "Worker proc VllmWorker-1 died unexpectedly (exit code: 1), shutting down executor.",
        "[2026-03-01 10:00:00 TP0] Scheduler hit an exception: Traceback (most recent call last):",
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
DEBUG [shm_broadcast.py:1] No available shared memory broadcast block found in 60 second.
DEBUG [shm_broadcast.py:1] No available shared memory broadcast block found in 60 second.
    {{{{- raise_exception('No user query found in messages.') }}}}
INFO [logger.py:1] Received request chatcmpl-2: prompt: 'Why tool call parsing failed, GPU is lost'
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

    def test_a_wait_for_a_worker_is_an_alarm_only_once_the_server_has_started(self):
        start, ready = "Model loading took 9 GiB\n", "INFO: Application startup complete.\n"
        for log, rules in (
            (start + WAIT * 9 + ready, []),
            (WAIT * 9 + ready, []),
            (start + ready + WAIT, []),
            (start + WAIT * 9, ["log-slow-start"]),
            (start + ready + WAIT * 3, ["log-worker-wait"]),
            (start + ready + WAIT * 3 + start + WAIT + ready, ["log-worker-wait"]),
        ):
            with self.subTest(log):
                self.assertEqual(list(self.check(log)), rules)

    def test_llama_cpp_trying_out_a_template_is_no_refusal(self):
        error = "---\nWhile executing CallExpression\n...\n  ^\nError: Jinja Exception: No.\n"
        self.assertEqual(self.check("D Template application failed: \n" + error), {})
        self.assertEqual(list(self.check(error)), ["log-template"])

    def test_the_engine_line_gives_some_settings_and_calls_none_missing(self):
        expected = {"spec-with-prefix-cache", "mtp-with-full-graphs", "coarse-kv-cache", "thinking"}
        self.assertEqual(set(self.check(ENGINE)), expected)
        self.assertNotIn("mtp-with-full-graphs", self.check(ENGINE.replace("FULL", "PIECEWISE")))
        self.assertEqual(self.check(f"Received request 1: prompt: {ENGINE}"), {})

    def test_a_few_settings_do_not_displace_a_launch_command(self):
        self.write("server.log", ENGINE)
        command = "vllm serve Qwen3.6-27B --swap-space 4"
        report = self.run_json("doctor", "--server", command, "--log", "server.log", expect=1)
        self.assertEqual([s["source"] for s in report["settings"]], ["the launch command"])
        refusal = next(f for f in report["findings"] if f["rule"] == "refused-option")
        self.assertEqual(refusal["severity"], "problem")  # since the log names the release

    def test_only_the_last_start_counts(self):
        start = "srv    load_model: loading model 'm.gguf'\n" + SLOT + "new slot, n_ctx = {}\n"
        self.assertIn("short-context", self.check(start.format(65536) + start.format(4096)))
        self.assertEqual(self.check(start.format(4096) + start.format(65536)), {})

    def test_a_router_lists_its_arguments_a_line_each(self):
        words = ["llama-server", "--model", "m.gguf", "--dry-multiplier", "0.8"]
        log = "srv  load: spawning server instance with args:\n"
        log += "".join(f"0.01.000.000 I srv          load:   {word}\n" for word in words)
        for rest in ("", "[5000] srv    load_model: loading model 'm.gguf'\n"):
            self.assertIn("dry-sampling", self.check(log + rest))

    def test_ollama_gives_its_variables_and_not_those_of_its_runner(self):
        log = OLLAMA.format("INFO") + '"server config" env="map[A: OLLAMA_CONTEXT_LENGTH:0 '
        log += 'OLLAMA_KV_CACHE_TYPE:q4_0 B:]"\n' + SLOT + "new slot, n_ctx = 2048\n"
        self.assertEqual(list(self.check(log)), ["coarse-kv-cache"])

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
