#include "select/device_side.h"

#include "state/settings.h"

bool device_side_plan(const struct link *link, const struct selection *selection,
                      const struct units *units, struct device_side *out, struct jobs *jobs)
{
	*out = (struct device_side){ .link = link, .selection = selection, .kept = units->kept };
	*jobs = (struct jobs){ .echo = link->policy.echoes };
	vec_each (object, &link->inputs.objects)
		vec_push(&out->objects, object);
	vec_each (earlier, &units->kept)
		slots_set(&out->live, earlier->object->index, earlier);
	vec_each (unit, &units->list) {
		struct device_link *device = NEW(struct device_link);

		*device = (struct device_link){ .unit = unit, .archs = unit->archs };
		if (!unit->backend->plan_device_link(link, device, jobs)) {
			out->refused = device;
			return false;
		}
		device->end_job = jobs->list.len;
		vec_push(&out->links, device);
	}
	return true;
}

bool device_side_collect(struct device_side *side)
{
	vec_each (device, &side->links) {
		if (settings.dry_run || !device->path)
			continue;

		struct file *file = loader_open(side->link->loader, device->path);

		if (!file)
			return false;
		vec_each (object, &file->objects) {
			object->eager = true;
			device->object = object;
			vec_push(&side->objects, object);
			slots_set(&side->live, object->index, object);
			slots_set(&side->made, object->index, device);
		}
	}
	return true;
}

/*
 * Our objects come first and define the same symbols, so nothing pulls in a mere member that holds
 * an earlier link, and its archive needs no copy. That fails where a module is not in one of ours.
 */
static bool could_be_pulled_in(const struct device_side *side, const struct object *object,
                               const struct map *in_ours)
{
	vec_each (earlier, &object->links)
		vec_each (id, &earlier->ids)
			if (map_get(&side->selection->modules.by_id, id) && !map_get(in_ours, id))
				return true;
	return object->eager;
}

bool device_side_edit(const struct device_side *side, struct edits *edits)
{
	struct map in_ours = { 0 };

	vec_each (device, &side->links) {
		vec_each (remade, &device->remade)
			if (remade.job->state == JOB_DONE)
				edits_replace(edits, remade.object,
				              pieces_of(remade.job->results[0]));
		vec_each (object, &device->superseded)
			edits_remove(edits, object);
		vec_each (module, &device->unit->modules.list)
			if (!device->unit->deferred)
				map_add(&in_ours, module->id, module);
	}
	vec_each (object, &side->link->inputs.objects) {
		if (!object->links.len || object_is_shared(object) ||
		    slots_get(&side->live, object->index))
			continue;
		if (object->is_only_link && could_be_pulled_in(side, object, &in_ours))
			edits_remove(edits, object);
		if (!object->is_only_link && device_side_may_load(side, object) &&
		    !object->links.items[0]->backend->cut_out_links(object, edits))
			return false;
	}
	return true;
}

bool device_side_additions(const struct device_side *side, struct additions *out)
{
	vec_each (device, &side->links)
		if (device->path)
			additions_add(out, ADD_OBJECT, device->path);
	each_backend (backend, side->link->loader->backends)
		if (!backend->add_runtime(backend, side, out))
			return false;
	return true;
}

const struct unit *device_side_unit_of(const struct device_side *side, const struct jobs *jobs,
                                       const struct job *job)
{
	size_t at = 0;

	while (at < jobs->list.len && jobs->list.items[at] != job)
		at++;
	vec_each (device, &side->links)
		if (at < device->end_job)
			return device->unit;
	return NULL;
}

bool device_side_may_load(const struct device_side *side, const struct object *object)
{
	if (object->is_only_link)
		return slots_get(&side->live, object->index);
	return !object_is_shared(object) &&
	       loading_of(side->selection->loading, object) != LOAD_NEVER;
}

bool device_side_may_import(const struct device_side *side, const char *prefix)
{
	vec_each (object, &side->link->inputs.objects)
		if (device_side_may_load(side, object) && object_has_symbol(object, prefix, false))
			return true;
	return false;
}

static bool has_code_of(const struct object *object, const struct backend *backend)
{
	vec_each (module, &object->modules)
		if (module->backend == backend)
			return true;
	vec_each (image, &object->images)
		if (image.backend == backend)
			return true;
	return false;
}

bool device_side_has_code(const struct device_side *side, const struct backend *backend)
{
	vec_each (module, &side->selection->modules.list)
		if (module->backend == backend)
			return true;
	vec_each (object, &side->link->inputs.objects)
		if (has_code_of(object, backend) && device_side_may_load(side, object))
			return true;
	return false;
}
