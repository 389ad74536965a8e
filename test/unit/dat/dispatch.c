/* Tests that each call of libdat2 reaches its own slot with its arguments, or is refused. */
#include <dat2/udat.h>

#include <dat2/dat_registry.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/dat/dispatch_calls.h"
#include "test/unit/unit.h"

#define MAX_ARGUMENTS 12
#define ANSWER 0x12345678
#define BAD_HANDLE(subtype) (DAT_CLASS_ERROR | DAT_INVALID_HANDLE | (DAT_RETURN)(subtype))

union value {
	unsigned char bytes[16];
	DAT_HANDLE handle;
	intptr_t number;
	DAT_MEM_TYPE mem_type;
};

/* Last argument first. */
static union value sent[MAX_ARGUMENTS], received[MAX_ARGUMENTS];
static size_t sizes[MAX_ARGUMENTS];
static const char *reached;

static void receive(int index, const void *argument, size_t size)
{
	memcpy(&received[index], argument, size);
	sizes[index] = size;
}

#define PARAMETER(index, type) __typeof__(type) argument##index
#define RECEIVE(index, type) receive(index, &argument##index, sizeof(type))
#define SEND(index, type)                \
	((union {                        \
		 union value raw;        \
		 __typeof__(type) typed; \
	 }){ sent[index] }               \
		 .typed)
#define DEFINE(name, subtype, ...)                                  \
	static DAT_RETURN slot_##name(EACH(PARAMETER, __VA_ARGS__)) \
	{                                                           \
		EACH(RECEIVE, __VA_ARGS__);                         \
		reached = #name;                                    \
		return ANSWER;                                      \
	}                                                           \
	static DAT_RETURN call_##name(void)                         \
	{                                                           \
		return dat_##name(EACH(SEND, __VA_ARGS__));         \
	}
DISPATCHED_CALLS(DEFINE)

#define ROW(name, subtype, ...) { #name, call_##name, DAT_INVALID_##subtype, ARITY(__VA_ARGS__) },
static const struct call {
	const char *name;
	DAT_RETURN (*make)(void);
	DAT_RETURN_SUBTYPE subtype;
	int arity;
} calls[] = { DISPATCHED_CALLS(ROW) };

static const struct {
	const char *name;
	int position;
	DAT_RETURN_SUBTYPE subtype;
} further_handles[] = {
	{ "rmr_bind", 2, DAT_INVALID_HANDLE_LMR },
	{ "rmr_bind", 6, DAT_INVALID_HANDLE_EP },
	{ "ep_create", 2, DAT_INVALID_HANDLE_PZ },
	{ "ep_create", 3, DAT_INVALID_HANDLE_EVD_RECV },
	{ "ep_create", 4, DAT_INVALID_HANDLE_EVD_REQUEST },
	{ "ep_create", 5, DAT_INVALID_HANDLE_EVD_CONN },
	{ "ep_create_with_srq", 2, DAT_INVALID_HANDLE_PZ },
	{ "ep_create_with_srq", 3, DAT_INVALID_HANDLE_EVD_RECV },
	{ "ep_create_with_srq", 4, DAT_INVALID_HANDLE_EVD_REQUEST },
	{ "ep_create_with_srq", 5, DAT_INVALID_HANDLE_EVD_CONN },
	{ "ep_create_with_srq", 6, DAT_INVALID_HANDLE_SRQ },
	{ "ep_dup_connect", 2, DAT_INVALID_HANDLE_EP },
	{ "psp_create", 3, DAT_INVALID_HANDLE_EVD_CR },
	{ "psp_create_any", 3, DAT_INVALID_HANDLE_EVD_CR },
	{ "rsp_create", 3, DAT_INVALID_HANDLE_EP },
	{ "rsp_create", 4, DAT_INVALID_HANDLE_EVD_CR },
	{ "csp_create", 4, DAT_INVALID_HANDLE_EVD_CR },
	{ "cr_accept", 2, DAT_INVALID_HANDLE_EP },
	{ "srq_create", 2, DAT_INVALID_HANDLE_PZ },
	{ "lmr_create", 5, DAT_INVALID_HANDLE_PZ },
	{ "evd_create", 3, DAT_INVALID_HANDLE_CNO },
	{ "evd_modify_cno", 2, DAT_INVALID_HANDLE_CNO },
};

#define SLOT(name, ...) .name##_func = slot_##name,
static DAT_PROVIDER table = { DISPATCHED_CALLS(SLOT) };
static const DAT_PROVIDER *adapter = &table, *object = &table;
static DAT_IA_HANDLE ia;

static DAT_RETURN open_adapter(DAT_NAME_PTR name, DAT_COUNT length, DAT_EVD_HANDLE *evd,
			       DAT_IA_HANDLE *handle)
{
	(void)name, (void)length, (void)evd;
	*handle = &adapter;
	return DAT_SUCCESS;
}

static void open_ia(void)
{
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;

	setenv("DAT_OVERRIDE", "/dev/null", 1);
	table.ia_open_func = open_adapter;
	ck_assert_uint_eq(
		dat_registry_add_provider(&table, &(DAT_PROVIDER_INFO){ "own", 2, 0, DAT_FALSE }),
		0);
	ck_assert_uint_eq(dat_ia_open("own", 8, &evd, &ia), DAT_SUCCESS);
}

static union value *argument(const struct call *call, int position)
{
	return &sent[call->arity - position];
}

/* Gives every byte of every argument a value of its own, then a good first handle. */
static const struct call *prepare(const char *name)
{
	const struct call *call = calls;

	while (strcmp(call->name, name) != 0)
		call++;
	for (size_t i = 0; i < sizeof(sent); i++)
		((unsigned char *)sent)[i] = i + 1;
	argument(call, 1)->handle = call->subtype == DAT_INVALID_HANDLE_IA ? ia : &object;
	reached = NULL;
	return call;
}

static void expect_delivery(const struct call *call, const void *first)
{
	ck_assert_msg(call->make() == ANSWER, "%s was refused", call->name);
	ck_assert_str_eq(reached, call->name);
	ck_assert_ptr_eq(received[call->arity - 1].handle, first);
	for (int i = 0; i < call->arity - 1; i++)
		ck_assert_msg(memcmp(&received[i], &sent[i], sizes[i]) == 0,
			      "argument %d of %s changed", call->arity - i, call->name);
	reached = NULL;
}

static void expect_refusal(const struct call *call, DAT_RETURN_SUBTYPE subtype)
{
	DAT_RETURN status = call->make();

	ck_assert_msg(status == BAD_HANDLE(subtype) && !reached, "%s gave %#x", call->name, status);
}

GROUP("dispatch", open_ia, NULL);

TEST(every_call_reaches_its_slot)
{
	/* Left: the name, the private pointer, open, close, high availability and extensions. */
	ck_assert_int_eq(UNIT_COUNT(calls), sizeof(table) / sizeof(void *) - 6);
	for (int i = 0; i < UNIT_COUNT(calls); i++)
		expect_delivery(prepare(calls[i].name),
				calls[i].subtype == DAT_INVALID_HANDLE_IA ? &adapter : &object);
}

TEST(null_and_stray_numbers_are_refused)
{
	static const intptr_t numbers[] = { 0, 2, 8, 4096, 65535, -1, -4096 };

	for (int i = 0; i < UNIT_COUNT(calls); i++) {
		for (int j = 0; j < UNIT_COUNT(numbers); j++) {
			argument(prepare(calls[i].name), 1)->number = numbers[j];
			expect_refusal(&calls[i], calls[i].subtype);
		}
	}
}

TEST(an_ia_number_serves_only_where_an_ia_may_stand)
{
	for (const struct call *call = calls; call < calls + UNIT_COUNT(calls); call++) {
		argument(prepare(call->name), 1)->handle = ia;
		if (call->subtype == DAT_INVALID_HANDLE_IA || call->subtype == DAT_INVALID_HANDLE1)
			expect_delivery(call, &adapter);
		else
			expect_refusal(call, call->subtype);
	}
}

TEST(of_objects_only_an_open_ia_passes_for_one)
{
	const struct call *call = prepare("pz_create");

	argument(call, 1)->handle = &object;
	expect_refusal(call, DAT_INVALID_HANDLE_IA);
	argument(call, 1)->handle = &adapter;
	expect_delivery(call, &adapter);
}

TEST(a_further_handle_may_be_null_but_no_number)
{
	for (int i = 0; i < UNIT_COUNT(further_handles); i++) {
		const struct call *call = prepare(further_handles[i].name);

		argument(call, further_handles[i].position)->handle = ia;
		expect_refusal(call, further_handles[i].subtype);
		argument(call, further_handles[i].position)->handle = NULL;
		ck_assert_uint_eq(call->make(), ANSWER);
	}
}

TEST(a_region_is_a_handle_only_for_the_lmr_type)
{
	const struct call *call = prepare("lmr_create");

	argument(call, 3)->handle = ia;
	expect_delivery(call, &adapter);
	argument(call, 2)->mem_type = DAT_MEM_TYPE_LMR;
	expect_refusal(call, DAT_INVALID_HANDLE_LMR);
}

TEST(a_provider_may_have_no_extensions)
{
	ck_assert_uint_eq(dat_extension_op(ia, 0), DAT_CLASS_ERROR | DAT_NOT_IMPLEMENTED);
}
