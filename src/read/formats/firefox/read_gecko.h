#pragma once

#include "read/formats/firefox/reader.h"

void read_gecko(struct firefox_reader *reader, struct json root);
