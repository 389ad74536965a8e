# The registry's 1.2 names are part of libdat2.
libregistry_la_SOURCES += dat/v1/names.c dat/v1/names.h

# It loads libdat2 itself (see lower.c), and like that is never unloaded.
lib_LTLIBRARIES += libdat.la
libdat_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_builddir)
libdat_la_LDFLAGS = -version-info 1:2:0 -no-undefined -Wl,-z,nodelete \
	-Wl,--version-script=$(top_srcdir)/dat/v1/libdat.map
libdat_la_LIBADD = libutil.la -ldl
EXTRA_libdat_la_DEPENDENCIES = dat/v1/libdat.map libdat2.la
libdat_la_SOURCES = \
	dat/v1/abi.c \
	dat/v1/adapter.c \
	dat/v1/convert.h \
	dat/v1/endpoint.c \
	dat/v1/event.c \
	dat/v1/forward.c \
	dat/v1/hook.h \
	dat/v1/lower.c \
	dat/v1/lower.h \
	dat/v1/memory.c \
	dat/v1/post.c \
	dat/v1/regions.c \
	dat/v1/regions.h \
	dat/v1/status.c \
	dat/v1/status.h

# In the order in which they include one another.
RENAMED_HEADERS_IN = $(srcdir)/dat/include/dat2/dat_platform_specific.h \
	$(srcdir)/dat/include/dat2/udat_config.h $(srcdir)/dat/include/dat2/dat_error.h \
	$(srcdir)/dat/include/dat2/dat.h $(srcdir)/dat/include/dat2/udat.h \
	$(srcdir)/dat/include/dat2/dat_redirection.h $(srcdir)/dat/include/dat2/udat_redirection.h

$(libdat_la_OBJECTS): dat/v1/dat2_renamed.h
dat/v1/dat2_renamed.h: $(srcdir)/dat/v1/rename.sed $(RENAMED_HEADERS_IN)
	$(AM_V_GEN)$(MKDIR_P) dat/v1 && \
		$(SED) -f $(srcdir)/dat/v1/rename.sed $(RENAMED_HEADERS_IN) >$@.new && mv $@.new $@

CLEANFILES += dat/v1/dat2_renamed.h
EXTRA_DIST += dat/v1/libdat.map dat/v1/rename.sed
