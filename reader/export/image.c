// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export/image.h"
#include "model/names.h"

#define SECTIONS_MAX 60000U /* short of where ELF's own fields run out */

/* Known code in a row, all of one owner.  The first is section 1, and so on. */
struct run {
	u64 addr, size;
	const struct region *owner; /* the kernel, a module, or NULL */
};

typedef VECTOR(char) string_table;

struct image {
	const struct state *state;
	const struct identity *identity;
	const struct image_options *options;
	Elf *elf;
	VECTOR(struct run) runs;
	VECTOR(Elf64_Sym) locals, globals;
	string_table names, section_names;
	struct {
		Elf64_Nhdr header;
		char owner[4];
		u8 id[20];
	} note;
};

static int fail_elf(void)
{
	int err = errno;

	if (err == ENOSPC || err == EDQUOT || err == EFBIG)
		return -err;
	return fail(EIO, "%s", elf_errmsg(-1));
}

static int add_string(string_table *table, const char *string, u32 *offset)
{
	size_t size = strlen(string) + 1;

	if (vector_reserve(table, size))
		return fail_memory();
	*offset = table->count;
	memcpy(table->items + table->count, string, size);
	table->count += size;
	return 0;
}

static bool owns(const struct region *region, u64 page)
{
	return (region->kind == REGION_KERNEL || is_module(region)) &&
	       region->addr + region->size > page;
}

static int add_run(struct image *image, u64 addr, u64 size, const struct region *owner)
{
	struct run *last = image->runs.count ? &image->runs.items[image->runs.count - 1] : NULL;

	if (last && last->addr + last->size == addr && last->owner == owner) {
		last->size += size;
		return 0;
	}
	if (image->runs.count == SECTIONS_MAX)
		return fail(E2BIG, "the code is in more than %u pieces", SECTIONS_MAX);
	return vector_push(&image->runs, (struct run){ addr, size, owner });
}

/* Where classic filters were left out, the bytes between the other regions may be stale. */
static int add_page(struct image *image, u64 page, const struct region *owner)
{
	const struct state *state = image->state;
	int err = 0;

	if (image->options->only_kernel && !(owner && owner->kind == REGION_KERNEL))
		return 0;
	if (!state->thinned)
		return add_run(image, page, MEMORY_PAGE, owner);
	for (u64 done = 0, size; !err && done < MEMORY_PAGE; done += size) {
		u64 addr = page + done;
		const struct region *here = regions_find(state->regions, addr);
		const struct region *next = regions_from(state->regions, addr + 1);

		size = MEMORY_PAGE - done;
		if (here)
			size = MIN(size, here->addr + here->size - addr);
		if (next)
			size = MIN(size, next->addr - addr);
		if (!state_is_thinned_at(state, addr))
			err = add_run(image, addr, size, owner);
	}
	return err;
}

static int find_runs(struct image *image)
{
	const struct region *next = regions_first(image->state->regions);
	const struct region *only = image->options->only;

	if (only)
		return vector_push(&image->runs, (struct run){ only->addr, only->size, only });
	for (u64 page = 0; memory_next_page(image->state->memory, &page);) {
		int err;

		while (next && !owns(next, page))
			next = regions_next(next);
		err = add_page(image, page,
			       next && next->addr <= page + MEMORY_PAGE - 1 ? next : NULL);
		if (err)
			return err;
		if (ckd_add(&page, page, MEMORY_PAGE))
			break;
	}
	return image->runs.count ? 0 : fail(ENODATA, "the journal holds no code");
}

static int add_section(struct image *image, const char *name, Elf64_Shdr header, Elf_Scn **section)
{
	Elf64_Shdr *slot;

	*section = elf_newscn(image->elf);
	slot = *section ? elf64_getshdr(*section) : NULL;
	if (!slot)
		return fail_elf();
	*slot = header;
	return add_string(&image->section_names, name, &slot->sh_name);
}

/* The bytes are not copied. */
static int add_data(Elf_Scn *section, const void *bytes, size_t size, Elf_Type type, size_t align)
{
	Elf_Data *data = elf_newdata(section);

	if (!data)
		return fail_elf();
	data->d_buf = (void *)bytes;
	data->d_size = size;
	data->d_type = type;
	data->d_align = align;
	return 0;
}

/* perf takes ".text" for the kernel's own map, and makes a map of each other section. */
static void name_run(const struct image *image, const struct run *run, char name[PLACE_MAX])
{
	const struct region *owner = run->owner;

	if (image->options->only || image->identity->stext - run->addr < run->size)
		snprintf(name, PLACE_MAX, image->options->is_apart ? ".text.kernel" : ".text");
	else if (!owner || owner->kind == REGION_KERNEL || owner->addr < run->addr)
		snprintf(name, PLACE_MAX, ".text.%" PRIx64, run->addr);
	else
		snprintf(name, PLACE_MAX, "%s.text.%s",
			 owner->kind == REGION_MODULE_INIT ? ".init" : "", owner->name);
}

/* A run's bytes must have no padding between them, wherever it starts. */
static size_t alignment(const struct run *run)
{
	return run->addr % MEMORY_PAGE ? 1 : MEMORY_PAGE;
}

static int add_code(struct image *image, const struct run *run)
{
	const struct memory *memory = image->state->memory;
	Elf64_Shdr header = {
		.sh_type = SHT_PROGBITS,
		.sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_addr = run->addr,
	};
	char name[PLACE_MAX];
	Elf_Scn *section;
	int err;

	name_run(image, run, name);
	err = add_section(image, name, header, &section);
	for (u64 done = 0, size; done < run->size && !err; done += size) {
		u64 skip = (run->addr + done) % MEMORY_PAGE, left = run->size - done;
		const u8 *bytes = memory_span(memory, run->addr + done - skip,
					      roundup(skip + left, MEMORY_PAGE), &size);

		size = MIN(size - skip, left);
		err = add_data(section, bytes + skip, size, ELF_T_BYTE, alignment(run));
	}
	return err;
}

static int add_build_id(struct image *image)
{
	Elf64_Shdr header = { .sh_type = SHT_NOTE };
	size_t size = hex_parse(image->note.id, sizeof(image->note.id),
				image->options->build_id ?: image->identity->build_id);
	Elf_Scn *section;

	if (!size)
		return 0;
	image->note.header = (Elf64_Nhdr){ sizeof(ELF_NOTE_GNU), size, NT_GNU_BUILD_ID };
	memcpy(image->note.owner, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU));
	return add_section(image, ".note.gnu.build-id", header, &section) ?:
		       add_data(section, &image->note,
				sizeof(image->note) - sizeof(image->note.id) + roundup(size, 4),
				ELF_T_BYTE, 4);
}

static int compare_to_run(const void *key, const void *member)
{
	const struct run *run = member;
	u64 addr = *(const u64 *)key;

	return addr < run->addr ? -1 : addr - run->addr >= run->size;
}

/* What lies outside the code is absolute: perf looks for _text, which on arm64 does. */
static int gather_symbol(const struct definition *definition, void *context)
{
	struct image *image = context;
	const struct run *run = bsearch(&definition->addr, image->runs.items, image->runs.count,
					sizeof(*run), compare_to_run);
	bool global = definition->type >= 'A' && definition->type <= 'Z';
	bool function = run && is_code_symbol(definition->type);
	Elf64_Sym symbol = {
		.st_info = ELF64_ST_INFO(global ? STB_GLOBAL : STB_LOCAL,
					 function ? STT_FUNC : STT_NOTYPE),
		.st_shndx = run ? run - image->runs.items + 1 : SHN_ABS,
		.st_value = definition->addr,
		.st_size = run ? definition->size : 0,
	};

	if (!run && (image->options->only || (image->options->only_kernel && definition->module)))
		return 0;
	if (run && image->options->only) {
		u64 rest = run->addr + run->size - definition->addr;

		symbol.st_size = MIN(definition->size ?: rest, rest);
	}
	if (add_string(&image->names, definition->name, &symbol.st_name))
		return fail_memory();
	return global ? vector_push(&image->globals, symbol) : vector_push(&image->locals, symbol);
}

static int gather_symbols(struct image *image)
{
	const struct region *only = image->options->only;
	int err = 0;

	if (!only)
		return state_each_definition(image->state, gather_symbol, image);
	if (is_module(only))
		err = symbols_each(image->state->symbols, only->name, gather_symbol, image);
	if (err || image->locals.count + image->globals.count > 1)
		return err;
	return gather_symbol(&(struct definition){ only->addr, only->size, only->name, NULL, 't' },
			     image);
}

/* perf moves its map of the kernel to ".text", if that has a symbol; here, out of the way. */
static int add_empty_text(struct image *image)
{
	Elf64_Shdr header = { .sh_type = SHT_PROGBITS,
			      .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
			      .sh_addr = image->runs.items[0].addr - MEMORY_PAGE };
	Elf64_Sym symbol = { .st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
			     .st_value = header.sh_addr,
			     .st_size = 1 };
	Elf_Scn *section;
	int err = add_section(image, ".text", header, &section) ?:
			  add_string(&image->names, "textpoke_placeholder", &symbol.st_name);

	if (!err)
		err = add_data(section, "", 0, ELF_T_BYTE, 1);
	if (err)
		return err;
	symbol.st_shndx = elf_ndxscn(section);
	return vector_push(&image->locals, symbol);
}

static int add_strings(struct image *image, const char *name, const string_table *table, u32 *index)
{
	Elf_Scn *section;
	int err = add_section(image, name, (Elf64_Shdr){ .sh_type = SHT_STRTAB }, &section);

	if (err)
		return err;
	*index = elf_ndxscn(section);
	return add_data(section, table->items, table->count, ELF_T_BYTE, 1);
}

static int add_symbols(struct image *image)
{
	Elf64_Shdr header = { .sh_type = SHT_SYMTAB, .sh_entsize = sizeof(Elf64_Sym) };
	Elf_Scn *section;
	int err = vector_push(&image->names, '\0') ?: vector_push(&image->locals, (Elf64_Sym){});

	if (!err && image->options->is_apart)
		err = add_empty_text(image);
	if (!err)
		err = gather_symbols(image);
	if (!err)
		err = add_strings(image, ".strtab", &image->names, &header.sh_link);
	header.sh_info = image->locals.count;
	if (!err)
		err = add_section(image, ".symtab", header, &section);
	if (!err)
		err = add_data(section, image->locals.items,
			       image->locals.count * sizeof(Elf64_Sym), ELF_T_SYM, 8);
	if (!err && image->globals.count)
		err = add_data(section, image->globals.items,
			       image->globals.count * sizeof(Elf64_Sym), ELF_T_SYM, 8);
	return err;
}

/* libelf must place the sections before the segments can say where they are. */
static int add_segments(struct image *image)
{
	Elf64_Phdr *segments = elf64_newphdr(image->elf, image->runs.count);

	if (!segments || elf_update(image->elf, ELF_C_NULL) < 0)
		return fail_elf();
	for (size_t i = 0; i < image->runs.count; i++) {
		const Elf64_Shdr *section = elf64_getshdr(elf_getscn(image->elf, i + 1));

		segments[i] = (Elf64_Phdr){
			.p_type = PT_LOAD,
			.p_flags = PF_R | PF_X,
			.p_offset = section->sh_offset,
			.p_vaddr = section->sh_addr,
			.p_paddr = section->sh_addr,
			.p_filesz = section->sh_size,
			.p_memsz = section->sh_size,
			.p_align = alignment(&image->runs.items[i]),
		};
	}
	return 0;
}

static int build(struct image *image)
{
	Elf64_Ehdr *header = elf64_newehdr(image->elf);
	u32 names_index = 0;
	int err;

	if (!header)
		return fail_elf();
	err = vector_push(&image->section_names, '\0') ?: find_runs(image);
	if (err)
		return err;
	vector_for_each(run, &image->runs) {
		err = add_code(image, run);
		if (err)
			return err;
	}
	err = add_build_id(image) ?: add_symbols(image);
	if (err)
		return err;
	err = add_strings(image, ".shstrtab", &image->section_names, &names_index);
	if (err)
		return err;
	header->e_ident[EI_DATA] = ELFDATA2LSB;
	header->e_type = ET_EXEC;
	header->e_machine = image->identity->machine;
	header->e_version = EV_CURRENT;
	header->e_entry = image->identity->stext;
	header->e_shstrndx = names_index;
	return add_segments(image);
}

int image_write(const struct state *state, const struct identity *identity,
		const struct image_options *options, int fd)
{
	struct image image = { .state = state, .identity = identity, .options = options };
	int err;

	errno = 0;
	elf_version(EV_CURRENT);
	image.elf = elf_begin(fd, ELF_C_WRITE, NULL);
	err = image.elf ? build(&image) : fail_elf();
	if (!err && elf_update(image.elf, ELF_C_WRITE) < 0)
		err = fail_elf();
	elf_end(image.elf);
	free(image.runs.items);
	free(image.locals.items);
	free(image.globals.items);
	free(image.names.items);
	free(image.section_names.items);
	return err;
}

static bool has_build_id(Elf_Scn *section, const char *id)
{
	Elf_Data *data = elf_getdata(section, NULL);
	size_t at = 0, owner, bytes;
	GElf_Nhdr note;
	char found[41];

	while (data && (at = gelf_getnote(data, at, &note, &owner, &bytes))) {
		hex_format(found, sizeof(found), (u8 *)data->d_buf + bytes, note.n_descsz);
		if (note.n_type == NT_GNU_BUILD_ID && !strcmp(found, id))
			return true;
	}
	return false;
}

bool is_debug_file(const char *path, const char *id)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool has_id = false, has_lines = false;
	size_t names;
	Elf *elf;

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf || elf_getshdrstrndx(elf, &names))
		goto out;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			continue;
		has_id |= header.sh_type == SHT_NOTE && has_build_id(section, id);
		has_lines |= !strcmp(elf_strptr(elf, names, header.sh_name) ?: "", ".debug_line");
	}
out:
	elf_end(elf);
	close(fd);
	return has_id && has_lines;
}
