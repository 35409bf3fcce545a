# How to tell what someone has pasted. tests/cli/test_pasted.py has examples of each kind.

# The error lines of SDKs and of LiteLLM.
errors:
  # An exception counts if its name starts with one of these, or if its line gives a status as
  # an SDK does.
  packages: [openai., anthropic., litellm., ollama.]

  # What each exception stands for, in the terms of a server's own error. `unreached` is a
  # request to which no reply came.
  exceptions:
    APIConnectionError: {}  # LiteLLM's name for whatever it cannot place
    APIConnectionTimeoutError: {unreached: true}
    APIError: {}
    APIStatusError: {}
    APITimeoutError: {unreached: true}
    AI_APICallError: {}
    AuthenticationError: {code: 401}
    BadGatewayError: {code: 502}
    BadRequestError: {code: 400}
    ContextWindowExceededError: {code: 400, type: context_length_exceeded}
    InternalServerError: {code: 500}
    InvalidRequestError: {code: 400}
    MidStreamFallbackError: {}
    NotFoundError: {code: 404}
    OllamaError: {}
    OpenAIError: {}
    PermissionDeniedError: {code: 403}
    RateLimitError: {code: 429}
    ResponseError: {}
    ServiceUnavailableError: {code: 503}
    Timeout: {unreached: true}
    UnprocessableEntityError: {code: 422}
    UnsupportedParamsError: {code: 400, type: unsupported parameter}

  # Before an HTTP status. Each opens an error by itself.
  statuses: ["Error code: ", "error, status code: "]

  # A client's own words for a request to which no reply came.
  unreached:
    - connection error
    - connection refused
    - connection attempts failed
    - cannot connect to host
    - failed to connect to ollama
    - name or service not known
    - request timed out
    - connection timed out
    - llm provider not provided

  # What a client adds after the server's message.
  trailers: [" (status code: ", Received Model Group, " LiteLLM Retried", No fallback model group]

# By these a printed value that cannot be read is known for a reply, and so is worth a message.
printed_replies: ["choices=[Ch", "choices=[St", "choices': [{", finish_reason, done_reason,
                  stop_reason, additional_kwargs=, chatcmpl-, "'resp_", "id='msg_", "message=Message("]

# A line that shows a script's language. The first that matches counts.
scripts:
  JavaScript: '^(import .* from ["'']|(const|let) [^=\n]+ = (await|new|require)\b)'
  Python: >-
    (?x) ^\#!.*python | ^import\ [\w.]+(,|\ as\ |\ *$) | ^from\ [\w.]+\ import\b
    | ^(async\ )?def\ \w+\( | ^(\w+\ ?=\ ?)?(await\ )?[\w.]*(\.create|\.post|\.chat|completion|OpenAI)\(

# Text with one of these is not taken for a model's, unless --text says so.
not_a_models:
  log: >-
    (?x) \d\d:\d\d:\d\d | ^\W*\d{4}[-/]\d\d[-/]\d\d | ^\[\ *\d+\.\d+\] | ^Traceback | ^[\w.-]+\ +\|
    | \b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b | ^[a-z][\w.-]*(\ +[\w.-]+)?:\ | \d%\|
  code: '^#!|^#include|^(import|from|def|class|function|export) |[;{]$|\{%|^\s*(<[?!]|/[*/])'
  settings: '^\s*"?[\w.-]+"? ?=|^[a-z_][\w.-]*:$|^\s*"[^"\n]+":|^\[[\w. -]+\]$'
  prompt: '(<\|im_start\|>|<\|start\|>|<\|start_header_id\|>|<start_of_turn>)(system|user)'
  report: '(?i)^#+ .*(bug|environment|reproduce|expected)|^expected\b.*:$'
