/*
 * usage: reload ADAPTER
 * Loads and unloads libdat2 as an MPI library does, with the adapter closed and with it busy.
 * It is not linked with the library, or dlclose would have nothing to do.
 */
#include <dat2/udat.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/lib/usage.h"

enum {
	ROUNDS = 8,
	LENGTH = 8,
	CONNECT_TIMEOUT_US = 20000,
	PATIENCE_US = 60000000,
	TICK_US = 10000,
};

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition))
#define CALL(function, ...) \
	EXPECT(((__typeof__(&(function)))find(#function))(__VA_ARGS__) == DAT_SUCCESS)

struct session {
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE connections;
};

static void *library;

static _Noreturn void fail(const char *what)
{
	fprintf(stderr, "reload: not true: %s\n", what);
	exit(EXIT_FAILURE);
}

static void *find(const char *name)
{
	void *function = dlsym(library, name);

	EXPECT(function);
	return function;
}

static void load(void)
{
	library = dlopen("libdat2.so.2", RTLD_NOW | RTLD_LOCAL);
	if (!library)
		fail(dlerror());
}

static void unload(void)
{
	EXPECT(dlclose(library) == 0);
}

/* Leaves the library's threads with work to do: a connect that nobody answers. */
static struct session begin_session(char *adapter)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL, requests;
	struct session session;
	DAT_CONN_QUAL qualifier;
	DAT_IA_ATTR attributes;
	DAT_PSP_HANDLE psp;
	DAT_PZ_HANDLE pz;
	DAT_EP_HANDLE ep;

	CALL(dat_ia_openv, adapter, LENGTH, &async_evd, &session.ia, DAT_VERSION_MAJOR,
	     DAT_VERSION_MINOR, DAT_FALSE);
	CALL(dat_ia_query, session.ia, NULL, DAT_IA_FIELD_ALL, &attributes, 0, NULL);
	CALL(dat_pz_create, session.ia, &pz);
	CALL(dat_evd_create, session.ia, LENGTH, NULL, DAT_EVD_CR_FLAG, &requests);
	CALL(dat_evd_create, session.ia, LENGTH, NULL, DAT_EVD_CONNECTION_FLAG,
	     &session.connections);
	CALL(dat_psp_create_any, session.ia, &qualifier, requests, DAT_PSP_CONSUMER_FLAG, &psp);
	CALL(dat_ep_create, session.ia, pz, NULL, NULL, session.connections, NULL, &ep);
	CALL(dat_ep_connect, ep, attributes.ia_address_ptr, qualifier, CONNECT_TIMEOUT_US, 0, NULL,
	     DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
	return session;
}

static void end_session(const struct session *session)
{
	DAT_EVENT event;
	DAT_COUNT more;

	CALL(dat_evd_wait, session->connections, PATIENCE_US, 1, &event, &more);
	EXPECT(event.event_number == DAT_CONNECTION_EVENT_TIMED_OUT);
	CALL(dat_ia_close, session->ia, DAT_CLOSE_ABRUPT_FLAG);
}

/* The library's fork handlers must not lead into unmapped code. */
static void fork_a_child(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(EXIT_SUCCESS);
	EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void run_round(char *adapter, int round)
{
	load();
	struct session session = begin_session(adapter);

	if (round % 2) {
		unload();
		usleep(2 * CONNECT_TIMEOUT_US);
		load();
	}
	end_session(&session);
	unload();
	fork_a_child();
}

static int count_resources(void)
{
	return usage_descriptors() + usage_threads();
}

int main(int argc, char **argv)
{
	EXPECT(argc == 2 && !dlopen("libdat2.so.2", RTLD_NOW | RTLD_NOLOAD));
	/* The first round may leave caches behind, such as librdmacm's open devices. */
	run_round(argv[1], 0);
	int resources = count_resources();

	for (int round = 1; round < ROUNDS; round++)
		run_round(argv[1], round);
	/* A thread stays listed for a moment after it has been joined. */
	for (int waited = 0; count_resources() > resources; waited += TICK_US) {
		EXPECT(waited < PATIENCE_US);
		usleep(TICK_US);
	}
	/* And an exit with the library unloaded and the adapter busy. */
	load();
	begin_session(argv[1]);
	unload();
	return EXIT_SUCCESS;
}
