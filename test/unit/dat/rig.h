/*
 * What the tests of the registry share. Each test installs libdat2 in a folder of its own, with the
 * mock provider beside it under whatever names the test needs.
 */
#ifndef TEST_UNIT_DAT_RIG_H
#define TEST_UNIT_DAT_RIG_H

#include <semaphore.h>

#include "test/unit/dat/loaded.h"
#include "test/unit/dat/mock_provider.h"
#include "test/unit/unit.h"

#define MOCK_FILE BUILD_FOLDER "/test/unit/dat/.libs/mock_provider.so"
#define ENTRY(key, library, data) key " " library " dapl.2.0 \"" data "\" \"\"\n"
#define PLAIN " u2.0 nonthreadsafe default"
#define MOCK(name, data) ENTRY(name PLAIN, "libmock.so", data)

#define NOT_FOUND 0x800a0064

#define expect(call, status) ck_assert_uint_eq(call, status)
#define expect_success(call) expect(call, DAT_SUCCESS)

/* What the mock has been asked to do. */
extern char notes[1024];
/* A slow mock posts the first, and then waits for the second. */
extern sem_t waiting, resume;
/* From the last open. */
extern DAT_IA_HANDLE ia;

/* Enters the test's folder, captures stderr and loads libdat2, with libmock.so beside it. */
void install_libdat2(void);
/* Gives the mock another name. */
void install(const char *name);
/* Writes dat.conf. */
void configure(const char *text);

DAT_RETURN open_version(char *name, DAT_UINT32 major, DAT_UINT32 minor, DAT_BOOLEAN safe);
DAT_RETURN open_ia(char *name);
/* The open fails with this code, says so in one line the first time only, and leaves nothing. */
void expect_failure(char *name, DAT_RETURN status, const char *words);
/* The registry's list, as "a 2.0;b 1.2t;", where t means thread-safe. It lasts until the next. */
const char *listed(DAT_COUNT room);

#endif
