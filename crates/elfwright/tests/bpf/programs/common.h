#include "vmlinux.h"

/* The header is x86's, and CO-RE makes up for all but this. */
#ifdef __TARGET_ARCH_arm64
struct user_pt_regs { u64 regs[31], sp, pc, pstate; };
#define SYSCALL(name) "__arm64_sys_" name
#else
#define SYSCALL(name) "__x64_sys_" name
#endif

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "GPL";

/* A global that must hold this value once the guest has triggered the programs. */
#define EXPECT(name, value) s64 name

/* The guest reads this many bytes of /proc/version, into a buffer that holds "from user space". */
#define COUNT 77
#define __user __attribute__((btf_type_tag("user")))
#define USE(array) asm volatile("" : : "r"(array) : "memory")
#define MAP(name, kind, key_type, value_type) struct { __uint(type, BPF_MAP_TYPE_##kind); \
	__uint(max_entries, 8); __type(key, key_type); __type(value, value_type); } name SEC(".maps")
