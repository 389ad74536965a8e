# The iWARP transport over ordinary TCP sockets. It must not link rdma-core.
noinst_LTLIBRARIES += libiwarp.la
libiwarp_la_CFLAGS = $(AM_CFLAGS) $(ISAL_CFLAGS) -fvisibility=hidden
libiwarp_la_LIBADD = $(ISAL_LIBS)
libiwarp_la_SOURCES = \
	dapl/iwarp/ack.c \
	dapl/iwarp/adapter.c \
	dapl/iwarp/adapter.h \
	dapl/iwarp/confirm.c \
	dapl/iwarp/conn.c \
	dapl/iwarp/conn.h \
	dapl/iwarp/deliver.c \
	dapl/iwarp/drive.c \
	dapl/iwarp/frame.c \
	dapl/iwarp/frame.h \
	dapl/iwarp/io.c \
	dapl/iwarp/io.h \
	dapl/iwarp/keepalive.c \
	dapl/iwarp/keepalive.h \
	dapl/iwarp/linger.c \
	dapl/iwarp/linger.h \
	dapl/iwarp/listen.c \
	dapl/iwarp/mapping.c \
	dapl/iwarp/mapping.h \
	dapl/iwarp/mpa.c \
	dapl/iwarp/mpa.h \
	dapl/iwarp/path.c \
	dapl/iwarp/path.h \
	dapl/iwarp/place.c \
	dapl/iwarp/place.h \
	dapl/iwarp/post.c \
	dapl/iwarp/progress.c \
	dapl/iwarp/progress.h \
	dapl/iwarp/receive.c \
	dapl/iwarp/ring.h \
	dapl/iwarp/route.c \
	dapl/iwarp/route.h \
	dapl/iwarp/rx.c \
	dapl/iwarp/stag.c \
	dapl/iwarp/stag.h \
	dapl/iwarp/tx.c \
	dapl/iwarp/wire.c \
	dapl/iwarp/wire.h

lib_LTLIBRARIES += libdapltcp.la
libdapltcp_la_SOURCES =
libdapltcp_la_LDFLAGS = $(PROVIDER_LDFLAGS)
libdapltcp_la_LIBADD = libiwarp.la $(PROVIDER_LIBS)

if HAVE_CHECK
check_PROGRAMS += test/iwarp/wire test/iwarp/transport
TESTS += test/iwarp/wire test/iwarp/transport
test_iwarp_wire_LDADD = libunit.la libiwarp.la
test_iwarp_transport_SOURCES = \
	test/iwarp/confirmations.c \
	test/iwarp/connections.c \
	test/iwarp/driving.c \
	test/iwarp/endings.c \
	test/iwarp/floods.c \
	test/iwarp/peer.c \
	test/iwarp/rig.c \
	test/iwarp/rig.h \
	test/iwarp/transfers.c \
	test/iwarp/violations.c
test_iwarp_transport_LDADD = libunit.la libiwarp.la libutil.la

check_PROGRAMS += test/iwarp/kernel
test_iwarp_kernel_CFLAGS = $(dattest_CFLAGS)
test_iwarp_kernel_LDADD = $(dattest_LDADD)
endif
