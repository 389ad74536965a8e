# shellcheck shell=bash disable=SC2034
# The tools' command lines, for the cases of our own tools and for those of scripts/interop.
# Emulated hosts are slow, so each moves less data than it would by default. Unless a comment says
# otherwise, they pass when both ends are the reference's.

main_commands=(
	'dtest -b 4096 -B 100'
	'dtest -D -b 4096 -B 100'
	'dtestcm -c 20 -b 10 -w'
	'dtestsrq -S 0 -c 4 -B 8 -t 5 -b 1024'
	'dtestx'
)
dtest_modes=(
	'dtest -b 65536 -B 100'
	'dtest -p -b 4096 -B 100'
	'dtest -c -b 4096 -B 100'
	'dtest -w -b 4096 -B 100'
	'dtest -W -a -b 64 -B 10'
)
further_commands=(
	'dtest -b 4096 -B 100 -t'
	'dtest -b 4096 -B 100 -u'
	'dtest -b 4096 -B 100 -w -u'
	'dtest -b 4096 -B 10'
	'dtest -b 4096 -B 1'
	'dtest -W -B 100'
	'dtest -W -i 16 -b 64 -B 10'
	'dtestcm -c 20 -b 10'
	'dtestcm -c 20 -b 5 -m -w'
	'dtestx -p'
)
# Those of the last two lists that scm and ucm run too.
handshake_commands=(
	'dtest -w -b 4096 -B 100'
	'dtestcm -c 20 -b 5 -m -w'
)
# The reference's library needs InfiniBand for these.
datagram_commands=(
	'dtestx -U 4'
	'dtestx -U 4 -m'
	'dtestcm -u -c 20 -b 10 -w'
	'dtestsrq -u -c 4 -B 8 -t 5 -b 1024'
	'dtestsrq -u -S 0 -c 4 -B 8 -t 5 -b 1024'
)
# The reference's tool hangs at the end of this on the reference's library.
shared_queue='dtestsrq -c 4 -B 8 -t 5 -b 1024'

# What follows a dapltest client's -T.
dapltest_commands=(
	'T -i 20 -V client SR 4096 2 server RW 4096 2 client RR 1024 1 server SR 256'
	'P -i 100 -p 8 -m b RW 4096 1'
	'T -i 50 client SR 256 server SR 256'
	'T -i 50 -P client SR 256 server SR 256'
	'T -i 50 -r client SR 256 server SR 256'
	'T -i 20 -t 2 -w 4 -V client SR 1024 client RW 4096 server RR 4096 server SR 1024'
	'T -i 50 client SR 1024 3 -f server SR 256 3 -f'
	'P -i 100 -p 4 -m p RR 4096 2'
	'P -i 100 RW'
)
# The reference's dapltest fails these.
dapltest_mended=(
	'T -i 5 -V client SR 100 2 client RW 100 2 server SR 100'
	'T -i 50 -Q client SR 256 server SR 256'
)
