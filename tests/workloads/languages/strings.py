"""Nearly all of make_names' time is inside the interpreter. One thread has nothing to do."""

import queue
import threading
import time


def make_names():
    while time.thread_time() < 0.3:
        list(map(str, range(20000)))


def rest():
    threading.Event().wait(1)


threading.Thread(target=queue.Queue().get, daemon=True).start()
make_names()
rest()
