# Does the work of units for two that systemd has never loaded. That needs no
# reload, which takes a tenth of a join's processor time.
link() {
	# A run that is repeated may find them started, and restarts them as usual.
	[ ! -e /run/containerd/containerd.sock ] || { units; return; }
	ln -sf /etc/systemd/system/containerd.service /etc/systemd/system/kubelet.service /etc/systemd/system/multi-user.target.wants
	rm -f $R/containerd*
}
