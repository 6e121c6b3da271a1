#include "symbols/layouts/public.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

const struct public_abi *public_abi_for(const char *cpu)
{
	const struct public_abi *const *abi = public_abis;

	while (*abi && !text_equal((*abi)->cpu, cpu))
		abi++;
	return *abi;
}

static int compare_with_layout(const void *name, const void *entry)
{
	return strcmp(name, (*(const struct layout *const *)entry)->name);
}

const struct layout *public_layout(const struct public_abi *abi, const char *type)
{
	if (!abi || !type)
		return NULL;

	const struct layout *const *found =
		bsearch(type, abi->layouts, abi->layout_count, sizeof(*abi->layouts), compare_with_layout);

	return found ? *found : NULL;
}

const char *public_enumerator(const struct public_abi *abi, const char *type, int64_t value)
{
	for (size_t i = 0; abi && i < abi->enumerator_count; i++)
		if (abi->enumerators[i].value == value && text_equal(abi->enumerators[i].type, type))
			return abi->enumerators[i].name;
	return NULL;
}
