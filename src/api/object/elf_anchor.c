/* The pointer to the shared state, and the note by which other modules find it. */
#include "api/api.h"

PRF_IN_DATA __attribute__((used)) void *prf_this_anchor = NULL;

__asm__(".pushsection .note.libprofile, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, " PRF_ABI_TEXT "\n"
        ".asciz \"" PRF_ANCHOR_NOTE_OWNER "\"\n"
        ".long prf_this_anchor - .\n"
        ".popsection");
_Static_assert(sizeof PRF_ANCHOR_NOTE_OWNER == 8, "as the note says");
