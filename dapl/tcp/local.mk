# The iWARP transport over ordinary TCP sockets. It must not link rdma-core.
noinst_LTLIBRARIES += libtcp.la
libtcp_la_CFLAGS = $(AM_CFLAGS) $(ISAL_CFLAGS) -fvisibility=hidden
libtcp_la_LIBADD = libip.la $(ISAL_LIBS)
libtcp_la_SOURCES = \
	dapl/tcp/ack.c \
	dapl/tcp/adapter.c \
	dapl/tcp/adapter.h \
	dapl/tcp/attempt.c \
	dapl/tcp/confirm.c \
	dapl/tcp/conn.c \
	dapl/tcp/conn.h \
	dapl/tcp/datagram.c \
	dapl/tcp/datagram.h \
	dapl/tcp/datagram_receive.c \
	dapl/tcp/datagram_send.c \
	dapl/tcp/deliver.c \
	dapl/tcp/frame.c \
	dapl/tcp/frame.h \
	dapl/tcp/io.c \
	dapl/tcp/io.h \
	dapl/tcp/keepalive.c \
	dapl/tcp/linger.c \
	dapl/tcp/listen.c \
	dapl/tcp/loan.c \
	dapl/tcp/local.c \
	dapl/tcp/local.h \
	dapl/tcp/lookup.c \
	dapl/tcp/mapping.c \
	dapl/tcp/mapping.h \
	dapl/tcp/mpa.c \
	dapl/tcp/mpa.h \
	dapl/tcp/path.c \
	dapl/tcp/path.h \
	dapl/tcp/peer_set.c \
	dapl/tcp/peer_set.h \
	dapl/tcp/place.c \
	dapl/tcp/place.h \
	dapl/tcp/polled.c \
	dapl/tcp/poller.c \
	dapl/tcp/post.c \
	dapl/tcp/progress.c \
	dapl/tcp/progress.h \
	dapl/tcp/receive.c \
	dapl/tcp/reply.c \
	dapl/tcp/ring.h \
	dapl/tcp/rx.c \
	dapl/tcp/rx_shared.c \
	dapl/tcp/shm.c \
	dapl/tcp/shm.h \
	dapl/tcp/shm_loan.c \
	dapl/tcp/shm_segment.c \
	dapl/tcp/socket.c \
	dapl/tcp/socket.h \
	dapl/tcp/stag.c \
	dapl/tcp/stag.h \
	dapl/tcp/streak.h \
	dapl/tcp/stream.h \
	dapl/tcp/tx.c \
	dapl/tcp/wire.c \
	dapl/tcp/wire.h

lib_LTLIBRARIES += libdapltcp.la
# It compiles the core and the transport for itself, so that the link can inline across them.
# The posts and the poll are OUT_OF_LINE, or the core would flatten all of it into each call.
libdapltcp_la_SOURCES = $(CORE_FILES) $(libtcp_la_SOURCES)
libdapltcp_la_CFLAGS = $(libtcp_la_CFLAGS) $(LTO_CFLAGS)
libdapltcp_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdapltcp_la_LIBADD = $(libtcp_la_LIBADD) libsleep.la libutil.la libdat2.la
