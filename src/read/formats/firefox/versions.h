/*
 * The versions of the two formats that are read, and all that differs among them. A file is taken
 * by what it holds and not by its number, since tools that write it do not always keep to that.
 * The Gecko format has only gained optional parts.
 */
#pragma once

#include "read/formats/json_value.h"

#define GECKO_OLDEST_VERSION 29 /* before Firefox 128 */
#define GECKO_NEWEST_VERSION 36
#define PROCESSED_OLDEST_VERSION 49 /* samply 0.13 */
#define PROCESSED_NEWEST_VERSION 75

/* Each thread had strings of its own before 56, and tables of frames and stacks before 60. */
#define has_own_strings(thread) (!json_is_absent(json_get(thread, "stringArray")))
#define has_own_tables(thread) (!json_is_absent(json_get(thread, "stackTable")))

/* Before 66 a stack names its parent, where it now says how many rows back that is. */
#define has_stack_offsets(stack_table) json_is_absent(json_get(stack_table, "prefix"))

/*
 * From 71 on, tables have a column of flags in place of nulls. Returns the bit without which a cell
 * of this column means nothing, or 0.
 */
unsigned presence_flag(const char *table, const char *column);
/* With the flags, frameTable.inlineDepth has shrunk to this bit. */
#define FRAME_IS_INLINED 1u

/* Columns that have gone. Each reads as missing where its successor is there. */
#define OLD_FILE_COLUMN "fileName" /* of funcTable: a string, for `source` of 58 */
#define OLD_LIBRARY_COLUMN "lib"   /* of resourceTable, for frameTable's of 70 */
