/* From paths as they were in a container, in a sandbox or on another machine, to those here. */
#ifndef PRF_TOOL_COVERAGE_PATH_MAP_H
#define PRF_TOOL_COVERAGE_PATH_MAP_H

#include "tool/common/support.h"

struct path_map {
    struct path_rule {
        char *old, *new;
        bool used;
    } *rules;
    size_t rule_count;
};

/* A part of `old` that is "*" stands for any. `new` is a whole path. */
void add_path_rule(struct path_map *map, const char *old, const char *new);

/* A new string, by the rule that takes most of the path; or NULL if none fits. */
char *mapped_path(const struct path_map *map, const char *path);

void name_unused_rules(const struct path_map *map);
void free_path_map(struct path_map *map);

#endif
