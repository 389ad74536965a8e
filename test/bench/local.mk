check_PROGRAMS += test/bench/close
test_bench_close_LDADD = libdat2.la

bench: all
	$(MAKE) $(AM_MAKEFLAGS) test/bench/close$(EXEEXT)
	$(top_srcdir)/test/lab/run -b . -t $(top_srcdir)/test/bench/close.sh

.PHONY: bench

EXTRA_DIST += test/bench/close.sh
