/* Has the kernel itself inflate and load a module, which busybox's insmod would inflate for it. */
#include <fcntl.h>
#include <linux/module.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    if (syscall(SYS_finit_module, open(argv[1], O_RDONLY), "", MODULE_INIT_COMPRESSED_FILE) == 0) return 0;
    perror(argv[1]);
    return 1;
}
