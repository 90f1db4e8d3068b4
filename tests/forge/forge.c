// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "forge/forge.h"

#define PID	 4242
#define FIRST_ID 100

/* Small and odd, so that records straddle the chunks. */
#define PACKED_CHUNK 1001

#define FILE_HEADER 104
#define ATTR_SIZE   PERF_ATTR_SIZE_VER5

struct forge {
	FILE *file;
	struct forge_options options;
	ZSTD_CCtx *zstd;
	VECTOR(u8) record, unpacked;
	VECTOR(u64) index;
	u64 attrs_offset, data_offset;
	unsigned int events;
};

static void add(struct forge *forge, const void *bytes, size_t size)
{
	if (vector_reserve(&forge->record, size + 1))
		errx(2, "out of memory");
	if (bytes)
		memcpy(forge->record.items + forge->record.count, bytes, size);
	else
		memset(forge->record.items + forge->record.count, 0, size);
	forge->record.count += size;
}

#define ADD(forge, type, ...) add(forge, (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

static void pad(struct forge *forge)
{
	add(forge, NULL, -forge->record.count % 8);
}

static void add_name(struct forge *forge, const char *name)
{
	add(forge, name, strlen(name) + 1);
	pad(forge);
}

static void write_bare(struct forge *forge)
{
	fwrite(forge->record.items, 1, forge->record.count, forge->file);
	forge->record.count = 0;
}

static void write_record(struct forge *forge, u32 type, u16 misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) + forge->record.count };

	fwrite(&header, sizeof(header), 1, forge->file);
	write_bare(forge);
}

/* As perf does, this compresses what the kernel wrote, and nothing of its own. */
static void write_timed(struct forge *forge, u32 type, u64 time)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_KERNEL,
					    sizeof(header) + forge->record.count };

	if (!forge->zstd || !time) {
		write_record(forge, type, header.misc);
		return;
	}
	if (vector_reserve(&forge->unpacked, header.size))
		errx(2, "out of memory");
	memcpy(mempcpy(forge->unpacked.items + forge->unpacked.count, &header, sizeof(header)),
	       forge->record.items, forge->record.count);
	forge->unpacked.count += header.size;
	forge->record.count = 0;
}

static void write_packed(struct forge *forge)
{
	for (size_t at = 0; at < forge->unpacked.count; at += PACKED_CHUNK) {
		u8 chunk[2 * PACKED_CHUNK];
		ZSTD_inBuffer in = { forge->unpacked.items + at,
				     MIN(forge->unpacked.count - at, PACKED_CHUNK), 0 };
		ZSTD_outBuffer out = { chunk, sizeof(chunk), 0 };

		if (ZSTD_compressStream2(forge->zstd, &out, &in, ZSTD_e_flush))
			errx(2, "cannot compress");
		if (forge->options.compressed == 83)
			ADD(forge, u64, out.pos);
		add(forge, chunk, out.pos);
		if (forge->options.compressed == 83)
			pad(forge);
		write_record(forge, forge->options.compressed, 0);
	}
	forge->unpacked.count = 0;
}

/* The last event sends the kernel's records; the second of two has a CPU in them. */
static void add_trailer(struct forge *forge, u64 time)
{
	pad(forge);
	ADD(forge, u32, PID, PID);
	if (!forge->options.untimed)
		ADD(forge, u64, time);
	if (time && forge->events > 1)
		ADD(forge, u64, 1);
	ADD(forge, u64, time ? FIRST_ID + forge->events - 1 : 0);
}

static void add_attr(struct forge *forge, unsigned int event)
{
	struct perf_event_attr attr = {
		.type = event		    ? PERF_TYPE_SOFTWARE :
			forge->options.type ?:
					      PERF_TYPE_SOFTWARE,
		.size = ATTR_SIZE,
		.config = event ? PERF_COUNT_SW_DUMMY : forge->options.config,
		.sample_period = 1000,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       (forge->options.untimed ? 0 : PERF_SAMPLE_TIME) |
			       (event ? PERF_SAMPLE_CPU : 0) |
			       (forge->options.sample_size ? PERF_SAMPLE_RAW : 0),
		.sample_id_all = 1,
		.use_clockid = forge->options.use_clock,
		.clockid = forge->options.clock,
	};

	add(forge, &attr, ATTR_SIZE);
}

static void add_string(struct forge *forge, const char *text)
{
	ADD(forge, u32, 128);
	add(forge, text, strlen(text));
	add(forge, NULL, 128 - strlen(text));
}

static void add_feature(struct forge *forge, u64 feature)
{
	const struct identity *identity = &forge->options.identity;

	if (feature == 2) {
		add(forge, &(struct perf_event_header){ 0, PERF_RECORD_MISC_KERNEL, 100 }, 8);
		ADD(forge, s32, -1);
		for (int i = 0; i < 20; i++)
			ADD(forge, u8, strtoul(strndupa(identity->build_id + 2 * i, 2), NULL, 16));
		add(forge, NULL, 4);
		add(forge, (char[64]){ "[kernel.kallsyms]" }, 64);
	} else if (feature == 3 || feature == 4) {
		add_string(forge, feature == 3 ? identity->hostname : identity->release);
	} else if (feature == 12) {
		ADD(forge, u32, 1, ATTR_SIZE);
		add_attr(forge, 0);
		ADD(forge, u32, 1);
		add_string(forge, forge->options.name);
		ADD(forge, u64, FIRST_ID);
	} else if (feature == 18) {
		ADD(forge, u64, forge->index.count / 2);
		add(forge, forge->index.items, forge->index.count * sizeof(u64));
	} else {
		ADD(forge, u32, 0, 1, 1, 1, 1 << 16); /* how it is compressed */
	}
}

static void write_pipe_head(struct forge *forge)
{
	add(forge, "PERFILE2", 8);
	ADD(forge, u64, 16);
	write_bare(forge);
	for (unsigned int event = 0; event < forge->events; event++) {
		add_attr(forge, event);
		ADD(forge, u64, FIRST_ID + event);
		write_record(forge, 64, 0);
	}
	for (int i = 0; i < 2 + !!forge->zstd; i++) {
		u64 feature = (u64[]){ 3, 4, 27 }[i];

		ADD(forge, u64, feature);
		add_feature(forge, feature);
		write_record(forge, 80, 0);
	}
}

/* The ids and then the attributes, for a place @offset in the file. */
static void add_events(struct forge *forge, u64 offset)
{
	for (unsigned int event = 0; event < forge->events; event++)
		ADD(forge, u64, FIRST_ID + event);
	for (unsigned int event = 0; event < forge->events; event++) {
		add_attr(forge, event);
		ADD(forge, u64, offset + 8 * event, 8);
	}
	forge->attrs_offset = offset + 8 * forge->events;
}

static void write_file_head(struct forge *forge)
{
	add(forge, NULL, FILE_HEADER);
	if (!forge->options.attrs_last)
		add_events(forge, FILE_HEADER);
	forge->data_offset = forge->record.count;
	write_bare(forge);
}

static void write_mmap(struct forge *forge, u64 addr, u64 len, u64 pgoff, const char *name)
{
	ADD(forge, s32, -1, 0);
	ADD(forge, u64, addr, len, pgoff);
	add_name(forge, name);
	add_trailer(forge, 0);
	write_timed(forge, PERF_RECORD_MMAP, 0);
}

struct forge *forge_open(const char *path, const struct forge_options *options, u64 text_size)
{
	struct forge *forge = calloc(1, sizeof(*forge));
	u64 stext = options->identity.stext;

	if (!forge || !(forge->file = fopen(path, "w")))
		err(2, "%s", path);
	forge->options = *options;
	forge->events = 1 + options->two_events;
	forge->zstd = options->compressed ? ZSTD_createCCtx() : NULL;
	if (options->pipe)
		write_pipe_head(forge);
	else
		write_file_head(forge);
	if (options->aux_type) {
		ADD(forge, u64, options->aux_type);
		if (options->aux_info[0])
			add(forge, options->aux_info, sizeof(options->aux_info));
		write_record(forge, 70, 0);
	}
	write_mmap(forge, stext, text_size, stext, "[kernel.kallsyms]_text");
	ADD(forge, u32, PID, PID);
	add_name(forge, "workload");
	add_trailer(forge, 0);
	write_record(forge, PERF_RECORD_COMM, 0);
	return forge;
}

void forge_module(struct forge *forge, u64 addr, u64 len, const char *name)
{
	char bracketed[80];

	snprintf(bracketed, sizeof(bracketed), *name == '/' ? "%s" : "[%s]", name);
	write_mmap(forge, addr, len, 0, bracketed);
}

void forge_sample(struct forge *forge, u64 time, u64 ip)
{
	u32 size = forge->options.sample_size;

	ADD(forge, u64, FIRST_ID, ip, (u64)PID << 32 | PID);
	if (!forge->options.untimed)
		ADD(forge, u64, time);
	if (size) {
		ADD(forge, u32, roundup(size, 8) + 4);
		add(forge, NULL, roundup(size, 8) + 4);
	}
	write_timed(forge, PERF_RECORD_SAMPLE, time);
}

void forge_poke(struct forge *forge, u64 time, const struct poke *poke)
{
	ADD(forge, u64, poke->addr);
	ADD(forge, u16, poke->old ? poke->len : 0, poke->len);
	add(forge, poke->old, poke->old ? poke->len : 0);
	add(forge, poke->new, poke->len);
	add_trailer(forge, time);
	write_timed(forge, PERF_RECORD_TEXT_POKE, time);
}

void forge_ksymbol(struct forge *forge, u64 time, const struct region *region, bool unregisters)
{
	bool is_bpf = region->kind == REGION_BPF_PROG || region->kind == REGION_BPF_IMAGE;

	ADD(forge, u64, region->addr);
	ADD(forge, u32, region->size);
	ADD(forge, u16, is_bpf ? PERF_RECORD_KSYMBOL_TYPE_BPF : PERF_RECORD_KSYMBOL_TYPE_OOL,
	    unregisters);
	add_name(forge, region->name);
	add_trailer(forge, time);
	write_timed(forge, PERF_RECORD_KSYMBOL, time);
}

/* A reader that took the trace for records would find one with no size. */
void forge_aux(struct forge *forge, u64 size)
{
	if (vector_push(&forge->index, ftell(forge->file)) || vector_push(&forge->index, 48))
		errx(2, "out of memory");
	ADD(forge, u64, size, 0, forge->index.count, 0, 0);
	write_record(forge, 71, 0);
	add(forge, NULL, size);
	write_bare(forge);
}

void forge_round(struct forge *forge)
{
	write_packed(forge);
	write_record(forge, 68, 0);
}

static void finish_file(struct forge *forge)
{
	u64 mask = 1 << 2 | 1 << 3 | 1 << 4 | !!forge->options.name << 12 |
		   !!forge->index.count << 18 | !!forge->zstd << 27;
	u64 end = ftell(forge->file), attr_size = ATTR_SIZE + 16;
	size_t entry = 0;

	add(forge, NULL, 16 * __builtin_popcountll(mask));
	for (u64 feature = 0; feature < 64; feature++) {
		u64 section[2] = { forge->record.count };

		if (!(mask >> feature & 1))
			continue;
		add_feature(forge, feature);
		section[1] = forge->record.count - section[0];
		section[0] += end;
		memcpy(forge->record.items + 16 * entry++, section, 16);
	}
	if (forge->options.attrs_last)
		add_events(forge, end + forge->record.count);
	write_bare(forge);
	fseek(forge->file, 0, SEEK_SET);
	add(forge, "PERFILE2", 8);
	ADD(forge, u64, FILE_HEADER, attr_size, forge->attrs_offset, attr_size * forge->events,
	    forge->data_offset, end - forge->data_offset, 0, 0, mask);
	write_bare(forge);
}

void forge_close(struct forge *forge)
{
	write_packed(forge);
	if (!forge->options.pipe)
		finish_file(forge);
	if (ferror(forge->file) || fclose(forge->file))
		err(2, "cannot write a recording");
	ZSTD_freeCCtx(forge->zstd);
	free(forge->record.items);
	free(forge->unpacked.items);
	free(forge->index.items);
	free(forge);
}

void forge_samples(struct forge *forge, u64 first, u64 last, u64 count)
{
	for (u64 i = 0; i < count; i++) {
		forge_sample(forge, i + 1 < count ? first + (last - first) / (count - 1) * i : last,
			     forge->options.identity.stext + i % 4096 * 16);
		if (i % 1000 == 999)
			forge_round(forge);
	}
}
