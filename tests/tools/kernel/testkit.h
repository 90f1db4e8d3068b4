/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TESTKIT_H
#define TESTKIT_H

#include <linux/seq_file.h>

int flip_key1(const char *count);
int flip_key70(const char *count);
int flip_call(const char *count);
int flip_tracer(const char *count);
int probe_add(const char *kind);
int probe_remove(const char *kind);
void patching_show(struct seq_file *out);
void patching_exit(void);
const u8 *key1_site(void);

int take_snapshot(const char *label);
int write_stray(const char *address);
void pages_show(struct seq_file *out);
void pages_exit(void);

int use_page(const char *how);
void page_show(struct seq_file *out);

int window_watch(const char *hold_at);
int window_ambush(const char *unused);
int window_leave(const char *unused);
void window_show(struct seq_file *out);

/* As textpoke prints a time. */
#define TIME_FORMAT   "%llu.%09llu"
#define TIME_PARTS(t) (t) / NSEC_PER_SEC, (t) % NSEC_PER_SEC

#endif
