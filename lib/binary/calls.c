/*
 * A call to another section or to a global symbol has a relocation. One to a static function of the
 * same section has none, and shows only as an instruction. Instructions are not told from their
 * operands, so bytes count as a call only if they lead to the very start of a function.
 */
#include "binary/calls.h"

#include "binary/processor.h"

#include <stdlib.h>

static struct host_function *function_at(const struct host_functions *functions, uint64_t section,
                                         uint64_t offset)
{
	return place_find(functions->items, functions->len, sizeof(*functions->items), section,
	                  offset);
}

static void add_call(const struct host_functions *functions, struct host_function *caller,
                     uint64_t section, uint64_t offset)
{
	const struct host_function *callee = function_at(functions, section, offset);

	if (callee && callee->place.start == offset)
		args_add(&caller->callees, callee->name);
}

static void read_relocations(const struct elf *object, const struct elf_symbols *symbols,
                             const struct elf_section *table,
                             const struct host_functions *functions)
{
	struct span code = elf_section(object, table->header.sh_info).data;
	uint16_t machine = object->header.e_machine;
	Elf64_Rela rela;

	for (size_t i = 0; elf_relocation(table, i, &rela); i++) {
		struct host_function *caller =
			function_at(functions, table->header.sh_info, rela.r_offset);
		struct elf_symbol callee = elf_symbol(symbols, ELF64_R_SYM(rela.r_info));

		if (!caller || !processor_relocates_call(machine, &rela, code))
			continue;
		if (callee.type == STT_SECTION)
			add_call(functions, caller, callee.section,
			         (uint64_t)rela.r_addend + processor_call_bias(machine));
		else
			args_add(&caller->callees, callee.name);
	}
}

static void read_instructions(const struct elf *object, struct host_function *function,
                              const struct host_functions *functions)
{
	struct span code = elf_section(object, function->place.section).data;
	uint64_t target;

	for (uint64_t at = function->place.start;
	     at < code.size && at - function->place.start < function->place.size; at++)
		if (processor_call_target(object->header.e_machine, code, at, &target))
			add_call(functions, function, function->place.section, target);
}

struct host_functions calls_read(const struct elf *object)
{
	struct elf_symbols symbols = elf_link_symbols(object);
	struct host_functions functions = { 0 };

	for (size_t i = 1; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol(&symbols, i);

		if (symbol.type == STT_FUNC && symbol.section && symbol.size)
			vec_push(&functions,
			         (struct host_function){
					 .place = { symbol.section, symbol.value, symbol.size },
					 .name = symbol.name });
	}
	if (!functions.len)
		return functions;
	qsort(functions.items, functions.len, sizeof(*functions.items), place_compare);

	/* Of a function's several names, one stays. */
	size_t kept = 1;

	for (size_t i = 1; i < functions.len; i++)
		if (place_compare_around(&functions.items[i], &functions.items[kept - 1]))
			functions.items[kept++] = functions.items[i];
	functions.len = kept;
	for (size_t i = 1; i < object->section_count; i++) {
		struct elf_section section = elf_section(object, i);

		read_relocations(object, &symbols, &section, &functions);
	}
	for (size_t i = 0; i < functions.len; i++)
		read_instructions(object, &functions.items[i], &functions);
	return functions;
}
