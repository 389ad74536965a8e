# The benchmark: the same measures, linked with each contender. See docs/performance.md.
BENCH_CONTENDERS = test/bench/on-dat test/bench/on-sockets
check_LTLIBRARIES += libbench.la
libbench_la_SOURCES = test/bench/bench.h test/bench/contender.h test/bench/links.c \
	test/bench/main.c test/bench/patterns.c test/bench/scale.c test/bench/threads.c \
	test/bench/transfers.c
BENCH_LIBS = libbench.la libmeasure.la $(TOOL_LIBS)

test_bench_on_dat_SOURCES = test/bench/counted.c test/bench/objects.c test/bench/on_dat.c
test_bench_on_dat_LDADD = libbench.la $(MEASURE_LIBS)
test_bench_on_sockets_SOURCES = test/bench/on_sockets.c
test_bench_on_sockets_LDADD = $(BENCH_LIBS)

if HAVE_VERBS
BENCH_CONTENDERS += test/bench/on-verbs
BENCH_SHIM = test/lab/infiniband/as_infiniband.la
test_bench_on_verbs_SOURCES = test/bench/objects.c test/bench/on_verbs.c
test_bench_on_verbs_LDADD = $(BENCH_LIBS) $(RDMA_LIBS)
endif
check_PROGRAMS += $(BENCH_CONTENDERS)

# Only the benchmark needs libucx-dev and libfabric-dev, so only it builds these.
BENCH_PEERS = test/bench/on-fabric test/bench/on-ucx
EXTRA_PROGRAMS = $(BENCH_PEERS)
CLEANFILES += $(BENCH_PEERS)
test_bench_on_fabric_SOURCES = test/bench/on_fabric.c test/bench/peers.c test/bench/peers.h
test_bench_on_fabric_LDADD = $(BENCH_LIBS) -lfabric
test_bench_on_ucx_SOURCES = test/bench/on_ucx.c test/bench/peers.c
test_bench_on_ucx_LDADD = $(BENCH_LIBS) -lucp -lucs

bench-programs: $(lib_LTLIBRARIES) $(BENCH_CONTENDERS) $(BENCH_PEERS) $(BENCH_SHIM)

bench: bench-programs
	$(top_srcdir)/test/bench/run --build . $(BENCH_FLAGS)

dist_doc_DATA += docs/performance.md docs/performance.svg docs/performance-verbs.svg
EXTRA_DIST += test/bench/run test/bench/contenders.py test/bench/plan.py test/bench/report.py \
	test/bench/places.py test/bench/tables.py test/bench/namespaces
