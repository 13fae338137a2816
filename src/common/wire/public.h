/* The public header's types and limits, for the recorder, which does not link the library. */
#pragma once

#define SETAE_INSIDE_
#include "setae.h"
