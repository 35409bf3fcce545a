# The built-in flags: the changes that `bisect` can try, in the order of `qwendiag list flags`. Each
# flips toward the plainer or more precise setting, or toward the model maker's advice.
#
# A new flag needs an entry here, and its spelling under `flags` in the file of each server that has
# it (servers/NAME.yaml).
#
#   name         public, and never changes
#   change       for people: from → to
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
  takes: switch
  per_request: true
  function: thinking

- name: preserve-thinking
  change: earlier turns' reasoning dropped → replayed, or the reverse
  takes: switch
  per_request: true
  function: preserve_thinking

- name: spec
  change: speculative decoding (MTP, DFlash, draft model, n-gram) → off
  live_key: speculation
  function: spec

- name: kv-cache
  change: quantised → 16 bits
  live_key: kv_cache
  function: kv_cache

- name: prefix-cache
  change: used → bypassed by each request; =launch turns it off at the start
  per_request: true
  live_key: prefix_cache
  function: prefix_cache

- name: chunked-prefill
  change: on → off; =N sets the batch size
  live_key: chunked_prefill_size

- name: cuda-graphs
  change: on → off
  takes: switch
  live_key: cuda_graphs
  function: cuda_graphs

- name: attention
  change: the current kernel → Triton, or flash attention → off
  live_key: attention_backend
  function: attention

- name: dtype
  change: auto or float16 → bfloat16
  live_key: dtype
  to: bfloat16

- name: tool-parser
  change: qwen3_coder → qwen3_xml, or the reverse
  live_key: tool_call_parser
  function: tool_parser
  to: qwen3_coder

- name: reasoning-parser
  change: on → off, or none → qwen3
  live_key: reasoning_parser
  function: reasoning_parser
  to: qwen3

- name: template
  change: a custom chat template → the model's own; =FILE
  live_key: template
  function: template

- name: ctx-checkpoints
  change: on → 0

- name: memory
  change: as now → more headroom
  live_key: mem_fraction_static

- name: moe-backend
  change: a chosen one → the default
  live_key: moe_runner_backend

- name: patches
  change: a container's mounts and commands that patch the server → none
  function: patches

- name: stream
  change: streamed → whole, or the reverse
  takes: switch
  per_request: true
  function: stream

- name: temperature
  change: as now → 1.0
  takes: number
  per_request: true
  function: sampling
  field: temperature
  to: "1"

- name: repetition-penalty
  change: none → 1.1, or any → none
  takes: number
  per_request: true
  function: sampling
  field: repetition_penalty
  to: "1.1"
  neutral: 1

- name: presence-penalty
  change: none → 1.5, or any → none
  takes: number
  per_request: true
  function: sampling
  field: presence_penalty
  to: "1.5"
  neutral: 0

- name: min-p
  change: as now → 0
  takes: number
  per_request: true
  function: sampling
  field: min_p
  to: "0"

- name: max-tokens
  change: as now → twice that, and at least 32768
  takes: tokens
  per_request: true
  function: max_tokens

- name: image
  change: the service's image → =IMAGE
  needs_value: true
  edit: "image:{value}"

- name: model
  change: the model → =NAME, without a draft model
  needs_value: true
  live_key: model_path
  function: model

- name: system
  change: the system prompt → with =TEXT added
  needs_value: true
  per_request: true
  edit: "system:{value}"
