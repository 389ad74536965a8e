# Soft-RoCE as InfiniBand: a library that the lab preloads.
INFINIBAND_SHIM = test/lab/infiniband/as_infiniband.la
check_LTLIBRARIES += $(INFINIBAND_SHIM)
test_lab_infiniband_as_infiniband_la_CFLAGS = $(AM_CFLAGS) $(RDMA_CFLAGS)
test_lab_infiniband_as_infiniband_la_LDFLAGS = $(TEST_MODULE_LDFLAGS) \
	-export-symbols-regex '^ibv_'
test_lab_infiniband_as_infiniband_la_LIBADD = $(IBVERBS_LIBS) -ldl
test_lab_infiniband_as_infiniband_la_SOURCES = \
	test/lab/infiniband/infiniband.h \
	test/lab/infiniband/port.c \
	test/lab/infiniband/receive.c \
	test/lab/infiniband/route.c \
	test/lab/infiniband/send.c \
	test/lab/infiniband/trace.c
