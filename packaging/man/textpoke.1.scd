textpoke(1)

# NAME

textpoke - the history of the running kernel's changes to its own code

# SYNOPSIS

*textpoke* [_command_] [_option_...]

# DESCRIPTION

Linux rewrites its own code while it runs, for static keys, static calls,
ftrace, kprobes, BPF programs and modules. textpoke records each change, with
the bytes before and after, the task and the cause, in a _journal_.

A journal starts with a copy of the kernel's code. That copy and the changes
after it give the code at any time. Where changes were lost, the journal says
so, and is then made true again from the live kernel. It stands alone: another
machine can read it, without root.

The commands that look at the live kernel need root, and load the module
_textpoke_ if it is installed.

# COMMANDS

Each has a page of its own, such as *textpoke-log*(1), and takes *--help*.

*status*
	Whether textpoke works here and, if not, what mends it. The default.

*watch*
	Print changes as they happen.

*record*
	Record a journal while a command runs, or until interrupted.

*daemon*
	Record all the time, in a directory of bounded size.

*log*
	List a journal's changes.

*blame*
	Show who last changed each instruction of a function, and why.

*diff*
	Show the net change between two times.

*image*
	Write the kernel's code at a time as an ELF file.

*verify*
	Compare a journal with the live kernel, and keep or accept what is found.

*merge*
	Add a journal's changes to a perf recording, or give it the code of one
	instant.

*perf*
	Run *perf*(1). What *perf record* leaves gets the changes merged in.

# JOURNALS AND TIMES

A journal is a file or the daemon's directory. A command that is given none
takes _./textpoke.journal_ if that exists, or else _/var/lib/textpoke_, and says
which. A running daemon comes first for a question about the present: *verify*,
*blame* with no time, a relative time, or *--since* a date with no *--until*.

A time is seconds on perf's clock (1234.5), a date and time as *journalctl*(1)
takes them, or relative to the present (-10m). A date or a relative time finds
its boot in the daemon's directory, and a range lists each boot that it touches.
Seconds mean the latest boot, or the one that *--boot* picks, as in
*journalctl*(1).

A question about the present waits for the recorder to catch up with the kernel.
If the recorder is not running, or makes no headway for ten seconds, the command
says up to when the history is true and exits with 2. A finished file is read up
to its own end.

An output that exists is kept with _.old_ added to its name. If the name is a
symbolic link, the file that it leads to is written, and the link stays.

# EXIT STATUS

0 on success, 1 for a finding by *verify*, *status* or *diff*, and 2 for an
error, which includes a time that the history has not reached. *record* and
*perf* pass on the status of their command.

# ENVIRONMENT

*NO_COLOR*
	Turns off colour, which is otherwise used on a terminal.

# FILES

_/dev/textpoke_
	The module's device. It needs CAP_SYS_ADMIN, and is closed under
	confidentiality lockdown.

_/var/lib/textpoke_
	The history that _textpoke.service_ keeps. Journals hold kernel addresses,
	so only their owner may read them.

_~/.debug/textpoke_
	Code that *merge* and *perf* have put in perf's build-id cache, so that
	perf can annotate it. The recordings that use it need it.

_/etc/modprobe.d/_
	With "options textpoke attach=kprobe" in a file there, the module attaches
	by kprobes throughout, and not by ftrace.

# EXAMPLES

Keep a history from now on, in every boot:

```
systemctl enable --now textpoke
```

See what has changed in the last ten minutes, and who last patched a function:

```
textpoke log --since -10m
textpoke blame vfs_read
```

Record a profile that stays true through patching:

```
textpoke perf record -a -- sleep 10
```

# SEE ALSO

*perf*(1), *dkms*(8)
