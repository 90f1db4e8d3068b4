# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# "textpoke perf" as a stand-in, and what this machine's perf annotates of a merge.

load lib

setup_file() {
	make -s -C "$BATS_TEST_DIRNAME/../.." build/forge
}

@test "perf: every other command is perf's own, with its status" {
	gives 0 perf --version
	perf --version | printed
	forge in 101 104
	gives 0 perf --no-pager script -i in -F time
	perf script -i in -F time | printed
	gives 129 perf script --no-such-option
	gives 0 perf --help
	grep -q '^usage: textpoke perf' out
}

@test "perf: a command that records nothing leaves the journals alone" {
	cp history textpoke.journal
	echo older >textpoke.journal.old
	for _ in 1 2; do
		gives 129 perf record -h
		said 'perf record [<options>]'
		gives 0 perf --debug verbose=0 record --dry-run
		gives 129 perf -j textpoke.journal record -ah
	done
	cmp history textpoke.journal
	[ "$(<textpoke.journal.old)" = older ]
}

@test "perf: a script of that name may run it" {
	mkdir bin
	printf '#!/bin/sh\nexec textpoke perf "$@"\n' >bin/perf
	chmod +x bin/perf
	[ "$(PATH=$PWD/bin:$PATH timeout 20 perf --version)" = "$(perf --version)" ]
}

# A recording of the scene with samples in the kernel, a slot, and two modules at one address.
forge_scene() {
	export HOME=$PWD
	forge --samples 2 --hit 0xffffffffc0010000:106.5 --hit 0xffffffffc0000000:110.5 \
		--hit 0xffffffffc0000005:112.5 in 100.5 112.9
}

# annotated RECORDING SYMBOL [OPTION...]: the mnemonics that perf shows, on one line.
annotated() {
	perf annotate --stdio -i "$1" "${@:3}" "$2" | sed -nE 's/.*: +[0-9a-f]+: +([a-z0-9]+).*/\1/p' | xargs
}

@test "perf annotates a slot and modules that came midway, and tells them apart" {
	forge_scene
	gives 0 merge history -i in -o merged
	[ "$(annotated merged optinsn-vfs_read+0x5)" = 'push ret' ]
	[ "$(annotated merged snd_open)" = 'jmp ret' ]
	[ "$(annotated merged xfs_iget)" = 'nopl ret' ]
	[[ $(annotated merged vfs_read) = 'nopl push sub '* ]]
	perf report --stdio -i merged --dsos '[xfs]' | grep -v '^#' | grep . >out
	echo ' 20.00% workload [k] xfs_iget' | printed
	said "perf's cache, $HOME/.debug, has the code"
}

@test "merge: perf's cache is where its configuration says, and may be left alone" {
	forge_scene
	gives 0 merge history -N -i in -o merged
	[ ! -e .debug ]
	printf '[buildid]\n\tdir = %s\n' "$PWD/else where" >.perfconfig
	gives 0 merge history -i in -o merged
	[ ! -e .debug/textpoke ]
	[ "$(annotated merged xfs_iget)" = 'nopl ret' ]
	refuses 'merge what perf wrote' merge history -i merged --at 101 -o again

	printf '[buildid]\n\tdir = %s\n' "$PWD/in/cache" >.perfconfig
	gives 0 merge history -i in -o merged
	said "cannot write in perf's cache"
	perf script -i merged -F ip,sym | grep -q xfs_iget
}

# cache_vendor FILE: as perf record does with a vmlinux.
cache_vendor() {
	perf buildid-cache --add "$1"
	[ -e "$(echo .debug/.build-id/*/*/elf)" ]
}

@test "perf never shows the vendor's bytes for an image or an instant" {
	export HOME=$PWD
	synth --workload keys --sites 20 flips
	textpoke log --json flips | jq -r 'select(.mechanism == "jump_label") | "\(.time) \(.addr) \(.symbol)"' | head -n 1 >first
	read -r time addr symbol <first
	symbol=${symbol%+*}
	forge --samples 2 --hit "$addr:100.015" in 100.0005 100.02
	textpoke image flips --at 100 -o vendor
	textpoke image flips --at "$time" -o plain.elf
	unpatched=$(annotated in "$symbol" --vmlinux vendor)
	patched=$(annotated in "$symbol" --vmlinux plain.elf)
	[ "$unpatched" != "$patched" ]

	cache_vendor vendor
	gives 0 image flips --at "$time" -o kernel.elf
	perf script -i in -F ip,sym --vmlinux kernel.elf | sed -n 2p | grep -v unknown
	# An older perf annotates nothing outside ".text".
	[[ $(annotated in "$symbol" --vmlinux "$PWD/kernel.elf") =~ ^($patched)?$ ]]
	gives 0 merge flips -i in --at "$time" -o instant
	[ "$(annotated instant "$symbol")" = "$patched" ]
}
