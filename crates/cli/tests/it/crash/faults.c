// Preloaded into lockmend, to make something go wrong at an exact moment.
//
// There is a moment before and a moment after each sync, rename and start of a child process. Each
// is a line in the file FAULT_LOG. At moment number FAULT_AT, counted from 0, the process raises
// FAULT_SIGNAL, or else the disk that holds FAULT_FOLDER becomes full. Children are left alone.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static pid_t owner;
static int log_file, fault_at, fault_signal;
static const char *fault_folder;
static atomic_int moments, is_full;
// A forked child writes too, and must not call dlsym.
static __typeof__(&write) real_write;
static __typeof__(&mkdir) real_mkdir;

__attribute__((constructor)) static void start(void) {
    real_write = REAL(write);
    real_mkdir = REAL(mkdir);
    owner = getpid();
    log_file = open(getenv("FAULT_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    fault_at = getenv("FAULT_AT") ? atoi(getenv("FAULT_AT")) : -1;
    fault_signal = getenv("FAULT_SIGNAL") ? atoi(getenv("FAULT_SIGNAL")) : 0;
    fault_folder = getenv("FAULT_FOLDER");
    unsetenv("LD_PRELOAD");
}

static void moment(const char *side, const char *call, const char *subject) {
    if (getpid() != owner) return;
    int saved = errno;
    dprintf(log_file, "%s %s %s\n", side, call, subject);
    if (moments++ == fault_at) {
        if (fault_signal) raise(fault_signal);
        else is_full = 1;
    }
    errno = saved;
}

#define BETWEEN_MOMENTS(name, subject, ...) \
    moment("before", #name, subject);       \
    int result = REAL(name)(__VA_ARGS__);   \
    moment("after", #name, subject);        \
    return result

static const char *path_of(int file, char path[PATH_MAX]) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return path;
}

int fsync(int file) {
    char path[PATH_MAX];
    BETWEEN_MOMENTS(fsync, path_of(file, path), file);
}

int fdatasync(int file) {
    char path[PATH_MAX];
    BETWEEN_MOMENTS(fdatasync, path_of(file, path), file);
}

int rename(const char *from, const char *to) {
    // Nothing in a work copy is durable.
    if (strstr(to, "/scratch/")) return REAL(rename)(from, to);
    BETWEEN_MOMENTS(rename, to, from, to);
}

pid_t fork(void) { BETWEEN_MOMENTS(fork, "a child", ); }

int posix_spawnp(pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const args[], char *const env[]) {
    BETWEEN_MOMENTS(posix_spawnp, "a child", child, program, actions, attributes, args, env);
}

static int lacks_room(const char *path) {
    if (!is_full || getpid() != owner) return 0;
    if (strncmp(path, fault_folder, strlen(fault_folder)) != 0) return 0;
    errno = ENOSPC;
    return 1;
}

ssize_t write(int file, const void *bytes, size_t count) {
    char path[PATH_MAX];
    return is_full && lacks_room(path_of(file, path)) ? -1 : real_write(file, bytes, count);
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    char path[PATH_MAX];
    if (is_full && lacks_room(path_of(file, path))) return -1;
    return REAL(pwrite64)(file, bytes, count, offset);
}

int mkdir(const char *path, mode_t mode) {
    return is_full && access(path, F_OK) != 0 && lacks_room(path) ? -1 : real_mkdir(path, mode);
}
