"""Calls as fast as it can, for so many seconds. Each function's name says who may call it."""

import sys
import time


def a_a_a(n):
    return n + 1


def a_a(n):
    return a_a_a(n) + 1


def a_b(n):
    yield n
    yield a_b_a(n)


def a_b_a(n):
    return n


def a(n):
    return a_a(n) + sum(a_b(n))


def b_a_a(n):
    return -n


def b_a(n):
    return b_a_a(n)


def b_b(n):
    raise KeyError(n)


def b(n):
    try:
        b_b(n)
    except KeyError:
        return max(map(b_a, (n, n)))


def drive(seconds):
    end, rounds = time.thread_time() + seconds, 0
    while time.thread_time() < end:
        for n in range(1000):
            a(n)
            b(n)
        rounds += 1
    print("rounds", rounds)


drive(float(sys.argv[1]))
