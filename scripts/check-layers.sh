#!/bin/sh
# Checks that each layer of lib/ includes only itself and the layers before it, or a table in data/.
set -eu

LAYERS='base input shell http protocol server classify agent scenario stats config flags launch store patch'
LAYERS="$LAYERS trial sim session run bisect shrink why doctor watch fix report"

awk -v layers="$LAYERS" '
function complain(message) {
	print FILENAME ":" FNR ": " message
	failed = 1
}
BEGIN {
	for (i = split(layers, names, " "); i > 0; i--)
		rank[names[i]] = i
}
FNR == 1 {
	split(FILENAME, path, "/")
	layer = path[2]
	if (!(layer in rank))
		complain("\"" layer "\" is not a layer; add it to scripts/check-layers.sh")
}
/^#[ \t]*include[ \t]*"/ && !/"\.\.\/\.\.\/data\// && (layer in rank) {
	split($0, quoted, "\"")
	split(quoted[2], path, "/")
	if (!(path[1] in rank))
		complain("\"" quoted[2] "\" does not start with a layer")
	else if (rank[path[1]] > rank[layer])
		complain(layer " may not include \"" quoted[2] "\", which is in a later layer")
}
END {
	exit failed
}' lib/*/*.[ch] >&2
