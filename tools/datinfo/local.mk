bin_PROGRAMS += datinfo
dist_man_MANS += man/datinfo.1
dist_doc_DATA += docs/ci.md docs/states.md docs/troubleshooting.md

datinfo_SOURCES = \
	dapl/core/ep_state.c \
	tools/datinfo/absent.c tools/datinfo/absent.h \
	tools/datinfo/cases.c tools/datinfo/cases.h \
	tools/datinfo/check.c \
	tools/datinfo/conf.c \
	tools/datinfo/datinfo.c tools/datinfo/datinfo.h \
	tools/datinfo/fault.c tools/datinfo/fault.h \
	tools/datinfo/list.c \
	tools/datinfo/lookup.c \
	tools/datinfo/output.c tools/datinfo/output.h \
	tools/datinfo/probe.c tools/datinfo/probe.h \
	tools/datinfo/record.c tools/datinfo/record.h \
	tools/datinfo/site.c tools/datinfo/site.h \
	tools/datinfo/steps.c tools/datinfo/steps.h \
	tools/datinfo/timeline.c \
	tools/datinfo/trace.c
datinfo_CFLAGS = $(AM_CFLAGS) $(POPT_CFLAGS) $(JSON_CFLAGS)
datinfo_LDADD = $(TOOL_LIBS) libregistry.la
