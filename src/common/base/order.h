/* Comparing and searching. */
#pragma once

#include <stddef.h>

/* -1, 0 or 1, as qsort() wants it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Defines a function for qsort(), in which `order` compares *a with *b. */
#define DEFINE_ORDER(name, type, order)                  \
    static int name(const void *left, const void *right) \
    {                                                    \
        const __typeof__(type) *a = left, *b = right;    \
        return order;                                    \
    }

/* By bisection: how many `i` from 0 on meet `condition`, which none meets after one that fails. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `i` is a name being declared */
#define COUNT_WHILE(i, count, condition)              \
    ({                                                \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t i = (low_ + high_) / 2;            \
            if (condition)                            \
                low_ = i + 1;                         \
            else                                      \
                high_ = i;                            \
        }                                             \
        low_;                                         \
    })
/* NOLINTEND(bugprone-macro-parentheses) */
