# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2154
#
# Code in odd places, and at odd moments.
# bats file_tags=attach

load lib

@test "code in vmalloc space is in the baseline, and verify guards it" {
	inside 'testkit page x; snapshot pages
		start_recording test
		textpoke verify test.journal
		testkit stray "$(testkit_says page)"
		textpoke verify test.journal || echo $? >status
		testkit_says page >page
		end_job test'
	guest get status page test.journal .
	expect "$(<status)" = 1
	textpoke image -o code.elf test.journal
	expect "$(elf-read code.elf <<<"$(cut -c 3- page) 8" | tail -c 7)" = 'dd page'
}

@test "a page that stops being executable ends its region" {
	record 'snapshot start
		testkit page x; snapshot executable
		testkit page nx; snapshot withdrawn
		testkit_says page >page'
	guest get page .
	all_explained
	changed executable
	expect "$(jq -r "select(.addr == \"$(<page)\").type" test.json | xargs)" = 'region_add poke region_del'
}

@test "a kernel that is loaded for kexec, and dropped, leaves no region behind" {
	needs kexec
	record 'snapshot start
		kexec-hold sh -c "echo snapshot loaded >/proc/testkit"
		snapshot dropped'
	all_explained
	# From 6.14 on, x86 makes one page executable for it.
	expect "$(events '.comm == "kexec-hold" and .type == "region_del"')" = \
		"$(events '.comm == "kexec-hold" and .type == "region_add"')"
	[[ $GUEST != trixie-backports ]] || changed loaded
}

@test "a write to a page that cannot run is no change, and only BPF's poison is BPF's" {
	needs int3-batches
	inside 'grep -qw text_poke_set /proc/kallsyms' || skip "this kernel has no text_poke_set()"
	record 'snapshot start
		as_task early testkit page poke; as_task early testkit page poison
		testkit page x; snapshot executable
		as_task late testkit page poke; snapshot poked
		as_task late testkit page poison; snapshot poisoned
		testkit_says page >page'
	guest get page .
	all_explained
	none ".addr == \"$(<page)\" and (.comm == \"early\" or .mechanism == \"bpf\")"
	expect "$(events ".addr == \"$(<page)\" and .comm == \"late\" and .type == \"poke\"")" = 2
}

@test "a struct_ops map that the kernel turns down leaves no region, and holds up no barrier" {
	local made
	record 'snapshot start
		spawn barriers device barriers
		if bpf-load struct-ops reno || bpf-load incomplete partial; then exit 1; fi
		snapshot refused
		end_job barriers'
	guest get barriers.out .
	all_explained
	# 5.10 finds both faults before it has made any code.
	made=$(events '.type == "region_add" and (.name | startswith("bpf_struct_ops_"))')
	[[ $suite = bullseye ]] || expect "$made" -gt 0
	expect "$(events '.type == "region_del" and (.name | startswith("bpf_struct_ops_"))')" = "$made"
	# A barrier gives up after ten seconds.
	expect "$(<barriers.out)" -lt 5000
}

@test "a program that is copied while its tail call holds INT3 is recorded with the jump" {
	needs int3-batches
	record 'snapshot start
		bpf-load ambush caller sh -c "echo snapshot patched >/proc/testkit"
		testkit unwatch'
	all_explained
	changed patched
}

@test "the device gives a module's symbols as kallsyms does" {
	inside 'device symbols testkit >ours; grep -F "[testkit]" /proc/kallsyms >theirs'
	guest get ours theirs .
	grep -w testkit_one_site ours
	# kallsyms raises the letter of what is exported, and lists constants too.
	diff <(sort -f ours) <(cut -f 1 theirs | grep ^ffff | sort -f) -i
}
