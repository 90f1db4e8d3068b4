# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016,SC2034
#
# The host's side of the guest tests.  Each test starts in an empty directory,
# with a guest that has an empty /tmp and has just loaded textpoke and testkit.

bats_require_minimum_version 1.8.0
# shellcheck source=scripts/lib.sh
. "$BATS_TEST_DIRNAME/../../scripts/lib.sh"
GUEST=${GUEST:-trixie}
parse_guest "$GUEST"
export TEXTPOKE_VM=${TEXTPOKE_VM:-$top/build/vm} LC_ALL=C
PATH=$top/build:$top/build/host-tools:$top/scripts:$PATH

# give_up MESSAGE: fails the test, even from a condition or a subshell.
give_up() {
	echo "$*" >&2
	kill $$
	exit 2
}

# All that differs between guests is asked here.
is_configured() {
	local option config
	case $1 in
	int3-batches) option=X86_64 ;; # which the kernel's own events report
	static-calls) option=HAVE_STATIC_CALL_INLINE ;;
	optimised-probes) option=OPTPROBES ;;
	bpf-trampolines) option=DYNAMIC_FTRACE_WITH_DIRECT_CALLS ;;
	call-thunks) option='(MITIGATION_)?CALL_DEPTH_TRACKING' ;;
	its-thunks) option=MITIGATION_ITS ;;
	probes-by-ftrace) option=KPROBES_ON_FTRACE ;;
	data-symbols) option=KALLSYMS_ALL ;;
	livepatch) option=LIVEPATCH ;;
	suspend) option=RTC_DRV_CMOS ;; # the alarm that ends it
	kexec) option=KEXEC ;;
	xen) option=XEN_PV ;;
	xfs) option=XFS_FS ;;
	amdgpu) option=DRM_AMDGPU ;;
	kmemleak) option=DEBUG_KMEMLEAK ;;
	*) give_up "unknown feature '$1'" ;;
	esac
	for config in "$home"/root/boot/config-* "$home"/root/lib/modules/*/config; do
		grep -qs '^CONFIG_KPROBES=y' "$config" || continue
		grep -qE "^CONFIG_$option=" "$config"
		return
	done
	give_up "$home/root has no kernel configuration"
}

# has FEATURE: if not, the results say that the tests have left something out.
has() {
	local noted=$BATS_FILE_TMPDIR/.lacks-$1
	is_configured "$1" && return
	[ -e "$noted" ] || echo "# $GUEST has no $1, so ${BATS_TEST_FILENAME##*/} leaves some checks out" >&3
	: >"$noted"
	return 1
}

needs() {
	is_configured "$1" || skip "this kernel has no $1"
}

# count SHORT FULL SUITE: the long suite spreads its full counts over the kernels.
count() {
	if [[ ${LONG-} = all || (${LONG-} && $GUEST = "$3") ]]; then echo "$2"; else echo "$1"; fi
}

# inside [NAME=VALUE]... SCRIPT: runs it in the guest, with inside.sh and those variables.
inside() {
	local setting settings=''
	for setting in "attach=${ATTACH-}" "long=${LONG-}" "${@:1:$#-1}"; do
		settings+=$(printf '%s=%q;' "${setting%%=*}" "${setting#*=}")
	done
	guest run ". /opt/textpoke/inside.sh; $settings${*: -1}"
}

# boot [OPTION...]: unless the guest already runs with just those options.
boot() {
	local options=()
	while (($#)) && [ "$1" != -- ]; do options+=("$1") && shift; done
	set -- "${options[@]}" "$GUEST" "$@"
	if ! guest running || [ "$(cat "$TEXTPOKE_VM/arguments")" != "$*" ]; then
		guest start "$@"
	fi
	console_seen=$(stat -c %s "$TEXTPOKE_VM/console.log")
	booted=1
	inside prepare
}

# A file whose tests need other machines overrides this, and has them call boot.
setup() {
	cd "$BATS_TEST_TMPDIR" && boot
}

no_warnings() {
	local said
	said=$(tail -c "+$((console_seen + 1))" "$TEXTPOKE_VM/console.log")
	grep -qE 'WARNING|BUG|Oops|UBSAN|Call [Tt]race|detected .*stall|blocked for more|Kernel panic' \
		<<<"$said" || return 0
	echo "The kernel complained:"$'\n'"$said"
	return 1
}

# A guest that is in doubt is stopped, and the next test boots another.
teardown() {
	[ -n "${booted-}" ] || return 0
	guest running && inside tidy && no_warnings && return
	no_warnings || :
	guest stop
	return 1
}

# name_keys FILE: where kallsyms lists no data, a key has no name.  This insists on that, and
# then lets tests pick testkit's keys out by name all the same.  A test of causes must not use it.
name_keys() {
	! is_configured data-symbols || return 0
	none '.mechanism == "jump_label" and .cause != null and
		(.symbol // "" | test("^testkit_(seventy_sites|one_site)"))' "$1" || return
	sed -i '/"mechanism":"jump_label"/ {
		/"symbol":"testkit_seventy_sites/ s/"cause":null/"cause":"testkit_key70"/
		/"symbol":"testkit_one_site/ s/"cause":null/"cause":"testkit_key1"/
	}' "$1"
}

# fetch NAME...: gets each NAME.journal, and has the host's reader make NAME.json of it.
fetch() {
	local name
	guest get "${@/%/.journal}" .
	for name; do
		textpoke log --json "$name.journal" >"$name.json"
		name_keys "$name.json"
	done
}

# record [NAME=VALUE]... SCRIPT: records while it runs, and leaves test.json.
record() {
	inside "${@:1:$#-1}" "start_recording test"$'\n'"${*: -1}"$'\n'"end_job test"
	fetch test
}

# events CONDITION [FILE]: how many events meet a condition in jq.
events() {
	jq -n "reduce (inputs | select($1)) as \$event (0; . + 1)" "${2:-test.json}"
}

# expect ACTUAL OPERATOR EXPECTED: as test(1), and says what it saw.
expect() {
	test "$@" || { echo "expected '$1' $2 '$3'" && return 1; }
}

# none CONDITION [FILE]
none() {
	local found
	found=$(jq -nr "limit(5; inputs | select($1)) | tojson[:400]" "${2:-test.json}") || return
	[ -z "$found" ] || { echo "unexpected: $found" && return 1; }
}

nothing_lost() {
	none '.type == "lost" or .mechanism == "resync"' "$@"
}

# The guest's snapshots follow from the pokes in test.json alone.
all_explained() {
	guest get snapshots .
	unexplained snapshots <test.json | tee explained
	expect "${PIPESTATUS[0]}" = 0
	nothing_lost test.json
}

# changed LABEL...: the steps that ended with those snapshots did patch something.
changed() {
	local label
	for label; do
		grep -q "^$label: [1-9]" explained || { echo "nothing changed in '$label'" && return 1; }
	done
}

# The recorder is stopped meanwhile, so the buffers alone must hold it.
burst_is_kept() {
	expect "$(inside 'device size')" -le $((64 << 20))
	record 'tracer function
		signal test STOP; as_task burst tracer function_graph; signal test CONT
		tracer nop'
	nothing_lost test.json
	expect "$(events '.comm == "burst"')" -gt 50000
}

# A leak from the slab is kmemleak's to find.
left_nothing() {
	inside 'attached; stray_areas; grep textpoke /proc/kallsyms || :' >left || return
	! has kmemleak || inside 'file=/sys/kernel/debug/kmemleak
		echo scan >$file; nap 6; echo scan >$file; cat $file' >>left || return
	expect "$(<left)" = ''
}

# no_growth BEFORE AFTER LIMIT: in these copies of vmallocinfo, no caller has gained LIMIT areas.
# Tasks' stacks come and go with kernel threads, and are left out.
no_growth() {
	awk -v limit="$3" '!/ pages=/ || $3 ~ /^(kernel_clone|copy_process|dup_task_struct)/ { next }
		{ areas[FILENAME]++; gained[$3] += FILENAME == ARGV[1] ? -1 : 1 }
		END {
			for (caller in gained)
				if (gained[caller] >= limit && ++leaks)
					print caller " has gained " gained[caller] " areas"
			exit leaks || !areas[ARGV[1]] || !areas[ARGV[2]]
		}' "$1" "$2"
}
