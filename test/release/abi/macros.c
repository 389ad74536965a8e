/*
 * Prints what the function-like macros pass on, and the values that abi-diff does not compare.
 * The output must be the same with our headers and with the reference's.
 */
#include <netinet/in.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <dat2/udat.h>

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

/* A letter for each argument that the next call passes: i for 32 bits, q for 64. */
static const char *layout;
static char objects[8];

#define OBJECT(n) ((void *)&objects[n])
#define SHOW(expression) printf("%s = %#llx\n", #expression, (unsigned long long)(expression))
#define SHOW_CALL(arguments, call) (layout = (arguments), printf("%s:", #call), (void)(call))

/* Addresses differ between runs, so they are printed by their place among the objects. */
static void print_word(uintptr_t word)
{
	if (word - (uintptr_t)objects < sizeof(objects))
		printf(" object%d", (int)(word - (uintptr_t)objects));
	else
		printf(" %#llx", (unsigned long long)word);
}

DAT_RETURN dat_extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, ...)
{
	va_list arguments;

	print_word((uintptr_t)handle);
	print_word(operation);
	va_start(arguments, operation);
	for (const char *letter = layout; *letter; letter++) {
		if (*letter == 'i')
			printf(" %#x", va_arg(arguments, unsigned int));
		else
			print_word(va_arg(arguments, DAT_UINT64));
	}
	va_end(arguments);
	putchar('\n');
	return DAT_SUCCESS;
}

DAT_RETURN dat_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_qlen, DAT_EVD_HANDLE *async_evd,
			DAT_IA_HANDLE *ia, DAT_UINT32 major, DAT_UINT32 minor,
			DAT_BOOLEAN thread_safe)
{
	print_word((uintptr_t)async_evd);
	print_word((uintptr_t)ia);
	printf(" %s %d %u %u %d\n", name, async_evd_qlen, major, minor, thread_safe);
	return DAT_SUCCESS;
}

static DAT_RETURN resize(DAT_EVD_HANDLE evd, DAT_COUNT qlen)
{
	return DAT_HANDLE_TO_PROVIDER(evd)->evd_resize_func == resize ? qlen : 0;
}

static void show_extensions(void)
{
	const DAT_CONTEXT cookie = { .as_64 = 0x1122334455667788 };
	void *a = OBJECT(1), *b = OBJECT(2), *c = OBJECT(3), *d = OBJECT(4), *e = OBJECT(5);

	SHOW_CALL("qqqqi", dat_ib_post_fetch_and_add(a, -1, b, cookie, c, 8));
	SHOW_CALL("qqqqqi", dat_ib_post_cmp_and_swap(a, -1, -2, b, cookie, c, 8));
	SHOW_CALL("iqqqii", dat_ib_post_rdma_write_immed(a, 1, b, cookie, c, 0x7777, 8));
	SHOW_CALL("iqqqi", dat_ib_post_send_ud(a, 1, b, c, cookie, 8));
	SHOW_CALL("q", dat_ib_ud_cm_free(a, cookie));
	SHOW_CALL("q", dat_ib_ud_ah_free(a, b));
	SHOW_CALL("qqqqqq", dat_ib_open_query(a, b, -1, c, -2, d));
	SHOW_CALL("", dat_ib_close_query(a));
	SHOW_CALL("iqi", dat_query_counters(a, DCNT_IA_ALL_COUNTERS, b, 1));
	SHOW_CALL("ii", dat_print_counters(a, DCNT_EP_ALL_COUNTERS, 1));
	SHOW_CALL("ii", dat_ib_print_counters(a, DCNT_EVD_ALL_COUNTERS, 0));
	SHOW_CALL("qiiiqqq", dat_ib_collective_create_group(a, 1, 2, 3, b, c, d, cookie));
	SHOW_CALL("qi", dat_ib_collective_barrier(a, cookie, 8));
	SHOW_CALL("qiiqi", dat_ib_collective_broadcast(a, b, 1, 2, cookie, 8));
	SHOW_CALL("qqqqiiqi", dat_ib_collective_scatterv(a, b, c, d, e, 1, 2, cookie, 8));
	SHOW_CALL("qiqiiiiqi", dat_ib_collective_reduce(a, b, 1, c, 2, 3, 4, 5, cookie, 8));
}

int main(void)
{
	DAT_PROVIDER table = { .evd_resize_func = resize }, *object = &table;
	DAT_OS_WAIT_PROXY_AGENT agent = DAT_OS_WAIT_PROXY_AGENT_NULL;

	SHOW_CALL("", dat_ia_open("name", 8, OBJECT(1), OBJECT(2)));
	show_extensions();
	SHOW(DAT_EVD_RESIZE(&object, 42));
	SHOW(!agent.instance_data && !agent.proxy_agent_func);
	SHOW(DAT_GET_TYPE(~0U));
	SHOW(DAT_GET_SUBTYPE(~0U));
	SHOW(DAT_IS_WARNING(~0U));
	SHOW(DAT_IS_WARNING(DAT_CLASS_ERROR));
	SHOW(DAT_IA_HANDLE_TO_UL(DAT_UL_TO_IA_HANDLE(5)));
	SHOW(DCNT_IA_DIAG);
	return 0;
}
