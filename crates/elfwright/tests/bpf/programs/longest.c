/* The longest lengths that are allowed must still pass the verifier. */
#include "common.h"

unsigned char from[4096], to[4096], shifted[4097], area[65536];

EXPECT(variable, 5);
SEC("tc")
int copy(struct __sk_buff *skb)
{
	from[4095] = 5;
	__builtin_memcpy(to, from, skb->len * 8);
	variable = to[4095];
	return 0;
}

EXPECT(overlapping, 5);
SEC("tc")
int move(struct __sk_buff *skb)
{
	shifted[4094] = 5;
	__builtin_memmove(shifted + 1, shifted, skb->len + 3583);
	overlapping = shifted[4095];
	return 0;
}

EXPECT(compared, 1);
SEC("tc")
int compare(struct __sk_buff *skb)
{
	from[4000] = 9;
	compared = __builtin_memcmp(from, to, skb->len * 8) > 0;
	return 0;
}

EXPECT(at_an_offset, 3);
SEC("tc")
int offset(struct __sk_buff *skb)
{
	u64 used = skb->len;

	if (used > 2048)
		return 0;
	__builtin_memset(to + used, 3, 2048 - used);
	at_an_offset = to[2047] + to[2048];
	return 0;
}

EXPECT(constant, 7);
SEC("tc")
int fill(struct __sk_buff *skb)
{
	__builtin_memset(area + 1, 7, sizeof(area) - 1);
	barrier();
	constant = area[65535];
	return 0;
}

EXPECT(largest_local, 1);
SEC("kprobe/vfs_read")
int local(void *ctx)
{
	char bytes[32760] = { 1 };

	asm volatile("" : : "r"(bytes) : "memory");
	largest_local = bytes[0] + bytes[32759];
	return 0;
}

char one[9000], other[9000];

EXPECT(long_length, 8000);
EXPECT(late_difference, 1);
EXPECT(counted_to_the_difference, 1);
SEC("kprobe/vfs_read")
int BPF_KPROBE(long_strings, struct file *file, char *buf, size_t count)
{
	__builtin_memset(one, 'a', 8000);
	__builtin_memset(other, 'a', 8000);
	other[7000] = 'b';
	barrier();
	long_length = __builtin_strlen(one);
	late_difference = __builtin_strcmp(one, other) < 0;
	counted_to_the_difference = !__builtin_strncmp(other, one, 7000) && __builtin_strncmp(other, one, count + 7001 - COUNT) > 0;
	return 0;
}

EXPECT(length_from_an_offset, 7999);
SEC("kprobe/vfs_read")
int BPF_KPROBE(string_at_an_offset, struct file *file, char *buf, size_t count)
{
	__builtin_memset(one, 'a', 8000);
	barrier();
	length_from_an_offset = __builtin_strlen(one + ((count + 1 - COUNT) & 3));
	return 0;
}

EXPECT(equal_to_user_text, 1);
SEC("kprobe/vfs_read")
int BPF_KPROBE(foreign_strings, struct file *file, char *buf)
{
	static char text[400] = "user space";

	USE(text);
	equal_to_user_text = !__builtin_strcmp(buf + 5, text) && __builtin_strcmp(buf, buf + 1) < 0;
	return 0;
}

EXPECT(sum_of_many_reads, 4080);
SEC("kprobe/vfs_read")
int BPF_KPROBE(one_long_block, struct file *file, volatile char *buf)
{
	long sum = 0;

#pragma unroll
	for (int i = 0; i < 40; i++)
		sum += *buf;
	sum_of_many_reads = sum;
	return 0;
}
