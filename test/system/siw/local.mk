# The TCP provider against the kernel's siw. test/lab runs it.
if HAVE_CHECK
check_PROGRAMS += test/system/siw/kernel
test_system_siw_kernel_CFLAGS = $(dattest_CFLAGS)
test_system_siw_kernel_LDADD = $(dattest_LDADD)
endif
