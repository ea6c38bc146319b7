/*
 * Preloaded into a server, this notes how to take back whatever is not yet
 * synced.  scripts/pgtla/postgres/power_loss.py reads the notes after a crash.
 *
 * A server works in its data directory.  The notes are in a folder beside it,
 * and without that folder nothing is noted:
 *
 *   entries     a line for each change of a directory, and for each sync
 *   INODE       a hard link to each file that was opened for writing or lost
 *               a name, which also keeps its number from being used again
 *   INODE.undo  a Change and the bytes that it replaced, for each change of
 *               the file since its last sync
 *
 * No sync reaches the disk.  What gets past these wrappers, such as a write to
 * mapped memory, counts as durable.  The wrappers do their work through calls
 * that are not wrapped, such as openat and syscall.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define NOTES "../pgtla-unsynced/"
#define ENTRIES NOTES "entries"
#define ALSO_64(name) extern __typeof__(name) name##64 __attribute__((alias(#name)))
#define RESIZE (-1)
#define AT_POSITION (-1)

_Static_assert(sizeof(off_t) == 8, "the calls that end in 64 are taken to be the same");

typedef unsigned long long Inode;

typedef struct
{
	int64_t		offset;
	int64_t		length;			/* or RESIZE: the file now ends at offset */
	int64_t		old_size;
} Change;

typedef struct
{
	char		text[64];
} NotePath;

static int	entries = -1;		/* open and locked between begin and end */
static sigset_t old_signals;

/* Notes with a gap would take back the wrong things, so a failure ends them. */
static void
require(bool is_noted)
{
	if (!is_noted)
		unlinkat(AT_FDCWD, ENTRIES, 0);
}

/* Passes on a call's result and errno. */
static long
end(long result)
{
	int			error = errno;

	if (entries >= 0)
	{
		close(entries);
		entries = -1;
		sigprocmask(SIG_SETMASK, &old_signals, NULL);
	}
	errno = error;
	return result;
}

/* Until end, no other process changes a file, and no signal handler runs. */
static bool
begin(void)
{
	sigset_t	all;
	struct stat status;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old_signals);
	entries = openat(AT_FDCWD, ENTRIES, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (entries < 0)
	{
		require(errno == ENOENT);
		sigprocmask(SIG_SETMASK, &old_signals, NULL);
		return false;
	}
	require(flock(entries, LOCK_EX) == 0);
	/* The notes may have been ended while this process waited for the lock. */
	if (fstat(entries, &status) == 0 && status.st_nlink == 0)
		return end(false);
	return true;
}

static void
append(int fd, const void *bytes, size_t length)
{
	require(syscall(SYS_write, fd, bytes, length) == (long) length);
}

static NotePath
note_path(Inode inode, const char *suffix)
{
	NotePath	path;

	snprintf(path.text, sizeof path.text, NOTES "%llu%s", inode, suffix);
	return path;
}

/* The lock file is left alone: its process id means nothing after a reboot. */
static bool
is_in_data(const char *path)
{
	return path[0] != '/' && !strstr(path, "..") && !strpbrk(path, "\t\n") &&
		strcmp(path, "postmaster.pid") != 0;
}

/* 0 if nothing has that name.  A file also gets its hard link. */
static Inode
retain(const char *path)
{
	struct stat status;

	if (lstat(path, &status) < 0)
		return 0;
	if (!S_ISDIR(status.st_mode) &&
		linkat(AT_FDCWD, path, AT_FDCWD, note_path(status.st_ino, "").text, 0) < 0)
		require(errno == EEXIST || errno == EXDEV);
	return status.st_ino;
}

static Inode
parent_of(const char *path)
{
	const char *slash = strrchr(path, '/');
	char		parent[PATH_MAX];
	struct stat status;

	snprintf(parent, sizeof parent, "./%.*s", slash ? (int) (slash - path) : 0, path);
	return stat(parent, &status) == 0 ? status.st_ino : 0;
}

/* The fields are those of Entry in power_loss.py. */
static void
note_entry(const char *kind, Inode inode, const char *path, const char *source, Inode replaced)
{
	char		line[3 * PATH_MAX];

	append(entries, line,
		   snprintf(line, sizeof line, "%s\t%llu\t%llu\t%s\t%s\t%llu\n",
					kind, inode, *path ? parent_of(path) : 0, path, source, replaced));
}

static void
note_sync(Inode inode)
{
	require(unlinkat(AT_FDCWD, note_path(inode, ".undo").text, 0) == 0 || errno == ENOENT);
	note_entry("sync", inode, "", "", 0);
}

/* Comes before the change itself. */
static void
note_change(Inode inode, off_t offset, off_t length)
{
	static char bytes[65536];
	int			file = openat(AT_FDCWD, note_path(inode, "").text, O_RDONLY);
	int			undo;
	Change		change = {offset, length, 0};
	off_t		stop;

	if (file < 0)
	{
		require(errno == ENOENT);	/* It is on another file system. */
		return;
	}
	undo = openat(AT_FDCWD, note_path(inode, ".undo").text, O_WRONLY | O_APPEND | O_CREAT, 0600);
	stop = change.old_size = lseek(file, 0, SEEK_END);
	if (length != RESIZE && offset + length < stop)
		stop = offset + length;
	append(undo, &change, sizeof change);
	for (; offset < stop; offset += sizeof bytes)
	{
		ssize_t		count = stop - offset < (off_t) sizeof bytes ? stop - offset : (off_t) sizeof bytes;

		require(syscall(SYS_pread64, file, bytes, count, offset) == count);
		append(undo, bytes, count);
	}
	close(undo);
	close(file);
}

/* Begins if fd is a file with a hard link in the notes. */
static bool
begin_on_file(int fd, struct stat *status)
{
	struct stat linked;

	return fstat(fd, status) == 0 && S_ISREG(status->st_mode) &&
		stat(note_path(status->st_ino, "").text, &linked) == 0 &&
		linked.st_dev == status->st_dev && begin() && fstat(fd, status) == 0;
}

/* Contents */

ssize_t
pwritev2(int fd, const struct iovec *parts, int count, off_t offset, int options)
{
	struct stat status;

	if (begin_on_file(fd, &status))
	{
		int			flags = fcntl(fd, F_GETFL);
		off_t		start = offset == AT_POSITION ? lseek(fd, 0, SEEK_CUR) : offset;
		off_t		length = 0;

		for (int i = 0; i < count; i++)
			length += parts[i].iov_len;
		if ((flags & O_DSYNC) || (options & (RWF_DSYNC | RWF_SYNC)))
			note_sync(status.st_ino);
		else
			note_change(status.st_ino, flags & O_APPEND ? status.st_size : start, length);
	}
	return end(syscall(SYS_pwritev2, fd, parts, count, offset, 0L, options));
}
extern __typeof__(pwritev2) pwritev64v2 __attribute__((alias("pwritev2")));

ssize_t
pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
	return pwritev2(fd, parts, count, offset, 0);
}
ALSO_64(pwritev);

ssize_t
pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
	return pwritev(fd, &(struct iovec) {(void *) bytes, length}, 1, offset);
}
ALSO_64(pwrite);

ssize_t
write(int fd, const void *bytes, size_t length)
{
	return pwrite(fd, bytes, length, AT_POSITION);
}

int
ftruncate(int fd, off_t size)
{
	struct stat status;

	if (begin_on_file(fd, &status))
		note_change(status.st_ino, size, RESIZE);
	return end(syscall(SYS_ftruncate, fd, size));
}
ALSO_64(ftruncate);

int
truncate(const char *path, off_t size)
{
	if (is_in_data(path) && begin())
		note_change(retain(path), size, RESIZE);
	return end(syscall(SYS_truncate, path, size));
}
ALSO_64(truncate);

int
fallocate(int fd, int mode, off_t offset, off_t length)
{
	struct stat status;

	if (mode == 0 && begin_on_file(fd, &status) && offset + length > status.st_size)
		note_change(status.st_ino, offset + length, RESIZE);
	return end(syscall(SYS_fallocate, fd, mode, offset, length));
}
ALSO_64(fallocate);

int
posix_fallocate(int fd, off_t offset, off_t length)
{
	return fallocate(fd, 0, offset, length) < 0 ? errno : 0;
}
ALSO_64(posix_fallocate);

/* Directory entries */

int
open(const char *path, int flags,...)
{
	va_list		arguments;
	mode_t		mode;
	Inode		existing;
	int			fd;

	va_start(arguments, flags);
	mode = flags & (O_CREAT | O_TMPFILE) ? va_arg(arguments, mode_t) : 0;
	va_end(arguments);
	if (((flags & O_ACCMODE) == O_RDONLY && !(flags & O_CREAT)) || !is_in_data(path) || !begin())
		return openat(AT_FDCWD, path, flags, mode);

	existing = retain(path);
	if (existing && (flags & O_TRUNC) && !(flags & O_EXCL))
		note_change(existing, 0, RESIZE);
	fd = openat(AT_FDCWD, path, flags, mode);
	if (fd >= 0)
		note_entry(existing ? "open" : "create", retain(path), path, "", 0);
	return end(fd);
}
ALSO_64(open);

/* The writes of stdio cannot be wrapped, so they are lost all together. */
FILE *
fopen(const char *path, const char *mode)
{
	FILE	   *(*real) (const char *, const char *) = dlsym(RTLD_NEXT, "fopen");

	if (mode[0] == 'w' && is_in_data(path))
	{
		int			fd = open(path, O_WRONLY | O_CREAT, 0666);

		if (fd >= 0 && (ftruncate(fd, 0) | close(fd)) < 0)
			return NULL;
	}
	return real(path, mode);
}
ALSO_64(fopen);

int
mkdir(const char *path, mode_t mode)
{
	bool		is_noted = is_in_data(path) && begin();
	int			result = mkdirat(AT_FDCWD, path, mode);

	if (is_noted && result == 0)
		note_entry("mkdir", retain(path), path, "", 0);
	return end(result);
}

int
link(const char *source, const char *path)
{
	bool		is_noted = is_in_data(path) && begin();
	int			result = linkat(AT_FDCWD, source, AT_FDCWD, path, 0);

	if (is_noted && result == 0)
		note_entry("link", retain(path), path, "", 0);
	return end(result);
}

int
rename(const char *source, const char *path)
{
	bool		is_noted = is_in_data(source) && is_in_data(path) && begin();
	Inode		replaced = is_noted ? retain(path) : 0;
	int			result = renameat(AT_FDCWD, source, AT_FDCWD, path);

	if (is_noted && result == 0)
	{
		note_entry("rename", retain(path), path, source, replaced);
		/* Each directory keeps an order of its own, and this would join two. */
		if (parent_of(source) != parent_of(path))
		{
			note_sync(parent_of(source));
			note_sync(parent_of(path));
		}
	}
	return end(result);
}

static int
noted_removal(const char *kind, const char *path, int flags)
{
	Inode		removed = is_in_data(path) && begin() ? retain(path) : 0;
	int			result = unlinkat(AT_FDCWD, path, flags);

	if (removed && result == 0)
		note_entry(kind, removed, path, "", 0);
	return end(result);
}

int
unlink(const char *path)
{
	return noted_removal("unlink", path, 0);
}

int
rmdir(const char *path)
{
	return noted_removal("rmdir", path, AT_REMOVEDIR);
}

/* Syncs */

int
fsync(int fd)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -1;
	if (begin())
		note_sync(status.st_ino);
	return end(0);
}

int
fdatasync(int fd)
{
	return fsync(fd);
}

int
syncfs(int fd)
{
	glob_t		undos;

	if (!begin())
		return 0;
	if (glob(NOTES "*.undo", GLOB_NOSORT, NULL, &undos) == 0)
		for (size_t i = 0; i < undos.gl_pathc; i++)
			require(unlinkat(AT_FDCWD, undos.gl_pathv[i], 0) == 0);
	globfree(&undos);
	note_entry("syncfs", 0, "", "", 0);
	return end(0);
}

/* It only starts the writing, and promises nothing. */
int
sync_file_range(int fd, off_t offset, off_t length, unsigned int flags)
{
	return 0;
}
