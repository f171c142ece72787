# Runs the steps as the unit joiner.service, and records how that went.
cd $D/next
chmod 700 $D
mkdir -p $D/have $D/bin $D/backup $R
rm -f errors
exec 3>&1 >$D/log 2>&1
# shellcheck source=/dev/null
. ./env

# say writes to the log and to the journal.
say() { printf '%s\n' "$*"; printf '%s\n' "$*" >&3; }
state() {
	printf 'format=1\nresult=%s\nstep=%s\nhash=%s\ntime=%s\nerror=%s\n' \
		"$1" "$STEP" "$HASH" "$(date -u +%FT%TZ)" "${2-}" >$D/state.new
	mv $D/state.new $D/state
}

finish() {
	status=$?
	set +e
	rm -f $K/bootstrap-kubelet.conf
	if [ $status = 0 ]; then
		state joined
		say "joined as $NAME"
	else
		checks && finding "a command failed; see $D/log"
		say "$(sed 's/^/error: /' errors)"
		has undo && undo
		state failed "$(head -n1 errors)"
	fi
	# A tar that is still at work may add a file during the first pass.
	rm -rf $D/next $B $B
}

run() {
	trap finish EXIT
	# On shutdown the staging folder stays, and the next boot starts over from it.
	trap 'trap - EXIT; exit 1' TERM
	for STEP; do
		say "step $STEP"
		state running
		"$STEP"
	done
	uuid >$D/uuid
	mv spec.json $D
}
