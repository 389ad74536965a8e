/* Memory that cannot be registered. Both providers give the same answers. */
#define TOPIC "memory"
#include <sys/mman.h>

#include "tools/dattest/fixture.h"

#define ANYTHING (DAT_MEM_PRIV_ALL_FLAG | DAT_IB_MEM_PRIV_REMOTE_ATOMIC)

enum {
	LENGTH = 2 * MIB
};

static const struct {
	const char *name;
	int protection;
	unsigned int rights;
	DAT_RETURN result;
} requests[] = {
	{ "no_access", PROT_NONE, DAT_MEM_PRIV_NONE_FLAG, DAT_INVALID_PARAMETER },
	{ "read", PROT_READ, DAT_MEM_PRIV_READ_FLAG, DAT_SUCCESS },
	{ "local_write", PROT_READ, DAT_MEM_PRIV_LOCAL_WRITE_FLAG, DAT_INVALID_PARAMETER },
	{ "remote_write", PROT_READ, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, DAT_INVALID_PARAMETER },
	{ "atomic", PROT_READ, DAT_IB_MEM_PRIV_REMOTE_ATOMIC, DAT_INVALID_PARAMETER },
	{ "all", PROT_READ | PROT_WRITE, ANYTHING, DAT_SUCCESS },
};

static DAT_RETURN try_memory(void *bytes, size_t size, DAT_MEM_PRIV_FLAGS rights)
{
	DAT_LMR_HANDLE lmr;
	DAT_RETURN created = dat_lmr_create(
		adapter.ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ .for_va = bytes }, size,
		adapter.pz, rights, DAT_VA_TYPE_VA, &lmr, NULL, NULL, NULL, NULL);

	return created ? created : dat_lmr_free(lmr);
}

TABLE_CASE(needs_the_rights_asked_for, requests)
{
	/* For reading, Linux 6.1 pins any private mapping, but no shared one that is read-only. */
	int sharing = requests[row].result == DAT_SUCCESS ? MAP_PRIVATE : MAP_SHARED;
	void *bytes = mmap(NULL, LENGTH, requests[row].protection, sharing | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(bytes, MAP_FAILED);
	RETURNS(try_memory(bytes, 1, requests[row].rights), requests[row].result);
	RETURNS(try_memory(bytes, LENGTH, requests[row].rights), requests[row].result);
}

CASE(has_no_hole)
{
	uint8_t *bytes = map_memory(LENGTH);

	ck_assert_int_eq(munmap(bytes + MIB, getpagesize()), 0);
	RETURNS(try_memory(bytes, LENGTH, ANYTHING), DAT_INVALID_PARAMETER);
	RETURNS(try_memory(bytes + MIB - 1, 2, ANYTHING), DAT_INVALID_PARAMETER);
	OK(try_memory(bytes, MIB, ANYTHING));
}

CASE(is_within_its_file)
{
	int file = memfd_create("short", 0);
	uint8_t *bytes = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	ck_assert_ptr_ne(bytes, MAP_FAILED);
	ck_assert_int_eq(ftruncate(file, MIB), 0);
	RETURNS(try_memory(bytes, MIB + 1, ANYTHING), DAT_INVALID_PARAMETER);
	RETURNS(try_memory(bytes + MIB, 1, DAT_MEM_PRIV_READ_FLAG), DAT_INVALID_PARAMETER);
	OK(try_memory(bytes, MIB, ANYTHING));
}
