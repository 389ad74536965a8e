/* Finds and loads provider libraries. Its callers hold the load lock. */
#include "dat/library.h"

#include <dat2/dat_registry.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct {
	const char *stem, *handshake;
} known[] = {
	[LIBRARY_KIND_RDMA] = { "libdaplofa.so", "rdma_cm" },
	[LIBRARY_KIND_TCP] = { "libdapltcp.so", "tcp" },
	[LIBRARY_KIND_SCM] = { "libdaploscm.so", "scm" },
	[LIBRARY_KIND_UCM] = { "libdaploucm.so", "ucm" },
	[LIBRARY_KIND_MCM] = { "libdaplomcm.so", "mcm" },
	[LIBRARY_KIND_V1_SCM] = { "libdaplscm.so", "DAT 1.2's scm" },
	[LIBRARY_KIND_UNKNOWN] = { "", NULL },
};

static const void *home = known;

void library_set_home(const void *address)
{
	home = address;
}

enum library_kind library_kind(const char *name)
{
	const char *file = basename(name);
	enum library_kind kind = 0;

	while (strncmp(file, known[kind].stem, strlen(known[kind].stem)) != 0)
		kind++;
	return kind;
}

bool library_is_ours(const char *name)
{
	return library_kind(name) < LIBRARY_KIND_MCM;
}

bool library_takes_port(const char *name)
{
	enum library_kind kind = library_kind(name);

	return kind == LIBRARY_KIND_SCM || kind == LIBRARY_KIND_UCM;
}

const char *library_handshake(const char *name)
{
	return known[library_kind(name)].handshake;
}

/* Opens another reference to libdat2 itself, which is never unloaded. */
static void *open_self(int flags)
{
	Dl_info self;

	return dladdr(home, &self) ? dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | flags) : NULL;
}

/* The loader made this path absolute when it loaded us, so a later chdir does no harm. */
static const char *own_folder(void)
{
	static char folder[PATH_MAX];
	void *self = *folder ? NULL : open_self(RTLD_LOCAL);

	if (self) {
		dlinfo(self, RTLD_DI_ORIGIN, folder);
		dlclose(self);
	}
	return folder;
}

/* Returns the path of the library beside libdat2 if there is one, and otherwise `name`. */
static const char *locate(const char *name, char path[PATH_MAX])
{
	const char *folder = own_folder();

	if (*folder && !strchr(name, '/') &&
	    snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX && access(path, F_OK) == 0)
		return path;
	return name;
}

/* With RTLD_NOLOAD the loader still searches, and reports an error only if it finds nothing. */
bool library_is_installed(const char *name)
{
	char path[PATH_MAX];
	void *library;

	if (strchr(name, '/'))
		return access(name, F_OK) == 0;
	if (locate(name, path) == path)
		return true;
	library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
	if (!library)
		return !dlerror();
	dlclose(library);
	return true;
}

/*
 * OFA DAPL's providers call libdat2 without naming it as a dependency, so it must be in the
 * global scope however the program opened it. Providers stay local: they all export the same names.
 * They also stay loaded, because OFA DAPL's do not wait for their threads to end.
 */
void *library_open(const char *name, char *cause, size_t cause_size)
{
	char path[PATH_MAX];
	void *self = open_self(RTLD_GLOBAL);
	void *library;

	if (self)
		dlclose(self);
	library = dlopen(locate(name, path), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	if (!library) {
		snprintf(cause, cause_size, "%s does not load: %s", name, dlerror());
	} else if (!dlsym(library, DAT_PROVIDER_INIT_FUNC_STR)) {
		snprintf(cause, cause_size, "%s is not a DAT provider: it has no %s", name,
			 DAT_PROVIDER_INIT_FUNC_STR);
		dlclose(library);
		library = NULL;
	}
	return library;
}
