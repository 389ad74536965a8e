#include "test/unit/dat/rig.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *libdat2;
char notes[1024];
sem_t waiting, resume;
DAT_IA_HANDLE ia;
int mock_running;

void mock_note(const char *format, ...)
{
	size_t used = strlen(notes);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(notes + used, sizeof(notes) - used, format, arguments);
	va_end(arguments);
}

void mock_wait(void)
{
	sem_post(&waiting);
	sem_wait(&resume);
}

void install(const char *name)
{
	ck_assert_int_eq(symlink(MOCK_FILE, name), 0);
}

void install_libdat2(void)
{
	unit_capture_stderr();
	ck_assert_int_eq(chdir(unit_folder()), 0);
	ck_assert_int_eq(symlink(BUILD_FOLDER "/.libs/libdat2.so.2", "libdat2.so.2"), 0);
	install("libmock.so");
	unsetenv("DAT_DBG_TYPE");
	unsetenv("DAT_DBG_DEST");
	setenv("DAT_OVERRIDE", "dat.conf", 1);
	libdat2 = dlopen("./libdat2.so.2", RTLD_NOW | RTLD_LOCAL);
	ck_assert_ptr_nonnull(libdat2);
}

void configure(const char *text)
{
	unit_write("dat.conf", text);
}

DAT_RETURN open_version(char *name, DAT_UINT32 major, DAT_UINT32 minor, DAT_BOOLEAN safe)
{
	return DAT(ia_openv)(name, 8, &(DAT_EVD_HANDLE){ NULL }, &ia, major, minor, safe);
}

DAT_RETURN open_ia(char *name)
{
	return open_version(name, 2, 0, DAT_FALSE);
}

void expect_failure(char *name, DAT_RETURN status, const char *words)
{
	const char *report;

	expect(open_ia(name), status);
	report = unit_stderr();
	ck_assert_contains(report, words);
	ck_assert_str_eq(strchr(report, '\n'), "\n");
	expect(open_ia(name), status);
	ck_assert_str_eq(unit_stderr(), "");
	ck_assert_int_eq(mock_running, 0);
}

const char *listed(DAT_COUNT room)
{
	static DAT_PROVIDER_INFO infos[256], *pointers[256];
	static char text[8192];
	DAT_COUNT count;
	size_t used = 0;

	for (int i = 0; i < room; i++)
		pointers[i] = &infos[i];
	expect_success(DAT(registry_list_providers)(room, &count, pointers));
	*text = '\0';
	for (int i = 0; i < count; i++)
		used += snprintf(text + used, sizeof(text) - used, "%s %u.%u%s;", infos[i].ia_name,
				 infos[i].dapl_version_major, infos[i].dapl_version_minor,
				 infos[i].is_thread_safe ? "t" : "");
	return text;
}
