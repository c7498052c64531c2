#include "control/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/base/rights.h"
#include "countertop/control/protocol.h"

static bool refuse_live(const char *path, struct error *err)
{
    error_fail(err, "a server is already listening on %s", path);
    return error_remedy(err, "use it with attach or ctl, stop it, or give --socket another path");
}

static bool cannot_serve(const struct listener *listener, int errnum, struct error *err)
{
    error_system(err, errnum, "cannot serve on %s", listener->address.sun_path);
    return !is_shortage(errnum) &&
           error_remedy(err, "give --socket a path in a directory that you can write to");
}

/* file_create() also refuses a path that leads through another user's link. */
static bool take_lock(struct listener *listener, struct error *err)
{
    struct stat status = {0};

    /* A server that is leaving may remove the file between our open and our lock. */
    while (!status.st_nlink) {
        file_close(&listener->lock);
        listener->lock = file_create(listener->lock_path, FILE_APPEND, 0600, err);
        if (listener->lock < 0)
            return err->errnum != EPERM && cannot_serve(listener, err->errnum, err);
        if (flock(listener->lock, LOCK_EX | LOCK_NB) != 0 || fstat(listener->lock, &status) != 0) {
            const int errnum = errno;

            file_close(&listener->lock);
            return errnum == EWOULDBLOCK ? refuse_live(listener->address.sun_path, err)
                                         : cannot_serve(listener, errnum, err);
        }
    }
    return true;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* The lock does not tell of another program's socket. */
static bool clear_path(const struct listener *listener, struct error *err)
{
    const char *path = listener->address.sun_path;
    struct stat status;

    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode)) {
        error_fail(err, "%s exists and is not a socket", path);
        return error_remedy(err, "remove it, or give --socket another path");
    }

    AUTO(file_close) int probe = new_socket();
    const bool connected = probe >= 0 && connect(probe, (const struct sockaddr *)&listener->address,
                                                 sizeof listener->address) == 0;
    const int errnum = errno;

    if (connected || errnum == EAGAIN || errnum == EPROTOTYPE)
        return refuse_live(path, err);
    if (errnum != ECONNREFUSED)
        return cannot_serve(listener, errnum, err);
    return unlink(path) == 0 || cannot_serve(listener, errno, err);
}

/* By descriptor, so that nothing else can be put in the socket's place meanwhile. */
static bool set_access(struct listener *listener, int fd, gid_t group, struct error *err)
{
    const char *path = listener->address.sun_path;
    struct stat status;

    if (fd < 0 || fstat(fd, &status) != 0)
        return cannot_serve(listener, errno, err);
    if (!S_ISSOCK(status.st_mode) || status.st_uid != geteuid() || status.st_nlink != 1)
        return error_fail(err, "%s was replaced as soon as it was made", path);
    listener->inode = status.st_ino;
    if (group != NO_GROUP && fchownat(fd, "", (uid_t)-1, group, AT_EMPTY_PATH) != 0) {
        error_system(err, errno, "cannot give %s to group %u", path, group);
        return error_remedy(err, "name a group that you are in");
    }
    return chmod(path_printf("/proc/self/fd/%d", fd).text, group == NO_GROUP ? 0600 : 0660) == 0 ||
           cannot_serve(listener, errno, err);
}

/* Nobody can connect before listen(), and by then the mode is right. */
static bool start_listening(struct listener *listener, gid_t group, struct error *err)
{
    listener->fd = new_socket();
    if (listener->fd < 0 || bind(listener->fd, (const struct sockaddr *)&listener->address,
                                 sizeof listener->address) != 0)
        return cannot_serve(listener, errno, err);

    AUTO(file_close) int name = open(listener->address.sun_path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    const bool set = set_access(listener, name, group, err);

    return set && (listen(listener->fd, SOMAXCONN) == 0 || cannot_serve(listener, errno, err));
}

bool listener_is_reachable(const struct listener *listener)
{
    struct stat status;

    return listener->fd >= 0 && lstat(listener->address.sun_path, &status) == 0 &&
           status.st_ino == listener->inode;
}

/* If someone removed ours, what is there now belongs to another server. */
static void remove_socket(struct listener *listener)
{
    WITH_USER_RIGHTS;

    if (listener_is_reachable(listener))
        unlink(listener->address.sun_path);
    file_close(&listener->fd);
    listener->inode = 0;
}

static void make_system_directory(const struct listener *listener)
{
    WITH_USER_RIGHTS;

    if (strcmp(listener->address.sun_path, SYSTEM_SOCKET) == 0 &&
        mkdir(SYSTEM_SOCKET_DIRECTORY, 0755) == 0)
        chmod(SYSTEM_SOCKET_DIRECTORY, 0755);
}

bool listener_renew(struct listener *listener, struct error *err)
{
    remove_socket(listener);
    make_system_directory(listener);
    if (!file_is_at(listener->lock, listener->lock_path) && !take_lock(listener, err))
        return false;

    const bool listening =
        AS_USER(clear_path(listener, err) && start_listening(listener, listener->group, err));
    if (!listening)
        remove_socket(listener);
    return listening;
}

bool listener_open(struct listener *listener, const char *path, const char *group,
                   struct error *err)
{
    *listener = (struct listener){.fd = -1, .lock = -1, .group = NO_GROUP};
    if (!socket_address(path, &listener->address, err) ||
        (group && !rights_find_group(group, &listener->group, err)))
        return false;
    snprintf(listener->lock_path, sizeof listener->lock_path, "%s.lock", path);
    if (listener_renew(listener, err))
        return true;
    listener_close(listener);
    return false;
}

void listener_close(struct listener *listener)
{
    struct stat status;

    remove_socket(listener);
    if (file_is_at(listener->lock, listener->lock_path) && fstat(listener->lock, &status) == 0 &&
        !status.st_size)
        file_remove(listener->lock_path);
    file_close(&listener->lock);
}
