# Starts the staged program and relays its log, with the size of its downloads
# once a second. Both helpers end with this shell, also if the connection does.
: >$D/log
exec 8<$D/log
start 9>&- &
program=$!
while sleep 1 && kill -0 $program; do
	du -cb $B/*.new | sed -n 's/\ttotal//p' | sed 's/^/bytes /'
done 9>&- 2>/dev/null &
meter=$!
tail -c +1 -f -s .02 --pid $program <&8 9>&-
kill $meter 2>/dev/null || :
wait $program
