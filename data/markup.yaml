# What models write around their thinking and their tool calls, before a server parses it.
# tests/unit/test_classifier_data.c runs the examples.

# Tags around thinking, for a server that leaves them in the content. The first pair is the one
# whose opening tag a template may put in the prompt.
thinking:
  - { source: "Qwen, DeepSeek", open: "<think>", close: "</think>" }
  - { source: Mistral, open: "[THINK]", close: "[/THINK]" }
  - { source: MiniMax, open: "<mm:think>", close: "</mm:think>" }
  - { source: Gemma 4, open: "<|channel>thought", close: "<channel|>" }

# What ends the thinking in raw tokens, in the order in which it is sought.
thinking_ends: ["</think>", "[/THINK]", "</mm:think>", "<channel|>", "<|end|>"]

# The tokens with which models end a turn.
end_of_turn: ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "</s>",
  "<eos>", "<turn|>", "<end_of_turn>", "<|return|>", "<|call|>", "<|user|>", "[e~[",
  "<|observation|>", "<｜end▁of▁sentence｜>"]

# Tags that have no place in an answer. Each starts with < or [. Tokens of the form <|name|> count
# without being listed.
leaks: ["<think>", "</think>", "[THINK]", "[/THINK]", "<mm:think>", "</mm:think>", "<channel|>",
  "<|channel>", "<start_of_turn>", "<end_of_turn>", "[TOOL_CALLS]", "[/INST]", "<tool_call>",
  "</tool_call>", "<tool_response>", "</tool_response>"]

# How a call that arrived as text is found: by the mark beside the tool's name. No entry needs the
# call's opening tag, which parsers often swallow.
#
#   source       the model family that writes it
#   mark         the text beside the name
#   name_first   true if the name stands before the mark
#   repeats      true if each argument has the mark, so that only the first one counts
#   then         what must follow the name, if the mark is too common by itself
#   matches      an answer that ends in a call to the tool "read"
#   passes       a look-alike that does not
calls:
  - source: Qwen 3.5, Llama 3.1
    mark: "<function="
    matches: "<function=read>\n<parameter=path>\na.c\n</parameter>\n</function>"
    passes: "The model should write <function=read> and then its parameters."
  - source: DeepSeek V3.2, MiniMax
    mark: 'invoke name="'
    matches: '<invoke name="read"><parameter name="path">a.c</parameter></invoke>'
    passes: 'A call opens with invoke name="read" in that format.'
  - source: GLM
    mark: "<tool_call>"
    matches: "<tool_call>read</tool_call>"
    passes: "After the `<tool_call>read` comes each argument."
  - source: GLM
    mark: "<arg_key>"
    name_first: true
    repeats: true
    matches: "read<arg_key>path</arg_key><arg_value>a.c</arg_value>"
    passes: "It wrote read<arg_key>path</arg_key><arg_value>a.c</arg_value> and nothing ran."
  - source: DeepSeek R1
    mark: "<｜tool▁sep｜>"
    matches: 'function<｜tool▁sep｜>read {"path": "a.c"}'
    passes: "The text `<｜tool▁sep｜>read` names the tool."
  - source: DeepSeek V3.1
    mark: "<｜tool▁sep｜>"
    name_first: true
    matches: 'read<｜tool▁sep｜>{"path": "a.c"}<｜tool▁call▁end｜>'
    passes: 'In `read<｜tool▁sep｜>{}` the name comes first.'
  - source: Kimi
    mark: "<|tool_call_argument_begin|>"
    name_first: true
    matches: 'functions.read:0<|tool_call_argument_begin|>{"path": "a.c"}<|tool_call_end|>'
    passes: 'Kimi writes `functions.read:0<|tool_call_argument_begin|>{}` for that.'
  - source: Mistral
    mark: "[ARGS]"
    name_first: true
    matches: 'read[ARGS]{"path": "a.c"}'
    passes: "usage: read [ARGS] prints each file"
  - source: Mistral
    mark: "[TOOL_CALLS]"
    matches: '[TOOL_CALLS]read{"path": "a.c"}'
    passes: "After `[TOOL_CALLS]read` the arguments follow."
  - source: gpt-oss
    mark: "to=functions."
    matches: 'commentary to=functions.read json<|message|>{"path": "a.c"}<|call|>'
    passes: "The header to=functions.read picks the tool."
  - source: Gemma 4
    mark: "call:"
    then: "{"
    matches: "call:read{path:a.c}<tool_call|>"
    passes: "Next call: read"

# What opens one of a call's arguments, in the formats that have tags for them.
argument_openers: ["parameter=", "parameter name=", "<arg_key>"]

# What closes a call that arrived as text.
call_closers: ["</tool_call>", "</function>", "invoke>", "▁end｜>", "_end|>", "<tool_call|>", "<|call|>"]

# For `why`, which reads raw tokens: what shows that a call has begun, and that it is complete.
raw_call_starts: ["tool_call", "<function", "invoke name", "tool▁call", "[TOOL_CALLS]",
  "<|python_tag|>", "to=functions."]
raw_call_ends: ["tool_call>", "</function>", "invoke>", "_calls>", "▁end｜>", "<tool_call|>", "_end|>"]
