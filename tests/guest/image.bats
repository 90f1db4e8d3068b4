# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Stock perf takes an image as its kernel.

load lib

# The address and the bytes of each sample in a function that perf could name.
instructions() {
	awk '$2 != "[unknown]" { $2 = ""; print }' "$1" | sort -u
}

@test "perf names samples, and reads their instructions, from an image" {
	inside 'start_recording test
		perf record -q -e cpu-clock:k -o perf.data -- dd if=/dev/zero of=/dev/null count=100000 status=none
		end_job test
		textpoke image test.journal -o kernel.elf
		perf script -i perf.data -F ip,sym,insn >live
		perf script -v -i perf.data -F ip,sym,insn --vmlinux kernel.elf >imaged 2>messages'
	guest get live imaged messages .
	grep -q 'Using kernel.elf for symbols' messages
	grep -qw vfs_read imaged

	# perf reads a module from its own file, so only the kernel's samples can be compared.
	comm -12 <(instructions live) <(instructions imaged) >same
	expect "$(wc -l <same)" -gt $(($(instructions live | wc -l) * 9 / 10))
}

# bats test_tags=long
@test "perf annotates an image's bytes or none, though its cache has the vendor's file" {
	inside 'export HOME=/tmp
		echo vfs_read >$tracing/set_ftrace_filter
		textpoke record -o before.journal true
		tracer function
		textpoke record -o after.journal -- perf record -q -N -e cpu-clock:k -o perf.data -- \
			dd if=/dev/zero of=/dev/null count=100000 status=none
		textpoke image before.journal -o vendor
		perf buildid-cache --add vendor
		textpoke image after.journal -o kernel.elf
		perf annotate --stdio --no-source --vmlinux /tmp/kernel.elf vfs_read >annotated || :
		perf --version >version'
	guest get annotated version .
	if grep -q '<vfs_read>:' annotated; then
		grep -qE '(call|bl) .*<ftrace_' annotated
	else
		grep -qE 'version (5|6\.1)\.' version
	fi
}
