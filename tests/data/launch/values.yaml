servingEngineSpec:
  configs: {VLLM_LOGGING_LEVEL: INFO}
  modelSpec:
    - name: qwen
      repository: vllm/vllm-openai
      tag: v0.22.0
      modelURL: Qwen/Qwen3.6-27B
      enableTool: true
      toolCallParser: qwen3_coder
      chatTemplate: fixed.jinja
      vllmConfig:
        enablePrefixCaching: true
        enableChunkedPrefill: false
        maxModelLen: 65536
        gpuMemoryUtilization: 0.90
        extraArgs: [--reasoning-parser, qwen3, --kv-cache-dtype, fp8]
    - {name: spare, enabled: false, repository: vllm/vllm-openai, tag: latest, modelURL: other}
