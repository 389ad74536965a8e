# It needs a device, so test/lab runs it.
if HAVE_CHECK
check_PROGRAMS += test/unit/verbs/transport
test_unit_verbs_transport_SOURCES = \
	test/unit/verbs/connections.c \
	test/unit/verbs/keepalive.c \
	test/unit/verbs/rig.c \
	test/unit/verbs/rig.h \
	test/unit/verbs/transfers.c
test_unit_verbs_transport_LDADD = libfakecore.la libunit.la libverbs.la libcm_rdmacm.la \
	libutil.la
endif
