/*
 * closed local|global FIRST SECOND: a closed MPI that has both APIs in one process.
 *
 * Each name is a DAT library, whose version shows by its symbols, or a plug-in that is linked with
 * one. The first is in use before the second is loaded. Then each sends the other a message.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/system/consumers/job.h"
#include "test/system/consumers/module.h"

struct side {
	void *library;
	const struct module *module;
	struct card card;
};

static struct side load(const char *name, int scope)
{
	struct side side = { .library = dlopen(name, RTLD_NOW | scope) };

	if (!side.library) {
		fail("%s", dlerror());
		job_abort();
	}
	side.module = dlsym(side.library, "linked_module");
	if (!side.module)
		side.module =
			dlsym(side.library, "dat_extension_op") ? &module_for_2 : &module_for_1;
	side.module->open(side.library, &side.card);
	return side;
}

/* The child's exit must leave the connection alone. */
static void fork_a_child(void)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		exit(0);
	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
	report_begin("closed");
	report_started();
	if (argc != 4) {
		fail_usage("give local or global, and two libraries");
		return report_end();
	}
	int scope = strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
	struct side first = load(argv[2], scope);
	struct side second = load(argv[3], scope);

	CHECK(first.module != second.module);
	/* Each open of ucm has an address of its own. The others share one, and so its qualifiers.
	 */
	if (first.card.address.bare.sa_family == AF_INET6)
		CHECK(memcmp(first.card.address.bytes, second.card.address.bytes,
			     sizeof(struct sockaddr)) != 0);
	else
		CHECK(first.card.qualifier != second.card.qualifier);
	first.module->dial(&second.card);
	second.module->accept();
	first.module->send(1);
	fork_a_child();
	second.module->send(2);
	first.module->receive(2);
	second.module->receive(1);
	/* The second is unloaded with its adapter open. */
	first.module->close();
	CHECK(dlclose(first.library) == 0 && dlclose(second.library) == 0);
	say("both APIs passed");
	return report_end();
}
