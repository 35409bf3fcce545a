# Routers: servers that start one model server for each model.
#
#   title        For people.
#   owner        Its "owned_by" in /v1/models.
#   mark         What only a router has in an entry of that list.
#   placeholder  A name that it lists without there being such a model.
#   hides_names  It serves aliases and models that it does not list.
#   prefix       A model's own routes are under PREFIX/MODEL,
#   parameter    or take the model's name in this query parameter.
#   load_path    The model's route that answers once it has loaded.
#   last_words   What a model's server logs as it exits. The router may not have noticed, so it is
#   unload_path  then told here to unload the model.
#   log_path     Streams the log of its model servers, if its own output lacks that.
#   states       The route that lists the models, and the keys in its answer. `args` is a list of
#                words and `command` a text. A model that is absent or `idle` is not in use.
#
# A router with a program of its own also has `port`, `settings` and `launch`, as in servers/.

# llama-server without a model. The keys are those of build 9222.
presets:
  title: llama.cpp's router
  owner: llamacpp
  mark: status.value
  placeholder: default
  parameter: model
  load_path: /props?autoload=true
  last_words: [cleaning up before exit, to show complete usage, "error: invalid argument"]
  unload_path: /models/unload
  states: {path: /v1/models, list: data, name: id, state: status.value, args: status.args,
           ready: loaded, idle: [unloaded]}

  # The router keeps these for itself.
  reserved: [host, port, alias, api-key, ssl-key-file, ssl-cert-file, models-dir, models-preset,
             models-max, models-autoload, version, load-on-startup, stop-timeout]
  # Files beside a model in --models-dir. Later builds speculate with a draft that they find there.
  projector_words: [mmproj]
  draft_prefixes: [mtp-, dspark-, dflash-]
  true_words: ["on", enabled, "true", "1"]
  false_words: ["off", disabled, "false", "0"]
  # Options that take "true" as a value. Any other with that value is taken for a switch.
  not_switches: [flash-attn, fit, reasoning, log-colors]
  # Switches that have a --no- form, and those that have none.
  switches:
    [perf, escape, kv-offload, repack, mmap, direct-io, op-offload, log-prefix, log-timestamps,
     kv-unified, cache-idle-slots, context-shift, warmup, cont-batching, mmproj-auto,
     mmproj-offload, webui-mcp-proxy, ui-mcp-proxy, webui, ui, cache-prompt, slots, models-autoload,
     jinja, skip-chat-parsing, prefill-assistant]
  one_way_switches:
    [swa-full, no-host, mlock, cpu-moe, check-tensors, log-disable, verbose, log-verbose, offline,
     ignore-eos, backend-sampling, spec-draft-cpu-moe, cpu-moe-draft, special, spm-infill,
     reuse-port, embedding, embeddings, rerank, reranking, metrics, props, lora-init-without-apply,
     spec-default]
  # Spellings that the server's file lacks. Otherwise LLAMA_ARG_TOP_K stands for top-k.
  keys:
    {t: threads, tb: threads-batch, C: cpu-mask, Cr: cpu-range, Cb: cpu-mask-batch,
     Crb: cpu-range-batch, e: escape, kvo: kv-offload, nkvo: no-kv-offload, nr: no-repack,
     dt: defrag-thold, dio: direct-io, ndio: no-direct-io, dev: device, ot: override-tensor,
     cmoe: cpu-moe, ncmoe: n-cpu-moe, sm: split-mode, ts: tensor-split, mg: main-gpu, fit: fit,
     fitt: fit-target, fitc: fit-ctx, mu: model-url, dr: docker-repo, hfv: hf-repo-v,
     hfrv: hf-repo-v, hffv: hf-file-v, v: verbose, lv: verbosity, ctkd: spec-draft-type-k,
     ctvd: spec-draft-type-v, l: logit-bias, j: json-schema, jf: json-schema-file,
     bs: backend-sampling, td: spec-draft-threads, tbd: spec-draft-threads-batch,
     Cd: spec-draft-cpu-mask, Crd: spec-draft-cpu-range, Cbd: spec-draft-cpu-mask-batch,
     otd: spec-draft-override-tensor, cmoed: spec-draft-cpu-moe, ncmoed: spec-draft-n-cpu-moe,
     devd: spec-draft-device, lcs: lookup-cache-static, lcd: lookup-cache-dynamic,
     cpent: checkpoint-every-n-tokens, kvu: kv-unified, no-kvu: no-kv-unified, r: reverse-prompt,
     sp: special, cb: cont-batching, nocb: no-cont-batching, mm: mmproj, mmu: mmproj-url, a: alias,
     to: timeout, sps: slot-prompt-similarity, mv: model-vocoder, no-mmproj: no-mmproj-auto,
     LLAMA_ARG_ROPE_SCALING_TYPE: rope-scaling, HF_TOKEN: hf-token, LLAMA_OFFLINE: offline,
     LLAMA_LOG_FILE: log-file, LLAMA_LOG_COLORS: log-colors, LLAMA_LOG_VERBOSITY: log-verbosity,
     LLAMA_ARG_CHECKPOINT_EVERY_NT: checkpoint-every-n-tokens, LLAMA_ARG_STATIC_PATH: path,
     LLAMA_ARG_ENDPOINT_METRICS: metrics, LLAMA_ARG_ENDPOINT_PROPS: props,
     LLAMA_ARG_ENDPOINT_SLOTS: slots, LLAMA_ARG_THINK_BUDGET_MESSAGE: reasoning-budget-message}

llama-swap:
  title: llama-swap
  owner: llama-swap
  mark: id
  hides_names: true
  prefix: /upstream
  load_path: /v1/models
  log_path: /logs/stream/upstream
  states: {path: /running, list: running, name: model, state: state, command: cmd,
           ready: ready, idle: [stopped, stopping, shutdown]}

  default_file: config.yaml
  first_model_port: 5800
  port: 8080
  settings: {address: --listen}
  launch:
    programs: [llama-swap, llama-swap.exe]
    # Some of its tags name the server inside too.
    image_words: {rank: 0, any: [llama-swap]}
    options:
      --config: {also: [-config]}
      --config-dir: {also: [-config-dir]}
      --listen: {also: [-listen]}
