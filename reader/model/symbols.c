// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "model/symbols.h"

#define TABLES_MAX  16384U
#define TEXT_MAX    (256U << 20)
#define ALIASES_MAX 64 /* compared with a new symbol; more would make loading quadratic */
#define HINTS	    16

struct entry {
	u32 low;  /* half of the address */
	u32 text; /* where its type is, and then its name */
};

/* A module's symbols within one 4 GB, so that an entry takes 8 bytes. */
struct table {
	char *module;
	u32 high;
	size_t nr_sorted; /* the rest is sorted on first use, since it arrives in many batches */
	VECTOR(struct entry) entries;
	VECTOR(char) text;
	u32 hints[HINTS]; /* recent answers of count_below(), by page */
};

struct symbols {
	VECTOR(struct table) tables; /* by module, then address; the kernel's come first */
};

int symbols_open(struct symbols **symbols)
{
	*symbols = calloc(1, sizeof(**symbols));
	return *symbols ? 0 : fail_memory();
}

static void free_table(struct table *table)
{
	free(table->module);
	free(table->entries.items);
	free(table->text.items);
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	vector_for_each(table, &symbols->tables)
		free_table(table);
	free(symbols->tables.items);
	free(symbols);
}

static u64 address_of(const struct table *table, size_t i)
{
	return (u64)table->high << 32 | table->entries.items[i].low;
}

/* The first table that does not sort before (@module, @high). */
static size_t table_index(const struct symbols *symbols, const char *module, u32 high)
{
	const struct table *tables = symbols->tables.items;

	return count_leading(i, symbols->tables.count,
			     (strcmp(tables[i].module, module) ?: COMPARE(tables[i].high, high)) <
				     0);
}

static size_t first_table(const struct symbols *symbols, const char *module)
{
	return module && *module ? table_index(symbols, module, 0) : 0;
}

/* Table @i, as long as it is @module's or that is NULL. */
static struct table *table_at(const struct symbols *symbols, size_t i, const char *module)
{
	if (i >= symbols->tables.count)
		return NULL;
	if (module && strcmp(symbols->tables.items[i].module, module) != 0)
		return NULL;
	return &symbols->tables.items[i];
}

static int get_table(struct symbols *symbols, const char *module, u32 high, struct table **table)
{
	size_t i = table_index(symbols, module, high);
	char *name;

	*table = table_at(symbols, i, module);
	if (*table && (*table)->high == high)
		return 0;
	if (symbols->tables.count == TABLES_MAX)
		return fail(E2BIG, "more than %u modules have symbols, which is the limit",
			    TABLES_MAX);
	name = strdup(module);
	if (!name || vector_reserve(&symbols->tables, 1)) {
		free(name);
		return fail_memory();
	}
	*table = &symbols->tables.items[i];
	memmove(*table + 1, *table, (symbols->tables.count++ - i) * sizeof(**table));
	**table = (struct table){ .module = name, .high = high };
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->low, b->low) ?: COMPARE(a->text, b->text);
}

static struct table *sorted(struct table *table)
{
	if (table->nr_sorted < table->entries.count)
		vector_sort(&table->entries, compare_entries);
	table->nr_sorted = table->entries.count;
	return table;
}

/* How many of the sorted entries lie below @addr. */
static size_t count_below(struct table *table, u64 addr)
{
	size_t count = table->nr_sorted;
	u32 *hint = &table->hints[addr / 4096 % HINTS];

	if (!count || addr >> 32 != table->high)
		return addr >> 32 > table->high ? count : 0;
	/* Sites come in order of address, and most jump within their function. */
	for (size_t i = *hint; i && i < MIN(count, *hint + 4) && address_of(table, i - 1) < addr;
	     i++)
		if (address_of(table, i) >= addr)
			return *hint = i;
	return *hint = count_leading(i, count, table->entries.items[i].low < (u32)addr);
}

/* A resync may tell the same symbols again. */
static bool is_known(struct table *table, const struct symbol *symbol)
{
	size_t count = table->nr_sorted, i;

	if (!count || address_of(table, count - 1) < symbol->addr)
		return false;
	i = count_below(table, symbol->addr);
	for (count = MIN(count, i + ALIASES_MAX); i < count && address_of(table, i) == symbol->addr;
	     i++)
		if (!strcmp(&table->text.items[table->entries.items[i].text + 1], symbol->name))
			return true;
	return false;
}

static int append(struct table *table, const struct symbol *symbol)
{
	size_t count = table->entries.count, size = strlen(symbol->name) + 1;
	struct entry entry = { (u32)symbol->addr, table->text.count };

	if (table->text.count + size >= TEXT_MAX)
		return fail(E2BIG, "symbols' names take more than %u MB, which is the limit",
			    TEXT_MAX >> 20);
	if (vector_reserve(&table->text, 1 + size) || vector_push(&table->entries, entry))
		return fail_memory();
	if (table->nr_sorted == count &&
	    (!count || table->entries.items[count - 1].low <= entry.low))
		table->nr_sorted++;
	table->text.items[entry.text] = symbol->type;
	memcpy(&table->text.items[entry.text + 1], symbol->name, size);
	table->text.count += 1 + size;
	return 0;
}

int symbols_add(struct symbols *symbols, const char *module, const struct symbol *items,
		size_t count)
{
	struct table *table = NULL;
	int err = 0;

	for (const struct symbol *symbol = items; count-- && !err; symbol++) {
		if (!table || table->high != symbol->addr >> 32) {
			err = get_table(symbols, module, symbol->addr >> 32, &table);
			if (err)
				break;
		}
		if (!is_known(table, symbol))
			err = append(table, symbol);
	}
	return err;
}

static void drop_table(struct symbols *symbols, size_t i)
{
	struct table *table = &symbols->tables.items[i];

	free_table(table);
	memmove(table, table + 1, (--symbols->tables.count - i) * sizeof(*table));
}

/* Their names stay until the module goes. */
void symbols_drop_range(struct symbols *symbols, u64 addr, u64 size)
{
	for (size_t i = symbols->tables.count; i--;) {
		struct table *table = sorted(&symbols->tables.items[i]);
		size_t first = count_below(table, addr);
		size_t end = count_below(table, addr + MIN(size, UINT64_MAX - addr));

		if (first == end)
			continue;
		memmove(&table->entries.items[first], &table->entries.items[end],
			(table->entries.count - end) * sizeof(struct entry));
		table->entries.count -= end - first;
		table->nr_sorted = table->entries.count;
		if (!table->entries.count)
			drop_table(symbols, i);
	}
}

void symbols_drop_module(struct symbols *symbols, const char *module)
{
	size_t i = first_table(symbols, module);

	while (table_at(symbols, i, module))
		drop_table(symbols, i);
}

/* @next is the first entry at a greater address. */
static struct definition define(const struct table *table, size_t i, size_t next)
{
	const char *text = &table->text.items[table->entries.items[i].text];

	return (struct definition){
		.addr = address_of(table, i),
		.size = next < table->entries.count ?
				address_of(table, next) - address_of(table, i) :
				0,
		.name = text + 1,
		.module = *table->module ? table->module : NULL,
		.type = text[0],
	};
}

bool symbols_before(const struct symbols *symbols, const char *module, u64 addr,
		    struct definition *definition)
{
	struct table *table;
	bool found = false;

	for (size_t t = first_table(symbols, module); (table = table_at(symbols, t, module)); t++) {
		size_t next = count_below(sorted(table), addr + (addr < UINT64_MAX)), i = next - 1;

		if (!next || (found && address_of(table, i) <= definition->addr))
			continue;
		if (i && address_of(table, i - 1) == address_of(table, i))
			i = count_below(table, address_of(table, i));
		*definition = define(table, i, next);
		found = true;
	}
	return found;
}

static int each_in_table(const struct table *table, definition_sink *sink, void *context)
{
	int err = 0;

	for (size_t i = 0, next = 0; i < table->entries.count && !err; i++) {
		struct definition definition;

		while (next < table->entries.count &&
		       address_of(table, next) <= address_of(table, i))
			next++;
		definition = define(table, i, next);
		err = sink(&definition, context);
	}
	return err;
}

int symbols_each(const struct symbols *symbols, const char *module, definition_sink *sink,
		 void *context)
{
	struct table *table;
	int err = 0;

	for (size_t t = first_table(symbols, module);
	     !err && (table = table_at(symbols, t, module)); t++)
		err = each_in_table(sorted(table), sink, context);
	return err;
}
