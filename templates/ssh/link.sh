# Enables two units that systemd has never loaded. Unlike systemctl enable, this
# needs no reload, which is a tenth of a whole join.
link() {
	# A run that is repeated may find them started, and restarts them as usual.
	[ ! -e /run/containerd/containerd.sock ] || return 0
	ln -sf /etc/systemd/system/containerd.service /etc/systemd/system/kubelet.service /etc/systemd/system/multi-user.target.wants
	rm -f $R/containerd* $R/kubelet
}
