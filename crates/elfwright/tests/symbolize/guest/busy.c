// Loads a BPF program called `spin`, and prints where its code is and its size. With an argument, it
// then keeps that program, the hash module, libc, the vdso and itself busy. Only a guest runs it.
#include <assert.h>
#include <linux/bpf.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define POINTER(to) ((unsigned long)(to))
#define BPF(command, ...) syscall(SYS_bpf, command, &(union bpf_attr){__VA_ARGS__}, sizeof(union bpf_attr))

static int load(void) {
    static struct bpf_insn code[] = {
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0},
        {BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_0, 0, 0, 1},
        {BPF_JMP | BPF_JLT | BPF_K, BPF_REG_0, 0, -2, 500},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    int program = BPF(BPF_PROG_LOAD, .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = 4,
                      .insns = POINTER(code), .license = POINTER("MIT"), .prog_name = "spin");
    __u64 start = 0;
    struct bpf_prog_info info = {.nr_jited_ksyms = 1, .jited_ksyms = POINTER(&start)};
    assert(BPF(BPF_OBJ_GET_INFO_BY_FD, .info = {program, sizeof info, POINTER(&info)}) == 0);
    printf("%#llx %u\n", start, info.jited_prog_len);
    fflush(stdout);
    return program;
}

static int compare(const void *left, const void *right) { return *(int *)left - *(int *)right; }

int main(int argc, char **argv) {
    static int numbers[2000];
    int program = load();
    while (argc < 2) pause();

    int hashes = socket(AF_ALG, SOCK_SEQPACKET, 0);
    struct sockaddr_alg name = {AF_ALG, "hash", .salg_name = "xxhash64"};
    assert(bind(hashes, (struct sockaddr *)&name, sizeof name) == 0);
    for (int hash = accept(hashes, 0, 0);;) {
        BPF(BPF_PROG_TEST_RUN, .test = {.prog_fd = program, .data_size_in = 64, .data_in = POINTER(numbers), .repeat = 300});
        for (int n = 0; n < 2000; n++) numbers[n] = rand() % 9999 + time(0) % 2;
        qsort(numbers, 2000, sizeof *numbers, compare);
        for (int n = 0; n < 100; n++) assert(write(hash, numbers, 8) == 8);
    }
}
