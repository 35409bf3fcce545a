"""`doctor FILE...`: each kind of file, and the account of the settings."""

import gzip
import shutil

import common
import harness
import test_doctor
from test_doctor import rules_of

KEY = "sk-files-0123456789abcdef"
SAMPLES = harness.ROOT / "tests/data/launch"
TWO_SERVICES = """\
services:
  ui: {image: nginx}
  embed: {image: vllm/vllm-openai, command: bge --enable-auto-tool-choice --tool-call-parser hermes}
  chat: {image: vllm/vllm-openai, command: Qwen/Qwen3.6-27B --served-model-name qwen}
"""


class FilesCase(test_doctor.DoctorCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(SAMPLES, self.dir, dirs_exist_ok=True)
        self.env["PATH"] = str(self.dir / "bin")

    def assert_settings(self, settings, **expected):
        self.assertEqual({key: settings[key] for key in expected}, expected)

    def only(self, *args, **options):
        (settings,) = self.doctor(*args, **options)["settings"]
        return settings


class Kinds(FilesCase):
    def test_the_content_decides_however_the_file_is_named_saved_or_given(self):
        for name in ("kvarn.sh", "job.sbatch", "manifest.yaml", "values.yaml", "start.bat"):
            text = (SAMPLES / name).read_text()
            self.write("x.txt", text.replace("\n", "\r\n").encode("utf-16"))
            expected = [s["arguments"] for s in self.doctor(name)["settings"]]
            for args in (["x.txt"], ["--server", "@x.txt"], ["-"]):
                with self.subTest(name, args=args):
                    report = self.doctor(*args, stdin=(self.dir / "x.txt").read_bytes())
                    self.assertEqual([s["arguments"] for s in report["settings"]], expected)

    def test_each_way_to_start_a_server_gives_its_true_settings(self):
        keys = ("dialect", "speculation", "kv_cache", "thinking", "prefix_cache", "context")
        for name, expected in {
            "array.sh": "vllm mtp fp8 default on default",
            "bashsource.sh": "llama.cpp off default default default 65536",
            "docker-d.sh": "vllm mtp fp8 default default default",
            "job.sbatch": "vllm mtp fp8 default default default",
            "kvarn.sh": "llama.cpp off kvarn4 default default default",
            "llama.service": "llama.cpp draft-mtp q4_0 default default default",
            "presets.ini": "llama.cpp ngram-simple q4_0 default default 65536",
            "router.sh": "llama.cpp ngram-simple q4_0 default default 65536",
            "spec-entrypoint.yml": "vllm mtp fp8 off on default",
            "with-override/compose.yaml": "vllm off default default default 65536",
        }.items():
            with self.subTest(name):
                settings = self.only(name)
                self.assertEqual(" ".join(settings[key] for key in keys), expected)
        self.assertEqual(self.only("bashsource.sh")["model"], str(self.dir / "m.gguf"))

    def test_what_is_no_script_is_never_run_as_one(self):
        for name, kind in {
            "llama.service": "a systemd unit",
            "presets.ini": "presets",
            "manifest.yaml": "a Kubernetes manifest",
            "values.yaml": "Helm values",
            "start.bat": "a Windows command",
            "vllm.log": "a log",
        }.items():
            with self.subTest(name):
                result = self.run("bisect", "--server", f"@{name}", expect=2)
                self.assertRegex(result.stderr, f"{name} is .*{kind}")
        result = self.run("bisect", "--server", "@spec-entrypoint.yml", expect=(2, 3))
        self.assertIn("install Docker Compose", result.stderr)

    def test_other_files_are_refused_by_name(self):
        for content, complaint in (
            ("FROM vllm/vllm-openai\nRUN true\n", "a Dockerfile"),
            ("FROM ./m.gguf\n", "Modelfile"),
            ({"model": "m", "messages": []}, "qwendiag run"),
            ("model: m\nport: 8000\n", "--config"),
            (gzip.compress(b"INFO ready\n", mtime=0), "not text"),
            ("Dear reader,\n", "--log FILE"),
            ("apiVersion: v1\nkind: Service\n", "no containers"),
            ("apiVersion: v1\nkind: Pod\nspec: [\n", "given:"),
        ):
            with self.subTest(complaint):
                self.write("given", content)
                result = self.run("doctor", "given", expect=2)
                self.assertIn(complaint, result.stderr)
                self.assertEqual(result.stdout, "")

    def test_a_unit_is_read_with_its_drop_ins_and_its_files_of_variables(self):
        start = "ExecStart=/opt/vllm serve m --kv-cache-dtype ${KV} $MORE"
        self.write("v.service", f"[Service]\nEnvironment=KV=auto MORE=\n{start}\n")
        self.assert_settings(self.only("v.service"), kv_cache="auto", speculation="off")
        self.write("v.service.d/override.conf", "[Service]\nEnvironment=KV=fp8\n")
        self.assert_settings(self.only("v.service"), kv_cache="fp8")
        self.write("v.service.d/z.conf", f"[Service]\nEnvironmentFile={self.dir}/gone\n")
        self.assert_settings(self.only("v.service"), kv_cache="unknown", speculation="unknown")

    def test_kubernetes(self):
        report = self.doctor("manifest.yaml")
        chat, small = report["settings"]
        self.assert_settings(
            chat, name="chat/vllm", model="Qwen/Qwen3.6-27B", context="65536", kv_cache="unknown"
        )
        self.assertIn('{"method":"mtp","num_speculative_tokens":3}', chat["arguments"])
        self.assert_settings(small, name="small", kv_cache="keys q4_0, values default")
        self.assertLessEqual({"spec-with-prefix-cache", "patches"}, rules_of(report))
        self.assertIn("hooks", report["bisect_needs"])
        self.assertNotIn(KEY, str(report))

    def test_variables_from_outside_a_manifest_may_set_any_option_of_llama_cpp(self):
        text = (SAMPLES / "manifest.yaml").read_text()
        self.write("more.yaml", text + "              envFrom: [{secretRef: {name: tuning}}]\n")
        report = self.doctor("more.yaml", "--service", "small")
        self.assertEqual(report["settings"][0]["speculation"], "unknown")
        self.assertIn("Secret 'tuning'", str(report["unchecked"]))
        self.assertEqual(self.only("manifest.yaml", "--service", "small")["speculation"], "off")

    def test_helm_values(self):
        settings = self.only("values.yaml")
        self.assertEqual(
            " ".join(settings["arguments"]),
            "Qwen/Qwen3.6-27B --host 0.0.0.0 --port 8000 --enable-auto-tool-choice"
            " --tool-call-parser qwen3_coder --no-enable-chunked-prefill --enable-prefix-caching"
            " --max-model-len 65536 --gpu_memory_utilization 0.90 --reasoning-parser qwen3"
            " --kv-cache-dtype fp8 --chat-template /templates/fixed.jinja",
        )
        self.assertEqual(settings["variables"], ["VLLM_LOGGING_LEVEL=INFO"])

    def test_windows(self):
        for name in ("start.bat", "start.ps1"):
            with self.subTest(name):
                report = self.doctor(name, expect=1)
                self.assert_settings(
                    report["settings"][0],
                    model=r"D:\my models\Qwen3.6-27B.gguf",
                    context="65536",
                    kv_cache="q4_0",
                    thinking="off",
                )
                self.assertIn("--url http://127.0.0.1:21010/v1", report["bisect_command"])
                self.assertNotIn("--server", report["bisect_command"])

    def test_the_suggestion_for_a_script_works_when_pasted(self):
        script = f"llama-server -m Qwen3.6-27B.gguf -ctk q4_0 --port {self.dead_port}\n"
        self.write("my start", script)
        self.write("pasted", f"ExecStart={script}")
        for report in (self.doctor("my start"), self.doctor("-", stdin=script.encode())):
            self.assertIn("q4_0", self.dry_run(report))
        self.assertEqual(self.only("pasted")["arguments"][0], "-m")


class Compose(FilesCase):
    def test_files_merge_as_with_the_option(self):
        self.write("more.yaml", "services:\n  llm:\n    environment: {VLLM_A: b}\n")
        for files in (["with-override/compose.yaml"], ["with-override/compose.yaml", "more.yaml"]):
            options = [word for file in files for word in ("--compose", file)]
            self.assertEqual(self.doctor(*files), self.doctor(*options))
        self.assertEqual(self.only("with-override/compose.yaml")["context"], "65536")

    def test_env_file(self):
        service = "{image: 'ghcr.io/ggml-org/llama.cpp:server', command: -m m.gguf, %s}"
        self.write("sub/.env", "BITS=q4_0\n")
        self.write("sub/a.env", "LLAMA_ARG_CACHE_TYPE_K=f16\nLLAMA_ARG_CTX_SIZE=1\n")
        self.write("sub/b.env", "LLAMA_ARG_CACHE_TYPE_K=${BITS} # small\n")
        files = "env_file: [a.env, {path: b.env}, {path: absent, required: false}]"
        for keys, expected in (
            (
                files + ", environment: [LLAMA_ARG_CTX_SIZE=9000]",
                {"kv_cache": "keys q4_0, values default", "context": "9216", "speculation": "off"},
            ),
            ("env_file: absent", {"kv_cache": "unknown", "speculation": "unknown"}),
        ):
            self.write("sub/compose.yaml", f"services:\n  llm: {service % keys}\n")
            self.assert_settings(self.only("sub/compose.yaml"), **expected)

    def test_a_dotenv_file_is_read_as_compose_reads_it(self):
        environment = "environment: [LLAMA_ARG_CACHE_TYPE_V]"
        command = "-m m.gguf -ctk ${K:-f16} ${SPEC:+--spec-type draft-mtp} -a ${NAME}"
        self.write(
            "sub/compose.yaml",
            f"services:\n  llm:\n    image: llama.cpp:server\n    {environment}\n"
            f"    command: llama-server {command}\n",
        )
        lines = ('K="q4_0" # or "f16"', "SPEC: 1", "export LLAMA_ARG_CACHE_TYPE_V = q8_0")
        self.write("sub/.env", "\r\n".join((*lines, r'''NAME="'{\"a\":1}'"''')))
        settings = self.only("sub/compose.yaml")
        self.assert_settings(settings, kv_cache="keys q4_0, values q8_0", speculation="draft-mtp")
        self.assertEqual(settings["arguments"][-1], '{"a":1}')

    def test_each_of_several_servers_is_checked_and_one_can_be_chosen(self):
        self.write("two.yaml", TWO_SERVICES)
        report = self.doctor("two.yaml", expect=1)
        self.assertEqual([s["name"] for s in report["settings"]], ["embed", "chat"])
        about = {f["rule"]: f["about"] for f in report["findings"]}
        self.assertEqual(about["no-tool-parser"], ["chat"])
        self.assertIn("--compose two.yaml --service chat", report["bisect_command"])
        self.assertRegex(self.run("doctor", "two.yaml", expect=1).stdout, "no-tool-parser.* chat")
        self.assertEqual(self.only("two.yaml", "--service", "embed")["model"], "bge")
        self.assertEqual(self.only("two.yaml", "--model", "qwen")["name"], "chat")
        self.assertIn("embed, chat", self.run("doctor", "two.yaml", "-m", "x", expect=2).stderr)

    def test_a_live_server_is_matched_by_its_model(self):
        self.write("two.yaml", TWO_SERVICES)
        server = self.mock(common.healthy, common.listing("bge", owned_by="vllm"))
        report = self.doctor("two.yaml", "--url", server.url)
        self.assertEqual(["reports" in s["source"] for s in report["settings"]], [True, False])
        self.assertIn("--service embed", report["bisect_command"])


class Logs(FilesCase):
    def test_the_last_start_gets_the_launch_rules(self):
        for args in (["vllm.log"], ["--log", "vllm.log"]):
            report = self.doctor(*args, expect=1, env={"VLLM_ENFORCE_EAGER": "1"})
            self.assert_settings(
                report["settings"][0],
                source="the server's log",
                model="Qwen/Qwen3.6-27B",
                context="65536",
                speculation="mtp",
                variables=[],
            )
            self.assertLessEqual(
                {"spec-with-prefix-cache", "thinking-hides-calls"}, rules_of(report)
            )
            self.assertIn("spec", report["out_of_reach"])
            self.assertNotIn(KEY, str(report))

    def test_a_piped_log_gives_the_same(self):
        log = (SAMPLES / "vllm.log").read_bytes()
        for args in (["-"], ["--log", "-"], ["/dev/stdin"]):
            self.assertEqual(self.only(*args, stdin=log), self.only("vllm.log"))

    def test_the_long_line_of_sglang_is_read_to_its_end(self):
        usual = "".join(f"some_setting_{i}=None, " for i in range(600))
        fields = f"model_path='m', {usual}speculative_algorithm='NEXTN'"
        self.write("out", f"[2026-07-08 16:06:36] server_args=ServerArgs({fields})\n")
        self.assert_settings(self.only("out"), dialect="sglang", speculation="NEXTN")

    def test_the_log_outranks_the_text_of_the_same_server_only(self):
        settings = self.only("with-override/compose.yaml", "vllm.log")
        self.assert_settings(settings, source="the server's log", speculation="mtp")
        report = self.doctor("kvarn.sh", "vllm.log")
        self.assertEqual([s["dialect"] for s in report["settings"]], ["llama.cpp", "vllm"])

    def test_a_cut_line_is_not_made_up_for_by_an_earlier_one(self):
        self.write("cut.log", (SAMPLES / "vllm.log").read_text()[:300])
        report = self.doctor("cut.log", expect=0)
        self.assertEqual(report["settings"], [])
        self.assertIn("cut short", str(report["unchecked"]))


class Settings(FilesCase):
    def test_off_and_default_are_said_only_when_known(self):
        keys = ("context", "speculation", "kv_cache", "thinking", "prefix_cache", "tool_parser")
        for command, expected in (
            ("vllm serve m", "default off default default default default"),
            ("vllm serve m $(more)", "unknown unknown unknown unknown unknown unknown"),
            (
                f"{test_doctor.VLLM} {test_doctor.MTP} {test_doctor.NO_THINKING}"
                " --max-model-len 64K --no-enable-prefix-caching --kv-cache-dtype fp8",
                "65536 mtp fp8 off off qwen3_coder",
            ),
            (
                "llama-server -m m --spec-type none -rea on --no-cache-prompt -c 0",
                "0 off default on off None",
            ),
            (
                "sglang serve --model-path m --disable-radix-cache --speculative-algo NEXTN",
                "default NEXTN default default off default",
            ),
            (test_doctor.OLLAMA, "65536 unknown default unknown unknown None"),
        ):
            with self.subTest(command):
                settings = self.only("--server", command)
                self.assertEqual(" ".join(str(settings[key]) for key in keys), expected)

    def test_only_the_servers_own_variables_are_shown_and_no_secret(self):
        command = (
            "PRIVATE=hunter2 VLLM_A=1 VLLM_API_KEY=abc vllm serve m --api-key x y --hf-token=z"
        )
        settings = self.only("--server", command)
        self.assertEqual(settings["variables"], ["VLLM_A=1", "VLLM_API_KEY=[redacted]"])
        self.assertEqual(
            " ".join(settings["arguments"]),
            "m --api-key [redacted] [redacted] --hf-token=[redacted]",
        )
        self.assertNotIn("hunter2", str(settings))
