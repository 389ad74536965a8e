# shellcheck shell=bash
# What the sanitizers have to say about a run.

# findings FOLDER STDERR_FILE
# Any process that has a report writes a file in the folder, so its exit status does not matter.
# A forked child's remark that it lacks its parent's threads is no report.
# UBSan writes to stderr when it is linked beside ASan.
findings() {
	find "$1" -type f -exec cat {} + | sed '/Running thread [0-9]* was not suspended/d'
	grep -A20 'runtime error: ' "$2" || true
}
