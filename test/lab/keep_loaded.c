/*
 * Preloaded with the reference's providers, which do not join their thread before they are
 * unloaded.  On a busy host that thread then crashes in code that is no longer there.
 */
#include <dlfcn.h>

int dlclose(void *handle)
{
	(void)handle;
	return 0;
}
