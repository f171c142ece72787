# Runs the steps that only look, in a folder in memory, and reports what the
# others would change.
# shellcheck source=/dev/null
. ./env

public() { [ ! -e "$1" ] || [ $((0$(stat -Lc %a "$1") & 4)) != 0 ]; }

would_put() {
	! same "$1" "$2" || return 0
	printf 'write %s\n' "$1"
	if public "$1" && public "$2"; then
		diff -uN "$2" "$1" | sed '1,2d;s/^/diff /'
	else
		echo "diff (not shown: others may not read this file)"
	fi
}
would_release() { printf 'remove %s\n' "$1"; }
would_fetch() { ! lacks "$1" "$2" || echo "fetch $1 $2"; }

run() {
	trap '[ ! -f errors ] || sed "s/^/error: /" errors; rm -rf "$PWD"' EXIT
	for STEP; do
		case $STEP in node_ip | reach)
			# These may depend on what the real run would have done by now.
			has curl && ! pending before_join || continue
		esac
		"$STEP"
	done
	artifacts would_fetch
	each would_put files host containerd* kubelet
	dropped would_release
	for hook in before_join after_join; do
		! pending $hook || echo "hook $hook"
	done
}
