"""Doctor's probes of templates and drafts, on llama.cpp with spoiled templates and draft models."""

import json
import subprocess
import sys

import harness

JOINED = "(m.content or []) | map(attribute='text') | join"
REFUSAL = "{{- raise_exception('A system message may only come first.') }}"
TURN = "{%- if m.role == 'assistant' %}"
ALTERNATE = (
    "{%- if m.role == 'user' and not loop.first and messages[loop.index0 - 1].role == 'tool' %}"
    "{{- raise_exception('Roles must alternate.') }}{%- endif %}"
)

# What to replace in the sound template, and with what.
FAULTS = {
    "template-drops-tools": ("tool | tojson", "tool.function.name"),
    "template-drops-arguments": (
        "value if value is string else value | tojson",
        "(value | string)[:0]",
    ),
    "template-drops-results": ("<tool_response>\\n' + text + '", "<tool_response>"),
    "template-refuses-user-turn": (TURN, ALTERNATE + TURN),
    "template-drops-system": (REFUSAL, ""),
    # llama.cpp joins the parts itself, unless the template looks into them.
    "template-prints-parts": (
        f"m.content if m.content is string else {JOINED}",
        "m.content | string if m.content and m.content[0] is defined else ''",
    ),
    "template-cuts-think": (
        "m.role + '\\n' + text",
        "m.role + '\\n' + text | replace('/think', '')",
    ),
}
# Faults that do not hide each other share a server.
TOGETHER = (
    ("drops-tools", "drops-system"),
    ("drops-results", "cuts-think"),
    ("drops-arguments", "refuses-user-turn", "prints-parts"),
)
MEANS = {"chat": "the server rendered", "responses": "token counts"}


class Probes(harness.TestCase):
    def doctor(self, server, *args):
        """Return the names of the alarms, and every message by its rule."""
        found = self.run_json("doctor", "--url", server.url, *args, expect=(0, 1))["findings"]
        alarms = {finding["rule"] for finding in found if finding["severity"] != "note"}
        return alarms, {finding["rule"]: finding["message"] for finding in found}

    def check_template(self, changes, expected):
        text = (harness.PUPPET / "chat.jinja").read_text()
        for old, new in changes:
            self.assertIn(old, text)
            text = text.replace(old, new)
        options = ("--chat-template-file", self.write("chat.jinja", text), "--reasoning", "off")
        with harness.llama_server(self.puppet("healthy-call"), *options) as server:
            for api, means in MEANS.items():
                alarms, said = self.doctor(server, "--api", api)
                # llama.cpp derives its parser from the template, so other probes may fail too.
                self.assertEqual({a for a in alarms if a.startswith("template")}, expected, api)
                self.assertIn(means, said["template"])
        return said

    def test_each_fault_is_found_by_rendering_and_by_counts(self):
        for faults in TOGETHER:
            rules = {f"template-{fault}" for fault in faults}
            with self.subTest(faults):
                self.check_template([FAULTS[rule] for rule in rules], rules)

    def test_parts_that_the_server_joins_and_a_refused_system_message_are_no_alarm(self):
        said = self.check_template([(JOINED, "m.content | string")], set())
        self.assertIn("text in a list of parts", said["template"])
        self.assertIn("may only come first", said["template-refuses-system"])

    def counter(self, step):
        """A puppet that counts in such steps. All of these have the same vocabulary."""
        script = {
            "thinking": [{"say": "Up:", "then": "0"}],
            "direct": [{"say": "So:", "then": "0"}],
        }
        for n in range(120):
            word = " " + chr(ord("a") + n // 26) + chr(ord("a") + n % 26)
            script[str(n)] = [{"say": word, "then": str(n + step) if n + step < 120 else "eos"}]
        model = self.dir / f"{step}.gguf"
        source = self.write("script.json", json.dumps(script))
        subprocess.run([sys.executable, harness.PUPPET / "puppet.py", source, model], check=True)
        return model

    def test_drafts_of_another_model_are_rejected(self):
        model = self.counter(1)
        for draft, rule in ((model, "drafts"), (self.counter(2), "drafts-rejected")):
            options = ("--spec-type", "draft-simple", "--spec-draft-n-max", 2, "-td", 1, "-tbd", 1)
            with harness.llama_server(model, "-md", draft, *options) as server:
                _, said = self.doctor(server)
            self.assertEqual([name for name in said if name.startswith("drafts")], [rule])
            self.assertRegex(said[rule], r"accepted \d+ of \d+")
