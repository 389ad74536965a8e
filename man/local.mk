# The pages of the API. A tool's page is listed with the tool.
call_pages = \
	man/dat_cno_create.3 \
	man/dat_cr_accept.3 \
	man/dat_ep_connect.3 \
	man/dat_ep_create.3 \
	man/dat_ep_post_rdma_write.3 \
	man/dat_ep_post_send.3 \
	man/dat_evd_create.3 \
	man/dat_evd_wait.3 \
	man/dat_extension_op.3 \
	man/dat_get_handle_type.3 \
	man/dat_ia_open.3 \
	man/dat_ia_query.3 \
	man/dat_ib_collective_barrier.3 \
	man/dat_ib_post_fetch_and_add.3 \
	man/dat_ib_post_send_ud.3 \
	man/dat_ib_query_counters.3 \
	man/dat_lmr_create.3 \
	man/dat_psp_create.3 \
	man/dat_pz_create.3 \
	man/dat_registry_add_provider.3 \
	man/dat_registry_list_providers.3 \
	man/dat_rmr_create.3 \
	man/dat_srq_create.3 \
	man/dat_strerror.3

dist_man_MANS += $(call_pages) man/dapl-ng.7 man/libdat.7
dist_doc_DATA += docs/moving.md docs/protocols.md

# Prints "PAGE LINK" for each further name in a page's NAME section.
list_man_links = cd '$(top_srcdir)' && $(AWK) ' \
	FNR == 1 { page = FILENAME; sub(/.*\//, "", page) } \
	$$1 == ".Sh" { in_name = $$2 == "NAME" } \
	in_name && $$1 == ".Nm" && $$2 ".3" != page { print page, $$2 ".3" }' $(call_pages)

# Each of compat_tools is also installed under compat-dapl's name for it, and so is its page.
install-exec-hook:
	@for tool in $(compat_tools); do \
		rm -f "$(DESTDIR)$(bindir)/$${tool}1" && \
			$(LN_S) "$$tool" "$(DESTDIR)$(bindir)/$${tool}1" || exit; \
	done

install-data-hook: install-man-links
install-man-links:
	@$(list_man_links) | while read -r page link; do \
		rm -f "$(DESTDIR)$(man3dir)/$$link" && \
			$(LN_S) "$$page" "$(DESTDIR)$(man3dir)/$$link" || exit; \
	done
	@for tool in $(compat_tools); do \
		rm -f "$(DESTDIR)$(man1dir)/$${tool}1.1" && \
			$(LN_S) "$$tool.1" "$(DESTDIR)$(man1dir)/$${tool}1.1" || exit; \
	done

uninstall-hook: uninstall-man-links
uninstall-man-links:
	@$(list_man_links) | while read -r page link; do \
		rm -f "$(DESTDIR)$(man3dir)/$$link" || exit; \
	done
	@for tool in $(compat_tools); do \
		rm -f "$(DESTDIR)$(bindir)/$${tool}1" "$(DESTDIR)$(man1dir)/$${tool}1.1" || exit; \
	done

.PHONY: install-man-links uninstall-man-links

# The test reads the pages as they are installed.
stage.stamp: $(dist_man_MANS)
TESTS += test/release/manual/run
EXTRA_DIST += test/release/manual
