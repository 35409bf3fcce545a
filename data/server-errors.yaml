# The phrases by which a server's error is recognised, in its message, type or code. Letter case
# does not matter. tests/unit/test_classifier_data.c runs the examples.
#
#   mode     the mode that such an error gets; for the test only
#   matches  an error of this kind
#   passes   one that is not

# The request does not fit the context.
overflow:
  mode: context-overflow
  matches: "This model's maximum context length is 4096 tokens"
  passes: "the context was cancelled"
  phrases:
    - context length
    - context size
    - context window
    - context_length
    - context_size
    - maximum context
    - max_model_len
    - maximum model length
    - prompt is too long
    - input is too long
    - tokens is too large
    - "tokens' is too large"
    - context the overflows
    - maximum allowed length
    - exceeds the maximum number of tokens
    - "max_tokens must be at least 1, got -"
    - "`max_new_tokens` must be <="

# The server could not parse what its model wrote.
parse:
  mode: server-parse-error
  matches: "Failed to parse input at pos 12"
  passes: "Failed to load image"
  phrases:
    - failed to parse input
    - does not match the expected
    - invalid diff
    - error parsing tool call
    - xml syntax error
    - failed to parse tool call
    - tool call parsing
    - unexpected tokens remaining
    - tool_use_failed
    - failed to call a function
    - while expecting start token
    # Ollama, whose parsers pass on the errors of Go's XML and JSON readers
    - expected element type <
    - failed to parse xml
    - failed to parse function call
    - failed to parse laguna
    - failed to unmarshal tool parameters
    - "invalid tool call:"
    - invalid function call format
    - empty function name
    - mismatched arg
    # The harmony library, for gpt-oss on vLLM and SGLang
    - harmonyerror
    - while waiting for message header
    - channel marker present but no channel value
    - message header did not contain a role
    - could not decode header
    - "unknown channel:"
    # vLLM's parser for Mistral, and SGLang's for reasoning
    - only one bot token
    - failed to parse reasoning content

# The template or the grammar refused the conversation.
request:
  mode: request-rejected
  matches: "Conversation roles must alternate user/assistant"
  passes: "worker died unexpectedly"
  phrases:
    - jinja
    - template
    - grammar
    - roles must alternate
    - no user query
    - system message must
    - unexpected message role
    - tool call arguments as json
    - failed to parse messages
    - failed to parse tools

# Nothing could be tested: a key, a limit, or a model that is missing or loading.
setup:
  mode: setup-error
  matches: "Incorrect API key provided"
  passes: "KeyError: 'api'"
  phrases:
    - api key
    - api_key
    - unauthorized
    - authentication
    - permission_
    - rate limit
    - rate_limit
    - insufficient_quota
    - insufficient credit
    - model_not_found
    - invalid model
    - not a valid model
    - loading model
    - model is loading
    - no models loaded
    - model is required
    - enable-auto-tool-choice
    - requires --jinja
    - does not support tools
    - does not support thinking
    - does not support chat

# The request has a field that the server does not know.
field:
  mode: setup-error
  matches: "Unrecognized request argument supplied: top_k"
  passes: "unknown error"
  phrases:
    - unrecognized request argument
    - unknown parameter
    - unknown field
    - unsupported parameter
    - unsupported value
    - extra inputs are not permitted
    - extra_forbidden
