# shellcheck shell=sh disable=SC2015 # Each || here is for a failure anywhere before it.
# What the inventory and the lookup share. Tests set HW_ROOT to a stand-in for /,
# and HW_LIMIT to the seconds that a driver may take to answer.

# gpu_scan COMMAND calls the command with "ADDRESS VENDOR CLASS ID NUMA DRIVER MARK"
# for each NVIDIA and Mellanox device. It starts no process unless there is a GPU.
# It changes the shell that it runs in, so call it within a subshell.
gpu_scan() {
	set +ef
	exec 2>/dev/null
	new=
	for want in 0x10de 0x15b3; do
		for d in "${HW_ROOT-}"/sys/bus/pci/devices/*; do
			read -r v <"$d/vendor" && [ "$v" = $want ] && read -r c <"$d/class" && read -r i <"$d/device" || continue
			read -r n <"$d/numa_node" || n=-1
			# The first line names the driver, if there is one.
			IFS='=' read -r m b <"$d/uevent" && [ "$m" = DRIVER ] || b=-
			m=-
			case $v$c in
			0x10de0x030[02]*)
				[ $((i)) -lt $((0x2900)) ] || new=1
				# A vGPU has a vendor's capability (9) that says VF.
				od -An -v -tu1 -N256 "$d/config" |
					awk '{for(i=1;i<=NF;i++)b[n++]=$i}END{for(p=b[52];p&&k++<64;p=b[p+1])if(b[p]==9&&b[p+3]==86&&b[p+4]==70)exit;exit 1}' && m=vgpu
				;;
			# Reading VPD is slow, and only Blackwell's switches and later hide there.
			0x15b3*) [ "$new" ] && grep -q SW_MNG "$d/vpd" && m=bridge ;;
			esac
			$1 "${d##*/} $v $c $i $n $b $m"
		done
	done
}

# gpu_os prints ID/VERSION_ID. Call it within $(), which a broken file then ends.
gpu_os() {
	f=${HW_ROOT-}/etc/os-release
	# shellcheck source=/dev/null
	[ ! -r "$f" ] || . "$f"
	echo "${ID-}/${VERSION_ID-}"
}

gpu_secure_boot() { od -An -tu1 "${HW_ROOT-}"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c 2>/dev/null | grep -q ' 1$'; }
gpu_key() { mokutil --test-key /var/lib/dkms/mok.pub 2>&1 | grep -Eq 'already (enrolled|in db)'; }

# gpu_run COMMAND... prints the command's output and then "exit STATUS" or "hang".
# A process that is stuck in the driver cannot be killed, so it gets only a pipe
# to a cat that can be.
gpu_run() {
	# shellcheck disable=SC2016 # The inner shell expands these.
	timeout -s KILL "${HW_LIMIT:-20}" sh -c '{ "$@" 2>&1; printf "\nexit %s\n" $?; } | cat' sh "$@" || printf '\nhang\n'
} 2>/dev/null </dev/null
