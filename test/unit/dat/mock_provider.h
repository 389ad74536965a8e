/*
 * A provider for the registry's tests. Like OFA DAPL's, it does not link libdat2. Its instance data
 * picks a behaviour: "absent" does not register, "refuses" does not open, "untidy" does not
 * unregister, "slow" waits in init, "related" and "silent" answer the high-availability query.
 */
#ifndef TEST_UNIT_DAT_MOCK_PROVIDER_H
#define TEST_UNIT_DAT_MOCK_PROVIDER_H

/* The test program defines these. The mock tells of each init and fini. */
void mock_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void mock_wait(void);
extern int mock_running; /* how many names have registered and not yet had their fini */

#endif
