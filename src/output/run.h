/* A name without %m is emptied once a run, and then shared by the run's modules and processes.
 *
 * The run lasts while any of them has a hold on the file, or the process that started it lives.
 * That one leaves its mark on the file, since exec, dlclose and the closing of a descriptor all
 * drop holds. */
#ifndef PRF_OUTPUT_RUN_H
#define PRF_OUTPUT_RUN_H

#include "file/file.h"

struct prf_run {
    struct prf_hold *hold;
    uint32_t starter; /* our process id, if we started the run */
    bool created, marked;
};

struct prf_run_terms {
    unsigned directory_mode;
    bool resumes; /* the file is known to be this run's */
    bool keeps;   /* an earlier run's file is to be left as it is */
};

/* Opens a plain name's file for as much as we are allowed. */
struct prf_reply prf_run_open(const struct prf_call *call, struct prf_path *path,
                              unsigned directory_mode, struct prf_opened *opened);

/* Joins the run at `path`, or starts one. False if the file is to be kept. Any other failure is
 * left for a save to meet and report. */
bool prf_run_join(const struct prf_call *call, struct prf_run *run, struct prf_path *path,
                  struct prf_run_terms terms);

/* The short way to join, for a file that another module of this process has a hold on. */
bool prf_run_join_held(const struct prf_call *call, struct prf_run *run, struct prf_file_id file);

/* Stays in the run even if its file is a new one by now, or our hold was lost. */
void prf_run_stay(const struct prf_call *call, struct prf_run *run, struct prf_opened *opened);

/* For the process's exit. */
void prf_run_unmark(const struct prf_call *call, struct prf_run *run,
                    const struct prf_opened *opened);

/* Removes the empty file that joining made, unless another module or process is waiting on it. */
void prf_run_abandon(const struct prf_call *call, struct prf_run *run, struct prf_path *path);

#endif
