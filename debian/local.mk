EXTRA_DIST += \
	debian/changelog \
	debian/control \
	debian/copyright \
	debian/dapl-ng-utils.install \
	debian/libdapl-ng-dev.examples \
	debian/libdapl-ng-dev.install \
	debian/libdapl-ng.install \
	debian/libdapl-ng.postrm \
	debian/libdapl-ng.preinst \
	debian/not-installed \
	debian/rules \
	debian/source/format
