# Looks at the host, and changes nothing.
preflight() {
	ARCH=$(uname -m | sed 's/x86_/amd/;s/aarch/arm/')
	# shellcheck disable=SC2018,SC2019 # a node's name is ASCII
	NAME=${NAME:-$(uname -n | tr A-Z a-z)}
	echo "$NAME" | grep -v ^localhost | grep -Eqx '[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?' ||
		finding "the host name $NAME cannot name a node; set node_name"
	# shellcheck source=/dev/null
	os=$(. /etc/os-release; echo "$ID ${VERSION_ID-}")
	echo "$os $ARCH" | grep -Ev '^(ubuntu (1|2[01])|debian (9|1[01]) |(rhel|rocky|almalinux|centos) [78])' | grep -Eq 'a(md|rm)64$' ||
		finding "$os on $ARCH is not supported; use Ubuntu 22.04+, Debian 12+ or EL 9+"
	[ ! -e $K/manifests/kube-apiserver.yaml ] || finding "this is a control-plane host; leave it out"
	DRIVER=systemd
	theirs || return 0

	# The host has a containerd, which is kept as it is.
	containerd --version | grep -Eq " v?($SUITS)" || finding "containerd is too old for this Kubernetes; upgrade it"
	containerd config dump >settings 2>&1 || :
	grep -q 'SystemdCgroup = true' settings || DRIVER=cgroupfs
	# apply has worked out the edits that this containerd needs.
	[ ! "${EDITED-}" ] || return 0
	rm -rf containerd*
	! grep -q '^disabled_plugins.*cri' settings || finding "the host's containerd has CRI off; joiner apply can change that"
}
