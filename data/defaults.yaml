# Making a request's field last: as a server's own default, or else in the client's settings.

# For each server, the launch options that do what a field does. Of those that fit, all that the
# launch has already are changed, or else the first is added.
#
#   field    A dotted path. A last part of * stands for any key.
#   is       The entry fits only this value.
#   option   It takes the field's value,
#   to       or this one; "" for a switch.
#   as_key   The option takes a JSON object, in which the field's last part is set.
#   since    A name from `releases.changes` in the server's file. The release must be known.
#   lacking  The releases that lack the option, as in `releases.refused`. An unknown one has it.
#
# A cap on the reply's length is not here: a server's option can lower a client's cap, but not raise
# it. Ollama takes its defaults from a Modelfile, and not from its launch.
servers:
  llama.cpp:  # tests/real/test_defaults.py holds each of these to the tested build.
    - {field: chat_template_kwargs.enable_thinking, is: false, option: --reasoning, to: "off"}
    - {field: chat_template_kwargs.enable_thinking, is: true, option: --reasoning, to: "on"}
    - {field: chat_template_kwargs.*, option: --chat-template-kwargs, as_key: true}
    - {field: cache_prompt, is: false, option: --no-cache-prompt, to: ""}
    - {field: reasoning_format, option: --reasoning-format}
    - {field: temperature, option: --temp}
    - {field: top_p, option: --top-p}
    - {field: top_k, option: --top-k}
    - {field: min_p, option: --min-p}
    - {field: repeat_penalty, option: --repeat-penalty}
    - {field: presence_penalty, option: --presence-penalty}
    - {field: frequency_penalty, option: --frequency-penalty}
    - {field: dry_multiplier, option: --dry-multiplier}

  vllm:  # See get_diff_sampling_param() in vllm/config/model.py.
    - {field: chat_template_kwargs.*, option: --default-chat-template-kwargs, as_key: true,
       lacking: {before: "0.14"}}
    - {field: cache_salt, is: $fresh, option: --no-enable-prefix-caching, to: ""}
    - {field: temperature, option: --override-generation-config, as_key: true}
    - {field: top_p, option: --override-generation-config, as_key: true}
    - {field: top_k, option: --override-generation-config, as_key: true}
    - {field: min_p, option: --override-generation-config, as_key: true}
    - {field: repetition_penalty, option: --override-generation-config, as_key: true}
    - {field: presence_penalty, option: --override-generation-config, as_key: true,
       since: reads-default-penalties}
    - {field: frequency_penalty, option: --override-generation-config, as_key: true,
       since: reads-default-penalties}

  # --preferred-sampling-params does not reach a chat, whose request is first filled in from the
  # model's own defaults.
  sglang:
    - {field: chat_template_kwargs.*, option: --default-chat-template-kwargs, as_key: true,
       lacking: {before: "0.5.16"}}
    - {field: cache_salt, is: $fresh, option: --disable-radix-cache, to: ""}

# For each client:
#
#   place    Where its settings are, for people.
#   instructions  The file whose text it adds to the system prompt.
#   path     The keys under which it takes fields for each request; MODEL is the model's name.
#   renamed  Fields that it takes under another name.
#   fixed    Fields that cannot be set there.
#   sends    Fields that it may send unasked, and when.
clients:
  opencode:  # 1.19.5
    place: opencode.json (usually in ~/.config/opencode), in your server's entry under "provider"
    instructions: AGENTS.md in the folder of your project
    path: [models, MODEL, options]
    renamed: {reasoning_effort: reasoningEffort}
    fixed: [model, stream]
    sends:
      max_tokens: in every request
      temperature: &agent_or_older if its settings have one, and older releases choose one for Qwen models
      top_p: *agent_or_older

  qwen-code:  # 0.15.10
    place: settings.json (usually in ~/.qwen)
    instructions: QWEN.md in the folder of your project
    path: [model, generationConfig, extra_body]
    fixed: [model, stream]
    sends:
      max_tokens: unless its settings have samplingParams
