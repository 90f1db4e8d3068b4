# SPDX-License-Identifier: GPL-2.0-only

UNIT_SOURCES += tests/fake/fake.c

$(O)/fuzzer-records: $(O)/tests/fake/fake.o
