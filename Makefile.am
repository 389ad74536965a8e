# One Makefile builds the tree; each folder adds its part in a local.mk.
# Libraries are named at the top level so that all of them land in one folder,
# as they do once installed: libdat2 looks for providers beside itself.

# The unit tests add check's folder to AM_CPPFLAGS. libutf16 must not find GNU libiconv there.
BASE_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/dat/include $(ASSERTION_CPPFLAGS)
AM_CPPFLAGS = $(BASE_CPPFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)

lib_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
check_PROGRAMS =
dist_man_MANS =
dist_doc_DATA =
TESTS =
CLEANFILES =
EXTRA_DIST =

include util/local.mk
include dat/include/local.mk
include dat/local.mk
include dat/v1/local.mk
include dapl/local.mk
include dapl/tcp/local.mk
include test/local.mk
include test/unit/local.mk
include test/unit/core/local.mk
include test/unit/tcp/local.mk
include man/local.mk
include debian/local.mk

if HAVE_VERBS
include dapl/verbs/local.mk
include test/lab/device/local.mk
include test/lab/infiniband/local.mk
include test/unit/handshakes/local.mk
include test/unit/verbs/local.mk
endif

# The tools, and the tests that may use their code.
if HAVE_TOOLS
include tools/lib/local.mk
include tools/measure/local.mk
include tools/datcluster/local.mk
include tools/datinfo/local.mk
include tools/datperf/local.mk
include tools/dattest/local.mk
include test/dtest/local.mk
include test/dapltest/local.mk
include test/system/cluster/local.mk
include test/system/consumers/local.mk
include test/system/datinfo/local.mk
include test/system/datperf/local.mk
include test/system/host/local.mk
include test/system/rdmacm/local.mk
include test/system/shm/local.mk
include test/system/siw/local.mk
include test/system/storm/local.mk
include test/fuzz/local.mk
include test/bench/local.mk
if HAVE_VERBS
include test/system/faults/local.mk
include test/system/handshakes/local.mk
endif
endif

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = dat/dat.pc dat/dat2.pc

installcheck-local:
	CC='$(CC)' LD_LIBRARY_PATH='$(libdir)' PKG_CONFIG_PATH='$(pkgconfigdir)' \
		$(top_srcdir)/test/tools/try-install '$(bindir)' '$(mandir)' \
		$(bin_PROGRAMS) $(compat_tools:=1) $(lib_LTLIBRARIES:.la=.so)

# The spec goes in whole, for `rpmbuild -tb`. A folder in EXTRA_DIST brings its tests' logs along.
dist-hook: dapl-ng.spec
	@test '$(with_verbs)' != no && test '$(with_tools)' != no || \
		{ echo 'A tarball needs every part: configure with no --without option.' >&2; exit 1; }
	cp dapl-ng.spec '$(distdir)'
	find '$(distdir)' \( -name '*.log' -o -name '*.trs' \) -delete
