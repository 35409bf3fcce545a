# Any OpenAI-compatible server of no known kind. ../server-keys.yaml explains the keys.
title: OpenAI-compatible server
order: 0
port: 1234  # LM Studio
max_tokens_field: max_tokens
thinking_off: [chat_template_kwargs.enable_thinking=false]
context_keys: [max_model_len, meta.n_ctx, context_length]

# What holds for every server that is known. Either switch for thinking may be the one that works.
apis:
  responses:
    thinking_off: &both [chat_template_kwargs.enable_thinking=false, reasoning_effort=none]
    reasoning_in: [content, summary]
  messages:
    thinking_off: *both
    only_fields: [top_k, chat_template_kwargs, cache_salt]
  ollama:
    thinking_off: [reasoning_effort=none]
    only_fields: [logprobs, top_logprobs]

launch:
  public_variables: [HF_, CUDA_, NVIDIA_, NCCL_, TORCH, PYTORCH_, TRITON_, RAY_, HIP_, ROCM_, ROCR_,
                     HSA_, OMP_, MKL_, LD_, CUBLAS_, PYTHON, GLOO_, TRANSFORMERS_, FLASHINFER_,
                     QWENDIAG_]
  code:
    - any: [/site-packages, /dist-packages]
  patch_words: [patch, fix, install, apply, overlay]
  switches: [--enable-*, --disable-*, --no-*]
  model_options: [--model]
  precise_types: {auto: 16, none: 16, f16: 16, fp16: 16, float16: 16, half: 16, bf16: 16,
                  bfloat16: 16, f32: 32, fp32: 32, float32: 32, float: 32}
  sizes:
    units: {k: 1000, K: 1024}

settings:
  context: --max-model-len
  kv_cache: --kv-cache-dtype
  value_cache: --cache-type-v
  template_defaults: --default-chat-template-kwargs
  sampling_defaults: --override-generation-config

flags:
  # An unknown server may read either name.
  repetition-penalty: {also_field: repeat_penalty}
  dry: {function: sampling, default: 0}

log:
  # Bodies, as JSON or as Python prints them.
  quote_openers: ['"messages"', '"prompt"', '"content"', '"reasoning_content"', '"arguments"',
                  "'messages'", "'content'"]

sim:
  owner: qwendiag
  context_key: context_length
  reasoning_field: reasoning_content
  stop_field: stop_reason
  call_prefix: call_
  call_digits: 16
  takes_x_api_key: true
  responses: {reads_reasoning: [content, summary]}
  messages: {count_path: /v1/messages/count_tokens, stop_string_reason: stop_sequence}
  ollama: {}
