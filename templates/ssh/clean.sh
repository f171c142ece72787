# Removes what joiner and the kubelet put on the host. The record of it goes
# last, so that a run that is cut short can be repeated.
[ -d $D ] || exit 0
exec 9>>$D/lock
flock 9
mkdir -p $R $D/have

# The mount table is the only sure source: a bind mount may share its parent's
# device. It writes a space as \040, which printf's %b reads as \0040.
read_mounts() { table=$(cut -d' ' -f5 /proc/self/mountinfo | sed 's/\\/\\0/g' | sort -r); }

# mounts FOLDER lists the mount points on and below it, deepest first.
mounts() {
	folder=$(cd -P "$1" 2>/dev/null && pwd) || return 0
	printf '%b\n' "$table" | while IFS= read -r m; do
		case $m/ in "$folder"/*) printf '%s\n' "$m" ;; esac
	done
}

# unmount FOLDER leaves a mount on the folder itself, which is the operator's.
# Each mount becomes a slave first, or its unmounting could spread to its source.
unmount() {
	read_mounts
	for command in 'mount --make-rslave' umount; do
		mounts "$1" | while IFS= read -r m; do [ "$m" = "$(realpath "$1")" ] || $command "$m" 2>/dev/null || :; done
	done
}

# erase PATH... deletes trees, unless something is mounted on or in one.
erase() {
	read_mounts
	for path; do
		if [ -d "$path" ] && [ ! -L "$path" ] && [ "$(mounts "$path")" ]; then
			echo "error: something is still mounted in $path, so it was not deleted; unmount it and reset again"
			exit 1
		fi
	done
	rm -rf --one-file-system "$@"
}

uninstall() {
	[ -f "$D/bin/$1" ] || return 0
	# As a rule none was replaced, and one command will do.
	if [ "$(cut -d' ' -f2 "$D/bin/$1" | xargs stat -c '%s-%Y-%a %n' 2>&1)" = "$(cat "$D/bin/$1")" ]; then
		cut -d' ' -f2 "$D/bin/$1" | xargs rm
	fi
	while read -r stamp path; do
		if [ ! -e "$path" ] || [ "$(stat -c %s-%Y-%a "$path")" = "$stamp" ]; then
			restore "$path"
		else
			echo "warning: left $path, which was replaced after joiner installed it"
		fi
	done <"$D/bin/$1"
	rm -f "$D/bin/$1" "$D/bin/$1.pin"
}

cd $D/have
if [ -f "$CA" ]; then
	unmount $L
	erase $L/pods $L/plugins $L/plugins_registry $L/pki $L/device-plugins $L/pod-resources $L/checkpoints $L/image_manager \
		$L/*_state $L/kubeadm-flags.env $L/instance-config.yaml /var/log/pods /var/log/containers \
		$K/kubelet.conf $K/bootstrap-kubelet.conf
	# An adopted host's earlier copies belong to the cluster as well.
	rm -f $D/backup$K/pki/ca.crt $D/backup$L/config.yaml $K/pki/ca.crt $L/config.yaml
fi

if [ ! -f $D/bin/containerd ]; then
	each release containerd containerd-config
	uninstall runc
elif ctr namespaces ls -q 2>/dev/null | grep -qvx k8s.io; then
	echo "warning: left containerd, which something besides Kubernetes uses"
	rm -f $R/containerd*
else
	systemctl -q --no-reload disable --now containerd 2>/dev/null || :
	erase /var/lib/containerd/io.containerd.*
	each release containerd containerd-config
	uninstall runc
	uninstall containerd
fi
each release files host kubelet
uninstall kubelet
uninstall cni

if [ -f $D/firewall ] && systemctl -q is-active firewalld; then
	sed 's/--add-/--remove-/' $D/firewall | while read -r rule; do
		# shellcheck disable=SC2086 # a rule may be two arguments
		firewall-cmd -q $rule && firewall-cmd -q --permanent $rule
	done
fi

U=/etc/systemd/system
rm -f $U/joiner.service $U/multi-user.target.wants/joiner.service
rmdir /var/lib/kubelet $K/pki $K/manifests $K/kubelet.conf.d $K $U/kubelet.service.d $U/containerd.service.d /opt/cni/bin /opt/cni 2>/dev/null || :
systemctl daemon-reload
systemctl reset-failed joiner kubelet 2>/dev/null || :
# Someone else's containerd gets its earlier config back.
if has containerd && ls $R/containerd* >/dev/null 2>&1; then systemctl try-restart containerd; fi

cd /
if [ "$(find $D/backup ! -type d 2>/dev/null)" ]; then
	kept=$(mktemp -d /var/lib/joiner-backup.XXXXXX)
	mv $D/backup/* "$kept"
	echo "warning: the earlier versions of files that were not restored are in $kept"
fi
erase $R $B $D
