#include "cuda/managed.h"

#include "base/diag.h"
#include "binary/runtime_objects.h"
#include "cuda/wrappers.h"

EMBED_RUNTIMES(managed_object, "managed")

bool managed_mend(const struct device_side *side, struct additions *out)
{
	uint16_t machine = side->link->inputs.machine;
	bool shares_image = side->link->inputs.shared, has_managed = false;

	vec_each (device, &side->links)
		shares_image |= device->unit->sharing.libraries.len > 0;
	vec_each (module, &side->selection->modules.list)
		has_managed |= shares_image && !object_is_shared(module->object) &&
		               object_has_symbol(module->object, REGISTER_MANAGED, false);
	if (!has_managed || !processor_has_runtime(machine))
		return true;
	explain("adding a lookup for __managed__ variables, since the image may be shared");
	return wrappers_add(side->link, "managed.o", managed_object(machine), out);
}
