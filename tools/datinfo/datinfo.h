/* What the command line asks for, and the command for each mode. */
#ifndef TOOLS_DATINFO_DATINFO_H
#define TOOLS_DATINFO_DATINFO_H

#include <dat2/udat.h>

#include "dat/registry.h"
#include "tools/datinfo/output.h"

struct request {
	bool verbose, quiet, with_tcp;
	uint64_t bytes;        /* for a check to register */
	uint64_t pid;          /* or 0 */
	uint64_t watch;        /* in seconds */
	DAT_PROVIDER_INFO key; /* what a program asks of dat_ia_openv, but for the name */
};

extern struct request request;

/* Each returns the exit status. */
enum exit_status list_adapters(const struct registry *registry);
enum exit_status check_adapters(const struct registry *registry, const char *name);
enum exit_status look_up(const struct registry *registry, const char *wanted);
enum exit_status print_conf(const struct registry *registry);
enum exit_status read_traces(const char *const *paths);
enum exit_status inspect_process(pid_t pid);
enum exit_status list_processes(void);

#endif
