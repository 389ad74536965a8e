"""Each contender's command lines, and how to read its figures."""
import collections
import functools
import re
import subprocess

from plan import LIBFABRIC, MTUS, NO_CRC, NO_SHM, PERFTEST, PINGPONG, RAW, REFERENCE, UCX

UCX_TESTS = {"send-latency": "tag_lat", "write-latency": "ucp_put_lat",
             "send-stream": "tag_bw", "write-stream": "ucp_put_bw", "read-stream": "ucp_get"}
ADAPTERS = {"scm": "ofa-v2-rxe0-1", "ucm": "ofa-v2-rxe0-1u"}
COUNTED_OBJECTS = re.compile(r"/(libdat2|libdaplofa|libdaplo[su]cm|libc)\.so[^/]*$")
DRIVER_OBJECTS = re.compile(r"/(librxe-|libibverbs)[^/]*$")


def iterations(trial):
    """The peers' tools run for a count: this one takes about the trial's time."""
    stream, latency, bytes_a_microsecond = (0.1, 0.3, 10000) if trial.place == "host" else (5, 12, 3000)
    microseconds = (stream if trial.measure.endswith("stream") else latency) + trial.size / bytes_a_microsecond
    return max(10, int(1000 * trial.milliseconds / microseconds))


@functools.cache
def fabric_on_tcp():
    """Before 1.18, "tcp" needs a layer above it for RDM endpoints, and "net" is its successor."""
    providers = subprocess.check_output(["fi_info", "-l"], text=True).split()
    return "net" if "net:" in providers else "tcp"


def environment(trial, contender):
    on_veth = trial.place in MTUS
    if contender in (UCX, PERFTEST):
        return ["UCX_TLS=tcp", "UCX_NET_DEVICES=veth0"] if on_veth else ["UCX_TLS=sm,self"]
    if contender in (LIBFABRIC, PINGPONG):
        return ["FI_TCP_IFACE=veth0", "FI_NET_IFACE=veth0"] * on_veth
    # These two also connect within a namespace, and are about TCP.
    stays_on_tcp = on_veth and trial.measure in ("threads", "all-to-all")
    return (["DAPL_TCP_SHM=0"] * (contender == NO_SHM or stays_on_tcp) +
            ["DAPL_TCP_CRC=0"] * (contender == NO_CRC))


def program_and_adapter(trial, contender, site):
    if contender == LIBFABRIC:
        return "on-fabric", fabric_on_tcp() if trial.place in MTUS else "shm"
    names = {UCX: "on-ucx", RAW: "on-verbs" if site.is_lab else "on-sockets"}
    return names.get(contender, "on-dat"), ADAPTERS.get(trial.handshake, site.adapter)


def own_program(trial, contender, site, port, log):
    name, adapter = program_and_adapter(trial, contender, site)
    words = [f"LD_LIBRARY_PATH={site.libraries(contender)}"]
    if contender == REFERENCE:
        words.append(f"DAT_OVERRIDE={site.reference_conf}")
    if trial.handshake == "ucm" and REFERENCE in trial.contenders:  # which cannot use RoCE
        words.append(f"LD_PRELOAD={site.build}/test/lab/infiniband/.libs/as_infiniband.so")
    if trial.measure == "counted":
        words += ["LD_BIND_NOW=1", "valgrind", "-q", "--tool=callgrind", "--separate-callers=12",
                  "--toggle-collect=counted_*", "--compress-strings=no", "--compress-pos=no",
                  f"--callgrind-out-file={log}.profile"]
    words += [site.program(name), "-P", adapter, "-h", site.server, "-p", port,
              "-b", trial.size, "-n", trial.count, "-t", trial.milliseconds,
              "--processes", trial.processes, "--timeout", 600, *(["-w"] * trial.waits)]
    if contender in (UCX, LIBFABRIC) and trial.processes > 1:  # as an MPI does when cores are few
        words.append("--yield")
    return [*words, "-s", trial.measure], [*words, trial.measure]


def perftest(trial, site, port):
    words = ["ucx_perftest", "-p", port]
    count = iterations(trial)
    window = ["-O", 64] if trial.measure.endswith("stream") else []
    return words, [*words, site.server, "-t", UCX_TESTS[trial.measure], "-s", trial.size,
                   "-n", count, "-w", count // 5, *window, "-f", "-v"]


def pingpong(trial, site, port):
    path = ["-p", "tcp", "-e", "msg", "-d", "veth0"] if trial.place in MTUS else ["-p", "shm", "-e", "rdm"]
    words = ["fi_pingpong", *path, "-S", trial.size, "-I", iterations(trial)]
    return [*words, "-B", port], [*words, "-P", port, site.server]


def commands(trial, contender, site, port, log):
    """The server's words and the client's."""
    tool = {PERFTEST: perftest, PINGPONG: pingpong}.get(contender)
    ends = tool(trial, site, port) if tool else own_program(trial, contender, site, port, log)
    return [["env", *environment(trial, contender), *words] for words in ends]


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
    if contender == PERFTEST:
        latency, rate = (float(lines[-1].split(",")[column]) for column in (3, 7))
        return {"latency": latency, "rate": rate / 1e6, "bandwidth": rate * trial.size / 1e6}
    if contender == PINGPONG:
        bandwidth, latency = map(float, lines[-1].split()[5:7])
        return {"latency": latency, "bandwidth": bandwidth}
    figures = collections.Counter()
    for match in filter(None, (re.fullmatch(r"(\w+) ([-+.\de]+)", line) for line in lines)):
        figures[match[1]] += float(match[2])
    if trial.measure == "counted":
        return count_instructions(log.with_suffix(".profile"), figures)
    return dict(figures)
