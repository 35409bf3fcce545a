apiVersion: v1
kind: ConfigMap
metadata: {name: llm}
data:
  MODEL: Qwen/Qwen3.6-27B
  context: "65536"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  template:
    spec:
      initContainers:
        - {name: fetch, image: vllm/vllm-openai:v0.27.1, command: [hf, download, $(MODEL)]}
      containers:
        - {name: proxy, image: nginx}
        - name: vllm
          image: vllm/vllm-openai:v0.27.1
          envFrom:
            - configMapRef: {name: llm}
          env:
            - name: LENGTH
              valueFrom: {configMapKeyRef: {name: llm, key: context}}
            - name: CACHE
              valueFrom: {configMapKeyRef: {name: elsewhere, key: cache}}
            - {name: DRAFTS, value: "3"}
            - {name: VLLM_API_KEY, value: sk-files-0123456789abcdef}
          args:
            - $(MODEL)
            - --max-model-len=$(LENGTH)
            - --kv-cache-dtype
            - $(CACHE)
            - --enable-prefix-caching
            - --speculative-config
            - '{"method":"mtp","num_speculative_tokens":$(DRAFTS)}'
          volumeMounts:
            - {name: fix, mountPath: /usr/lib/python3/site-packages/vllm/sampler.py}
---
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: small}
    spec:
      template:
        spec:
          containers:
            - name: llama
              image: ghcr.io/ggml-org/llama.cpp:server
              command: [/bin/sh, -c]
              args: ["exec /app/llama-server -m /models/Qwen3-8B.gguf -c 32768"]
              env:
                - {name: LLAMA_ARG_CACHE_TYPE_K, value: q4_0}
