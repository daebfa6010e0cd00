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

static bool parse_switch(char *word, uint32_t *value)
{
    static const char words[][6] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    uint32_t index = 0;
    while (index < PRF_LENGTH(words) && !prf_same_string(word, words[index]))
        index++;
    *value = index % 2;
    return index < PRF_LENGTH(words);
}

static bool parse_inverse(char *word, uint32_t *value)
{
    const bool valid = parse_switch(word, value);
    *value = !*value;
    return valid;
}

static bool parse_version(char *word, uint32_t *value)
{
    return prf_parse_number(word + (*word == 'v'), value) && (!*value || prf_format_of(*value));
}

static bool parse_scope(char *word, uint32_t *value)
{
    *value = prf_same_string(word, "process");
    return *value || prf_same_string(word, "module");
}

/* "10", "usr1", "sigusr1" or "rtmin+3". */
static bool parse_signal(char *word, uint32_t *value)
{
    if (!prf_parse_number(word, value)) {
        char *const name = word + (__builtin_memcmp(word, "sig", 3) == 0 ? 3 : 0);
        char *const sign = name + prf_count_before(name, "+_");
        const char direction = *sign;
        uint32_t offset = 0;
        if (direction && !prf_parse_number(sign + 1, &offset))
            return false;
        const uint32_t base = (uint32_t)prf_os_signal_named(
            (struct prf_span){(uint8_t *)name, (size_t)(sign - name)});
        *value = direction == '+' ? base + offset : base - offset;
        if (!base || !*value)
            return false;
    }
    return !*value || prf_os_signal_is_usable((int)*value);
}

#define FIELD(name) offsetof(struct prf_options, name)
#define SWITCH parse_switch, "0", "0 or 1"

static const struct option {
    const char *name;
    size_t field;
    bool (*parse)(char *word, uint32_t *value);
    const char *initial, *expects, *help;
} table[] = {
    {"help", FIELD(help), SWITCH, "print this table and go on"},
    {"verbose", FIELD(verbose), SWITCH, "say which version was recognised and which file written"},
    {"raw_version", FIELD(raw_version), parse_version, "0", "a number from 5 to 11",
     "write this raw version (5 to 11) instead of the compiler's"},
    {"live", FIELD(live), SWITCH, "keep the counters in the file, as %c does"},
    {"scope", FIELD(whole_process), parse_scope, "module", "module or process",
     "with process, write, dump, reset and set-filename calls reach every module"},
    {"sparse", FIELD(sparse), SWITCH, "leave out functions that did not run"},
    {"trim", FIELD(trim), SWITCH, "as sparse, and leave out those functions' names too"},
    {"keep", FIELD(keep), SWITCH, "never replace an earlier run's file"},
    {"environment", FIELD(leaves_environment), parse_inverse, "1", "0 or 1",
     "set the variable that tells child processes to add to the profile"},
    {"atomic", FIELD(atomic), SWITCH, "count value profiles exactly under threads"},
    {"dump_signal", FIELD(dump_signal), parse_signal, "0", "a signal that can be caught",
     "write a snapshot on this signal (number or name)"},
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

static bool apply(struct prf_options *options, const struct word *key, struct word *value,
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
    /* A switch that is merely named is on. */
    const bool is_switch = option->parse == parse_switch || option->parse == parse_inverse;
    uint32_t parsed = option->parse == parse_switch;
    if (value->text ? !option->parse(value->folded, &parsed) : !is_switch) {
        if (complain)
            prf_say(PRF_WARNING, "LIBPROFILE_OPTIONS: bad value \"%.*s\" for %s; expected %s",
                    value->size, value->text ? value->text : "", option->name, option->expects);
        return false;
    }
    prf_store_u32((uint8_t *)options + option->field, parsed);
    return true;
}

size_t prf_options_parse(struct prf_options *options, const char *text, bool complain)
{
    size_t refused = 0;
    while (text && *(text += prf_count_among(text, SEPARATORS))) {
        struct word key, value = {0};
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
    enum { HELP_COLUMN = 18 };
    static const char title[] = "LIBPROFILE_OPTIONS=name=value:name=value, with these defaults:\n";
    prf_os_print_error(title, sizeof title - 1);
    for (const struct option *option = table; option < table + PRF_LENGTH(table); option++) {
        char space[128];
        struct prf_text line = prf_text_in(space, sizeof space);
        prf_text_add(&line, "  ");
        prf_text_add(&line, option->name);
        prf_text_add(&line, "=");
        prf_text_add(&line, option->initial);
        while (line.size < HELP_COLUMN)
            prf_text_add(&line, " ");
        prf_text_add(&line, option->help);
        prf_text_add(&line, "\n");
        prf_os_print_error(line.data, line.size);
    }
}
