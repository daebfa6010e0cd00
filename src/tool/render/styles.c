/* Just enough of the syntax of C, C++ and Rust to tell comments, literals and keywords. A mistake
 * costs only a colour. */
#include "tool/render/html.h"

#include <ctype.h>
#include <string.h>

static bool is_keyword(struct prf_span word)
{
    static const char keywords[] =
        " break case catch class const constexpr continue default do else enum extern fn for goto"
        " if impl inline let loop match mut namespace pub return sizeof static struct switch"
        " template throw trait try typedef typename union unsafe using while ";
    char sought[sizeof " constexpr "] = " ";
    if (word.size > sizeof sought - 3 || !islower(word.data[0]) ||
        memchr(word.data, '_', word.size))
        return false;
    prf_copy(sought + 1, word.data, word.size);
    sought[word.size + 1] = ' ';
    return strstr(keywords, sought) != NULL;
}

static bool is_pair(struct prf_span text, size_t at, const char *pair)
{
    return at + 1 < text.size && text.data[at] == (uint8_t)pair[0] &&
           text.data[at + 1] == (uint8_t)pair[1];
}

/* Zero for an apostrophe that opens nothing, such as that of a lifetime. */
static size_t literal_size(struct prf_span text)
{
    size_t at = 1;
    while (at < text.size && text.data[at] != text.data[0])
        at += text.data[at] == '\\' ? 2 : 1;
    if (text.data[0] == '\'' && (at >= text.size || (at != 2 && text.data[1] != '\\')))
        return 0;
    return prf_min(at + 1, text.size);
}

static size_t take_token(struct prf_span rest, bool *in_comment, enum style *style)
{
    size_t size = 0;
    if (*in_comment || is_pair(rest, 0, "/*")) {
        for (size = *in_comment ? 0 : 2; size < rest.size && !is_pair(rest, size, "*/");)
            size++;
        *in_comment = size == rest.size;
        *style = COMMENT;
        return prf_min(size + 2, rest.size);
    }
    if (is_pair(rest, 0, "//")) {
        *style = COMMENT;
        return rest.size;
    }
    if ((rest.data[0] == '"' || rest.data[0] == '\'') && (size = literal_size(rest))) {
        *style = LITERAL;
        return size;
    }
    while (size < rest.size && (isalnum(rest.data[size]) || rest.data[size] == '_'))
        size++;
    *style = size && is_keyword((struct prf_span){rest.data, size}) ? KEYWORD : PLAIN;
    return prf_max(size, 1);
}

void find_styles(struct prf_span line, bool *in_comment, uint8_t *styles)
{
    for (size_t at = 0; at < line.size;) {
        enum style style;
        const size_t size = take_token(prf_span_from(line, at), in_comment, &style);
        memset(styles + at, (int)style, size);
        at += size;
    }
}
