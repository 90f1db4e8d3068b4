// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "target/kallsyms.h"

#define KALLSYMS_PATH "/proc/kallsyms"

bool is_useful_symbol(const struct symbol *symbol)
{
	static const char *const prefixes[] = {
		"__pfx_",	"__cfi_",      "__ksymtab_", "__kstrtab", "__crc_",
		"__UNIQUE_ID_", "__initcall_", "__func__.",  "__key.",	  "__already_done.",
	};
	const char *name = symbol->name;

	if (symbol->type == 'A' || symbol->type == 'a' || name[0] == '$' || name[0] == '.')
		return false;
	/* The symbol before one that is dropped stretches over it, and would name a key there. */
	if (name[0] != '_' || name[1] != '_' ||
	    !strncmp(name, PR_DEBUG_PREFIX, strlen(PR_DEBUG_PREFIX)))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return false;
	return true;
}

/* A line is "ADDRESS T NAME", and for a module then a tab and "[MODULE]". */
static int parse_line(char *line, symbol_sink *sink, void *context)
{
	char *rest, *module;
	struct symbol symbol = { .addr = strtoull(line, &rest, 16) };

	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return 0;
	symbol.type = rest[1];
	symbol.name = rest + 3;
	module = rest + strcspn(rest, "\t\n");
	if (*module == '\t') {
		*module = '\0';
		module += 2;
		module[strcspn(module, "]")] = '\0';
	} else {
		*module = '\0';
	}
	return sink(&symbol, module, context);
}

int kallsyms_each(symbol_sink *sink, void *context)
{
	FILE *file = fopen(KALLSYMS_PATH, "re");
	char buffer[16 << 10], line[1024];
	int result = 0;

	if (!file)
		return fail_errno("cannot open %s", KALLSYMS_PATH);
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (!result && fgets_unlocked(line, sizeof(line), file))
		result = parse_line(line, sink, context);
	if (!result && ferror(file))
		result = fail_errno("cannot read %s", KALLSYMS_PATH);
	fclose(file);
	return result;
}

static int find_stext(const struct symbol *symbol, const char *module, void *addr)
{
	if (*module || strcmp(symbol->name, "_stext") != 0)
		return 0;
	*(u64 *)addr = symbol->addr;
	return 1;
}

int kallsyms_stext(u64 *addr)
{
	int found = kallsyms_each(find_stext, addr);

	if (found < 0)
		return found;
	if (!found || !*addr)
		return fail(EACCES,
			    "%s hides the kernel's addresses; run this as root, after "
			    "'sysctl kernel.kptr_restrict=1'",
			    KALLSYMS_PATH);
	return 0;
}
