"""Tests that are coroutines."""

import asyncio
import functools
import gc

import logitd
from harness import PATIENCE_SECONDS


def in_a_loop(test):
    """It also fails on what asyncio would only log, such as an exception that nobody read."""

    async def watched(**fixtures):
        logged = []
        asyncio.get_running_loop().set_exception_handler(lambda _, fault: logged.append(fault))
        await asyncio.wait_for(test(**fixtures), PATIENCE_SECONDS)
        gc.collect()
        assert logged == []

    return functools.wraps(test)(lambda **fixtures: asyncio.run(watched(**fixtures)))


def connect(address, **options):
    patient = {"timeout": PATIENCE_SECONDS, "patience": PATIENCE_SECONDS}
    return logitd.AsyncClient(address, **patient | options)
