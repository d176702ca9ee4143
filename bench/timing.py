"""Timing shared by the races."""

import multiprocessing
import os
import resource
import signal
import statistics
import time
import warnings


def best_of(call, seconds=0.5, least=3):
    """Return the shortest time of `call`, over that many runs and seconds, and its result."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < least or time.perf_counter() < end:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def best_in_turns(calls, seconds=2.0, least=3):
    """Return the shortest time of each call. They take turns, so that a busy spell hits all."""
    turns, end = [], time.perf_counter() + seconds
    while len(turns) < least or time.perf_counter() < end:
        turns.append([best_of(call, 0, 1)[0] for call in calls])
    return [min(times) for times in zip(*turns, strict=True)]


def median_of(call, seconds=0.3):
    """Return the median time of `call`: for calls whose input changes, where the best is luck."""
    times, end = [], time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def within(seconds, call, *arguments):
    """Return the call's result, or end the process, in native code too, if it takes longer."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return call(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def capped(call, seconds, gigabytes=12):
    """Run `call` in a quiet child process. Return its result, or a word on why there is none."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child():
        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes << 30, gigabytes << 30))
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        warnings.simplefilter("ignore")
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            sender.send(call())
        except Exception as error:
            sender.send(f"fails: {type(error).__name__}")

    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else f"over {seconds:.0f} s"
    except EOFError:
        process.join()
        return "too slow" if process.exitcode == -signal.SIGALRM else "crashes"
    finally:
        process.kill()
        process.join()
