if HAVE_CHECK
check_PROGRAMS += test/unit/tcp/wire test/unit/tcp/transport
TESTS += test/unit/tcp/wire test/unit/tcp/transport test/unit/tcp/transport-over-tcp
test_unit_tcp_wire_LDADD = libunit.la libtcp.la
test_unit_tcp_transport_SOURCES = \
	test/unit/tcp/confirmations.c \
	test/unit/tcp/connections.c \
	test/unit/tcp/datagrams.c \
	test/unit/tcp/driving.c \
	test/unit/tcp/endings.c \
	test/unit/tcp/floods.c \
	test/unit/tcp/intel.c \
	test/unit/tcp/peer.c \
	test/unit/tcp/rig.c \
	test/unit/tcp/rig.h \
	test/unit/tcp/transfers.c \
	test/unit/tcp/violations.c
test_unit_tcp_transport_LDADD = libfakecore.la libunit.la libtcp.la libutil.la

check_PROGRAMS += test/unit/tcp/shared
TESTS += test/unit/tcp/shared
test_unit_tcp_shared_SOURCES = test/unit/tcp/peer.c test/unit/tcp/rig.c test/unit/tcp/shared.c
test_unit_tcp_shared_LDADD = $(test_unit_tcp_transport_LDADD)
endif

EXTRA_DIST += test/unit/tcp/transport-over-tcp
