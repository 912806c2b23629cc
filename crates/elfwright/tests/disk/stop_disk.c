/* stop-disk FOLDER: does to its file system what the worst power cut would. The journal is
 * committed, so every rename survives, but no file's cached bytes are written. ext4 and XFS share
 * this call. */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>

#define SHUT_DOWN _IOR('X', 125, uint32_t)
#define FLUSH_JOURNAL_ONLY 1

int main(int argc, char **argv)
{
	uint32_t how = FLUSH_JOURNAL_ONLY;

	if (argc == 2 && ioctl(open(argv[1], O_RDONLY), SHUT_DOWN, &how) == 0)
		return 0;
	perror("stop-disk");
	return 1;
}
