/*
 * registry_probe [NAME...]: opens libdat2 with RTLD_LOCAL, lists the adapters, and puts each NAME
 * through the registry's paths, printing what happens. For test/lab/cases/registry.sh.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/unit/dat/loaded.h"

#define MAX_LISTED 128

void *libdat2;

static void list(void)
{
	static DAT_PROVIDER_INFO infos[MAX_LISTED], *pointers[MAX_LISTED];
	DAT_COUNT count = 0;

	for (int i = 0; i < MAX_LISTED; i++)
		pointers[i] = &infos[i];
	DAT(registry_list_providers)(MAX_LISTED, &count, pointers);
	printf("listed:");
	for (int i = 0; i < count; i++)
		printf(" %s", infos[i].ia_name);
	printf("\n");
}

static DAT_RETURN open_ia(char *name, DAT_IA_HANDLE *ia)
{
	return DAT(ia_openv)(name, 8, &(DAT_EVD_HANDLE){ NULL }, ia, 2, 0, DAT_FALSE);
}

/* Returns the step that failed, or NULL. It leaves an IA open, for the exit to deal with. */
static const char *exercise(char *name, DAT_IA_HANDLE ia)
{
	DAT_PROVIDER_ATTR provider_attr;
	DAT_IA_ATTR ia_attr;
	DAT_PZ_PARAM param;
	DAT_PZ_HANDLE pz;
	int status;

	if (DAT(pz_create)(ia, &pz) || DAT(pz_query)(pz, DAT_PZ_FIELD_ALL, &param) ||
	    DAT(pz_free)(pz))
		return "PZ";
	if (param.ia_handle != ia)
		return "handle translation";
	if (DAT(ia_close)(ia, DAT_CLOSE_GRACEFUL_FLAG) || !DAT(pz_create)(ia, &pz))
		return "close";
	if (DAT(extension_op)(NULL, DAT_IB_OPEN_QUERY_OP, name, &ia,
			      (DAT_IA_ATTR_MASK)DAT_IA_FIELD_ALL, &ia_attr,
			      (DAT_PROVIDER_ATTR_MASK)DAT_PROVIDER_FIELD_ALL, &provider_attr) ||
	    ia_attr.max_eps <= 0 || DAT(extension_op)(ia, DAT_IB_CLOSE_QUERY_OP))
		return "open for query";
	if (open_ia(name, &ia))
		return "second open";
	if (fork() == 0)
		_exit(0);
	return wait(&status) < 0 || status || DAT(pz_create)(ia, &pz) ? "fork" : NULL;
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	libdat2 = dlopen("libdat2.so.2", RTLD_NOW | RTLD_LOCAL);
	if (!libdat2) {
		fprintf(stderr, "%s\n", dlerror());
		return EXIT_FAILURE;
	}
	list();
	for (int i = 1; i < argc; i++) {
		DAT_IA_HANDLE ia;
		DAT_RETURN status = open_ia(argv[i], &ia);
		const char *failure = status ? NULL : exercise(argv[i], ia);

		if (status)
			printf("%s: refused with %#x\n", argv[i], status);
		else if (failure)
			printf("%s: failed at %s\n", argv[i], failure);
		else
			printf("%s: works\n", argv[i]);
	}
	return EXIT_SUCCESS;
}
