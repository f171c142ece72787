# Reports the state of a host as "key value" lines, and changes nothing. It runs
# on every host of every run, so it starts as few processes as it can.
set +e
first() { line=; { read -r line <"$2"; [ "$line" ]; } 2>/dev/null && echo "$1 $line"; }
# any KEY PATH... says KEY if one of the paths exists.
any() {
	key=$1
	shift
	for path; do [ -e "$path" ] && echo "$key" && return; done
}

date '+time %s'
printf 'uuid '
uuid
echo
first hostname /proc/sys/kernel/hostname
first machine-id /etc/machine-id
first boot /proc/sys/kernel/random/boot_id
any systemd /run/systemd/system
any control-plane $K/manifests/kube-apiserver.yaml
any shared-config $D/shared-config
any half-driver $D/nvidia.started
any touched $D
any staged $D/next
any 'restart kubelet' $R/kubelet
any 'restart containerd' $R/containerd*
[ -s $K/kubelet.conf ] && echo kubeconfig
theirs && echo theirs
for f in "$D"/images/* "$D"/cache/*; do any "holds ${f##*/}" "$f"; done

# systemctl takes longer than all the rest, so it is asked only what no file tells.
any kubelet-enabled /etc/systemd/system/*/kubelet.service
for root in /etc /run /usr/lib /usr/local/lib; do
	any units $root/systemd/system/kubelet.service $root/systemd/system/containerd.service
done
# shellcheck disable=SC2046 # a word for each unit
set -- $(systemctl is-active kubelet containerd 2>/dev/null)
[ "${1-}" = active ] && echo active kubelet
[ "${2-}" = active ] && echo active containerd

# Each line of each file, after the name that the file has here. The kubelet's key
# is in one file with its certificate, and stays on the host.
config=$L/config.yaml
[ -f $D/have/kubelet$config ] && config=$D/have/kubelet$config
set --
for named in ca:$K/pki/ca.crt cert:$CERT spec:$D/spec.json state:$D/state kubelet-config:$config \
	gpu-labels:$D/have/host$L/joiner-gpu.env containerd-config:/etc/containerd/config.toml; do
	[ -f "${named#*:}" ] && set -- "$@" "name=${named%%:*}" public=0 "${named#*:}"
done
[ $# = 0 ] || awk '/BEGIN CERT/ { public = 1 } public || name != "cert" { print name, $0 } /END CERT/ { public = 0 }' "$@"

set --
for a in kubelet containerd runc cni; do
	[ -f $D/bin/$a ] || continue
	set -- "$@" $a
	first "pin $a" $D/bin/$a.pin || echo "pin $a "
done
broken=
[ $# = 0 ] || intact "$@" || for a; do
	intact "$a" || { echo "broken $a"; broken="$broken $a"; }
done
# Someone else's kubelet, or one that was replaced by hand.
if [ -s $K/kubelet.conf ] && { [ ! -f $D/bin/kubelet ] || [ "${broken# kubelet}" != "$broken" ]; }; then
	echo "kubelet-version $(timeout 10 kubelet --version 2>/dev/null)"
fi

# Digests and modes of the files that joiner wrote, and of its copies of them.
set --
[ -d $D/have ] && while IFS= read -r copy; do
	[ "$copy" ] && set -- "$@" "$copy" "/${copy#"$D"/have/*/}"
done <<END
$(find $D/have -type f)
END
[ $# = 0 ] || sha256sum --tag -- "$@" 2>/dev/null
[ -f /etc/containerd/config.toml ] && set -- "$@" /etc/containerd/config.toml
[ $# = 0 ] || stat -Lc 'mode %04a %n' -- "$@" 2>/dev/null

# Without an operator's credentials, the node is the only one who can ask.
if [ "$ASK_NODE" ] && [ -s $K/kubelet.conf ]; then
	as_node
	NAME=$(sed -n 's/.*--hostname-override=\([^ "]*\).*/\1/p' $L/joiner.env 2>/dev/null)
	[ "$NAME" ] && echo "node $(api "/$NAME" 2>/dev/null)"
fi
