/* Prints the registry's list, and the result of opening each NAME[@MAJOR.MINOR[t]]. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/system/consumers/scenarios.h"
#include "test/system/consumers/support.h"

enum {
	ROOM = 64,
	SLEEP_US = 10000
};

static void print_list(void)
{
	static DAT_PROVIDER_INFO infos[ROOM];
	int count = list_adapters(infos, ROOM);
	DAT_COUNT counted;

	printf("listed:");
	for (int i = 0; i < count; i++)
		printf(" %s@%u.%u%s", infos[i].ia_name, infos[i].dapl_version_major,
		       infos[i].dapl_version_minor, infos[i].is_thread_safe ? "t" : "");
	printf("\n");
	REFUSED(dat_registry_list_providers(0, &counted, NULL), DAT_INVALID_PARAMETER);
	CHECK(counted == count);
	CHECK(count < 2 || list_adapters(infos, 1) == 1);
}

static void try_name(const char *request)
{
	DAT_UINT32 major = DAT_VERSION_MAJOR, minor = DAT_VERSION_MINOR;
	char name[DAT_NAME_MAX_LENGTH], *rest;
	struct adapter adapter = { 0 };
	const char *type, *subtype;
	DAT_RETURN status;

	snprintf(name, sizeof(name), "%s", request);
	rest = strchrnul(name, '@');
	if (*rest) {
		*rest = '\0';
		major = strtoul(rest + 1, &rest, 10);
		minor = strtoul(rest + 1, &rest, 10);
	}
	status = dat_ia_openv(name, 8, &adapter.async_evd, &adapter.ia, major, minor, *rest == 't');
	if (status != DAT_SUCCESS) {
		MUST(dat_strerror(status, &type, &subtype));
		say("%s: %s", request, type);
		return;
	}
	adapter_prepare(&adapter);
	say("%s: %s on %s", request, is_tcp(&adapter) ? "TCP" : "RDMA",
	    adapter.limits.adapter_name);
	MUST(dat_ia_close(adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
}

/* The word "pause" among the names lets a case change the host between two opens. */
static void await_file(const char *path)
{
	say("paused");
	for (int waited = 0; access(path, F_OK) != 0; waited += SLEEP_US) {
		CHECK(waited < JOB_PATIENCE_US);
		usleep(SLEEP_US);
	}
}

void run_registry(void)
{
	print_list();
	try_name(job.adapter);
	for (char **name = job.arguments; *name; name++) {
		if (strcmp(*name, "pause") == 0)
			await_file("resume");
		else
			try_name(*name);
	}
}
