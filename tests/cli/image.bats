# SPDX-License-Identifier: GPL-2.0-only
load lib

@test "image: keeps the file that it replaces" {
	echo mine >kernel.elf
	gives 0 image history -o kernel.elf
	readelf -s kernel.elf | grep -qw vfs_read
	[ "$(<kernel.elf.old)" = mine ]
}

@test "image: writes only to a regular file" {
	mkdir dir
	for output in - dir /dev/null; do
		refuses 'name a file for the image' image history -o "$output"
	done
	[ ! -e ./- ]
	[ ! -e dir.old ]
}

@test "image: writes where a link leads, and leaves the link" {
	echo mine >real
	ln -s real link
	gives 0 image history -o link
	[ -L link ]
	readelf -s real | grep -qw vfs_read
	[ "$(<real.old)" = mine ]
}
