"""Doctor's probes and log rules, on llama.cpp and Ollama."""

import harness

TOOLS = [{"type": "function", "function": {"name": "read_file", "parameters": {"type": "object"}}}]
ALARMING = "Why?\nCUDA error: out of memory\nEngineCore encountered a fatal error"


class Doctor(harness.TestCase):
    def doctor(self, *args):
        """Return the names of the alarms, and every message by its rule."""
        remarks = self.run_json("doctor", *args, expect=(0, 1))["findings"]
        alarms = {remark["rule"] for remark in remarks if remark["severity"] != "note"}
        return alarms, {remark["rule"]: remark["message"] for remark in remarks}

    def log_alarms(self, server):
        log = self.write("server.log", server.process.stderr + server.process.stdout)
        return self.doctor("--log", log)[0]

    def chat(self, server, text, max_tokens):
        messages = [{"role": "user", "content": text}]
        body = {"model": harness.OLLAMA_MODEL, "messages": messages, "temperature": 0}
        status, _ = server.request("/v1/chat/completions", {**body, "max_tokens": max_tokens})
        self.assertEqual(status, 200)

    def test_a_sound_llama_server_gets_no_alarm(self):
        with harness.llama_server(self.puppet("healthy-call"), "-c", 8192, "-v") as server:
            self.chat(server, ALARMING, 200)
            self.assertEqual(self.log_alarms(server), set())
            alarms, said = self.doctor("--url", server.url)
        self.assertEqual(alarms, set())
        self.assertIn("turns that off", said["thinking-switch"])
        self.assertIn("as `reasoning_content`;", said["reasoning-replay"])
        self.assertIn("the same tool call", said["tool-calls"])
        self.assertIn("refused", said["overflow"])
        self.assertIn("cuts the thinking short", said["reasoning-budget"])
        self.assertIn("held, with thinking on and off", said["schema"])
        self.assertIn("(a named function)", said["tool-choice-ignored"])

    def test_a_model_that_stops_at_random_is_not_blamed_on_the_server(self):
        with harness.llama_server(self.puppet("eos-in-thinking")) as server:
            alarms, said = self.doctor("--url", server.url)
        self.assertEqual(alarms, set())
        self.assertIn("Could not tell", said["tool-calls"])

    def test_ollama_truncates_silently(self):
        with harness.ollama(self.puppet("healthy-call"), env={"OLLAMA_DEBUG": "2"}) as server:
            self.chat(server, ALARMING, 200)
            self.assertEqual(self.log_alarms(server), set())
            alarms, said = self.doctor("--url", server.url)
            self.assertEqual(self.log_alarms(server), {"log-truncation"})
        # With thinking off, this release never starts to apply the schema.
        self.assertEqual(alarms, {"silent-truncation", "schema-ignored"})
        self.assertRegex(said["template"], "rendered.*tool schemas.*late system message.*/think")
        self.assertIn("none", said["tool-choice-ignored"])
        self.assertIn("as `reasoning`;", said["reasoning-replay"])
        self.assertIn("the same tool call", said["tool-calls"])

    def test_llama_server_logs_its_parser_and_its_template_failing(self):
        late = [{"role": role, "content": "Hi."} for role in ("user", "system", "user")]
        with harness.llama_server(self.puppet("eos-in-call")) as server:
            server.request("/v1/chat/completions", {"messages": late[:1], "tools": TOOLS})
            server.request("/v1/chat/completions", {"messages": late})
            server.process.stop()
            self.assertEqual(self.log_alarms(server), {"log-tool-parser", "log-template"})

    def test_llama_server_logs_some_of_its_settings(self):
        args = ("-v", "-c", 4096, "-ctk", "q4_0")
        with harness.llama_server(self.puppet("healthy-call"), *args) as server:
            server.process.stop()
            self.assertEqual(self.log_alarms(server), {"short-context", "coarse-kv-cache"})

    def test_ollama_logs_its_parser_failing_and_its_variables(self):
        model = self.puppet("call-unclosed-parameter")
        with harness.ollama(model, env={"OLLAMA_CONTEXT_LENGTH": "4096"}) as server:
            messages = [{"role": "user", "content": "Hi."}]
            body = {"model": harness.OLLAMA_MODEL, "messages": messages, "tools": TOOLS}
            server.request("/v1/chat/completions", body)
            server.process.stop()
            self.assertEqual(self.log_alarms(server), {"log-tool-parser", "short-context"})

    def test_a_context_shift_shows_in_the_log(self):
        with harness.llama_server(self.puppet("loop"), "-c", 256, "--context-shift") as server:
            self.chat(server, "Go on.", 700)
            server.process.stop()  # which flushes its log
            self.assertIn("log-context-shift", self.log_alarms(server))
