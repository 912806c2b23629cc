/* A function that reads user memory waits for a page only for the callers that may sleep. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";
#define EXPECT(name, value) long name

struct reading { const char *page; long *byte; };

static __noinline long byte_at(const char *page, int index)
{
	volatile char bytes[600];

	bytes[599] = page[index];
	return bytes[599];
}

static long read_one(__u32 round, struct reading *reading)
{
	*reading->byte = byte_at(reading->page, round + 1);
	return 0;
}

__noinline long through_a_callback(long page)
{
	long byte = 0;

	bpf_loop(1, read_one, &(struct reading){ (char *)page, &byte }, 0);
	return byte;
}

EXPECT(from_cold_page, 69);
SEC("uprobe.s//init:given_shared_page")
int sleeps(void *ctx, long page)
{
	from_cold_page = through_a_callback(page);
	return 0;
}

EXPECT(from_resident_page, 112);
SEC("uprobe//init:traced")
int does_not_sleep(void *ctx, long text)
{
	from_resident_page = through_a_callback(text);
	return 0;
}
