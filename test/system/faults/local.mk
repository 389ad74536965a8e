# Failing calls, limits, bad memory and the loss of a device. test/lab runs it: see its faults topic.
if HAVE_CHECK
check_PROGRAMS += test/system/faults/faults
test_system_faults_faults_CFLAGS = $(dattest_CFLAGS) $(RDMA_CFLAGS)
test_system_faults_faults_LDFLAGS = -export-dynamic
test_system_faults_faults_LDADD = $(dattest_LDADD)
test_system_faults_faults_SOURCES = \
	test/system/faults/cq.c \
	test/system/faults/heap.c \
	test/system/faults/inject.c \
	test/system/faults/inject.h \
	test/system/faults/life.c \
	test/system/faults/life.h \
	test/system/faults/limits.c \
	test/system/faults/memory.c \
	test/system/faults/posts.c \
	test/system/faults/removal.c \
	test/system/faults/sweep.c \
	test/system/faults/system.c \
	test/system/faults/verbs.c
endif
