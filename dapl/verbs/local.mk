# The rdma_cm and verbs transport, and the provider that it makes with the core.
lib_LTLIBRARIES += libdaplofa.la
libdaplofa_la_SOURCES = dapl/core/quick.c dapl/transport_quick.h dapl/verbs/quick.h
# With -fexceptions, a thread that is cancelled in the driver runs its clean-up as it unwinds.
# Vectors would only lengthen the counting of posts.
libdaplofa_la_CFLAGS = $(PROVIDER_CFLAGS) $(RDMA_CFLAGS) -fexceptions -fno-tree-vectorize \
	-DTRANSPORT_QUICK='"dapl/verbs/quick.h"'
libdaplofa_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdaplofa_la_LIBADD = libverbs.la $(PROVIDER_LIBS)

noinst_LTLIBRARIES += libverbs.la
libverbs_la_CFLAGS = $(PROVIDER_CFLAGS) $(RDMA_CFLAGS)
libverbs_la_LIBADD = libip.la $(RDMA_LIBS)
libverbs_la_SOURCES = \
	dapl/verbs/adapter.c \
	dapl/verbs/call.c \
	dapl/verbs/cq.c \
	dapl/verbs/describe.c \
	dapl/verbs/endpoint.c \
	dapl/verbs/events.c \
	dapl/verbs/keepalive.c \
	dapl/verbs/link.c \
	dapl/verbs/listen.c \
	dapl/verbs/memory.c \
	dapl/verbs/owners.c \
	dapl/verbs/poll.c \
	dapl/verbs/post.c \
	dapl/verbs/srq.c \
	dapl/verbs/verbs.h \
	dapl/verbs/window.c
