# A Deployment as Helm and Argo CD leave it, and what selects its pods.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm
  labels: {app: llm, app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: llm}
  annotations:
    meta.helm.sh/release-name: llm
    argocd.argoproj.io/tracking-id: llm:apps/Deployment:default/llm
  ownerReferences: [{apiVersion: v1, kind: Namespace, name: NAMESPACE, uid: OWNER}]
spec:
  replicas: 2
  selector:
    matchLabels: {app: llm}
  template:
    metadata:
      labels: {app: llm, tier: gpu, helm.sh/chart: llm-1.0.0}
      annotations: {argocd.argoproj.io/sync-wave: "1", example.com/kept: "yes"}
    spec:
      containers:
        - name: sidecar
          image: registry.example.com/sidecar:1
        - name: server
          image: registry.example.com:5000/llama.cpp:v1
          args: [-m, model.gguf, --port, "8000", -ctk, q4_0, -ctv, q4_0]
          env: [{name: KEPT, value: "1"}, {name: CHANGED, value: old}]
          ports: [{containerPort: 8000, hostPort: 8000}]
---
apiVersion: v1
kind: Service
metadata: {name: llm}
spec:
  selector: {tier: gpu}
  ports: [{port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: llm}
spec:
  minAvailable: 1
  selector:
    matchLabels: {app: llm}
