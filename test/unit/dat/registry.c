/* Tests of the registry through libdat2's exports. */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/dat/rig.h"

#define BAD_IA 0x8005000b
#define BAD_HANDLE1 0x8005001b
#define BAD_ARGUMENT(position) (0x80060024 + (position))
#define LAST_NUMBER 65535

static bool mock_is_loaded(void)
{
	void *mock = dlopen(MOCK_FILE, RTLD_NOW | RTLD_NOLOAD);

	return mock && dlclose(mock) == 0;
}

static DAT_RETURN close_ia(DAT_IA_HANDLE handle)
{
	return DAT(ia_close)(handle, DAT_CLOSE_ABRUPT_FLAG);
}

static DAT_RETURN translate(DAT_IA_HANDLE handle, DAT_IA_HANDLE *other)
{
	return ((__typeof__(&dats_get_ia_handle))dlsym(libdat2, "dats_get_ia_handle"))(handle,
										       other);
}

GROUP("registry", install_libdat2, NULL);

TEST(a_provider_runs_from_the_first_open_to_the_last_close)
{
	DAT_IA_HANDLE first, second;

	configure(MOCK("a", "x 0") MOCK("b", "untidy"));
	ck_assert_ptr_null(dlsym(RTLD_DEFAULT, "dat_registry_add_provider"));
	expect_success(open_ia("a"));
	first = ia;
	expect_success(open_ia("a"));
	second = ia;
	expect_success(open_ia("b"));
	expect_success(close_ia(first));
	expect(DAT(ia_close)(second, DAT_CLOSE_GRACEFUL_FLAG), 0x80070000);
	ck_assert_str_eq(notes, "+a 2.0 x 0;+b 2.0 untidy;");
	expect_success(close_ia(second));
	ck_assert_int_eq(mock_running, 1);
	expect_success(close_ia(ia));
	ck_assert_int_eq(mock_running, 0);
	expect_success(open_ia("b"));
	ck_assert_str_eq(notes, "+a 2.0 x 0;+b 2.0 untidy;-a;-b;+b 2.0 untidy;");
	ck_assert_str_eq(unit_stderr(), "");
}

/* OFA DAPL's provider does not join its thread, which would crash if its code were unmapped. */
TEST(a_provider_stays_mapped_after_the_last_close)
{
	configure(MOCK("a", "x"));
	ck_assert(!mock_is_loaded());
	expect_success(open_ia("a"));
	expect_success(close_ia(ia));
	ck_assert_str_eq(notes, "+a 2.0 x;-a;");
	ck_assert(mock_is_loaded());
}

TEST(providers_are_found_beside_libdat2_after_a_chdir)
{
	setenv("DAT_OVERRIDE", unit_write("elsewhere/dat.conf", MOCK("a", "x")), 1);
	ck_assert_int_eq(chdir("elsewhere"), 0);
	expect_success(open_ia("a"));
}

TEST(handles_translate_both_ways_until_the_close)
{
	DAT_IA_HANDLE object, number;

	configure(MOCK("a", "x"));
	expect_success(open_ia("a"));
	ck_assert_uint_eq((uintptr_t)ia, 1);
	expect_success(translate(ia, &object));
	expect_success(translate(object, &number));
	ck_assert(object != ia && number == ia);
	expect(translate(ia, NULL), BAD_ARGUMENT(2));
	expect(translate(NULL, &number), BAD_IA);
	expect(close_ia(NULL), BAD_IA);
	expect(close_ia(&number), BAD_IA);
	expect_success(close_ia(ia));
	expect(translate(ia, &number), BAD_IA);
	expect(translate(object, &number), BAD_IA);
	expect_success(open_ia("a"));
	expect(close_ia(number), BAD_IA);
}

static DAT_RETURN open_anything(DAT_NAME_PTR name, DAT_COUNT length, DAT_EVD_HANDLE *evd,
				DAT_IA_HANDLE *object)
{
	(void)name, (void)length, (void)evd;
	*object = &ia;
	return DAT_SUCCESS;
}

static DAT_RETURN close_anything(DAT_IA_HANDLE object, DAT_CLOSE_FLAGS flags)
{
	(void)object, (void)flags;
	return DAT_SUCCESS;
}

/* Few assertions, as each costs a system call. */
TEST(a_number_comes_back_only_after_all_the_others)
{
	DAT_IA_HANDLE second = NULL;
	uintptr_t next = 1;
	DAT_PROVIDER table = { .ia_open_func = open_anything, .ia_close_func = close_anything };

	expect_success(
		DAT(registry_add_provider)(&table, &(DAT_PROVIDER_INFO){ "a", 2, 0, DAT_FALSE }));
	while (next <= LAST_NUMBER && open_ia("a") == DAT_SUCCESS && (uintptr_t)ia == next) {
		if (next == 2)
			second = ia;
		next++;
	}
	ck_assert_uint_eq(next, LAST_NUMBER + 1);
	expect(open_ia("a"), 0x80030002);
	expect_success(close_ia(second));
	expect_success(open_ia("a"));
	ck_assert_ptr_eq(ia, second);
}

TEST(bad_arguments_are_refused_in_silence)
{
	char long_name[DAT_NAME_MAX_LENGTH + 1] = "";
	DAT_EVD_HANDLE evd = NULL;

	configure(MOCK("a", "x"));
	expect(open_ia(NULL), BAD_ARGUMENT(1));
	expect(open_ia(memset(long_name, 'a', DAT_NAME_MAX_LENGTH)), BAD_ARGUMENT(1));
	expect(DAT(ia_openv)("a", 0, &evd, &ia, 2, 0, DAT_FALSE), BAD_ARGUMENT(2));
	expect(DAT(ia_openv)("a", 8, NULL, &ia, 2, 0, DAT_FALSE), BAD_ARGUMENT(3));
	expect(DAT(ia_openv)("a", 8, &evd, NULL, 2, 0, DAT_FALSE), BAD_ARGUMENT(4));
	evd = (DAT_EVD_HANDLE)4;
	expect(DAT(ia_openv)("a", 8, &evd, &ia, 2, 0, DAT_FALSE), 0x80050018);
	ck_assert_int_eq(mock_running, 0);
	ck_assert_str_eq(unit_stderr(), "");
	evd = DAT_EVD_ASYNC_EXISTS;
	expect_success(DAT(ia_openv)("a", 8, &evd, &ia, 2, 0, DAT_FALSE));
}

TEST(the_list_is_the_file_in_order)
{
	DAT_PROVIDER_INFO info, *pointers[] = { &info, NULL };
	DAT_COUNT count;

	install("libdapltcp.so.2");
	configure(MOCK("b", "") ENTRY("k k2.0 threadsafe default", "l", "") MOCK("b", "again")
			  ENTRY("n u2.0 threadsafe nondefault", "l", "")
				  ENTRY("b u1.2 threadsafe default", "l", "") MOCK("a", ""));
	ck_assert_str_eq(listed(8), "b 2.0;b 1.2t;a 2.0;");
	ck_assert_str_eq(listed(2), "b 2.0;b 1.2t;");
	expect(DAT(registry_list_providers)(-1, &count, pointers), BAD_ARGUMENT(1));
	expect(DAT(registry_list_providers)(0, &count, NULL), BAD_ARGUMENT(1));
	ck_assert_int_eq(count, 3);
	expect(DAT(registry_list_providers)(2, NULL, pointers), BAD_ARGUMENT(2));
	expect(DAT(registry_list_providers)(2, &count, NULL), BAD_ARGUMENT(3));
	expect(DAT(registry_list_providers)(2, &count, pointers), BAD_ARGUMENT(3));
	ck_assert_str_eq(notes, "");
}

TEST(an_exact_key_goes_first_and_a_better_one_serves)
{
	configure(ENTRY("a u2.1 threadsafe default", "libmock.so", "better") MOCK("a", "exact")
			  ENTRY("b u2.1 threadsafe default", "libmock.so", "better"));
	expect_success(open_ia("a"));
	expect_success(open_ia("b"));
	ck_assert_str_eq(notes, "+a 2.0 exact;+b 2.1t better;");
	expect(open_version("b", 2, 2, DAT_FALSE), NOT_FOUND);
	ck_assert_contains(unit_stderr(), "for DAT 2.1 and the program asks for 2.2 (dat.conf:3)");
}

TEST(entries_with_one_key_are_tried_until_one_loads)
{
	configure(ENTRY("a" PLAIN, "libnone.so", "") MOCK("a", "absent") MOCK("a", "good")
			  MOCK("b", "refuses") MOCK("b", "good"));
	expect_failure("b", 0x30003,
		       "answers DAT_INSUFFICIENT_RESOURCES DAT_RESOURCE_DEVICE for \"refuses\"");
	*notes = '\0';
	expect_success(open_ia("a"));
	ck_assert_str_eq(notes, "+a 2.0 absent;+a 2.0 good;");
	ck_assert_str_eq(unit_stderr(), "");
}

TEST(each_failure_has_its_own_words)
{
	setenv("DAT_DBG_TYPE", "3", 1);
	unit_write("libtext.so", "text");
	configure(MOCK("data", "absent") ENTRY("none" PLAIN, "libnone.so", "") ENTRY(
		"text" PLAIN, "libtext.so", "") ENTRY("libc" PLAIN, "libc.so.6", "")
			  ENTRY("old u1.2 nonthreadsafe default", "libmock.so",
				"") ENTRY("kernel k2.0 nonthreadsafe default", "libmock.so", "")
				  ENTRY("hidden u2.0 nonthreadsafe nondefault", "libmock.so", ""));
	expect_failure("data", NOT_FOUND,
		       "did not accept the instance data \"absent\" (dat.conf:1)");
	expect_failure("none", NOT_FOUND, "libnone.so: cannot open shared object file");
	expect_failure("text", NOT_FOUND, "libtext.so: file too short (dat.conf:3)");
	expect_failure("libc", NOT_FOUND, "libc.so.6 is not a DAT provider");
	expect_failure("old", NOT_FOUND, "is for DAT 1.2 and the program asks for 2.0");
	expect_failure("kernel", NOT_FOUND, "is for the kernel's API");
	expect_failure("hidden", NOT_FOUND, "is marked nondefault (dat.conf:7)");
	expect_failure("a\nb", NOT_FOUND, "cannot open \"a\\x0ab\": it is not in dat.conf; ");
	expect(open_version("data", 2, 0, DAT_TRUE), NOT_FOUND);
	ck_assert_contains(unit_stderr(), "is nonthreadsafe and the program asks for threadsafe");
}

/* The host has no such device, let alone an address on it. Only the provider can object. */
TEST(the_provider_judges_its_instance_data)
{
	install("libdaplofa.so.2");
	configure(ENTRY("a" PLAIN, "libdaplofa.so.2", "")
			  ENTRY("a" PLAIN, "libdaplofa.so.2", "none_0 1"));
	expect_success(open_ia("a"));
	ck_assert_str_eq(notes, "+a 2.0 none_0 1;");
	ck_assert_str_eq(unit_stderr(), "");
}

TEST(a_refusal_is_explained_by_what_the_host_lacks)
{
	setenv("DAT_DBG_TYPE", "3", 1);
	install("libdaplofa.so.2");
	install("libdapltcp.so.2");
	configure(ENTRY("ofa-v2-none0" PLAIN, "libnone.so",
			"lo 0") ENTRY("ofa-v2-none0" PLAIN, "libdaplofa.so.2", "refuses 0")
			  ENTRY("mcm" PLAIN, "/absent/libdaplomcm.so.2", "refuses 1")
				  ENTRY("empty" PLAIN, "libdaplofa.so.2", "")
					  ENTRY("mine" PLAIN, "libdapltcp.so.2", "127.0.0.1"));
	expect_failure("ofa-v2-none0", DAT_INVALID_ADDRESS,
		       "dapl-ng: cannot open \"ofa-v2-none0\": this host has no interface or RDMA "
		       "device named refuses (dat.conf:2); names that would work: mine, ");
	expect_failure("mcm", DAT_INTERNAL_ERROR, "device named refuses (dat.conf:3)");
	expect_failure("empty", NOT_FOUND, "names no interface");
	expect_failure("ofa-v2-none1", NOT_FOUND,
		       "not in dat.conf, and this host has no interface");
}

TEST(scm_and_ucm_refuse_an_absent_device_with_their_own_codes)
{
	setenv("DAT_DBG_TYPE", "3", 1);
	install("libdaploscm.so.2");
	install("libdaploucm.so.2");
	configure(ENTRY("scm" PLAIN, "libdaploscm.so.2", "refuses 1")
			  ENTRY("ucm" PLAIN, "libdaploucm.so.2", "refuses 1")
				  ENTRY("ucm" PLAIN, "libmock.so", "x"));
	expect_failure("scm", DAT_INTERNAL_ERROR, "has no RDMA device named refuses (dat.conf:1)");
	expect_failure("ucm", DAT_PROVIDER_NOT_FOUND, "no RDMA device named refuses (dat.conf:2)");
}

TEST(nothing_stands_in_for_scm_or_ucm)
{
	setenv("DAT_DBG_TYPE", "3", 1);
	install("libdaplofa.so.2");
	configure(ENTRY("scm" PLAIN, "/absent/libdaploscm.so.2", "none_0 1")
			  ENTRY("ucm" PLAIN, "/absent/libdaploucm.so.2", "none_0 1"));
	expect_failure("scm", NOT_FOUND, "libdaploscm.so.2 does not load");
	expect_failure("ucm", NOT_FOUND, "libdaploucm.so.2 does not load");
	ck_assert_str_eq(notes, "");
}

TEST(rdma_cm_is_told_when_it_stands_in_for_mcm)
{
	install("libdaplofa.so.2");
	install("libdaplomcm.so.2");
	configure(ENTRY("real" PLAIN, "libdaplomcm.so.2", "none_0 1")
			  ENTRY("other" PLAIN, "/absent/libdaplomcm.so.2", "none_0 1"));
	expect_success(open_ia("real"));
	expect_success(open_ia("other"));
	ck_assert_str_eq(notes, "+real 2.0 none_0 1;+other 2.0 none_0 1\nmcm;");
}

TEST(discovered_names_open_beside_a_file)
{
	install("libdapltcp.so.2");
	configure(ENTRY("tcp-lo u1.2 nonthreadsafe default", "libmock.so", "old"));
	expect_success(open_ia("tcp-lo"));
	expect_success(close_ia(ia));
	expect_success(open_version("tcp-lo", 2, 0, DAT_TRUE));
	ck_assert_str_eq(notes, "+tcp-lo 2.0 lo 0;-tcp-lo;+tcp-lo 2.0t lo 0;");
	expect(open_version("tcp-lo", 3, 0, DAT_TRUE), NOT_FOUND);
	ck_assert_contains(unit_stderr(), "for DAT 2.0 and the program asks for 3.0");
}

TEST(a_name_in_the_file_never_falls_back_to_discovery)
{
	install("libdapltcp.so.2");
	configure(ENTRY("tcp-lo" PLAIN, "libnone.so", "lo 0"));
	expect_failure("tcp-lo", NOT_FOUND, "libnone.so does not load");
	expect(open_version("tcp-lo", 2, 0, DAT_TRUE), NOT_FOUND);
	expect(open_ia("other"), NOT_FOUND);
	ck_assert_ptr_null(strstr(strstr(unit_stderr(), "other\""), "tcp-lo"));
}

TEST(a_bad_override_lists_nothing)
{
	install("libdapltcp.so.2");
	ck_assert_str_eq(listed(8), "");
	ck_assert_contains(unit_stderr(), "dat.conf: cannot read it: No such file");
	expect_failure("a", NOT_FOUND, "dat.conf could not be read; names that would work: ");
	expect_success(open_ia("tcp-lo"));
}

TEST(the_debug_mask_chooses_what_is_said)
{
	setenv("DAT_DBG_TYPE", "0xc", 1);
	configure(MOCK("a", "x") "bad\n");
	expect(open_ia("b"), NOT_FOUND);
	expect_success(open_ia("a"));
	ck_assert_str_eq(
		unit_stderr(),
		"dapl-ng: entries in dat.conf: 1\ndapl-ng: a: loaded libmock.so with \"x\"\n");
}

TEST(a_program_may_register_a_provider)
{
	DAT_PROVIDER_INFO info = { "a", 2, 0, DAT_FALSE };
	DAT_PROVIDER table = { 0 };

	configure(MOCK("a", "x"));
	expect(DAT(registry_add_provider)(NULL, &info), BAD_ARGUMENT(1));
	expect(DAT(registry_add_provider)(&table, NULL), BAD_ARGUMENT(2));
	expect(DAT(registry_remove_provider)(NULL, &info), BAD_ARGUMENT(1));
	expect(DAT(registry_remove_provider)(&table, NULL), BAD_ARGUMENT(2));
	expect_success(DAT(registry_add_provider)(&table, &info));
	expect(DAT(registry_add_provider)(&table, &info), 0x80100000);
	expect_success(DAT(registry_remove_provider)(&table, &info));
	expect(DAT(registry_remove_provider)(&table, &info), NOT_FOUND);
	expect_success(open_ia("a"));
	expect(DAT(registry_remove_provider)(&table, &info), 0x80110000);
}

TEST(extension_calls_get_their_arguments)
{
	DAT_IA_HANDLE seen;
	int operation;

	configure(MOCK("a", "x"));
	expect_success(open_ia("a"));
	expect_success(DAT(extension_op)(ia, -1, &operation, &seen));
	ck_assert(operation == -1 && seen == ia);
	expect(DAT(extension_op)(NULL, 4), BAD_HANDLE1);
	expect(DAT(extension_op)((DAT_HANDLE)2, 4), BAD_HANDLE1);
	expect(DAT(extension_op)(ia, DAT_IB_CLOSE_QUERY_OP), BAD_HANDLE1);
}

TEST(an_open_for_query_holds_the_provider_until_its_close)
{
	configure(MOCK("a", "x") MOCK("b", "refuses"));
	expect(DAT(extension_op)(NULL, DAT_IB_OPEN_QUERY_OP, NULL, &ia), BAD_ARGUMENT(3));
	expect(DAT(extension_op)(NULL, DAT_IB_OPEN_QUERY_OP, "a", NULL), BAD_ARGUMENT(4));
	expect(DAT(extension_op)(NULL, DAT_IB_OPEN_QUERY_OP, "c", &ia), NOT_FOUND);
	expect(DAT(extension_op)(NULL, DAT_IB_OPEN_QUERY_OP, "b", &ia), 0x30003);
	expect_success(DAT(extension_op)(NULL, DAT_IB_OPEN_QUERY_OP, "a", &ia));
	ck_assert_int_eq(mock_running, 1);
	expect(close_ia(ia), BAD_IA);
	expect_success(DAT(extension_op)(ia, DAT_IB_CLOSE_QUERY_OP));
	ck_assert_int_eq(mock_running, 0);
	expect(DAT(extension_op)(ia, DAT_IB_CLOSE_QUERY_OP), BAD_HANDLE1);
}

static DAT_HA_RELATIONSHIP relationship(char *one, char *other)
{
	DAT_HA_RELATIONSHIP answer;

	expect_success(DAT(registry_providers_related)(one, other, &answer));
	return answer;
}

TEST(both_providers_are_asked_whether_they_are_related)
{
	DAT_HA_RELATIONSHIP answer;

	configure(MOCK("yes", "related") MOCK("no", "x") MOCK("mute", "silent")
			  MOCK("shut", "refuses"));
	expect(relationship("yes", "yes"), DAT_HA_TRUE);
	expect(relationship("no", "no"), DAT_HA_FALSE);
	expect(relationship("yes", "no"), DAT_HA_CONFLICTING);
	expect(relationship("mute", "yes"), DAT_HA_TRUE);
	expect(relationship("mute", "shut"), DAT_HA_UNKNOWN);
	expect(DAT(registry_providers_related)("no", "other", &answer), NOT_FOUND);
	expect(DAT(registry_providers_related)(NULL, "no", &answer), BAD_ARGUMENT(1));
	expect(DAT(registry_providers_related)("no", NULL, &answer), BAD_ARGUMENT(2));
	expect(DAT(registry_providers_related)("no", "no", NULL), BAD_ARGUMENT(3));
	ck_assert_int_eq(mock_running, 0);
}

/* Returns NULL if all went well. */
static void *open_and_close(void *name)
{
	DAT_IA_HANDLE own, object, number;

	if (DAT(ia_openv)(name, 8, &(DAT_EVD_HANDLE){ NULL }, &own, 2, 0, DAT_FALSE) ||
	    translate(own, &object) || translate(object, &number) || number != own || close_ia(own))
		return name;
	return NULL;
}

static void *churn(void *name)
{
	void *failure = NULL;

	for (int i = 0; i < 300 && !failure; i++)
		failure = open_and_close(name);
	return failure;
}

static void *joined(pthread_t thread)
{
	void *result;

	ck_assert_int_eq(pthread_join(thread, &result), 0);
	return result;
}

TEST(threads_open_and_close_at_once)
{
	pthread_t threads[6];

	configure(MOCK("a", "x") MOCK("b", "x"));
	for (int i = 0; i < UNIT_COUNT(threads); i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, i % 2 ? "a" : "b"), 0);
	for (int i = 0; i < UNIT_COUNT(threads); i++)
		ck_assert_ptr_null(joined(threads[i]));
	ck_assert_int_eq(mock_running, 0);
}

/* Returns once the thread is inside the provider's init. */
static pthread_t start_slow_open(void)
{
	pthread_t thread;

	sem_init(&waiting, 0, 0);
	sem_init(&resume, 0, 0);
	ck_assert_int_eq(pthread_create(&thread, NULL, open_and_close, "slow"), 0);
	sem_wait(&waiting);
	return thread;
}

TEST(a_child_forked_during_a_load_can_open)
{
	pthread_t thread;
	pid_t child;
	int status;

	configure(MOCK("a", "x") MOCK("b", "x") MOCK("slow", "slow"));
	expect_success(open_ia("a"));
	thread = start_slow_open();
	child = fork();
	if (child == 0)
		_exit(open_ia("a") || open_ia("b"));
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
	sem_post(&resume);
	ck_assert_ptr_null(joined(thread));
	expect_success(close_ia(ia));
}

TEST(cancelling_a_thread_in_an_open_strands_nothing)
{
	pthread_t thread;

	configure(MOCK("a", "x") MOCK("slow", "slow"));
	thread = start_slow_open();
	pthread_cancel(thread);
	sem_post(&resume);
	joined(thread);
	ck_assert_int_eq(mock_running, 0);
	expect_success(open_ia("a"));
}
