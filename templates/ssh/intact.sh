# intact ARTIFACT... compares their files with the stamps in their records:
# hashing 200 MB would make every check slow. Network plugins replace CNI plugins
# with their own builds, so when asked about alone those need only exist.
intact() {
	paths='' stamps=''
	for artifact; do
		while read -r stamp path; do paths="$paths $path" stamps="$stamps$stamp "; done <"$D/bin/$artifact"
	done
	# shellcheck disable=SC2086 # release files have plain names
	now=$(stat --printf '%s-%Y-%a ' $paths 2>/dev/null) && { [ "$*" = cni ] || [ "$now" = "$stamps" ]; }
}

# current ARTIFACT PIN is true if that build is installed and whole.
current() { [ "$(cat "$D/bin/$1.pin" 2>/dev/null)" = "$2" ] && intact "$1"; }
