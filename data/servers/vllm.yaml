# vLLM. ../server-keys.yaml explains the keys.
title: vLLM
order: 1
port: 8000
owner: vllm
version: {path: /version, key: version}
health_path: /health  # It goes on listing its models after its engine has died.
tokenize: {path: /tokenize, key: prompt}
max_tokens_field: max_tokens
thinking_off: [chat_template_kwargs.enable_thinking=false]
reasoning_in: [reasoning, reasoning_content]  # Which one it reads depends on the release.
ignored_fields: [repeat_penalty, cache_prompt]
cache: {salt_field: cache_salt}

apis:
  responses:
    ignored_fields: [min_p, repeat_penalty, cache_prompt]  # 0.35 has min_p, but 0.27 does not.
    errors_break_streams: true
  messages: {only_fields: [top_k, chat_template_kwargs, cache_salt]}

sampling:
  seeds_once: true
  default_keys: [temperature, top_p, top_k, min_p, repetition_penalty, max_new_tokens]
  late_default_keys: [presence_penalty, frequency_penalty]

live:
  - path: /metrics
    style: metrics
    metrics:
      cache: "vllm:cache_config_info{"
      type_label: cache_dtype
      caching_label: enable_prefix_caching
      always: vllm:num_requests_running
      speculation: "vllm:spec_decode_"
    shows:
      cache settings: [kv_cache, prefix_cache]
      use of speculation: [speculation]
  - path: /v1/chat/completions/render
    style: render
    sampling: sampling_params
    shows:
      sampling defaults (which need --enable-scale-out since 0.30): [temperature, top_p, top_k]

tokens:
  # Hidden reasoning hides its tokens too, and a launch option can turn tokens into numbers.
  ask: {return_token_ids: true, include_reasoning: true, return_tokens_as_token_ids: false}
  ids_key: token_ids
  detokenize: {path: /detokenize, key: prompt}

launch:
  public_variables: [VLLM_]
  programs: [vllm serve, vllm.entrypoints.cli.main serve, vllm.entrypoints.openai.api_server]
  image_words: {rank: 2, any: [vllm]}
  option_words:
    rank: 3
    any: [--speculative-config, --max-model-len, --gpu-memory-util, --enable-auto-tool]
  direct_images: [vllm/vllm-openai]
  code:
    - any: [/vllm-workspace/vllm, /workspace/vllm/]
  options:
    --speculative-config: {also: [-sc]}
    --compilation-config: {also: [-cc]}
    --attention-config: {also: [-ac]}
    --optimization-level: {also: [-O]}
    --decode-context-parallel-size: {also: [-dcp]}
    --tensor-parallel-size: {also: [-tp]}
    --kv-cache-dtype: {default: auto}
    --quantization: {also: [-q]}
    --gpu-memory-utilization: {also: [--device-memory-utilization]}
    --api-key: {variables: [VLLM_API_KEY]}
  switches: [--enforce-eager, --trust-remote-code, --language-model-only, --async-scheduling]
  disable_negates: true
  sizes:
    options: [--max-model-len, --max-num-batched-tokens]
    units: {k: 1000, K: 1024, m: 1000000, M: 1048576}
  list_options: [--served-model-name, --api-key, --lora-modules, --cudagraph-capture-sizes]
  draft_options: [--spec-model, --speculative-model]
  speculation_options: [--speculative-config, --spec-method]
  precision_settings: [--kv-cache-dtype, --dtype, --quantization]
  file_options: [--config, --ssl-certfile, --ssl-keyfile]
  tls_options: [--ssl-certfile]
  yaml_config: true
  on_by_default: [enable-prefix-caching, enable_prefix_caching, enable-chunked-prefill,
                  enable_chunked_prefill, async-scheduling, async_scheduling]

# For gpt-oss, chat does not go through the template that this route uses.
render: {path: /tokenize, key: tokens, may_differ: true}

reasoning_budget:
  fields: [thinking_token_budget]
  causes: The release may be too old, or a proxy may drop the field

drafts:
  metrics:
    path: /metrics
    drafted: vllm:spec_decode_num_draft_tokens_total
    accepted: vllm:spec_decode_num_accepted_tokens_total

settings:
  context: --max-model-len
  kv_cache: --kv-cache-dtype
  template_defaults: --default-chat-template-kwargs
  sampling_defaults: --override-generation-config
  memory_share: --gpu-memory-utilization
  slots: --max-num-seqs

slots: {default: 128}  # At least; on most GPUs it is 256 or 1024.

releases:
  image: vllm/vllm-openai
  newest_tag: latest
  say_if_unknown: true
  tested: "0.35"
  changes:  # From the published source of 0.13 to 0.35.
    schedules-asynchronously: "0.14"
    ignores-backend-variable: "0.15"
    drops-reasoning-content: "0.16"
    reads-reasoning-content-again: "0.22"
    one-qwen-parser: "0.24"
    caches-hybrids-by-default: "0.28"
    reads-false-in-config: "0.28"
    reads-default-penalties: "0.31"
    one-state-cache: "0.33"  # --mamba-cache-mode does nothing, until 0.35 refuses it.
    caches-hybrids-unchunked: "0.35"
  memory_share:
    - {share: 0.92}
    - {share: 0.9, before: "0.20"}
    - share: 1  # On CUDA and ROCm, where it sizes the cache by what it measures.
      since: "0.34"
      unless: [--no-enable-extensible-kv-cache, --kv-cache-memory-bytes, --num-gpu-blocks-override,
               --enable-elastic-ep]
  refused:
    - {since: "0.17", before: "0.33", options: [--disable-log-requests]}
    - {since: "0.17", options: [--logits-processor-pattern]}
    - {since: "0.18", options: [--swap-space, --use-gpu-for-pooling-score]}
    - {since: "0.19", options: [--disable-frontend-multiprocessing]}
    - {since: "0.27", options: [--max-long-partial-prefills, --max-num-partial-prefills]}
    - {since: "0.28", options: [--calculate-kv-scales, --override-attention-dtype]}
    - {since: "0.30", options: [--enable-bf16x3-router-gemm]}
    - {since: "0.31", options: [--enable-mamba-fine-grained-prefix-cache]}
    - {before: "0.33", options: [--disable-prefix-caching], instead: --no-enable-prefix-caching}
    - {before: "0.33", options: [--disable-chunked-prefill], instead: --no-enable-chunked-prefill}
    - {since: "0.35", options: [--mamba-cache-mode, --disable-cascade-attn]}
    - {since: "0.35", options: [--log-config-file], instead: --logging-config.pylogging_config_file}

flags:
  thinking:
    turned_off_by: [--default-chat-template-kwargs, '''{"enable_thinking": false}''']
  spec:
    turned_on_by: [--speculative-config, --speculative-model, --spec-method, --spec-model]
    tuned_by: [--spec-*, --num-speculative-tokens, --ngram-prompt-lookup-*]
    set: --speculative-config
    method: '{"method":"{value}","num_speculative_tokens":3}'
    length: --speculative-config.num_speculative_tokens
    short_length: --spec-tokens
  kv-cache: {set: --kv-cache-dtype, values: {bf16: bfloat16}, follows_dtype: true}
  prefix-cache: {turned_off_by: [--no-enable-prefix-caching]}
  chunked-prefill:
    function: unchunk
    set: --max-num-batched-tokens
    turned_off_by: [--no-enable-chunked-prefill]
  cuda-graphs: {turned_off_by: [--enforce-eager]}
  async-scheduling:
    turned_off_by: [--no-async-scheduling]
    default_since: schedules-asynchronously
    turned_on_by: [--async-scheduling]
  custom-all-reduce:
    turned_off_by: [--disable-custom-all-reduce]
    needs_several: --tensor-parallel-size
  attention:
    set: --attention-backend
    to: TRITON_ATTN
    or: FLASH_ATTN
    config: --attention-config
    variable: VLLM_ATTENTION_BACKEND
  context-size: {capped_by_model: true}
  dtype: {set: --dtype}
  tool-parser: {set: --tool-call-parser, or: qwen3_xml, needs: --enable-auto-tool-choice}
  reasoning-parser: {set: --reasoning-parser}
  template: {reset: --chat-template}
  ctx-checkpoints: {function: state_cache, reset: --mamba-cache-mode}
  memory: {function: lower_share, set: --gpu-memory-utilization}
  moe-backend: {reset: --moe-backend}
  min-p: {default: 0}
  model: {set: --model, positional: true}

log:
  signatures: ['INFO .*\.py:.*\] ', 'WARNING .*\.py:.*\] ', 'ERROR .*\.py:.*\] ',
               '\(APIServer pid=', '\(EngineCore']
  quote_openers: ["Received request ", "Generated response ", "prompt: ", "prompt="]
  phases:
    starting: ['non-default args: ', Initializing a V1 LLM engine, Starting to load model,
               Loading safetensors checkpoint, Model loading took, Dynamo bytecode transform,
               Compiling a graph for, 'torch\.compile t(ook|akes)', Capturing CUDA graphs]
    ready: ['init engine \(profile', Application startup complete]
    serving: [Avg prompt throughput, '"POST /v1/']
  settings:  # The engine's line, which gives what the defaults came to.
    - {line: 'LLM engine \(v([^)]+)\)', version: true, opens: true}
    - {line: 'LLM engine \(v.*?config: model=''([^''-][^'']*)''', args: ["{value}"]}
    - line: 'LLM engine \(v.*?=SpeculativeConfig\(method=''(\w+)'''
      args: [--speculative-config.method, "{value}"]
    - {line: 'LLM engine \(v.*? dtype=torch\.(\w+),', args: [--dtype, "{value}"]}
    - {line: 'LLM engine \(v.*? max_seq_len=(\d+),', args: [--max-model-len, "{value}"]}
    - line: 'LLM engine \(v.*? decode_context_parallel_size=(\d+),'
      args: [--decode-context-parallel-size, "{value}"]
    - {line: 'LLM engine \(v.*? enforce_eager=(True)', args: [--enforce-eager]}
    - {line: 'LLM engine \(v.*? kv_cache_dtype=(\w+),', args: [--kv-cache-dtype, "{value}"]}
    - {line: 'LLM engine \(v.*?reasoning_parser=''(\w+)''', args: [--reasoning-parser, "{value}"]}
    - {line: 'LLM engine \(v.*? enable_prefix_caching=(True)', args: [--enable-prefix-caching]}
    - {line: 'LLM engine \(v.*? enable_prefix_caching=(False)', args: [--no-enable-prefix-caching]}
    - line: 'LLM engine \(v.*?cudagraph_mode.: <CUDAGraphMode\.(\w+):'
      args: [--compilation-config.cudagraph_mode, "{value}"]

sim:
  context_key: max_model_len
  key_guards: /v1
  refuses_lone_stream_options: true
  counts_max_tokens: true
  reasoning_field: reasoning
  null_content: true
  fingerprint: vllm-simulated
  fingerprint_with_usage: true
  stop_field: stop_reason
  stop_field_always: true
  call_prefix: chatcmpl-tool-
  call_digits: 16
  cut_calls_hide_length: true
  python_errors: true
  responses:
    reads_reasoning: [content, summary]
    refuses_encrypted: true
    always_completes: true
  messages:
    count_path: /v1/messages/count_tokens
    overflow_status: 500
    signature: simulated
    ignores_effort: true  # As in 0.27; 0.35 reads `thinking`, and names a stop string.
