/* C that needs a rewrite outside kprobes. One file has it all, as vmlinux.h is slow to compile. */
#include "common.h"

#define OUTER(pointer, type, member) \
	((type *)((char *)(pointer) - __builtin_preserve_field_info(((type *)0)->member, 0)))

static __noinline struct mount *mount_of(struct file *file)
{
	return OUTER(file->f_path.mnt, struct mount, mnt);
}

EXPECT(across_a_call, 112);
EXPECT(threads, 1);
EXPECT(by_index, 105);
EXPECT(from_flexible_array, 1);
EXPECT(from_whole_copy, 0x9fa0);
SEC("fentry/vfs_read")
int BPF_PROG(typed, struct file *file, char *buf, size_t count)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct list_head *head = &task->signal->thread_head, *node = head->next;
	struct inode copy = *file->f_inode;
	s64 found = 0;

	if (count != COUNT)
		return 0;
	across_a_call = mount_of(file)->mnt_mountpoint->d_name.name[0];
	for (int i = 0; i < 8 && node != head; i++, node = node->next)
		found += OUTER(node, struct task_struct, thread_node)->pid == 1;
	threads = found;
	by_index = task->comm[count - COUNT + 2];
	from_flexible_array = task->thread_pid->numbers[task->thread_pid->level].nr;
	from_whole_copy = copy.i_sb->s_magic;
	return 0;
}

MAP(by_file, HASH, struct file *, u64);
MAP(by_pid, HASH, u32, u64);

EXPECT(after_being_a_key, 0x9fa0);
EXPECT(by_kernel_key, 5);
SEC("fexit/vfs_read")
int BPF_PROG(keys, struct file *file)
{
	u64 five = 5, *value;
	u32 one = 1;

	if (!bpf_map_lookup_elem(&by_file, &file))
		after_being_a_key = file->f_inode->i_sb->s_magic;
	bpf_map_update_elem(&by_pid, &bpf_get_current_task_btf()->tgid, &five, BPF_ANY);
	if ((value = bpf_map_lookup_elem(&by_pid, &one)))
		by_kernel_key = *value;
	return 0;
}

EXPECT(from_user_struct, 4321);
SEC("fentry/" SYSCALL("nanosleep"))
int BPF_PROG(user_struct, struct pt_regs *registers)
{
	from_user_struct = ((struct __kernel_timespec *)PT_REGS_PARM1(registers))->tv_nsec;
	return 0;
}

EXPECT(from_user_argument, 4321);
SEC("fentry/get_timespec64")
int BPF_PROG(user_argument, struct timespec64 *to, struct __kernel_timespec *from)
{
	/* On arm64 the guest's `poll` comes here too, with a longer time. */
	if (from->tv_nsec < 1000000)
		from_user_argument = from->tv_nsec;
	return 0;
}

EXPECT(name_length, 7);
EXPECT(names_compared, 1);
EXPECT(padded_copy, 0x636f7270);
EXPECT(cut_copy, 0x726576);
SEC("kprobe/vfs_read")
int BPF_KPROBE(strings, struct file *file, char *buf, size_t count)
{
	const char *name = (const char *)file->f_path.dentry->d_name.name;

	if (count != COUNT)
		return 0;
	name_length = __builtin_strlen(name);
	names_compared = !__builtin_strcmp(name, "version") && __builtin_strcmp(name, "vers") > 0 &&
			 __builtin_strcmp(name, "versions") < 0 && !__builtin_strncmp(buf, "from us", 7);
	padded_copy = -1;
	__builtin_strncpy((char *)&padded_copy, file->f_inode->i_sb->s_type->name, 8);
	__builtin_strncpy((char *)&cut_copy, name, 3);
	return 0;
}

EXPECT(by_remainder, 8);
SEC("kprobe/vfs_read")
int BPF_KPROBE(remainder, struct file *file, char *buf, size_t count)
{
	static const char digits[10] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 };

	if (count % 1000 == COUNT)
		by_remainder = digits[count % 10];
	return 0;
}

struct link { long number; struct link *next; };

EXPECT(past_the_end, 100);
SEC("uprobe//init:given_list")
int BPF_KPROBE(null_after_load, struct link *first)
{
	struct link *second = first->next;

	past_the_end = second->number;
	past_the_end += second ? 10 : 100;
	return 0;
}

MAP(tasks, ARRAY, u32, struct task_struct *);

EXPECT(from_cold_page, 69);
EXPECT(kernel_pointer_from_map, 1);
SEC("uprobe.s//init:given_cold_page")
int BPF_KPROBE(sleepable, const char *page)
{
	u32 key = 0;
	struct task_struct **task = bpf_map_lookup_elem(&tasks, &key);

	from_cold_page = page[1];
	if (!task)
		return 0;
	*task = (void *)bpf_get_current_task();
	USE(task);
	kernel_pointer_from_map = (*task)->tgid;
	return 0;
}

EXPECT(copied_from_record, 0x74696e69);
EXPECT(indexed_in_record, 110);
SEC("tp/sched/sched_switch")
int record(struct trace_event_raw_sched_switch *ctx)
{
	if (ctx->prev_pid != 1)
		return 0;
	__builtin_memcpy(&copied_from_record, ctx->prev_comm, 5);
	indexed_in_record = ctx->prev_comm[*(volatile pid_t *)&ctx->prev_pid];
	return 0;
}

struct trace_event_raw_sched_switch___new { pid_t prev_pid; } __attribute__((preserve_access_index));

EXPECT(from_whole_record, 110);
EXPECT(from_flavour, 1);
SEC("tp/sched/sched_switch")
int whole_record(struct trace_event_raw_sched_switch *ctx)
{
	struct trace_event_raw_sched_switch___new *flavour = (void *)ctx;
	struct trace_event_raw_sched_switch copy = *ctx;

	if (copy.prev_pid != 1)
		return 0;
	from_whole_record = copy.prev_comm[1];
	from_flavour = bpf_core_type_exists(*flavour) ? flavour->prev_pid : ctx->next_pid;
	return 0;
}

struct named { u32 pid; char name[20]; };
MAP(names, ARRAY, u32, struct named);

EXPECT(copied_to_value, 110);
EXPECT(joined, 118);
SEC("kprobe/vfs_read")
int BPF_KPROBE(join, struct file *file, char *buf, size_t count)
{
	struct dentry *parts[2] = { file->f_path.dentry->d_parent, file->f_path.dentry };
	struct named *value = bpf_map_lookup_elem(&names, &(u32){ 0 });
	char path[200] = {};
	int length = 0;

	if (count != COUNT || !value)
		return 0;
	__builtin_strcpy(value->name, (char *)parts[1]->d_name.name);
	copied_to_value = value->name[6];
	for (int i = 0; i < count - COUNT + 2 && i < 2 && length <= 100; i++) {
		path[length++] = '/';
		int copied = bpf_probe_read_kernel_str(path + length, 64, parts[i]->d_name.name);
		if (copied <= 0)
			break;
		length += copied - 1;
	}
	joined = path[3];
	return 0;
}

char reversed[40];

EXPECT(after_two_loops, 120);
SEC("kprobe/vfs_read")
int BPF_KPROBE(two_loops, struct file *file, char *buf, size_t count)
{
	int n = file->f_path.dentry->d_name.len;
	char text[600];

	if (count != COUNT || n < 0 || n >= 500)
		return 0;
	__builtin_memset(text, 'x', n);
	__builtin_memmove(text + 1, text, n);
	after_two_loops = text[7];
	return 0;
}

EXPECT(last_letter, 110);
SEC("kprobe/vfs_read")
int BPF_KPROBE(counted, struct file *file, char *buf, size_t count)
{
	const char *name = (const char *)file->f_path.dentry->d_name.name;
	int length = __builtin_strlen(name);

	if (count != COUNT || length > 32)
		return 0;
	for (int i = 0; i < length; i++)
		reversed[i] = name[length - 1 - i];
	last_letter = reversed[0];
	return 0;
}

EXPECT(cut_short, 0);
EXPECT(before_the_middle, 101);
SEC("kprobe/vfs_read")
int BPF_KPROBE(indices, struct file *file, char *buf, size_t count)
{
	int back = file->f_path.dentry->d_name.len - 10;
	char name[64], *middle = name + 4;
	int length = bpf_probe_read_kernel_str(name, sizeof(name), file->f_path.dentry->d_name.name);

	if (count != COUNT || length < 2 || back < -4 || back > 4)
		return 0;
	name[length - 2] = 0;
	cut_short = name[6];
	before_the_middle = middle[back];
	return 0;
}

/* Clang 14 puts the end of this comparison's loop before its start. */
EXPECT(opened, 1);
SEC("fmod_ret/security_file_open")
int BPF_PROG(open_by_name, struct file *file)
{
	if (!__builtin_strcmp((char *)file->f_path.dentry->d_name.name, "version"))
		opened++;
	return 0;
}

EXPECT(from_packet_copy, 200);
SEC("xdp")
int copy_packet(struct xdp_md *ctx)
{
	struct { u64 queue; u8 bytes[700]; } event = { ctx->rx_queue_index };
	u8 *data = (u8 *)(long)ctx->data;

	if (data + 300 > (u8 *)(long)ctx->data_end)
		return XDP_PASS;
	__builtin_memcpy(event.bytes, data, 300);
	USE(&event);
	from_packet_copy = event.bytes[200];
	return XDP_PASS;
}

EXPECT(path_length, 14);
EXPECT(through_moved_pointer, 0x9fa0);
SEC("lsm/file_open")
int BPF_PROG(guard, struct file *file)
{
	struct { struct file *file; char path[2000]; } event;
	long length = bpf_d_path(&file->f_path, event.path, sizeof(event.path));

	event.file = file;
	USE(&event);
	if (!__builtin_strcmp(event.path, "/proc/version")) {
		path_length = length;
		through_moved_pointer = event.file->f_inode->i_sb->s_magic;
	}
	return 0;
}

EXPECT(in_xdp, 200);
SEC("xdp")
int early(struct xdp_md *ctx)
{
	u8 bytes[700];

	if (!bpf_xdp_load_bytes(ctx, 0, bytes + 300, 400))
		in_xdp = bytes[500];
	return XDP_PASS;
}

EXPECT(in_tc, 200);
SEC("tc")
int late(struct __sk_buff *skb)
{
	u8 bytes[700];

	if (!bpf_skb_load_bytes(skb, 0, bytes + 300, 400))
		in_tc = bytes[500];
	return 0;
}

EXPECT(in_iterator, 1);
SEC("iter/task")
int iterator(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	char name[1000];

	if (!task)
		return 0;
	__builtin_strncpy(name, task->comm, sizeof(name));
	if (!__builtin_strcmp(name, "init"))
		in_iterator = task->tgid;
	return 0;
}
