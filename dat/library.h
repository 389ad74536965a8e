/* Finds provider libraries. A bare name is looked for beside libdat2, then by the loader. */
#ifndef DAT_LIBRARY_H
#define DAT_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

#define LIBRARY_RDMA "libdaplofa.so.2"
#define LIBRARY_TCP "libdapltcp.so.2"
#define LIBRARY_SCM "libdaploscm.so.2"
#define LIBRARY_UCM "libdaploucm.so.2"
#define LIBRARY_MCM "libdaplomcm.so.2"
#define LIBRARY_V1_SCM "libdaplscm.so.1"

enum library_kind {
	LIBRARY_KIND_RDMA,
	LIBRARY_KIND_TCP,
	LIBRARY_KIND_SCM,
	LIBRARY_KIND_UCM,
	/* The rest are not ours. */
	LIBRARY_KIND_MCM,
	LIBRARY_KIND_V1_SCM,
	LIBRARY_KIND_UNKNOWN,
};

/* Judges by the file's name alone, as do the next three. */
enum library_kind library_kind(const char *name);

/* Whether it is named as one of our providers. */
bool library_is_ours(const char *name);

/* Whether its instance data is a device and a port, which need no network interface. */
bool library_takes_port(const char *name);

/* "rdma_cm", "scm" and so on, or NULL if that is not known. */
const char *library_handshake(const char *name);

/* Looks for the library without loading it. */
bool library_is_installed(const char *name);

/* Returns dlopen's handle if the library loads and is a provider. Otherwise NULL, with `cause`. */
void *library_open(const char *name, char *cause, size_t cause_size);

/* A program that links this file itself must first pass an address inside libdat2. */
void library_set_home(const void *address);

#endif
