# Ends the run before the kubelet starts, so that apply can look at the GPUs
# through their new driver.
pause() {
	trap - EXIT
	state paused
	rm -rf $D/next $B $B
	exit 0
}
