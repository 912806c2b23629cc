#include "vmlinux.h"
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "GPL";

/* A global that must hold this value once the guest has triggered the programs. */
#define EXPECT(name, value) s64 name

/* The guest reads this many bytes of /proc/version, into a buffer that holds "from user space". */
#define COUNT 77
#define __user __attribute__((btf_type_tag("user")))
