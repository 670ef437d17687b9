#include "split/split.h"

#include "base/diag.h"
#include "state/settings.h"

bool split_apply(struct link *link)
{
	if (settings.split == SPLIT_FILES || settings.split == SPLIT_PER_ARCH)
		return fail("%s: this build of rdcwrap cannot write parts; unset split",
		            link->output);
	return true;
}
