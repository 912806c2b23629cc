#include "common.h"

EXPECT(magic, 0x9fa0);

SEC("kprobe/vfs_read")
int BPF_KPROBE(follow, struct file *file)
{
	magic = file->f_path.mnt->mnt_sb->s_magic;
	return 0;
}
