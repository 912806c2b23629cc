// The least that a server can do: one answer, prepared in advance, for each connection.
// Usage: floor PORT STATUS FILE write|sendfile
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static int listen_on(int port) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1, off = 0;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 4096))
        err(1, "listen");
    // No wake-up before the request has come, and no packet that only acknowledges it.
    setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &on, sizeof on);
    setsockopt(listener, IPPROTO_TCP, TCP_QUICKACK, &off, sizeof off);
    return listener;
}

int main(int count, char **arguments) {
    if (count != 5) errx(2, "it takes four arguments");
    int listener = listen_on(atoi(arguments[1])), file = open(arguments[3], O_RDONLY);
    int copies = strcmp(arguments[4], "write") == 0;
    off_t size = lseek(file, 0, SEEK_END);
    char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    if (bytes == MAP_FAILED) err(1, "%s", arguments[3]);
    char head[128], request[4096];
    int head_size = sprintf(head, "HTTP/1.1 %d -\r\nContent-Length: %ld\r\nConnection: close\r\n\r\n",
                            atoi(arguments[2]), size);
    signal(SIGPIPE, SIG_IGN);
    for (;;) {
        int client = accept(listener, NULL, NULL);
        if (read(client, request, sizeof request) > 0 && send(client, head, head_size, MSG_MORE) > 0) {
            if (copies) send(client, bytes, size, MSG_MORE);
            else for (off_t sent = 0; sent < size && sendfile(client, file, &sent, size - sent) > 0;) {}
        }
        close(client);
    }
}
