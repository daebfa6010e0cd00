/* Patches: any text is read or refused, and a series of edits adds up to what the lines did. */
#include "fuzz.h"

#include "tool/changes/patch.h"

size_t make_seed(struct prf_span space, uint64_t *seed)
{
    static const char *const words[] = {
        "diff --git a/x b/x\nindex 1234567..89abcde\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n",
        "diff --git a/x \"b/\\303\\t\"\nrename from x\nrename to \"\\303\\t\"\n",
        "diff --git a/x y b/x y\ndeleted file mode 100644\nindex 89abcde..0000000\n",
        "--- old/x\t2020\r\n+++ new/x\t2021\r\n@@ -2,3 +2,2 @@\r\n a\r\n-b\r\n\r\n",
        "--- /dev/null\n+++ b/x\n@@ -0,0 +1,2 @@\n+a\n+b\n\\ No newline at end of file\n",
        "--- x\n+++ x\n@@ -7,0 +8 @@\n+a\n@@ -9,2 +9,0 @@\n-a\n-b\n",
        "\033[1m--- x\033[m\n",
        "Only in new: x.c\nBinary files a/x.c and b/x.c differ\n",
        "-- \n"};
    return make_text_seed(space, seed, 0, words, PRF_LENGTH(words));
}

static void check_patch(const uint8_t *data, size_t size)
{
    const struct prf_span text = copy_of((struct prf_span){(uint8_t *)data, size});
    struct patch patch = parse_patch(text);
    free(text.data);
    for (size_t i = 0; !patch.fault && i < patch.diff_count; i++)
        for (size_t j = 1; j < patch.diffs[i].edit_count; j++)
            for (enum side side = OLD; side < SIDES; side++) {
                const struct line_range before = patch.diffs[i].edits[j - 1].lines[side];
                REQUIRE(before.first + before.count <= patch.diffs[i].edits[j].lines[side].first);
            }
    if (!patch.fault) {
        struct changes changes = apply_names(&patch, "/nowhere");
        for (size_t i = 0; i < changes.file_count; i++)
            REQUIRE(changes.files[i].path[OLD] || changes.files[i].path[NEW]);
        free_changes(&changes);
    }
    free_patch(&patch);
}

enum { FIRST_LINES = 12, STEPS = 4, MOST = FIRST_LINES << STEPS };

/* For each line, its number in the first version, or zero. */
struct version {
    uint32_t origins[MOST], count;
};

/* Each line is kept, dropped, replaced, or gets a new one before it. */
static void change(struct version *version, struct changed_file *file, uint64_t *seed)
{
    struct version next = {0};
    struct edit edits[MOST];
    size_t count = 0;
    for (uint32_t i = 0; i < version->count; i++) {
        const bool drops = !random_below(seed, 4), adds = !random_below(seed, 4);
        if (drops || adds)
            edits[count++] = (struct edit){.lines = {{i + 1, drops}, {next.count + 1, adds}}};
        next.count += adds;
        if (!drops)
            next.origins[next.count++] = version->origins[i];
    }
    add_later_edits(file, edits, count);
    *version = next;
}

static void check_series(uint64_t seed)
{
    struct version version = {.count = FIRST_LINES};
    struct changed_file file = {0};
    for (uint32_t i = 0; i < FIRST_LINES; i++)
        version.origins[i] = i + 1;
    for (int step = 0; step < STEPS; step++)
        change(&version, &file, &seed);
    uint32_t old = 1, new = 1;
    for (size_t i = 0; i <= file.edit_count; i++) {
        const struct edit edit =
            i < file.edit_count
                ? file.edits[i]
                : (struct edit){.lines = {{FIRST_LINES + 1, 0}, {version.count + 1, 0}}};
        for (; new < edit.lines[NEW].first; old++, new++)
            REQUIRE(version.origins[new - 1] == old);
        REQUIRE(old == edit.lines[OLD].first && new == edit.lines[NEW].first);
        for (old += edit.lines[OLD].count; new < edit.lines[NEW].first + edit.lines[NEW].count;
             new++)
            REQUIRE(!version.origins[new - 1]);
    }
    free(file.edits);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_patch(data, size);
    check_series(hash_bytes(0, (struct prf_span){(uint8_t *)data, size}));
    return 0;
}
