/* Preloaded into every program of a build. It turns `LINKER ARGS...` into
 * `elfwright link wrapper LINKER -- ARGS...`.
 *
 * nixpkgs calls linkers by absolute path, from its wrappers, from `LD=` and from whichever
 * toolchain a package picks for itself, so no shim on PATH would see them. Only ELF programs are
 * redirected. A wrapper script runs as it is, and its own call, with the final flags, is caught.
 *
 * These functions may run after vfork, so they use nothing but the stack. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* elfwright takes the first away from the real linker, which ends the recursion. */
#define SESSION "ELFWRIGHT_RECORDING="
#define PROGRAM "ELFWRIGHT_PROGRAM="
#define ADDED_WORDS 5

enum lookup { AS_GIVEN, ALONG_PATH };

static __typeof__(execve) *real_execve, *real_execvpe;
static __typeof__(posix_spawn) *real_spawn, *real_spawnp;

__attribute__((constructor)) static void find_real_functions(void) {
  if (real_spawnp) return;
  real_execve = dlsym(RTLD_NEXT, "execve");
  real_execvpe = dlsym(RTLD_NEXT, "execvpe");
  real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
  real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static char *value_of(const char *prefix, char *const env[]) {
  for (; env && *env; env++)
    if (strncmp(*env, prefix, strlen(prefix)) == 0) return *env + strlen(prefix);
  return NULL;
}

static size_t count_of(char *const words[]) {
  size_t count = 0;
  while (words && words[count]) count++;
  return count;
}

/* Such as `ld`, `ld.lld-22` or `aarch64-unknown-linux-gnu-ld.gold`, but not `wasm-ld`. */
static bool has_linker_name(const char *path) {
  static const char *const tools[] = {"ld",      "ld.bfd", "ld.gold", "ld.lld", "ld.mold",
                                      "ld.wild", "gold",   "mold",    "wild"};
  const char *name = basename(path), *end = name + strlen(name), *dash = strrchr(name, '-');
  if (dash && dash[1 + strspn(dash + 1, "0123456789.")] == '\0') end = dash;
  const char *tool = name;
  int dashes = 0;
  for (const char *at = name; at < end; at++) {
    if (*at != '-') continue;
    tool = at + 1;
    dashes++;
  }
  for (size_t i = 0; i < sizeof tools / sizeof *tools; i++)
    if (strlen(tools[i]) == (size_t)(end - tool) && memcmp(tools[i], tool, end - tool) == 0)
      return dashes != 1;
  return false;
}

static bool find_program(const char *file, enum lookup lookup, char found[PATH_MAX]) {
  const char *folders = lookup == ALONG_PATH && !strchr(file, '/') ? getenv("PATH") : "";
  while (folders) {
    size_t length = strcspn(folders, ":");
    if (length + strlen(file) + sizeof "./" > PATH_MAX) return false;
    char *end = mempcpy(found, folders, length);
    if (*file != '/') end = stpcpy(end, length ? "/" : "./");
    strcpy(end, file);
    if (access(found, X_OK) == 0) return true;
    folders = folders[length] ? folders + length + 1 : NULL;
  }
  return false;
}

static bool is_elf(const char *path) {
  char magic[SELFMAG];
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  bool matches = read(file, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
  close(file);
  return matches;
}

/* If the call is of a linker, under a recording, fills `linker` with its path. */
static bool is_recorded(const char *file, enum lookup lookup, char *const args[], char *const env[],
                        char linker[PATH_MAX]) {
  find_real_functions();
  return has_linker_name(file) && count_of(args) > 1 && value_of(SESSION, env) &&
         value_of(PROGRAM, env) && find_program(file, lookup, linker) && is_elf(linker);
}

/* `words` has room for `args` and ADDED_WORDS more. */
static void redirect(char *words[], char *linker, char *const args[], char *const env[]) {
  char *start[ADDED_WORDS] = {value_of(PROGRAM, env), "link", "wrapper", linker, "--"};
  /* All but the linker's own name, and the null at the end. */
  memcpy(mempcpy(words, start, sizeof start), args + 1, count_of(args) * sizeof *args);
}

static int execute(const char *file, enum lookup lookup, char *const args[], char *const env[]) {
  char linker[PATH_MAX];
  if (!is_recorded(file, lookup, args, env, linker))
    return (lookup == ALONG_PATH ? real_execvpe : real_execve)(file, args, env);
  char *words[count_of(args) + ADDED_WORDS];
  redirect(words, linker, args, env);
  return real_execve(words[0], words, env);
}

static int spawn(pid_t *child, const char *file, enum lookup lookup,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const args[], char *const env[]) {
  char linker[PATH_MAX];
  if (!is_recorded(file, lookup, args, env, linker))
    return (lookup == ALONG_PATH ? real_spawnp : real_spawn)(child, file, actions, attributes, args,
                                                             env);
  char *words[count_of(args) + ADDED_WORDS];
  redirect(words, linker, args, env);
  return real_spawn(child, words[0], actions, attributes, words, env);
}

int execv(const char *path, char *const args[]) { return execute(path, AS_GIVEN, args, environ); }

int execvp(const char *file, char *const args[]) { return execute(file, ALONG_PATH, args, environ); }

/* The C library does not send these through the functions above. `execle` has its environment after
 * the null. */
static int execute_listed(const char *file, enum lookup lookup, bool has_env, const char *first,
                          va_list rest) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  for (const char *word = first; word; word = va_arg(counted, char *)) count++;
  va_end(counted);
  char *args[count];
  args[0] = (char *)first;
  for (size_t i = 1; i < count; i++) args[i] = va_arg(rest, char *);
  return execute(file, lookup, args, has_env ? va_arg(rest, char **) : environ);
}

#define LISTED(name, lookup, has_env)                                \
  int name(const char *file, const char *first, ...) {               \
    va_list rest;                                                    \
    va_start(rest, first);                                           \
    int result = execute_listed(file, lookup, has_env, first, rest); \
    va_end(rest);                                                    \
    return result;                                                   \
  }
LISTED(execl, AS_GIVEN, false)
LISTED(execle, AS_GIVEN, true)
LISTED(execlp, ALONG_PATH, false)

int execve(const char *path, char *const args[], char *const env[]) {
  return execute(path, AS_GIVEN, args, env);
}

int execvpe(const char *file, char *const args[], char *const env[]) {
  return execute(file, ALONG_PATH, args, env);
}

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const args[], char *const env[]) {
  return spawn(child, path, AS_GIVEN, actions, attributes, args, env);
}

int posix_spawnp(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const args[], char *const env[]) {
  return spawn(child, file, ALONG_PATH, actions, attributes, args, env);
}
