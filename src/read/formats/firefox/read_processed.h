#pragma once

#include "read/formats/firefox/reader.h"

void read_processed(struct firefox_reader *reader, struct json root);
