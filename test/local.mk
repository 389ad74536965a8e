# Every test prints TAP. Most cases of test/lab are slow, so they have a target of their own.
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh

# For a library that tests load or preload. Without -rpath, libtool would build no shared one.
TEST_MODULE_LDFLAGS = -module -avoid-version -rpath $(libdir)

check_PROGRAMS += examples/hello
examples_hello_LDADD = libdat2.la

check_LTLIBRARIES += test/lab/keep_loaded.la
test_lab_keep_loaded_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_LTLIBRARIES) $(check_PROGRAMS)

# What scripts/interop needs besides `all`.
lab-preloads: test/lab/keep_loaded.la $(INFINIBAND_SHIM)

check-lab: test-programs
	$(top_srcdir)/test/lab/run -b .
	$(top_srcdir)/scripts/interop --full --build .

# The tests that take longest come first, so that parallel runs end together.
if HAVE_TOOLS
if HAVE_CHECK
TESTS += test/lab/quick
endif
endif

TESTS += test/release/layers
EXTRA_DIST += test/release/layers

# The ABI tests look at an install. Installing relinks the libraries in place, so it comes
# after everything that links with them and before any test runs.
TESTS += test/release/abi/run test/release/abi/stable
check_DATA = stage.stamp
AM_TESTS_ENVIRONMENT = export STAGE='$(abs_builddir)/stage' BINDIR='$(bindir)' \
	LIBDIR='$(libdir)' INCLUDEDIR='$(includedir)' MANDIR='$(mandir)' \
	WITH_VERBS='$(with_verbs)' WITH_TOOLS='$(with_tools)';

stage.stamp: Makefile $(LTLIBRARIES) $(PROGRAMS) $(HEADERS) $(check_LTLIBRARIES) $(check_PROGRAMS)
	$(AM_V_GEN)rm -rf stage && $(MAKE) $(AM_MAKEFLAGS) install DESTDIR='$(abs_builddir)/stage' \
		>stage.log 2>&1 || { cat stage.log; exit 1; }
	@touch $@

update-abi: stage.stamp
	$(top_srcdir)/test/tools/abi-diff --record 'stage$(includedir)' 'stage$(libdir)' >abi.new
	mv abi.new $(top_srcdir)/test/release/abi/baseline

clean-local:
	rm -rf stage stage.log stage.stamp lab-logs

# Automake takes no .PHONY from a part that is included under a condition, so those go here too.
.PHONY: test-programs lab-preloads check-lab soak-fuzz soak-ucm update-abi update-states

dist_doc_DATA += docs/reliability.md docs/testing.md
# A folder named here must have no C file that is built, or its objects would go in the tarball.
EXTRA_DIST += docs scripts test/tap.sh test/tools test/release/builds \
	test/release/abi/baseline test/release/abi/macros.c test/release/abi/run test/release/abi/stable \
	test/lab/agent test/lab/cases test/lab/dapltest.sh test/lab/hosts.sh test/lab/quick \
	test/lab/choose-adapters test/lab/cluster test/lab/commands.sh test/lab/disguise \
	test/lab/interop test/lab/matrix.sh test/lab/real.sh test/lab/remote-agent test/lab/sshd.sh \
	test/lab/races.sh test/lab/run test/lab/spoil test/lab/steps.sh test/lab/storm.sh \
	test/lab/tools.sh test/lab/watch-siw
