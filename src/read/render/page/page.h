/* One self-contained HTML page. */
#pragma once

#include "read/formats/writers.h"

profile_writer write_html;
