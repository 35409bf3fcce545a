# What the Helm chart of vLLM's production stack makes of an entry of servingEngineSpec.modelSpec,
# after `vllm serve MODELURL`, in this order. From helm/templates/deployment-vllm-multi.yaml of
# github.com/vllm-project/production-stack, at commits 010004e and e9ba5fa.
#
#   key       a dotted path in the entry
#   option    takes the key's value, after the text in `before`
#   if_true, if_false   the words for a switch
#   false_in  the switch is false if this mapping is there without it
#   words     the key's value is a list of arguments

- {key: enableLoRA, if_true: [--enable-lora]}
- {key: enableTool, if_true: [--enable-auto-tool-choice]}
- {key: toolCallParser, option: --tool-call-parser}
- key: vllmConfig.enableChunkedPrefill
  if_true: [--enable-chunked-prefill]
  if_false: [--no-enable-chunked-prefill]
- key: vllmConfig.enablePrefixCaching
  if_true: [--enable-prefix-caching]
  if_false: [--no-enable-prefix-caching]
  false_in: vllmConfig
- {key: vllmConfig.maxModelLen, option: --max-model-len}
- {key: vllmConfig.dtype, option: --dtype}
- {key: vllmConfig.tensorParallelSize, option: --tensor-parallel-size}
- {key: vllmConfig.maxNumSeqs, option: --max-num-seqs}
- {key: vllmConfig.gpuMemoryUtilization, option: --gpu_memory_utilization}
- {key: vllmConfig.maxLoras, option: --max_loras}
- {key: vllmConfig.extraArgs, words: true}
- key: lmcacheConfig.enabled
  if_true: [--kv-transfer-config, '{"kv_connector":"LMCacheConnectorV1"}']  # and a role
- {key: chatTemplate, option: --chat-template, before: /templates/}
