// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "model/findings.h"

int findings_add(finding_vector *findings, const struct finding *finding)
{
	struct finding copy = *finding;
	u8 *bytes;

	if (vector_reserve(findings, 1))
		return fail_memory();
	if (finding->expected) {
		bytes = malloc(2 * finding->len);
		if (!bytes)
			return fail_memory();
		copy.expected = memcpy(bytes, finding->expected, finding->len);
		copy.found = memcpy(bytes + finding->len, finding->found, finding->len);
	}
	findings->items[findings->count++] = copy;
	return 0;
}

void findings_free(finding_vector *findings)
{
	vector_for_each(finding, findings)
		free((u8 *)finding->expected);
	free(findings->items);
	*findings = (finding_vector){};
}

void findings_filter(finding_vector *findings,
		     bool (*keep)(const struct finding *finding, void *context), void *context)
{
	size_t kept = 0;

	vector_for_each(finding, findings) {
		if (keep(finding, context))
			findings->items[kept++] = *finding;
		else
			free((u8 *)finding->expected);
	}
	findings->count = kept;
}

const struct finding *findings_overlap(const finding_vector *findings, const struct finding *wanted)
{
	const struct finding *all = findings->items;
	size_t at = count_leading(i, findings->count, all[i].addr + all[i].len <= wanted->addr);

	return at < findings->count && all[at].addr < wanted->addr + wanted->len ? &all[at] : NULL;
}

static bool is_wrong(const struct finding *finding, void *)
{
	return !finding->expected || memcmp(finding->expected, finding->found, finding->len) != 0;
}

void findings_overwrite(finding_vector *findings, const struct poke *poke)
{
	const struct finding *finding = findings_overlap(
		findings, &(struct finding){ .addr = poke->addr, .len = poke->len });
	u64 end = poke->addr + poke->len;

	if (!finding)
		return;
	for (; finding < findings->items + findings->count && finding->addr < end; finding++) {
		u64 from = MAX(poke->addr, finding->addr) - finding->addr;
		u64 to = MIN(end - finding->addr, finding->len);

		if (finding->expected && from < to)
			memcpy((u8 *)finding->expected + from, finding->found + from, to - from);
	}
	findings_filter(findings, is_wrong, NULL);
}
