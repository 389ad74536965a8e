# The measures, on the interface of stack.h; and the stack on DAT. A tool adds $(MEASURE_LIBS).
noinst_LTLIBRARIES += libmeasure.la libmeasure_dat.la
libmeasure_la_SOURCES = \
	tools/measure/await.c tools/measure/await.h \
	tools/measure/batch.c tools/measure/batch.h \
	tools/measure/end.h \
	tools/measure/histogram.c tools/measure/histogram.h \
	tools/measure/latency.c \
	tools/measure/measure.h \
	tools/measure/memory.c tools/measure/memory.h \
	tools/measure/stack.h \
	tools/measure/stream.c \
	tools/measure/talk.c tools/measure/talk.h \
	tools/measure/trial.c
libmeasure_dat_la_SOURCES = tools/measure/on_dat.c tools/measure/on_dat.h

MEASURE_LIBS = libmeasure_dat.la libmeasure.la $(TOOL_LIBS)
