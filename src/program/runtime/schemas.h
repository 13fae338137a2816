/* The kinds of markers that the program has declared. */
#pragma once

#include "program/runtime/safe/link.h"
#include "setae.h"

setae_schema *schema_create(const char *name);
int schema_add(setae_schema *schema, const char *key, const char *label, enum setae_format format,
               enum setae_graph graph);

unsigned schema_field_count(const setae_schema *schema);

/* Its number on the wire, after telling this link's recorder of it if need be. 0 on failure. */
uint32_t schema_declare(const setae_schema *schema, const struct link *link);
