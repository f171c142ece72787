# get URL FILE [CURL-ARGUMENT] gives up at once on an answer that will not
# change. The URL may hold a password, so it stays out of curl's arguments.
try() {
	printf 'url=%s\n' "$1" | nice -n"${N-0}" curl -K- -gfsSL -y30 -Y99 --connect-timeout 15 -o "$2" ${3+"$3" "=https"} 2>"$2.why" ||
		grep -Eq '\((23|37)\)|: 40[0-4]' "$2.why"
}
get() {
	retry "$WAIT" try "$@" && [ ! -s "$2.why" ] ||
		fail "cannot download ${1#*@}: $(head -n1 "$2.why"); check the version, network and disk"
}

# lacks ARTIFACT PIN is false for what the host has, from joiner or elsewhere.
lacks() {
	case $1 in containerd | runc) ! theirs || return 1 ;; esac
	[ -f "$D/bin/$1" ] || [ "$1" != cni ] || [ ! -e /opt/cni/bin/loopback ] || return 1
	# Userdata has no room for this check, and fetches again after a reboot.
	! has current || ! current "$@"
}

# fetch ARTIFACT PIN URL SUM leaves a verified download in $B. SUM is a
# checksum, the URL of a checksum file, or that file's suffix to URL.
fetch() {
	lacks "$1" "$2" || return 0
	f=$B/$1
	{
		# Unpacking containerd is the longest wait, so the others yield to it.
		[ "$1" = containerd ] || N=9
		case $4 in
		.*) get "$3$4" "$f.sum" --proto-redir ;;
		*:*) get "$4" "$f.sum" --proto-redir ;;
		*) echo "$4" >"$f.sum" ;;
		esac
		get "$3" "$f.new"
		sha256sum <"$f.new" | cut -c-64 | grep -qif- "$f.sum" || fail "${3#*@} has the wrong checksum; check the URL and sha256"
		mkdir "$f"
		echo "$2" >"$f.pin"
		case $1 in kubelet | runc) chmod 755 "$f.new"; mv "$f.new" "$f/$1" ;; containerd) extract "$1" & esac
	} &
	pids="${pids-} $!"
}

download() {
	rm -rf $B
	mkdir -m700 $B
	artifacts fetch
	for pid in ${pids-}; do wait "$pid" || ok=false; done
	${ok-}
}
