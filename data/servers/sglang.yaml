# SGLang. ../server-keys.yaml explains the keys.
title: SGLang
order: 2
port: 30000
owner: sglang
version:
  path: /server_info
  old_path: /get_server_info
  key: version
  slots: internal_states.0.effective_max_running_requests_per_dp
  # It takes its other sampling defaults from the model's files, and does not show them.
  fixed_seed: {if: enable_deterministic_inference, seed: 42}
tokenize: {path: /tokenize, key: prompt}
max_tokens_field: max_tokens
thinking_off: [chat_template_kwargs.enable_thinking=false]
reasoning_in: [reasoning_content]
ignored_fields: [repeat_penalty, cache_prompt]
cache: {salt_field: cache_salt}

sampling: {seeds_once: true}

apis:
  responses: {ignored_fields: [seed, repeat_penalty, cache_prompt], least_cap: 3}
  messages:
    thinking_off: [reasoning_effort=none]
    ignored_fields: [response_format, repeat_penalty, cache_prompt]
    only_fields: [top_k]  # 1.0 has cache_salt too, but 0.5.18 does not.
  ollama:
    only_fields: []
    ignored_fields: [tools, reasoning_effort]

live:
  - path: /server_info
    old_path: /get_server_info
    style: arguments
    on_if_set: {speculation: speculative_algorithm}
    off_if:
      prefix_cache: [disable_radix_cache]
      cuda_graphs: [disable_cuda_graph, disable_decode_cuda_graph]
      async_scheduling: [disable_overlap_schedule]
      custom_all_reduce: [disable_custom_all_reduce]
    copy: {kv_cache: kv_cache_dtype}
    shows:
      arguments: [model_path, tool_call_parser, speculation]

tokens:
  ask: {return_token_ids: true}
  ids_key: response_token_ids
  detokenize: {path: /detokenize, key: text}
  after_temperature: true

launch:
  host: 127.0.0.1
  public_variables: [SGLANG_, SGL_]
  programs: [sglang serve, sglang.launch_server]
  image_words: {rank: 1, any: [sglang]}
  option_words: {rank: 2, any: [--model-path, --mem-fraction-static, --speculative-algo]}
  code:
    - any: [/sgl-workspace/sglang]
  options:
    --kv-cache-dtype: {default: auto}
    --model-path: {also: [--model]}
    --tensor-parallel-size: {also: [--tp-size, --tp]}
    --speculative-algorithm: {also: [--speculative-algo]}
    --speculative-draft-model-path: {also: [--speculative-draft-model]}
    --mamba-radix-cache-strategy: {also: [--mamba-scheduler-strategy]}
  sizes:
    options: [--context-length]
    units: {k: 1000, Ki: 1024, M: 1000000, Mi: 1048576}
  list_options: [--cuda-graph-bs]
  draft_options: [--speculative-draft-model-path]
  speculation_options: [--speculative-algorithm]
  yaml_config: true

render: {path: /tokenize, key: tokens}

reasoning_budget:
  fields: [custom_params.thinking_budget]
  needs: SGLang applies it only with --enable-strict-thinking

drafts:
  mean_length: {path: /server_info, key: internal_states.0.avg_spec_accept_length}
  method: {path: /server_info, key: speculative_algorithm, models: [EAGLE, NEXTN, STANDALONE, DFLASH]}

settings:
  context: --context-length
  kv_cache: --kv-cache-dtype
  template_defaults: --default-chat-template-kwargs
  memory_share: --mem-fraction-static
  slots: --max-running-requests

releases:
  image: lmsysorg/sglang
  newest_tag: latest
  tested: "1.0.1"
  changes:
    one-graph-switch: "0.4"
    two-graph-switches: "0.5.14"
  refused:  # From the published source of 0.5.9 to 1.0.1.
    - since: "0.5.10"
      options: [--disable-hicache-numa-detect, --disaggregation-decode-dp,
                --disaggregation-decode-tp, --disaggregation-prefill-pp, --mm-max-concurrent-calls,
                --mm-per-request-timeout, --speculative-ngram-branch-length,
                --speculative-ngram-max-match-window-size,
                --speculative-ngram-min-match-window-size]
    - {since: "0.5.11", options: [--enable-double-sparsity, --multi-item-scoring-delimiter]}
    - {since: "0.5.13", options: [--enable-nan-detection, --record-nolora-graph]}
    - since: "0.5.14"
      options: [--debug-tensor-dump-inject, --enable-piecewise-cuda-graph, --hybrid-kvcache-ratio]
    - {since: "0.5.16", options: [--enable-deepep-waterfill, --optimistic-prefill-retries]}
    - {since: "0.5.18", options: [--torchao-config]}
    - {since: "0.5.20", options: [--cuda-graph-bs], instead: --cuda-graph-bs-decode}
    - {since: "0.5.20", options: [--cuda-graph-max-bs], instead: --cuda-graph-max-bs-decode}
    - since: "0.5.20"
      options: [--mamba-scheduler-strategy]
      instead: --mamba-radix-cache-strategy
    - {since: "0.5.20", options: [--stream-output], instead: --incremental-streaming-output}
    - {since: "0.5.20", options: [--nsa-decode-backend], instead: --dsa-decode-backend}
    - {since: "0.5.20", options: [--nsa-prefill-backend], instead: --dsa-prefill-backend}
    - since: "0.5.20"
      options: [--disable-piecewise-cuda-graph, --enforce-piecewise-cuda-graph,
                --enable-breakable-cuda-graph]
      instead: --cuda-graph-backend-prefill
    - since: "0.5.20"
      options: [--collect-tokens-histogram, --dsa-prefill-cp-mode, --nsa-prefill-cp-mode,
                --prefill-cp-mode, --enable-dsa-prefill-context-parallel,
                --enable-nsa-prefill-context-parallel, --enable-prefill-context-parallel,
                --enable-expert-distribution-metrics, --enable-gdn-replayssm-spec,
                --piecewise-cuda-graph-compiler, --piecewise-cuda-graph-max-tokens,
                --piecewise-cuda-graph-tokens, --prefill-round-robin-balance,
                --speculative-dflash-draft-window-size]
    - {since: "0.5.21", options: [--elastic-ep-rejoin, --keep-mm-feature-on-device]}
    - {since: "0.5.22", options: [--cuda-graph-tc-compiler]}
    - {since: "0.5.23", options: [--speculative-skip-dp-mlp-sync]}
    - since: "1.0"
      options: [--disable-cuda-graph]
      instead: --disable-decode-cuda-graph --disable-prefill-cuda-graph
    - {since: "1.0", options: [--enable-dp-attention], instead: --attn-dp-size}
    - since: "1.0"
      options: [--enable-flashinfer-allreduce-fusion]
      instead: --flashinfer-allreduce-fusion-backend auto
    - since: "1.0"
      options: [--disable-fast-image-processor]
      instead: --image-processor-backend pil
    - since: "1.0"
      options: [--disable-outlines-disk-cache, --show-time-cost, --triton-attention-reduce-in-fp32,
                --monokernel-backend, --enable-pdmux, --pdmux-config-path, --sm-group-num,
                --grpc-http-sidecar-port, --smg-grpc-mode, --smg-http-sidecar-port]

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
    overridden_by: [--cuda-graph-backend-decode, --cuda-graph-backend-prefill]
    config: --cuda-graph-config
  attention:
    set: --attention-backend
    to: triton
    or: flashinfer
    overridden_by: [--decode-attention-backend, --prefill-attention-backend]
  async-scheduling: {turned_off_by: [--disable-overlap-schedule]}
  custom-all-reduce:
    turned_off_by: [--disable-custom-all-reduce]
    needs_several: --tensor-parallel-size
  context-size: {capped_by_model: true}
  dtype: {set: --dtype}
  tool-parser: {set: --tool-call-parser}
  reasoning-parser: {set: --reasoning-parser}
  template: {reset: --chat-template}
  ctx-checkpoints: {function: state_cache, reset: --mamba-radix-cache-strategy}
  memory: {function: lower_share, set: --mem-fraction-static}
  moe-backend: {reset: --moe-runner-backend}
  min-p: {default: 0}
  model: {set: --model-path}

log:
  signatures: ['server_args=(ServerArgs\(|\{)', '\] Prefill batch', '\] Decode batch']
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
  responses: {reads_reasoning: [summary, content], always_completes: true}
  messages: {count_path: /v1/messages/count_tokens}
