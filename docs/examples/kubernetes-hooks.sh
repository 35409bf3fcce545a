#!/usr/bin/env bash
# usage: kubernetes-hooks.sh start|stop SLOT PORT [VERSION]
#
# The hooks of kubernetes-hooks.yaml. They need kubectl and jq, and use kubectl's current context.
#
# A copy mounts the original's volumes, and needs GPUs of its own. It has none of the original's
# labels, so a network policy that goes by those does not cover it; a pod budget with an empty
# selector does. A flag cannot unset a variable that comes from envFrom or the image.
#
# To list the copies: kubectl get deployments -A -l qwendiag/copy-of
set -euo pipefail

namespace=default
deployment=llm
container=server
container_port=8000

action=${1-} slot=${2-} port=${3-} version=${4-}
[[ $version != '{version}' ]] || version= # it is filled in only under --versions
if ! [[ $action =~ ^(start|stop)$ && $slot =~ ^[0-9]+$ && $port =~ ^[0-9]+$ ]]; then
	echo "usage: $0 start|stop SLOT PORT [VERSION]" >&2
	exit 2
fi
copy=${deployment:?}-qwendiag-$slot
# The port tells this run's copy from that of another run.
labels=qwendiag/copy-of=$deployment,qwendiag/slot=$slot,qwendiag/port=$port

kube() {
	kubectl --namespace "${namespace:?}" "$@"
}

# Turns words that are quoted for a shell into a JSON array.
words() {
	eval "set -- $1"
	for word; do jq --null-input --arg word "$word" '$word'; done | jq --slurp .
}

# The copy is built from the pod's template alone, so it has no owner and no mark of one.
make_copy() {
	jq --arg copy "$copy" --arg labels "$labels" --arg container "$container" \
		--argjson port "$container_port" --arg version "$version" \
		--arg command "${QWENDIAG_COMMAND-}" --argjson args "$(words "${QWENDIAG_ARGS-}")" \
		--argjson env "$(words "${QWENDIAG_ENV-}")" --argjson unset "$(words "${QWENDIAG_UNSET-}")" '
		def pairs: map(capture("^(?<name>[^=]*)=(?<value>.*)$"; "p"));
		def set_arguments:
			if $command != "" and .command then .command = ["bash", "-c", $command] | del(.args)
			elif $command != "" then .args = $args
			elif $args != [] and ((.command + .args)[0] // "" | test("(^|/)(ba|da)?sh$"))
			then error("a shell starts the server; give its command as server in qwendiag.yaml")
			else .args += $args end;
		def set_variables: ($env | pairs) as $new |
			.env = $new + [.env[]? | select(.name | IN($new[].name, $unset[]) | not)];
		def set_image: (.image | sub("@.*"; "") | sub(":[^/]*$"; "")) as $name |
			if $version == "" then .
			elif $version | startswith("sha256:") then .image = "\($name)@\($version)"
			elif $version | test("[/:]") then .image = $version
			else .image = "\($name):\($version)" end;

		($labels | split(",") | pairs | from_entries) as $labels |
		if .spec.selector | .matchLabels or any(.matchExpressions[]?; .operator | IN("In", "Exists"))
		then . else error("the selector asks for no label, so it would select the copy too") end |
		.spec.template |
		if any(.spec.containers[]; .name == $container) then .
		else error("the Deployment has no container named \($container)") end |
		.metadata = {$labels, annotations: (.metadata.annotations // {} |
			with_entries(select(.key | test("helm\\.sh/|argoproj\\.io/|fluxcd\\.io/") | not)))} |
		del(.spec.containers[].ports[]?.hostPort) |
		(.spec.containers[] | select(.name == $container)) |= (
			set_arguments | set_variables | set_image |
			# port-forward gives up if it is used before the server listens.
			.readinessProbe //= {tcpSocket: {$port}}) |
		{apiVersion: "apps/v1", kind: "Deployment", metadata: {name: $copy, $labels},
		 spec: {replicas: 1, selector: {matchLabels: $labels}, template: .,
		        progressDeadlineSeconds: 86400}}'
}

# Kubernetes would try such a pod again for ever.
check_pod() {
	kube get pods --selector "$labels" --output json | jq -r '
		.items[].status.containerStatuses[]? |
		select(.restartCount > 0 or (.state.waiting.reason // "" | test("BackOff|Invalid|Error"))) |
		"\(.name) does not start: \(.state.waiting.reason // "it has crashed")\n" | halt_error(1)'
}

show_log() {
	kube logs --selector "$labels" --container "$container" --tail=-1 "$@"
}

if [[ $action == stop ]]; then
	# Only what has both the name and the labels of a copy. This returns once its GPUs are free.
	kube delete deployments --field-selector "metadata.name=$copy" --selector "$labels" \
		--cascade=foreground
	exit
fi

manifest=$(kube get deployment "$deployment" --output json | make_copy)
# Unlike apply, create never changes what is there already.
kube create --filename - <<<"$manifest"
until kube rollout status "deployment/$copy" --watch=false | grep 'successfully rolled out'; do
	kube get deployment "$copy" >/dev/null
	check_pod || { show_log; exit 1; }
	sleep 2
done
show_log --follow &
kube port-forward --address 127.0.0.1 "deployment/$copy" "$port:$container_port"
