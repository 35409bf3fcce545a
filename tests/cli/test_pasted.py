"""What people paste in place of JSON: printed objects, error lines, bare text and raw HTTP."""

import json
import pprint

from common import REQUEST, RunCase
from harness import CAPTURES

# Each reply is named after its mode. Those named after a package were printed by it.
PASTED = CAPTURES.parent / "pasted"

CALL = '<tool_call>\n{"name": "ls", "arguments": {}}\n</tool_call>'
HEALTHY = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}
CHUNK = "Chunk(choices=[Choice(delta=ChoiceDelta(content='Hi'), finish_reason=None)])\n"
OVERFLOW = "Error code: 400 - {'error': {'message': 'over the maximum context length'}}"
UNPLACED = "litellm.APIConnectionError: "
CHAINED = "\n\nDuring handling of the above exception, another exception occurred:\n\n"


class Pasted(RunCase):
    def check(self, rows, *options, expect):
        """Each row is a text and its modes."""
        names = [self.write(f"{i}.txt", text).name for i, (text, _) in enumerate(rows)]
        result = self.run("classify", "--json", *options, *names, expect=expect)
        for name, (text, modes) in zip(names, rows):
            found = [f["mode"] for f in result.json_lines() if f["source"].split(":")[0] == name]
            self.assertEqual(" ".join(found), modes, text[:300])
        return result

    def test_each_sample_gets_its_mode(self):
        samples = [path for path in PASTED.iterdir() if not path.name.startswith("request.")]
        self.check([(path.read_text(), path.name.split(".")[0]) for path in samples], expect=1)

    def test_printed_text_arrives_unchanged(self):
        text = 'it\'s "so" \\n \x7f é \u200b 😀 \U000e0001\tand then\nthe'
        reply = {"choices": [{"message": {"reasoning": text}, "finish_reason": "stop"}]}
        for form in (repr(reply), ascii(reply), pprint.pformat(reply, width=20)):
            self.assertEqual(self.run_json("classify", stdin=form, expect=1)["tail"], text)

    def test_parts_of_a_reply(self):
        choice = {"index": 1, "message": {"content": CALL}, "finish_reason": "stop"}
        rows = [
            (json.dumps(choice), "call-in-answer"),
            (json.dumps({"role": "assistant", "content": CALL}), "call-in-answer"),
            ("role='assistant' content='' thinking='So the' images=None", "stop-in-thinking"),
            (f"{HEALTHY}\nMessage(content='Hi.', role='assistant')", "ok"),
            (repr({"role": "assistant", "content": "I will check it again. " * 99}), "loop"),
            (CHUNK * 2, "stream-cut"),
        ]
        self.assertIn("no finish reason", self.check(rows, expect=1).stderr)

    def test_error_lines(self):
        logged = 'HTTP Request: POST http://h/v1/chat/completions "HTTP/1.1 400 Bad Request"\n'
        ollama = "ollama._types.ResponseError: error parsing tool call: x (status code: 500)"
        rows = [
            (f"{logged}Traceback:\nopenai.BadRequestError: {OVERFLOW}", "context-overflow"),
            (f"{OVERFLOW}{CHAINED}litellm.BadRequestError: too long", "context-overflow"),
            (f"BadRequestError({OVERFLOW!r})", "context-overflow"),
            ("litellm.ContextWindowExceededError: too much", "context-overflow"),
            (f"{HEALTHY}\n{ollama}", "ok server-parse-error"),
            ("BadRequestError: 400 roles must alternate\n    at generate", "request-rejected"),
            (CHUNK + "openai.APIError: the engine is dead", "server-error"),
        ]
        self.check(rows, expect=1)

    def test_getting_no_reply_is_no_failure(self):
        texts = [
            "openai.APITimeoutError: Request timed out.",
            "anthropic.APIConnectionError: Connection error.",
            "litellm.Timeout: after 600 seconds",
            "litellm.BadRequestError: LLM Provider NOT provided. You passed model=qwen3",
            "litellm.InternalServerError: InternalServerError: OpenAIException - Connection error.",
            CHUNK + "openai.APITimeoutError: Request timed out.",
            f"{UNPLACED}Ollama_chatException - [Errno -3] Temporary failure in name resolution",
            f"{UNPLACED}OllamaException - [WinError 10061] No connection could be made",
            f"{UNPLACED}APIConnectionError: OpenAIException - 'object' object is not iterable",
            f"litellm.exceptions.APIConnectionError: {UNPLACED}'name'\nKeyError: 'name'",
            f"{UNPLACED}anything else of its own",
            "Error code: 500 - " + repr({"error": {"message": f"{UNPLACED}'name'\nTraceback"}}),
            "ConnectionError: Failed to connect to Ollama. Please check that it is running",
            "httpx.ConnectError: [Errno 111] Connection refused",
            "requests.exceptions.ConnectionError: HTTPConnectionPool(host='h', port=1): Max",
        ]
        self.check([(text, "setup-error") for text in texts], expect=3)

    def test_a_servers_words_stay_its_own(self):
        texts = [
            UNPLACED + 'OllamaException - {"error":"read tcp: connection reset by peer"}',
            UNPLACED + "Unable to parse ollama chunk - {'error': 'the runner has stopped'}",
            UNPLACED + "APIConnectionError: OpenAIException - EngineCore encountered an issue",
            "openai.APIError: 'NoneType' object has no attribute 'id'",
            "openai.APIError: Connection reset by peer",
        ]
        self.check([(text, "server-error") for text in texts], expect=1)

    def test_errors_for_a_reply_that_ended_early(self):
        closed = "peer closed connection without sending complete message body"
        length = "LengthFinishReasonError: Could not parse response content as the length limit"
        cuts = [
            f"httpx.RemoteProtocolError: {closed}",
            f"{CHUNK}httpcore.RemoteProtocolError: {closed}\nhttpx.RemoteProtocolError: {closed}",
            f"httpx2.RemoteProtocolError: {closed}{CHAINED}openai.APIConnectionError: Connection",
            "requests.exceptions.ChunkedEncodingError: Response ended prematurely",
            "ChunkedEncodingError: ('Connection broken: IncompleteRead(0 bytes read)')",
            "requests.exceptions.ConnectionError: ('Connection aborted.', RemoteDisconnected(''))",
            "aiohttp.client_exceptions.ClientPayloadError: Response payload is not completed: "
            "<TransferEncodingError: 400, message='Not enough data'>",
            f"litellm.MidStreamFallbackError: {UNPLACED}Hosted_vllmException - {closed}",
        ]
        rows = [(text, "stream-cut") for text in cuts]
        rows += [(f"openai.{length} was reached - CompletionUsage(total_tokens=9)", "token-limit")]
        self.check([*rows, (length, "token-limit")], expect=1)

    def test_bare_text(self):
        failures = [
            (f"I will look.\n{CALL}\n", "call-in-answer"),
            ("The answer is" + "!" * 300, "garbage"),
            ("I need to check the file again.\n" * 80, "loop"),
            ("<think>\nThe user wants me to", "stop-in-thinking"),
            ("Hello.<|im_end|>\n", "markup-leak"),
            ("<|im_start|>Hello.<|im_end|>\n", "markup-leak"),
        ]
        self.check(failures, expect=1)
        self.check([*failures, ("Hello.\n", "ok"), (json.dumps(REQUEST), "ok")], "--text", expect=1)

    def test_what_holds_no_reply_gets_no_mode(self):
        message = {"role": "assistant", "content": "Hi."}
        texts = [
            "All is well.\n",
            "12:00:01 INFO waiting for the model\n" * 300,
            "waiting for the model\n" * 300,
            "Loading" + "." * 300,
            f"12:00:01 DEBUG raw output\n{CALL}",
            f"The model should write {CALL}",
            "The template ends each turn with <|im_end|>",
            "<|im_start|>user\nHi<|im_end|>",
            '{"name": "ls", "parameters": {}}',
            f"import openai\nfake = {HEALTHY}\nlog.append({json.dumps(message)})\n",
            "try: ask()\nexcept openai.APIError: pass\n",
            "{'choices': ['red', 'green']}",
            json.dumps([*REQUEST["messages"], message]),
            json.dumps({"messages": [*REQUEST["messages"], message]})[:-2],
            "<|endoftext|>\n<|im_start|>\n<|im_end|>\n",
            "<|im_start|>, <|im_end|>, <tool_call>, </tool_call>, <think>",
            "<|endoftext|> 151643\n<think> 151667\n[PAD] 0\n<|im_end|> 151645",
            "".join(f"<|reserved_special_token_{i}|>\n" for i in range(256)),
            "setup failed. Error code: 404",
            "docker.errors.APIError: 500 Server Error for http+docker://localhost/start",
            '{"jsonrpc": "2.0", "params": {"name": "ls", "arguments": {}}}',
        ]
        self.assertIn("add --text", self.check([(text, "") for text in texts], expect=2).stderr)

    def test_a_reply_with_a_part_missing_is_not_judged(self):
        for text, remedy in (
            ("{ choices: [ { finish_reason: 'stop', message: [Object] } ] }", "JSON.stringify"),
            (CHUNK, "only one chunk"),
            (CHUNK.replace("None", "'stop'").replace("'Hi'", "None"), "only one chunk"),
            (
                "ChatCompletion(choices=[Choice(finish_reason='length', "
                "message=Message(content='Hi', role='assistant'), logp",
                "stdin:1: this looks like a reply",
            ),
        ):
            result = self.run("classify", stdin=text, expect=2)
            self.assertEqual(result.stdout, "")
            self.assertIn(remedy, result.stderr)

    def sent(self, path):
        return self.run_json("run", path, "--dry-run", "--demo")["scenarios"][0]["request"]

    def test_a_request_as_raw_http_or_a_dictionary(self):
        self.assertIn("doorbell", self.sent(PASTED / "request.http")["messages"][0]["content"])
        request = {"messages": [{"role": "user", "content": "It's\nhere"}], "stream": False}
        sent = self.sent(self.write("r.txt", pprint.pformat(request, width=20)))
        self.assertEqual({key: sent[key] for key in request}, request)

    def test_raw_http_gives_the_route_and_the_secrets(self):
        key = "hunter2hunter2hunter2"
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": f"is {key}"}]})
        head = f"POST /api/chat HTTP/1.1\r\nAuthorization: Bearer {key}\r\n\r\n"
        path = self.write("r.http", f"{head}{body}\r\nHTTP/1.1 200 OK\r\n")
        shown = self.run("run", path, "--dry-run", "--demo").stdout
        self.assertIn("Ollama chat", shown)
        self.assertNotIn(key, shown)
        for text, message in (
            (head, "bad.http:1: this HTTP request has no JSON body"),
            (head + body[:-1], "bad.http:4: this is not valid JSON"),
            (f"{head}{body}\n{head}{body}", "bad.http:5: this is a second request"),
        ):
            result = self.run("run", self.write("bad.http", text), "--demo", expect=2)
            self.assertIn(message, result.stderr)

    def test_a_script_is_pointed_to_watch(self):
        for command in (["run", "--demo"], ["classify"]):
            result = self.run(*command, PASTED / "request.python.txt", expect=2)
            self.assertRegex(result.stderr, "Python script.*qwendiag watch")

    def test_a_scripts_own_values_are_no_replies(self):
        with_none = json.dumps({"id": None, **HEALTHY}).replace("null", "None")
        for text in (
            f"reply = {HEALTHY}\nprint(reply)\n",
            f"reply={json.dumps(HEALTHY)}\nhandle(reply)\n",
            f"reply = {with_none}\ntext = reply['choices'][0]\n",
            f"replies = [{HEALTHY}, {HEALTHY}]\nfor r in replies:\n    show(r)\n",
            f"import mock\nmock.post(url, json={HEALTHY})\n",
            f"import mock\nmock.add('POST', url, {HEALTHY})\n",
            f"def fake():\n    yield {HEALTHY}\n",
            f"const reply = {json.dumps(HEALTHY)};\nconsole.log(reply);\n",
        ):
            result = self.run("classify", stdin=text, expect=2)
            self.assertRegex(result.stderr, "no reply is in here; it looks like a .* script", text)
        printed = [f"print(reply)\n{HEALTHY}", f"print(x)\n[{HEALTHY}]", f"reply = {HEALTHY}"]
        printed += [f"import openai\nDEBUG got reply={HEALTHY}"]
        self.check([(text, "ok") for text in printed], expect=0)
