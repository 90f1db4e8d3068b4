# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016

load ../guest/lib

# reads_the_same JUMP: test.journal does, on the host and in the guest, which both have it.
# Capstone's versions spell operands differently, so disassembly need only show the jump.
reads_the_same() {
	local side script='export TZ=UTC
		textpoke log --json test.journal >facts
		textpoke image -o code.elf test.journal; cksum <code.elf >>facts
		textpoke log -v test.journal >log
		textpoke blame testkit_one_site test.journal >blame
		textpoke diff test.journal >diff || [ $? = 1 ]'
	bash -ec "$script"
	inside "$script"
	guest get facts log blame diff there
	diff facts there/facts
	for side in . there; do
		grep -E "testkit_one_site\+.* nop.* -> +$1 testkit_one_site\+" $side/log
		grep -E " nop.* -> +$1 testkit_one_site\+" $side/diff
		grep -E " $1 testkit_one_site\+.* jump_label " $side/blame
	done
}
