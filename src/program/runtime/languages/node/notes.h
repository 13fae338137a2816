/* Takes the calling thread's JavaScript functions, at any point of V8's work. */
#pragma once

#include "common/wire/node/layout.h"

/* The layout is copied. Any but the first is ignored. */
void node_adopt(const struct v8_layout *layout);
