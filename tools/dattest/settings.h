/* What dattest was asked to test. */
#ifndef TOOLS_DATTEST_SETTINGS_H
#define TOOLS_DATTEST_SETTINGS_H

#include <netinet/in.h>
#include <stdbool.h>

struct settings {
	const char *adapter;
	double timeout_scale;
	char provider[8]; /* its DAT_IB_PROVIDER_NAME, which a case may need with no IA open */
	bool has_unreachable;
	struct in_addr unreachable;
};

extern struct settings settings;

#endif
