/* The open IAs and their numbers. The table lock guards all but reads of `objects`. */
#include "dat/handle.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "dat/lock.h"
#include "dat/status.h"

/* Newest first, because a new IA may get the address of one whose record is still listed. */
static struct open_ia *open_ias;

static _Atomic(DAT_IA_HANDLE) objects[HANDLE_NUMBER_LIMIT];
static bool taken[HANDLE_NUMBER_LIMIT];
static uintptr_t last_number;

/* Numbers are taken in rotation, so a closed IA's number stays invalid for as long as possible. */
static uintptr_t take_number(void)
{
	for (int tries = 1; tries < HANDLE_NUMBER_LIMIT; tries++) {
		last_number = last_number % (HANDLE_NUMBER_LIMIT - 1) + 1;
		if (!taken[last_number]) {
			taken[last_number] = true;
			return last_number;
		}
	}
	return 0;
}

static struct open_ia *find(DAT_IA_HANDLE handle, enum ia_use use)
{
	for (struct open_ia *ia = open_ias; handle && ia; ia = ia->next)
		if (ia->use == use && (ia->object == handle || ia->number == (uintptr_t)handle))
			return ia;
	return NULL;
}

/* Returns 0 if `object` is not an open IA. */
static uintptr_t number_of(DAT_IA_HANDLE object)
{
	const struct open_ia *ia;
	uintptr_t number;

	lock_tables();
	ia = find(object, IA_FOR_WORK);
	number = ia ? ia->number : 0;
	unlock_tables();
	return number;
}

DAT_IA_HANDLE handle_ia_object(DAT_IA_HANDLE handle)
{
	if ((uintptr_t)handle < HANDLE_NUMBER_LIMIT)
		return objects[(uintptr_t)handle];
	return number_of(handle) ? handle : NULL;
}

struct open_ia *handle_reserve(struct provider *provider, enum ia_use use)
{
	struct open_ia *ia = malloc(sizeof(*ia));

	if (!ia)
		return NULL;
	*ia = (struct open_ia){ .provider = provider, .use = use, .claimed = true };
	if (use == IA_FOR_QUERY)
		return ia;
	lock_tables();
	ia->number = take_number();
	unlock_tables();
	if (ia->number)
		return ia;
	free(ia);
	return NULL;
}

DAT_IA_HANDLE handle_publish(struct open_ia *ia, DAT_IA_HANDLE object)
{
	DAT_IA_HANDLE handle = ia->number ? (DAT_IA_HANDLE)ia->number : object;

	lock_tables();
	ia->object = object;
	ia->claimed = false;
	ia->next = open_ias;
	open_ias = ia;
	if (ia->number)
		objects[ia->number] = object;
	unlock_tables();
	return handle;
}

struct open_ia *handle_claim(DAT_IA_HANDLE handle, enum ia_use use)
{
	struct open_ia *ia;

	lock_tables();
	ia = find(handle, use);
	if (ia && ia->claimed)
		ia = NULL;
	if (ia)
		ia->claimed = true;
	unlock_tables();
	return ia;
}

void handle_unclaim(struct open_ia *ia)
{
	lock_tables();
	ia->claimed = false;
	unlock_tables();
}

void handle_retire(struct open_ia *ia)
{
	struct open_ia **link = &open_ias;

	lock_tables();
	while (*link && *link != ia)
		link = &(*link)->next;
	if (*link)
		*link = ia->next;
	objects[ia->number] = NULL;
	taken[ia->number] = false;
	unlock_tables();
	free(ia);
}

DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE *translated)
{
	DAT_IA_HANDLE other = handle_is_object(handle) ? (DAT_IA_HANDLE)number_of(handle)
						       : handle_ia_object(handle);

	if (!other)
		return BAD_HANDLE(DAT_INVALID_HANDLE_IA);
	if (!translated)
		return BAD_ARGUMENT(2);
	*translated = other;
	return DAT_SUCCESS;
}
