# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Who changed the code, why, and what the new code is called.
# bats file_tags=attach

load lib

# These tests judge causes, so they take the log as it comes.
name_keys() {
	:
}

# key KEY FUNCTION: the condition that a change is to that key's site in that function.
key() {
	local cause=null
	! has data-symbols || cause="\"$1\""
	echo "(.mechanism == \"jump_label\" and .cause == $cause and (.symbol | startswith(\"$2\")))"
}

key1() { key testkit_key1 testkit_one_site; }
key70() { key testkit_key70 testkit_seventy_sites; }

# only_by COMM CONDITION: that task made some pokes, and all meet the condition.
only_by() {
	local mine
	mine=".type == \"poke\" and .pid == $(jq -s "add.\"$1\"" tasks)"
	expect "$(events "$mine")" -gt 0
	none "$mine and (.comm == \"$1\" and ($2) | not)"
}

# caused CAUSE MECHANISM COMM: there are such changes, and all are by that means and that task.
caused() {
	expect "$(events ".type == \"poke\" and .cause == \"$1\"")" -gt 0
	none ".cause == \"$1\" and (.mechanism != \"$2\" or .comm != \"$3\" or
		.pid != $(jq -s "add.\"$3\"" tasks))"
}

# entry_probed FUNCTION COMM: ftrace may do the patching, but it is a kprobe.
entry_probed() {
	local site=".type == \"poke\" and (.symbol | startswith(\"$1\"))"
	none "$site and (.mechanism != \"kprobe\" or (.cause // \"\" | startswith(\"$1\") | not))"
	expect "$(jq -r "select($site).comm" test.json | uniq | xargs)" = "$2 $2-gone"
}

# came_and_went NAME
came_and_went() {
	expect "$(jq -r "select(.name == \"$1\").type" test.json | uniq | xargs)" = 'region_add region_del'
}

# bats test_tags=short
@test "keys, static calls and tracers have their mechanism, cause and task" {
	record '
		as_task keys testkit key70 2
		as_task stats knob /proc/sys/kernel/sched_schedstats 1
		as_task calls testkit call 1
		as_task callback testkit tracer 2
		narrow_tracers
		as_task tracer tracer function
		tracer nop'
	guest get tasks .
	only_by keys "$(key70)"
	expect "$(jq -r "select($(key70)).action" test.json | uniq -c | xargs)" = '70 on 70 off'
	! has data-symbols || caused sched_schedstats jump_label stats
	only_by callback '.mechanism == "ftrace" and .cause == "testkit_callback"'
	only_by tracer '.mechanism != "ftrace" or .cause == "function_trace_call"'
	if has static-calls; then
		only_by calls '.mechanism == "static_call" and .cause == "testkit_call"'
		came_and_went ftrace_trampoline-testkit_callback
	fi

	# However many batches it took, an operation is one line.
	expect "$(textpoke log --comm keys test.journal | wc -l)" = 2
	expect "$(events '.comm == "tracer" and .mechanism == "ftrace"')" -gt 512
	expect "$(textpoke log --comm tracer --mechanism ftrace test.journal | wc -l)" = 1
}

# bats test_tags=short
@test "kprobes are charged to the task that set them, and their slots have names" {
	local plain optimised core
	record '
		for kind in plain optimised entry return; do as_task $kind testkit probe $kind; done
		core=$(as_task core probe_body vfs_read)
		snapshot optimiser done
		for kind in plain optimised entry return; do as_task $kind-gone testkit unprobe $kind; done
		snapshot slots freed
		echo $(testkit_says plain) $(testkit_says optimised) $core >sites'
	guest get tasks sites .
	read -r plain optimised core <sites
	only_by plain ".mechanism == \"kprobe\" and .cause == \"$plain\""
	only_by plain-gone ".mechanism == \"kprobe\" and .cause == \"$plain\""
	only_by optimised ".mechanism == \"kprobe\" and .cause == \"$optimised\""
	entry_probed testkit_left entry
	entry_probed testkit_right return
	caused "$core" kprobe core
	came_and_went "insn-$plain"
	if has optimised-probes; then
		expect "$(events ".symbol == \"$optimised\" and .action == \"optimised\" and
			.comm == \"optimised\" and (.new | startswith(\"e9\"))")" = 1
		expect "$(events ".type == \"region_add\" and .name == \"optinsn-$optimised\"")" = 1
	fi
}

# bats test_tags=short
@test "modules and BPF programs have their names, however short their lives" {
	local id n=0
	record '
		knob /proc/sys/net/core/bpf_jit_kallsyms 0
		as_task insmod exec insmod $kit/passenger.ko
		as_task rmmod exec rmmod passenger
		as_task bpf-load exec bpf-load brief brief >ids
		bpf-load plain a_name_too_long_for_the_kernel sleep 2
		snapshot programs freed'
	guest get tasks ids .
	expect "$(events '.type == "poke" and .cause == "passenger"')" -gt 0
	# A worker thread frees the init text, and some kernels then poison it.
	none '.cause == "passenger" and (.comm | IN("insmod", "rmmod") | not) and
		(.action != "freed" or .kind == "module")'
	only_by insmod '.old != "" or (.mechanism == "module" and .cause == "passenger")'
	only_by insmod '.cause != null'
	expect "$(jq -r 'select(.name == "passenger") | .type + ":" + .kind' test.json | sort | xargs)" = \
		'region_add:module region_add:module_init region_del:module region_del:module_init'
	expect "$(events '.cause == "passenger_key" and (.symbol | startswith("passenger_"))')" = 1

	# They share a few addresses, and each has its own name there.
	while read -r id; do
		expect "$(events ".type == \"region_add\" and .id == $id and .mechanism == \"bpf\" and
			.comm == \"bpf-load\" and (.name | endswith(\"brief$n\"))")" = 1
		n=$((n + 1))
	done <ids
	expect $n = 20
	only_by bpf-load '.mechanism == "bpf"'
	expect "$(events '.type == "poke" and (.cause // "" | endswith("brief7"))')" -gt 0
	expect "$(events '.type == "region_add" and (.name | endswith("too_long_for_the_kernel"))')" -gt 0
}

# bats test_tags=core
@test "each function of a BPF program is a region, with the name that the kernel gives it" {
	local id
	record 'knob /proc/sys/net/core/bpf_jit_kallsyms 1
		bpf-load calls three sh -c "grep bpf_prog_ /proc/kallsyms >symbols" >printed'
	guest get printed symbols .
	read -r id <printed
	nothing_lost test.json
	jq -r "select(.type == \"region_add\" and .id == $id) | .addr[2:] + \" t \" + .name" \
		test.json >regions
	expect "$(wc -l <regions)" = 3
	expect "$(cut -f 1 symbols | grep -xFf regions | sort -u | wc -l)" = 3
	grep '_three$' regions
}

# race RIVAL-COMMAND...: a key flips all the while.  Succeeds only if the two took turns.
race() {
	record rival="$*" '
		: >going
		as_task keys repeat_while going testkit key70 2 &
		as_task rival eval "$rival"
		rm going
		wait $!'
	guest get tasks .
	nothing_lost test.json
	only_by keys "$(key70)"
	none "(.cause == \"testkit_key70\" or (.symbol // \"\" | startswith(\"testkit_seventy\"))) and
		(.comm != \"keys\" or .pid != $(jq -s add.keys tasks))"
	expect "$(jq -r "select($(key70)).op" test.json | sort | uniq -c |
		awk '{ print $1 }' | sort -u | xargs)" = 70
	expect "$(jq -r 'select(.comm | IN("keys", "rival")).comm' test.json | uniq | wc -l)" -gt 4
}

@test "a running tracer is the cause when its filter changes" {
	needs data-symbols
	record 'narrow_tracers
		tracer function
		narrow() { echo vfs_read >$tracing/set_ftrace_filter; }
		as_task filter narrow
		tracer nop'
	guest get tasks .
	only_by filter '.mechanism == "ftrace" and .action == "updated" and .cause == "function_trace_call"'
}

@test "a key and ftrace, patching at once, keep their own causes" {
	race 'testkit tracer 10'
	only_by rival '.mechanism == "ftrace" and .cause == "testkit_callback"'
	caused testkit_callback ftrace rival
}

@test "a key and a static call, patching at once, keep their own causes" {
	needs static-calls
	race 'for _ in {1..20}; do testkit call 20; nap 0.01; done'
	only_by rival '.mechanism == "static_call" and .cause == "testkit_call"'
	caused testkit_call static_call rival
	expect "$(events '.cause == "testkit_call"')" = 800
}

@test "--stack adds the kernel's stack, for the reader that asked" {
	inside 'start_recording test --stack; start_recording plain
		testkit key1 1
		end_job test; end_job plain'
	fetch test plain
	expect "$(events "$(key1) and any(.stack[]; startswith(\"testkit_write\"))")" = 1
	expect "$(events "$(key1) and .stack == null" plain.json)" = 1
}

@test "a change has the CPU that made it, whichever reports it" {
	record 'for cpu in 0 1; do
			as_task on$cpu exec taskset -c $cpu sh -c "echo key70 2 >/proc/testkit; echo tracer 2 >/proc/testkit"
		done'
	guest get tasks .
	for cpu in 0 1; do
		expect "$(events ".pid == $(jq -s add.on$cpu tasks) and .type == \"poke\"")" -gt 140
		none ".pid == $(jq -s add.on$cpu tasks) and .cpu != $cpu"
	done
}

@test "the trampolines of a struct_ops map are BPF's, and have its name" {
	record 'snapshot start
		as_task loader exec bpf-load struct-ops textpoke_cc sh -c "echo snapshot loaded >/proc/testkit"
		snapshot freed'
	guest get tasks .
	all_explained
	none ".pid == $(jq -s add.loader tasks) and .mechanism != \"bpf\""
	expect "$(events '.type == "region_add" and .name == "bpf_struct_ops_textpoke_cc"')" -gt 0
}
