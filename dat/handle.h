/*
 * Handles. A provider's handle points to an object whose first word points to the provider's
 * table. Programs know an IA by a small number instead.
 */
#ifndef DAT_HANDLE_H
#define DAT_HANDLE_H

#include <stdint.h>

#include "dat/provider.h"

/* IA numbers stay below this, and Linux maps nothing there. */
#define HANDLE_NUMBER_LIMIT 65536

enum ia_use {
	IA_FOR_WORK,
	IA_FOR_QUERY, /* gets no number: the program holds the provider's own handle */
};

struct open_ia {
	struct open_ia *next;
	struct provider *provider;
	DAT_IA_HANDLE object;
	uintptr_t number;
	enum ia_use use;
	bool claimed;
};

/* False for null and for small numbers of either sign, in one comparison. */
static inline bool handle_is_object(DAT_HANDLE handle)
{
	/* With 64 bits no object lies in the upper half, and one comparison will do. */
	if (sizeof(handle) == sizeof(int64_t))
		return (intptr_t)handle >= (intptr_t)HANDLE_NUMBER_LIMIT;
	return (uintptr_t)handle + HANDLE_NUMBER_LIMIT >= 2 * (uintptr_t)HANDLE_NUMBER_LIMIT;
}

static inline const DAT_PROVIDER *handle_table(DAT_HANDLE object)
{
	return *(const DAT_PROVIDER *const *)object;
}

/* Takes an IA's number or pointer, and returns the pointer or NULL. A number needs no lock. */
DAT_IA_HANDLE handle_ia_object(DAT_IA_HANDLE handle);

/* Returns the provider's pointer for any handle, translating an IA's number. NULL if invalid. */
static inline DAT_HANDLE handle_any_object(DAT_HANDLE handle)
{
	return handle_is_object(handle) ? handle : handle_ia_object(handle);
}

/* Makes a claimed record for an IA that is about to be opened. NULL if too many are open. */
struct open_ia *handle_reserve(struct provider *provider, enum ia_use use);

/* Completes the record and drops the claim. Returns what the program is to hold. */
DAT_IA_HANDLE handle_publish(struct open_ia *ia, DAT_IA_HANDLE object);

/* Claims an IA in order to close it, so that only one thread does. NULL if it is not open. */
struct open_ia *handle_claim(DAT_IA_HANDLE handle, enum ia_use use);

void handle_unclaim(struct open_ia *ia);

/* Frees a claimed record. */
void handle_retire(struct open_ia *ia);

#endif
