# shellcheck shell=sh
# gpu_inventory PROBE reports on the host as "hw KEY VALUE" lines, and changes nothing.
# It runs on every host of every run: with no GPU, it costs two subshells and no program.
gpu_inventory() (
	set +ef
	export LC_ALL=C
	exec 2>/dev/null
	r=${HW_ROOT-}
	say() { printf 'hw %s\n' "$*"; }
	# tell KEY FILE says the file's first line, and fails if there is none.
	tell() { line=; read -r line <"$r$2"; [ "$line" ] && say "$1 $line"; }
	# ask KEY COMMAND... says the command's lines, and fails if it hangs.
	ask() {
		key=$1
		shift
		out=$(gpu_run "$@")
		set -f
		IFS='
'
		for line in $out; do
			wanted "$key" "$line" && say "$key $line"
		done
		unset IFS
		[ "${out%hang}" = "$out" ]
	}
	# wanted KEY LINE leaves out most of nvidia-smi -q, which has 200 lines for each GPU.
	wanted() {
		[ "$1" = details ] || return 0
		case $2 in 'GPU '* | 'CUDA '* | 'exit '* | hang) return 0 ;; esac
		# The rest are fields at the second level, which is eight columns in.
		for field in 'Virtualization Mode' State Status CliqueId ClusterUUID; do
			case $2 in "        $field  "*) return 0 ;; esac
		done
		return 1
	}
	succeeded() { [ "${out%exit 0}" != "$out" ]; }

	say "os $(gpu_os)"
	tell arch /proc/sys/kernel/arch || say "arch $(uname -m)"
	tell kernel /proc/sys/kernel/osrelease
	tell product /sys/class/dmi/id/product_name
	for d in "$r"/sys/class/infiniband/*; do
		[ -f "$d/device/uevent" ] || continue
		[ ! -e "$d/device/physfn" ] || continue
		read -r link <"$d/ports/1/link_layer" || link=
		while IFS='=' read -r key value; do
			[ "$key" = PCI_SLOT_NAME ] && say "rdma ${d##*/} $value $link"
		done <"$d/device/uevent"
	done

	nvidia='' usable=''
	# shellcheck disable=SC2317,SC2329 # gpu_scan calls it.
	pci() {
		say "pci $1"
		case $1 in
		*0x10de*vfio*) nvidia=1 ;;
		*0x10de\ 0x030[02]*) nvidia=1 usable=1 ;;
		esac
	}
	gpu_scan pci
	# A sandbox may have the driver and hide the bus.
	[ ! "$nvidia" ] && [ -e "$r/dev/nvidiactl" ] && usable=1
	[ "$nvidia$usable" ] || exit 0

	tell module /sys/module/nvidia/version
	[ -d "$r/sys/firmware/efi" ] && gpu_secure_boot && say secure-boot && gpu_key && say key
	for name in nvidia-smi nvidia-container-runtime; do
		command -v $name >/dev/null && say "has $name"
	done
	[ "$usable" ] || exit 0

	# After any failure of the probe but a hang, nvidia-smi may do better.
	if [ -f "$1" ] && [ -x "$1" ]; then
		ask nvml "$1" || exit 0
		succeeded && exit 0
	fi
	command -v nvidia-smi >/dev/null || exit 0
	csv=--format=csv,noheader,nounits
	# Old drivers refuse a whole query that names compute_cap.
	ask gpus nvidia-smi --query-gpu=pci.bus_id,uuid,memory.total,mig.mode.current,driver_version,name $csv && succeeded &&
		ask compute nvidia-smi --query-gpu=pci.bus_id,compute_cap $csv &&
		ask details nvidia-smi -q &&
		ask matrix nvidia-smi topo -m &&
		ask links nvidia-smi nvlink -s
	exit 0
)
