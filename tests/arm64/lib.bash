# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016

load ../guest/lib

# reads_the_same JOURNAL: on the host and in the guest, which both have it.  Leaves the text in "here".
reads_the_same() {
	local script='export TZ=UTC
		textpoke log -v $journal
		textpoke log --json $journal
		textpoke blame testkit_one_site $journal
		textpoke diff $journal || [ $? = 1 ]
		textpoke image -o code.elf $journal >/dev/null; cksum <code.elf'
	journal=$1 bash -ec "$script" >here
	inside journal="$1" "$script" >there
	diff here there
}
