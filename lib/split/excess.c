#include "split/excess.h"

#include "base/diag.h"
#include "state/settings.h"

#include <stdlib.h>

#define CONTRIBUTORS_SHOWN 5

struct share {
	const char *name;
	uint64_t bytes;
};

struct shares {
	VEC(struct share *) list;
	struct map by_name;
};

static void add_share(struct shares *shares, const char *name, uint64_t bytes)
{
	struct share **share = (struct share **)map_slot(&shares->by_name, name);

	if (!*share) {
		*share = arena_copy(&(struct share){ name }, sizeof(**share));
		vec_push(&shares->list, *share);
	}
	(*share)->bytes += bytes;
}

/* A device link's code is put down to its modules, in proportion to what they brought. */
static bool share_out(const struct splitter *split, struct shares *shares, const struct fat *fat,
                      const struct slice *slice)
{
	struct shares brought = { 0 };
	double total = 0;

	vec_each (device, &split->link->devices) {
		if (!fat->object->path || !args_has(&device->objects, fat->object->path))
			continue;
		vec_each (module, &device->modules) {
			const struct code *code = module_pick(module, slice->arch->name);

			add_share(&brought, module->object->name, code ? code->unpacked_size : 0);
			total += code ? (double)code->unpacked_size : 0;
		}
	}
	if (!total)
		return false;
	vec_each (share, &brought.list)
		add_share(shares, share->name,
		          (uint64_t)((double)share->bytes / total * (double)slice->code.size));
	return true;
}

static void count(const struct splitter *split, struct shares *shares, const struct fat *fat,
                  const struct slice *slice)
{
	if (!share_out(split, shares, fat, slice))
		add_share(shares, fat->object->name, slice->code.size);
}

static int largest_first(const void *a, const void *b)
{
	const struct share *x = *(struct share *const *)a, *y = *(struct share *const *)b;

	return x->bytes == y->bytes ? strcmp(x->name, y->name) : x->bytes < y->bytes ? 1 : -1;
}

static const char *listed(struct shares *shares)
{
	struct buf text = { 0 };

	if (shares->list.len)
		qsort(shares->list.items, shares->list.len, sizeof(void *), largest_first);
	buf_str(&text, "The largest are:");
	for (size_t i = 0; i < shares->list.len && i < CONTRIBUTORS_SHOWN; i++)
		buf_format(&text, "\n  %10s  %s", str_size(shares->list.items[i]->bytes),
		           shares->list.items[i]->name);
	return text.data;
}

bool excess_in_fat(const struct splitter *split, const struct fat *fat, const struct slice *slice)
{
	struct shares shares = { 0 };
	bool hopeless = slice->code.size > fat->container->limit - SPLIT_CUDA_HEADER;

	count(split, &shares, fat, slice);
	return fail("%s: %s alone has %s of device code in one fat binary, %s. %s",
	            split->link->output, slice->arch->name, str_size(slice->code.size),
	            hopeless ? "and the runtime loads none of 2 GiB or more; divide that code "
	                       "between libraries, or compile it without debug information"
	                     : str_format("which is more than the part-size of %s; raise that",
	                                  str_size(settings.part_size)),
	            listed(&shares));
}

bool excess_in_part(const struct splitter *split, size_t part)
{
	struct shares shares = { 0 };
	const char *arch = "";

	vec_each (fat, &split->moved) {
		vec_each (slice, &fat->slices) {
			if (!fat->loaded || slice->arch->part != part)
				continue;
			arch = slice->arch->name;
			count(split, &shares, fat, slice);
		}
	}
	return fail(
		"%s: %s alone needs a part of %s, which is more than the part-size of %s; raise "
		"that, or divide the code between libraries. %s",
		split->link->output, arch, str_size(split->parts.items[part]->size),
		str_size(settings.part_size), listed(&shares));
}
