#include "os/anchor.h"

#include "abi/this_module.h"

#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)
#define NOTE_TYPE TEXT_OF(PRF_ANCHOR_NOTE_TYPE)

PRF_WARM __attribute__((used)) void *prf_this_anchor = NULL;

__asm__(".pushsection .note.libprofile, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, " NOTE_TYPE "\n"
        ".asciz \"" PRF_ANCHOR_NOTE_OWNER "\"\n"
        ".long prf_this_anchor - .\n"
        ".popsection");
_Static_assert(sizeof PRF_ANCHOR_NOTE_OWNER == 8, "as the note says");
