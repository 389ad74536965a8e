# The verbs transport, its handshakes, and the providers that they make with the core.
lib_LTLIBRARIES += libdaplofa.la
# It compiles the core for itself, so that the link can inline the transport's posts and polls.
# With -fexceptions, a thread that is cancelled in the driver runs its clean-up as it unwinds.
# Vectors would only lengthen the counting of posts.
libdaplofa_la_SOURCES = $(CORE_FILES) $(libverbs_la_SOURCES)
libdaplofa_la_CFLAGS = $(libverbs_la_CFLAGS) $(LTO_CFLAGS) -fexceptions -fno-tree-vectorize
libdaplofa_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdaplofa_la_LIBADD = libcm_rdmacm.la $(VERBS_PROVIDER_LIBS) $(libverbs_la_LIBADD)
VERBS_PROVIDER_LIBS = libsleep.la libutil.la libdat2.la

# These two have the same objects, with another handshake.
lib_LTLIBRARIES += libdaploscm.la libdaploucm.la
PORT_PROVIDER_PARTS = $(libdaplofa_la_OBJECTS) libcm_port.la $(VERBS_PROVIDER_LIBS)
libdaploscm_la_SOURCES =
libdaploscm_la_CFLAGS = $(libdaplofa_la_CFLAGS)
libdaploscm_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdaploscm_la_DEPENDENCIES = libcm_scm.la $(PORT_PROVIDER_PARTS)
libdaploscm_la_LIBADD = $(libdaploscm_la_DEPENDENCIES) $(libverbs_la_LIBADD)
libdaploucm_la_SOURCES =
libdaploucm_la_CFLAGS = $(libdaplofa_la_CFLAGS)
libdaploucm_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdaploucm_la_DEPENDENCIES = libcm_ucm.la $(PORT_PROVIDER_PARTS)
libdaploucm_la_LIBADD = $(libdaploucm_la_DEPENDENCIES) $(libverbs_la_LIBADD)

# The queue pairs, which need only libibverbs. A provider builds them with one handshake.
check_LTLIBRARIES += libverbs.la
libverbs_la_CFLAGS = $(PROVIDER_CFLAGS) $(IBVERBS_CFLAGS)
libverbs_la_LIBADD = $(IBVERBS_LIBS) -ldl
libverbs_la_SOURCES = \
	dapl/verbs/adapter.c \
	dapl/verbs/cm.h \
	dapl/verbs/connection.c \
	dapl/verbs/cq.c \
	dapl/verbs/describe.c \
	dapl/verbs/destination.c \
	dapl/verbs/endpoint.c \
	dapl/verbs/events.c \
	dapl/verbs/flush.c \
	dapl/verbs/inline.c \
	dapl/verbs/keepalive.c \
	dapl/verbs/memory.c \
	dapl/verbs/mlx5.c \
	dapl/verbs/poll.c \
	dapl/verbs/post.c \
	dapl/verbs/post_error.c \
	dapl/verbs/qp_table.c \
	dapl/verbs/quirks.c \
	dapl/verbs/quirks.h \
	dapl/verbs/srq.c \
	dapl/verbs/verbs.h \
	dapl/verbs/window.c

noinst_LTLIBRARIES += libcm_rdmacm.la
libcm_rdmacm_la_CFLAGS = $(PROVIDER_CFLAGS) $(RDMA_CFLAGS)
libcm_rdmacm_la_LIBADD = libip.la $(RDMA_LIBS)
libcm_rdmacm_la_SOURCES = \
	dapl/verbs/cm/rdmacm/adapter.c \
	dapl/verbs/cm/rdmacm/connect.c \
	dapl/verbs/cm/rdmacm/connection.c \
	dapl/verbs/cm/rdmacm/failover.c \
	dapl/verbs/cm/rdmacm/knock.c \
	dapl/verbs/cm/rdmacm/listen.c \
	dapl/verbs/cm/rdmacm/lookup.c \
	dapl/verbs/cm/rdmacm/mtu.c \
	dapl/verbs/cm/rdmacm/path.c \
	dapl/verbs/cm/rdmacm/qp.c \
	dapl/verbs/cm/rdmacm/rdmacm.h \
	dapl/verbs/cm/rdmacm/route.c \
	dapl/verbs/cm/rdmacm/stage.c \
	dapl/verbs/cm/rdmacm/survey.c

noinst_LTLIBRARIES += libcm_port.la
libcm_port_la_CFLAGS = $(libverbs_la_CFLAGS)
libcm_port_la_SOURCES = \
	dapl/verbs/cm/port/call.c \
	dapl/verbs/cm/port/call.h \
	dapl/verbs/cm/port/gids.c \
	dapl/verbs/cm/port/message.c \
	dapl/verbs/cm/port/message.h \
	dapl/verbs/cm/port/port.c \
	dapl/verbs/cm/port/port.h \
	dapl/verbs/cm/port/neighbour.c \
	dapl/verbs/cm/port/neighbour.h

noinst_LTLIBRARIES += libcm_scm.la
libcm_scm_la_CFLAGS = $(libverbs_la_CFLAGS)
libcm_scm_la_SOURCES = \
	dapl/ip.c \
	dapl/verbs/cm/scm/adapter.c \
	dapl/verbs/cm/scm/connect.c \
	dapl/verbs/cm/scm/frame.c \
	dapl/verbs/cm/scm/frame.h \
	dapl/verbs/cm/scm/line.c \
	dapl/verbs/cm/scm/listen.c \
	dapl/verbs/cm/scm/scm.h \
	dapl/verbs/cm/scm/socket.c

noinst_LTLIBRARIES += libcm_ucm.la
libcm_ucm_la_CFLAGS = $(libverbs_la_CFLAGS)
libcm_ucm_la_SOURCES = \
	dapl/verbs/cm/ucm/active.c \
	dapl/verbs/cm/ucm/adapter.c \
	dapl/verbs/cm/ucm/address.c \
	dapl/verbs/cm/ucm/datagram.c \
	dapl/verbs/cm/ucm/datagram.h \
	dapl/verbs/cm/ucm/exchange.c \
	dapl/verbs/cm/ucm/mailbox.c \
	dapl/verbs/cm/ucm/mailbox.h \
	dapl/verbs/cm/ucm/outbox.c \
	dapl/verbs/cm/ucm/passive.c \
	dapl/verbs/cm/ucm/receive.c \
	dapl/verbs/cm/ucm/send.c \
	dapl/verbs/cm/ucm/table.c \
	dapl/verbs/cm/ucm/ucm.h
