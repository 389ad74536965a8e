# The device profiles: a library that the lab preloads.
check_LTLIBRARIES += test/lab/device/as_device.la
test_lab_device_as_device_la_CFLAGS = $(AM_CFLAGS) $(RDMA_CFLAGS)
test_lab_device_as_device_la_LDFLAGS = $(TEST_MODULE_LDFLAGS) \
	-export-symbols-regex '^(ibv_|rdma_|mlx5dv_|dlopen)'
test_lab_device_as_device_la_LIBADD = $(RDMA_LIBS) -ldl
test_lab_device_as_device_la_SOURCES = \
	test/lab/device/cm.c \
	test/lab/device/cq.c \
	test/lab/device/device.h \
	test/lab/device/memory.c \
	test/lab/device/mlx5.c \
	test/lab/device/post.c \
	test/lab/device/profile.c \
	test/lab/device/qp.c
