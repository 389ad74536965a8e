AC_PREREQ([2.69])
AC_INIT([dapl-ng], [0.2.0])
AC_CONFIG_SRCDIR([util/log.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_MSG_CHECKING([whether $CC has C11 atomics and overflow checks])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <stdatomic.h>]],
		[[atomic_int a = 2; int b; return __builtin_mul_overflow(atomic_load(&a), 2, &b);]])],
	[AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	AC_MSG_ERROR([$CC is too old: use GCC 7 or later, or clang. On RHEL 7, use a devtoolset.])])

AC_MSG_CHECKING([for glibc 2.17 or later])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#include <features.h>
		#if defined __GLIBC__ && __GLIBC__ == 2 && __GLIBC_MINOR__ < 17
		#error too old
		#endif]])],
	[AC_MSG_RESULT([yes])],
	[AC_MSG_RESULT([no])
	AC_MSG_ERROR([the C library is too old: glibc 2.17 or later is needed])])

AC_CHECK_DECLS([SYS_getrandom, SYS_memfd_create], [],
	[AC_MSG_ERROR([the kernel's headers are too old: those of Linux 3.17 or RHEL 7.9 are needed])],
	[[#include <sys/syscall.h>]])

# DAPL_FIND(VARIABLE, MODULE, MINIMUM, NAME_AND_MINIMUM, ACTION_IF_NOT_FOUND)
# As PKG_CHECK_MODULES, but the action has the reason in $fault.
AC_DEFUN([DAPL_FIND], [
	PKG_CHECK_MODULES([$1], [$2 >= $3], [], [
		AS_IF([found=`$PKG_CONFIG --modversion $2 2>/dev/null` &&
				! $PKG_CONFIG --atleast-version=$3 $2],
			[fault="$4 or later is needed, and $2 $found is too old"],
			[fault="$4 or later is needed, and pkg-config cannot use $2: $$1_PKG_ERRORS"])
		$5])])
AC_DEFUN([DAPL_FAIL], [AC_MSG_ERROR([$fault
$advice])])

advice="README.md lists what the build needs."
DAPL_FIND([ISAL], [libisal], [2.16], [ISA-L 2.16], [DAPL_FAIL])

AC_ARG_WITH([verbs],
	[AS_HELP_STRING([--without-verbs], [leave out the RDMA providers, which need rdma-core])])
AS_IF([test "$with_verbs" != no], [
	advice='Or configure with --without-verbs.'
	DAPL_FIND([RDMA], [librdmacm], [1.2.23], [rdma-core 23], [DAPL_FAIL])
	DAPL_FIND([IBVERBS], [libibverbs], [1.5.23], [rdma-core 23], [DAPL_FAIL])
	RDMA_CFLAGS="$RDMA_CFLAGS $IBVERBS_CFLAGS"
	RDMA_LIBS="$RDMA_LIBS $IBVERBS_LIBS"])
AC_SUBST([with_verbs])
AM_CONDITIONAL([HAVE_VERBS], [test "$with_verbs" != no])

AC_ARG_WITH([tools],
	[AS_HELP_STRING([--without-tools], [leave out the tools, which need popt, json-c and libxml2])])
AS_IF([test "$with_tools" != no], [
	advice='Or configure with --without-tools.'
	DAPL_FIND([POPT], [popt], [1.16], [popt 1.16], [DAPL_FAIL])
	DAPL_FIND([JSON], [json-c], [0.13], [json-c 0.13], [DAPL_FAIL])
	DAPL_FIND([XML], [libxml-2.0], [2.9], [libxml2 2.9], [DAPL_FAIL])
])
AC_SUBST([with_tools])
AM_CONDITIONAL([HAVE_TOOLS], [test "$with_tools" != no])

AC_ARG_WITH([pmix],
	[AS_HELP_STRING([--without-pmix], [build datcluster without libpmix, which srun and mpirun need])])
have_pmix=no
AS_IF([test "$with_tools" != no && test "$with_pmix" != no], [
	have_pmix=yes advice='Or configure with --without-pmix.'
	DAPL_FIND([PMIX], [pmix], [3.2], [PMIx 3.2],
		[have_pmix=no pmix_fault=$fault
		AS_IF([test "$with_pmix" = yes], [DAPL_FAIL])])])
AS_IF([test "$have_pmix" = yes], [AC_DEFINE([HAVE_PMIX], [1], [Whether datcluster has libpmix.])])
AM_CONDITIONAL([HAVE_PMIX], [test "$have_pmix" = yes])

have_check=yes
DAPL_FIND([CHECK], [check], [0.11], [check 0.11], [have_check=no check_fault=$fault])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors, as CI does])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# Link-time optimisation makes a post on verbs a third shorter. Not every toolchain has it.
AC_MSG_CHECKING([whether $CC can optimise at link time])
saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -flto=auto"
AC_LINK_IFELSE([AC_LANG_PROGRAM()], [LTO_CFLAGS=-flto=auto], [LTO_CFLAGS=])
CFLAGS=$saved_CFLAGS
AC_MSG_RESULT([${LTO_CFLAGS:-no}])
AC_SUBST([LTO_CFLAGS])

AC_ARG_ENABLE([assertions],
	[AS_HELP_STRING([--enable-assertions], [check how locks are used, and crash on a fault; for tests])])
AS_IF([test "$enable_assertions" = yes], [ASSERTION_CPPFLAGS=-DLOCK_ASSERTIONS])
AC_SUBST([ASSERTION_CPPFLAGS])

AC_CONFIG_FILES([Makefile dapl-ng.spec dat/dat.pc dat/dat2.pc])
AC_OUTPUT

AS_IF([test "$with_tools" != no && test "$have_check" = no],
	[AC_MSG_WARN([dattest will not be built: $check_fault])])
AS_IF([test -n "$pmix_fault"],
	[AC_MSG_WARN([datcluster will not run under srun or mpirun: $pmix_fault])])
