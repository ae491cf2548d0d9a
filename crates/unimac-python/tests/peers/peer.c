/* One end of a channel over UDP, as test_channel.py describes. */

#define _POSIX_C_SOURCE 200809L

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include <unimac.h>

#define MUST(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

static const uint8_t secret[] = "known to both ends";

int main(int argc, char **argv) {
    MUST(argc == 4);
    int role = strcmp(argv[2], "initiator") == 0 ? UNIMAC_INITIATOR : UNIMAC_RESPONDER;
    int wire = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    MUST(bind(wire, (struct sockaddr *)&address, sizeof address) == 0);
    address.sin_port = htons(atoi(argv[3]));
    MUST(connect(wire, (struct sockaddr *)&address, sizeof address) == 0);

    unimac_sender *sender = NULL;
    unimac_receiver *receiver = NULL;
    char line[2048];
    uint8_t packet[2048];
    size_t len;
    while (fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "start\n") == 0) {
            uint8_t session[32];
            size_t ours = role == UNIMAC_INITIATOR ? 0 : 16;
            MUST(unimac_random_nonce(session + ours, 16) == UNIMAC_OK);
            MUST(send(wire, session + ours, 16, 0) == 16);
            MUST(recv(wire, session + (16 - ours), 16, 0) == 16);
            unimac_sender_free(sender);
            unimac_receiver_free(receiver);
            MUST(unimac_channel_new(&sender, &receiver, argv[1], secret, sizeof secret - 1,
                                    session, sizeof session, role) == UNIMAC_OK);
        } else if (strcmp(line, "receive\n") == 0) {
            const uint8_t *payload;
            ssize_t received = recv(wire, packet, sizeof packet, 0);
            MUST(received >= 0);
            int status = unimac_unwrap(receiver, packet, received, &payload, &len);
            switch (status) {
            case UNIMAC_OK: printf("%.*s\n", (int)len, payload); break;
            case UNIMAC_ERROR_MISMATCH: puts("mismatch"); break;
            case UNIMAC_ERROR_REPLAYED: puts("replayed"); break;
            case UNIMAC_ERROR_STALE: puts("stale"); break;
            default: puts(unimac_strerror(status));
            }
            fflush(stdout);
        } else {
            MUST(unimac_wrap(sender, (const uint8_t *)line, strlen(line) - 1,
                             packet, sizeof packet, &len) == UNIMAC_OK);
            MUST(send(wire, packet, len, 0) == (ssize_t)len);
        }
    }
    unimac_sender_free(sender);
    unimac_receiver_free(receiver);
    return 0;
}
