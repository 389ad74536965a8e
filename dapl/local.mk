# A provider is the core linked with one transport. It is never unloaded,
# because stale handles still lead the registry into it.
PROVIDER_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
PROVIDER_LDFLAGS = -version-info 2:0:0 -no-undefined -Wl,-z,nodelete
PROVIDER_LIBS = libcore.la libutil.la libdat2.la

# This part of the core is never built with -fexceptions. Its clean-up would then rely on
# unwinding, which an asynchronous cancellation can defeat.
noinst_LTLIBRARIES += libsleep.la
libsleep_la_CFLAGS = $(PROVIDER_CFLAGS)
libsleep_la_SOURCES = dapl/core/sleep.c dapl/core/sleep.h

noinst_LTLIBRARIES += libcore.la
libcore_la_LIBADD = libsleep.la
libcore_la_CFLAGS = $(PROVIDER_CFLAGS)
libcore_la_SOURCES = $(CORE_FILES)
CORE_FILES = \
	dapl/core/ah.c \
	dapl/core/ah.h \
	dapl/core/api.h \
	dapl/core/cno.c \
	dapl/core/cno.h \
	dapl/core/connection.c \
	dapl/core/connection.h \
	dapl/core/counters.c \
	dapl/core/counters.h \
	dapl/core/cr.c \
	dapl/core/drain.c \
	dapl/core/drain.h \
	dapl/core/ep.c \
	dapl/core/ep.h \
	dapl/core/ep_config.c \
	dapl/core/ep_queues.c \
	dapl/core/ep_state.c \
	dapl/core/ep_state.h \
	dapl/core/evd.c \
	dapl/core/evd.h \
	dapl/core/evd_queue.c \
	dapl/core/evd_wait.c \
	dapl/core/extension.c \
	dapl/core/handle.c \
	dapl/core/handle.h \
	dapl/core/ia.c \
	dapl/core/ia.h \
	dapl/core/ia_query.c \
	dapl/core/ids.c \
	dapl/core/ids.h \
	dapl/core/inspect.c \
	dapl/core/inspect.h \
	dapl/core/json_line.c \
	dapl/core/json_line.h \
	dapl/core/keys.c \
	dapl/core/keys.h \
	dapl/core/listen.h \
	dapl/core/lmr.c \
	dapl/core/memory.h \
	dapl/core/object.c \
	dapl/core/object.h \
	dapl/core/post.c \
	dapl/core/post.h \
	dapl/core/provider.c \
	dapl/core/provider.h \
	dapl/core/pz.c \
	dapl/core/rmr.c \
	dapl/core/service_point.c \
	dapl/core/snapshot.c \
	dapl/core/snapshot.h \
	dapl/core/srq.c \
	dapl/core/srq.h \
	dapl/core/srq_backlog.c \
	dapl/core/status.h \
	dapl/core/stillness.h \
	dapl/core/trace.c \
	dapl/core/trace.h \
	dapl/core/ud.c \
	dapl/core/ud.h \
	dapl/core/work.c \
	dapl/core/work.h \
	dapl/transport.h

noinst_LTLIBRARIES += libip.la
libip_la_CFLAGS = $(PROVIDER_CFLAGS)
libip_la_SOURCES = dapl/ip.c dapl/ip.h dapl/ip_port.c

dist_doc_DATA += docs/adapters.md docs/architecture.md docs/handshakes.md docs/datagrams.md
dist_doc_DATA += docs/tcp.md docs/shared-memory.md
