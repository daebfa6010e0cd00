#include "tool/coverage/path_map.h"

#include <stdlib.h>
#include <string.h>

#define SLASHES "/\\"

void add_path_rule(struct path_map *map, const char *old, const char *new)
{
    *APPEND(map->rules, map->rule_count) =
        (struct path_rule){text("%s", old), text("%s", new), false};
}

static bool is_slash(char letter)
{
    return letter && strchr(SLASHES, letter);
}

/* Passes over slashes and "." */
static const char *next_part(const char *path)
{
    while (is_slash(*path) || (*path == '.' && (!path[1] || is_slash(path[1]))))
        path++;
    return path;
}

/* What follows `old` in `path`, or NULL. */
static const char *rest_after(const char *old, const char *path)
{
    if (is_slash(*old) != is_slash(*path))
        return NULL;
    for (old = next_part(old), path = next_part(path); *old;) {
        const size_t length = strcspn(old, SLASHES), own = strcspn(path, SLASHES);
        const bool is_any = length == 1 && *old == '*' && own;
        if (!is_any && (length != own || strncmp(old, path, length) != 0))
            return NULL;
        old = next_part(old + length);
        path = next_part(path + own);
    }
    return path;
}

char *mapped_path(const struct path_map *map, const char *path)
{
    struct path_rule *best = NULL;
    const char *shortest = path;
    for (size_t i = 0; i < map->rule_count; i++) {
        const char *const rest = rest_after(map->rules[i].old, path);
        if (rest && rest >= shortest) {
            best = &map->rules[i];
            shortest = rest;
        }
    }
    if (!best)
        return NULL;
    best->used = true;
    return text("%s%s%s", best->new, *shortest ? "/" : "", shortest);
}

void name_unused_rules(const struct path_map *map)
{
    for (size_t i = 0; i < map->rule_count; i++)
        if (!map->rules[i].used)
            say("--map %s=%s has no effect: no source was compiled beneath %s", map->rules[i].old,
                map->rules[i].new, map->rules[i].old);
}

void free_path_map(struct path_map *map)
{
    for (size_t i = 0; i < map->rule_count; i++) {
        free(map->rules[i].old);
        free(map->rules[i].new);
    }
    free(map->rules);
    *map = (struct path_map){0};
}
