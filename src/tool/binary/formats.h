/* The reader of each object format. Each `is_` function needs only the file's first 64 bytes. */
#ifndef PRF_TOOL_BINARY_FORMATS_H
#define PRF_TOOL_BINARY_FORMATS_H

#include "tool/binary/binary.h"
#include "tool/binary/cursor.h"

bool is_coff(struct prf_span start);
void read_coff(struct binary *binary, struct prf_span bytes);

bool is_macho(struct prf_span start);
bool is_universal(struct prf_span start);
void read_macho(struct binary *binary, struct prf_span bytes);

bool is_wasm(struct prf_span start);
void read_wasm(struct binary *binary, struct prf_span bytes);

bool is_bitcode(struct prf_span start);
void read_bitcode(struct binary *binary, struct prf_span bytes);

/* SECTION_KINDS unless it is one that we need. A zero byte or a '$' ends the name early. */
enum section_kind kind_of_section(struct prf_span name);

/* Notes a section, if it is one that we need. */
void add_section(struct binary *binary, struct prf_span name, struct prf_span contents);

bool is_named(struct prf_span name, const char *wanted);

#endif
