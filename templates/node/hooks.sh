# A hook runs until it has succeeded once, and again when its text changes.
pending() { [ -f "$1" ] && ! cmp -s "$1" "$D/$1"; }
hook() {
	pending "$1" || return 0
	(cd / && NODE_NAME=$NAME sh -e "$D/next/$1") 3>&- || fail "$1 failed; see its output in $D/log"
	cp "$1" $D
}

# The user's commands may be what brings up the network, so they come before
# the checks that need it.
before_join() {
	checks
	put files
	hook before_join
}

after_join() { hook after_join; }
