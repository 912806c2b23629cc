/* Arguments that are declared after the context. */
#include "common.h"

EXPECT(kprobe_count, 77);
EXPECT(kprobe_position, 1);
SEC("kprobe/vfs_read")
int kprobe(struct pt_regs *ctx, struct file *file, char *buf, size_t count, loff_t *position)
{
	kprobe_count = count;
	kprobe_position = *position + 1;
	return 0;
}

EXPECT(syscall_fd, -7);
EXPECT(syscall_path, 110);
EXPECT(syscall_flags, 0x100);
SEC("ksyscall/faccessat2")
int syscall(struct pt_regs *ctx, int fd, const char *path, int mode, int flags)
{
	syscall_fd = fd;
	syscall_path = path[1];
	syscall_flags = flags;
	return 0;
}

EXPECT(uprobe_text, 117);
EXPECT(uprobe_number, -42);
SEC("uprobe//init:traced")
int uprobe(struct pt_regs *ctx, const char *text, long number)
{
	uprobe_text = *text;
	uprobe_number = number;
	return 0;
}

EXPECT(fentry_magic, 0x9fa0);
SEC("fentry/vfs_read")
int fentry(void *ctx, struct file *file)
{
	fentry_magic = file->f_inode->i_sb->s_magic;
	return 0;
}

EXPECT(raw_tracepoint_mode, 4);
SEC("raw_tp/sys_enter")
int raw_tracepoint(void *ctx, struct pt_regs *registers, long number)
{
	if (number == 439)
		raw_tracepoint_mode = PT_REGS_PARM3(registers);
	return 0;
}
