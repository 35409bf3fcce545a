"""`doctor` on launch commands, compose files and live settings."""

import json
import re
import shlex

import common
import fake_docker
import harness

PARSERS = "--enable-auto-tool-choice --tool-call-parser qwen3_coder --reasoning-parser qwen3"
VLLM = f"vllm serve Qwen/Qwen3.6-27B {PARSERS}"
SGLANG = (
    "python -m sglang.launch_server --model-path Qwen/Qwen3.6-27B"
    " --tool-call-parser qwen3_coder --reasoning-parser qwen3"
)
LLAMA = "llama-server -m Qwen3.6-27B-Q6_K.gguf"
OLLAMA = "OLLAMA_CONTEXT_LENGTH=65536 ollama serve"
MTP = """--speculative-config '{"method":"mtp"}'"""
DRAFT = """--speculative-config '{"method":"eagle3","model":"small"}'"""
NO_THINKING = """--default-chat-template-kwargs '{"enable_thinking":false}'"""
CACHING = "--enable-prefix-caching"
UNCHUNKED = "--no-enable-chunked-prefill"
PRESENCE = """--override-generation-config '{"presence_penalty":1.2}'"""
FALSE = "--config false.yaml"
BACKEND = "VLLM_ATTENTION_BACKEND=FLASHINFER"
CODE = "/usr/lib/python3/site-packages/vllm/sampler.py"
KEY = "sk-doctor-0123456789abcdef"


def docker(tag, options="", mount="/srv/models:/models"):
    return f"docker run -v {mount} vllm/vllm-openai:{tag} Qwen/Qwen3.6-27B {PARSERS} {options}"


def override(members):
    return f"{VLLM} --override-generation-config '{{{members}}}'"


# The manual keeps these names, which no rule may take again.
RETIRED = {"small-prefill-batch"}

# A rule, a command on which it fires, and a look-alike on which it does not.
CASES = [
    (
        "dry-sampling",
        "llama-server -m m.gguf --dry-multiplier 0.7 --dry-penalty-last-n 4096",
        "llama-server -m m.gguf --dry-multiplier 0.7 --samplers 'top_k;temperature'",
    ),
    (
        "mtp-with-full-graphs",
        f"""{VLLM} {MTP} -cc '{{"cudagraph_mode":"FULL_DECODE_ONLY"}}'""",
        f"""{VLLM} {MTP} -cc '{{"cudagraph_mode":"PIECEWISE"}}'""",
    ),
    ("mtp-with-full-graphs", f"{VLLM} {MTP} -O3", f"{VLLM} {MTP} $MORE_ARGS"),
    ("ngram-with-structured-output", f"{VLLM} --spec-method ngram", f"{VLLM} {MTP}"),
    (
        "expert-count",
        f"""{VLLM} --hf-overrides '{{"text_config":{{"num_experts_per_tok":4}}}}'""",
        f"""{VLLM} --hf-overrides '{{"rope_theta":10000}}'""",
    ),
    ("no-tool-parser", VLLM.replace("--enable-auto-tool-choice", ""), "vllm serve m $MORE"),
    ("no-tool-parser", "vllm serve m", "vllm serve m --config unreadable.yaml"),
    ("no-tool-parser", "sglang serve --model-path m", SGLANG),
    ("no-tool-parser", f"{LLAMA} --no-jinja", f"{LLAMA} --jinja"),
    (
        "wrong-tool-parser",
        VLLM.replace("qwen3_coder", "hermes"),
        VLLM.replace("qwen3_coder", "hermes").replace("3.6-27B", "3-32B"),
    ),
    (
        "unchunked-prefill",
        f"{VLLM} {CACHING} --no-enable-chunked-prefill",
        f"{VLLM} --no-enable-chunked-prefill",
    ),
    ("cache-needs-flash-attention", f"{LLAMA} -ctv q8_0 -fa off", f"{LLAMA} -ctk q8_0 -fa off"),
    ("refused-option", f"{LLAMA} --ctx-size=65536", f"{LLAMA} --override-kv a.b=int:1"),
    ("refused-option", f"{LLAMA} --ctx-cache 2048", f"{LLAMA} --cache-ram 2048"),
    ("wrong-tool-parser", SGLANG.replace("qwen3_coder", "qwen"), SGLANG),
    ("ignore-eos", f"{LLAMA} --ignore-eos", LLAMA),
    ("ignored-sampling", override('"presence_penalty":1.2'), override('"repetition_penalty":1.05')),
    (
        "ignored-variable",
        f"VLLM_ENFORCE_EAGER=1 {VLLM}",
        f"VLLM_ENFORCE_EAGER=1 {VLLM} --enforce-eager",
    ),
    ("ignored-false", f"{VLLM} --config false.yaml", f"{VLLM} --config negated.yaml"),
    (
        "ignored-json",
        f"{VLLM} {MTP} -sc.num_speculative_tokens 2",
        f"{VLLM} {MTP} -cc.cudagraph_mode=NONE",
    ),
    (
        "ignored-thinking-switch",
        VLLM + " " + NO_THINKING.replace("false", '"false"'),
        f"{VLLM} {NO_THINKING}",
    ),
    (
        "ignored-spec-none",
        f"{LLAMA} --spec-type draft-mtp --spec-type none",
        f"{LLAMA} --spec-type none",
    ),
    ("no-reasoning-parser", "vllm serve Qwen/Qwen3-8B", "vllm serve Qwen/Qwen3-4B-Instruct-2507"),
    (
        "no-reasoning-parser",
        f"{LLAMA} --reasoning-format none",
        f"{LLAMA} --reasoning-format none -rea off",
    ),
    ("thinking-hides-calls", docker("v0.23.0"), docker("v0.24.0")),
    ("thinking-hides-calls", docker("v0.22.1"), docker("v0.22.1.dev900")),
    ("reasoning-content-dropped", docker("v0.16.0"), docker("v0.15.1")),
    ("ignored-sampling", docker("v0.30.0", PRESENCE), docker("v0.31.0", PRESENCE)),
    ("ignored-sampling", docker("latest", PRESENCE), docker("v1.0.0", PRESENCE)),
    ("ignored-false", docker("v0.35.0", FALSE), docker("v0.35.0")),
    ("spec-with-prefix-cache", docker("v0.28.0", f"{MTP} {FALSE}"), docker("v0.28.0", FALSE)),
    ("unchunked-prefill", docker("v0.34.0", UNCHUNKED), docker("v0.35.0", UNCHUNKED)),
    ("ignored-variable", f"{BACKEND} {VLLM}", f"{BACKEND} {VLLM} --attention-backend FLASHINFER"),
    ("ignored-variable", f"{BACKEND} {VLLM}", docker("v0.14.1").replace("-v", f"-e {BACKEND} -v")),
    ("thinking-hides-calls", docker("v0.20.0"), docker("v0.20.0", NO_THINKING)),
    ("no-tool-parser", f"{LLAMA} --jinja --no-jinja", f"{LLAMA} --no-jinja --jinja"),
    ("no-reasoning-parser", "vllm serve Qwen/Qwen3.5-27B", "vllm serve Qwen/Qwen3.5-2B"),
    (
        "no-reasoning-parser",
        "vllm serve Qwen3-8B --chat-template mine.jinja",
        "vllm serve Qwen3-8B --chat-template qwen3_nonthinking.jinja",
    ),
    (
        "no-reasoning-parser",
        "vllm serve Qwen3-8B --default-chat-template-kwargs {}",
        'vllm serve Qwen3-8B --default-chat-template-kwargs "$UNKNOWN"',
    ),
    (
        "wrong-tool-parser",
        "vllm serve /model --served-model-name qwen3.5 --tool-call-parser hermes",
        "vllm serve Qwen3-8B --served-model-name qwen3.5 --tool-call-parser hermes",
    ),
    ("reasoning-content-dropped", docker("v0.19.0"), docker("v0.22.0")),
    ("spec-with-prefix-cache", f"{VLLM} {MTP} {CACHING}", f"vllm serve Llama-3 {MTP} {CACHING}"),
    ("spec-with-prefix-cache", docker("v0.28.0", MTP), docker("v0.27.1", MTP)),
    (
        "spec-with-prefix-cache",
        docker("v0.28.0", DRAFT),
        docker("v0.28.0", f"{DRAFT} --no-enable-prefix-caching"),
    ),
    ("patches", docker("latest", mount=f"/srv/sampler.py:{CODE}:ro"), docker("latest")),
    (
        "draft-memory",
        f"{VLLM} {DRAFT} --gpu-memory-utilization 0.97",
        f"{VLLM} {MTP} --gpu-memory-utilization 0.97",
    ),
    ("coarse-kv-cache", f"{LLAMA} -ctk q8_0 -ctv q4_0", f"{LLAMA} -ctk q8_0 -ctv q8_0"),
    ("coarse-kv-cache", f"OLLAMA_KV_CACHE_TYPE=q4_0 {OLLAMA}", OLLAMA),
    ("low-temperature", override('"temperature":0'), override('"temperature":0.6')),
    ("low-temperature", f"{LLAMA} --temp 0.2", "llama-server -m Devstral.gguf --temp 0.2"),
    ("penalties", f"{LLAMA} --repeat-penalty 1.3", f"{LLAMA} --repeat-penalty 1.1"),
    (
        "penalties",
        f"{LLAMA} --repeat-penalty 1.05 --presence-penalty 1",
        f"{LLAMA} --presence-penalty 1.5",
    ),
    ("output-cap", f"{LLAMA} -n 512", f"{LLAMA} -n -1"),
    ("output-cap", override('"max_new_tokens":1024'), override('"max_new_tokens":32768')),
    ("short-context", f"{LLAMA} -c 4096", f"{LLAMA} -c 0"),
    ("short-context", f"{VLLM} --max-model-len 4k", f"{VLLM} --max-model-len 128k"),
    ("truncation-allowed", f"{LLAMA} --context-shift", f"{LLAMA} --no-context-shift"),
    ("truncation-allowed", f"{SGLANG} --allow-auto-truncate", SGLANG),
    ("thinking", VLLM, f"{VLLM} {NO_THINKING}"),
    ("thinking", LLAMA, f"{LLAMA} --reasoning-budget 0"),
    ("speculation", f"{SGLANG} --speculative-algo NEXTN", f"{LLAMA} --spec-type none"),
    ("float16", f"{VLLM} --dtype half", f"{VLLM} --dtype bfloat16"),
    (
        "float16",
        VLLM.replace("27B", "27B-AWQ"),
        VLLM.replace("27B", "27B-AWQ") + " --dtype bfloat16",
    ),
    ("quantised-kv-cache", f"{VLLM} --kv-cache-dtype fp8", f"{VLLM} --kv-cache-dtype auto"),
    ("custom-template", f"{VLLM} --chat-template mine.jinja", f"{VLLM} {NO_THINKING}"),
    (
        "checkpoint-memory",
        f"{LLAMA} --spec-type draft-mtp",
        f"{LLAMA} --spec-type draft-mtp -ctxcp 8",
    ),
    ("default-context", "ollama serve", OLLAMA),
    ("partly-read", "./start.sh --port 9000", VLLM),
    # A switch counts in each spelling, and the last one decides.
    (
        "unchunked-prefill",
        docker("v0.34.0", "--disable-chunked-prefill"),
        docker("v0.34.0", f"{UNCHUNKED} --disable-prefix-caching"),
    ),
    (
        "spec-with-prefix-cache",
        docker("v0.34.0", f"{MTP} --disable-prefix-caching {CACHING}"),
        docker("v0.34.0", f"{MTP} {CACHING} --disable_prefix_caching"),
    ),
    ("no-tool-parser", f"{VLLM} --disable-auto-tool-choice", VLLM),
    ("no-tool-parser", f"LLAMA_ARG_JINJA=0 {LLAMA}", f"LLAMA_ARG_JINJA=0 {LLAMA} --jinja"),
    ("no-tool-parser", f"LLAMA_ARG_NO_JINJA=0 {LLAMA}", f"LLAMA_ARG_JINJA=$UNKNOWN {LLAMA}"),
    (
        "truncation-allowed",
        f"LLAMA_ARG_CONTEXT_SHIFT=enabled {LLAMA}",
        f"LLAMA_ARG_CONTEXT_SHIFT=false {LLAMA}",
    ),
    (
        "truncation-allowed",
        f"LLAMA_ARG_NO_CONTEXT_SHIFT=1 {LLAMA} --context-shift",
        f"LLAMA_ARG_NO_CONTEXT_SHIFT=1 LLAMA_ARG_CONTEXT_SHIFT=1 {LLAMA}",
    ),
    ("thinking", f"{LLAMA} -rea auto", f"{LLAMA} -rea disabled"),
    # Each server reads a size in its own way.
    ("short-context", f"{LLAMA} -c 32k", f"{LLAMA} -c 32${{UNKNOWN}}"),
    ("short-context", f"{LLAMA} -c 16384 -np 4", f"{LLAMA} -c 16384 -np -1"),
    ("short-context", f"{SGLANG} --context-length 8k", f"{SGLANG} --context-length 8Ki"),
    ("misread-size", f"{LLAMA} --cache-ram 8G", f"{LLAMA} --cache-ram -1"),
    ("misread-size", OLLAMA.replace("65536", "64k"), OLLAMA),
    ("misread-size", f"{VLLM} --max-model-len 32,768", f"{VLLM} --max-model-len auto"),
    ("coarse-kv-cache", f"{LLAMA} -ctk kvarn4 -ctv kvarn4", f"{LLAMA} -ctk $UNKNOWN4"),
    ("coarse-kv-cache", f"{VLLM} --kv-cache-dtype octave_k3v4", f"{VLLM} --kv-cache-dtype fp8_inc"),
    (
        "draft-memory",
        docker("v0.35.0", DRAFT),
        docker("v0.35.0", f"{DRAFT} --device-memory-utilization 0.9"),
    ),
    ("draft-memory", docker("v0.34.0", DRAFT), docker("latest", DRAFT)),
    # What a release refuses.
    ("refused-option", f"{LLAMA} --draft-max 8", f"{LLAMA} --spec-draft-n-max 8 --no-mmap"),
    ("refused-option", f"{LLAMA} -fa --jinja", f"{LLAMA} -fa $UNKNOWN"),
    ("refused-option", f"{SGLANG} --disable-cuda-graph", f"{SGLANG} --disable-cuda-graph-padding"),
    (
        "refused-option",
        docker("v0.35.0", "--mamba_cache_mode=align"),
        docker("v0.34.0", "--mamba-cache-mode align"),
    ),
    (
        "refused-option",
        docker("v0.32.0", "--disable-log-requests"),
        docker("v0.33.0", "--disable-log-requests"),
    ),
    (
        "refused-option",
        docker("v0.32.0", "--disable-prefix-caching"),
        docker("v0.32.0", "--no-enable-prefix-caching"),
    ),
]

COMPOSE = f"""\
services:
  web:
    image: nginx
  llm:
    image: vllm/vllm-openai:${{TAG:-v0.27.1}}
    ports: ["9100:8000"]
    volumes:
      - weights:/models
      - ./sampler.py:{CODE}:ro
    environment:
      - HF_TOKEN={KEY}
    command: >
      Qwen/Qwen3.6-27B {PARSERS} {DRAFT} {CACHING}
      --gpu-memory-utilization ${{SHARE:-${{USUAL_SHARE:-0.96}}}} ${{HALF:+--dtype half}}
"""


def rules_of(report):
    return {finding["rule"] for finding in report["findings"]}


def flags_of(report):
    return report["bisect_command"].partition(" --flags ")[2].split(",")


class DoctorCase(harness.TestCase):
    def doctor(self, *args, expect=(0, 1), **options):
        return self.run_json("doctor", *args, expect=expect, **options)

    def dry_run(self, report):
        """Paste the suggested command into a shell, in another folder."""
        words = ["/bin/sh", "-c", report["bisect_command"] + " --dry-run"]
        process = harness.Process(words, env=self.env, cwd="/")
        self.addCleanup(process.close)
        return process.wait().stdout


class Rules(DoctorCase):
    def test_each_rule_fires_and_spares_its_look_alike(self):
        self.write("false.yaml", "enable-prefix-caching: false\n")
        self.write("negated.yaml", "no-enable-prefix-caching: true\nenforce-eager: false\n")
        for rule, guilty, innocent in CASES:
            with self.subTest(rule, command=guilty):
                self.assertIn(rule, rules_of(self.doctor("--server", guilty)))
                self.assertNotIn(rule, rules_of(self.doctor("--server", innocent)))

    def test_every_rule_is_in_the_manual(self):
        """tests/unit/test_data.c runs the examples that each rule of data/ carries."""

        def find(pattern, path):
            return set(re.findall(pattern, (harness.ROOT / path).read_text(), re.MULTILINE))

        name = r"^[- ] name: ([a-z0-9-]+)"
        launch, log = find(name, "data/launch-rules.yaml"), find(name, "data/log-rules.yaml")
        probes = find(r'\{ "([a-z0-9-]+)", SEVERITY_', "lib/doctor/probe_rules.c")
        probes |= find(r"^ +name: (template-[a-z-]+)", "data/template-probes.yaml")
        manual = find(r"\bSy ([a-z0-9-]+)", "man/qwendiag-doctor.1")
        self.assertLessEqual({case[0] for case in CASES}, launch)
        self.assertEqual(manual - RETIRED, launch | log | probes)
        self.assertLessEqual(RETIRED, manual)

    def test_sound_setups_get_no_alarm(self):
        for command in (
            f"{VLLM} {CACHING} --max-model-len 262144 --gpu-memory-utilization 0.95",
            docker("v0.27.1", MTP),
            docker("nightly-0a1b2c"),
            docker("latest", mount="/srv/tuned:/usr/lib/site-packages/vllm/fused_moe/configs"),
            override('"presence_penalty":0.0'),
            f"{LLAMA} --context-shift --no-context-shift",
            f"{SGLANG} --context-length 131072 --mem-fraction-static 0.85",
            f"{LLAMA} -c 65536 -fa on -ctk q8_0 -ctv q8_0 --temp 0.6 --min-p 0 --jinja",
            OLLAMA,
        ):
            with self.subTest(command):
                text = self.run("doctor", "--server", command).stdout
                self.assertIn("no known trouble", text)

    def test_a_report_is_cited_only_for_the_case_that_it_compared(self):
        for method, basis in ((MTP, "reported"), (DRAFT, "suspected")):
            findings = self.doctor("--server", f"{VLLM} {CACHING} {method}")["findings"]
            bases = [f["basis"] for f in findings if f["rule"] == "spec-with-prefix-cache"]
            self.assertEqual(bases, [basis])

    def said(self, rule, command):
        findings = self.doctor("--server", command)["findings"]
        return [(f["severity"], f["message"]) for f in findings if f["rule"] == rule]

    def test_what_ends_with_a_release_is_a_problem_only_in_one_known_to_be_older(self):
        for rule, options, releases in (
            ("ignored-sampling", PRESENCE, "before 0.31"),
            ("unchunked-prefill", f"{CACHING} {UNCHUNKED}", "before 0.35"),
        ):
            for command, expected in (
                (docker("v0.30.0", options), "problem"),
                (docker("latest", options), "warning"),
                (f"{VLLM} {options}", "warning"),
            ):
                with self.subTest(command):
                    ((severity, message),) = self.said(rule, command)
                    self.assertEqual(severity, expected)
                    self.assertIn(releases, message)

    def test_a_default_that_no_release_reads_is_a_problem_in_any(self):
        sure, unsure = self.said("ignored-sampling", override('"presence_penalty":1,"seed":1'))
        self.assertEqual((sure[0], unsure[0]), ("problem", "warning"))
        self.assertIn("vLLM ignores seed in", sure[1])
        self.assertIn("vLLM before 0.31 ignores presence_penalty in", unsure[1])

    def test_a_false_in_a_config_file_counts_wherever_it_stands(self):
        command = (
            "docker run --entrypoint python3 vllm/vllm-openai:v0.30.0 -m "
            f"vllm.entrypoints.openai.api_server --model Qwen3.6-27B {FALSE} {UNCHUNKED}"
        )
        for more, starts in (("", False), ("enable-prefix-caching: false\n", True)):
            with self.subTest(more):
                self.write("false.yaml", f"async-scheduling: false\n{more}")
                self.assertEqual(not self.said("unchunked-prefill", command), starts)

    def test_the_last_of_a_repeated_key_in_a_config_file_counts(self):
        for first, last in (("half", "bfloat16"), ("bfloat16", "half")):
            self.write("twice.yaml", f"dtype: {first}\ndtype: {last}\n")
            said = self.said("float16", f"{VLLM} --config twice.yaml")
            self.assertEqual(bool(said), last == "half")

    def test_a_penalty_of_zero_is_still_named(self):
        ((severity, message),) = self.said("ignored-sampling", override('"presence_penalty":0.0'))
        self.assertEqual(severity, "note")
        self.assertIn("before 0.31 ignores presence_penalty", message)

    def test_the_gravest_come_first_with_their_basis(self):
        command = docker("v0.27.1", f"{PRESENCE} {MTP} --enforce-eager {CACHING}")
        report = self.doctor("--server", command, expect=1)
        self.assertEqual(
            [(f["severity"], f["basis"], bool(f["link"])) for f in report["findings"]],
            [
                ("problem", "fact", False),
                ("warning", "reported", True),
                ("note", "suspected", False),
            ],
        )
        self.assertIn("presence_penalty", report["findings"][0]["message"])


class Scope(DoctorCase):
    def test_what_cannot_be_read_is_named_and_not_called_missing(self):
        for command, gap in (
            ("vllm serve Qwen/Qwen3-8B $EXTRA_ARGS", "$EXTRA_ARGS"),
            ("vllm serve Qwen/Qwen3-8B --config absent.yaml", "absent.yaml"),
            ("source vars.sh; llama-server -m Qwen3-8B.gguf", "vars.sh"),
        ):
            with self.subTest(command):
                report = self.doctor("--server", command)
                self.assertIn(gap, "\n".join(report["unchecked"]))
                self.assertNotIn("no-tool-parser", rules_of(report))


class Suggestion(DoctorCase):
    def test_it_works_when_pasted_and_puts_restarts_last(self):
        self.write(
            "my start.sh", f"{VLLM} {MTP} {CACHING} --kv-cache-dtype fp8 --port {self.dead_port}"
        )
        for server in ("@my start.sh", (self.dir / "my start.sh").read_text()):
            report = self.doctor("--server", server, expect=1)
            self.assertEqual(
                flags_of(report), ["prefix-cache", "thinking", "spec", "cuda-graphs", "kv-cache"]
            )
            preview = self.dry_run(report)
            for change in ("cache_salt", "enable_thinking", "--speculative-config", "fp8"):
                self.assertIn(change, preview)

    def test_a_log_adds_only_flags_that_would_change_something(self):
        log = "torch.OutOfMemoryError: CUDA out of memory.\n"
        report = self.doctor("--server", f"{VLLM} {NO_THINKING}", "--log", "-", stdin=log.encode())
        self.assertIn("memory", flags_of(report))
        self.assertNotIn("spec", flags_of(report))

    def test_nothing_is_started_or_contacted(self):
        server = self.mock(common.healthy)
        self.write("vllm", "#!/bin/sh\ntouch started\n").chmod(0o755)
        self.write("quiet.log", "ready\n")
        self.write("qwendiag.yaml", f"url: {server.url}\n")
        env = {"OPENAI_BASE_URL": server.url, "QWENDIAG_PORTS": server.port}
        self.doctor("--server", f"./{VLLM} --port {server.port} --seed $(touch started)", env=env)
        self.doctor("--log", "quiet.log", env=env, expect=0)
        self.assertEqual(server.requests, [])
        self.assertFalse((self.dir / "started").exists())

    def test_the_command_in_the_configuration_file_is_checked(self):
        self.write("qwendiag.yaml", f"server: {LLAMA} --ignore-eos --port {self.dead_port}\n")
        report = self.doctor(expect=1)
        self.assertIn("ignore-eos", rules_of(report))
        self.assertIn("enable_thinking", self.dry_run(report))


class Symptom(DoctorCase):
    COMMAND = f"{VLLM} {MTP} --kv-cache-dtype fp8 --dtype half --chat-template t.jinja"

    def test_suspects_come_in_the_order_of_explain(self):
        for mode in ("garbage", "loop", "stop-in-thinking"):
            with self.subTest(mode):
                listed = self.run_json("explain", mode)["flags"]
                flags = flags_of(self.doctor("--server", self.COMMAND, "--symptom", mode))
                known = [flag for flag in listed if flag in flags]
                self.assertGreater(len(known), 2)
                self.assertEqual(flags[: len(known)], known)

    def test_findings_are_ranked_and_none_is_lost(self):
        command = "llama-server -m Qwen3.6-27B.gguf -n 512 --temp 0.2 -ctk q4_0"
        plain = self.doctor("--server", command)
        for mode, first in (
            ("token-limit", "output-cap"),
            ("stop-in-thinking", "thinking"),
            ("loop", "low-temperature"),
        ):
            report = self.doctor("--server", command, "--symptom", mode, expect=1)
            self.assertEqual((report["symptoms"], report["findings"][0]["rule"]), ([mode], first))
            self.assertEqual(rules_of(report), rules_of(plain))

    def test_what_is_no_failure_is_refused(self):
        for name, hint in (("lop", "loop"), ("ok", "list modes")):
            result = self.run("doctor", "--server", VLLM, "--symptom", name, expect=2)
            self.assertIn(hint, result.stderr)

    def test_a_run_gives_its_failures(self):
        self.run("run", "chess", "--demo", "-n", "20", "--seed", "1", "--out", "own", expect=1)
        report = self.doctor("own")
        self.assertEqual(report["symptoms"], ["stop-in-thinking"])
        self.assertEqual(flags_of(report)[0], "thinking")
        self.assertIn("--demo", report["bisect_command"])
        self.assertIn("give one", self.run("doctor", "own", "own", expect=2).stderr)

    def test_a_strangers_run_is_only_read(self):
        server = self.mock(common.healthy)
        self.run("run", "chess", "--url", server.url, "-n", "1", "--out", "run", expect=(0, 1))
        manifest = json.loads((self.dir / "run/run.json").read_text())
        manifest["launcher"] = {"command": "touch ran; llama-server -m m.gguf --ignore-eos"}
        manifest["launches"] = [{"config": "", "log": "logs/../../private.log"}]
        self.write("run/run.json", json.dumps(manifest))
        self.write("private.log", "CUDA out of memory")
        (self.dir / "run/logs").mkdir(exist_ok=True)
        asked = len(server.requests)
        report = self.doctor("run", expect=1)
        self.assertEqual(rules_of(report) - {"partly-read"}, {"ignore-eos"})
        self.assertNotRegex(report["bisect_command"], "touch|--url")
        self.assertEqual(len(server.requests), asked)
        self.assertFalse((self.dir / "ran").exists())


class Compose(DoctorCase):
    def setUp(self):
        super().setUp()
        self.write("compose.yml", COMPOSE)
        self.env["PATH"] = str(self.dir / "bin")

    def rules(self, *more, **env):
        return rules_of(self.doctor("--compose", "compose.yml", *more, env=env))

    def test_it_needs_no_docker(self):
        report = self.doctor("--compose", "compose.yml", expect=1)
        self.assertEqual(
            rules_of(report), {"spec-with-prefix-cache", "patches", "draft-memory", "thinking"}
        )
        self.assertEqual(
            flags_of(report), ["prefix-cache", "thinking", "spec", "patches", "memory"]
        )
        self.assertNotIn(KEY, str(report))

    def test_variables_come_from_the_environment_and_then_the_dot_file(self):
        self.assertIn("float16", self.rules(HALF="1"))
        self.assertNotIn("draft-memory", self.rules(USUAL_SHARE="0.8"))
        self.write(".env", '# pinned\nTAG="v0.20.0"\n')
        self.assertIn("thinking-hides-calls", self.rules())
        self.assertNotIn("thinking-hides-calls", self.rules(TAG="v0.27.1"))

    def test_options_that_may_be_out_of_sight_are_not_called_missing(self):
        for service, rule in (
            ("{image: vllm/vllm-openai, command: --model m}", "no-tool-parser"),
            ("{image: vllm/vllm-openai, command: '--model m ${MORE}'}", "partly-read"),
            ("{image: vllm/vllm-openai, entrypoint: /start.sh, command: --model m}", "partly-read"),
            ("{image: own/vllm, command: --model m}", "partly-read"),
        ):
            with self.subTest(service):
                self.write("compose.yml", f"services:\n  llm: {service}\n")
                self.assertEqual(self.rules(), {rule})

    def test_a_later_file_replaces_the_command_and_keeps_the_mounts(self):
        self.write("more.yml", "services:\n  llm:\n    command: [m, --max-model-len, 2048]\n")
        self.assertEqual(
            self.rules("--compose", "more.yml"), {"no-tool-parser", "short-context", "patches"}
        )

    def test_docker_is_only_asked_to_read_and_the_suggestion_works(self):
        docker = fake_docker.Engine(self)
        service = {
            "image": "vllm/vllm-openai:v0.27.1",
            "command": shlex.split(f"Qwen/Qwen3.6-27B {PARSERS}"),
            "volumes": [{"type": "bind", "source": "/srv/sampler.py", "target": CODE}],
            "ports": [{"target": 8000, "published": str(self.dead_port)}],
        }
        self.write("compose.json", {"services": {"llm": service}})
        report = self.doctor("--compose", "compose.json", expect=1)
        self.assertEqual(docker.started(), [])
        self.assertEqual(flags_of(report), ["thinking", "patches"])
        self.assertIn(CODE, self.dry_run(report))

    def test_odd_files_are_read_or_refused(self):
        for service in (
            "7",
            "{image: vllm, command: '${A:-${B', volumes: [':', 3, {}], environment: [1, '=']}",
            "{image: [], command: {a: b}, volumes: x, environment: y}",
            '{image: vllm, command: "m \'open"}',
        ):
            with self.subTest(service):
                self.write("odd.yml", f"services:\n  llm: {service}\n")
                result = self.run("doctor", "--compose", "odd.yml", expect=(0, 1, 2))
                self.assertEqual("bisect" in result.stdout, result.returncode != 2)

    def test_bad_input(self):
        self.write("broken.yml", "services: [\n")
        self.write("other.yml", "name: x\n")
        for args, complaint in (
            (("--compose", "absent.yml"), "no compose file"),
            (("--compose", "broken.yml"), "broken.yml:"),
            (("--compose", "other.yml"), "no 'services'"),
            (("--compose", "compose.yml", "--service", "lm"), "llm"),
            (("--compose", "compose.yml", "--server", VLLM), "keep one"),
            (("--server", VLLM, "--service", "llm"), "--compose"),
            (("--server", ""), "--server"),
            (("--server", "vllm serve 'm"), "quote"),
            (("--server", "@absent.sh"), "absent.sh"),
            (("--server", VLLM, "--demo"), "keep one"),
            (("--log", "absent.log"), "absent.log"),
            (("other.yml",), "other.yml is YAML"),
            (("compose.yml", "--demo"), "keep one"),
        ):
            with self.subTest(args):
                result = self.run("doctor", *args, expect=2)
                self.assertIn(complaint, result.stderr)
                self.assertEqual(result.stdout, "")


class Live(DoctorCase):
    def sglang(self, model="Qwen/Qwen3.6-27B", **arguments):
        info = {"version": "0.5.9", "tool_call_parser": "qwen3_coder", **arguments}
        routes = {**common.listing(model, owned_by="sglang"), "/server_info": info}

        def answer(request):
            if request.json.keys() & {"tool_choice", "response_format"}:
                return harness.error(400, "no grammar backend")
            return common.healthy(request)

        return self.mock(answer, routes)

    def test_the_rules_read_the_live_settings(self):
        server = self.sglang(
            reasoning_parser=None, allow_auto_truncate=True, speculative_algorithm="NEXTN"
        )
        report = self.doctor("--url", server.url, expect=1)
        self.assertLessEqual(
            {"no-reasoning-parser", "truncation-allowed", "dialect"}, rules_of(report)
        )
        self.assertEqual(flags_of(report), ["thinking"])
        self.assertIn("spec", report["out_of_reach"])
        self.assertIn("enable_thinking", self.dry_run(report))

    def test_what_a_server_does_not_show_is_not_called_missing(self):
        self.doctor("--url", self.sglang().url, expect=0)
        self.assertIn("simulation", self.run("doctor", "--demo", expect=0).stdout)

    def test_the_live_version_bounds_a_rule(self):
        for version, fires in (("0.20.2", True), ("0.27.1", False)):
            routes = {**common.listing("m", owned_by="vllm"), "/version": {"version": version}}
            report = self.doctor("--server", VLLM, "--url", self.mock(common.healthy, routes).url)
            self.assertEqual("thinking-hides-calls" in rules_of(report), fires)

    def test_no_server_is_untestable(self):
        self.run("doctor", "--url", self.dead_url, expect=3)
        self.run("doctor", expect=3)
        report = self.doctor("--url", self.dead_url, "--server", "vllm serve m", expect=3)
        self.assertIn("no-tool-parser", rules_of(report))

    def test_secrets_stay_out(self):
        server = self.sglang(api_key=KEY, kv_cache_dtype=f"fp8-{KEY}")
        for args in (
            ("--server", f"HF_TOKEN=hf_{KEY} {VLLM} --api-key {KEY}"),
            ("--url", server.url),
            ("--url", self.sglang().url, "-H", f"X-Api-Key: {KEY}"),
        ):
            for form in ((), ("--json",)):
                result = self.run("doctor", *args, *form)
                self.assertNotIn(KEY, result.stdout + result.stderr)

    def test_hostile_text_stays_text(self):
        hostile = f"\x1b[2J\nproblem  forged %n $(touch {self.dir}/ran)'"
        server = self.sglang(model=f"qwen3.6{hostile}", kv_cache_dtype=f"fp8{hostile}")
        self.write("start.sh", f"{VLLM} --kv-cache-dtype {shlex.quote('fp8' + hostile)}")
        for args in (("--url", server.url), ("--server", "@start.sh")):
            text = self.run("doctor", *args).stdout
            self.assertIn("forged", text)
            self.assertNotIn("\x1b", text)
            self.assertNotIn("\nproblem", text)
        self.dry_run(self.doctor("--url", server.url))
        self.assertFalse((self.dir / "ran").exists())
