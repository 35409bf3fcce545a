# What `list`, `explain` and the reports say of each mode. lib/classify/mode.h has their order.
#
#   meaning   one sentence
#   evidence  how it is recognised
#   not_this  its look-alikes, if it has any
#   advice    what to do
#   flags     the flags of flags.yaml to suspect, likeliest first

garbage:
  meaning: The output is junk, from a fault in the engine or from extreme sampling.
  evidence: >-
    One token (!, ?, /, <pad>) runs on to the end; or scripts or scraps of words mix into junk;
    or the text reads as neither prose, code nor data; or tokens are left undecoded; or a token's
    log-probability is null; or SGLang reports "NaN happened".
  not_this: Rules, dot leaders, base64 and real multilingual text.
  advice: >-
    One token that runs on usually means NaN: suspect an f16 or quantised cache, a poisoned prefix
    cache or a patched kernel. If it stays until a restart, it is the cache. Junk that grows out of
    good text may also come from a strong penalty or a high temperature, and undecoded tokens
    point to the tokenizer's files.
  flags: [prefix-cache, kv-cache, spec, cuda-graphs, dtype, attention, patches, split-mode,
          custom-all-reduce, async-scheduling, parallel, presence-penalty, repetition-penalty,
          temperature, image]

loop:
  meaning: The model repeats itself and never gets out.
  evidence: >-
    The tail of the thinking, the answer or a call is periodic, or is but for its numbers,
    or goes round a few words.
  not_this: Boards, grids, tables and lists that end properly; a draft repeated once; a call's complete arguments.
  advice: >-
    Try the model maker's temperature and a repetition penalty near 1.1, then look for word-salad:
    penalties trade one for the other.
  flags: [repetition-penalty, temperature, spec, kv-cache, cuda-graphs, async-scheduling, image]

word-salad:
  meaning: The prose decays into a run of words that form no sentences.
  evidence: A long stretch of words or symbols that lacks grammar or full stops.
  not_this: Word lists, CJK text and minified code.
  advice: >-
    Usually a penalty keeps the model from words that it has used: lower it. A very high temperature
    or a damaged model gives salad too.
  flags: [presence-penalty, repetition-penalty, dry, temperature]

context-overflow:
  meaning: The request does not fit the server's context.
  evidence: An error, under any HTTP status, that names the context length.
  advice: >-
    Raise the context size, or lower max_tokens (vLLM and SGLang count it in) or the concurrency
    (llama.cpp's slots share one cache).
  flags: [max-tokens, context-size, parallel]

request-rejected:
  meaning: The server refused the conversation before it generated anything.
  evidence: A template, role-order, history or grammar error before any token.
  not_this: >-
    A refused key, an unknown model or a rate limit: see setup-error.
  advice: >-
    Read the server's message. The usual causes are a chat template that forbids what agents send,
    and an earlier call whose arguments are not JSON.
  flags: [template]

server-parse-error:
  meaning: The server could not parse what its own model wrote.
  evidence: A 500 or an error frame that comes from the server's output parser.
  not_this: >-
    A crash: see server-error. An error that quotes junk: see garbage.
  advice: Check that the template and the tool parser match the model.
  flags: [template, tool-parser, dry, image]

server-error:
  meaning: The server failed while it was answering.
  evidence: >-
    Any other 5xx status, error frame or abort; a frame that is not JSON; a reply past 64 MiB.
  advice: Read the server's log at that moment, and look for an out-of-memory kill.
  flags: [spec, attention, memory, async-scheduling, custom-all-reduce, split-mode]

hang:
  meaning: The server stopped sending text but kept the connection open.
  evidence: No new text for the timeout. Keep-alives are not progress.
  not_this: >-
    A long prefill, a call that the server holds back until it is whole, and waiting behind
    qwendiag's other requests.
  advice: >-
    If the server is merely slow, raise --timeout. If even a tiny request then fails, the engine is
    stuck and needs a restart.
  flags: [spec, attention, custom-all-reduce, async-scheduling]

stream-cut:
  meaning: The connection ended before the reply did.
  evidence: The reply ends with neither a finish reason nor [DONE].
  not_this: A reply that qwendiag itself cut short.
  advice: Look for a crash in the server's log, and for a timeout in any proxy on the way.
  flags: [spec]

token-limit:
  meaning: The reply ran out of tokens before it was finished.
  evidence: >-
    finish_reason is length, or the tokens reach the cap whatever it says: vLLM labels a cut call
    tool_calls.
  advice: >-
    Thinking counts against max_tokens. Raise that, or the context size if the context is what
    filled up.
  flags: [max-tokens, thinking, context-size]

call-in-thinking:
  meaning: The model called a tool inside its thinking, so the agent never got the call.
  evidence: No call was parsed, and the reasoning ends in call markup.
  not_this: A call that is drafted in the thinking and then really made.
  advice: >-
    Newer reasoning parsers end the thinking at a call; otherwise turn thinking off. Meanwhile,
    qwendiag watch --recover-calls delivers those that are whole.
  flags: [thinking, reasoning-parser, image]

call-in-answer:
  meaning: A tool call arrived as plain text, so the agent never ran it.
  evidence: >-
    No call was parsed, and the answer ends in a call to a declared tool, in any model family's
    markup, even stripped of its special tokens or broken off; or a fenced call is the whole answer.
  not_this: Markup that is quoted in an explanation.
  advice: >-
    Check that the server has a tool parser, and that it is this model's. Meanwhile,
    qwendiag watch --recover-calls delivers the calls that are whole.
  flags: [stream, tool-parser, thinking]

bad-call-stream:
  meaning: The streamed pieces of a tool call do not add up.
  evidence: Two ids at one index, a call that is never named, or arguments sent twice.
  not_this: A whole call in one delta; interleaved calls.
  advice: Streaming parsers often break when speculation hands them several tokens at once.
  flags: [stream, spec]

bad-call-name:
  meaning: The call names a tool that does not exist.
  evidence: The name was not declared, or has markup inside it.
  advice: Markup in the name points to the parser; a plausible name, to the model.
  flags: [spec, tool-parser, dry]

bad-call-json:
  meaning: The call's arguments are not JSON.
  evidence: The joined arguments do not parse.
  not_this: Empty arguments for a tool that needs none.
  advice: An agent that replays such a call has its next request rejected, too.
  flags: [spec, stream, tool-parser]

bad-call-args:
  meaning: The call's arguments are not what the tool or the task demands.
  evidence: >-
    They break the tool's schema (type, required, enum, items, anyOf, $ref), or differ from an exact
    value that the scenario demands.
  not_this: >-
    1.0 for an integer.
  advice: Lost white space and numbers turned into strings point to the parser.
  flags: [spec, stream, preserve-thinking, dry]

finish-mismatch:
  meaning: The server says that a tool was called, but sent no call.
  evidence: finish_reason is tool_calls, and there is no call.
  not_this: finish_reason stop with a good call.
  advice: The tool parser saw a call begin and then lost it.
  flags: [stream, tool-parser]

stop-string:
  meaning: A stop string ended the reply before any answer.
  evidence: The server names the stop string that fired, and nothing but thinking came first.
  not_this: A stop string after the answer.
  advice: Stop strings also match inside thinking. Remove the request's stop field.

output-swallowed:
  meaning: The server generated far more than it delivered.
  evidence: More tokens are counted than the text that arrived could hold.
  not_this: Reasoning that is hidden on purpose; a reply without usage.
  advice: A parser that takes text for the start of a call may drop all that follows.
  flags: [stream, tool-parser]

answer-in-thinking:
  meaning: Thinking was off, yet the whole reply was filed as reasoning.
  evidence: Only reasoning came, though the request switched thinking off.
  advice: The reasoning parser waits for a </think> that the prompt has already supplied.
  flags: [reasoning-parser, stream]

stop-in-thinking:
  meaning: The reply ended inside its thinking, so an agent sees an empty turn.
  evidence: >-
    Only reasoning came, or a <think> is never closed, with finish_reason stop and tokens to spare.
    Without raw tokens this includes a stop just after </think>.
  not_this: Null content beside a tool call.
  advice: >-
    The model's end-of-turn token came too early. The model may do that by itself, or speculation or
    a lossy cache may push it there.
  flags: [thinking, spec, kv-cache, preserve-thinking]

empty-turn:
  meaning: The reply holds no answer and no call.
  evidence: Nothing but white space came, or the raw text shows </think> and then the end.
  advice: >-
    A wrong chat template does this every time; numerical trouble or a stop just after the thinking,
    now and then.
  flags: [kv-cache, spec, thinking]

tool-choice-ignored:
  meaning: The model called a tool that the request's tool_choice rules out.
  evidence: >-
    A call, parsed or as text, under tool_choice none; or a call to another tool than the one that
    is named, or than those that are allowed.
  not_this: >-
    No call where one is required: see stop-mid-task.
  advice: >-
    Some servers drop tool_choice without a word, or know only some of its forms. Offer only the
    tools that may be called, and none at all in place of tool_choice none.
  flags: [tool-parser, thinking, spec, image]

markup-leak:
  meaning: Template markup reached the answer.
  evidence: An unquoted think tag or special token stands in the answer.
  not_this: Quoted tags; a leading think block, which is reasoning.
  advice: Check the reasoning parser, and that the server knows the model's stop tokens.
  flags: [stream, reasoning-parser]

bad-format:
  meaning: The answer is not the JSON that the request demands.
  evidence: >-
    A finished answer does not parse, or breaks the schema, under response_format or the route's
    form of it, guided_json, structured_outputs or json_schema.
  not_this: >-
    A reply cut off at its cap; a call or a refusal in place of the answer; a leading think block;
    a miss of a schema that says strict: false.
  advice: >-
    The server did not hold the model to the format. Its grammar must start where the thinking
    ends, and hold for drafted tokens too; some servers ignore the field, or some of a schema's
    keywords. Until it is mended, validate each answer in the client.
  flags: [thinking, spec, reasoning-parser, image]

tool-loop:
  meaning: The model keeps making calls that get it nowhere.
  evidence: >-
    The same call after the same result, three times running or as A-B-A-B; a flood of calls in one
    reply; or no answer within the scenario's max_steps.
  not_this: Paging through a file; a test run again after an edit.
  advice: A model that is not shown its earlier reasoning forgets why it made a call.
  flags: [preserve-thinking, repetition-penalty]

stop-mid-task:
  meaning: The model ended its turn with work left to do.
  evidence: >-
    Tools were offered and none was called, while the scenario's files or calls are unmet, a call
    was required, or the answer ends by announcing an action.
  not_this: A final answer, or a question. Work that was done, but badly, is wrong-answer.
  advice: This is the stall that typing "continue" cures, and qwendiag watch --nudge too.
  flags: [thinking, preserve-thinking, template]

context-truncated:
  meaning: The server silently dropped part of the prompt.
  evidence: prompt_tokens stops growing with the prompt, or is far too small for it.
  not_this: Cached tokens.
  advice: Raise the context size. On Ollama that is OLLAMA_CONTEXT_LENGTH or num_ctx.
  flags: [context-size, parallel]

content-filter:
  meaning: A content filter ended the reply.
  evidence: finish_reason is content_filter.
  advice: The filter belongs to the provider or to a gateway, not to the model.

setup-error:
  meaning: Nothing could be tested. This is neither a pass nor a failure.
  evidence: >-
    A refused key, no credit, an unknown model, a rate limit, nothing listening, or a request field
    that the server does not take.
  advice: qwendiag waits out a rate limit or a loading server for a while, then exits with 3.

wrong-answer:
  meaning: The reply is well formed but wrong. That is no fault of the server.
  evidence: A complete reply misses the scenario's expectation.
  advice: It is counted and shown, but fails a run only if --fail-on names it.

ok:
  meaning: Nothing is wrong with the reply.
  evidence: No other mode matches.
