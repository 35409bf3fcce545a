# Doctor's rules for a server's log. A line counts for the first rule that it matches, so causes come
# before their effects. A new phrase needs only its pattern here. A new rule also needs its name in
# man/qwendiag-doctor.1; tests/unit/test_data.c runs its examples.
#
#   name, severity, basis, flags, modes, link, source
#             as in launch-rules.yaml
#   found     the finding's first words, which the place and the number of lines follow
#   meaning   whole sentences: why it matters, and what to do
#   patterns  a line must match one; see below
#   except    a pattern that the line must not match
#   check     for a hard case, a function of lib/doctor/log_rules.c that must agree too
#   excuses   a rule whose lines do not count if they come just before one of this rule's
#   not_after patterns; its own lines do not count just after one of these
#   probed    doctor's probes provoke such lines, and theirs do not count
#   while     starting or serving, by log.phases in servers/. A log that shows neither is taken to
#             be serving, and a start that ends well is forgotten
#   at_least  how many lines it takes, if more than one
#   match     a line that the rule finds
#   no_match  a look-alike that it does not
#
# A pattern is a PCRE2 regex for any part of a line: .* stands for any text, and each of .()[]|*+?
# needs a backslash to stand for itself. Start it with plain text, and write alternatives as separate
# patterns: only lines with that text are tried, which keeps big logs fast. The text must come before
# any words of a client or the model (log.quote_openers in servers/). Colours have been removed from
# the line, and each character outside ASCII is a question mark, or several.

- name: log-oom-kill
  severity: problem
  basis: fact
  flags: [memory, ctx-checkpoints]
  modes: [server-error, stream-cut]
  source: the messages of Linux's OOM killer, systemd, Docker, Kubernetes and Ollama
  found: A process was killed outright
  meaning: >-
    Unless you did that, it was the kernel, when RAM ran out; that line or dmesg names the process.
    If it was the server, raise the container's memory limit, or shrink the context and the caches
    kept in RAM.
  patterns:
    - 'ut of memory: Killed process'
    - oom-kill:constraint
    - killed by the OOM killer
    - Failed with result 'oom-kill'
    - '"OOMKilled": true'
    - Reason:.*OOMKilled
    - 'llama runner process has terminated: signal: killed'
    - 'llama-server process has terminated: signal: killed'  # Ollama's word since 0.30
  match: 'Out of memory: Killed process 4100 (llama-server) total-vm:9kB'
  no_match: '"OOMKilled": false'

- name: log-killed
  severity: warning
  basis: suspected
  flags: [memory, ctx-checkpoints]
  source: >-
    the messages of Compose, systemd, SGLang, vLLM and Ollama; SGLang also ends its own workers with
    SIGKILL
  found: A container, service or worker ended on SIGKILL
  meaning: Either RAM ran out, which dmesg will show, or it was told to stop and took too long.
  patterns:
    - exited with code 137
    - code=killed, status=9/KILL
    - crashed with exit code -9
    - 'died unexpectedly \(exit code: -9\)'
    - 'level=ERROR.*llama( runner|-server).*signal: killed'
  match: model-1 exited with code 137
  no_match: 'level=DEBUG msg="llama runner terminated" error="signal: killed"'

- name: log-out-of-memory
  severity: problem
  basis: fact
  flags: [memory, spec, chunked-prefill]
  modes: [server-error, stream-cut]
  source: the messages of PyTorch, ggml's backends and the servers; read, and not seen on a GPU
  found: The server ran out of memory
  meaning: Leave more headroom, or use a smaller context, a smaller batch or no draft model.
  patterns:
    - 'OutOfMemoryError: '
    - CUDA out of memory
    - HIP out of memory
    - 'CUDA error: out of memory'
    - 'ROCm error: out of memory'
    - 'cudaMalloc failed: out of memory'
    - ErrorOutOfDeviceMemory
    - kIOGPUCommandBufferCallbackErrorOutOfMemory
    - failed to allocate buffer for kv cache
    - failed to allocate compute.*buffers
    - model requires more system memory \(
    - No available memory for the cache blocks
    - Prefill out of memory
    - memory layout cannot be allocated
  except: Failed to allocate pinned memory  # llama.cpp's Vulkan backend then takes ordinary RAM.
  match: 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB'
  no_match: 'ggml_vulkan: Failed to allocate pinned memory (ErrorOutOfDeviceMemory)'

- name: log-memory-retry
  severity: note
  basis: fact
  source: the messages of llama.cpp and Ollama; read, and not seen on a GPU
  found: A buffer did not fit, and the server tried again with less on the GPU
  meaning: That changes only its speed, but shows that GPU memory is tight.
  patterns:
    - allocation failed, retrying without pipeline parallelism
    - model layout did not fit, applying backoff
  excuses: log-out-of-memory
  match: compute buffer allocation failed, retrying without pipeline parallelism
  no_match: 'graph_reserve: failed to allocate compute buffers'

- name: log-nan
  severity: problem
  basis: fact
  flags: [dtype, kv-cache, attention, spec]
  modes: [garbage]
  source: >-
    the messages of the servers and of PyTorch; vLLM counts such requests only with
    VLLM_COMPUTE_NANS_IN_LOGITS=1
  found: The model's numbers became NaN
  meaning: >-
    Replies then turn into one repeated character, or stop short. Suspect float16, a quantised
    cache, the attention kernel or damaged weights.
  patterns:
    - NaN in the logits
    - NaN detected in .*were sanitized
    - 'NaN detected! '
    - NaNs detected in logits
    - 'Corrupted: .* reqs'
    - probability tensor contains either
    - logits sum to NaN
    - found nan value at block
    - 'Out of range float values are not JSON compliant: nan'
    - 'json: unsupported value: NaN'
    - Assertion.*!isnan\(
  except: 'Corrupted: 0 reqs'
  match: 'Engine 000: Running: 1 reqs, Waiting: 0 reqs, Corrupted: 2 reqs'
  no_match: 'Engine 000: Running: 1 reqs, Waiting: 0 reqs, Corrupted: 0 reqs'

- name: log-device-lost
  severity: problem
  basis: fact
  flags: [chunked-prefill, attention, context-size, split-mode, memory]
  modes: [server-error, hang, stream-cut]
  source: >-
    the messages of ggml's backends, PyTorch and the drivers, and logs in public reports such as
    llama.cpp's 8886, 20306 and 24810; read, and not seen on a GPU
  found: The GPU was lost or failed at its work
  meaning: >-
    The engine has then died, or fails each request until it is restarted. A driver resets a device
    whose work takes too long, so try a smaller batch or context; dmesg shows a reset, or a fault
    of the hardware. If this log also shows a lack of memory, start there.
  patterns:
    # Vulkan, and SYCL
    - ErrorDeviceLost
    - 'vk::DeviceLostError'
    - _ERROR_DEVICE_LOST
    - 'ggml_vulkan: device lost'
    - The CS has been (cancelled|rejected)
    # Metal
    - command buffer \d+ failed with status
    - CommandBufferCallbackError(Hang|PageFault|Timeout|InnocentVictim|Impacting|SubmissionsIgnored)
    - backend is in error state from a previous command buffer
    # ROCm
    - HW Exception by GPU node
    - Memory access fault by GPU node
    - 'amdgpu.*(ring \S+ timeout|GPU reset begin)'
    # CUDA, whose words ROCm borrows
    - 'error: unspecified launch failure'
    - 'error: the launch timed out and was terminated'
    - 'error: uncorrectable (ECC|NVLink) error'
    - 'CUDA error: unknown error'
    - GPU has fallen off the bus
    - GPU is lost
  match: 'srv  update_slots: decode() failed: vk::Queue::submit: ErrorDeviceLost'
  no_match: 'ggml_vulkan: Found 1 Vulkan devices:'

- name: log-stuck
  severity: problem
  basis: fact
  flags: [custom-all-reduce, async-scheduling, cuda-graphs, spec]
  modes: [hang]
  source: >-
    vLLM, v1/executor/multiproc_executor.py; SGLang, utils/watchdog.py and
    entrypoints/http_server.py; PyTorch's watchdog for NCCL
  found: A worker was stuck until the server's own timeout
  meaning: >-
    Requests hang meanwhile, and the engine is often ended after it. Unless it was compiling
    kernels, and went on, suspect the traffic between GPUs first, if there are several.
  patterns:
    - RPC call to \w+ timed out
    - Engine iteration timed out
    - atchdog timeout \(self\..*soft=False\)
    - Watchdog timeout \(self\.
    - Watchdog caught collective operation timeout
    - watchdog got stuck for
    - Health check failed\. Server couldn't get a response from detokenizer
  match: Scheduler watchdog timeout (self.watchdog_timeout=300, self.soft=False)
  no_match: Scheduler watchdog timeout (self.watchdog_timeout=30, self.soft=True)

- name: log-worker-wait
  severity: warning
  basis: suspected
  flags: [custom-all-reduce, async-scheduling, cuda-graphs, spec]
  modes: [hang]
  source: vLLM, distributed/device_communicators/shm_broadcast.py
  found: A worker seems to be stuck
  meaning: >-
    Each line is a minute for which vLLM waited on it, while requests hang. Only while the server
    starts, or compiles kernels for its first requests, is that normal. With several GPUs, suspect
    the traffic between them first.
  patterns: &waits
    - No available shared memory broadcast block found in
  except: &idle 'DEBUG '  # Older releases say it at that level whenever they are idle.
  while: serving
  at_least: 2
  match: |
    No available shared memory broadcast block found in 60 seconds.
    No available shared memory broadcast block found in 60 seconds.
  no_match: |
    No available shared memory broadcast block found in 60 seconds.
    No available shared memory broadcast block found in 60 seconds.
    INFO:     Application startup complete.

- name: log-slow-start
  severity: note
  basis: fact
  flags: [custom-all-reduce, cuda-graphs]
  modes: [setup-error]
  source: vLLM, distributed/device_communicators/shm_broadcast.py
  found: The log ends while vLLM is starting, and waiting for a worker
  meaning: >-
    Each line is a minute. Compiling can take many; if no compiler is busy on the CPU, the worker is
    stuck.
  patterns: *waits
  except: *idle
  while: starting
  match: |
    Dynamo bytecode transform time: 9.1 s
    No available shared memory broadcast block found in 60 seconds.
  no_match: |
    Dynamo bytecode transform time: 9.1 s
    No available shared memory broadcast block found in 60 seconds.
    init engine (profile, create kv cache, warmup model) took 95.2 s

- name: log-engine-death
  severity: problem
  basis: fact
  flags: [spec, cuda-graphs, attention, memory]
  modes: [server-error, stream-cut]
  source: the servers' messages; tests/engines/cases.py sees those of vLLM and SGLang
  found: The engine died
  meaning: >-
    Requests in flight were cut off, and a restart policy can hide that. The cause is usually within
    a few lines of the first.
  patterns:
    - EngineCore encountered a fatal error
    - EngineCore failed to start
    - 'EngineDeadError: '
    - died unexpectedly.*shutting down
    - Scheduler hit an exception
    - 'CUDA error: an illegal'
    - 'ROCm error: an illegal'
    - 'HIP error: an illegal'
    - 'CUDA error: device-side assert'
    - ': GGML_ASSERT\(.*\) failed'
    - '\.cu:.*: (CUDA|ROCm) error'
    - Segmentation fault.*\(core dumped\)
    - 'SIGSEGV: segmentation violation'
    - llama runner process has terminated
    - llama-server process has terminated
    - level=ERROR.*llama( runner|-server) terminated
    - llama runner process no longer running
    - llama-server process no longer running
    - msg="llama-server \w+ error".*(EOF|connection refused)
    - msg="post predict".*EOF
    - msg="post predict".*connection refused
  match: EngineCore encountered a fatal error.
  no_match: level=ERROR msg="post predict" error="context canceled"

- name: log-replayed-call
  severity: problem
  basis: fact
  flags: [max-tokens]
  source: llama.cpp, common/chat.cpp; vLLM, entrypoints/chat_utils.py and its report 47761
  found: The server could not parse the arguments of a tool call as JSON
  meaning: >-
    The call was cut short or malformed. Once it is in the agent's history, each later request
    fails too, so start a new conversation, and see that the token limit leaves room for long calls.
  patterns:
    - Failed to parse tool call arguments as JSON
    - ', in _postprocess_messages$'
  match: 'got exception: {"error":{"message":"Failed to parse tool call arguments as JSON: x"}}'
  no_match: 'request: {"content": "Failed to parse tool call arguments as JSON"}'

- name: log-template
  severity: problem
  basis: fact
  flags: [template, context-size]
  modes: [request-rejected]
  source: >-
    llama.cpp, common/chat.cpp and common/jinja; vLLM, renderers/hf.py; Ollama, server/routes.go;
    the templates of Qwen, Gemma and Mistral. tests/real/test_doctor.py sees llama.cpp's
  found: The chat template refused a conversation, or failed on it
  meaning: >-
    That line, or one soon after, gives the reason: most often a late system message, or roles in an
    order that it does not allow. If it found no user message, that may have been cut to fit the
    context, so raise its size. Otherwise change what the agent sends, or the template. If the log
    lists no requests, the refusal may be of an earlier doctor's probe.
  patterns:
    - 'Jinja Exception: '
    - Unable to generate parser for this template
    - 'chat template parsing error: '
    - 'got exception: .*While executing \w+ at line'
    - 'jinja2\.exceptions\.\w+Error: '
    - An error occurred in `transformers` while applying chat template
    - ', in (apply_chat_template|encode_messages)$'
    - msg="chat prompt error".*template
    # The templates' own words, which is all that SGLang and some of Ollama's routes pass on.
    - o user query found in messages
    - ystem message must be at the beginning
    - onversation roles must alternate
    - Unexpected message role\.
    - No tool calls but found tool output
    - You have passed a message containing <\|channel\|> tags
  except: raise_exception\((?!.*(Jinja Exception|Error))  # The template's source, if it is printed.
  probed: true
  not_after: [Template application failed, Error executing]  # llama.cpp tries out each template.
  match: 'jinja2.exceptions.TemplateError: System message must be at the beginning.'
  no_match: "{{- raise_exception('System message must be at the beginning.') }}"

- name: log-tool-parser
  severity: problem
  basis: fact
  flags: [tool-parser, stream, spec, template]
  modes: [server-parse-error, call-in-answer, bad-call-stream, bad-call-json, output-swallowed]
  source: >-
    vLLM, tool_parsers; SGLang, function_call and entrypoints/openai/serving_chat.py; llama.cpp,
    common/chat.cpp; Ollama, model/parsers. tests/real/test_doctor.py sees the last two
  found: The server's parser failed on what the model wrote
  meaning: >-
    The agent then gets an error, or a tool call as plain text, or nothing. Either the model wrote a
    broken or unfinished call, or the parser does not fit its format; `qwendiag why` can tell.
  patterns:
    # vLLM
    - Error in extracting tool call from response
    - Error trying to handle streaming tool call
    - Error extracting (\w+ )?tool calls
    - Error in (\w+ )?streaming tool call
    - Error in \w+\.extract_tool_calls
    - Error parsing \S+ (streaming )?tool call output
    - Error when parsing XML elements
    - ', in extract_(tool_calls|reasoning)\w*$'  # A traceback's frame, whoever caught it.
    - Couldn't extract tool call from JSON response
    - Failed to extract (tool call spec|any tool calls)
    - Failed to parse (function calls from model output|tool call details)
    - Regex timeout occurred when matching tool call
    - args parser made no progress
    - Harmony parser ended in a non-terminal state
    - 'HarmonyError: (?i)unexpected'
    # SGLang
    - Error in (\w+ \w+ )?(detect_and_parse|parse_streaming_increment)
    - 'Tool call parsing error: '
    - 'Reasoning parsing error: '
    - 'Failed to parse (JSON part|tool calls): '
    - rror in pythonic tool call parsing
    - Tool call marker present but no complete call
    - Tool block ended with incomplete tool call
    - invalid tool call for \S+ dropped
    # llama.cpp
    - Failed to parse input at pos
    - 'common_chat_peg_parse: unparsed '
    - The model produced output that does not match the expected
    - "Invalid diff:"
    # Ollama
    - tool call parsing failed
    - tool call flush on done failed
    - 'error parsing tool call: '
    - failed to parse (\w+ JSON tool call|olmo3 function calls)
  match: level=WARN source=glm46.go:89 msg="glm-4.6 tool call parsing failed" error=EOF
  no_match: 'Parsed value ''7x'' is not an integer, degenerating to string.'

- name: log-unknown-tool
  severity: warning
  basis: fact
  flags: [spec, tool-parser]
  modes: [bad-call-name]
  source: SGLang, function_call
  found: The parser met a call of a tool that the request did not offer
  meaning: >-
    It may drop such a call, and the agent then sees a turn with none. Compare the name in that line
    with the agent's tools.
  patterns:
    - 'Model attempted to call undefined function: '
    - Tool '.*' is not defined in the tools list
  match: '[2026-03-01 10:00:00] Model attempted to call undefined function: grep'
  no_match: Parsed parameter 'x' is not defined in the tool parameters for tool 'grep'

- name: log-grammar
  severity: warning
  basis: fact
  flags: [spec, async-scheduling]
  source: >-
    vLLM, v1/structured_output and v1/core/sched/scheduler.py, and its report 44006 for the harmless
    case; llama.cpp, src/llama-grammar.cpp
  found: The grammar for a schema or a tool call refused a token
  meaning: >-
    The request may have ended there, with an error or half an answer. With speculation the token
    may be only a draft, which does no harm; if requests do fail, try without it.
  patterns:
    - Failed to advance FSM for request
    - grammar rejected tokens
    - Unexpected empty grammar stack
  match: Failed to advance FSM for request chatcmpl-1 for tokens 271. Please file an issue.
  no_match: 'Received request chatcmpl-1: prompt: ''Failed to advance FSM for request'''

- name: log-stream-error
  severity: warning
  basis: fact
  flags: [stream, tool-parser, spec]
  modes: [stream-cut, server-error]
  source: vLLM, entrypoints/openai/chat_completion/serving.py
  found: An exception ended a streamed reply
  meaning: >-
    The traceback after that line shows where. If the engine lived on, it is most often in the
    parsing of tool calls; try without streaming.
  patterns:
    - Error in chat completion stream generator
  match: 'ERROR [serving.py:1] Error in chat completion stream generator.'
  no_match: 'Received request 1: prompt: ''Error in chat completion stream generator'''

- name: log-truncation
  severity: problem
  basis: fact
  modes: [context-truncated]
  source: the messages of Ollama, SGLang and llama.cpp; tests/real/test_doctor.py sees Ollama's
  found: The server cut a prompt to fit its context
  meaning: >-
    The client is not told, so the model works without part of the task. Raise the context size, or
    have the agent compact its history sooner.
  patterns:
    - msg="truncating input prompt"
    - msg="truncating input messages
    - msg="truncating native chat messages
    - the max context length\. Truncated
    - tokens\)\. Truncating the input
    - tokens on this server\)\. Truncating the input
    - '\| input truncated, n_ctx'
  match: level=WARN source=runner.go:1 msg="truncating input prompt" limit=4096 prompt=5000
  no_match: 'slot update_slots: id  1 | task 40 | stop processing: n_tokens = 120, truncated = 0'

- name: log-context-shift
  severity: warning
  basis: fact
  modes: [context-truncated]
  source: the messages of llama.cpp and Ollama; tests/real/test_doctor.py sees llama.cpp's
  found: The context filled up and the server discarded its older part
  meaning: The model goes on without that text, and may lose the task. Raise the context size.
  patterns:
    - '\| slot context shift, n_keep'
    - msg="context limit hit - shifting"
  match: 'slot update_slots: id  1 | task 40 | slot context shift, n_keep = 0, n_left = 255'
  no_match: 'common_init_result: KV cache shifting is not supported for this context'

- name: log-context-full
  severity: warning
  basis: fact
  modes: [context-overflow, token-limit]
  source: the errors and messages of llama.cpp, vLLM and SGLang
  found: A request did not fit in the context
  meaning: >-
    It was refused or cut, which an agent may show as a plain stop. Raise the context size, or tell
    the agent the real one. If the log lists no requests, this may be an earlier doctor's probe.
  patterns:
    - exceeds the available context size
    - Context size has been exceeded
    - stopped due to running out of context
    - 'stop processing: .*truncated = 1'
    - This model's maximum context length is
    - tokens\)\. Truncating max_new_tokens
    - tokens on this server\)\. Truncating max_new_tokens
    - is longer than the model's context length
  probed: true
  match: 'slot update_slots: id  1 | task 40 | stop processing: n_tokens = 255, truncated = 1'
  no_match: 'slot update_slots: id  1 | task 40 | stop processing: n_tokens = 120, truncated = 0'

- name: log-eos-mid-text
  severity: warning
  basis: suspected
  flags: [thinking, spec, kv-cache]
  modes: [stop-in-thinking]
  source: some builds of llama.cpp add the end of the text to their line about EOS
  found: The model sampled EOS with its text apparently unfinished
  meaning: >-
    No parser or limit ended that reply. If it was still thinking, the agent got an empty turn;
    `qwendiag why` can tell. Try thinking off, or `qwendiag watch --nudge`.
  patterns:
    - '\| stopped by EOS'
  check: tail_is_unfinished
  match: >-
    slot update_slots: id  1 | task 40 | stopped by EOS, tail = "The second file defines the
    handler, and the third one registers it with the router, so"
  no_match: >-
    slot update_slots: id  1 | task 40 | stopped by EOS, tail = "The second file defines the
    handler, and the third one registers it with the router, so it works."

- name: log-eos
  severity: note
  basis: fact
  source: llama.cpp's message
  found: A reply ended on EOS
  meaning: Every healthy reply does, so this alone shows no fault.
  patterns:
    - '\| stopped by EOS'
  match: 'slot update_slots: id  1 | task 40 | stopped by EOS'
  no_match: 'srv  log_server_r: request: {"content": "| stopped by EOS"}'

- name: log-cache-full
  severity: note
  basis: fact
  source: the messages of SGLang and vLLM
  found: The KV cache filled up and running requests were put back in the queue
  meaning: They resume later, so a client sees a pause and loses nothing.
  patterns:
    - KV cache pool is full\. Retract requests
    - is preempted by PreemptionMode
    - 'reqs, Preemptions: '
  match: 'Running: 1 reqs, Waiting: 3 reqs, Preemptions: 2'
  no_match: 'Running: 1 reqs, Waiting: 3 reqs'

- name: log-shape-warning
  severity: note
  basis: fact
  link: https://github.com/vllm-project/vllm/pull/38255
  source: the link
  found: The warning that seq_len < num_heads is harmless
  meaning: >-
    The linear-attention code prints it for any piece of a prompt with fewer tokens than the model
    has heads, and then computes as usual. vLLM has since removed it as a false alarm. If the output
    is garbage, the cause lies elsewhere.
  patterns:
    - 'potential format mismatch: seq_len \(.*\) < num_heads \('
  match: 'UserWarning: potential format mismatch: seq_len (9) < num_heads (48).'
  no_match: >-
    Received request chatcmpl-1: prompt: 'potential format mismatch: seq_len (9) < num_heads (48)'
