/* Each way to come by a pointer that the verifier takes for a number. */
#include "common.h"

#define SUPER(file) ((file)->f_path.mnt->mnt_sb)

static __always_inline long inlined(struct file *file) { return SUPER(file)->s_magic; }
static __noinline struct super_block *returned(struct file *file) { return SUPER(file); }
__noinline long global_function(struct file *file) { return SUPER(file)->s_magic; }
static __noinline void into_argument(struct file *file, struct super_block **sb) { *sb = SUPER(file); }
static __noinline char first_of(const char *text) { return *text; }

EXPECT(through_macro, 0x9fa0);
EXPECT(through_inlined, 0x9fa0);
EXPECT(through_result, 0x9fa0);
EXPECT(through_global, 0x9fa0);
EXPECT(through_stack, 0x9fa0);
EXPECT(kernel_and_stack, 214);
SEC("kprobe/vfs_read")
int BPF_KPROBE(calls, struct file *file, char *buf, size_t count)
{
	struct super_block *sb;
	char local[] = { count + 19, 0 };

	through_macro = SUPER(file)->s_magic;
	through_inlined = inlined(file);
	through_result = returned(file)->s_magic;
	through_global = global_function(file);
	into_argument(file, &sb);
	through_stack = sb->s_magic;
	kernel_and_stack = first_of((const char *)file->f_path.dentry->d_name.name) + first_of(local);
	return 0;
}

EXPECT(subscript, 115);
EXPECT(name_length, 7);
EXPECT(depth, 1);
EXPECT(copied_struct, 0x9fa0);
EXPECT(faulted, 1);
SEC("kprobe/vfs_read")
int BPF_KPROBE(shapes, struct file *file, char *buf, size_t count)
{
	struct dentry *dentry = file->f_path.dentry;
	const unsigned char *name = dentry->d_name.name;
	struct path path = file->f_path;
	int i;

	subscript = name[count - COUNT + 3];
	for (i = 0; i < 32 && name[i]; i++)
		;
	name_length = i;
	for (i = 0; i < 16 && dentry != dentry->d_parent; i++)
		dentry = dentry->d_parent;
	depth = i;
	copied_struct = path.mnt->mnt_sb->s_magic;
	faulted = 1 + ((struct file *)count)->f_inode->i_ino;
	return 0;
}

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct file *);
} files SEC(".maps");

SEC("kprobe/vfs_read")
int BPF_KPROBE(save, struct file *file)
{
	u32 key = 0;

	return bpf_map_update_elem(&files, &key, &file, BPF_ANY);
}

struct walk { struct file *file; s64 *total; };

static long add_letter(u32 index, struct walk *walk)
{
	*walk->total += walk->file->f_path.dentry->d_name.name[index];
	return 0;
}

EXPECT(from_map, 0x9fa0);
EXPECT(from_helper, 1);
EXPECT(in_callback, 219);
SEC("kretprobe/vfs_read")
int restore(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	u32 key = 0;
	struct file **saved = bpf_map_lookup_elem(&files, &key);

	if (!saved)
		return 0;
	from_map = SUPER(*saved)->s_magic;
	from_helper = task->group_leader->tgid;
	in_callback = 0;
	bpf_loop(2, add_letter, &(struct walk){ *saved, &in_callback }, 0);
	return 0;
}

/* These differ from the running kernel's, as a header from another version would. */
struct task_struct___other {
	long pid;
} __attribute__((preserve_access_index));
struct super_block___other {
	unsigned long s_blocksize_bits;
} __attribute__((preserve_access_index));
struct sk_buff___other {
	unsigned char padding : 2, pkt_type : 3;
} __attribute__((preserve_access_index));
struct flags { unsigned low : 4; int high : 4; };

EXPECT(narrowed, 10);
EXPECT(narrowed_signed, 1);
EXPECT(bitfields_agree, 1);
EXPECT(moved_bitfield, 0x66);
EXPECT(plain_bitfields, 66);
SEC("kprobe/vfs_read")
int BPF_KPROBE(fields, struct file *file, char *buf)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	/* Places the bitfield over the first letter of the buffer, so that its value is known. */
	struct sk_buff___other *other = (void *)buf - bpf_core_field_offset(other->pkt_type);
	struct sk_buff *skb = (void *)other;

	narrowed = ((struct super_block___other *)SUPER(file))->s_blocksize_bits;
	narrowed_signed = ((struct task_struct___other *)task)->pid;
	bitfields_agree = task->in_execve == BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) &&
			  task->sched_contributes_to_load == BPF_CORE_READ_BITFIELD_PROBED(task, sched_contributes_to_load);
	moved_bitfield = other->pkt_type << 4 | skb->pkt_type;
	plain_bitfields = ((struct flags *)buf)->high * 10 + ((struct flags *)buf)->low;
	return 0;
}

EXPECT(user_by_address, 102);
EXPECT(user_by_tag, 114);
SEC("kprobe/vfs_read")
int BPF_KPROBE(user, struct file *file, char *buf)
{
	user_by_address = buf[0];
	return 0;
}

SEC("kprobe/vfs_read")
int BPF_KPROBE(tagged, struct file *file, char __user *buf)
{
	user_by_tag = buf[1];
	return 0;
}

EXPECT(user_in_fentry, 111);
EXPECT(past_typed_pointers, 118);
SEC("fentry/vfs_read")
int BPF_PROG(typed, struct file *file, char *buf)
{
	user_in_fentry = buf[2];
	past_typed_pointers = file->f_path.dentry->d_name.name[0];
	return 0;
}

EXPECT(user_in_tracepoint, 110);
SEC("tp/syscalls/sys_enter_faccessat2")
int tracepoint(struct trace_event_raw_sys_enter *ctx)
{
	user_in_tracepoint = ((char *)ctx->args[1])[1];
	return 0;
}

/* This type of program has no bpf_probe_read, so the choice is made in its own code. */
EXPECT(kernel_in_tc, 1);
EXPECT(user_in_tc, 47);
SEC("tc")
int network(struct __sk_buff *skb)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	kernel_in_tc = task->group_leader->pid;
	user_in_tc = *(char *)task->mm->arg_start;
	return 0;
}

static __noinline long third(struct pt_regs *registers) { return PT_REGS_PARM3(registers); }

EXPECT(context_or_kernel, 154);
SEC("kprobe/vfs_read")
int either_registers(struct pt_regs *ctx)
{
	u64 saved = bpf_task_pt_regs(bpf_get_current_task_btf());
	static volatile u64 as_number;

	as_number = saved;
	context_or_kernel = third(ctx) + third((void *)as_number);
	return 0;
}

EXPECT(overwritten, 1);
SEC("fentry/vfs_read")
int BPF_PROG(typed_then_read)
{
	struct task_struct *task = bpf_get_current_task_btf();

	bpf_core_read(&task, sizeof(task), &task->group_leader);
	overwritten = task->pid;
	return 0;
}

__noinline long global_and_typed(struct file *file) { return file->f_inode->i_sb->s_magic; }

EXPECT(typed_through_global, 0x9fa0);
SEC("fentry/vfs_read")
int BPF_PROG(typed_call, struct file *file)
{
	typed_through_global = global_and_typed(file);
	return 0;
}

EXPECT(in_container, 1);
EXPECT(before_the_start, 1);
SEC("fentry/vfs_read")
int BPF_PROG(containers, struct file *file)
{
	struct mount *mount = (void *)file->f_path.mnt - bpf_core_field_offset(mount->mnt);
	struct proc_inode *inode = (void *)file->f_inode - bpf_core_field_offset(inode->vfs_inode);

	in_container = mount->mnt_parent->mnt_id > 0 && mount->mnt_mountpoint->d_name.name[0] == 'p';
	before_the_start = inode->pde->name[0] == 'v';
	return 0;
}

static __always_inline char second_of_user(const char __user *text) { return text[1]; }

EXPECT(tagged_on_another_branch, 118);
SEC("kprobe/vfs_read")
int BPF_KPROBE(either_space, struct file *file, char *buf, size_t count)
{
	const char *name = (void *)file->f_path.dentry->d_name.name;

	tagged_on_another_branch = name[0];
	if (count != COUNT)
		tagged_on_another_branch += second_of_user((void __user *)name);
	return 0;
}
