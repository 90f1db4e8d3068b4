# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2154
#
# This tree beside the first release, which is built from git's history.
# bats file_tags=once

load lib

RELEASE=ea3ebf1

# Today's scripts build it, since the guests' roots are theirs.
setup_file() {
	local tree=$top/build/released-$RELEASE
	export OLD=$tree/build/$GUEST/install

	[ -e "$top/.git" ] || skip 'this is no clone, so it has no release to build'
	[ ! -e "$OLD/textpoke.ko" ] || return 0
	git -C "$top" cat-file -e "$RELEASE^{commit}" || die "run 'git fetch --unshallow' first"
	mkdir -p "$tree"
	git -C "$top" archive $RELEASE | tar -x -C "$tree"
	cp "$top"/scripts/* "$tree/scripts/"
	"$tree/scripts/guest-build" "$GUEST" reader module
}

# run_from DIRECTORY ARGUMENT...: natively, with the guest's libraries and so its disassembler.
run_from() {
	in_root "$home/root" "$1:/opt" "$PWD:/mnt" -- env -C /mnt TZ=UTC /opt/textpoke "${@:2}"
}

old() {
	run_from "$OLD" "$@"
}

new() {
	run_from "$top/build/$GUEST/install" "$@"
}

# same ARGUMENT...: both print the same, which is something, and exit alike.
same() {
	local reader status
	for reader in old new; do
		status=0
		"$reader" "$@" >$reader.out || status=$?
		expect $status -le 1
		expect "$(wc -l <$reader.out)" -gt 0
		echo "status $status" >>$reader.out
	done
	sed -i "${allowed-}" old.out
	diff old.out new.out >differences || { echo "textpoke $*:" && head differences && return 1; }
}

# The differences that are meant, both in text alone: a resync has no task, and a module
# that stays is not said to be freed.
no_task='/  resync/ s/  \[0\]//'
init_ends="/'s init text/ s/ freed  / init ended  /"

same_answers() {
	local history=$1 at=$2

	same log --json "$history"
	allowed=$no_task same blame testkit_one_site "$history"
	same blame --json vfs_read --at "$at" "$history"
	same diff --json "$history"
	same diff --until "$at" "$history"
	allowed="$no_task; $init_ends" same log "$history"

	old image --at "$at" -o old.elf "$history"
	new image --at "$at" -o new.elf "$history"
	as_root cmp old.elf new.elf
}

use_old_module='unload; insmod old/textpoke.ko ${attach:+"attach=$attach"}
	textpoke() { exec old/textpoke "$@"; }'

# bats test_tags=short
@test "what the release wrote gives the same answers, and the daemon goes on with it" {
	[ "$arch" = amd64 ] || skip 'the released reader is run natively'
	guest put "$OLD"/textpoke{,.ko} /tmp/old
	inside "$use_old_module"'
		start_daemon history; start_recording file
		patch_a_little; probe_body vfs_read
		echo vfs_read >$tracing/set_ftrace_filter; tracer function
		testkit_says now >moment
		end_job daemon; testkit key70 1; start_daemon history
		tracer nop; remove_probes; testkit key1 2
		end_job file; end_job daemon
		cp -r history released

		unset -f textpoke; load
		testkit key1 1
		start_daemon history; testkit key70 1
		textpoke verify history >verdict; end_job daemon'
	guest get released history file.journal moment .
	same_answers released "$(<moment)"
	same_answers file.journal "$(<moment)"

	expect "$(ls history)" = "$(ls released)"
	old log --json released >before.json
	new log --json history >all.json
	head -n "$(wc -l <before.json)" all.json | cmp - before.json
	tail -n "+$(($(wc -l <before.json) + 1))" all.json >test.json
	name_keys test.json
	expect "$(jq -r 'if .type == "lost" then .reason elif .cause == "testkit_key70" then .action
		elif .symbol | startswith("testkit_one_site") then .mechanism else empty end' test.json |
		uniq | xargs)" = 'not_running resync off'
}

# bats test_tags=short
@test "beside the released module, a reader says how to reload it, and queries still work" {
	guest put "$OLD"/textpoke{,.ko} /tmp/old
	inside "$use_old_module"'
		start_daemon history; unset -f textpoke
		testkit key1 1
		textpoke log --json history >test.json
		textpoke record -o refused.journal -- true 2>said || echo $? >status
		end_job daemon
		load; textpoke record -o test.journal -- true'
	guest get test.json said status .
	name_keys test.json
	expect "$(events '.cause == "testkit_key1"')" = 1
	expect "$(<status)" = 2
	grep -E 'modprobe -r textpoke|rmmod textpoke' said
}
