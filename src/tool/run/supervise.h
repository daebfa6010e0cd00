/* Running a program as if we were that program, and doing more when it has ended. */
#ifndef PRF_TOOL_RUN_SUPERVISE_H
#define PRF_TOOL_RUN_SUPERVISE_H

/* Passes signals on, and returns the status as wait gives it. The signals stay blocked. */
int supervise(char *const *command);

/* Ends as the program with that status did. Exit handlers run only if it exited. */
_Noreturn void end_as(int status);

/* For a shim: returns only if the tool succeeded. */
void run_tool(char *const *command);

#endif
