/*
 * Loads libdat2 and finds its calls. We do not link it, because a program that probed this library
 * with dlsym would then find the 2.0 calls that 1.2 lacks.
 */
#include "dat/v1/lower.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/log.h"
#include "util/setting.h"

#define LIBRARY "libdat2.so.2"
#define SYMBOL_VERSION "DAT_2.0"

struct lower_calls lower;

static void *open_beside_us(void)
{
	char own[PATH_MAX], path[PATH_MAX + sizeof(LIBRARY)];
	Dl_info self;

	if (!dladdr(&lower, &self) || !realpath(self.dli_fname, own))
		return NULL;
	snprintf(path, sizeof(path), "%.*s" LIBRARY, (int)(basename(own) - own), own);
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Prefers a libdat2 that is already loaded, since providers will register with that one. */
static void *open_library(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);

	if (!library)
		library = open_beside_us();
	return library ? library : dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
}

static void *find(void *library, const char *name, bool *complete)
{
	void *call = dlvsym(library, name, SYMBOL_VERSION);

	if (!call)
		*complete = false;
	return call;
}

#define FIND_SAME(name) calls->name = find(library, #name, &complete);
#define FIND_CHANGED(name) FIND_SAME(dat_##name)

static bool find_calls(void *library, struct lower_calls *calls)
{
	bool complete = true;
	__typeof__(dat2_extension_op) *extend = find(library, "dat_extension_op", &complete);

	SAME_CALLS(FIND_SAME)
	CHANGED_CALLS(FIND_CHANGED)
	return complete && extend(DAT_HANDLE_NULL, V1_HOOK_OPERATION, &calls->hook) == DAT_SUCCESS;
}

static void complain(const char *cause)
{
	log_configure(setting_number(SETTING_DAT_DBG_TYPE), setting_number(SETTING_DAT_DBG_DEST));
	log_line(LOG_ERROR, "DAT 1.2 needs dapl-ng's " LIBRARY ": %s", cause);
}

__attribute__((constructor)) static void load(void)
{
	void *library = open_library();
	struct lower_calls calls;

	if (!library)
		complain(dlerror());
	else if (find_calls(library, &calls))
		lower = calls;
	else
		complain("the one that is loaded is another's, or too old");
}
