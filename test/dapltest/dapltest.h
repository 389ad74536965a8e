/* What each letter of -T runs. They report their own failures. */
#ifndef TEST_DAPLTEST_DAPLTEST_H
#define TEST_DAPLTEST_DAPLTEST_H

#include "tools/lib/adapter.h"

/* Under --self the channel leads to the client (see self.h); otherwise it is -1. */
void server_run(int channel);
void client_run(int channel);

void limits_run(void);
void functional_run(void);
/* This runs even after bad usage, in order to record that in the JUnit file. */
void matrix_run(bool usage_is_good);

#endif
