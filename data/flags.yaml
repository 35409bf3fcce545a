# The built-in flags: the changes that `bisect` can try, in the order of `qwendiag list flags`. Each
# flips toward the plainer or more precise setting, or toward the model maker's advice.
#
# A new flag needs an entry here, and its spelling under `flags` in the file of each server that has
# it (servers/NAME.yaml).
#
#   name         public, and never changes
#   change       for people: from → to
#   plain        the same as a thing to do, for someone who has never heard of the setting
#   cost         a sentence on what is lost by that, if anything is known to be
#   last_resort  `fix` tries it after all the others
#   suspect_only a bisect adds it only for a mode that names it: it may hide other failures, or keep
#                the server from starting
#   takes        what must follow NAME=, if not any text: number, tokens or switch (on or off)
#   needs_value  it cannot be tried without one
#   per_request  it needs no restart, on any server that has it
#   live_key     the setting that it changes, where a running server shows that (lib/server/live.h)
#
# These keys say what the flag does. They may stand here, for every server, or in a server's file,
# which wins. A server that ends up with none of them is said to lack the setting.
#
#   set          an option or a variable, which gets the user's value, or else `to`
#   to
#   or           the value in place of `to`, if the option has that one already
#   reset        an option to remove; with a value from the user, it is set instead
#   edit         any change, as --define takes it: "args:--switch", "drop-args:--option", ...
#                {value} stands for the user's value, or else `to`
#   cannot       why it cannot be tried
#   function     for a hard case, the C function that works it out: see lib/flags/*_flags.c.
#                server-keys.yaml lists the further keys that those read
#
# The function `sampling` sets the request's `field` to `to`; or to `neutral`, if it is above that.

- name: thinking
  change: on → off
  plain: turn the model's thinking off
  cost: The model will no longer think before it answers, which usually makes it worse at hard tasks.
  last_resort: true
  takes: switch
  per_request: true
  function: thinking

- name: preserve-thinking
  change: earlier turns' reasoning dropped → replayed, or the reverse
  plain: change whether the thinking of earlier turns is sent back to the model
  takes: switch
  per_request: true
  function: preserve_thinking

- name: spec
  change: speculative decoding (MTP, DFlash, draft model, n-gram) → off
  plain: turn speculative decoding off
  cost: Speculative decoding only adds speed, so replies will come more slowly.
  live_key: speculation
  function: spec

- name: kv-cache
  change: quantised → 16 bits
  plain: keep the KV cache at 16 bits
  cost: >-
    The KV cache is the model's memory of the conversation. At 16 bits it takes more GPU memory, so
    a very long context may no longer fit.
  live_key: kv_cache
  function: kv_cache

- name: prefix-cache
  change: used → bypassed by each request; =launch turns it off at the start
  plain: stop reusing the prefix cache
  cost: Each request's whole prompt will be read again, which is slow in long conversations.
  per_request: true
  live_key: prefix_cache
  function: prefix_cache

- name: chunked-prefill
  change: on → off; =N sets the batch size
  plain: stop reading long prompts in small chunks
  cost: Long prompts will take more GPU memory at once.
  live_key: chunked_prefill_size

- name: cuda-graphs
  change: on → off
  plain: turn CUDA graphs off
  cost: CUDA graphs only add speed, so replies will come more slowly.
  takes: switch
  live_key: cuda_graphs
  function: cuda_graphs

- name: async-scheduling
  change: on → off (SGLang calls it overlap scheduling)
  plain: turn asynchronous scheduling off
  cost: It only adds speed, so replies will come somewhat more slowly.
  live_key: async_scheduling
  function: turn_off

- name: custom-all-reduce
  change: the server's own kernel between GPUs → NCCL
  plain: turn the custom all-reduce off
  cost: The GPUs will exchange their results more slowly.
  live_key: custom_all_reduce
  function: turn_off

- name: split-mode
  change: a model split by rows or tensors → by layers
  plain: split the model among the GPUs by layers
  cost: The GPUs will take turns, so replies may come more slowly.
  function: split_mode

- name: context-size
  change: as now → twice that, and at least 32768
  plain: give the server a larger context
  cost: It takes more GPU memory.
  suspect_only: true
  takes: tokens
  live_key: context_size
  function: context_size

- name: parallel
  change: several slots → 1
  plain: have the server answer one request at a time
  cost: Other requests will wait meanwhile.
  takes: number
  function: parallel

- name: attention
  change: the current kernel → Triton, or flash attention → off
  plain: use another attention kernel
  live_key: attention_backend
  function: attention

- name: dtype
  change: auto or float16 → bfloat16
  plain: compute in bfloat16
  live_key: dtype
  to: bfloat16

- name: tool-parser
  change: qwen3_coder → qwen3_xml, or the reverse
  plain: use another parser for tool calls
  live_key: tool_call_parser
  function: tool_parser
  to: qwen3_coder

- name: reasoning-parser
  change: on → off, or none → qwen3
  plain: change the parser that parts thinking from the answer
  suspect_only: true
  live_key: reasoning_parser
  function: reasoning_parser
  to: qwen3

- name: template
  change: a custom chat template → the model's own; =FILE
  plain: use the model's own chat template
  live_key: template
  function: template

- name: ctx-checkpoints
  change: on → 0
  plain: turn context checkpoints off
  cost: More of each prompt will be read again, which is slow in long conversations.

- name: memory
  change: as now → more headroom
  plain: leave more GPU memory free
  cost: Less memory is left for the context.
  live_key: mem_fraction_static

- name: moe-backend
  change: a chosen one → the default
  plain: use the default kernels for the model's experts
  live_key: moe_runner_backend

- name: patches
  change: a container's mounts and commands that patch the server → none
  plain: run the server without your patches
  cost: Whatever those patches were added for may come back.
  function: patches

- name: stream
  change: streamed → whole, or the reverse
  plain: change whether replies are streamed
  takes: switch
  per_request: true
  function: stream

- name: api
  change: the route → chat completions; =responses, messages or ollama
  plain: have the agent use chat completions
  per_request: true
  to: chat
  edit: "api:{value}"

- name: temperature
  change: as now → 1.0
  plain: change the temperature
  takes: number
  per_request: true
  function: sampling
  field: temperature
  to: "1"

- name: repetition-penalty
  change: none → 1.1, or any → none
  plain: change the repetition penalty
  takes: number
  per_request: true
  function: sampling
  field: repetition_penalty
  to: "1.1"
  neutral: 1

- name: presence-penalty
  change: none → 1.5, or any → none
  plain: change the presence penalty
  takes: number
  per_request: true
  function: sampling
  field: presence_penalty
  to: "1.5"
  neutral: 0

- name: min-p
  change: as now → 0
  plain: turn min-p sampling off
  takes: number
  per_request: true
  function: sampling
  field: min_p
  to: "0"

- name: dry
  change: the DRY sampler on → off; =N sets its multiplier
  plain: turn the DRY sampler off
  cost: DRY works against loops, which may come back.
  takes: number
  per_request: true
  field: dry_multiplier
  to: "0"

- name: max-tokens
  change: as now → twice that, and at least 32768
  plain: allow longer replies
  takes: tokens
  per_request: true
  function: max_tokens

- name: image
  change: the service's image → =IMAGE
  plain: use another image of the server
  needs_value: true
  edit: "image:{value}"

- name: model
  change: the model → =NAME, without a draft model
  plain: use another model
  needs_value: true
  live_key: model_path
  function: model

- name: system
  change: the system prompt → with =TEXT added
  plain: add to the system prompt
  needs_value: true
  per_request: true
  edit: "system:{value}"
