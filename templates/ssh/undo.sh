# A change to a working node can be taken back. snapshot stages the node as it
# is in undo/, and undo installs that by the ordinary steps.
snapshot() {
	[ ! -d undo ] || return 0
	rm -rf undo.new
	cp -a $D/have undo.new
	f=containerd-config/etc/containerd/config.toml
	rm -rf undo.new/containerd-config
	if [ -f $f ] && [ -f /etc/containerd/config.toml ]; then
		mkdir -p undo.new/${f%/*}
		cp -p /etc/containerd/config.toml undo.new/$f
	fi
	mv undo.new undo
}

# Adds the binaries that are about to be replaced.
snapshot_binaries() {
	for a in kubelet containerd runc cni; do
		if [ -d $B/$a ] && [ ! -f undo/bin/$a.pin ] && [ -f $D/bin/$a.pin ] && intact $a; then
			mkdir -p undo/bin/$a
			cut -d' ' -f2 $D/bin/$a | xargs cp -pt undo/bin/$a
			cp $D/bin/$a.pin undo/bin
		fi
	done
	touch undo/armed
}

undo() {
	[ -f undo/armed ] || return 0
	say "step undo"
	wait
	(
		set -e
		cd undo
		AUTH=-E$CERT NODE=200 B=$PWD/bin
		install
		dropped release
		units
		unpack
		runtime
		kubelet
		plugins
		running
	)
	# Inside an if, set -e would be ignored.
	# shellcheck disable=SC2181
	if [ $? = 0 ]; then
		say "undone"
	else
		say "error: going back to the previous binaries and config failed too; see $D/log"
	fi
}
