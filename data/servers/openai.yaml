# OpenAI's own API, which is recognised by its address. ../server-keys.yaml explains the keys.
title: OpenAI
order: 5
max_tokens_field: max_completion_tokens
thinking_off: [reasoning_effort=none]
reasoning_in: []

sampling: {refuses_temperature: true}  # Its reasoning models do.

flags:
  preserve-thinking: {missing: true}

sim:
  owner: system
  context_key: context_length  # The real one shows no size, but then --context could not be seen.
  counts_max_tokens: true
  null_content: true
  call_prefix: call_
  call_digits: 24
  null_error_code: true
  responses: {}
