// SPDX-License-Identifier: GPL-2.0-only
#include <intel-pt.h>

#include "encode.h"
#include "tools/tool.h"

#define TSC_PERIOD 2000 /* cycles */
#define PSB_PERIOD 4096 /* bytes */
#define CHUNK_SIZE (16 * PSB_PERIOD)
#define CHUNK_ROOM (16 * CHUNK_SIZE) /* it ends only at an indirect branch */

struct stream {
	struct chunk chunk;
	bool has_tsc;
	struct pt_encoder *encoder;
	struct pt_packet_tnt pending;
	uint64_t tsc, psb; /* the last of each, the second as an offset */
};

static struct chunk *chunks;
static size_t nr_chunks;

static uint64_t offset_in(const struct stream *stream)
{
	uint64_t offset;

	must(pt_enc_get_offset(stream->encoder, &offset));
	return offset;
}

static void flush_bits(struct stream *stream)
{
	struct pt_packet packet = { .type = ppt_tnt_8, .payload.tnt = stream->pending };

	if (stream->pending.bit_size)
		must(pt_enc_next(stream->encoder, &packet));
	stream->pending = (struct pt_packet_tnt){};
}

static void put(struct stream *stream, struct pt_packet packet)
{
	flush_bits(stream);
	must(pt_enc_next(stream->encoder, &packet));
}

static void put_ip(struct stream *stream, enum pt_packet_type type, uint64_t ip)
{
	put(stream,
	    (struct pt_packet){ .type = type,
				.payload.ip = { ip ? pt_ipc_sext_48 : pt_ipc_suppressed, ip } });
}

static void put_tsc(struct stream *stream, uint64_t tsc)
{
	if (stream->has_tsc)
		put(stream, (struct pt_packet){ .type = ppt_tsc, .payload.tsc = { tsc } });
	stream->tsc = tsc;
}

static void put_bit(struct stream *stream, bool taken)
{
	stream->pending.payload = stream->pending.payload << 1 | taken;
	if (++stream->pending.bit_size == 6)
		flush_bits(stream);
}

static void end_chunk(struct stream *stream)
{
	flush_bits(stream);
	stream->chunk.size = (offset_in(stream) + 7) / 8 * 8; /* zeros are PAD packets */
	stream->chunk.tsc = stream->tsc;
	chunks = must_have(reallocarray(chunks, nr_chunks + 1, sizeof(*chunks)));
	chunks[nr_chunks++] = stream->chunk;
	stream->chunk.offset += stream->chunk.size;
	pt_free_encoder(stream->encoder);
	stream->encoder = NULL;
}

/* @ip is 0 outside the kernel. */
static void put_psb(struct stream *stream, uint64_t tsc, uint64_t ip)
{
	struct pt_config config;

	if (stream->encoder && offset_in(stream) >= CHUNK_SIZE)
		end_chunk(stream);
	if (!stream->encoder) {
		pt_config_init(&config);
		config.begin = stream->chunk.bytes = must_have(calloc(1, CHUNK_ROOM));
		config.end = config.begin + CHUNK_ROOM;
		stream->encoder = must_have(pt_alloc_encoder(&config));
	}
	stream->psb = offset_in(stream);
	put(stream, (struct pt_packet){ .type = ppt_psb });
	put_tsc(stream, tsc);
	put(stream,
	    (struct pt_packet){ .type = ppt_mode,
				.payload.mode = { pt_mol_exec, .bits.exec = { .csl = 1 } } });
	if (ip)
		put_ip(stream, ppt_fup, ip);
	put(stream, (struct pt_packet){ .type = ppt_psbend });
}

static void put_step(struct stream *stream, const struct step *step)
{
	if (!stream->encoder)
		put_psb(stream, step->tsc, 0);
	if (step->tsc - stream->tsc > TSC_PERIOD)
		put_tsc(stream, step->tsc);
	if (step->kind == STEP_INTERRUPT || step->kind == STEP_STOP)
		put_ip(stream, ppt_fup, step->from);

	switch (step->kind) {
	case STEP_NOT_TAKEN:
	case STEP_TAKEN:
		put_bit(stream, step->kind == STEP_TAKEN);
		break;
	case STEP_INDIRECT:
	case STEP_INTERRUPT:
		put_ip(stream, ppt_tip, step->to);
		if (offset_in(stream) - stream->psb >= PSB_PERIOD)
			put_psb(stream, step->tsc, step->to);
		break;
	case STEP_ENTER:
		put_ip(stream, ppt_tip_pge, step->to);
		break;
	case STEP_LEAVE:
	case STEP_STOP:
		put_ip(stream, ppt_tip_pgd, 0);
		break;
	}
}

/* Each reading of the host's TSC lies between two of the guest's. */
static void narrow(FILE *clock, uint64_t host, int64_t *least, int64_t *most)
{
	char line[64], *rest;
	int64_t before = strtoull(must_have(fgets(line, sizeof(line), clock)), &rest, 10) - host;
	int64_t after = strtoull(rest, NULL, 10) - host;

	*least = before > *least ? before : *least;
	*most = after < *most ? after : *most;
	if (*least > *most + TSC_PERIOD)
		errx(2, "the guest's TSC does not follow the host's");
}

struct chunk *encode(const char *log, const char *clock, bool has_tsc, size_t *count)
{
	FILE *steps = must_have(fopen(log, "r")), *readings = must_have(fopen(clock, "r"));
	int64_t least = INT64_MIN, most = INT64_MAX / 2;
	struct stream streams[CPUS] = {};
	struct step step;

	while (fread(&step, sizeof(step), 1, steps)) {
		if (step.kind == STEP_CLOCK) {
			narrow(readings, step.tsc, &least, &most);
		} else if (step.kind != STEP_DIRECT && step.kind != STEP_MARK) {
			step.tsc += least / 2 + most / 2;
			streams[step.cpu].chunk.cpu = step.cpu;
			streams[step.cpu].has_tsc = has_tsc;
			put_step(&streams[step.cpu], &step);
		}
	}
	for (int cpu = 0; cpu < CPUS; cpu++)
		if (streams[cpu].encoder)
			end_chunk(&streams[cpu]);
	fclose(steps);
	fclose(readings);
	*count = nr_chunks;
	return chunks;
}
