# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# A BPF program that spends its time in three functions.

install_packages clang
clang -g -O2 -Wall -Werror -target bpf -c -o /mnt/subprograms.o tests/real/parts/subprograms.c
