#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only

bats_require_minimum_version 1.5.0

staged_make() {
	make -s -C "$BATS_TEST_DIRNAME/../.." PREFIX=/opt/t "$@"
}

setup_file() {
	export prefix=$BATS_FILE_TMPDIR/opt/t
	staged_make install DESTDIR="$BATS_FILE_TMPDIR"
	PATH=$prefix/bin:$PATH
}

commands() {
	textpoke --help | awk '/^  [a-z]/ { print $1 }'
}

options() {
	textpoke "$1" --help | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p'
}

# What bash offers for the last word.
completions() {
	bash -c '
		. /usr/share/bash-completion/bash_completion
		. "$prefix/share/bash-completion/completions/textpoke"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*
		COMP_POINT=${#COMP_LINE}
		_textpoke "$1"
		printf "%s\n" "${COMPREPLY[@]}"' - textpoke "$@"
}

@test "the unit waits for the daemon's word only if that can give it" {
	grep -x Type=notify "$prefix/lib/systemd/system/textpoke.service"
	printf '%s\n' '#!/bin/sh' '[ "$2" != libsystemd ] && exec pkg-config "$@"' >"$BATS_TEST_TMPDIR/pc"
	chmod +x "$BATS_TEST_TMPDIR/pc"
	staged_make install-reader DESTDIR="$BATS_TEST_TMPDIR" PKG_CONFIG="$BATS_TEST_TMPDIR/pc" -o reader -o man
	grep -x Type=exec "$BATS_TEST_TMPDIR/opt/t/lib/systemd/system/textpoke.service"
}

@test "a staged install honours PREFIX, and uninstall leaves no file" {
	staged_make install DESTDIR="$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR"
	[ "$(ls)" = opt ]
	grep -qx 'ExecStart=/opt/t/bin/textpoke daemon' opt/t/lib/systemd/system/textpoke.service
	sources=opt/t/src/$(opt/t/bin/textpoke --version | tr ' ' -)
	ls "$sources"/{dkms.conf,VERSION,module/Kbuild,include/textpoke_uapi.h}
	staged_make uninstall DESTDIR="$BATS_TEST_TMPDIR"
	[ -z "$(find . ! -type d)" ]
}

@test "each command has examples, and a man page with all its options" {
	[ "$(commands | wc -l)" -ge 11 ]
	for command in $(commands); do
		textpoke "$command" --help | grep -i '^examples\?:'
		grep -Fx "\\fB$command\\fR" "$prefix/share/man/man1/textpoke.1" ||
			grep -Fx "\\fB$command\\fP" "$prefix/share/man/man1/textpoke.1"
		run -0 env MANWIDTH=200 LC_ALL=C man -l "$prefix/share/man/man1/textpoke-$command.1"
		[[ $output = *SYNOPSIS*DESCRIPTION*EXAMPLE* ]]
		for option in $(options "$command"); do
			[[ $output = *"$option"* ]]
		done
	done
}

@test "bash completes commands, options and their values" {
	[ "$(completions ver)" = verify ]
	[ "$(completions perf rec)" = record ]
	[ "$(completions log --mechanism ju)" = jump_label ]
	[ "$(completions status --pro)" = --prometheus ]
	for command in $(commands | grep -vx perf); do
		run -0 completions "$command" --
		for option in $(options "$command"); do
			grep -x -e "$option" <<<"$output"
		done
	done
}
