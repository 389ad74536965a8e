#include "tools/datperf/connection.h"

#include "tools/datperf/settings.h"
#include "tools/measure/measure.h"
#include "tools/measure/talk.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

static jmp_buf *escape;
static struct objects objects;

void give_up(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vfail(format, arguments);
	va_end(arguments);
	longjmp(*escape, 1);
}

bool attempt(void (*function)(void))
{
	jmp_buf here, *outer = escape;

	if (setjmp(here)) {
		escape = outer;
		return false;
	}
	escape = &here;
	function();
	escape = outer;
	return true;
}

DAT_EP_HANDLE connection_begin(struct adapter *adapter, bool at_server)
{
	objects.adapter = adapter;
	on_dat_use(&objects, settings.waits);

	DAT_EP_HANDLE ep = on_dat_endpoint();

	talk_hold(ep, at_server);
	return ep;
}

void connection_end(void)
{
	objects_free(&objects);
	attempt(talk_release);
}
