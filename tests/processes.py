"""Real subprocesses that start quickly, by forking from a server that has done the slow imports."""

import multiprocessing

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.speed", "tests.support", "pytest"])


def in_subprocess(work, *arguments):
    """Return the exit code, and what ``work`` returned or raised if it got that far."""
    receiver, sender = CONTEXT.Pipe(duplex=False)
    process = CONTEXT.Process(target=_report, args=(sender, work, arguments))
    process.start()
    sender.close()
    try:
        outcome = receiver.recv()
    except EOFError:
        outcome = None
    process.join()
    return process.exitcode, outcome


def _report(sender, work, arguments):
    try:
        sender.send(work(*arguments))
    except BaseException as error:
        sender.send(error)
