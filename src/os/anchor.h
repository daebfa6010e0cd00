/* How modules that each have a private copy of the runtime find one another, with no exported
 * symbol: each has a pointer, its anchor, that can be reached through the loader's tables. */
#ifndef PRF_OS_ANCHOR_H
#define PRF_OS_ANCHOR_H

/* ELF: a note holds the anchor's distance from it. The type changes if what anchors point to does.
 */
#define PRF_ANCHOR_NOTE_OWNER "libprof"
#define PRF_ANCHOR_NOTE_TYPE 1

/* Mach-O: the anchor has a section to itself. */
#define PRF_ANCHOR_SECTION "__libprofile1"

/* PE: a section holds a struct prf_anchored. */
#define PRF_ANCHOR_PE_SECTION ".lprof1"

#endif
