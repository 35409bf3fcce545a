"""What the puppet is made to write, and what qwendiag must then say on each server."""

import json
from typing import NamedTuple

from harness import CAPTURES, PUPPET, since

THOUGHT = "The user wants the port changed.\n"
THINKS = THOUGHT + "</think>\n\n"
JSON_CALL = '<tool_call>\n{"name": "read_file", "arguments": {"path": "config.ini"}}\n</tool_call>'

# For each route: a request among the captures, and its names for the fields that the truths set.
REQUESTS = {
    "chat": ("request.json", {}),
    "responses": ("routes/request-responses.json", {"max_tokens": "max_output_tokens"}),
    "messages": ("routes/request-messages.json", {"stop": "stop_sequences"}),
}


def scripted(name):
    return json.loads((PUPPET / f"scripts/{name}.json").read_text())


def says(text, then="eos"):
    return {"thinking": [{"say": text, "then": then}], "direct": [{"say": "It is done."}]}


def call(name, **arguments):
    parts = (f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function={name}>\n{''.join(parts)}</function>\n</tool_call>"


READ = call("read_file", path="config.ini")


class Truth(NamedTuple):
    script: dict
    layer: str  # at fault wherever the reply fails
    vllm: str  # the mode, or that of a whole reply and that of a stream
    sglang: str = ""  # if it differs
    fields: dict = {}
    routes: dict = {}  # the modes for "SERVER API", or for a whole API, if they are not chat's

    def mode(self, server, streamed, api="chat"):
        own = self.routes.get(f"{server} {api}") or self.routes.get(api)
        modes = (own or getattr(self, server) or self.vllm).split()
        return modes[-1 if streamed else 0]

    def layer_of(self, mode):
        """An overflow is the request's fault, even where a server that allows it shows another."""
        return "request" if mode == "context-overflow" else self.layer

    def request(self, streamed, api="chat"):
        file, names = REQUESTS[api]
        fields = {names.get(name, name): value for name, value in self.fields.items()}
        usage = {"stream_options": {"include_usage": True}} if api == "chat" else {}
        stream = {"stream": True, **usage} if streamed else {}
        return {**json.loads((CAPTURES / file).read_text()), **fields, **stream}


# With the qwen3 and qwen3_coder parsers. Where a parser swallows what follows <tool_call>, a client
# sees only silence, so the mode names that and the layer tells the rest. The last event of a stream
# on vLLM's Responses holds the reply as it is parsed whole, so there the two agree.
TAGGED = {
    "healthy-answer": Truth(says(THINKS + "Le port est 80 😀"), "", "ok"),
    "healthy-two-calls": Truth(
        says(THINKS + READ + "\n" + call("run", command="ls", timeout=9)), "", "ok"
    ),
    "call-in-thinking": Truth(says(THOUGHT + READ), "", "ok"),
    "eos-at-once": Truth(says(""), "model", "empty-turn"),
    "eos-in-thinking": Truth(says(THOUGHT + "端口设置在配置文件里面"), "model", "stop-in-thinking"),
    "second-eos-in-thinking": Truth(says(THOUGHT + "<|endoftext|>"), "model", "stop-in-thinking"),
    "eos-after-thinking": Truth(says(THINKS), "model", "stop-in-thinking"),
    "eos-after-opener": Truth(
        says(THINKS + "<tool_call>\n"),
        "model",
        since("vllm", (0, 35), "stop-in-thinking", "markup-leak stop-in-thinking"),
        "stop-in-thinking",
        routes={"vllm responses": since("vllm", (0, 35), "", "markup-leak")},
    ),
    "eos-in-call": Truth(
        says(THINKS + READ.partition(".ini")[0]),
        "model",
        "bad-call-args bad-call-json",
        "ok bad-call-json",
    ),
    "announces-then-stops": Truth(
        says(THINKS + "Now let me open the settings file:"), "model", "stop-mid-task"
    ),
    "bare-call-in-thinking": Truth(says(THOUGHT + READ[12:-13]), "parser", "call-in-thinking"),
    "call-in-json": Truth(
        says(THINKS + JSON_CALL),
        "parser",
        since("vllm", (0, 35), "stop-in-thinking", "call-in-answer stop-in-thinking"),
        "stop-in-thinking",
        routes={"vllm responses": since("vllm", (0, 35), "", "call-in-answer")},
    ),
    "opener-in-thinking": Truth(
        says("I need no <tool_call> for this.\n</think>\n\nThe port is 80."),
        "parser",
        since("vllm", (0, 35), "stop-in-thinking", "markup-leak stop-in-thinking"),
        since("sglang", (1, 0), "stop-in-thinking", "ok stop-in-thinking"),
        routes={"vllm responses": since("vllm", (0, 35), "", "markup-leak")},
    ),
    "call-unknown-tool": Truth(
        says(THINKS + call("open_file", path="a")), "model", "bad-call-name"
    ),
    "call-without-arguments": Truth(says(THINKS + call("read_file")), "model", "bad-call-args"),
    "call-with-wrong-type": Truth(
        says(THINKS + call("run", command="ls", timeout="soon")), "model", "bad-call-args"
    ),
    "role-marker-in-answer": Truth(
        says(THINKS + "The port is set.<|im_start|>user\nThanks"), "model", "markup-leak"
    ),
    "cut-in-thinking": Truth(
        says(THINKS + READ), "request", "token-limit", fields={"max_tokens": 5}
    ),
    "cut-in-call": Truth(says(THINKS + READ), "request", "token-limit", fields={"max_tokens": 22}),
    # Responses has no place for the stop string, and only a recent vLLM fills that of Messages.
    "stop-string": Truth(
        says(THINKS + READ),
        "request",
        "stop-string",
        fields={"stop": ["port"]},
        routes={
            "responses": "stop-in-thinking",
            "messages": since("vllm", (0, 35), "", "stop-in-thinking"),
        },
    ),
    # vLLM 0.35 and SGLang's Responses lower max_tokens to fit, where the others refuse.
    "context-overflow": Truth(
        says(""),
        "model",
        since("vllm", (0, 35), "empty-turn", "context-overflow"),
        fields={"max_tokens": 65500},
        routes={"sglang responses": "empty-turn"},
    ),
}

# With the parser for calls in JSON: hermes in vLLM, qwen in SGLang.
IN_JSON = {
    "json-healthy-call": Truth(says(THINKS + JSON_CALL), "", "ok"),
    "json-call-in-tags": Truth(
        says(THINKS + READ), "parser", "call-in-answer stop-in-thinking", "stop-in-thinking"
    ),
    "json-eos-in-call": Truth(
        says(THINKS + JSON_CALL.partition(".ini")[0]),
        "model",
        "call-in-answer bad-call-json",
        "stop-in-thinking ok",
    ),
}
