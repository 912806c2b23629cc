/* Every load here is one that the verifier follows, so nothing may be rewritten. */
#include "common.h"

struct entry { u64 count; char name[16]; };
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8);
	__type(key, u32);
	__type(value, struct entry);
} entries SEC(".maps");
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

EXPECT(typed, 0x9fa0);
SEC("fentry/vfs_read")
int BPF_PROG(typed_pointers, struct file *file)
{
	typed = file->f_path.mnt->mnt_sb->s_magic;
	return 0;
}

EXPECT(name_length, 4);
SEC("fexit/vfs_read")
int counted_index(void *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	int i = 0;

#pragma nounroll
	while (i < 16 && task->comm[i])
		i++;
	name_length = i;
	return 0;
}

EXPECT(by_hand, 0x9fa0);
EXPECT(from_typed_task, 1);
SEC("kprobe/vfs_read")
int BPF_KPROBE(explicit_reads, struct file *file)
{
	struct entry zero = {}, *entry, *record;
	u32 key = 1;

	by_hand = BPF_CORE_READ(file, f_path.mnt, mnt_sb, s_magic);
	from_typed_task = bpf_get_current_task_btf()->group_leader->tgid;
	bpf_map_update_elem(&entries, &key, &zero, BPF_NOEXIST);
	entry = bpf_map_lookup_elem(&entries, &key);
	if (!entry || !(record = bpf_ringbuf_reserve(&ring, sizeof(*record), 0)))
		return 0;
	entry->count++;
	bpf_get_current_comm(entry->name, sizeof(entry->name));
	*record = *entry;
	bpf_ringbuf_discard(record, 0);
	return 0;
}

struct cursor { unsigned char *at, *end; };

static __noinline int next_byte(struct cursor *cursor)
{
	unsigned char *at = cursor->at;

	if (at + 1 > cursor->end)
		return -1;
	cursor->at = at + 1;
	return *at;
}

EXPECT(packet_bytes, 21);
SEC("xdp")
int packet(struct xdp_md *ctx)
{
	struct cursor cursor = { (void *)(long)ctx->data + 10, (void *)(long)ctx->data_end };

	packet_bytes = next_byte(&cursor) + next_byte(&cursor);
	return XDP_PASS;
}

struct sum { s64 *total; int step; };

static long add_step(u32 index, struct sum *sum)
{
	*sum->total += sum->step;
	return 0;
}

EXPECT(through_callback, 1536);
SEC("tc")
int callback(struct __sk_buff *skb)
{
	struct sum sum = { &through_callback, skb->len };

	bpf_loop(3, add_step, &sum, 0);
	return 0;
}

EXPECT(from_context, -7);
SEC("tp/syscalls/sys_enter_faccessat2")
int context(struct trace_event_raw_sys_enter *ctx)
{
	from_context = (int)ctx->args[0];
	return 0;
}
