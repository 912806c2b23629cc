/* Frames and chains that do not fit. */
#include "common.h"

static __noinline long leaf(const char *buf)
{
	char text[400];

	bpf_probe_read_user_str(text, sizeof(text), buf);
	return text[5];
}

EXPECT(long_chain, 219);
SEC("kprobe/vfs_read")
int BPF_KPROBE(chain, struct file *file, char *buf)
{
	char text[300];

	bpf_probe_read_user_str(text, sizeof(text), buf);
	long_chain = leaf(buf) + text[0];
	return 0;
}

EXPECT(many_locals, 83);
SEC("kprobe/vfs_read")
int BPF_KPROBE(frame, struct file *file, char *buf, size_t count)
{
	char a[250] = { 1 }, b[240] = { 2 }, c[230] = { 3 };

	c[count & 127] = count;
	USE(a);
	USE(b);
	USE(c);
	many_locals = a[0] + b[0] + c[0] + c[COUNT] + a[249];
	return 0;
}

/* Smaller than in any real kernel, as if it had grown since this was compiled. */
struct super_block___old {
	char padding[952];
	struct list_head s_inodes_wb;
} __attribute__((preserve_access_index));
struct qstr___old {
	const unsigned char *name;
	u32 padding;
} __attribute__((preserve_access_index, packed));

EXPECT(grown_by_assignment, 1);
EXPECT(grown_by_helper, 1);
EXPECT(grown_on_stack, 118);
SEC("kprobe/vfs_read")
int BPF_KPROBE(grown, struct file *file)
{
	struct super_block___old *sb = (void *)file->f_inode->i_sb, assigned = *sb, read;
	struct qstr___old name = *(struct qstr___old *)&file->f_path.dentry->d_name;

	bpf_probe_read_kernel(&read, sizeof(read), sb);
	/* The last field is an empty list, which points to itself. */
	grown_by_assignment = assigned.s_inodes_wb.next == &sb->s_inodes_wb;
	grown_by_helper = read.s_inodes_wb.next == &sb->s_inodes_wb;
	grown_on_stack = name.name[0];
	return 0;
}

EXPECT(tested_length, 102);
SEC("fentry/vfs_read")
int BPF_PROG(length, struct file *file, char *buf, size_t count)
{
	struct { u64 length; char text[4000]; } event = { count };
	u64 length;

	USE(&event);
	length = event.length;
	if (length > 100)
		return 0;
	bpf_probe_read_user(event.text, length, buf);
	tested_length = event.text[0];
	return 0;
}
