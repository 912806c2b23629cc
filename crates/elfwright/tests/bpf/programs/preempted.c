/* Two programs share a moved local, and one is woken in the middle of the other. */
#include "common.h"

s64 runs, overlaps, under_way;
EXPECT(corrupted, 0);

static __noinline void fill_and_verify(u64 mark)
{
	volatile u64 words[500];
	u64 differences = 0;

	__sync_fetch_and_add(&under_way, 1);
	if (under_way > 1)
		overlaps++;
	for (int round = 0; round < 8; round++) {
		for (int i = 0; i < 500; i++)
			words[i] = mark;
		for (int i = 0; i < 500; i++)
			differences |= words[i] ^ mark;
	}
	__sync_fetch_and_add(&under_way, -1);
	__sync_fetch_and_add(differences ? &corrupted : &runs, 1);
}

SEC("fentry/" SYSCALL("getsid"))
int slow(void *ctx)
{
	fill_and_verify(1);
	return 0;
}

SEC("fentry/" SYSCALL("getpgid"))
int urgent(void *ctx)
{
	fill_and_verify(2);
	return 0;
}
