# Bisects on copies of a Kubernetes Deployment; the original is only read.
# Save this as qwendiag.yaml, put kubernetes-hooks.sh beside it, and name the Deployment there.
#
#   qwendiag bisect --flags spec,kv-cache
#   qwendiag bisect --servers 3                         # three copies at once
#   qwendiag bisect --versions v0.9.2,v0.10.0,v0.10.1   # tags of the image

url: http://127.0.0.1:{port}
start: bash kubernetes-hooks.sh start {slot} {port} {version}
stop: bash kubernetes-hooks.sh stop {slot} {port}

# What the container runs, with all of its arguments and the port that it has in the pod. The
# arguments become a copy's args; if the container has a command, bash runs the whole line instead.
# Without this line a copy keeps the Deployment's args, and flags can add to them but remove none.
server: vllm serve MODEL --port 8000 --kv-cache-dtype fp8
