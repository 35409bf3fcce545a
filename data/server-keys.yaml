# Every key that a file of servers/ may have, with its meaning and a sample value. The program does
# not read this file; tests/unit/test_data.c holds each server's file to its keys and types.
#
# To add a server, copy the file of the one most like it. The file's name is the server's name in
# options and reports. Only the first four keys are required, and a switch that is left out is false.
#
#   NAME    stands for any key.
#   a path  into JSON is dotted, as in choices.0.text.
#   (all)   The lists of all servers count for each one, since a wrapper may hide which server runs.

title: vLLM                       # for people
order: 1                          # in lists, and when ports and routes are tried
max_tokens_field: max_tokens
thinking_off: [reasoning_effort=none]  # the request fields that turn thinking off, as --set takes them

# Recognising a running server, and talking to it

port: 8000                        # its default
owner: vllm                       # owned_by in its list of models; without one, version.path decides
version:
  path: /server_info
  old_path: /get_server_info      # asked if the first gives nothing
  key: version
  context: settings.n_ctx         # a path to the context size in the same answer
  slots: total_slots              # a path to the number of requests that it answers at once
  sampling: settings.params       # a path to its sampling defaults
  fixed_seed: {if: deterministic, seed: 42}  # a switch there that gives every request this seed
health_path: /health              # if its list of models does not show that it has died
context_keys: [max_model_len]     # (all) paths to the context size in an entry of the list of models
on_demand:                        # it picks the context size when it loads a model
  load_path: /api/generate
  loaded_path: /api/ps
tokenize: {path: /tokenize, key: prompt}
reasoning_in: [reasoning]         # where it reads earlier reasoning; if absent, where it wrote it
ignored_fields: [cache_prompt]    # other servers' request fields that it takes and ignores
only_fields: [top_k]              # if given, it ignores all others that the protocol does not define
renamed_fields: {NAME: repeat_penalty}  # its own names for request fields
cache:                            # how a request bypasses the prefix cache: one of
  salt_field: cache_salt          #   a field that takes a fresh string
  switch_field: cache_prompt      #   a field that is set to false
truncates_prompts: true           # it drops old messages, and never refuses a long prompt
errors_look_like_cuts: true       # an error in a stream just ends the stream
errors_break_streams: true        # or it breaks the connection

sampling:
  seeds_once: true                # its --seed starts one sequence for all requests
  temperature_last: true          # the temperature acts after top_k, top_p and min_p
  only_openai_fields: true        # it reads no other sampling fields from a request
  refuses_temperature: true
  fixed: {NAME: 1}                # defaults that a model cannot change
  options: {NAME: --temp}         # the launch option for each default; or else
  default_keys: [temperature]     # (all) the keys that it reads from settings.sampling_defaults
  late_default_keys: [presence_penalty]  # those that came with the change reads-default-penalties
  unsure:                         # request fields that it may not apply, until one of its changes
    {fields: [presence_penalty], until: runs-llama-server, why: its own engine has no penalties}

# All of this file is about chat completions. For each other route, by its name for --api, here is
# what differs: any of the file's keys, or null to remove one. Fields keep chat's names.
# reasoning_in is not inherited; for responses it names the keys of a reasoning item (content).
apis:
  NAME: ~

# The routes that show its settings, for doctor and bisect. The settings' common names are in
# lib/server/live.h.
live:
  - path: /props                  # one that starts with /v1/ follows the URL's own base
    old_path: /get_props
    style: json                   # json, arguments, metrics, render or modelfile: lib/server/live.c
    sampling: params              # a path to the sampling defaults
    copy: {NAME: chat_template}   # a setting, and the path to its value
    on_if_set: {NAME: algorithm}  # a setting that is on unless this key is null
    off_if: {NAME: [disable_x]}   # a setting that is on unless one of these keys is true
    metrics:                      # for the style metrics
      cache: "vllm:cache_config_info{"  # the line whose labels show the cache
      type_label: cache_dtype
      caching_label: enable_prefix_caching
      always: vllm:num_requests_running  # a metric that is always there
      speculation: "vllm:spec_decode_"   # one that is there only with speculation
    shows: {NAME: [kv_cache]}     # what doctor calls unchecked if none of these settings came

# Raw tokens, for `why`
tokens:
  ask: {NAME: true}               # request fields, beside those for log-probabilities
  ids_key: token_ids              # in the choice
  detokenize: {path: /detokenize, key: prompt}
  after_temperature: true         # the probabilities are those after the temperature
  drafts_lack_choices: true       # a token without alternatives came from a draft, unmeasured
  joins_characters: true          # it lists the tokens of one character as one
  counts_unseen_eos: true         # it counts the EOS, and does not list it
  hides_stop_string: true         # it does not say that a stop string ended a reply

# For doctor's probes
render:                           # a route that takes a chat request, and shows its prompt
  path: /apply-template
  ask: {NAME: true}               # more request fields
  key: prompt                     # a path to the text, or to ids for tokens.detokenize
  may_differ: true                # from what chat gets, so token counts must confirm a loss
least_cap: 3                      # it refuses a lower cap on a reply's tokens
ignored_choices: [function]       # the kinds of tool_choice that it takes for auto
reasoning_budget:
  fields: [thinking_token_budget] # paths in a chat request; all are sent
  causes: It may be too old       # a sentence on why it may be ignored; or else
  needs: It needs --an-option     # one on why it usually is, which makes that a note
drafts:                           # where it reports the fate of its drafts: one of the first three
  reply: {drafted: timings.draft_n, accepted: timings.draft_n_accepted}  # paths in a whole reply
  metrics: {path: /metrics, drafted: drafted_total, accepted: accepted_total}
  mean_length: {path: /server_info, key: accept_length}  # tokens from one step
  method:                         # where it names its kind of speculation
    path: /slots
    in_each: params               # if the answer is a list, the object in an entry that has the key
    key: speculative.types
    models: [draft]               # words for the kinds that use a model

# Reading its launch command
launch:
  public_variables: [VLLM_]       # (all) how the names start of variables that a report may show
  host: 127.0.0.1                 # where it listens unless told, if that is not everywhere
  programs: [vllm serve]          # a program or Python module, and its subcommand if it needs one
  # Words that mark an image, or the options of an unknown program, as this server's. If several
  # servers' words are there, the lowest rank wins.
  image_words: {rank: 2, any: [vllm]}
  option_words: {rank: 3, any: [--max-model-len]}
  direct_images: [vllm/vllm-openai]  # (all) images whose entrypoint adds no options
  code:                           # (all) where its program lies in a container
    - {under: /app/, any: [.so]}
  patch_words: [patch]            # (all) in the path of a script or module that changes that code
  options:                        # under its usual name, other spellings of an option, or its default
    NAME: {also: [-m], variables: [LLAMA_ARG_MODEL], default: f16}
  switches: [--enable-*]          # (all) options that take no value; * stands for any ending
  disable_negates: true           # --disable-x is another spelling of --no-enable-x
  on_words: ["1"]                 # (all) values that turn an option on
  off_words: ["0"]                # (all)
  takes_words: [--jinja]          # options that refuse other values, in their variables too
  precise_types: {NAME: 16}       # in generic.yaml, with their bits; any other type is quantised
  sizes:
    options: [--ctx-size]         # those that doctor checks for a unit that it does not know
    units: {NAME: 1000}
    drops_units: true             # it reads the digits, and ignores the rest
    context_step: 256             # it rounds a slot's context up to a multiple of this
  list_options: [--api-key]       # (all) options that take several values
  model_options: [--model]        # (all)
  draft_options: [--spec-model]   # (all) options that load a second model
  speculation_options: [--spec-method]  # (all) options that turn speculation on, with any value
  precision_settings: [--dtype]   # (all) options and variables that name a number type
  file_options: [--mmproj]        # options that name a file without which it will not start
  tls_options: [--ssl-certfile]   # (all)
  refuses_equals: true            # it does not take --option=value
  yaml_config: true               # its --config file is YAML
  on_by_default: [async-scheduling]  # keys of that file whose false it does not always heed
  variables_are_options: true     # variables that cannot be seen may hold any setting
  needs_no_model: true
  cache_may_overflow: true        # its 16-bit cache is float16, and a suspect for garbage

# Its option, or variable, for each setting. generic.yaml's holds where a server gives none.
settings:
  address: OLLAMA_HOST            # HOST:PORT, in place of --port
  context: --max-model-len
  kv_cache: --kv-cache-dtype
  key_cache: --cache-type-k       # if keys and values have a type each
  value_cache: --cache-type-v
  template_defaults: --chat-template-kwargs
  sampling_defaults: --override-generation-config
  memory_share: --gpu-memory-utilization
  slots: --parallel               # the requests that it answers at once
  shared_context: --kv-unified    # if it has this, the slots divide the context unless this is on

slots:                            # for -j auto, where version.slots does not tell
  default: 1                      # the fewest that it has without settings.slots
  serial_families: [qwen35]       # details.family at on_demand.loaded_path; these get only one

releases:
  image: vllm/vllm-openai         # the official one, whose tag is the release
  newest_tag: latest              # of that image, if one tag serves every kind of machine
  say_if_unknown: true            # doctor says so if it cannot tell the release
  changes: {NAME: "0.15"}         # the first release of which each is true, for rules and flags
  are_builds: true                # they are named like b9222
  tested: "0.35"                  # what this one refuses is a warning for an unknown release
  memory_share:                   # its default: the last entry that is known to hold
    - {share: 1, since: "0.34", before: "0.40", unless: [--kv-cache-memory-bytes]}
  refused:                        # what stops a start; in every release, if none is named
    - options: [--draft-max]      # each spelling, and variables
      since: b8955
      before: b9000
      bare: true                  # only without a value
      instead: --spec-draft-n-max # if this is a flag's option, older releases get the first above

# How it spells each flag of flags.yaml, which explains these keys.
flags:
  NAME:
    set: --dtype
    to: triton
    or: flashinfer
    reset: --moe-backend
    edit: args:--disable-overlap-schedule
    cannot: it is fixed by the model's file
    function: lower_share
    # The rest are for particular functions.
    missing: true                 # preserve-thinking: it has no such setting
    turned_off_by: [--enforce-eager]  # thinking, prefix-cache, chunked-prefill, cuda-graphs, turn_off
    default_since: a-change       # turn_off: before this one of `releases`, it needs turned_on_by
    needs_several: --tp           # turn_off: it does nothing unless this option is above 1
    formerly_off_by: [--disable-cuda-graph]  # cuda-graphs, while it had one-graph-switch
    variable: GGML_CUDA_DISABLE_GRAPHS  # cuda-graphs, attention
    config: --attention-config    # attention, cuda-graphs: a JSON option that can name the backend
    overridden_by: [--decode-attention-backend]  # the same two: options for decoding and prefill
    values: {NAME: bfloat16}      # kv-cache: its own names for types
    follows_dtype: true           # kv-cache: float16 weights need a float16 cache
    limit: --batch-size           # chunked-prefill: an option that caps the batch
    needs: --enable-auto-tool-choice  # tool-parser
    replaces: --chat-template     # template: another way to give one
    turned_on_by: [--spec-type]   # spec, turn_off
    tuned_by: [--spec-*]          # spec
    length: --spec-draft-n-max    # spec: the number of draft tokens
    short_length: --spec-tokens   # spec: the same, beside other --spec-* options
    method: '{"method":"{value}"}'  # spec: the value of `set` for a method's name
    chains: [EAGLE]               # spec: methods whose length is a number of steps
    positional: true              # model: it may be the bare first argument
    repository: --hf-repo         # model: for a name that is no .gguf file
    default: 0                    # sampling, context-size: its default, unless it shows one
    capped_by_model: true         # context-size: it will not start above the model's own limit
    also_field: repeat_penalty    # sampling: a second field to send

# Its log. The patterns are as in log-rules.yaml.
log:
  signatures: ['\(APIServer pid=']  # (all) what it writes in the ordinary course of things
  quote_openers: ["prompt: "]     # (all) plain text after which a client's or model's words follow
  phases:                         # (all) for the log rules that have `while`
    starting: [Loading weights]
    ready: [startup complete]     # the end of a start
    serving: [throughput]
  arguments_after: ["with args:"]  # all its arguments follow this line, one to a line
  argument: ['load:   (.*)']      # such a line. Only one server may have these two
  settings:                       # what it mentions, for a log without all its arguments
    - line: 'n_ctx = (\d+)'       # a pattern as in log-rules.yaml, whose group is the {value}
      args: [--ctx-size, "{value}"]
      variable: OLLAMA_CONTEXT_LENGTH  # or else this is set to it
      version: true               # or it is the release
      opens: true                 # the line belongs to a new start, so earlier values are dropped
  includes_others: true           # another server's lines in its log are not that server's start
  gaps:                           # (all) what a log with the first and without the second omits
    - {if: level=INFO, unless: level=DEBUG, what: dropped messages, why: they need debugging on}

# How `qwendiag sim` imitates it
sim:
  owner: library                  # owned_by, if it has no `owner` to be recognised by
  context_key: max_model_len      # a path in its entry of the list of models
  health_body: '{"status":"ok"}'
  key_guards: /v1                 # the only paths that need the API key
  takes_any_model: true
  implied_tag: ":latest"          # of a model's name
  unknown_model: model '{model}' not found
  refuses_lone_stream_options: true
  counts_max_tokens: true         # against the context, before it starts
  overflow_type: exceed_context_size_error  # its error for an overlong prompt, in llama.cpp's words
  reasoning_field: reasoning      # absent if it never shows reasoning
  null_content: true              # rather than ""
  opens_with_null: true           # the content of a stream's first delta
  role_in_every_delta: true
  keeps_alive: true               # with comments, while a stream stalls
  fingerprint: simulated
  fingerprint_with_usage: true    # rather than in every chunk
  counts_reasoning_tokens: true
  stop_field: stop_reason         # a path, where it names a stop string
  stop_field_in_body: true        # rather than in the choice
  stop_field_names_eos: true      # by its id
  stop_field_always: true         # null, if there is nothing to name
  call_prefix: call_              # a call's id is this, then hexadecimal digits
  call_digits: 16
  whole_calls: true               # in one delta
  indexes_whole_calls: true       # calls have an index outside streams too
  nulls_in_call_deltas: true      # later deltas have a null id and name
  drops_cut_calls: true
  cut_calls_hide_length: true     # finish_reason stays tool_calls
  most_repeats: 31                # of one token, before it gives up
  python_errors: true             # errors are named after exceptions
  flat_refusals: true             # not inside an "error" object
  errors_lack_param: true
  null_error_code: true
  no_done_after_error: true
  takes_x_api_key: true           # as well as a bearer token
  caches_prompts: true            # on Responses and Messages, all but one token count as cached
  ends_parts_last: true           # there, no item or block is closed until all have been sent
  # Beside chat completions, it serves the routes that have an entry here, even an empty one.
  ollama: {}
  responses:
    ignores_effort: true          # the route's own switch for thinking
    writes_reasoning: [summary]   # the fields of a reasoning item that it fills; content, if absent
    reads_reasoning: [content]    # those that it reads: the first that has text
    needs_content: true           # it refuses a reasoning item without
    refuses_encrypted: true       # and one with encrypted_content
    ignores_previous: true        # previous_response_id, which the others refuse
    hides_cap: true               # a reply that is cut off is completed
    always_completes: true        # the last event has that name, even if its status is incomplete
    terse: true                   # a response repeats none of the request's settings
    chat_errors: true             # an error in a stream is as in chat completions
  messages:
    count_path: /v1/messages/count_tokens
    ignores_effort: true
    overflow_status: 500          # for an overlong prompt, in place of 400
    signature: simulated          # of a thinking block; if absent, a stream has no event for it
    stop_string_reason: end_turn  # its stop_reason beside stop_sequence, if it fills that in
    guesses_prompt: true          # in message_start
    counts_prompt_once: true      # only there
    chat_errors: true             # rather than Anthropic's
