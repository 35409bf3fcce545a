"""Valid input that looks like a bad paste is taken as it stands."""

import json
import subprocess

import harness
from common import RunCase, healthy

URL = "http://box:8000/v1/chat/completions"
CURL = f"curl {URL}"
GOOD = {"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}
FENCED = "see\n```\nx\n```\nand"


def saying(text, model="m"):
    """A request as it is typed: nothing in the text is escaped."""
    return f'{{"model":"{model}","messages":[{{"role":"user","content":"{text}"}}]}}'


class Requests(RunCase):
    def setUp(self):
        super().setUp()
        self.server = self.mock(healthy)

    def sent(self, text):
        shown = self.play(self.server, "--dry-run", scenario=self.write("in.txt", text))
        return shown["scenarios"][0]["request"]

    def assert_says(self, rows):
        for text, content in rows:
            with self.subTest(text):
                self.assertEqual(self.sent(text)["messages"][-1]["content"], content)

    def refusal(self, text):
        args = (self.write("in.txt", text), "--url", self.server.url, "--dry-run")
        return self.run("run", *args, expect=2).stderr

    def test_a_command_gives_what_a_shell_would_post(self):
        fake_curl = 'curl() { if [ "$3" = @- ]; then cat; else printf %s "$3"; fi; }\n'
        lines = saying("see\n$ ls\n> quoted\n% x\nme@box:~$ pwd\nturns: 2\ncurl x\n```\n.")
        escapes = saying(r"\$5 \`a\` a\\nb C:\\\\x \"q\" one" + "\\\nline")
        apostrophe = saying("it'\\''s $5")
        for command in (
            f"{CURL} -d '{lines}'",
            f"{CURL} -d @- <<'EOF'\n{lines}\nEOF",
            f"{CURL} -d @- <<EOF\n{escapes}\nEOF",
            f"{CURL} -d @- <<\\EOF\n{saying('$HOME `a` << b')}\nEOF",
            f'{CURL} -d "$(cat <<EOF\n{saying(chr(92) + "$5")}\nEOF\n)"',
            f"{CURL} -d '{apostrophe}'|cat",
            f"BODY='{apostrophe}'\n{CURL} -d \"$BODY\"",
            f'BODY={json.dumps(saying("Hi"))}\n{CURL} -d "$BODY"',
        ):
            posted = subprocess.check_output(["sh", "-c", fake_curl + command], text=True)
            content = json.loads(posted, strict=False)["messages"][0]["content"]
            self.assert_says([(command, content), (f"$ {command}", content)])

    def test_a_prompt_on_every_further_line_is_removed_once(self):
        body = saying("see\n$ ls\n> quoted\n\n.").replace("\n", "\n> ")
        self.assert_says(
            (text, "see\n$ ls\n> quoted\n\n.")
            for text in (
                f"$ {CURL} \\\n> -d '{body}'\n{json.dumps(GOOD)}\n$ ",
                f"$ {CURL} -d @- <<'EOF'\n> {body}\n> EOF\n",
                f"I ran:\n\n> {CURL} -d '{body}'\n\nIt's broken.",
            )
        )

    def test_a_variable_is_refused_wherever_a_shell_would_fill_it_in(self):
        def spliced(variable, model="m"):
            return "'" + saying(f"'\"{variable}\"'", model) + "'"

        for text, variable in (
            (f"{CURL} -d {spliced('$PROMPT', '$MODEL')}", "$PROMPT"),
            (f"{CURL} -d " + spliced("$1", "'\"$M\"'"), "$1"),
            (f"{CURL} -d {spliced('$*')}", "$*"),
            (f"{CURL} -d {spliced('`date`')}", "`date"),
            (f"{CURL} -d {spliced('$P')}|jq", "$P"),
            (f"{CURL} -d '" + saying("'$(cat a)'") + "'", "$(cat"),
            (f'BODY={spliced("$P")}\n{CURL} -d "$BODY"', "$P"),
            (f'{CURL} -d "$(cat <<EOF\n{saying("$P")}\nEOF\n)"', "$P"),
            (f'irm {URL} -Body @"\n{saying("echo $prompt")}\n"@', "$prompt"),
            (f'$b = @"\n{saying("$prompt")}\n"@\nirm {URL} -Body $b', "$prompt"),
            (f"C:\\>{CURL} -d {json.dumps(saying('%TEXT%'))}", "%TEXT%"),
        ):
            with self.subTest(text):
                self.assertIn(f"such as '{variable}'", self.refusal(text))

    def test_other_dollars_and_the_variables_of_the_model_pass(self):
        self.assert_says(
            [
                (f"{CURL} -d '" + saying("$5", "'\"$ORG/$MODEL\"'") + "'", "$5"),
                (f"{CURL} -d @- <<EOF\n{saying('5 $', '${ORG}/$1')}\nEOF", "5 $"),
                (f'irm {URL} -Body @"\n{saying("`$5 ``a``", "$m")}\n"@', "$5 `a`"),
                (f"Of cout << x:\n{CURL} -d '" + saying("it's $5") + "'", "it's $5"),
                (f"irm {URL} -Body @'\n{saying('$a `b`')}\n'@", "$a `b`"),
                (f"C:\\>{CURL} -d {json.dumps(saying('%s%d %E2%80'))}", "%s%d %E2%80"),
            ]
        )

    def test_a_fence_or_a_command_in_a_document_is_text(self):
        command = f"{CURL} -d '{saying('Other')}'"
        messages = "messages: [{role: user, content: Hi}]\n"
        self.assert_says(
            [
                (saying(FENCED), FENCED),
                (f"Here's mine:\n```json\n{saying(FENCED)}\n```\nIt's odd.", FENCED),
                (saying(f"Run\n{CURL}"), f"Run\n{CURL}"),
                (f'turns:\n- user: "{FENCED}"', FENCED.replace("\n", " ")),
                (f"  system: |\n    {command}\n  turns: [user: Hi]", "Hi"),
                (f"# {command}\n{messages}", "Hi"),
                (f"user: |\n  {command}\n{messages}", "Hi"),
                (f"```yaml\n# {command}\n{messages}```", "Hi"),
            ]
        )
        self.assertIn("in.txt:3", self.refusal(f"# {command}\n{messages}\tseed: 1"))

    def test_the_last_value_of_a_repeated_key_is_sent(self):
        text = (
            '{"seed":1,"messages":[{"role":"user","content":"a","content":"b"}],"seed":2,"seed":3}'
        )
        for given in (text, f"{CURL} -d '{text}'"):
            result = self.run("run", self.write("in.txt", given), "--url", self.server.url, "-n", 1)
            self.assertIn("in.txt:1: the key 'content' is on line 1 too", result.stderr)
            members = json.loads(self.server.requests[-1].body, object_pairs_hook=list)
            wanted = [("seed", 3), ("messages", [[("role", "user"), ("content", "b")]])]
            self.assertEqual(members[:2], wanted)
        self.assertIn("keep one", self.refusal('{"turns": [], "turns": [{"user": "Hi"}]}'))


class LaunchScripts(RunCase):
    SERVE = "vllm serve m --kv-cache-dtype fp8"

    def edited(self, script):
        where = ("--server", f"@{self.write('serve.sh', script)}", "--url", self.dead_url)
        shown = self.run_json("bisect", "hello.json", *where, "--dry-run", "--flags", "kv-cache")
        return shown["flags"][0]["command"]

    def test_only_the_flag_changes(self):
        for script in (
            f"> server.log\n{self.SERVE} \\\n  --host 127.0.0.1 \\\n> server.log 2>&1",
            f"# It's mine\n{self.SERVE} --chat-template '{FENCED}\n$ a\n> b\n'",
            f'{self.SERVE} --chat-template "{FENCED}"',
            f"{self.SERVE} --chat-template 'a \\ -b \\ \nc'",
            f"echo État\u00a0: ok\ncat <<'EOF'\nÉtat\u00a0: \\ \nEOF\n{self.SERVE}",
            f"cat > t.jinja <<'EOF'\n{FENCED}\n$ it's\nEOF\n{self.SERVE}",
        ):
            wanted = script.replace("fp8", "auto")
            quoted = "> " + script.replace("\n", "\n> ")
            for text in (script, f"Here's mine:\n```sh\n{script}\n```\nIt's slow.", quoted):
                with self.subTest(text):
                    self.assertEqual(self.edited(text), wanted)

    def test_a_prompt_takes_nothing_else_with_it(self):
        for lead, script in (
            ("$ ", f"{self.SERVE} --chat-template 'a\n$ b\n> c\n% d'"),
            ("$ ", f"cat > t.jinja <<EOF\n$ a\n> b\nEOF\n{self.SERVE}"),
            ("$ cat serve.sh\n", f"{self.SERVE} \\\n> server.log"),
        ):
            with self.subTest(script):
                wanted = script.replace("fp8", "auto")
                self.assertEqual(self.edited(lead + script), wanted)

    def test_real_slips_are_still_mended_or_named(self):
        mended = self.edited(f"{self.SERVE} \\  \n --seed 1\\ \n \\ --port 1 \\")
        self.assertEqual(mended.replace("\\\n", "").split()[5:], ["--seed", "1", "--port", "1"])
        for slip in ("--name=“q”", "-\u2013seed 1", "--max\u2011num\u2011seqs 2"):
            args = ("--server", f"{self.SERVE} {slip}", "--url", self.dead_url, "--dry-run")
            self.assertIn("long dashes", self.run("bisect", *args, expect=2).stderr)


class Statuses(RunCase):
    def modes(self, text, expect):
        lines = self.run("classify", "--json", stdin=text, expect=expect).json_lines()
        return [line["mode"] for line in lines]

    def test_a_status_in_nearby_text_is_not_the_replys(self):
        stream = f"data: {json.dumps(harness.chunk('stop', content='Hello.'))}\n\ndata: [DONE]\n"
        for line in (
            "The proxy said HTTP/1.1 502 once, but this is what I get:",
            f"{URL} gave HTTP/1.1 502 once, but now:\n```json",
            'INFO HTTP Request: GET http://x/props "HTTP/1.1 404 Not Found"',
            'INFO HTTP Request: HEAD http://x/config.json "HTTP/1.1 307 Temporary Redirect"',
            f'INFO HTTP Request: POST {URL}/ "HTTP/1.1 307 Temporary Redirect"',
        ):
            for reply in (json.dumps(GOOD), json.dumps({"id": "a", **GOOD}, indent=2), stream):
                with self.subTest(line=line, reply=reply):
                    self.assertEqual(self.modes(f"{line}\n{reply}", 0), ["ok"])

    def test_a_logged_failure_of_a_chat_request_stands_alone(self):
        line = f'INFO HTTP Request: POST {URL} "HTTP/1.1 500 Internal Server Error"\n'
        self.assertEqual(self.modes(line + json.dumps(GOOD, indent=2), 1), ["server-error", "ok"])
        self.assertEqual(self.modes(line + '{"error": {"message": "Oops"}}', 1), ["server-error"])
