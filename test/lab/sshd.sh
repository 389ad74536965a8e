# shellcheck shell=bash disable=SC2154
# For cases that log in to their hosts. The users, keys and settings are all in the case's folder.

# make_sshd_files [SETTING...]: sets $sshd, and leaves these:
#   sshd_config   with those settings, and a banner
#   add-users     a script for sshd's mount namespace, which must have a /run of its own. The users
#                 are root and tester, and their login scripts print half a line.
#   path/ssh      a client that has their key
make_sshd_files() {
	local helper
	((EUID == 0)) || unavailable 'sshd needs root'
	command -v ssh >/dev/null || unavailable 'ssh is not installed'
	sshd=$("$source_tree/test/tools/unpack-sshd") || unavailable 'there is no sshd'
	ssh-keygen -q -t ed25519 -N '' -f host_key
	ssh-keygen -q -t ed25519 -N '' -f user_key
	echo "* $(<host_key.pub)" >known_hosts
	echo 'Authorised users only' >banner
	printf '%s\n' "HostKey $work/host_key" 'AuthorizedKeysFile /run/home/keys' "Banner $work/banner" \
		'StrictModes no' 'PermitRootLogin yes' "$@" >sshd_config
	# Later versions of sshd come in several programs.
	for helper in session auth; do
		[ ! -x "${sshd%/sbin/*}/lib/openssh/sshd-$helper" ] ||
			echo "Sshd${helper}Path ${sshd%/sbin/*}/lib/openssh/sshd-$helper" >>sshd_config
	done
	cat >add-users <<-'END'
		set -e
		umask 022
		mkdir /run/sshd /run/home
		cat user_key.pub >/run/home/keys
		echo 'printf "Loading modules..."' >/run/home/.bashrc
		printf '%s\n' 'root:*:0:0::/run/home:/bin/bash' 'tester:*:61000:61000::/run/home:/bin/bash' \
			'sshd:*:100:65534::/run/sshd:/bin/false' >/run/passwd
		printf '%s:*:::::::\n' root tester >/run/shadow
		mount --bind /run/passwd /etc/passwd
		[ ! -e /etc/shadow ] || mount --bind /run/shadow /etc/shadow
	END
	printf '%s\n' "IdentityFile $work/user_key" 'IdentityAgent none' \
		"UserKnownHostsFile $work/known_hosts" >ssh_config
	mkdir path
	printf '#!/bin/sh\nexec %s -F "%s" "$@"\n' "$(command -v ssh)" "$work/ssh_config" >path/ssh
	chmod +x path/ssh
}
