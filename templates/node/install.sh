# each FUNCTION GROUP... calls FUNCTION STAGED-FILE PATH.
each() {
	fn=$1
	shift
	find "$@" -type f 2>&- | while IFS= read -r f; do "$fn" "$f" "/${f#*/}"; done
}

same() { [ -f "$2" ] && cmp -s "$1" "$2" && [ "$(stat -c %a "$1")" = "$(stat -Lc %a "$2")" ]; }
keep() { [ ! -e "$1" ] || cp -a --parents "$1" $D/backup; }
save() { [ -e "$D/have/$1" ] || keep "$2"; }

# A mark in $R asks for a restart. It is set first, so that a run that
# dies cannot lose it.
write() {
	! same "$@" || return 0
	: >"$R/${1%%/*}"
	[ -d "${2%/*}/" ] || mkdir -p "${2%/*}"
	cp -p "$1" "$2.joiner"
	mv -TZ "$2.joiner" "$2"
}

# put GROUP... installs staged files. $D/have holds a copy of all that joiner
# wrote, and $D/backup what was there before.
put() {
	mkdir -p "$@"
	each save "$@"
	cp -a "$@" $D/have
	each write "$@"
}

# extract ARTIFACT enters its folder and unpacks its archive there, if it has one.
# A second call waits for the first, and takes over if that has failed.
extract() {
	cd "$B/$1"
	exec <.
	flock 0
	f=../$1.new
	[ ! -f "$f" ] || { tar xzofb "$f" 128 --exclude='*stress' --xform s,^bin,.,; rm "$f"; }
}

# place ARTIFACT [FOLDER] installs what fetch left. -Z sets SELinux labels.
place() (
	[ -d "$B/$1" ] || exit 0
	extract "$1"
	to=${2-/usr/local/bin}
	[ -f "$D/bin/$1" ] || for f in *; do keep "$to/$f"; done
	: >"$R/$1"
	stat -c "%s-%Y-%a $to/%n" -- * >"$D/bin/$1"
	t=$to/.joiner-$1
	mkdir -p "$t"
	mv -- * "$t"
	mv -Z "$t"/* "$to"
	rmdir "$t"
	cp "../$1.pin" $D/bin
)

install() {
	put files host containerd containerd-config kubelet
	place kubelet
	place runc
}

# Waits for containerd, so it comes after all that can be done meanwhile.
unpack() { place containerd; }

# Only pods need the CNI plugins, so the kubelet does not wait for them.
plugins() { place cni /opt/cni/bin; }
