/* The marker schemas of a recording. Processes that declare the same one share it. */
#pragma once

#include "common/events/marker.h"
#include "record/rings/member.h"

/* Further ones are ignored, and their markers lose their fields. */
#define MAX_SCHEMAS 4096

GHashTable *schemas_create(void);

/* Takes in a RECORD_SCHEMA. False if it makes no sense. */
bool schemas_declare(GHashTable *schemas, struct member *member,
                     const struct record_header *record);

/* NULL if the member has not declared one by this number. */
const struct marker_schema *schemas_find(const struct member *member, uint32_t number);
