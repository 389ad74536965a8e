"""Where trials run: each place gets one shell script for each host, and so one boot."""
import os
import pathlib
import shlex
import shutil
import subprocess
import sys

import contenders
from plan import MTUS, REFERENCE

HERE = pathlib.Path(__file__).resolve().parent
TOOLS = HERE.parent / "tools"
STEP_SECONDS, LOCAL_STEP_SECONDS = 600, 60
FIRST_PORT, PORTS = 10000, 20000


class Site:
    """What a contender needs to know of a place."""

    def __init__(self, place, build, folder):
        self.build, self.folder, self.is_lab = build, folder, place in ("verbs", "lone")
        self.adapter = "ofa-v2-ib0" if self.is_lab else "tcp-veth0" if place in MTUS else "tcp-lo"
        self.server = "127.0.0.1" if place == "host" else "192.0.2.1"
        self.reference_conf = folder / "dat.conf"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if self.is_lab:
            self.reference = subprocess.check_output([TOOLS / "reference-dapl"], text=True).strip()
            entries = [(self.adapter, "ofa", "ib0 0"),
                       *((name, f"o{kind}", "rxe0 1") for kind, name in contenders.ADAPTERS.items())]
            self.reference_conf.write_text("".join(
                f'{name} u2.0 nonthreadsafe default libdapl{stem}.so.2 dapl.2.0 "{device}" ""\n'
                for name, stem, device in entries))

    def libraries(self, contender):
        return f"{self.reference}/lib" if contender == REFERENCE else self.build / ".libs"

    def program(self, name):
        """Goes past libtool's wrapper script, which would force our libraries on it."""
        linked = self.build / "test/bench/.libs" / name
        return linked if linked.exists() else self.build / "test/bench" / name


def steps_of(trials, rounds):
    """Contenders take turns, and each round begins with another of them."""
    for number in range(rounds or max(trial.rounds for trial in trials)):
        for trial in trials:
            if number < (rounds or trial.rounds):
                first = number % len(trial.contenders)
                for contender in trial.contenders[first:] + trial.contenders[:first]:
                    yield trial, contender


def shell_line(words, trial, site, is_server):
    if site.is_lab:
        return shlex.join(map(str, ["timeout", "-k", 5, STEP_SECONDS, *words]))
    cpus = sorted(os.sched_getaffinity(0))
    pin = ["taskset", "-c", cpus[0 if is_server else -1]] if trial.pinned else []
    if trial.measure == "all-to-all":
        pin = ["taskset", "-c", f"{cpus[0]},{cpus[-1]}"]
    space = "client" if trial.place in MTUS and not is_server else "server"
    return shlex.join(map(str, ["ip", "netns", "exec", space, "timeout", "-k", 5, LOCAL_STEP_SECONDS,
                                *pin, *words]))


def write_scripts(site, steps):
    """Returns the scripts of the servers' host and the clients'. Both run in the folder of logs."""
    servers, clients, port = [], [], 0
    for number, (trial, contender) in enumerate(steps):
        first_port = FIRST_PORT + port % PORTS
        port += 3 * trial.processes
        server, client = contenders.commands(trial, contender, site, first_port, number)
        serve = f"{shell_line(server, trial, site, True)} >{number}.server 2>&1"
        if trial.has_server and site.is_lab:
            servers.append(serve)
        elif trial.has_server:
            clients.append(f"{serve} &")
        if trial.has_server and not site.is_lab:  # the peers' tools do not try again, and ours pause
            clients.append(f"while kill -0 $! && ! ss -N server -Hltn sport = :{first_port} |"
                           " grep -q .; do sleep 0.01; done")
        clients.append(f"{shell_line(client, trial, site, False)} >{number}.out 2>{number}.err"
                       f" && : >{number}.passed; wait")
    # Even with no server, raw verbs find their device by the address of the servers' host.
    servers.append(f"timeout {STEP_SECONDS} sh -c 'until [ -e finished ]; do sleep 1; done'")
    clients.append(": >finished")
    for name, lines in (("servers", servers), ("clients", clients)):
        (site.folder / name).write_text("\n".join([*lines, "true\n"]))


def run_place(place, site):
    if not site.is_lab:
        subprocess.run([HERE / "namespaces", str(MTUS.get(place, 1500)), "clients"], cwd=site.folder,
                       check=False)
        return
    hosts = ["servers", "clients"] if place == "verbs" else ["clients"]
    subprocess.run([TOOLS / "rdma-lab", "-t", "7200", "-o", site.folder,
                    *(f"cd $OUT && . ./{host}" for host in hosts)], stdout=sys.stderr, check=False)


def run(trials, rounds, build, folder):
    """Returns {trial: {contender: [the figures of each round]}}; a failed round has none."""
    figures = {}
    for place in dict.fromkeys(trial.place for trial in trials):
        site = Site(place, build, folder / place)
        steps = list(steps_of([trial for trial in trials if trial.place == place], rounds))
        print(f"# {place}: {len(steps)} runs, logs in {site.folder}", file=sys.stderr)
        write_scripts(site, steps)
        run_place(place, site)
        for number, (trial, contender) in enumerate(steps):
            found = contenders.read_figures(trial, contender, site.folder / str(number))
            if not found:
                print(f"# {trial.key} failed on {contender}: see {number}.err", file=sys.stderr)
            figures.setdefault(trial.key, {}).setdefault(contender, []).append(found)
    return figures
