marked() { set -- $R/"$1"*; [ -e "$1" ]; }
broken() {
	journalctl -n15 -o cat -u "$1"
	fail "$1 $2; see journalctl -u $1"
}

# up UNIT restarts a service only if its files changed or it is down.
up() {
	marked "$1" || ! systemctl -q is-active "$1" || return 0
	systemctl reset-failed "$1" 2>&- || :
	systemctl restart "$1" || broken "$1" "does not start"
	rm -f $R/"$1"*
}

# enable also reloads systemd, which an unchanged host is spared.
units() { ! marked containerd && ! marked kubelet && systemctl -q is-enabled kubelet || systemctl -q enable containerd kubelet; }

runtime() { up containerd; }

kubelet() {
	# The files that "kubeadm upgrade node" looks for, and may rewrite.
	f=$L/kubeadm-flags.env
	[ -f $f ] || echo "KUBELET_KUBEADM_ARGS=\"--hostname-override=$NAME\"" >$f
	f=$L/instance-config.yaml
	[ -f $f ] || config 'containerRuntimeEndpoint: unix:///run/containerd/containerd.sock' >$f
	mkdir -p $K/manifests
	if [ "$AUTH" = -H@header ]; then
		rm -f $K/kubelet.conf $CERT
		cp -p bootstrap $K/bootstrap-kubelet.conf
		NODE=
	fi
	# The kubelet opens this socket once it has accepted its config and the host.
	socket=$L/device-plugins/kubelet.sock
	# Only a start makes it register a Node that is missing.
	if [ "$NODE" != 200 ] || [ ! -S $socket ] || marked kubelet; then
		touch $R/kubelet
		rm -f $socket
	fi
	up kubelet
}

running() {
	n=0 good=0
	until [ -s $K/kubelet.conf ] && [ -s $CERT ] && [ -S "$socket" ]; do
		sleep .1
		[ $((n += 1)) -lt "${WAIT}0" ] || broken kubelet "is not up, or its CSR is not approved"
		[ $((n % 20)) = 0 ] || continue
		[ "$(systemctl show -P NRestarts kubelet)" -lt 2 ] || broken kubelet "keeps exiting"
		# An API server that has just started rejects good tokens for a moment.
		ask && [ "$code" = 401 ] || good=$n
		[ $((n - good)) -lt 100 ] || fail "the token has expired; use a new one"
	done
}

# Success is read from the Node. The boot id tells it from a stale one.
register() {
	running
	AUTH=-E$CERT
	retry "$WAIT" await "$(cat /proc/sys/kernel/random/boot_id)" && retry "$WAIT" annotate ||
		broken kubelet "did not register the Node"
}
annotate() (api "/$NAME" -fXPATCH -H Content-Type:application/merge-patch+json -d "$PATCH" -o node)
