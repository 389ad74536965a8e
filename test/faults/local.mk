# Failing calls, limits, bad memory and the loss of a device. test/lab runs it: see its faults topic.
if HAVE_CHECK
check_PROGRAMS += test/faults/faults
test_faults_faults_CFLAGS = $(dattest_CFLAGS) $(RDMA_CFLAGS)
test_faults_faults_LDFLAGS = -export-dynamic
test_faults_faults_LDADD = $(dattest_LDADD)
test_faults_faults_SOURCES = \
	test/faults/heap.c \
	test/faults/inject.c \
	test/faults/inject.h \
	test/faults/life.c \
	test/faults/life.h \
	test/faults/limits.c \
	test/faults/memory.c \
	test/faults/removal.c \
	test/faults/sweep.c \
	test/faults/system.c \
	test/faults/verbs.c
endif
