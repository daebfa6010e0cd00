#ifndef PRF_TOOL_CHANGES_GIT_H
#define PRF_TOOL_CHANGES_GIT_H

/* A new string: the nearest folder with a .git, from the whole path `folder` upwards; or NULL. It
 * does not ask git, which a container may lack, and which refuses a tree of another owner. */
char *find_work_tree(const char *folder);

#endif
