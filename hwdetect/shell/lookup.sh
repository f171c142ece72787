# shellcheck shell=sh disable=SC2034,SC2154 # Variables cross to the generated functions and the caller.
# The driver lookup. Go generates gpu_kind, gpu_decide and gpu_packages from its
# tables. Names that begin with g_ are scratch.

# gpu_pick sorts the bus. It sets GPUS, SIGNATURE, FABRIC and NVLSM; g_needs, a
# letter for each GPU in GPUS; and g_old, the cards that labels pass over.
gpu_pick() {
	GPUS='' SIGNATURE='' FABRIC='' NVLSM='' g_needs=''
	# Old display cards: retired ones in g_r, those for proprietary modules in g_p.
	g_r='' g_p='' g_rneeds='' g_pneeds='' g_rn=0 g_pn=0 g_n=0
	while read -r g_a g_v g_c g_i g_x g_d g_m; do
		case $g_d/$g_m/$g_v$g_c in
		*vfio*) continue ;;
		*/bridge/*) FABRIC=1 NVLSM=1; continue ;;
		*0x10de0x0680*) FABRIC=1 ;;
		*0x10de0x030[02]*)
			gpu_kind "$g_i"
			[ "$g_m" = - ] || g_k=${g_k}V
			case $g_c$g_k in
			0x0300??r*) g_r="$g_r $g_a" g_rneeds=$g_rneeds$g_k g_rn=$((g_rn + 1)) ;;
			0x0300??p*) g_p="$g_p $g_a" g_pneeds=$g_pneeds$g_k g_pn=$((g_pn + 1)) ;;
			*) GPUS="$GPUS $g_a" g_needs=$g_needs$g_k g_n=$((g_n + 1)) ;;
			esac
			# A compute card outweighs any number of old display cards.
			case $g_c in 0x0302*) g_n=999 ;; esac
			;;
		*) continue ;;
		esac
		SIGNATURE="$SIGNATURE ${g_i#0x}"
	done <<-END
		$(gpu_scan echo)
	END
	g_old=${GPUS:+$g_r$g_p}
	[ $g_n -ge $g_pn ] || GPUS=$GPUS$g_p g_needs=$g_needs$g_pneeds
	[ $((g_n + g_pn)) -ge $g_rn ] || GPUS=$GPUS$g_r g_needs=$g_needs$g_rneeds
	GPUS=${GPUS# }
	# shellcheck disable=SC2086 # It is split into its ids.
	[ ! "$SIGNATURE" ] || SIGNATURE=$(printf '%s\n' $SIGNATURE | LC_ALL=C sort | paste -sd ' ')
}

# gpu_lookup always succeeds. With no GPU or with a REFUSAL, all that describes
# the driver is empty.
gpu_lookup() {
	REFUSAL='' BRANCH='' FLAVOUR='' DISTRO='' SOURCE='' FIRST='' PACKAGES=''
	gpu_pick
	if [ "$GPUS" ]; then
		read -r g_kernel <"${HW_ROOT-}/proc/sys/kernel/osrelease"
		g_kind=${g_kernel#"${g_kernel%%-[a-z]*}"}
		gpu_decide
		[ "$REFUSAL" ] || { gpu_packages; return 0; }
	fi
	BRANCH='' FLAVOUR='' DISTRO='' SOURCE='' FABRIC='' NVLSM=''
}

# gpu_hwe KERNEL RELEASE notes a generic kernel that is not the release's original.
gpu_hwe() { case $g_kernel in "$1"*) ;; *-generic*) g_kind=$g_kind-hwe-$2 ;; esac; }

# gpu_labels prints the labels for presence, count, product and memory: nothing
# with no GPU, and only presence unless nvidia-smi answers in full.
gpu_labels() (
	gpu_pick
	[ "$GPUS" ] || exit 0
	gpu_run nvidia-smi --query-gpu=pci.bus_id,memory.total,name --format=csv,noheader,nounits |
		LC_ALL=C awk -F ', ' -v old="$g_old " '
		/^Unable|GPU is lost|^hang|^exit [1-9]/ { bad = 1 }
		NF > 2 {
			a = tolower($1); m = $2 + 0
			if (!sub(/^0000/, " ", a)) sub(/^000/, " ", a)
			if (index(old, a " ")) next
			sub(/^[^,]*,[^,]*, /, "")
			n[$0]++
			if (m > mem[$0]) mem[$0] = m
		}
		END {
			for (k in n) if (!c || n[k] > c || n[k] == c && (mem[k] > mem[p] || mem[k] == mem[p] && k < p)) { p = k; c = n[k] }
			g = ",nvidia.com/gpu."
			printf "feature.node.kubernetes.io/pci-10de.present=true" g "present=true"
			if (c && !bad) {
				printf g "count=" c
				if (mem[p]) printf g "memory=" mem[p]
				gsub(/[^A-Za-z0-9_. -]/, "", p); sub(/^ +/, "", p); gsub(/ +/, "-", p)
				p = substr(p, 1, 63)
				gsub(/^[-_.]+|[-_.]+$/, "", p)
				if (p != "") printf g "product=" p
			}
			print ""
		}'
)
