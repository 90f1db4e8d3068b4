# SPDX-License-Identifier: GPL-2.0-only
#
# Turns a command's line in "textpoke --help", followed by its own --help, into
# scdoc, so that each option is described in one place.

function escape(text) {
	gsub(/[\\*_]/, "\\\\&", text)
	return text ~ /^[-#|:[\]`;]/ ? "\\" text : text
}

# Ends the block in hand, unless it is of this kind.
function enter(kind) {
	if (kind == block)
		return
	if (block == "literal")
		print "```"
	print ""
	if (kind == "literal")
		print "```"
	block = kind
}

function section(title) {
	enter("")
	print "\n# " toupper(title)
	heading = tolower(title)
}

NR == 1 {
	name = "textpoke-" $1
	sub(/^ *[a-z]+ +/, "")
	print name "(1)"
	section("name")
	print "\n" name " - " escape($0)
	section("synopsis")
	next
}

/^$/ {
	if (heading == "synopsis")
		section("description")
	enter("")
	next
}

heading == "synopsis" {
	sub(/^ *([Uu]sage:|or:)? */, "")
	print "\n" escape($0)
	next
}

/^[A-Za-z]+( [a-z]+)?:$/ {
	section(substr($0, 1, length($0) - 1))
	next
}

/^ +--?[A-Za-z]/ && !/^        / && heading !~ /^example/ {
	if (heading == "description")
		section("options")
	enter("")
	enter("option")
	sub(/^ +/, "")
	match($0, /^-[-A-Za-z]+(, --[-a-z]+)?( [A-Z]+)?/)
	print "*" substr($0, 1, RLENGTH) "*"
	$0 = " " substr($0, RLENGTH + 1)
}

/^ / && block == "option" {
	sub(/^ +/, "")
	if ($0 != "")
		print "\t" escape($0)
	next
}

/^ / {
	enter("literal")
	gsub(/\\/, "&&")
	print substr($0, 3)
	next
}

{
	enter("text")
	print escape($0)
}

END {
	section("see also")
	print "\n*textpoke*(1)"
}
