/* Parses LIBPROFILE_OPTIONS. */
#include "format/format.h"
#include "process/process.h"

#define BLANKS " \t\r\n\"'"
#define SEPARATORS ":,;" BLANKS

enum { MAX_WORD = 32, MAX_NUMBER = 1000000 };

bool prf_parse_number(const char *text, uint32_t *number)
{
    text += prf_count_among(text, BLANKS);
    const size_t digits = prf_count_among(text, "0123456789");
    *number = 0;
    for (size_t i = 0; i < digits; i++)
        *number = (uint32_t)prf_min(*number * 10 + (uint32_t)(text[i] - '0'), MAX_NUMBER);
    return digits && !text[digits + prf_count_among(text + digits, BLANKS)];
}

/* "10", "usr1", "sigusr1" or "rtmin+3". */
static bool parse_signal(const char *word, uint32_t *value)
{
    if (!prf_parse_number(word, value)) {
        const char *const name = word + (__builtin_memcmp(word, "sig", 3) == 0 ? 3 : 0);
        const char *const sign = name + prf_count_before(name, "+_");
        uint32_t offset = 0;
        if (*sign && !prf_parse_number(sign + 1, &offset))
            return false;
        const uint32_t base = (uint32_t)prf_os_signal_named(
            (struct prf_span){(uint8_t *)(uintptr_t)name, (size_t)(sign - name)});
        *value = *sign == '+' ? base + offset : base - offset;
        if (!base || !*value)
            return false;
    }
    return !*value || prf_os_signal_is_usable((int)*value);
}

enum type { SWITCH, INVERTED_SWITCH, VERSION, SCOPE, SIGNAL };

static bool parse_value(enum type type, const char *word, uint32_t *value)
{
    static const char switches[][6] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    if (type == SIGNAL)
        return parse_signal(word, value);
    if (type == VERSION)
        return prf_parse_number(word + (*word == 'v'), value) && (!*value || prf_format_of(*value));
    if (type == SCOPE)
        return (*value = prf_same_string(word, "process")) || prf_same_string(word, "module");
    uint32_t index = 0;
    while (index < PRF_LENGTH(switches) && !prf_same_string(word, switches[index]))
        index++;
    *value = (index + (type == INVERTED_SWITCH)) % 2;
    return index < PRF_LENGTH(switches);
}

#define FIELD(name) offsetof(struct prf_options, name)

/* The names are arrays, as each pointer would cost a relocation in every binary. */
static const struct option {
    char name[12];
    uint8_t field, type;
} table[] = {
    {"help", FIELD(help), SWITCH},
    {"verbose", FIELD(verbose), SWITCH},
    {"raw_version", FIELD(raw_version), VERSION},
    {"live", FIELD(live), SWITCH},
    {"scope", FIELD(whole_process), SCOPE},
    {"sparse", FIELD(sparse), SWITCH},
    {"trim", FIELD(trim), SWITCH},
    {"keep", FIELD(keep), SWITCH},
    {"environment", FIELD(leaves_environment), INVERTED_SWITCH},
    {"atomic", FIELD(atomic), SWITCH},
    {"dump_signal", FIELD(dump_signal), SIGNAL},
};

struct word {
    const char *text;
    int size;
    char folded[MAX_WORD]; /* lower case, with _ for -; empty if too long */
};

static const char *take_word(const char *text, const char *stops, struct word *word)
{
    const size_t size = prf_count_before(text, stops);
    *word = (struct word){.text = text, .size = (int)prf_min(size, INT32_MAX)};
    for (size_t i = 0; size < MAX_WORD && i < size; i++) {
        const bool upper = text[i] >= 'A' && text[i] <= 'Z';
        word->folded[i] = (char)(text[i] == '-' ? '_' : upper ? text[i] - 'A' + 'a' : text[i]);
    }
    return text + size;
}

static bool apply(struct prf_options *options, const struct word *key, const struct word *value,
                  bool complain)
{
    const struct option *option = table;
    while (option < table + PRF_LENGTH(table) && !prf_same_string(option->name, key->folded))
        option++;
    if (option == table + PRF_LENGTH(table)) {
        if (complain)
            prf_say(PRF_WARNING, "LIBPROFILE_OPTIONS: unknown option \"%.*s\"; help=1 lists them",
                    key->size, key->text);
        return false;
    }
    uint32_t parsed;
    if (!parse_value(option->type, value->folded, &parsed)) {
        if (complain)
            prf_say(PRF_WARNING, "LIBPROFILE_OPTIONS: bad value \"%.*s\" for %s; expected %s",
                    value->size, value->text ? value->text : "", option->name,
                    option->type == SIGNAL    ? "a signal that can be caught"
                    : option->type == SCOPE   ? "module or process"
                    : option->type == VERSION ? "a number from 5 to 11"
                                              : "0 or 1");
        return false;
    }
    prf_store_u32((uint8_t *)options + option->field, parsed);
    return true;
}

size_t prf_options_parse(struct prf_options *options, const char *text, bool complain)
{
    size_t refused = 0;
    while (text && *(text += prf_count_among(text, SEPARATORS))) {
        struct word key, value = {.folded = "on"}; /* a switch that is merely named is on */
        text = take_word(text + prf_count_among(text, "-"), "=" SEPARATORS, &key);
        const char *const equals = text + prf_count_among(text, BLANKS);
        if (*equals == '=') {
            const char *const start = equals + 1 + prf_count_among(equals + 1, BLANKS);
            /* In "live= keep=1" the value is missing; it is not the next item. */
            const bool is_next_item =
                start > equals + 1 && start[prf_count_before(start, "=" SEPARATORS)] == '=';
            text = take_word(is_next_item ? start - 1 : start, SEPARATORS, &value);
        }
        refused += !apply(options, &key, &value, complain);
    }
    return refused;
}

void prf_options_print_help(void)
{
    static const char help[] =
        "LIBPROFILE_OPTIONS=name=value:name=value, with these defaults:\n"
        "  help=0          print this table and go on\n"
        "  verbose=0       say which version was recognised and which file written\n"
        "  raw_version=0   write this raw version (5 to 11) instead of the compiler's\n"
        "  live=0          keep the counters in the file, as %c does\n"
        "  scope=module    with process, write, dump, reset and set-filename calls reach every "
        "module\n"
        "  sparse=0        leave out functions that did not run\n"
        "  trim=0          as sparse, and leave out those functions' names too\n"
        "  keep=0          never replace an earlier run's file\n"
        "  environment=1   set the variable that tells child processes to add to the profile\n"
        "  atomic=0        count value profiles exactly under threads\n"
        "  dump_signal=0   write a snapshot on this signal (number or name)\n";
    prf_os_print_error(help, sizeof help - 1);
}
