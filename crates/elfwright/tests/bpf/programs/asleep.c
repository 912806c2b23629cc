/* More tasks than a CPU has slots are asleep in this program at once, each with a moved local. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";
#define EXPECT(name, value) long name

EXPECT(intact, 48);
SEC("uprobe.s//init:given_slow_page")
int sleeper(void *ctx, const long *page)
{
	volatile long words[100];

	words[99] = (long)page;
	words[0] = *page;
	if (words[0] == (long)page && words[99] == (long)page)
		__sync_fetch_and_add(&intact, 1);
	return 0;
}
