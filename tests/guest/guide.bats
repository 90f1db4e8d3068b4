# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2154
load lib

# Runs each of the guide's commands, into files 01, 02...  A date in whole seconds needs room.
guide_script() {
	local command number=0

	sed -n 's/^\$ //p' "$top/docs/guide.md" | while read -r command; do
		[[ $command != when=* ]] || echo 'nap 1'
		printf '{ %s; } >%02d 2>&1 || [ $? = 1 ]\n' "$command" $((++number))
	done
}

# shown COMMAND-PATTERN PATTERN: in what the first such command printed.
shown() {
	local number

	number=$(grep '^\$ ' "$top/docs/guide.md" | grep -n -m1 -- "$1" | cut -d: -f1)
	number=$(printf %02d "$number")
	grep -qE -- "$2" "guide/$number" || { echo "no '$2' in:" && cat "guide/$number" && false; }
}

# bats test_tags=once,short
@test "the guide's commands give what it says" {
	inside "knob /proc/sys/kernel/sched_schedstats 0
		mkdir -p /var/lib/textpoke /tmp/history guide
		mount --bind /tmp/history /var/lib/textpoke
		trap 'umount -l /var/lib/textpoke; echo >\$tracing/set_ftrace_filter' EXIT
		start_daemon /var/lib/textpoke
		cd guide
		$(guide_script)
		mv then.elf ..
		cd ..
		end_job daemon"
	guest get guide then.elf .

	shown 'log -v' 'vfs_read(\+0x.)? +nop  ->  (call|bl) '
	shown 'blame vfs_read$' '(call|bl) .*  ftrace  .* on  bash\['
	shown diff 'vfs_read(\+0x.)? +nop  ->  (call|bl) '
	shown diff 'nop  ->  (jmp|b) '
	shown 'log --since yesterday' 'jump_label  sched_schedstats on  [0-9]+ sites  sysctl\['
	shown 'blame.*--at' '(call|bl) .*  ftrace  .* on  bash\['
	shown 'stat --since' '^ +(39|40) .*\|  sched_schedstats \(jump_label\)'
	shown json '"cause":"sched_schedstats",.*"symbol":"__schedule\+0x'
	shown verify ': 0 unexplained changes'
	readelf --syms --wide then.elf | grep -qw vfs_read
}
