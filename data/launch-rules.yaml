# Doctor's rules for how a server is started. They are tried in this order. A new rule needs an entry
# here and its name in man/qwendiag-doctor.1; tests/unit/test_data.c runs its examples.
#
#   name      public, and never changes. Entries may share one: that is how to write "or"
#   severity  problem, warning or note
#   basis     fact (from the server's source, or seen), reported (in the link) or suspected
#   flags     of flags.yaml, for a bisect to try
#   modes     of modes.yaml, that it plainly causes; --symptom then puts it before those with flags
#   link      shown with the finding
#   source    where the claim comes from; not shown
#   unless    earlier rules that say as much: if one has fired, this one does not
#   when      conditions, which must all hold; see below
#   check     for a hard case, a function of lib/doctor/launch_checks.c that must find something too
#   message   whole sentences: what was found, why it matters, what to do
#   match     a command on which the entry fires
#   no_match  a look-alike on which it does not
#   config    the text of serve.yaml, for examples that read it
#   shown     what a running server shows, for examples that need one: see lib/server/live.h
#
# "<<: *name" starts an entry as a copy of the one marked "&name".
#
# Conditions are tried in the order written. A setting that one asks for and that cannot be read is
# reported as unchecked, so put those first that most often fail.
#
#   server: [vllm, sglang]  one of these files of servers/
#   since: CHANGE           the release is known to have a change of `releases` in the server's file
#   before: CHANGE          it is known to lack it
#   not_since, not_before   the opposites, which also hold if the release is not known
#   SUBJECT: true           it is set, or holds
#   SUBJECT: false          it is not known to
#   --option: missing       it is known not to be set
#   --option: enabled       it is turned on, or off, by its last spelling or else its variable
#   --option: disabled
#   SUBJECT: {TEST: ...}    is, is_not: [words] (both need it set); starts: text;
#                           mentions, omits: [phrases, in either case];
#                           below, above, at_least: number
#
# A subject is an --option under its usual name, --option.key in its JSON, a VARIABLE, a key of
# `settings` in the server's file, sampling.FIELD for a default such as sampling.temperature, or one
# of these facts:
#
#   launch               a launch command was given      live         a running server was asked
#   complete             every argument is in sight      entrypoint   a service's, before variables
#   model                all the names that it goes by   release      the version, or the image's tag
#   hybrid               Qwen3.5 and its kin             thinks       a Qwen model, with thinking on
#   speculates, mtp      by any method; by MTP           draft-model  it loads a second model
#   spec-method          as vLLM or SGLang names it      full-graphs  vLLM's CUDA graphs are whole
#   arguments            all of them, as one text        dry-runs     nothing keeps DRY from running
#   caches-prefixes      given that it is a hybrid       context      one request's, in tokens
#   cache-type           the coarsest in the KV cache    cache-bits, value-cache-bits
#   config-false         a default that the --config file turns off
#   heeds-false          the server is known to obey that
#   context-unread       the context comes from an unknown variable
#   context-parts        among how many slots it is divided, if it is
#   default-share        of the GPU's memory, if no option gives one
#   thinking-text        the default for enable_thinking, if that is a string
#   xml-calls            it thinks, and has a reasoning parser and a Qwen XML tool parser
#   servers              the known ones, for a message
#
# In a message, {SUBJECT} is its value, {number:SUBJECT} and {count:SUBJECT} are that value as 0.97
# and as 4,096, {option:KEY} is the server's option for a key of `settings`, and {found} is what the
# check found.

# Problems

- &jinja
  name: no-tool-parser
  severity: problem
  basis: fact
  modes: &unparsed [call-in-answer, request-rejected]
  source: llama.cpp, common/arg.cpp and common/chat.cpp; its parser is derived from the template
  when:
    server: [llama.cpp]
    --jinja: disabled
  message: >-
    With --no-jinja, or LLAMA_ARG_JINJA turned off, llama.cpp refuses each request that has tools.
    Remove that setting.
  match: llama-server -m m.gguf --jinja --no-jinja
  no_match: llama-server -m m.gguf --no-jinja --jinja

- <<: *jinja
  unless: [no-tool-parser]
  when:
    server: [llama.cpp]
    --skip-chat-parsing: enabled
  message: >-
    With --skip-chat-parsing, or its variable, llama.cpp returns no tool calls. Remove that setting.
  match: llama-server -m m.gguf --skip-chat-parsing
  no_match: llama-server -m m.gguf --skip-chat-parsing --no-skip-chat-parsing

- name: no-tool-parser
  severity: problem
  basis: fact
  modes: *unparsed
  source: SGLang, server_args.py and entrypoints/openai/serving_chat.py
  when:
    server: [sglang]
    --tool-call-parser: missing
  message: >-
    There is no --tool-call-parser, so calls reach the agent as plain text. Add the model's parser
    (qwen3_coder for Qwen3.5 and 3.6).
  match: sglang serve --model-path m
  no_match: sglang serve --model-path m $EXTRA_ARGS

- &vllm-tools
  name: no-tool-parser
  severity: problem
  basis: fact
  modes: *unparsed
  source: vLLM answers 400 to automatic tool choice without both options
  when:
    server: [vllm]
    --tool-call-parser: missing
    model: {omits: [gpt-oss]}
  message: >-
    vLLM refuses an agent's requests unless it has both --enable-auto-tool-choice and
    --tool-call-parser (qwen3_coder for Qwen3.5 and 3.6). Give both.
  match: vllm serve m --enable-auto-tool-choice
  no_match: vllm serve openai/gpt-oss-20b

- <<: *vllm-tools
  unless: [no-tool-parser]
  when:
    server: [vllm]
    model: {omits: [gpt-oss]}
    --enable-auto-tool-choice: missing
  match: vllm serve m --tool-call-parser hermes
  no_match: vllm serve m --tool-call-parser hermes --enable-auto-tool-choice

- name: wrong-tool-parser
  severity: problem
  basis: fact
  flags: [tool-parser]
  source: the chat template of Qwen3.5, as in llama.cpp's models/templates/Qwen3.5-4B.jinja
  when:
    server: [vllm, sglang]
    hybrid: true
    model: {omits: [qwen3-next]}
    --chat-template: false
    --tool-call-parser: {is: [hermes, qwen, qwen25]}
  message: >-
    The {--tool-call-parser} parser reads calls as JSON, but this model's template writes them as
    <function=...> tags. Use --tool-call-parser qwen3_coder.
  match: vllm serve Qwen3.6-27B --tool-call-parser hermes
  no_match: vllm serve Qwen3-32B --tool-call-parser hermes

- &unchunked
  name: unchunked-prefill
  severity: problem
  basis: fact
  source: vLLM, model_executor/models/config.py; tests/engines/test_vllm.py sees the refusal
  when:
    server: [vllm]
    before: caches-hybrids-unchunked
    hybrid: true
    caches-prefixes: true
    --enable-chunked-prefill: disabled
  message: >-
    With prefix caching on this model, vLLM before 0.35 will not start under
    --no-enable-chunked-prefill. Remove that option.
  match: docker run vllm/vllm-openai:v0.34.0 Qwen3.6-27B --no-enable-chunked-prefill
  no_match: docker run vllm/vllm-openai:v0.35.0 Qwen3.6-27B --no-enable-chunked-prefill

- name: cache-needs-flash-attention
  severity: problem
  basis: fact
  source: in llama.cpp a quantised V cache fails with -fa off
  when:
    server: [llama.cpp]
    value-cache-bits: {below: 16}
    --flash-attn: disabled
  message: >-
    llama.cpp will not start with a quantised V cache and flash attention off. Remove --flash-attn
    or --cache-type-v.
  match: llama-server -m m.gguf -ctv q8_0 -fa off
  no_match: llama-server -m m.gguf -ctk q8_0 -fa off

- name: refused-option
  severity: problem
  basis: fact
  source: llama.cpp, common/arg.cpp
  when: {server: [llama.cpp]}
  check: option_with_equals
  message: >-
    llama.cpp does not take {found}=VALUE, and will not start. Put a space in place of the equals
    sign.
  match: llama-server -m m.gguf --ctx-size=65536
  no_match: llama-server -m m.gguf --override-kv a.b=int:1

- name: refused-option
  severity: problem
  basis: fact
  source: tests/real/test_llama_flags.py sees the refusal
  when: {server: [llama.cpp]}
  check: misread_switch
  message: llama.cpp does not take {found}, and will not start. Write on or off.
  match: LLAMA_ARG_JINJA=yes llama-server -m m.gguf
  no_match: LLAMA_ARG_JINJA=enabled llama-server -m m.gguf -fa auto

- &refused
  name: refused-option
  severity: problem
  basis: fact
  source: releases.refused in the server's file
  check: refused_options
  message: "{found}"
  match: docker run ghcr.io/ggml-org/llama.cpp:server-cuda-b8955 -m m.gguf --draft-max 8
  no_match: docker run ghcr.io/ggml-org/llama.cpp:server-cuda-b8954 -m m.gguf --draft-max 8

- &misread
  name: misread-size
  severity: problem
  basis: fact
  source: seen on llama.cpp b9222 and Ollama 0.24
  when: {server: [llama.cpp]}
  check: misread_size
  message: >-
    In {found}, llama.cpp reads the first digits and ignores the rest. Write the whole number in
    digits.
  match: llama-server -m m.gguf -c 32k
  no_match: llama-server -m m.gguf -c 32768

- <<: *misread
  when: {server: [ollama]}
  message: >-
    Ollama cannot read {found}, and takes its default, which may be as small as 4,096 tokens. It
    then drops old messages without a word. Write the whole number in digits.
  match: OLLAMA_CONTEXT_LENGTH=64k ollama serve
  no_match: OLLAMA_CONTEXT_LENGTH=65536 ollama serve

- <<: *misread
  source: human_readable_int() in vLLM and in SGLang, which know different units
  when: {server: [vllm, sglang]}
  message: The server cannot read {found}, and will not start. Write the whole number in digits.
  match: sglang serve --model-path m --context-length 32K
  no_match: vllm serve m --max-model-len 32K

- name: ignore-eos
  severity: problem
  basis: fact
  modes: [token-limit, loop]
  source: llama.cpp, common/arg.cpp
  when:
    server: [llama.cpp]
    --ignore-eos: true
  message: >-
    --ignore-eos bans the token that ends a turn, so replies run on to their limit. Remove it;
    against early stops, use qwendiag watch --nudge.
  match: llama-server -m m.gguf --ignore-eos
  no_match: llama-server -m m.gguf

- name: ignored-sampling
  severity: problem
  basis: fact
  flags: [presence-penalty]
  source: vLLM, config/model.py; tests/engines/test_vllm.py reads the defaults that it keeps
  when: {server: [vllm]}
  check: defaults_lost
  message: "{found} Have the agent send it with each request."
  match: vllm serve m --override-generation-config '{"seed":1}'
  no_match: vllm serve m --override-generation-config '{"repetition_penalty":1.05}'

- name: ignored-variable
  severity: problem
  basis: fact
  flags: [cuda-graphs]
  source: vLLM's options have no general form as variables
  when:
    server: [vllm]
    entrypoint: {omits: [VLLM_ENFORCE_EAGER]}  # A script may turn it into the option.
    --enforce-eager: missing
    VLLM_ENFORCE_EAGER: {is: ["on", "true", "yes", "1"]}
  message: >-
    VLLM_ENFORCE_EAGER is not a variable that vLLM reads, so CUDA graphs stay on. Use
    --enforce-eager.
  match: VLLM_ENFORCE_EAGER=1 vllm serve m
  no_match: VLLM_ENFORCE_EAGER=1 vllm serve m --enforce-eager

- name: ignored-variable
  severity: problem
  basis: fact
  flags: [attention]
  source: the published source of vLLM 0.13 to 0.35
  when:
    server: [vllm]
    entrypoint: {omits: [VLLM_ATTENTION_BACKEND]}
    --attention-backend: missing
    VLLM_ATTENTION_BACKEND: {is_not: [""]}
    --attention-config: missing
    not_before: ignores-backend-variable
  message: >-
    Since 0.15, vLLM does not read VLLM_ATTENTION_BACKEND, and chooses the kernel itself. Use
    --attention-backend.
  match: docker run -e VLLM_ATTENTION_BACKEND=FLASHINFER vllm/vllm-openai:v0.15.0 m
  no_match: docker run -e VLLM_ATTENTION_BACKEND=FLASHINFER vllm/vllm-openai:v0.14.1 m

- &renamed-variable
  name: ignored-variable
  severity: problem
  basis: fact
  source: releases in servers/llama.cpp.yaml
  when:
    server: [llama.cpp]
    since: renames-template-variable
    LLAMA_CHAT_TEMPLATE_KWARGS: true
    LLAMA_ARG_CHAT_TEMPLATE_KWARGS: false
  message: >-
    Since b9360, llama.cpp does not read LLAMA_CHAT_TEMPLATE_KWARGS. Use --chat-template-kwargs.
  match: docker run -e LLAMA_CHAT_TEMPLATE_KWARGS={} ghcr.io/ggml-org/llama.cpp:server-b9360
  no_match: docker run -e LLAMA_CHAT_TEMPLATE_KWARGS={} ghcr.io/ggml-org/llama.cpp:server-b9222

- <<: *renamed-variable
  when:
    server: [llama.cpp]
    before: renames-template-variable
    LLAMA_ARG_CHAT_TEMPLATE_KWARGS: true
    LLAMA_CHAT_TEMPLATE_KWARGS: false
  message: >-
    Before b9360, llama.cpp does not read LLAMA_ARG_CHAT_TEMPLATE_KWARGS. Use
    --chat-template-kwargs.
  match: docker run -e LLAMA_ARG_CHAT_TEMPLATE_KWARGS={} ghcr.io/ggml-org/llama.cpp:server-b9222
  no_match: docker run -e LLAMA_ARG_CHAT_TEMPLATE_KWARGS={} ghcr.io/ggml-org/llama.cpp:server-b9360

- <<: *renamed-variable
  when:
    server: [llama.cpp]
    since: renames-draft-variables
    LLAMA_ARG_MODEL_DRAFT: true
    LLAMA_ARG_SPEC_DRAFT_MODEL: false
  message: Since b8955, llama.cpp does not read LLAMA_ARG_MODEL_DRAFT. Use --spec-draft-model.
  match: docker run -e LLAMA_ARG_MODEL_DRAFT=d.gguf ghcr.io/ggml-org/llama.cpp:server-b9222
  no_match: docker run -e LLAMA_ARG_MODEL_DRAFT=d.gguf ghcr.io/ggml-org/llama.cpp:server-b8646

- name: ignored-false
  severity: problem
  basis: fact
  source: vLLM, utils/argparse_utils.py; tests/engines/test_vllm.py runs its parser
  when:
    server: [vllm]
    config-false: true
    heeds-false: false
  message: >-
    vLLM drops '{config-false}: false' from a --config file, and its default applies; since 0.28,
    only `vllm serve` does. Write 'no-{config-false}: true'.
  config: "enable-prefix-caching: false"
  match: vllm serve m --config serve.yaml
  no_match: >-
    docker run --entrypoint python3 vllm/vllm-openai:v0.28.0
    -m vllm.entrypoints.openai.api_server --config serve.yaml

- name: ignored-json
  severity: problem
  basis: fact
  source: vLLM, utils/argparse_utils.py; tests/engines/test_vllm.py runs its parser
  when: {server: [vllm]}
  check: dotted_key_beside_json
  message: >-
    {found} replaces the whole JSON value of that option; it does not add to it. Put the key inside
    the JSON.
  match: vllm serve m -sc '{"method":"mtp"}' -sc.num_speculative_tokens 2
  no_match: vllm serve m -sc '{"method":"mtp"}' -cc.cudagraph_mode=NONE

- name: ignored-thinking-switch
  severity: problem
  basis: fact
  flags: [thinking]
  source: the chat template of Qwen3.5, as in llama.cpp's models/templates/Qwen3.5-4B.jinja
  when:
    server: [vllm, sglang]
    thinking-text: {is: ["false", "False", "FALSE"]}
  message: >-
    enable_thinking is the string "false", and only the boolean turns thinking off. Write it without
    quotes, in lower case.
  match: vllm serve m --default-chat-template-kwargs '{"enable_thinking":"False"}'
  no_match: vllm serve m --default-chat-template-kwargs '{"enable_thinking":false}'

- name: ignored-thinking-switch
  severity: problem
  basis: fact
  source: tests/real/test_llama_flags.py sees the refusal
  when:
    server: [llama.cpp]
    thinking-text: true
  message: >-
    enable_thinking is a string, so llama.cpp refuses requests with HTTP 400. Write true or false
    without quotes, in lower case.
  match: llama-server -m m.gguf --chat-template-kwargs '{"enable_thinking":"true"}'
  no_match: llama-server -m m.gguf --chat-template-kwargs '{"enable_thinking":false}'

- name: ignored-spec-none
  severity: problem
  basis: fact
  flags: [spec]
  source: llama.cpp, common/arg.cpp; --spec-type accumulates
  when:
    server: [llama.cpp]
    speculates: true
    --spec-type: {is: [none]}
  message: >-
    --spec-type none cancels neither an earlier type nor a draft model, so speculation stays on.
    Remove those options instead.
  match: llama-server -m m.gguf --spec-type draft-mtp --spec-type none
  no_match: llama-server -m m.gguf --spec-type none

# Warnings

- <<: *refused
  severity: warning
  check: likely_refused_options
  message: "{found} Your release is not known; an older one, or a fork, may start as it is."
  match: sglang serve --model-path m --disable-cuda-graph
  no_match: docker run vllm/vllm-openai:nightly-0a1b2c m --mamba-cache-mode align

- name: ignored-sampling
  severity: warning
  basis: fact
  link: https://github.com/ollama/ollama/issues/15783
  source: tests/real/test_llama_flags.py sees it on 0.24
  when:
    server: [ollama]
    since: drops-penalties
    before: runs-llama-server
    hybrid: true
    sampling.presence_penalty: {above: 0}
  message: >-
    Ollama {release} runs this model on its own engine, which applies no penalties, so the presence
    penalty of {number:sampling.presence_penalty} does nothing against loops. Upgrade to 0.30.
  shown: {model_path: qwen3.5:9b, presence_penalty: 1.5}
  match: docker run ollama/ollama:0.24.0
  no_match: docker run ollama/ollama:0.30.0

- <<: *unchunked
  severity: warning
  unless: [unchunked-prefill]
  when:
    server: [vllm]
    hybrid: true
    caches-prefixes: true
    --enable-chunked-prefill: disabled
    not_since: caches-hybrids-unchunked
  match: vllm serve Qwen3.6-27B --enable-prefix-caching --no-enable-chunked-prefill

- name: ignored-sampling
  severity: warning
  basis: fact
  flags: [presence-penalty]
  source: vLLM, config/model.py, in the published source of 0.13 to 0.35
  when: {server: [vllm]}
  check: defaults_maybe_lost
  message: "{found} If yours is that old, have the agent send it with each request."
  match: vllm serve m --override-generation-config '{"presence_penalty":1.2}'
  no_match: >-
    docker run vllm/vllm-openai:v0.31.0 m --override-generation-config '{"presence_penalty":1.2}'

- name: no-reasoning-parser
  severity: warning
  basis: fact
  flags: [reasoning-parser]
  source: llama.cpp, common/arg.cpp and common/chat.cpp
  when:
    server: [llama.cpp]
    thinks: true
    --reasoning-format: {is: [none]}
  message: >-
    With --reasoning-format none, the agent gets the thinking as part of the answer. Remove that
    option.
  match: llama-server -m Qwen3-8B.gguf --reasoning-format none
  no_match: llama-server -m Qwen3-8B.gguf --reasoning-format none -rea off

- name: no-reasoning-parser
  severity: warning
  basis: fact
  flags: [reasoning-parser]
  source: vLLM, reasoning/qwen3_reasoning_parser.py; SGLang, parser/reasoning_parser.py
  when:
    server: [vllm, sglang]
    thinks: true
    --reasoning-parser: missing
  message: >-
    This model thinks, and there is no reasoning parser, so the agent gets the thinking as part of
    the answer. Add --reasoning-parser qwen3.
  match: vllm serve Qwen3-8B
  no_match: vllm serve Qwen3-4B-Instruct-2507

- name: thinking-hides-calls
  severity: warning
  basis: fact
  flags: [thinking]
  source: vLLM, reasoning/qwen3_reasoning_parser.py and parser/qwen3.py
  when:
    server: [vllm]
    xml-calls: true
    before: one-qwen-parser
  message: >-
    Thinking is on with the {--tool-call-parser} parser. vLLM {release} can lose a tool call that
    begins inside the thinking, and the agent sees an empty turn. Upgrade, or turn thinking off.
  match: >-
    docker run vllm/vllm-openai:v0.23.0 Qwen3-8B --reasoning-parser qwen3
    --tool-call-parser qwen3_xml
  no_match: >-
    docker run vllm/vllm-openai:v0.24.0 Qwen3-8B --reasoning-parser qwen3
    --tool-call-parser qwen3_xml

- name: reasoning-content-dropped
  severity: warning
  basis: fact
  source: the published source of vLLM 0.13 to 0.35
  when:
    server: [vllm]
    --reasoning-parser: true
    thinks: true
    since: drops-reasoning-content
    before: reads-reasoning-content-again
  message: >-
    vLLM {release} silently drops earlier thinking that an agent sends back as reasoning_content.
    Upgrade, or have the agent send it as reasoning.
  match: docker run vllm/vllm-openai:v0.16.0 Qwen3-8B --reasoning-parser qwen3
  no_match: docker run vllm/vllm-openai:v0.22.0 Qwen3-8B --reasoning-parser qwen3

- name: spec-with-prefix-cache
  severity: warning
  basis: reported
  flags: [prefix-cache, spec]
  link: https://github.com/vllm-project/vllm/issues/50188
  source: the link, which covers MTP on Qwen3.6, whose architecture is Qwen3.5's
  when:
    server: [vllm]
    hybrid: true
    model: {omits: [next]}
    mtp: true
    caches-prefixes: true
  message: >-
    MTP and prefix caching are both on. With Qwen3.6 on vLLM 0.23, that broke tool calls on repeated
    prompts until the cache was turned off. Try --no-enable-prefix-caching, or no speculation.
  match: vllm serve Qwen3.6-27B --spec-method mtp --enable-prefix-caching
  no_match: vllm serve Qwen3-Next-80B --spec-method mtp --enable-prefix-caching

- name: spec-with-prefix-cache
  severity: warning
  basis: suspected
  flags: [prefix-cache, spec]
  source: by analogy with the report above
  unless: [spec-with-prefix-cache]
  when:
    server: [vllm]
    hybrid: true
    speculates: true
    caches-prefixes: true
  message: >-
    Speculative decoding and prefix caching are both on. That has broken tool calls with MTP on
    Qwen3.6, and may here too. Try --no-enable-prefix-caching, or no speculation.
  match: docker run vllm/vllm-openai:v0.28.0 Qwen3.6-27B --spec-method ngram
  no_match: docker run vllm/vllm-openai:v0.27.1 Qwen3.6-27B --spec-method ngram

- &full-graphs
  name: mtp-with-full-graphs
  severity: warning
  basis: reported
  flags: [cuda-graphs, spec, kv-cache]
  link: https://github.com/vllm-project/vllm/issues/40880
  source: >-
    the link, on 0.19; github.com/Blackwellboy/model-serving-minefield/pull/35, on 0.27.1. The
    default is in vLLM's config/vllm.py
  when:
    server: [vllm]
    mtp: true
    cache-type: {starts: turboquant}
    full-graphs: true
  message: >-
    MTP runs under full CUDA graphs, vLLM's default, with a TurboQuant cache. From 0.19 to at least
    0.27, that has given loops, garbage and broken tool calls. Try -cc.cudagraph_mode=PIECEWISE, or
    --enforce-eager.
  match: vllm serve m --spec-method mtp --kv-cache-dtype turboquant_k8v4
  no_match: vllm serve m --spec-method mtp --kv-cache-dtype turboquant_k8v4 -O1

- <<: *full-graphs
  flags: [cuda-graphs, spec]
  link: https://github.com/vllm-project/vllm/issues/45425
  source: the link
  unless: [mtp-with-full-graphs]
  when:
    server: [vllm]
    mtp: true
    --decode-context-parallel-size: {above: 1}
    full-graphs: true
  message: >-
    MTP runs under full CUDA graphs, vLLM's default, with decode context parallelism. With GLM-5.1
    on 0.22, that cut replies short or made them loop. Try -cc.cudagraph_mode=PIECEWISE, or
    --enforce-eager.
  match: vllm serve m --spec-method mtp -dcp 4
  no_match: vllm serve m --spec-method mtp -dcp 4 -cc.cudagraph_mode=PIECEWISE

- &ngram
  name: ngram-with-structured-output
  severity: warning
  basis: reported
  flags: [spec, async-scheduling]
  link: https://github.com/vllm-project/vllm/issues/49694
  source: the link, and vLLM's report 52620
  when:
    server: [vllm]
    spec-method: {is: [ngram_gpu]}
  message: >-
    With ngram_gpu drafts, concurrent requests for structured output have ended in HTTP 500 or been
    cut short, when the grammar refused a draft. If clients send schemas or force tool calls, try
    without speculation.
  match: vllm serve m -sc '{"method":"ngram_gpu"}'
  no_match: vllm serve m -sc '{"method":"mtp"}'

- <<: *ngram
  flags: [spec]
  link: https://github.com/vllm-project/vllm/issues/56077
  source: the link, on 0.28; vLLM's report 40875 for prompt_lookup_min
  when:
    server: [vllm]
    spec-method: {is: [ngram]}
    --tool-call-parser: {is: [qwen3_coder, qwen3_xml, mimo]}
  message: >-
    N-gram drafts have mangled structured output such as the arguments of Qwen's tool calls, whose
    markup they copy from the prompt. Try without speculation; a prompt_lookup_min of 8 has helped
    too.
  match: vllm serve m -sc '{"method":"ngram"}' --tool-call-parser qwen3_coder
  no_match: vllm serve m -sc '{"method":"ngram"}' --tool-call-parser hermes

- <<: *ngram
  basis: suspected
  flags: [spec]
  source: by analogy with the reports above
  unless: [ngram-with-structured-output]
  when:
    server: [vllm]
    spec-method: {is: [ngram]}
    arguments: {mentions: [structured-outputs-config, structured_outputs_config, guided-decoding]}
  message: >-
    N-gram drafts are on, and the server is set up for structured output. Such drafts have broken
    replies under a grammar. If those fail or are cut short, try without speculation.
  match: vllm serve m -sc '{"method":"ngram"}' --structured-outputs-config.backend xgrammar
  no_match: vllm serve m -sc '{"method":"eagle"}' --structured-outputs-config.backend xgrammar

- name: dry-sampling
  severity: warning
  basis: reported
  flags: [dry]
  link: https://github.com/ggml-org/llama.cpp/issues/26754
  source: the link, where turning it off and on again decided it
  when:
    server: [llama.cpp]
    sampling.dry_multiplier: {above: 0}
    dry-runs: true
  message: >-
    DRY sampling is on (--dry-multiplier {number:sampling.dry_multiplier}). It penalises text that
    repeats the context, even at temperature 0, so paths, URLs and code that must be copied come out
    altered or cut short. Remove that option for an agent.
  match: llama-server -m m.gguf --dry-multiplier 0.8
  no_match: llama-server -m m.gguf --dry-multiplier 0.8 --dry-penalty-last-n 0

- name: expert-count
  severity: warning
  basis: suspected
  modes: [garbage, loop, word-salad]
  link: https://github.com/ggml-org/llama.cpp/pull/18029
  source: the link, whose author saw the output worsen as experts were taken away
  when:
    arguments: {mentions: [expert_used_count, num_experts_per_tok]}
  message: >-
    The number of experts that each token uses is overridden. The model was trained with its own,
    and another can spoil the output. Try without that override.
  match: llama-server -m m.gguf --override-kv qwen35moe.expert_used_count=int:4
  no_match: llama-server -m m.gguf --override-kv tokenizer.ggml.add_bos_token=bool:false

- name: patches
  severity: warning
  basis: suspected
  flags: [patches]
  source: none recorded
  check: mounts_over_code
  message: >-
    The container patches the server's own code ({found}). A patch fits only the build that it was
    made for. Try without.
  match: docker run -v /srv/a.py:/usr/lib/site-packages/vllm/a.py:ro vllm/vllm-openai m
  no_match: docker run -v /srv/a:/usr/lib/site-packages/vllm/fused_moe/configs vllm/vllm-openai m

- &draft-memory
  name: draft-memory
  severity: warning
  basis: suspected
  flags: [memory, spec]
  source: none recorded
  when:
    server: [vllm, sglang]
    memory_share: {at_least: 0.93}
    draft-model: true
  message: >-
    {option:memory_share} {number:memory_share} leaves little memory to spare beside a draft model,
    so a long prompt may kill a worker. Try 0.90, and check the server's log with --log.
  match: vllm serve m --spec-model small --gpu-memory-utilization 0.97
  no_match: vllm serve m --spec-method mtp --gpu-memory-utilization 0.97

- <<: *draft-memory
  when:
    server: [vllm]
    draft-model: true
    default-share: {at_least: 0.93}
    --gpu-memory-utilization: missing
  message: >-
    On CUDA and ROCm, vLLM {release} takes all the memory that it measures as free, which leaves
    little to spare beside a draft model. If a long prompt kills a worker, try
    --gpu-memory-utilization 0.90, and check the server's log with --log.
  match: docker run vllm/vllm-openai:v0.34.0 m --spec-model small
  no_match: docker run vllm/vllm-openai:v0.33.0 m --spec-model small

- name: coarse-kv-cache
  severity: warning
  basis: suspected
  flags: [kv-cache]
  source: none recorded
  when:
    cache-bits: {below: 8}
  message: >-
    The KV cache is {cache-type}, which is coarse enough to spoil exact copying and long
    conversations. Try 8 or 16 bits.
  match: llama-server -m m.gguf -ctk q8_0 -ctv q4_0
  no_match: llama-server -m m.gguf -ctk q8_0 -ctv q8_0

- name: low-temperature
  severity: warning
  basis: suspected
  flags: [temperature]
  source: Qwen's advice on sampling, as third-party copies of its model cards give it
  when:
    sampling.temperature: {below: 0.5}
    thinks: true
  message: >-
    The default temperature is {number:sampling.temperature}. A thinking model tends to loop when it
    is so low; Qwen advises 0.6 to 1.0.
  match: llama-server -m Qwen3-8B.gguf --temp 0.2
  no_match: llama-server -m Devstral.gguf --temp 0.2

- &penalties
  name: penalties
  severity: warning
  basis: suspected
  flags: [repetition-penalty, presence-penalty]
  source: Qwen advises a repetition penalty of 1.0, and a presence penalty of at most 1.5
  when:
    sampling.repetition_penalty: {above: 1}
    sampling.presence_penalty: {above: 0}
  message: >-
    A repetition penalty ({number:sampling.repetition_penalty}) and a presence penalty
    ({number:sampling.presence_penalty}) are both set. Together they can push the model into endless
    unrelated words. Keep one.
  match: llama-server -m m.gguf --repeat-penalty 1.05 --presence-penalty 1
  no_match: llama-server -m m.gguf --repeat-penalty 1 --presence-penalty 1

- <<: *penalties
  unless: [penalties]
  when:
    sampling.repetition_penalty: {above: 1.1}
  message: >-
    The repetition penalty is {number:sampling.repetition_penalty}. Code and tool calls must repeat
    themselves, and a penalty so high can garble them. Lower it.
  match: llama-server -m m.gguf --repeat-penalty 1.3
  no_match: llama-server -m m.gguf --repeat-penalty 1.1

- <<: *penalties
  unless: [penalties]
  when:
    sampling.presence_penalty: {above: 1.5}
  message: >-
    The presence penalty is {number:sampling.presence_penalty}. Code and tool calls must repeat
    themselves, and a penalty so high can garble them. Lower it.
  match: llama-server -m m.gguf --presence-penalty 2
  no_match: llama-server -m m.gguf --presence-penalty 1.5

- name: output-cap
  severity: warning
  basis: fact
  modes: [token-limit]
  source: vLLM, config/model.py; max_new_tokens is a hard cap
  when:
    server: [vllm]
    sampling.max_new_tokens: {at_least: 1, below: 8000}
  message: >-
    max_new_tokens limits replies to {count:sampling.max_new_tokens} tokens, which thinking or one
    long call can use up. Raise it or remove it.
  match: vllm serve m --override-generation-config '{"max_new_tokens":1024}'
  no_match: vllm serve m --override-generation-config '{"max_new_tokens":32768}'

- name: output-cap
  severity: warning
  basis: fact
  modes: [token-limit]
  source: llama.cpp, common/arg.cpp
  when:
    server: [llama.cpp]
    --n-predict: {at_least: 1, below: 8000}
  message: >-
    --n-predict limits replies to {count:--n-predict} tokens unless the agent sets its own limit,
    which thinking or one long call can use up. Raise it or remove it.
  match: llama-server -m m.gguf -n 512
  no_match: llama-server -m m.gguf -n -1

- &short-context
  name: short-context
  severity: warning
  basis: suspected
  modes: [context-overflow, context-truncated, token-limit]
  source: none recorded for the size; Ollama drops messages in server/prompt.go
  when:
    server: [ollama]
    live: false  # A running server's context is for the probes to judge.
    context: {below: 8192}
  message: >-
    The context is {count:context} tokens, which an agent's prompt and tools can fill in a few
    turns. Ollama then drops old messages without a word. Raise it to 32,768 or more.
  match: OLLAMA_CONTEXT_LENGTH=4096 ollama serve
  no_match: OLLAMA_CONTEXT_LENGTH=8192 ollama serve

- <<: *short-context
  when:
    live: false
    context: {below: 8192}
    context-parts: true
  message: >-
    The context is divided among {context-parts} slots, so a request gets {count:context} tokens,
    which an agent's prompt and tools can fill in a few turns. Raise it, lower --parallel, or add
    --kv-unified.
  match: llama-server -m m.gguf -c 16384 -np 4
  no_match: llama-server -m m.gguf -c 16384 -np 4 -kvu

- <<: *short-context
  unless: [short-context]
  when:
    live: false
    context: {below: 8192}
  message: >-
    The context is {count:context} tokens, which an agent's prompt and tools can fill in a few
    turns. Raise it to 32,768 or more.
  match: vllm serve m --max-model-len 4k
  no_match: llama-server -m m.gguf -c 0

- name: truncation-allowed
  severity: warning
  basis: fact
  modes: [context-truncated]
  source: SGLang, managers/tokenizer_manager.py
  when:
    server: [sglang]
    --allow-auto-truncate: true
  message: >-
    With --allow-auto-truncate, a conversation that is too long loses text silently, and the agent
    gets no error on which to compact it. Remove that option.
  match: sglang serve --model-path m --allow-auto-truncate
  no_match: sglang serve --model-path m

- name: truncation-allowed
  severity: warning
  basis: fact
  modes: [context-truncated]
  source: llama.cpp, common/arg.cpp; tests/real/test_doctor.py sees it shift
  when:
    server: [llama.cpp]
    --context-shift: enabled
  message: >-
    With --context-shift, a conversation that is too long loses text silently, and the agent gets no
    error on which to compact it. (For a model that cannot shift, llama.cpp logs that it ignores
    this.) Remove that option, or LLAMA_ARG_CONTEXT_SHIFT.
  match: llama-server -m m.gguf --context-shift
  no_match: llama-server -m m.gguf --context-shift --no-context-shift

# Notes

- name: ignored-sampling
  severity: note
  basis: fact
  source: vLLM, config/model.py
  unless: [ignored-sampling]
  when: {server: [vllm]}
  check: neutral_defaults_lost
  message: "{found} At this value nothing is lost, but another would have to come with each request."
  match: vllm serve m --override-generation-config '{"presence_penalty":0}'
  no_match: vllm serve m --override-generation-config '{"min_p":0}'

- &thinking
  name: thinking
  severity: note
  basis: suspected
  flags: [thinking]
  source: >-
    EOS inside thinking gives reasoning and no content; from 2026-06-15 a <tool_call> always ends
    the reasoning in vLLM's parser/qwen3.py
  unless: [thinking-hides-calls, thinking]
  when:
    server: [vllm]
    xml-calls: true
    release: {starts: nightly-}
  message: >-
    With thinking on, a turn comes back empty if the model ends it mid-thought, or writes a call
    there that {--tool-call-parser} does not pick up. Check the date of your nightly: builds from
    before 15 June 2026 lose more such calls. If your agent just stops, try thinking off first.
  match: >-
    docker run vllm/vllm-openai:nightly-0a1b2c Qwen3-8B --reasoning-parser qwen3
    --tool-call-parser qwen3_xml
  no_match: &unversioned vllm serve Qwen3-8B --reasoning-parser qwen3 --tool-call-parser qwen3_xml

- <<: *thinking
  when:
    server: [vllm]
    xml-calls: true
  message: >-
    With thinking on, a turn comes back empty if the model ends it mid-thought, or writes a call
    there that {--tool-call-parser} does not pick up. If your agent just stops, try thinking off
    first.
  match: *unversioned
  no_match: vllm serve Qwen3-8B --reasoning-parser qwen3 --tool-call-parser hermes

- <<: *thinking
  when:
    thinks: true
    hybrid: true
  message: >-
    With thinking on, a turn comes back empty if the model ends it mid-thought. If your agent just
    stops, try thinking off first.
  match: llama-server -m Qwen3.6-27B.gguf
  no_match: llama-server -m Qwen3.6-27B.gguf --reasoning-budget 0

- name: speculation
  severity: note
  basis: suspected
  flags: [spec]
  source: none recorded
  unless: [spec-with-prefix-cache]
  when:
    speculates: true
  message: >-
    Speculative decoding is on. It should not change the output, but it hands the parsers several
    tokens at once, and is often blamed for broken calls.
  match: sglang serve --model-path m --speculative-algo NEXTN
  no_match: llama-server -m m.gguf --spec-type none

- <<: *full-graphs
  severity: note
  basis: suspected
  flags: [cuda-graphs, spec]
  source: by analogy with the reports above; most who run the default report no trouble
  unless: [mtp-with-full-graphs]
  when:
    server: [vllm]
    mtp: true
    full-graphs: true
  message: >-
    MTP runs under full CUDA graphs, as is vLLM's default. That is usually sound, but with some
    attention kernels it has given loops and garbage. If you see those, try
    -cc.cudagraph_mode=PIECEWISE.
  match: vllm serve m --spec-method mtp
  no_match: vllm serve m --spec-method mtp --enforce-eager

- <<: *ngram
  severity: note
  basis: suspected
  flags: [spec]
  link: https://github.com/sgl-project/sglang/issues/17576
  source: the link, which is closed, and vLLM's reports above
  unless: [ngram-with-structured-output]
  when:
    server: [vllm, sglang]
    spec-method: {is: [ngram, NGRAM]}
  message: >-
    N-gram drafts have clashed with structured output in both vLLM and SGLang. If requests with a
    schema or a forced tool call fail, try without speculation.
  match: sglang serve --model-path m --speculative-algorithm NGRAM
  no_match: sglang serve --model-path m --speculative-algorithm EAGLE

- &float16
  name: float16
  severity: note
  basis: suspected
  flags: [dtype]
  source: none recorded
  when:
    server: [vllm, sglang]
    --dtype: {is: [half, float16]}
    hybrid: true
  message: >-
    The model runs in float16, which can overflow where bfloat16 does not. If replies are garbage
    such as !!!!, try --dtype bfloat16.
  match: vllm serve Qwen3.6-27B --dtype half
  no_match: vllm serve Qwen3.6-27B-AWQ --dtype bfloat16

- &float16-checkpoint
  <<: *float16
  when:
    server: [vllm, sglang]
    hybrid: true
    model: {mentions: [awq, gptq]}
    --dtype: missing
  message: >-
    AWQ and GPTQ checkpoints often run in float16, which can overflow where bfloat16 does not. If
    replies are garbage such as !!!!, try --dtype bfloat16.
  match: vllm serve Qwen3.6-27B-AWQ

- <<: *float16-checkpoint
  when:
    server: [vllm, sglang]
    hybrid: true
    model: {mentions: [awq, gptq]}
    --dtype: {is: [auto]}
  match: vllm serve Qwen3.6-27B-GPTQ --dtype auto

- name: quantised-kv-cache
  severity: note
  basis: suspected
  flags: [kv-cache]
  source: none recorded
  when:
    cache-bits: {is: ["8"]}
  message: >-
    The KV cache is {cache-type}. That is usually harmless, but it changes the output, and has been
    said both to cause loops and to cure them.
  match: vllm serve m --kv-cache-dtype fp8
  no_match: vllm serve m --kv-cache-dtype auto

- &template
  name: custom-template
  severity: note
  basis: suspected
  flags: [template]
  source: none recorded
  when:
    --chat-template: true
  message: >-
    The chat template is not the model's own. If it writes thinking or calls differently, the
    parsers may miss them.
  match: vllm serve m --chat-template mine.jinja
  no_match: llama-server -m m.gguf --chat-template-kwargs {}

- <<: *template
  unless: [custom-template]
  when:
    --chat-template-file: true
  match: llama-server -m m.gguf --chat-template-file mine.jinja

- name: checkpoint-memory
  severity: note
  basis: suspected
  flags: [ctx-checkpoints]
  source: llama.cpp, common/arg.cpp, for the default of 32
  when:
    server: [llama.cpp]
    hybrid: true
    speculates: true
    --ctx-checkpoints: missing
  message: >-
    llama.cpp keeps up to 32 context checkpoints for this model, beside what speculation needs. If
    it runs out of memory, lower --ctx-checkpoints.
  match: llama-server -m Qwen3.6-27B.gguf --spec-type draft-mtp
  no_match: llama-server -m Qwen3.6-27B.gguf --spec-type draft-mtp -ctxcp 8

- name: default-context
  severity: note
  basis: fact
  source: Ollama, envconfig/config.go and server/prompt.go; its default depends on the GPU's memory
  unless: [misread-size]
  when:
    server: [ollama]
    complete: true
    context: false
    context-unread: false
  message: >-
    OLLAMA_CONTEXT_LENGTH is not set, so the context may be as small as 4,096 tokens, past which
    Ollama drops old messages without a word. Set it, or measure it with --url.
  match: ollama serve
  no_match: OLLAMA_CONTEXT_LENGTH=$UNKNOWN_SIZE ollama serve

- &partly-read
  name: partly-read
  severity: note
  basis: fact
  source: what qwendiag itself could read
  when:
    server: [generic]
    launch: true
  message: >-
    This does not look like {servers}, so few rules apply. If a script starts the server, give it as
    --server @FILE.
  match: ./start.sh --port 9000
  no_match: vllm serve m

- <<: *partly-read
  unless: [partly-read]
  when:
    launch: true
    complete: false
  message: >-
    Some arguments may come from a script, a variable or a file that could not be read, so missing
    options were not looked for.
  match: vllm serve m $EXTRA_ARGS
