# Doctor's rules for a server's log. A line counts for the first rule that it matches, so causes come
# before their effects. A new phrase needs only its pattern here. A new rule also needs its name in
# man/qwendiag-doctor.1; tests/unit/test_data.c runs its examples.
#
#   name, severity, basis, flags, link, source
#             as in launch-rules.yaml
#   found     the finding's first words, which the place and the number of lines follow
#   meaning   whole sentences: why it matters, and what to do
#   patterns  a line must match one; see below
#   except    a pattern that the line must not match
#   check     for a hard case, a function of lib/doctor/log_rules.c that must agree too
#   excuses   a rule whose lines do not count if they come just before one of this rule's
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

- name: log-engine-death
  severity: problem
  basis: fact
  flags: [spec, cuda-graphs, attention, memory]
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
    - atchdog timeout \(self\..*soft=False\)
    - Watchdog timeout \(self\.
    - 'CUDA error: an illegal'
    - 'CUDA error: device-side assert'
    - ': GGML_ASSERT\(.*\) failed'
    - '\.cu:.*: CUDA error'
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
  match: Scheduler watchdog timeout (self.watchdog_timeout=300, self.soft=False)
  no_match: Scheduler watchdog timeout (self.watchdog_timeout=30, self.soft=True)

- name: log-truncation
  severity: problem
  basis: fact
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
  source: the errors and messages of llama.cpp, vLLM and SGLang
  found: A request did not fit in the context
  meaning: >-
    It was refused or cut, which an agent may show as a plain stop. Raise the context size, or tell
    the agent the real one.
  patterns:
    - exceeds the available context size
    - Context size has been exceeded
    - stopped due to running out of context
    - 'stop processing: .*truncated = 1'
    - This model's maximum context length is
    - tokens\)\. Truncating max_new_tokens
    - tokens on this server\)\. Truncating max_new_tokens
    - is longer than the model's context length
  match: 'slot update_slots: id  1 | task 40 | stop processing: n_tokens = 255, truncated = 1'
  no_match: 'slot update_slots: id  1 | task 40 | stop processing: n_tokens = 120, truncated = 0'

- name: log-eos-mid-text
  severity: warning
  basis: suspected
  flags: [thinking, spec, kv-cache]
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
