"""Does the work of specs/speed on asyncio or uvloop, and prints the nanoseconds that one operation takes.

Usage: peer.py asyncio|uvloop yield|spawn|pingpong|timeout SECONDS
"""

import asyncio
import importlib
import sys
import time


async def yielding(thousands):
    async def worker():
        for _ in range(thousands * 10):
            await asyncio.sleep(0)

    await asyncio.gather(*(worker() for _ in range(100)))


# No eager task factory: with it these bodies would run inside create_task, and nothing would be scheduled.
async def spawn(thousands):
    async def index(i):
        return i

    for _ in range(thousands):
        results = await asyncio.gather(*[asyncio.create_task(index(i)) for i in range(1000)])
        assert sum(results) == 499500


async def pingpong(thousands):
    ping, pong = asyncio.Queue(1), asyncio.Queue(1)

    async def answer():
        while True:
            await pong.put(await ping.get())

    other = asyncio.create_task(answer())
    for i in range(thousands * 1000):
        await ping.put(i)
        assert await pong.get() == i
    other.cancel()


async def timeout(thousands):
    for _ in range(thousands * 10):
        for _ in range(100):
            async with asyncio.timeout(3600):
                pass
        await asyncio.sleep(0)  # Cancelled timers pile up until the loop has a turn.


async def measure(work, seconds):
    async def timed(thousands):
        start = time.perf_counter()
        await work(thousands)
        return time.perf_counter() - start

    await timed(1)  # The interpreter specialises the code on its first runs.
    thousands = max(1, round(seconds / await timed(1)))
    return await timed(thousands) / thousands * 1e6


loop, name, seconds = sys.argv[1:]
works = {"yield": yielding, "spawn": spawn, "pingpong": pingpong, "timeout": timeout}
print(importlib.import_module(loop).run(measure(works[name], float(seconds))))
