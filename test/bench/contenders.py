"""Each contender's command lines, and how to read its figures."""
import collections
import re

from plan import LIBFABRIC, OURS, RAW, REFERENCE, UCX

UCX_TESTS = {"send-latency": "tag_lat", "write-latency": "ucp_put_lat",
             "send-stream": "tag_bw", "write-stream": "ucp_put_bw"}
ADAPTERS = {"scm": "ofa-v2-rxe0-1", "ucm": "ofa-v2-rxe0-1u"}
COUNTED_OBJECTS = re.compile(r"/(libdat2|libdaplofa|libdaplo[su]cm|libc)\.so[^/]*$")
DRIVER_OBJECTS = re.compile(r"/(librxe-|libibverbs)[^/]*$")


def iterations(trial):
    """The peers' tools run for a count: this one takes about the trial's time."""
    microseconds = (3 if trial.measure.endswith("stream") else 12) + trial.size / 2000
    return max(10, int(1000 * trial.milliseconds / microseconds))


def own_program(trial, contender, site, port, log):
    name = "on-dat" if contender != RAW else "on-sockets" if trial.place == "tcp" else "on-verbs"
    words = ["env", f"LD_LIBRARY_PATH={site.libraries(contender)}"]
    if contender == REFERENCE:
        words.append(f"DAT_OVERRIDE={site.reference_conf}")
    if trial.handshake == "ucm" and REFERENCE in trial.contenders:  # which cannot use RoCE
        words.append(f"LD_PRELOAD={site.build}/test/lab/infiniband/.libs/as_infiniband.so")
    if trial.measure == "counted":
        words += ["LD_BIND_NOW=1", "valgrind", "-q", "--tool=callgrind", "--separate-callers=12",
                  "--toggle-collect=counted_*", "--compress-strings=no", "--compress-pos=no",
                  f"--callgrind-out-file={log}.profile"]
    words += [site.program(name), "-P", ADAPTERS.get(trial.handshake, site.adapter),
              "-h", site.server, "-p", port,
              "-b", trial.size, "-n", trial.count, "-t", trial.milliseconds,
              "--processes", trial.processes, "--timeout", 600, *(["-w"] * trial.waits)]
    return [*words, "-s", trial.measure], [*words, trial.measure]


def ucx(trial, site, port):
    words = ["env", "UCX_TLS=tcp", "UCX_NET_DEVICES=lo", "ucx_perftest", "-p", port]
    count = iterations(trial)
    window = ["-O", 64] if trial.measure.endswith("stream") else []
    return words, [*words, site.server, "-t", UCX_TESTS[trial.measure], "-s", trial.size,
                   "-n", count, "-w", count // 5, *window, "-f", "-v"]


def libfabric(trial, site, port):
    words = ["fi_pingpong", "-p", "tcp", "-e", "msg", "-d", "lo", "-S", trial.size,
             "-I", iterations(trial)]
    return [*words, "-B", port], [*words, "-P", port, site.server]


def commands(trial, contender, site, port, log):
    """The server's words and the client's."""
    if contender == UCX:
        return ucx(trial, site, port)
    if contender == LIBFABRIC:
        return libfabric(trial, site, port)
    return own_program(trial, contender, site, port, log)


def own_costs(profile):
    """Yields each function's file, its chain of callers up to a counted one, and its own cost."""
    binary, chain, is_inclusive = "", None, False
    for line in profile.read_text().splitlines():
        if line.startswith("ob="):
            binary = line
        elif line.startswith("fn="):
            chain = re.match(r"fn=(.*'counted_[a-z_]+)", line)
        elif line[:1].isdigit() and chain and not is_inclusive:
            yield binary, "'" + chain[1], int(line.split()[1])
        is_inclusive = line.startswith("calls=")


def count_instructions(profile, calls):
    """What ran in libdat2, the provider and libc, but for what the driver asked of libc."""
    costs, totals = list(own_costs(profile)), collections.Counter()
    in_driver = tuple({chain for binary, chain, _ in costs if DRIVER_OBJECTS.search(binary)})
    for binary, chain, cost in costs:
        if COUNTED_OBJECTS.search(binary) and not chain.endswith(in_driver):
            totals[chain.rpartition("'counted_")[2]] += cost
    return {name: totals[name] / count for name, count in calls.items() if totals[name]}


def read_figures(trial, contender, log):
    """Empty if the run failed. The figures of a crowd's processes are added up."""
    if not log.with_suffix(".passed").exists():
        return {}
    lines = log.with_suffix(".out").read_text().splitlines()
    if contender == UCX:
        latency, rate = (float(lines[-1].split(",")[column]) for column in (3, 7))
        return {"latency": latency, "rate": rate / 1e6, "bandwidth": rate * trial.size / 1e6}
    if contender == LIBFABRIC:
        bandwidth, latency = map(float, lines[-1].split()[5:7])
        return {"latency": latency, "bandwidth": bandwidth}
    assert contender in (OURS, RAW, REFERENCE)
    figures = collections.Counter()
    for match in filter(None, (re.fullmatch(r"(\w+) ([-+.\de]+)", line) for line in lines)):
        figures[match[1]] += float(match[2])
    if trial.measure == "counted":
        return count_instructions(log.with_suffix(".profile"), figures)
    return dict(figures)
