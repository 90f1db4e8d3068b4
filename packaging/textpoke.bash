# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154,SC2207
#
# Bash completion.  The commands and their options come from --help.

_textpoke() {
	local cur prev words cword split choices i
	_init_completion -s || return

	# What follows "--" is the command to record, and perf's arguments are perf's own.
	for ((i = 1; i < cword; i++)); do
		if [[ ${words[i]} = -- ]]; then
			_command_offset $((i + 1))
			return
		elif [[ $i = 2 && ${words[1]} = perf ]]; then
			_command_offset 1
			return
		fi
	done

	if [[ $cword = 1 || ${words[1]} = help ]]; then
		choices="$("$1" --help | awk '/^  [a-z]/ { print $1 }') help --help --version"
	elif [[ ${words[1]} = perf ]]; then
		choices="record --help"
	elif [[ $prev = --mechanism ]]; then
		choices="jump_label static_call ftrace kprobe bpf module other resync unexplained"
	elif [[ $prev = --module ]]; then
		choices=$(cut -d ' ' -f 1 /proc/modules)
	elif [[ $prev = --dir ]]; then
		_filedir -d
		return
	elif [[ $cur = -* ]]; then
		choices="$("$1" "${words[1]}" --help 2>/dev/null |
			sed -nE '/^ +-/{s/^ +//; s/  .*//; p}' | grep -oE -e '--[a-z][a-z-]*') --help"
	elif [[ $cur && $cur != */* && ($prev = --symbol || $prev = blame) ]]; then
		choices=$(awk -v start="$cur" '$2 ~ /[tT]/ && index($3, start) == 1 { print $3 }' \
			/proc/kallsyms)
	else
		_filedir
		return
	fi
	COMPREPLY=($(compgen -W "$choices" -- "$cur"))
} && complete -F _textpoke textpoke
