#include "cuda/builtins.h"

#include "base/str.h"

bool cuda_is_system_call(const char *symbol)
{
	return str_among(symbol, "vprintf vfprintf malloc free __assertfail __profile") ||
	       str_after(symbol, "__cuda_syscall") || str_after(symbol, ".nv.") ||
	       str_after(symbol, "__nv_reservedSMEM");
}

bool cuda_is_builtin(const char *symbol)
{
	static const char *const prefixes[] = { "__cuda", "cuda", "cnp", "__nv_", "__CNP" };

	for (size_t i = 0; i < COUNT(prefixes); i++)
		if (str_after(symbol, prefixes[i]))
			return true;
	return cuda_is_system_call(symbol);
}
