/*
 * Holds one process of a server at a C function.  The server preloads this.
 * To give an order, fill in a slot of the file $PGTLA_HOLDS and send SIGCONT,
 * which PostgreSQL neither blocks nor handles.
 *
 * The process then plants breakpoints in its own copy of the code.  So no
 * other process is slowed, and nothing needs the right to trace.
 *
 * With the order it takes the slot's probes from $PGTLA_SURVEYS, if there are
 * any.  It counts how often it passes each of them, and is not held there.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#define SLOTS 64
#define PARTS 128				/* Each file has its own copy of an inline function. */
#define PROBES 4096
#define MOST_PASSES 12			/* A probe is then taken away. */
#define INT3 0xCC
#define TRAP_FLAG 0x100

typedef struct
{
	long		start, size, is_entry;
} Part;							/* of a function; a size of 0 ends a list */

/* Whoever gives orders has the same layout. */
typedef struct
{
	long		pid;
	long		given, taken, reached;	/* numbers of orders */
	long		refusal;		/* errno, if no breakpoint could be planted */
	long		after, nth, fails;
	Part		called[PARTS], within[PARTS];
	char		library[128];	/* where the parts are; empty for the server */
	char		imported[128];	/* a function of libc, in place of `called` */
	char		argument[128];	/* what the first argument must be, if anything */
} Order;

/* A line of a function, or a function of libc that is called within it. */
typedef struct
{
	long		start, size;	/* of the function */
	long		line;			/* its offset, or 0 */
	char		imported[16];
	long		passes, rank;	/* The first probe that was passed has rank 1. */
} Probe;

typedef struct
{
	long		count;
	Probe		probes[PROBES];
} Survey;

static volatile Order *slots, *slot;
static Survey *surveys;
static Probe *probes;			/* this process's */
static long probed[PROBES];		/* their addresses */
static long probe_count, last_rank, load_bias;
static Order order;				/* this process's, with real addresses */
static struct
{
	unsigned char *at, original;
}			planted[PARTS + PROBES];
static int	planted_count;
static long return_address, return_sp;	/* of the call whose end is awaited */

static bool
contains(const Part *part, long address)
{
	for (; part->size; part++)
		if (address >= part->start && address < part->start + part->size)
			return true;
	return false;
}

static bool
make_writable(long address)
{
	if (mprotect((void *) (address & -4096), 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0)
		return true;
	slot->refusal = errno;
	return false;
}

static void
plant(long address, greg_t *registers)
{
	if (address == registers[REG_RIP])	/* Take one step, and plant it then. */
		registers[REG_EFL] |= TRAP_FLAG;
	else
	{
		planted[planted_count].at = (unsigned char *) address;
		planted[planted_count++].original = *(unsigned char *) address;
		*(unsigned char *) address = INT3;
	}
}

static void
plant_all(greg_t *registers)
{
	if (return_address)
		plant(return_address, registers);
	else
		for (Part *part = order.called; part->size; part++)
			if (part->is_entry)
				plant(part->start, registers);
	for (int i = 0; i < probe_count; i++)
		if (probed[i] && probes[i].passes < MOST_PASSES)
			plant(probed[i], registers);
}

/* Was one of them at this address? */
static bool
remove_all(long address)
{
	bool		was_there = false;

	for (; planted_count; planted_count--)
	{
		*planted[planted_count - 1].at = planted[planted_count - 1].original;
		was_there |= (long) planted[planted_count - 1].at == address;
	}
	return was_there;
}

typedef struct
{
	bool		is_in_call, is_within;
	long		return_address, return_sp;
} Stack;

static _Unwind_Reason_Code
look_at_frame(struct _Unwind_Context *frame, void *argument)
{
	Stack	   *stack = argument;
	int			is_exact;
	long		ip = _Unwind_GetIPInfo(frame, &is_exact);

	if (!stack->is_in_call)
	{
		stack->is_in_call = contains(order.called, ip - !is_exact);
		return _URC_NO_REASON;
	}
	if (!stack->return_address)
	{
		stack->return_address = ip;
		stack->return_sp = _Unwind_GetCFA(frame);
	}
	stack->is_within = !order.within[0].size || contains(order.within, ip - !is_exact);
	return stack->is_within ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Counts the call that the process is in, if it is in one.  Is it to be held now? */
static bool
count_call(void)
{
	Stack		stack = {0};

	_Unwind_Backtrace(look_at_frame, &stack);
	if (!stack.is_within || --order.nth > 0)
		return false;
	if (order.after && make_writable(stack.return_address))
	{
		return_address = stack.return_address;
		return_sp = stack.return_sp;
	}
	return !order.after;
}

/* Counts a pass of each probe at the address whose function this frame is of. */
static _Unwind_Reason_Code
count_passes(struct _Unwind_Context *frame, void *address)
{
	long		offset = _Unwind_GetIP(frame) - load_bias;

	for (int i = 0; i < probe_count; i++)
		if (probed[i] == (long) address && offset >= probes[i].start &&
			offset < probes[i].start + probes[i].size && !probes[i].passes++)
			probes[i].rank = ++last_rank;
	return _URC_NO_REASON;
}

static void
take_probes(void)
{
	Survey	   *survey = surveys + (slot - slots);

	probes = survey->probes;
	probe_count = survey->count;
	last_rank = 0;
	for (int i = 0; i < probe_count; i++)
	{
		probed[i] = probes[i].line ? probes[i].line + load_bias :
			(long) dlsym(RTLD_DEFAULT, probes[i].imported);
		if (probed[i] && (!i || (probed[i] ^ probed[i - 1]) >= 4096) && !make_writable(probed[i]))
			probed[i] = 0;
	}
}

static int
relocate(struct dl_phdr_info *object, size_t size, void *unused)
{
	const char *slash = strrchr(object->dlpi_name, '/');

	if (strcmp(slash ? slash + 1 : object->dlpi_name, order.library))
		return false;
	load_bias = object->dlpi_addr;
	for (int i = 0; i < PARTS; i++)
	{
		order.called[i].start += object->dlpi_addr;
		order.within[i].start += object->dlpi_addr;
	}
	return true;
}

static bool
has_new_order(void)
{
	for (slot = slots; slot < slots + SLOTS; slot++)
		if (slot->pid == getpid())
			return slot->given != order.given;
	slot = (volatile Order *) &order;
	return false;
}

static void
take_order(void)
{
	order = *slot;
	return_address = 0;
	if (!dl_iterate_phdr(relocate, NULL))
	{
		slot->refusal = ENOENT;
		order.called[0].size = 0;
	}
	else if (order.imported[0])
		order.called[0] = (Part) {(long) dlsym(RTLD_DEFAULT, order.imported), 1, true};
	for (Part *part = order.called; part->size; part++)
		part->is_entry = part->is_entry && make_writable(part->start);
	if (surveys)
		take_probes();
	if (order.after)			/* The call may have begun. */
		count_call();
}

/* Until the next order.  An immediate shutdown ends the process where it is. */
static void
hold(void)
{
	struct timespec second = {1, 0};
	pid_t		postmaster = getppid();
	sigset_t	quit, wake;

	sigemptyset(&quit);
	sigaddset(&quit, SIGQUIT);
	sigemptyset(&wake);
	sigaddset(&wake, SIGCONT);
	slot->reached = order.given;
	sigprocmask(SIG_UNBLOCK, &quit, NULL);
	while (!has_new_order())
	{
		sigtimedwait(&wake, NULL, &second);
		if (getppid() != postmaster)
			_exit(2);
	}
	sigprocmask(SIG_BLOCK, &quit, NULL);
}

static bool
has_arrived(const greg_t *registers)
{
	if (return_address)			/* A recursive call returns deeper in the stack. */
		return registers[REG_RSP] >= return_sp;
	if (order.argument[0] && strcmp((char *) registers[REG_RDI], order.argument))
		return false;
	return count_call();
}

static void
handle(int signal, siginfo_t *info, void *context)
{
	greg_t	   *registers = ((ucontext_t *) context)->uc_mcontext.gregs;
	bool		is_breakpoint = remove_all(registers[REG_RIP] - 1) &&
		signal == SIGTRAP && !(registers[REG_EFL] & TRAP_FLAG);
	int			error = errno;
	bool		is_new;

	registers[REG_EFL] &= ~TRAP_FLAG;
	if (is_breakpoint)
	{
		registers[REG_RIP]--;
		if (probe_count)
			_Unwind_Backtrace(count_passes, (void *) registers[REG_RIP]);
		else if (has_arrived(registers))
		{
			hold();
			if (order.fails)	/* Return -1, in place of the call. */
			{
				registers[REG_RIP] = *(long *) registers[REG_RSP];
				registers[REG_RSP] += sizeof(long);
				registers[REG_RAX] = -1;
				error = order.fails;
			}
		}
	}
	if ((is_new = has_new_order()))
		take_order();
	plant_all(registers);
	if (is_new)
		slot->taken = order.given;
	errno = error;
}

/* In place of libc's.  A breakpoint ends a process that has blocked SIGTRAP. */
int
sigprocmask(int how, const sigset_t *signals, sigset_t *old)
{
	sigset_t	others;

	if (signals && how == SIG_BLOCK)
	{
		others = *signals;
		sigdelset(&others, SIGTRAP);
		signals = &others;
	}
	return syscall(SYS_rt_sigprocmask, how, signals, old, _NSIG / 8);
}

static void *
map_file(const char *variable, size_t size)
{
	const char *path = getenv(variable);
	int			file = path ? open(path, O_RDWR) : -1;
	void	   *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	close(file);
	return mapped == MAP_FAILED ? NULL : mapped;
}

__attribute__((constructor))
static void
listen_for_orders(void)
{
	struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART};

	slots = map_file("PGTLA_HOLDS", SLOTS * sizeof(Order));
	surveys = map_file("PGTLA_SURVEYS", SLOTS * sizeof(Survey));
	if (!slots)
		return;
	sigfillset(&action.sa_mask);
	sigaction(SIGCONT, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
}
