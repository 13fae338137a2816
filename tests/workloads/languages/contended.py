"""One thread holds the GIL in long calls, and another says how long it waited for it."""

import sys
import threading
import time


def hog():
    print("hog", threading.get_native_id())
    while not done:
        sum(range(2_000_000))


def victim():
    global done
    print("victim", threading.get_native_id())
    start = time.monotonic()
    while time.monotonic() < start + float(sys.argv[1]):
        time.sleep(0.0001)
    print("elapsed", 1000 * (time.monotonic() - start))
    done = True


done = False
threading.Thread(target=hog).start()
victim()
