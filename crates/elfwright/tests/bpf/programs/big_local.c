#include "common.h"

EXPECT(magic, 0x9fa0);

SEC("kprobe/vfs_read")
int snapshot(struct pt_regs *ctx, struct file *file)
{
	struct super_block *sb = file->f_path.mnt->mnt_sb;
	struct super_block copy = {};

	bpf_probe_read_kernel(&copy, sizeof(copy), sb);
	magic = copy.s_magic;
	return 0;
}
