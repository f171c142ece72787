# Prepares the kernel and the firewall. Swap stays as it is: the kubelet is told
# to bear it, which also holds after a reboot.
host() {
	# EL 10 cloud images keep netfilter modules in a package of their own.
	[ -d /proc/sys/net/bridge ] || modprobe br_netfilter ||
		{ ! has apt-get && pkg "kernel-modules-extra-$(uname -r)" && modprobe br_netfilter; } ||
		say "warning: cannot load br_netfilter"
	/lib/systemd/systemd-sysctl /etc/sysctl.d/zz-joiner.conf
	systemctl -q is-active firewalld || return 0
	# A reload would drop the rules of Docker and network plugins, so each rule is
	# added both to the running set and for good.
	for rule in $FIREWALL; do
		# shellcheck disable=SC2046 # a rule may be two arguments
		set -- $(echo "--add-$rule" | tr , ' ')
		firewall-cmd -q "$@"
		firewall-cmd --permanent "$@" 2>&1 | grep -q ALREADY || echo "$*" >>$D/firewall
	done
}
