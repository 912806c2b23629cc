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
