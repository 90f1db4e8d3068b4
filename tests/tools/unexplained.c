// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: textpoke log --json JOURNAL | unexplained SNAPSHOTS
 *
 * Lays the log's pokes over each of testkit's snapshots, and counts the bytes
 * in which the result differs from the next one.  A resync explains nothing.
 * Exits with 1 if a byte is unexplained, or a poke's old bytes were not there.
 */
#include <json-c/json.h>
#include <search.h>

#include "kernel/snapshot.h"
#include "tool.h"

#define PAGE	SNAPSHOT_PAGE_SIZE
#define UNKNOWN (-1)
#define SHOWN	8 /* findings in each snapshot */

struct page {
	__u64 addr;
	bool executable;
	short replayed[PAGE]; /* a byte, or UNKNOWN */
	__u8 actual[PAGE];
};

static void *pages;
static size_t changed, unexplained, wrong_old, shown;

static int compare_pages(const void *a, const void *b)
{
	__u64 left = *(const __u64 *)a, right = *(const __u64 *)b;

	return (left > right) - (left < right);
}

static struct page *page_at(__u64 addr)
{
	static struct page *last;
	struct page **found;

	addr -= addr % PAGE;
	if (last && last->addr == addr)
		return last;
	found = tfind(&addr, &pages, compare_pages);
	if (found)
		return last = *found;
	last = must_have(calloc(1, sizeof(*last)));
	last->addr = addr;
	memset(last->replayed, UNKNOWN, sizeof(last->replayed));
	must_have(tsearch(last, &pages, compare_pages));
	return last;
}

static bool read_snapshot(FILE *file, struct snapshot_entry *entry)
{
	while (fread(entry, sizeof(*entry), 1, file)) {
		struct page *page;

		if (entry->type == SNAPSHOT_END)
			return true;
		page = page_at(entry->value);
		page->executable = entry->type == SNAPSHOT_PAGE;
		if (page->executable && !fread(page->actual, PAGE, 1, file))
			errx(2, "the snapshots are cut short");
	}
	return false;
}

static const char *field(json_object *event, const char *name)
{
	return json_object_get_string(json_object_object_get(event, name)) ?: "";
}

static __u64 time_of(json_object *event)
{
	char *fraction;
	__u64 seconds = strtoull(field(event, "time"), &fraction, 10);

	if (strlen(fraction) != 10)
		errx(2, "bad time in %s", json_object_to_json_string(event));
	return seconds * 1000000000 + strtoull(fraction + 1, NULL, 10);
}

static int hex_byte(const char *hex)
{
	return strtol((char[]){ hex[0], hex[1], 0 }, NULL, 16);
}

static void apply(json_object *poke)
{
	const char *old = field(poke, "old"), *new = field(poke, "new");
	__u64 addr = strtoull(field(poke, "addr"), NULL, 16);
	bool wrong = false;

	for (; *new; new += 2, addr++) {
		short *byte = &page_at(addr)->replayed[addr % PAGE];

		if (*old) {
			wrong |= *byte != UNKNOWN && *byte != hex_byte(old);
			old += 2;
		}
		changed += *byte != hex_byte(new);
		*byte = hex_byte(new);
	}
	wrong_old += wrong;
	if (wrong && shown++ < SHOWN)
		printf("  wrong old bytes: %.400s\n", json_object_to_json_string(poke));
}

/* Nothing happens near a snapshot's time, so the first later event ends it. */
static void replay_until(__u64 time, bool skip)
{
	static json_object *event;
	static size_t size;
	static char *line;

	while (event || getline(&line, &size, stdin) > 0) {
		event = event ?: json_tokener_parse(line);
		if (!event)
			errx(2, "not JSON: %s", line);
		if (time_of(event) > time)
			return;
		if (!skip && !strcmp(field(event, "type"), "poke") &&
		    strcmp(field(event, "mechanism"), "resync") != 0)
			apply(event);
		json_object_put(event);
		event = NULL;
	}
}

static void compare_page(const struct page *page)
{
	int first = 0, count = 0;

	for (int i = PAGE - 1; i >= 0; i--) {
		if (page->replayed[i] != page->actual[i]) {
			first = i;
			count++;
		}
	}
	unexplained += count;
	if (!count || shown++ >= SHOWN)
		return;
	printf("  %d bytes in the page of %#llx, which holds %02x and ", count, page->addr + first,
	       page->actual[first]);
	if (page->replayed[first] == UNKNOWN)
		puts("was never logged");
	else
		printf("replays as %02x\n", page->replayed[first]);
}

/* Starts afresh from the truth, so that each finding is laid to one snapshot. */
static void settle_page(const void *node, VISIT visit, void *compare)
{
	struct page *page = *(struct page *const *)node;

	if (visit != postorder && visit != leaf)
		return;
	if (page->executable && *(bool *)compare)
		compare_page(page);
	for (int i = 0; i < PAGE; i++)
		page->replayed[i] = page->executable ? page->actual[i] : UNKNOWN;
}

int main(int argc, char **argv)
{
	bool compare = false, found = false;
	struct snapshot_entry end;
	int snapshots = 0;
	FILE *file;

	if (argc != 2)
		errx(2, "usage: unexplained SNAPSHOTS <JSON");
	file = must_have(fopen(argv[1], "r"));
	for (; read_snapshot(file, &end); compare = true, snapshots++) {
		changed = unexplained = wrong_old = shown = 0;
		replay_until(end.value, !compare);
		twalk_r(pages, settle_page, &compare);
		if (compare)
			printf("%s: %zu bytes changed, %zu unexplained, %zu pokes with wrong old bytes\n",
			       end.label, changed, unexplained, wrong_old);
		found |= unexplained || wrong_old;
	}
	fclose(file);
	if (snapshots < 2)
		errx(2, "there are no two snapshots to compare");
	replay_until(-1ULL, true);
	return found;
}
