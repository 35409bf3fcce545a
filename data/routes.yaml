# The requests that `watch` passes on without judging them. The first entry that fits counts.
# One with only a path and a warning is about another API, and never fits a route that is judged.
# tests/unit/test_routes.c runs the examples.
#
#   path     a regular expression for the request's path, without its query
#   upgrade  what its Upgrade header names; without this key, the request must be a POST
#   field    a field of its body that is true
#   empty    a list in its body that is empty or absent
#   warning  what is said of it at once; without this key, it generates nothing
#   matches  paths that it is about

- upgrade: websocket
  path: .
  warning: >-
    a client asked for a WebSocket, which watch does not carry; set the client to use plain HTTP
  matches: [/v1/responses, /v1/realtime]

# Only the end of this path is that of Messages.
- path: /threads/[^/]+/messages/?$
  matches: [/v1/threads/thread_1/messages]

# So Ollama's clients load and unload a model.
- path: /api/chat/?$
  empty: messages
  matches: [/api/chat]

- path: /responses/?$
  field: background
  warning: Responses in the background pass, but are not judged, counted or rescued
  matches: [/v1/responses]

- path: (?<!/chat)/completions?/?$|/infill/?$|/v1/complete/?$
  warning: text completions pass, but are not judged, counted or rescued; only chats are
  matches: [/v1/completions, /completion, /v1/fim/completions, /infill, /v1/complete]

- path: /api/generate/?$
  warning: requests to /api/generate pass, but are not judged, counted or rescued; /api/chat is
  matches: [/api/generate]

- path: /generate(_stream|/stream)?/?$|/invocations/?$
  warning: requests to a server's own /generate or /invocations pass, but are not judged, counted or rescued
  matches: [/generate, /generate_stream, /inference/v1/generate, /api/extra/generate/stream, /invocations]

- path: :(streamG|g)enerateContent$
  warning: requests in Gemini's protocol pass, but are not judged, counted or rescued
  matches: ["/v1beta/models/qwen:generateContent", "/v1beta/models/qwen:streamGenerateContent"]

- path: /model/.+/(converse|invoke)[a-z-]*$
  warning: requests in Bedrock's protocol pass, but are not judged, counted or rescued
  matches: [/model/qwen/converse-stream, /model/qwen/invoke]

- path: /v[12]/chat/?$
  warning: requests to a /chat route of a server's own pass, but are not judged, counted or rescued
  matches: [/api/v1/chat, /v2/chat]

- path: /threads(/[^/]+)?/runs(/[^/]+/submit_tool_outputs)?/?$|/batches/?$
  warning: batches and assistants' runs pass, but are not judged, counted or rescued
  matches: [/v1/threads/runs, /v1/threads/thread_1/runs, /v1/batches, /v1/messages/batches]
