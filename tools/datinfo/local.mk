bin_PROGRAMS += datinfo
dist_man_MANS += man/datinfo.1
dist_doc_DATA += docs/ci.md docs/states.md docs/troubleshooting.md

# What handles a process's answer. It is fuzzed too.
DATINFO_ANSWER_FILES = \
	tools/datinfo/process/answer.c tools/datinfo/process/answer.h \
	tools/datinfo/process/finding.c tools/datinfo/process/finding.h \
	tools/datinfo/process/tables.c tools/datinfo/process/tables.h \
	tools/datinfo/process/transfers.c \
	tools/datinfo/process/waits.c \
	tools/datinfo/process/words.c tools/datinfo/process/words.h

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
	tools/datinfo/process/ask.c tools/datinfo/process/ask.h \
	tools/datinfo/process/proc.c tools/datinfo/process/proc.h \
	tools/datinfo/process/process.c \
	$(DATINFO_ANSWER_FILES) \
	tools/datinfo/record.c tools/datinfo/record.h \
	tools/datinfo/site.c tools/datinfo/site.h \
	tools/datinfo/steps.c tools/datinfo/steps.h \
	tools/datinfo/timeline.c \
	tools/datinfo/trace.c
datinfo_CFLAGS = $(AM_CFLAGS) $(POPT_CFLAGS) $(JSON_CFLAGS)
datinfo_LDADD = $(TOOL_LIBS) libregistry.la
