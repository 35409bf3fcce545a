# What a model's name or path says about it. A name counts if it holds one of the words, in either case.

# Names that give the generation. Any other may be an alias, so the served name is read too.
versioned: [qwen2, qwen3]

# These mix attention with recurrent layers, which bears on prefix caching and chunked prefill.
hybrid: [qwen3.5, qwen3.6, qwen3.8, qwen3_5, qwen3_6, qwen35, qwen36, qwen3-next]

# The tokens that every model of a family allows as it is published. The largest that fits counts.
contexts:
  - {tokens: 32768, names: [qwen3]}
  - {tokens: 262144, names: [qwen3.5, qwen3.6, qwen3-next, qwen3-coder]}

thinking: [qwen3, qwen-3, qwq]
never_thinking: [instruct, coder, embed, rerank, b-base]
thinking_if_asked: [qwen3.5-0.8b, qwen3.5-2b]

# For the name of a chat template instead: it turns thinking off.
template_without_thinking: [nothink, no_think, no-think, nonthink, non_think, non-think]
