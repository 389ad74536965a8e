/*
 * An MPI's network module, built once for each API. Its interface has no DAT type, so that one
 * program can hold both builds.
 */
#ifndef TEST_SYSTEM_CONSUMERS_MODULE_H
#define TEST_SYSTEM_CONSUMERS_MODULE_H

#include <stdint.h>

#include "test/system/consumers/address.h"

struct card {
	union passed_address address;
	uint64_t qualifier;
};

/* Each has one adapter and one connection. None of these returns after a failure. */
struct module {
	/* Opens the first entry that works, and listens. A linked module ignores `library`. */
	void (*open)(void *library, struct card *own);
	void (*dial)(struct card *peer);
	void (*accept)(void);
	void (*send)(uint64_t seed);
	void (*receive)(uint64_t seed);
	void (*close)(void);
};

/* These find the calls with dlsym. */
extern const struct module module_for_1, module_for_2;

/* A plug-in exports this, and is linked with its API's library. */
extern const struct module linked_module;

#endif
