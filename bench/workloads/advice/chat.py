"""`chat.py [FUNCTION TIMES]`: an asyncio client puts many small questions to a server."""

import asyncio
import os
import socket
import sys
import time


def end_of(function: str, seconds: float) -> float:
    """By the clock, since the speed of a shared machine drifts."""
    return time.thread_time() + seconds / (int(sys.argv[2]) if sys.argv[1:2] == [function] else 1)


def encode(seed: int) -> bytes:
    end = end_of("encode", 0.0002)
    while time.thread_time() < end:
        seed = sum(range(seed, 300)) % 101
    return b"%d\n" % seed


def handle(seed: int) -> bytes:
    end = end_of("handle", 0.0005)
    while time.thread_time() < end:
        seed = sum(range(seed, 300)) % 101
    return b"%d\n" % seed


async def talk(end: socket.socket, is_server: bool) -> None:
    reader, writer = await asyncio.open_connection(sock=end)
    for question in range(1200):
        if is_server:
            writer.write(handle(int(await reader.readline())))
        else:
            writer.write(encode(question))
            await reader.readline()


if __name__ == "__main__":
    ends = socket.socketpair()
    is_child = os.fork() == 0
    asyncio.run(talk(ends[is_child], is_child))
