/* The calls that clang cannot inline. Each result is a few of the bytes that a call left. */
#include "common.h"

#define SIZE 3003
struct buffers { unsigned char a[SIZE], b[SIZE]; u64 words[300]; };
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct buffers);
} storage SEC(".maps");

static __always_inline struct buffers *numbered(void)
{
	u32 key = 0;
	struct buffers *buffers = bpf_map_lookup_elem(&storage, &key);

	for (u64 i = 0; buffers && i < SIZE; i++) {
		barrier_var(i);
		buffers->a[i] = i;
		buffers->b[i] = 0;
	}
	return buffers;
}

/* Four bytes, most significant first. */
#define BYTES(p, i, j, k, l) ({ barrier(); (s64)(p)[i] << 24 | (p)[j] << 16 | (p)[k] << 8 | (p)[l]; })

EXPECT(long_fill, 0x00070700);
EXPECT(long_copy, 0x01b8b900);
EXPECT(word_fill, 0x0202020202020202);
SEC("tc")
int constant(struct __sk_buff *skb)
{
	struct buffers *p = numbered();

	if (!p)
		return 0;
	__builtin_memset(p->b + 1, 7, SIZE - 2);
	long_fill = BYTES(p->b, 0, 1, SIZE - 2, SIZE - 1);
	__builtin_memcpy(p->b, p->a, SIZE - 1);
	long_copy = BYTES(p->b, 1, SIZE - 3, SIZE - 2, SIZE - 1);
	__builtin_memset(p->words, skb->len >> 8, sizeof(p->words));
	barrier();
	word_fill = p->words[0] & p->words[299];
	return 0;
}

EXPECT(moved_up, 0x0200cfd3);
EXPECT(moved_down, 0x0001cfcd);
SEC("tc")
int overlapping(struct __sk_buff *skb)
{
	struct buffers *p = numbered();

	if (!p)
		return 0;
	__builtin_memmove(p->a + 3, p->a, 2000);
	moved_up = BYTES(p->a, 2, 3, 2002, 2003);
	__builtin_memmove(p->a, p->a + 3, 2000);
	moved_down = BYTES(p->a, 0, 1, 1999, 2000);
	return 0;
}

EXPECT(masked_fill, 0x09090000);
EXPECT(tested_copy, 0x01272700);
EXPECT(bounded_move, 0x00001e20);
SEC("tc")
int bounded(struct __sk_buff *skb)
{
	struct buffers *p = numbered();
	u32 forty = skb->len - 472;

	if (!p)
		return 0;
	__builtin_memset(p->b, 9, (skb->len + 20) & 63);
	masked_fill = BYTES(p->b, 0, 19, 20, 21);
	if (forty > 100)
		return 0;
	__builtin_memcpy(p->b, p->a, forty);
	tested_copy = BYTES(p->b, 1, 39, 39, 40);
	__builtin_memmove(p->a + 1, p->a, (skb->len - 1) & 31);
	bounded_move = BYTES(p->a, 0, 1, 31, 32);
	return 0;
}

EXPECT(on_stack, 0x05050100);
EXPECT(from_idiom, 0x03030000);
SEC("tc")
int stack(struct __sk_buff *skb)
{
	unsigned char local[48] = { [12] = 1 };
	struct buffers *p = numbered();
	u32 twelve = skb->len - 500;

	__builtin_memset(local, 5, twelve);
	asm volatile("" : : "r"(local) : "memory");
	on_stack = BYTES(local, 0, 11, 12, 13);
	if (!p || twelve > 200)
		return 0;
	for (u32 i = 0; i < twelve; i++)
		p->b[i] = 3;
	from_idiom = BYTES(p->b, 0, 11, 12, 13);
	return 0;
}

EXPECT(padded, 0x0b0c0d00);
EXPECT(rest_filled, 0x0b040440);
EXPECT(negated_mask, 0x06060000);
SEC("tc")
int offset(struct __sk_buff *skb)
{
	struct buffers *p = numbered();
	unsigned char local[32] = {};
	u64 twelve = skb->len - 500;

	if (!p || twelve > sizeof(local))
		return 0;
	__builtin_memcpy(local, p->a + 2, twelve);
	asm volatile("" : : "r"(local) : "memory");
	padded = BYTES(local, 9, 10, 11, 12);
	__builtin_memset(p->a + twelve, 4, 64 - twelve);
	rest_filled = BYTES(p->a, 11, 12, 63, 64);
	__builtin_memset(p->b, 6, -twelve & 63);
	negated_mask = BYTES(p->b, 0, 51, 52, 53);
	return 0;
}

/* Clang can inline this one, but spills more than the stack holds in doing so. */
EXPECT(spilled_copy, 0x01c7c800);
SEC("xdp")
int unaligned(struct xdp_md *ctx)
{
	struct buffers *p = numbered();
	unsigned char local[200];

	if (!p)
		return XDP_PASS;
	__builtin_memcpy(local, p->a + 1, sizeof(local));
	asm volatile("" : : "r"(local) : "memory");
	__builtin_memcpy(p->b, local, sizeof(local));
	spilled_copy = BYTES(p->b, 0, 198, 199, 200);
	return XDP_PASS;
}

#define SIGN(number) ({ int n = (number); (n > 0) - (n < 0); })

EXPECT(greater, 1);
EXPECT(less, -1);
EXPECT(same, 1);
EXPECT(bounded_equal, 1);
SEC("tc")
int compare(struct __sk_buff *skb)
{
	struct buffers *p = numbered();

	if (!p)
		return 0;
	greater = SIGN(__builtin_memcmp(p->a + 200, p->a + 1, 16));
	less = SIGN(__builtin_memcmp(p->b, p->a, 600));
	same = !__builtin_memcmp(p->a, p->a + 256, 600);
	bounded_equal = !__builtin_memcmp(p->b, p->a, (skb->len + 1) & 15);
	return 0;
}

EXPECT(kernel_equal, 1);
EXPECT(user_differs, 1);
EXPECT(user_copy, 0x66726d00);
SEC("kprobe/vfs_read")
int BPF_KPROBE(foreign, struct file *file, char *buf, size_t count)
{
	unsigned char local[16] = {};

	kernel_equal = !__builtin_memcmp(file->f_path.dentry->d_name.name, "version", 7);
	user_differs = __builtin_memcmp(buf, "from user spacd", 15) > 0;
	__builtin_memcpy(local, buf, (count - COUNT + 4) & 15);
	user_copy = BYTES(local, 0, 1, 3, 4);
	return 0;
}
