# SPDX-License-Identifier: GPL-2.0-only

VERSION := $(file < VERSION)
O ?= build
KERNELRELEASE ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KERNELRELEASE)/build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES := libelf libbpf capstone libzstd libxxhash libkmod
ifeq ($(shell $(PKG_CONFIG) --exists libsystemd 2>/dev/null && echo y),y)
LIBRARIES += libsystemd
FEATURES := -DHAVE_SYSTEMD
endif

# The reader is C23, for GCC 16.  The module is built as its kernel was, whatever CC is.
# WERROR=1 is for developers: a newer compiler must not break a user's build.
ALL_CFLAGS = -std=gnu23 -Wall -Wextra $(if $(WERROR),-Werror) -D_GNU_SOURCE $(FEATURES) \
	-DTEXTPOKE_VERSION='"$(VERSION)"' -Iinclude -Ireader \
	$(patsubst -I%,-isystem %,$(LIBRARY_CFLAGS)) $(CPPFLAGS) $(CFLAGS)
LIBRARY_CFLAGS := $(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null)
ALL_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) $(LDLIBS)

COMMAND_SOURCES := reader/main.c $(wildcard reader/cmd/*.c)
LIBRARY_SOURCES := $(filter-out $(COMMAND_SOURCES),$(wildcard reader/*/*.c reader/*/*/*.c))
objects = $(patsubst %.c,$(O)/%.o,$(1))

.PHONY: all reader module clean
all: reader man
reader: $(O)/textpoke

$(O)/%.o: %.c VERSION
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/libtextpoke.a: $(call objects,$(LIBRARY_SOURCES))
	$(RM) $@
	$(AR) rcs $@ $^

$(O)/textpoke: $(call objects,$(COMMAND_SOURCES)) $(O)/libtextpoke.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

module:
	$(MAKE) -C $(KDIR) M=$(CURDIR)/module

clean:
	$(RM) -r $(O)

# Each suite of tests, and the packaging, brings its own rules.
-include $(wildcard tests/*.mk tests/*/*.mk packaging/*.mk)
-include $(wildcard $(O)/reader/*.d $(O)/reader/*/*.d $(O)/reader/*/*/*.d $(O)/tests/*/*.d)
