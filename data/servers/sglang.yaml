# SGLang. ../server-keys.yaml explains the keys.
title: SGLang
order: 2
port: 30000
owner: sglang
version:
  path: /server_info
  old_path: /get_server_info
  key: version
  # It takes its other sampling defaults from the model's files, and does not show them.
  fixed_seed: {if: enable_deterministic_inference, seed: 42}
tokenize: {path: /tokenize, key: prompt}
max_tokens_field: max_tokens
thinking_off: chat_template_kwargs.enable_thinking=false
reasoning_in: [reasoning_content]
ignored_fields: [repeat_penalty, cache_prompt]
cache: {salt_field: cache_salt}

sampling: {seeds_once: true}

live:
  - path: /server_info
    old_path: /get_server_info
    style: arguments
    on_if_set: {speculation: speculative_algorithm}
    off_if:
      prefix_cache: [disable_radix_cache]
      cuda_graphs: [disable_cuda_graph, disable_decode_cuda_graph]
    copy: {kv_cache: kv_cache_dtype}
    shows:
      arguments: [model_path, tool_call_parser, speculation]

tokens:
  ask: {return_token_ids: true}
  ids_key: response_token_ids
  detokenize: {path: /detokenize, key: text}
  after_temperature: true

launch:
  public_variables: [SGLANG_, SGL_]
  programs: [sglang serve, sglang.launch_server]
  image_words: {rank: 1, any: [sglang]}
  option_words: {rank: 2, any: [--model-path, --mem-fraction-static, --speculative-algo]}
  code:
    - any: [/sgl-workspace/sglang]
  options:
    --model-path: {also: [--model]}
    --tensor-parallel-size: {also: [--tp-size, --tp]}
    --speculative-algorithm: {also: [--speculative-algo]}
    --speculative-draft-model-path: {also: [--speculative-draft-model]}
  list_options: [--cuda-graph-bs]
  draft_options: [--speculative-draft-model-path]
  speculation_options: [--speculative-algorithm]
  yaml_config: true

settings:
  context: --context-length
  kv_cache: --kv-cache-dtype
  template_defaults: --default-chat-template-kwargs
  memory_share: --mem-fraction-static
  prefill_batch: --chunked-prefill-size

releases:
  image: lmsysorg/sglang
  changes:
    one-graph-switch: "0.4"
    two-graph-switches: "0.5.14"  # 1.0 refuses the old switch.

flags:
  thinking:
    turned_off_by: [--default-chat-template-kwargs, '''{"enable_thinking": false}''']
  spec:
    turned_on_by: [--speculative-algorithm]
    tuned_by: [--speculative-*]
    set: --speculative-algorithm
    length: --speculative-num-draft-tokens
    chains: [NEXTN, EAGLE, EAGLE3, STANDALONE]
  kv-cache: {set: --kv-cache-dtype, values: {fp8: fp8_e4m3}}
  prefix-cache: {turned_off_by: [--disable-radix-cache]}
  chunked-prefill: {set: --chunked-prefill-size, to: "-1"}
  cuda-graphs:
    turned_off_by: [--disable-decode-cuda-graph, --disable-prefill-cuda-graph]
    formerly_off_by: [--disable-cuda-graph]
  attention: {set: --attention-backend, to: triton, or: flashinfer}
  dtype: {set: --dtype}
  tool-parser: {set: --tool-call-parser}
  reasoning-parser: {set: --reasoning-parser}
  template: {reset: --chat-template}
  ctx-checkpoints: {reset: --mamba-radix-cache-strategy}
  memory: {function: lower_share, set: --mem-fraction-static}
  moe-backend: {reset: --moe-runner-backend}
  min-p: {default: 0}
  model: {set: --model-path}

log:
  signatures: ['server_args=ServerArgs\(', '\] Prefill batch', '\] Decode batch']
  quote_openers: [" obj="]

sim:
  context_key: max_model_len
  counts_max_tokens: true
  reasoning_field: reasoning_content
  counts_reasoning_tokens: true
  stop_field: matched_stop
  stop_field_names_eos: true
  stop_field_always: true
  call_prefix: call_
  call_digits: 24
  indexes_whole_calls: true
  nulls_in_call_deltas: true
  python_errors: true
  flat_refusals: true
