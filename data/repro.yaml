# For the shell loop in a bug report, which reads replies with awk alone. For each protocol, the
# statements that take from one line of a stream, or from a whole reply: t, its thinking; a, its
# answer; c, its calls; and f, its finish. get(KEY) is the line's first string under that key.

chat: |
  t = get("reasoning(_content)?"); a = get("content"); c = get("arguments")
  f = get("finish_reason")

messages: |
  t = get("thinking"); a = get("text"); f = get("stop_reason")
  c = /"tool_use"/ ? get("name") : get("partial_json")

ollama: |
  t = get("thinking"); a = get("content"); f = get("done_reason")
  c = /"tool_calls"/ ? get("name") : ""

# Only a stream's deltas count, since its later events repeat them. No string holds {".
responses: |
  t = a = c = ""; d = get("delta"); f = get("reason")
  if (!f && /^[{]|"response[.](completed|failed)"/) f = get("status")
  if (/reasoning[a-z_]*[.]delta/) t = d; else if (/text[.]delta/) a = d; else c = d
  k = /^[{]/ ? split($0, parts, /[{]"/) : 0; whole = $0
  for (i = 2; i <= k; i++) { $0 = "\"" parts[i]; c = c get("arguments")
    if (/"output_text"/) a = a get("text"); else if (/_text"/) t = t get("text") }
  $0 = whole
