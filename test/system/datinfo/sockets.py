"""Both ends of the socket that datinfo --pid uses, behaving as datinfo and the library do not.

Usage: sockets.py dump PID            prints what the process sends
       sockets.py stall PID COUNT     connects so often; on SIGUSR1, prints the last one's answer
       sockets.py greedy PID COUNT    asks again and again, on so many threads
       sockets.py squat PID           listens on names like that process's, and claims a failure
       sockets.py serve TEXT          passes for a DAT process that answers with this
"""
import os
import re
import signal
import socket
import sys
import threading

PREFIX = "dapl-ng/inspect/"


def name_of(pid):
    with open("/proc/net/unix", encoding="ascii") as table:
        return re.search(f"@({PREFIX}{pid}/.*)", table.read()).group(1)


def connect(name):
    asker = socket.socket(socket.AF_UNIX)
    asker.connect("\0" + name)
    return asker


def read_all(asker):
    with asker, asker.makefile(encoding="ascii") as answer:
        return answer.read()


def dump(pid):
    print(read_all(connect(name_of(pid))), end="")


def stall(pid, count):
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    askers = [connect(name_of(pid)) for _ in range(int(count))]
    askers[-1].recv(1, socket.MSG_PEEK)
    print("ready", flush=True)
    signal.sigwait([signal.SIGUSR1])
    print(read_all(askers[-1]), end="")


def greedy(pid, count):
    def ask(name):
        while True:
            read_all(connect(name))

    for _ in range(int(count)):
        threading.Thread(target=ask, args=(name_of(pid),)).start()
    print("ready", flush=True)


def answer_all(listener, name, text):
    listener.bind("\0" + name)
    listener.listen()
    print("ready", os.getpid(), flush=True)
    while True:
        with listener.accept()[0] as asker:
            print("asked", flush=True)
            try:
                asker.sendall(text.replace("'", '"').encode())
            except BrokenPipeError:
                pass


def squat(pid):
    answer_all(socket.socket(socket.AF_UNIX), name_of(pid)[:-16] + "0" * 16,
               "{'record':'adapter','version':1,'has_failed':true}\n{'record':'end'}\n")


def serve(text):
    listener = socket.socket(socket.AF_UNIX)
    answer_all(listener, f"{PREFIX}{os.getpid()}/{listener.fileno()}/0", text.replace("|", "\n"))


{f.__name__: f for f in (dump, stall, greedy, squat, serve)}[sys.argv[1]](*sys.argv[2:])
