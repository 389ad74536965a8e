/* Local memory regions. */
#define TOPIC "lmr"
#include "fixture.h"

#include <sys/mman.h>

static DAT_RETURN create(DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region, DAT_VA_TYPE va_type,
			 struct buffer *buffer)
{
	return dat_lmr_create(adapter.ia, type, region, buffer->size, adapter.pz,
			      DAT_MEM_PRIV_ALL_FLAG, va_type, &buffer->lmr, &buffer->lmr_context,
			      &buffer->rmr_context, NULL, NULL);
}

static DAT_LMR_PARAM query_lmr(DAT_LMR_HANDLE lmr)
{
	DAT_LMR_PARAM param;

	OK(dat_lmr_query(lmr, DAT_LMR_FIELD_ALL, &param));
	return param;
}

static void expect_writable(const struct buffer *target, DAT_RMR_TRIPLET remote)
{
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(target->size, 1);

	OK(post_write(&pair.active, all_of(&source), remote, 1));
	expect_done(pair.active.request, 1, target->size);
	exchange(&pair);
	expect_pattern(target->bytes, target->size, 1);
}

CASE(outputs_and_query_agree)
{
	DAT_REGION_DESCRIPTION region = { .for_va = map_memory(PAGE) + 3 };
	DAT_MEM_PRIV_FLAGS rights = DAT_MEM_PRIV_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;
	DAT_LMR_PARAM made;
	DAT_LMR_HANDLE lmr;

	OK(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_VIRTUAL, region, 1000, adapter.pz, rights,
			  DAT_VA_TYPE_VA, &lmr, &made.lmr_context, &made.rmr_context,
			  &made.registered_size, &made.registered_address));
	ck_assert_uint_le(made.registered_address, (uintptr_t)region.for_va);
	ck_assert_uint_ge(made.registered_address + made.registered_size,
			  (uintptr_t)region.for_va + 1000);

	DAT_LMR_PARAM param = query_lmr(lmr);

	ck_assert_int_eq(param.mem_type, DAT_MEM_TYPE_VIRTUAL);
	ck_assert_ptr_eq(param.region_desc.for_va, region.for_va);
	ck_assert_uint_eq(param.length, 1000);
	ck_assert_ptr_eq(param.pz_handle, adapter.pz);
	ck_assert_int_eq(param.mem_priv, rights);
	ck_assert_int_eq(param.va_type, DAT_VA_TYPE_VA);
	ck_assert_uint_eq(param.lmr_context, made.lmr_context);
	ck_assert_uint_eq(param.rmr_context, made.rmr_context);
	ck_assert_uint_eq(param.registered_size, made.registered_size);
	ck_assert_uint_eq(param.registered_address, made.registered_address);
}

CASE(outputs_but_the_handle_may_be_null)
{
	DAT_REGION_DESCRIPTION region = { .for_va = map_memory(PAGE) };
	DAT_LMR_HANDLE lmr;

	OK(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_VIRTUAL, region, PAGE, adapter.pz,
			  DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, NULL, NULL, NULL, NULL));
	OK(dat_lmr_free(lmr));
}

CASE(zero_length_is_a_length_error)
{
	DAT_REGION_DESCRIPTION region = { .for_va = map_memory(PAGE) };
	struct buffer buffer = { 0 };

	FAILS(create(DAT_MEM_TYPE_VIRTUAL, region, DAT_VA_TYPE_VA, &buffer), DAT_LENGTH_ERROR);
}

/* dtest sends from such a region. */
CASE(local_read_needs_no_right)
{
	struct pair pair = connected_pair();
	struct buffer source =
		register_memory(map_memory(PAGE), PAGE, adapter.pz, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	struct buffer target = make_buffer(PAGE);

	ck_assert_uint_eq(source.rmr_context, query_lmr(source.lmr).rmr_context);
	fill_pattern(source.bytes, PAGE, 1);
	OK(post_recv(&pair.passive, all_of(&target), 1));
	OK(post_send(&pair.active, all_of(&source), 2));
	expect_done(pair.passive.recv, 1, PAGE);
	expect_pattern(target.bytes, PAGE, 1);
}

CASE(lmr_type_gives_new_rights_and_pz)
{
	struct buffer first =
		register_memory(map_memory(PAGE), PAGE, make_pz(), DAT_MEM_PRIV_LOCAL_READ_FLAG);
	DAT_REGION_DESCRIPTION region = { .for_lmr_handle = first.lmr };
	struct buffer second = { .bytes = first.bytes, .size = 1 };

	OK(create(DAT_MEM_TYPE_LMR, region, DAT_VA_TYPE_VA, &second));
	second.size = PAGE;
	ck_assert_int_eq(query_lmr(second.lmr).mem_type, DAT_MEM_TYPE_LMR);
	ck_assert_uint_ge(query_lmr(second.lmr).registered_size, PAGE);
	OK(dat_lmr_free(first.lmr));
	expect_writable(&second, remote_all(&second));
	FAILS(create(DAT_MEM_TYPE_LMR, region, DAT_VA_TYPE_VA, &second), DAT_INVALID_HANDLE);
}

CASE(shared_type_takes_shared_memory_only)
{
	static char id[DAT_LMR_COOKIE_SIZE] = { 1, 0, 2 };
	struct buffer buffer = { .size = PAGE };
	DAT_REGION_DESCRIPTION region = { .for_shared_memory = { map_memory(PAGE), &id } };

	FAILS(create(DAT_MEM_TYPE_SHARED_VIRTUAL, region, DAT_VA_TYPE_VA, &buffer),
	      DAT_INVALID_STATE);
	buffer.bytes = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ck_assert_ptr_ne(buffer.bytes, MAP_FAILED);
	region.for_shared_memory.virtual_address = buffer.bytes;
	OK(create(DAT_MEM_TYPE_SHARED_VIRTUAL, region, DAT_VA_TYPE_VA, &buffer));
	ck_assert_mem_eq(query_lmr(buffer.lmr).region_desc.for_shared_memory.shared_memory_id, id,
			 sizeof(id));
	expect_writable(&buffer, remote_all(&buffer));
}

CASE(zero_based_addresses_work_if_reported)
{
	struct buffer buffer = { .bytes = map_memory(PAGE), .size = PAGE };
	DAT_REGION_DESCRIPTION region = { .for_va = buffer.bytes };
	DAT_RETURN created = create(DAT_MEM_TYPE_VIRTUAL, region, DAT_VA_TYPE_ZB, &buffer);

	if (!adapter.limits.zb_supported) {
		FAILS(created, DAT_MODEL_NOT_SUPPORTED);
		return;
	}
	OK(created);
	expect_writable(&buffer, (DAT_RMR_TRIPLET){ 0, PAGE, buffer.rmr_context });
}

CASE(sync_checks_its_segments)
{
	struct buffer first = make_buffer(PAGE);
	struct buffer second =
		register_memory(map_memory(PAGE), PAGE, make_pz(), DAT_MEM_PRIV_ALL_FLAG);
	DAT_LMR_TRIPLET segments[] = { all_of(&first), buffer_segment(&second, 8, 8),
				       buffer_segment(&second, 1, PAGE) };

	OK(dat_lmr_sync_rdma_read(adapter.ia, segments, 2));
	OK(dat_lmr_sync_rdma_write(adapter.ia, segments, 2));
	FAILS(dat_lmr_sync_rdma_read(adapter.ia, segments, 3), DAT_INVALID_PARAMETER);
	FAILS(dat_lmr_sync_rdma_write(adapter.ia, segments, 3), DAT_INVALID_PARAMETER);
}

CASE(freed_memory_is_never_touched)
{
	enum {
		SIZE = 2 * MIB
	};
	struct pair pair = connected_pair();
	struct buffer source = patterned_buffer(SIZE, 1), target = make_buffer(SIZE);

	for (int i = 0; i < 4; i++)
		OK(post_write(&pair.active, all_of(&source), remote_all(&target), i));
	OK(dat_lmr_free(target.lmr));
	memset(target.bytes, 0, SIZE);
	OK(post_write(&pair.active, all_of(&source), remote_all(&target), 4));
	for (int i = 0; i < 4; i++)
		next_completion(pair.active.request, i);
	expect_undelivered(pair.active.request, 4);
	expect_any_end(&pair.active);
	expect_zeros(target.bytes, SIZE);
}
