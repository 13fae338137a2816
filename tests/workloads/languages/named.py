"""Threads with names of all kinds. It prints each one's id and name."""

import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor


class Slotted(threading.Thread):
    __slots__ = ("extra",)


def stay(rename=None, kernel_name=None):
    thread = threading.current_thread()
    thread.name = rename or thread.name
    if kernel_name:
        ctypes.CDLL(None).prctl(15, kernel_name.encode())
    names[threading.get_native_id()] = kernel_name or thread.name
    for _ in range(40):
        time.sleep(0.02)


names = {}
threads = [threading.Thread(target=stay), threading.Thread(target=stay, args=["renamed"]),
           threading.Thread(target=stay, args=[None, "by prctl"]),
           threading.Thread(target=stay, name="a name that is long, à ☃"),
           threading.Thread(target=stay, name="with a dictionary"),
           Slotted(target=stay, name="with slots")]
vars(threads[4]).update({f"attribute{i}": i for i in range(50)})
with ThreadPoolExecutor(thread_name_prefix="pool") as pool:
    pool.submit(stay)
    for thread in threads:
        thread.start()
for thread in threads:
    thread.join()
for tid, name in names.items():
    print(tid, name)
