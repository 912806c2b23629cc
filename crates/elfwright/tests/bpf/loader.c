/* The only process of a guest. It loads each object in /objects and reports on the second serial
 * port, a line for each fact:
 *
 *   verdict OBJECT PROGRAM accept|reject WHY
 *   depth OBJECT PROGRAM FUNCTION BYTES
 *   value OBJECT VARIABLE NUMBER
 *
 * With `run` on the kernel's command line, it also attaches the programs and triggers them. */
#define _GNU_SOURCE
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <termios.h>
#include <unistd.h>

/* QEMU's arm64 machine has one serial port. */
#ifdef __aarch64__
#define PORT "/dev/ttyAMA0"
#else
#define PORT "/dev/ttyS1"
#endif

static FILE *out;
static const char *object_name;
static struct bpf_object *object;
static struct btf *vmlinux;
static char log_text[1 << 16];

static void require(int holds, const char *what)
{
	if (holds)
		return;
	fprintf(out, "failed %s %s: %m\n", object_name, what);
	tcdrain(fileno(out));
	reboot(RB_AUTOBOOT);
}

/* The log lists the depths in the order of the functions that survive verification. */
static void report_depths(int fd, const char *program)
{
	struct bpf_func_info functions[256];
	struct bpf_prog_info info = { .nr_func_info = 256, .func_info = (long)functions,
				      .func_info_rec_size = sizeof(functions[0]) };
	const struct btf *btf = bpf_object__btf(object);
	char *depths = strstr(log_text, "stack depth ");
	__u32 size = sizeof(info);

	require(depths && !bpf_obj_get_info_by_fd(fd, &info, &size), "finding the depths");
	depths += strlen("stack depth");
	for (__u32 i = 0; i < info.nr_func_info; i++)
		fprintf(out, "depth %s %s %s %ld\n", object_name, program,
			btf__name_by_offset(btf, btf__type_by_id(btf, functions[i].type_id)->name_off),
			strtol(depths + 1, &depths, 10));
}

typeof(bpf_prog_load) __real_bpf_prog_load;

/* libbpf gives up on an object at the first program that is rejected. This gets a verdict for each
 * by handing it something else in that program's place. */
int __wrap_bpf_prog_load(enum bpf_prog_type type, const char *name, const char *license,
			 const struct bpf_insn *code, size_t count, struct bpf_prog_load_opts *given)
{
	if (!name || !bpf_object__find_program_by_name(object, name))
		return __real_bpf_prog_load(type, name, license, code, count, given);

	struct bpf_prog_load_opts options = *given;
	options.log_buf = log_text;
	options.log_size = sizeof(log_text);
	options.log_level = 4;
	log_text[0] = 0;
	int fd = __real_bpf_prog_load(type, name, license, code, count, &options);
	if (fd >= 0) {
		fprintf(out, "verdict %s %s accept\n", object_name, name);
		report_depths(fd, name);
		return fd;
	}
	for (char *end; (end = strchr(log_text, '\n'));)
		*end = ' ';
	fprintf(out, "verdict %s %s reject %.300s\n", object_name, name, log_text);
	return open("/dev/null", O_RDONLY);
}

/* Real tools choose their targets and map sizes as they start. */
static void make_loadable(void)
{
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		int is_ring = bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF;
		if (!bpf_map__max_entries(map) || bpf_map__max_entries(map) > 64)
			bpf_map__set_max_entries(map, is_ring ? 4096 : 64);
		bpf_map__set_pin_path(map, NULL);
	}
	bpf_object__for_each_program(program, object) {
		const char *section = bpf_program__section_name(program), *target = strchr(section, '/');
		enum bpf_prog_type type = bpf_program__type(program);
		int is_tracepoint = !strncmp(section, "tp_btf", 6);
		char name[128];

		if (type == BPF_PROG_TYPE_UNSPEC)
			bpf_program__set_type(program, BPF_PROG_TYPE_XDP);
		if (type != BPF_PROG_TYPE_TRACING || !strncmp(section, "iter", 4))
			continue;
		snprintf(name, sizeof(name), "%s%s", is_tracepoint ? "btf_trace_" : "", target ? target + 1 : "?");
		if (btf__find_by_name_kind(vmlinux, name, is_tracepoint ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC) < 0)
			bpf_program__set_autoload(program, false);
	}
}

/* The targets of the uprobes. */
__attribute__((noipa)) long traced(const char *text, long number)
{
	return *text + number;
}

__attribute__((noipa)) long given_list(const long *first)
{
	return *first;
}

__attribute__((noipa)) long given_cold_page(const char *page)
{
	return *page;
}

__attribute__((noipa)) long given_shared_page(const char *page)
{
	return *page;
}

__attribute__((noipa)) void *given_slow_page(void *page)
{
	return *(void **)page;
}

static void iterate(struct bpf_link *link)
{
	char byte;

	require(!read(bpf_iter_create(bpf_link__fd(link)), &byte, 1), "iterating");
}

static void start_programs(void)
{
	struct bpf_program *program;
	struct bpf_link *link;
	unsigned char packet[512];

	for (unsigned i = 0; i < sizeof(packet); i++)
		packet[i] = i;
	bpf_object__for_each_program(program, object) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet));
		enum bpf_prog_type type = bpf_program__type(program);

		if (type == BPF_PROG_TYPE_XDP || type == BPF_PROG_TYPE_SCHED_CLS)
			bpf_prog_test_run_opts(bpf_program__fd(program), &run);
		else if (!(link = bpf_program__attach(program)))
			fprintf(out, "unattached %s %s\n", object_name, bpf_program__name(program));
		else if (bpf_program__expected_attach_type(program) == BPF_TRACE_ITER)
			iterate(link);
	}
}

static __u64 skipped_runs(struct bpf_object *from)
{
	int map = bpf_object__find_map_fd_by_name(from, "elfwright_busy");
	__u64 total = 0, count;

	for (__u32 key = 0; map >= 0 && !bpf_map_lookup_elem(map, &key, &count); key++)
		total += count;
	return total;
}

static volatile int is_stopping;

static void *keep_calling(void *calls)
{
	for (; !is_stopping; ++*(volatile long *)calls)
		syscall(SYS_getsid, 0);
	return NULL;
}

/* Wakes at a higher priority in the middle of another thread's run, many times. */
static void preempt(void)
{
	long calls = 0, wakings = 0;
	pthread_t thread;

	pthread_create(&thread, NULL, keep_calling, &calls);
	require(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "raising the priority");
	for (; wakings < 100 || calls < 50; wakings++) {
		usleep(1000);
		syscall(SYS_getpgid, 0);
	}
	is_stopping = 1;
	pthread_join(thread, NULL);
	is_stopping = 0;
	require(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }), "lowering the priority");
	fprintf(out, "value %s calls %ld\n", object_name, calls + wakings);
}

/* Kernel 6.1 holds a lock of the CPU's while a uprobe runs, so there only one can be asleep. */
static int runs_one_uprobe_at_a_time(void)
{
	struct utsname kernel;

	return !uname(&kernel) && !strncmp(kernel.release, "6.1.", 4);
}

/* Holds each thread in a page fault until all are in one. A page then gets its own address. */
static void hold_in_faults(void)
{
	enum { THREADS = 48, PAGE = 4096, PATIENCE_MS = 60000 };
	static long content[PAGE / sizeof(long)];
	char *pages = mmap(NULL, THREADS * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (long)pages, THREADS * PAGE }, UFFDIO_REGISTER_MODE_MISSING };
	int faults = syscall(SYS_userfaultfd, O_NONBLOCK), filled = 0;
	pthread_t threads[THREADS];
	struct uffd_msg fault;

	require(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) &&
		!ioctl(faults, UFFDIO_REGISTER, &range), "registering the pages");
	for (int i = 0; i < THREADS; i++) {
		pthread_create(&threads[i], NULL, given_slow_page, pages + i * PAGE);
		require(poll(&(struct pollfd){ faults, POLLIN }, 1, PATIENCE_MS) > 0 &&
			read(faults, &fault, sizeof(fault)) > 0, "waiting for a fault");
		if (i + 1 < THREADS && !runs_one_uprobe_at_a_time())
			continue;
		for (; filled <= i; filled++) {
			content[0] = (long)(pages + filled * PAGE);
			require(!ioctl(faults, UFFDIO_COPY, &(struct uffdio_copy){ content[0], (long)content, PAGE }), "filling");
			pthread_join(threads[filled], NULL);
		}
	}
}

static void report_values(struct bpf_object *from, const char *name)
{
	const struct btf *btf = bpf_object__btf(from);
	int id = btf__find_by_name_kind(btf, ".bss", BTF_KIND_DATASEC), zero = 0;
	static char bytes[1 << 17];

	fprintf(out, "value %s skipped %llu\n", name, skipped_runs(from));
	if (id < 0 || bpf_map_lookup_elem(bpf_object__find_map_fd_by_name(from, ".bss"), &zero, bytes))
		return;
	const struct btf_type *section = btf__type_by_id(btf, id);
	for (int i = 0; i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *variable = btf_var_secinfos(section) + i;
		fprintf(out, "value %s %s %lld\n", name,
			btf__name_by_offset(btf, btf__type_by_id(btf, variable->type)->name_off),
			*(__s64 *)(bytes + variable->offset));
	}
}

/* A stress runs alone, so that each of its calls is one run. */
static void stress(void (*run)(void))
{
	struct bpf_link *links[2];
	struct bpf_program *program;
	int count = 0;

	bpf_object__for_each_program(program, object)
		require((links[count++] = bpf_program__attach(program)) != NULL, "attaching");
	run();
	while (count--)
		bpf_link__destroy(links[count]);
}

static void trigger(void)
{
	char buffer[77] = "from user space";

	require(read(open("/proc/version", O_RDONLY), buffer, sizeof(buffer)) > 0, "reading");
	traced("uprobe", -42);
	given_list((long[]){ 5, 0 });
	given_cold_page(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("/init", O_RDONLY), 0));
	given_shared_page(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open("/init", O_RDONLY), 0));
	syscall(SYS_nanosleep, &(struct timespec){ 0, 4321 }, NULL);
	poll(NULL, 0, 20);
	syscall(SYS_faccessat2, -7, "/no/such", 4, 0x100);
}

int main(int argc, char **argv)
{
	int is_running = argc > 1 && !strcmp(argv[argc - 1], "run");
	struct bpf_object *loaded[256];
	glob_t files;

	/* Anywhere but in a guest, this would load programs into a real kernel and then reboot it. */
	if (getpid() != 1)
		return 2;
	mkdir("/proc", 0), mkdir("/sys", 0);
	mount("", "/dev", "devtmpfs", 0, NULL), mount("", "/proc", "proc", 0, NULL);
	mount("", "/sys", "sysfs", 0, NULL), mount("", "/sys/kernel/tracing", "tracefs", 0, NULL);
	mount("", "/sys/kernel/debug", "debugfs", 0, NULL);
	out = stderr = fopen(PORT, "w");
	setlinebuf(out);
	vmlinux = btf__load_vmlinux_btf();

	require(!glob("/objects/*", 0, NULL, &files) && files.gl_pathc <= 256, "listing");
	for (size_t i = 0; i < files.gl_pathc; i++) {
		object_name = basename(files.gl_pathv[i]);
		require((loaded[i] = object = bpf_object__open(files.gl_pathv[i])) != NULL, "opening");
		make_loadable();
		if (bpf_object__load(object))
			fprintf(out, "unloadable %s\n", object_name);
		else if (is_running && strstr(object_name, "preempted"))
			stress(preempt);
		else if (is_running && strstr(object_name, "asleep"))
			stress(hold_in_faults);
		else if (is_running)
			start_programs();
		if (!is_running)
			bpf_object__close(object);
	}
	if (is_running) {
		trigger();
		for (size_t i = 0; i < files.gl_pathc; i++)
			report_values(loaded[i], basename(files.gl_pathv[i]));
	}
	fprintf(out, "done\n");
	tcdrain(fileno(out));
	return reboot(RB_AUTOBOOT);
}
