# How to tell what someone has pasted. tests/cli/test_pasted.py has examples of each kind.

# The error lines of SDKs, of LiteLLM and of Python's HTTP clients.
errors:
  # An exception counts if its name starts with one of these, or if its line gives a status as
  # an SDK does. Node and Jupyter print no package, so names that no one else uses are here too.
  prefixes: [openai., anthropic., litellm., ollama., httpx., httpx2., requests., aiohttp., AI_,
             APIConnection, APITimeout, ChunkedEncoding, ClientPayload, ContentFilterFinish,
             LengthFinish, RemoteProtocol, "ConnectionError: Failed to connect to Ollama"]

  # What each exception stands for, in the terms of a server's own error. `unreached` is a
  # request to which no reply came, `broken` is a reply that broke off, and `finish` is the finish
  # reason of a reply that the SDK would not return.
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
    ChunkedEncodingError: {broken: true}
    ClientConnectorDNSError: {unreached: true}
    ClientConnectorError: {unreached: true}
    ClientPayloadError: {broken: true}
    ConnectError: {unreached: true}
    ConnectionError: {unreached: true}
    ConnectTimeout: {unreached: true}
    ContentFilterFinishReasonError: {finish: content_filter}
    ContextWindowExceededError: {code: 400, type: context_length_exceeded}
    InternalServerError: {code: 500}
    InvalidRequestError: {code: 400}
    LengthFinishReasonError: {finish: length}
    MidStreamFallbackError: {}
    NotFoundError: {code: 404}
    OllamaError: {}
    OpenAIError: {}
    PermissionDeniedError: {code: 403}
    RateLimitError: {code: 429}
    ReadError: {broken: true}
    ReadTimeout: {unreached: true}
    RemoteProtocolError: {broken: true}
    ResponseError: {}
    ServerDisconnectedError: {broken: true}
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
    - nodename nor servname
    - failure in name resolution
    - no address associated with hostname
    - getaddrinfo failed
    - actively refused it
    - no route to host
    - network is unreachable
    - cannot assign requested address
    - "[ssl: "
    - request url is missing
    - request timed out
    - connection timed out
    - llm provider not provided

  # And for a reply that broke off.
  broken:
    - peer closed connection
    - server disconnected
    - connection aborted
    - connection reset by peer
    - response payload is not completed
    - not enough data to satisfy

  # LiteLLM's APIConnectionError is LiteLLM's own fault if it names no provider. After a provider's
  # name may come a server's words instead, so there it takes one of Python's messages.
  python_faults:
    - "^'[^' ]*'$|^\\[(Errno|WinError) |^[A-Z][a-z]+Error: |^$"
    - "object (has no attribute|is not|of type|does not support)|is not (defined|JSON serializable)"
    - "index out of range|indices must be|No module named|cannot import name|codec can't"
    - "(keyword|positional) argument|unsupported operand|can only concatenate|unhashable type"
    - "values to unpack|Event loop is closed|cannot schedule new futures"

  # By these a client's own message is seen to quote a server's error.
  quotes: ["'error':", '"error":']

  # What a client adds after the server's message.
  trailers: [" (status code: ", Received Model Group, " LiteLLM Retried", No fallback model group]

# By these a printed value that cannot be read is known for a reply, and so is worth a message.
printed_replies: ["choices=[Ch", "choices=[St", "choices': [{", finish_reason, done_reason,
                  stop_reason, additional_kwargs=, chatcmpl-, "'resp_", "id='msg_", "message=Message("]

# A line that shows a script's language. The first that matches counts.
scripts:
  JavaScript: '^(import .* from ["'']|(const|let) [^=\n]+ = (await|new|require)\b|console\.log\()'
  Python: >-
    (?x) ^\#!.*python | ^import\ [\w.]+(,|\ as\ |\ *$) | ^from\ [\w.]+\ import\b
    | ^(async\ )?def\ \w+\( | ^(\w+\ ?=\ ?)?(await\ )?[\w.]*(\.create|\.post|\.chat|completion|OpenAI)\(
    | ^\ *(p?print\(|assert\ \w+[\[.(]) | ^(for\ \w+\ in|if|with)\ [a-z_][\w.]*[\[(].*:$
    | ^for\ \w+\ in\ \w+:$ | ^(\w+\ ?=\ ?)?[a-z_][\w.]*(\(\w+[,)\[]|\[["'\d].*[\])]$)

# Text with one of these is not taken for a model's, unless --text says so.
not_a_models:
  log: >-
    (?x) \d\d:\d\d:\d\d | ^\W*\d{4}[-/]\d\d[-/]\d\d | ^\[\ *\d+\.\d+\] | ^Traceback | ^[\w.-]+\ +\|
    | \b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b | ^[a-z][\w.-]*(\ +[\w.-]+)?:\ | \d%\|
  code: '^#!|^#include|^(import|from|def|class|function|export) |[;{]$|\{%|^\s*(<[?!]|/[*/])'
  settings: '^\s*"?[\w.-]+"? ?=|^[a-z_][\w.-]*:$|^\s*"[^"\n]+":|^\[[\w. -]+\]$'
  prompt: '(<\|im_start\|>|<\|start\|>|<\|start_header_id\|>|<start_of_turn>)(system|user)'
  report: '(?i)^#+ .*(bug|environment|reproduce|expected)|^expected\b.*:$'

# Nor is a list of a tokenizer's special tokens: two or more, with only punctuation, numbers and
# labels between them. A model that is stuck would repeat the first.
token_lists:
  - >-
    (?xs) \A (?=.*?<[|｜]) (?&gap) (<[^<>\s]++>) (?!(?>.*?\1){3})
    (?: (?&gap) <[^<>\s]++> )++ (?&gap) \z
    (?(DEFINE) (?<gap> (?: [-\s\d"'`,:=*|(){}\[\]]++ | (?=\w*token)\w++ | (?<=\[)/?[A-Z_]++ )*+ ))
