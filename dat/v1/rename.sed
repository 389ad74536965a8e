# Renames all that the DAT 2.0 headers declare, from DAT_X to DAT2_X and from dat_x to dat2_x,
# so that one source file can see them beside those of 1.2.
/^#include <dat2/d
s/\bDAT_/DAT2_/g
s/\bdat\(s\?\)_/dat\12_/g
s/_async_error_reason/&2/
