# What every script on a host shares. Steps run in the staging folder, where
# GROUP/PATH is the wanted content of /PATH, and env holds the spec's values.
set -eu
export LC_ALL=C
# Downloads go to $B, from where installing them is a rename and not a copy.
D=/var/lib/joiner K=/etc/kubernetes L=/var/lib/kubelet R=/run/joiner B=/usr/local/.joiner
CERT=$L/pki/kubelet-client-current.pem CA=kubelet$K/pki/ca.crt

# A finding is "cause; remedy". Findings gather until checks fails on them.
finding() { printf '%s\n' "$*" >>errors; }
fail() { finding "$*"; exit 1; }
checks() { [ ! -s errors ]; }
config() { printf '%s\n' 'apiVersion: kubelet.config.k8s.io/v1beta1' 'kind: KubeletConfiguration' "$@"; }
has() { command -v "$1" >/dev/null; }

# retry SECONDS COMMAND...
retry() {
	end=$(($(date +%s) + $1))
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$end" ] || return 1
		sleep 1
	done
}

# What the kubelet reports as the Node's systemUUID.
uuid() { cat /sys/class/dmi/id/product_uuid 2>&- || cat /etc/machine-id; }

# theirs is true of a containerd that joiner did not install.
theirs() { [ ! -f "$D/bin/containerd" ] && has containerd; }

# api SUFFIX CURL-ARGUMENT... asks about Nodes. It replaces the calling shell, so
# that a watch can be ended by its process id.
api() {
	url=$SERVER/api/v1/nodes$1
	shift
	exec curl -gsSN -A joiner -m 10 --noproxy '*' --cacert "$CA" "$AUTH" "$@" "$url"
}

# await PATTERN watches this host's Node until its JSON matches.
await() {
	{ api "?watch=1&fieldSelector=metadata.name=$NAME" & echo $!; } |
		{ read -r pid; grep -q "$1" && { kill "$pid" || :; }; }
}
