#include "tools/datcluster/survey/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *allocated(void *memory)
{
	if (memory)
		return memory;
	fail("out of memory");
	exit(report_end());
}

char *text_of(const char *format, ...)
{
	char *text;
	va_list arguments;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	return allocated(length < 0 ? NULL : text);
}
