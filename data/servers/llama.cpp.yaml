# llama.cpp's llama-server. ../server-keys.yaml explains the keys.
title: llama.cpp
order: 3
port: 8080
owner: llamacpp
version:
  path: /props
  key: build_info
  context: default_generation_settings.n_ctx
  slots: total_slots
  sampling: default_generation_settings.params
tokenize: {path: /tokenize, key: content}
max_tokens_field: max_tokens
thinking_off: [chat_template_kwargs.enable_thinking=false]
reasoning_in: [reasoning_content]
ignored_fields: [repetition_penalty, cache_salt]
renamed_fields: {repetition_penalty: repeat_penalty}
cache: {switch_field: cache_prompt}

apis:
  # For responses it copies the body, so every field of chat gets through; it has no text.format.
  responses: {ignored_fields: [response_format, repetition_penalty, cache_salt]}
  messages:
    only_fields: [top_k, chat_template_kwargs]
    ignored_fields: [response_format, repetition_penalty, cache_salt]
    ignored_choices: [function, none]

sampling:
  temperature_last: true
  options:
    temperature: --temp
    repetition_penalty: --repeat-penalty
    presence_penalty: --presence-penalty
    min_p: --min-p
    dry_multiplier: --dry-multiplier

live:
  - path: /props
    style: json
    sampling: default_generation_settings.params
    copy: {template: chat_template, model_path: model_path}
    shows:
      sampling defaults: [temperature]
  - path: /slots  # /props says "none" even while it speculates.
    style: json
    copy: {speculation: 0.speculative}
    shows:
      use of speculation: [speculation]

tokens:
  ask: {verbose: true}
  detokenize: {path: /detokenize, key: content}
  drafts_lack_choices: true
  joins_characters: true
  hides_stop_string: true

launch:
  host: 127.0.0.1
  public_variables: [LLAMA_, GGML_]
  programs: [llama-server, llama-server.exe]
  image_words: {rank: 3, any: [llama.cpp, llama-cpp, llamacpp]}
  option_words: {rank: 1, any: [.gguf, " -ctk ", " -ngl ", --spec-type, --cache-type-]}
  direct_images: ["/llama.cpp:"]
  code:
    - {under: /app/, any: [llama-server, .so]}
  options:
    --model: {also: [-m], variables: [LLAMA_ARG_MODEL]}
    --hf-repo: {also: [-hf, -hfr], variables: [LLAMA_ARG_HF_REPO]}
    --hf-file: {also: [-hff], variables: [LLAMA_ARG_HF_FILE]}
    --hf-token: {also: [-hft]}
    --host: {variables: [LLAMA_ARG_HOST]}
    --port: {variables: [LLAMA_ARG_PORT]}
    --ssl-cert-file: {variables: [LLAMA_ARG_SSL_CERT_FILE]}
    --api-key: {variables: [LLAMA_API_KEY]}
    --ctx-size: {also: [-c], variables: [LLAMA_ARG_CTX_SIZE]}
    --parallel: {also: [-np], variables: [LLAMA_ARG_N_PARALLEL]}
    --n-predict: {also: [-n, --predict], variables: [LLAMA_ARG_N_PREDICT]}
    --n-gpu-layers: {also: [-ngl, --gpu-layers], variables: [LLAMA_ARG_N_GPU_LAYERS]}
    --split-mode: {also: [-sm], variables: [LLAMA_ARG_SPLIT_MODE]}
    --batch-size: {also: [-b], variables: [LLAMA_ARG_BATCH]}
    --ubatch-size: {also: [-ub], variables: [LLAMA_ARG_UBATCH]}
    --cache-type-k: {also: [-ctk], variables: [LLAMA_ARG_CACHE_TYPE_K], default: f16}
    --cache-type-v: {also: [-ctv], variables: [LLAMA_ARG_CACHE_TYPE_V], default: f16}
    --cache-ram: {also: [-cram], variables: [LLAMA_ARG_CACHE_RAM]}
    --cache-prompt: {variables: [LLAMA_ARG_CACHE_PROMPT]}
    --no-cache-prompt: {variables: [LLAMA_ARG_NO_CACHE_PROMPT]}
    --kv-unified: {also: [-kvu], variables: [LLAMA_ARG_KV_UNIFIED]}
    --no-kv-unified: {also: [-no-kvu], variables: [LLAMA_ARG_NO_KV_UNIFIED]}
    --context-shift: {variables: [LLAMA_ARG_CONTEXT_SHIFT]}
    --no-context-shift: {variables: [LLAMA_ARG_NO_CONTEXT_SHIFT]}
    --jinja: {variables: [LLAMA_ARG_JINJA]}
    --no-jinja: {variables: [LLAMA_ARG_NO_JINJA]}
    --skip-chat-parsing: {variables: [LLAMA_ARG_SKIP_CHAT_PARSING]}
    --no-skip-chat-parsing: {variables: [LLAMA_ARG_NO_SKIP_CHAT_PARSING]}
    --reasoning-preserve: {variables: [LLAMA_ARG_REASONING_PRESERVE]}
    --no-reasoning-preserve: {variables: [LLAMA_ARG_NO_REASONING_PRESERVE]}
    --flash-attn: {also: [-fa], variables: [LLAMA_ARG_FLASH_ATTN]}
    --ctx-checkpoints: {also: [-ctxcp, --swa-checkpoints], variables: [LLAMA_ARG_CTX_CHECKPOINTS]}
    --reasoning: {also: [-rea], variables: [LLAMA_ARG_REASONING]}
    --reasoning-budget: {variables: [LLAMA_ARG_THINK_BUDGET]}
    --reasoning-format: {variables: [LLAMA_ARG_THINK]}
    --chat-template: {variables: [LLAMA_ARG_CHAT_TEMPLATE]}
    --mmproj: {also: [-mm], variables: [LLAMA_ARG_MMPROJ]}
    --models-dir: {variables: [LLAMA_ARG_MODELS_DIR]}
    --models-preset: {variables: [LLAMA_ARG_MODELS_PRESET]}
    --ssl-key-file: {variables: [LLAMA_ARG_SSL_KEY_FILE]}
    --chat-template-file: {variables: [LLAMA_ARG_CHAT_TEMPLATE_FILE]}
    --chat-template-kwargs:
      variables: [LLAMA_ARG_CHAT_TEMPLATE_KWARGS, LLAMA_CHAT_TEMPLATE_KWARGS]
    --temp: {also: [--temperature]}
    --seed: {also: [-s]}
    --spec-type: {variables: [LLAMA_ARG_SPEC_TYPE]}
    --spec-draft-model:
      also: [-md, --model-draft]
      variables: [LLAMA_ARG_SPEC_DRAFT_MODEL, LLAMA_ARG_MODEL_DRAFT]
    --spec-draft-hf:
      also: [-hfd, -hfrd, --hf-repo-draft]
      variables: [LLAMA_ARG_SPEC_DRAFT_HF_REPO, LLAMA_ARG_HFD_REPO]
    --spec-draft-ngl:
      also: [-ngld, --gpu-layers-draft, --n-gpu-layers-draft]
      variables: [LLAMA_ARG_N_GPU_LAYERS_DRAFT]
    --spec-draft-n-max:
      also: [--draft-max, --draft, --draft-n]
      variables: [LLAMA_ARG_SPEC_DRAFT_N_MAX, LLAMA_ARG_DRAFT_MAX]
    --spec-draft-n-min:
      also: [--draft-min, --draft-n-min]
      variables: [LLAMA_ARG_SPEC_DRAFT_N_MIN, LLAMA_ARG_DRAFT_MIN]
    --spec-draft-p-min: {also: [--draft-p-min], variables: [LLAMA_ARG_SPEC_DRAFT_P_MIN]}
  switches: [--jinja, --cache-prompt, --spec-default, --kv-unified, --context-shift,
             --skip-chat-parsing, --reasoning-preserve]
  on_words: ["on", enabled, "true", "1"]
  off_words: ["off", disabled, "false", "0"]
  takes_words: [--flash-attn, --reasoning, --jinja, --cache-prompt, --kv-unified, --context-shift,
                --skip-chat-parsing]
  sizes:
    options: [--ctx-size, --n-predict, --batch-size, --ubatch-size, --cache-ram, --reasoning-budget]
    drops_units: true
    context_step: 256
  model_options: [--model, --hf-repo]
  draft_options: [--spec-draft-model, --spec-draft-hf]
  speculation_options: [--spec-default]
  precision_settings: [--cache-type-k, --cache-type-v]
  file_options: [--model, --mmproj, --spec-draft-model, --chat-template-file, --api-key-file,
                 --models-preset, --models-dir, --grammar-file, --ssl-cert-file, --ssl-key-file]
  tls_options: [--ssl-cert-file]
  refuses_equals: true
  variables_are_options: true
  cache_may_overflow: true

render: {path: /apply-template, key: prompt}
ignored_choices: [function]

reasoning_budget:
  fields: [thinking_budget_tokens, reasoning_budget_tokens]
  causes: The build may be too old, --reasoning-budget may override it, or the template's tags for
    thinking may not be recognised

drafts:
  reply: {drafted: timings.draft_n, accepted: timings.draft_n_accepted}
  method: {path: /slots, in_each: params, key: speculative.types, models: [draft, mtp, eagle]}

settings:
  context: --ctx-size
  key_cache: --cache-type-k
  value_cache: --cache-type-v
  template_defaults: --chat-template-kwargs
  slots: --parallel
  shared_context: --kv-unified

# The builds are from Erimaki Kobo's history of common/arg.cpp (CC BY 4.0),
# https://erimaki-kobo.github.io/en/llama-cpp-removed-args-lookup/, but for b6325, which is from
# users' notes. tests/real/test_llama_flags.py holds each refusal to the tested build.
releases:
  image: ggml-org/llama.cpp
  are_builds: true
  tested: b9222
  changes:
    renames-draft-variables: b8955
    renames-template-variable: b9360
  refused:
    - {options: [--ctx-cache], instead: --cache-ram or --ctx-checkpoints}
    - {since: b6325, options: [--flash-attn, -fa], bare: true, instead: --flash-attn on}
    - {since: b7981, options: [--spec-ngram-check-rate]}
    - {since: b8555, options: [--verbose-prompt]}
    - {since: b8852, options: [--clear-idle], instead: --cache-idle-slots}
    - {since: b8852, options: [--no-clear-idle], instead: --no-cache-idle-slots}
    - since: b8955
      options: [--draft-max, --draft, --draft-n, LLAMA_ARG_DRAFT_MAX]
      instead: --spec-draft-n-max
    - since: b8955
      options: [--draft-min, --draft-n-min, LLAMA_ARG_DRAFT_MIN]
      instead: --spec-draft-n-min
    - since: b8955
      options: [--spec-ngram-size-n, --spec-ngram-size-m, --spec-ngram-min-hits]
      instead: the method's own option, such as --spec-ngram-simple-size-n
    - since: b9109
      options: [-cd, --ctx-size-draft, --spec-draft-ctx-size, --spec-replace, --spec-draft-replace]
    - {since: b9310, options: [--checkpoint-every-n-tokens, -cpent]}
    - {since: b10700, options: [--tensor-read-lazy], instead: --lazy-mode}
    - since: b10875
      options: [--mmap, --no-mmap, --mlock, --direct-io, --no-direct-io, -dio, -ndio]
      instead: --load-mode
    - {since: b12347, options: [--defrag-thold, -dt]}

flags:
  thinking: {turned_off_by: [--reasoning, "off"]}
  spec:
    turned_on_by: [--spec-type, --spec-draft-model, --spec-draft-hf, --spec-default]
    tuned_by: [--spec-*]
    set: --spec-type
    length: --spec-draft-n-max
  kv-cache: {function: kv_cache_halves, to: f16}
  prefix-cache: {turned_off_by: [--no-cache-prompt]}
  chunked-prefill: {function: physical_batch, set: --ubatch-size, to: "2048", limit: --batch-size}
  cuda-graphs: {variable: GGML_CUDA_DISABLE_GRAPHS}
  split-mode: {set: --split-mode, to: layer}
  attention: {set: --flash-attn, to: "off"}
  dry: {function: sampling, default: 0}
  reasoning-parser: {function: reasoning_format}
  template: {reset: --chat-template-file, replaces: --chat-template}
  ctx-checkpoints: {set: --ctx-checkpoints, to: "0"}
  memory: {set: --cache-ram, to: "0"}
  model: {set: --model, repository: --hf-repo}

log:
  signatures: [llama_model_load, "llama_context: ", "llama_server: ", "srv  .*: ", "slot .*: id "]
  quote_openers: ['tail = "', "request: {", "response: {", "to_send: ", "streamed chunk: ",
                  "Parsed message: ", Parsing PEG input, Parsing input, "next token: ", " at pos ",
                  "-native output: ", "-only output: ", " diff: '"]
  arguments_after: ["spawning server instance with args:"]  # A router's.
  argument: [' load:   (.*\S)']
  settings:  # Most need more than the default verbosity in recent builds.
    - {line: 'load_model: loading model ''(.+)''', args: [--model, "{value}"], opens: true}
    - {line: 'new slot, n_ctx = (\d+)', args: [--ctx-size, "{value}"]}
    - {line: 'n_ctx_slot = (\d+), kv_unified', args: [--ctx-size, "{value}"]}
    - {line: 'llama_kv_cache.*?, K \((\w+)\):', args: [--cache-type-k, "{value}"]}
    - {line: 'llama_kv_cache.*?, V \((\w+)\):', args: [--cache-type-v, "{value}"]}
    - {line: 'adding speculative implementation ''([\w-]+)''', args: [--spec-type, "{value}"]}
    - {line: 'chat template, thinking = (0)', args: [--reasoning, "off"]}
    - line: 'Using metadata override \( *int\) ''([\w.]+)'''
      args: [--override-kv, "{value}"]

sim:
  context_key: meta.n_ctx
  health_body: '{"status":"ok"}'
  takes_any_model: true
  overflow_type: exceed_context_size_error
  reasoning_field: reasoning_content
  opens_with_null: true
  keeps_alive: true
  fingerprint: simulated
  stop_field: __verbose.stopping_word
  stop_field_in_body: true
  call_digits: 32
  errors_lack_param: true
  no_done_after_error: true
  takes_x_api_key: true
  caches_prompts: true
  ends_parts_last: true
  responses:
    reads_reasoning: [content]
    needs_content: true
    hides_cap: true
    ignores_effort: true
    terse: true
    chat_errors: true
  messages:
    count_path: /v1/messages/count_tokens
    ignores_effort: true
    signature: ""
    stop_string_reason: end_turn
    counts_prompt_once: true
    chat_errors: true
