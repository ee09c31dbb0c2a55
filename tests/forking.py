"""Processes that start in milliseconds, as forks of a server that has imported all of dyetrace.

A new interpreter spends seconds on imports. Tests of how processes start and end use one all the same.
"""

import multiprocessing
import os
import sys
from contextlib import contextmanager
from multiprocessing import forkserver
from unittest.mock import patch

from dyetrace import cli

forking = multiprocessing.get_context("forkserver")
forking.set_forkserver_preload(["tests.preloaded"])


class Command(forking.Process):
    """The `dyetrace` command, with the methods of `subprocess.Popen`. Its output is appended to files."""

    def __init__(self, *arguments, env, stdout=None, stderr=None):
        super().__init__()
        self.arguments, self.env, self.outputs = list(map(str, arguments)), env, {1: stdout, 2: stderr}

    def run(self):
        for descriptor, file in self.outputs.items():
            if file:
                os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
        with (
            patch.dict(os.environ, self.env, clear=True),
            patch.object(sys, "argv", ["dyetrace", *self.arguments]),
            # A service's workers come from the same fork server, so they are not its children.
            patch.object(multiprocessing, "get_context", lambda _: forking),
            patch.object(forkserver.ForkServer, "ensure_running"),
        ):
            cli.main()

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        return self.exitcode


@contextmanager
def forked(*arguments, **options):
    (command := Command(*arguments, **options)).start()
    try:
        yield command
    finally:
        command.terminate()
        command.wait()
