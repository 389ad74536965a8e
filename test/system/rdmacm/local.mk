# The rdma_cm handshake on troubled hosts. test/lab runs it: see its rdmacm topic.
if HAVE_CHECK
check_PROGRAMS += test/system/rdmacm/rdmacm
test_system_rdmacm_rdmacm_CFLAGS = $(dattest_CFLAGS)
test_system_rdmacm_rdmacm_LDADD = $(dattest_LDADD)
test_system_rdmacm_rdmacm_SOURCES = \
	test/system/rdmacm/bond.c \
	test/system/rdmacm/ibacm.c \
	test/system/rdmacm/iwarp.c \
	test/system/rdmacm/pings.c
endif
