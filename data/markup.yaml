# What models write around their thinking and their tool calls, before a server parses it.
# tests/unit/test_classifier_data.c and test_recovery.c run the examples.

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
  "</tool_call>", "<tool_response>", "</tool_response>", "<|tool_call>", "<tool_call|>",
  "<start_function_call>", "<end_function_call>"]

# How a call that arrived as text is found: by the mark beside the tool's name. No entry needs the
# call's opening tag, which parsers often swallow. A "stripped" form is what remains when a server
# leaves special tokens out of its text. Calls in JSON or Python need no mark.
#
#   source       the model family that writes it
#   mark         the text beside the name
#   name_first   true if the name stands before the mark
#   is_word      true if the mark is an ordinary word: it must open a sentence, and touch the name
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
    matches: "read<arg_key>path</arg_key><arg_value>a.c</arg_value>"
    passes: "It wrote read<arg_key>path</arg_key><arg_value>a.c</arg_value> and nothing ran."
  - source: DeepSeek R1
    mark: "<｜tool▁sep｜>"
    matches: 'function<｜tool▁sep｜>read {"path": "a.c"}'
    passes: "The text `<｜tool▁sep｜>read` names the tool."
  - source: DeepSeek V3 and R1, stripped
    mark: function
    is_word: true
    then: "\n```json"
    matches: "functionread\n```json\n{\"path\": \"a.c\"}\n```"
    passes: "Here is the input of the function read\n```json\n{\"path\": \"a.c\"}\n```"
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
  - source: Kimi, stripped
    mark: functions.
    is_word: true
    then: ":"
    matches: 'functions.read:0 {"path": "a.c"}'
    passes: 'functions.read: takes {"path": "a.c"}'
  - source: Kimi K3
    mark: 'call tool="'
    then: '" index="'
    matches: '<|open|>call tool="read" index="1"<|sep|><|open|>argument key="path" type="string"<|sep|>a.c<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>'
    passes: 'It opens with call tool="read" index="1" and goes on with the arguments.'
  - source: Mistral
    mark: "[CALL_ID]"
    name_first: true
    matches: 'read[CALL_ID]a1b2c3d4e[ARGS]{"path": "a.c"}'
    passes: "usage: read [CALL_ID] prints that call"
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
  - source: gpt-oss, without the namespace or to a built-in tool
    mark: "commentary to="
    matches: 'assistantcommentary to=read json{"path": "a.c"}'
    passes: "The header commentary to=read picks the tool."
  - source: gpt-oss, the same on its other channel
    mark: "analysis to="
    matches: 'assistantanalysis to=read code{"path": "a.c"}'
    passes: "The header analysis to=read picks the tool."
  - source: Gemma 4, FunctionGemma
    mark: "call:"
    then: "{"
    matches: "call:read{path:a.c}<tool_call|>"
    passes: "Next call: read"

# What may stand between a name and its arguments, besides tags and numbers.
header_words: ["json", "code", "commentary", "analysis", "index=", "```"]

# What opens a call. With one of these, a call counts even if its tool cannot be told. A lone
# <tool_call> is not enough, and is a leak.
call_openers: ["<｜tool▁calls▁begin｜>", "<｜tool▁call▁begin｜>",
  "<｜DSML｜function_calls>", "<｜DSML｜tool_calls>", '<｜DSML｜invoke name="',
  "<|tool_calls_section_begin|>", "<|tool_call_begin|>", "<|open|>tools<|sep|>", "<|tool_call>",
  "<|tool_call>call:", "<start_function_call>", "<start_function_call>call:", "[TOOL_CALLS]",
  "<|python_tag|>", "<|python_start|>", "<|channel|>commentary to="]

# Those of them after which any code is a call.
code_openers: ["<|python_tag|>", "<|python_start|>"]

# The code fences in which Gemma 3, which has no tokens for calls, writes them.
call_fences: ["```tool_code", "```tool_call"]

# What opens one of a call's arguments, in the formats that have tags for them.
argument_openers: ["parameter=", "parameter name=", "<arg_key>", 'argument key="']

# What closes a call that arrived as text.
call_closers: ["</tool_call>", "</function>", "invoke>", "▁end｜>", "_end|>", "<tool_call|>", "<|call|>",
  "<end_function_call>", "call<|sep|>", "tools<|sep|>", "message<|sep|>"]

# For `why`, which reads raw tokens: what shows that a call has begun, and that it is complete.
raw_call_starts: ["tool_call", "<function", "invoke name", "tool▁call", "[TOOL_CALLS]",
  "<|python_tag|>", "<|python_start|>", "<start_function_call>", "<|open|>tools", "to=functions."]
raw_call_ends: ["tool_call>", "</function>", "invoke>", "_calls>", "▁end｜>", "<tool_call|>", "_end|>",
  "<end_function_call>", "<|close|>tools"]

# How `watch --recover-calls` reads a call, which it must do exactly. In a pattern a space stands for
# any white space or none, and these for a part of the call:
#
#   $name, $key, $index   the tool's name, an argument's name, a number that means nothing
#   $arguments            all arguments, as a JSON object
#   $parameters           all arguments, each as `parameter` has it
#   $text, $json          a value that is a string; one that is JSON
#   $value                a value of the type that the tool's schema gives it
#   $lines                the same, less a line break on either side
#
# $text, $value and $lines run to the tag that ends their pattern.
#
#   call           the patterns of one call. Several calls may follow each other
#   parameter      the patterns of one argument
#   separator      what stands between two arguments
#   before, after  the tags around a call, any of which a parser may have swallowed
#   is_json        true if calls may be in a list, or in a code fence that is the whole answer
#   examples       answers that call "read" with {"path": "a.c", "limit": 5}
grammars:
  - source: Qwen 3.5, Qwen3-Coder, Llama 3.1
    call: ["<function=$name> $parameters </function>", "<function=$name> $arguments </function>"]
    parameter: ["<parameter=$key>$lines</parameter>"]
    before: ["<tool_call>"]
    after: ["</tool_call>"]
    examples:
      - "<tool_call>\n<function=read>\n<parameter=path>\na.c\n</parameter>\n<parameter=limit>\n5\n</parameter>\n</function>\n</tool_call>"
      - "<function=read><parameter=path>a.c</parameter><parameter=limit>5</parameter></function>"
      - '<function=read>{"path": "a.c", "limit": 5}</function>'
  - source: Hermes, Qwen 3, Llama 3, older Mistral
    call:
      - '{ "name" : "$name" , "arguments" : $arguments }'
      - '{ "name" : "$name" , "parameters" : $arguments }'
      - '{ "arguments" : $arguments , "name" : "$name" }'
    before: ["<tool_call>", "<|python_tag|>", "[TOOL_CALLS]"]
    after: ["</tool_call>"]
    is_json: true
    examples:
      - "<tool_call>\n{\"name\": \"read\", \"arguments\": {\"path\": \"a.c\", \"limit\": 5}}\n</tool_call>"
      - '{"arguments": {"path": "a.c", "limit": 5}, "name": "read"}'
      - '<|python_tag|>{"name": "read", "parameters": {"path": "a.c", "limit": 5}}'
      - '[TOOL_CALLS] [{"name": "read", "arguments": {"path": "a.c", "limit": 5}}]'
  - source: GLM
    call: ["<tool_call>$name $parameters </tool_call>"]
    parameter: ["<arg_key>$key</arg_key> <arg_value>$value</arg_value>"]
    examples:
      - "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a.c</arg_value>\n<arg_key>limit</arg_key>\n<arg_value>5</arg_value>\n</tool_call>"
  - source: MiniMax
    call: ['<invoke name="$name"> $parameters </invoke>']
    parameter: ['<parameter name="$key">$value</parameter>']
    before: ["<minimax:tool_call>"]
    after: ["</minimax:tool_call>"]
    examples:
      - '<minimax:tool_call><invoke name="read"><parameter name="path">a.c</parameter><parameter name="limit">5</parameter></invoke></minimax:tool_call>'
  - source: DeepSeek V3.2 and V4
    call: ['<｜DSML｜invoke name="$name"> $parameters </｜DSML｜invoke>']
    parameter:
      - '<｜DSML｜parameter name="$key" string="true">$text</｜DSML｜parameter>'
      - '<｜DSML｜parameter name="$key" string="false">$json</｜DSML｜parameter>'
    before: ["<｜DSML｜function_calls>", "<｜DSML｜tool_calls>"]
    after: ["</｜DSML｜function_calls>", "</｜DSML｜tool_calls>"]
    examples:
      - '<｜DSML｜function_calls><｜DSML｜invoke name="read"><｜DSML｜parameter name="path" string="true">a.c</｜DSML｜parameter><｜DSML｜parameter name="limit" string="false">5</｜DSML｜parameter></｜DSML｜invoke></｜DSML｜function_calls>'
  - source: DeepSeek R1 and V3.1
    call:
      - "<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name ```json $arguments ``` <｜tool▁call▁end｜>"
      - "<｜tool▁call▁begin｜>$name<｜tool▁sep｜> $arguments <｜tool▁call▁end｜>"
    before: ["<｜tool▁calls▁begin｜>"]
    after: ["<｜tool▁calls▁end｜>"]
    examples:
      - "<｜tool▁call▁begin｜>function<｜tool▁sep｜>read\n```json\n{\"path\": \"a.c\", \"limit\": 5}\n```<｜tool▁call▁end｜>"
      - '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{"path": "a.c", "limit": 5}<｜tool▁call▁end｜><｜tool▁calls▁end｜>'
  - source: Kimi
    call: ["<|tool_call_begin|> functions.$name:$index <|tool_call_argument_begin|> $arguments <|tool_call_end|>"]
    before: ["<|tool_calls_section_begin|>"]
    after: ["<|tool_calls_section_end|>"]
    examples:
      - '<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_argument_begin|>{"path": "a.c", "limit": 5}<|tool_call_end|><|tool_calls_section_end|>'
  - source: Mistral
    call: ["[TOOL_CALLS]$name[ARGS] $arguments", "[TOOL_CALLS]$name $arguments"]
    examples:
      - '[TOOL_CALLS]read[ARGS]{"path": "a.c", "limit": 5}'
      - '[TOOL_CALLS]read{"path": "a.c", "limit": 5}'
  - source: gpt-oss
    call:
      - "<|channel|>commentary to=functions.$name <|constrain|> json <|message|> $arguments"
      - "<|channel|>commentary to=functions.$name json <|message|> $arguments"
    before: ["<|start|>assistant"]
    after: ["<|call|>"]
    examples:
      - '<|start|>assistant<|channel|>commentary to=functions.read <|constrain|>json<|message|>{"path": "a.c", "limit": 5}<|call|>'
      - '<|channel|>commentary to=functions.read json<|message|>{"path": "a.c", "limit": 5}'
  - source: Gemma 4, unless a value has strings or objects within it
    call: ["<|tool_call>call:$name{$parameters}<tool_call|>"]
    parameter: ['$key:<|"|>$text<|"|>', "$key:$json"]
    separator: ","
    examples:
      - '<|tool_call>call:read{path:<|"|>a.c<|"|>,limit:5}<tool_call|>'

# A value that is not escaped and holds one of these is ambiguous. Each starts with <.
never_in_values: ["<tool_call", "</tool_call>", "<function=", "</function>", "<parameter=",
  "<parameter name=", "</parameter>", "<arg_key>", "</arg_key>", "<arg_value>", "<invoke name=",
  "</invoke>", "<｜DSML｜", "</｜DSML｜", "<|tool_call", "<think>", "</think>"]

# What ends a sentence that a call may follow.
full_stops: [".", "!", "…", "。", "！"]

# These show that a call is not meant to run: the first anywhere shortly before it (in thinking, in
# the line before it), and the second, which are commoner, in the sentence before it.
example_words: ["an example", "example call", "example of", "this example", "sample call",
  "illustrat", "hypothetical", "show you", "show how", "show what", "would look", "would call",
  "would send", "call format", "call syntax", "markup", "verbatim", "not run it", "n't run it",
  "never run", "not call", "n't call", "never call", "not execut", "n't execut", "not actually",
  "n't actually", "without calling", "without running", "your approval", "your confirmation",
  "please confirm", "示例", "格式如下", "不要调用", "不要执行", "ein beispiel", "un exemple", "un ejemplo",
  "um exemplo"]
example_leads: ["example", "refuse", "for instance", "e.g.", "like this", "like so", "here is", "here's",
  "below", "the following", "as follows", "this is what", "this is how", "would", "could", "i'd ",
  "you can", "if you", "format is", "syntax is", "draft", "emitted", "quote", "not run", "n't run",
  "not going to", "should not", "shouldn't", "must not", "will not", "won't", "例如", "比如", "不要",
  "例えば", "beispiel", "exemple", "ejemplo", "exemplo", "апример"]

# In a user's message that the reply answers, these ask to see a call and not to have it made.
example_requests: ["not call any", "n't call any", "not call it", "n't call it", "not call the tool",
  "n't call the tool", "without calling", "not run it", "n't run it", "without running it",
  "not execute", "n't execute", "without executing", "not actually call", "n't actually call",
  "not actually run", "n't actually run", "example call", "example tool call", "example of a call",
  "example of a tool call", "example of a function call", "call look", "call would look",
  "print the call", "show the call", "show me the call", "write out the call", "output only",
  "only output", "dry run", "dry-run", "not run anything", "n't run anything", "ask me first",
  "ask me before", "would you call", "you would call", "you would send", "as an illustration", "不要调用", "不要执行"]
