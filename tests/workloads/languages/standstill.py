"""Two threads that hang on each other's lock, and two that have nothing to do."""

import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

left, right, ready = threading.Lock(), threading.Lock(), threading.Barrier(2)


def credit():
    with left:
        ready.wait()
        right.acquire()


def debit():
    with right:
        ready.wait()
        left.acquire()


def consume():
    queue.Queue().get()


pool = ThreadPoolExecutor(1)
pool.submit(int)
for body in credit, debit, consume:
    threading.Thread(target=body, daemon=True).start()
time.sleep(1)
