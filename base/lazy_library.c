#include "base/lazy_library.h"

#include <dlfcn.h>
#include <string.h>

bool lazy_library_load(const char *soname, const char *const *names, void *table, struct error *error)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);

	for (size_t i = 0; names[i]; i++) {
		void *function = library ? dlsym(library, names[i]) : NULL;

		if (!function)
			return error_set(error, "install the package that has it", "this needs %s: %s", soname,
			                 dlerror());
		memcpy((char *)table + i * sizeof(function), &function, sizeof(function));
	}
	return true;
}
