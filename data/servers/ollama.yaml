# Ollama. ../server-keys.yaml explains the keys.
title: Ollama
order: 4
port: 11434
version: {path: /api/version, key: version}
on_demand: {load_path: /api/generate, loaded_path: /api/ps}
max_tokens_field: max_tokens
thinking_off: [reasoning_effort=none]
reasoning_in: [reasoning]
ignored_fields: [top_k, min_p, repetition_penalty, repeat_penalty, chat_template_kwargs,
                 max_completion_tokens, ignore_eos, tool_choice, cache_prompt, cache_salt]
truncates_prompts: true
errors_look_like_cuts: true

apis:
  responses:
    only_fields: []
    reasoning_in: [summary, encrypted_content]
  messages:
    only_fields: [top_k]
    ignored_fields: [tool_choice, response_format]
    sampling: {fixed: null}
  ollama:
    only_fields: [logprobs, top_logprobs]
    ignored_fields: null
    sampling:
      fixed: null
      unsure: {fields: [presence_penalty, frequency_penalty, repetition_penalty, repeat_penalty]}
    flags: {repetition-penalty: null}

sampling:
  temperature_last: true
  only_openai_fields: true
  fixed: {temperature: 1, top_p: 1}
  unsure:
    fields: [presence_penalty, frequency_penalty]
    until: runs-llama-server
    why: before 0.30, Ollama applies no penalty on its own engine, which runs Qwen3.5 and others

live:
  - path: /api/show
    style: modelfile
    shows:
      penalties: [presence_penalty, repetition_penalty]

tokens: {counts_unseen_eos: true}

launch:
  host: 127.0.0.1
  public_variables: [OLLAMA_]
  programs: [ollama serve]
  image_words: {rank: 4, any: [ollama]}
  direct_images: [ollama/ollama]
  precision_settings: [OLLAMA_KV_CACHE_TYPE]
  variables_are_options: true
  needs_no_model: true
  sizes: {options: [OLLAMA_CONTEXT_LENGTH]}

render:
  path: /v1/chat/completions
  ask: {_debug_render_only: true}
  key: _debug_info.rendered_template

settings:
  address: OLLAMA_HOST
  context: OLLAMA_CONTEXT_LENGTH
  kv_cache: OLLAMA_KV_CACHE_TYPE
  value_cache: OLLAMA_KV_CACHE_TYPE
  slots: OLLAMA_NUM_PARALLEL

slots:
  default: 1  # Older releases chose by the free memory, and had at least this.
  # Its log then says "model architecture does not currently support parallel requests".
  serial_families: [mllama, qwen3vl, qwen3vlmoe, qwen35, qwen35moe, qwen3next, lfm2, lfm2moe,
                    nemotron_h, nemotron_h_moe]

releases:
  image: ollama/ollama
  newest_tag: latest
  changes:
    drops-penalties: "0.18"
    runs-llama-server: "0.30"

flags:
  preserve-thinking: {missing: true}
  spec:
    cannot: Ollama sets it in a Modelfile; make a second model, and flip with model=NAME
  context-size: {default: 4096}
  kv-cache: {set: OLLAMA_KV_CACHE_TYPE, to: f16}
  cuda-graphs: {variable: GGML_CUDA_DISABLE_GRAPHS}
  attention: {variable: OLLAMA_FLASH_ATTENTION}
  memory: {set: OLLAMA_GPU_OVERHEAD, to: "2147483648"}
  repetition-penalty:
    cannot: >-
      Ollama takes it only from a Modelfile, and before 0.30 not for Qwen3.5; make a second model,
      and flip with model=NAME

log:
  signatures: ['level=.* source=.*\.go:']
  quote_openers: [" string=", " content=", " text=", " events=", "raw='"]
  includes_others: true
  settings:
    - {line: 'msg="server config" (env)=', opens: true}
    - line: 'msg="server config".* OLLAMA_CONTEXT_LENGTH:([1-9]\d*) '
      variable: OLLAMA_CONTEXT_LENGTH
    - line: 'msg="server config".* OLLAMA_KV_CACHE_TYPE:(\w+) '
      variable: OLLAMA_KV_CACHE_TYPE
    - {line: 'msg="server config".* OLLAMA_NUM_PARALLEL:([1-9]\d*) ', variable: OLLAMA_NUM_PARALLEL}
    - {line: 'msg="Listening on .*\(version ([\w.-]+)\)', version: true}
    - {line: 'msg="starting llama-server" (cmd)='}  # An excerpt, which is Ollama's all the same.
  gaps:
    - if: 'level=INFO source=.*\.go:'
      unless: level=DEBUG source=
      what: dropped messages
      why: Ollama logs them only with OLLAMA_DEBUG=1

sim:
  owner: library
  implied_tag: ":latest"
  unknown_model: model '{model}' not found
  reasoning_field: reasoning
  role_in_every_delta: true
  fingerprint: fp_ollama
  call_prefix: call_
  call_digits: 8
  whole_calls: true
  indexes_whole_calls: true
  drops_cut_calls: true
  most_repeats: 31
  null_error_code: true
  responses:
    writes_reasoning: [summary, encrypted_content]
    reads_reasoning: [encrypted_content]
    ignores_previous: true
    hides_cap: true
  messages: {guesses_prompt: true}
  ollama: {}
