/* What unimac.h promises about the channel. Its keys are checked against OpenSSL's HKDF.
 * Buffers are on the heap at their exact sizes, so that valgrind sees any stray access. */
#define _POSIX_C_SOURCE 200809L
#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/params.h>
#include <string.h>
#include <sys/wait.h>
#include <unimac.h>
#include <unistd.h>

#include "check.h"

enum { LEN = 100, ROOM = LEN + UNIMAC_CHANNEL_MAX_OVERHEAD, HEADER = UNIMAC_CHANNEL_HEADER_LEN };
static uint8_t secret[20] = "a secret of 20 byte", session[16] = "and its session", text[LEN];

typedef struct {
    unimac_sender *sender;
    unimac_receiver *receiver;
} end;

static int try_open(end *e, const char *name, size_t secret_len, size_t session_len, int role) {
    return unimac_channel_new(&e->sender, &e->receiver, name, secret, secret_len, session,
                              session_len, role);
}

static end open_end(const char *name, int role) {
    end e;
    CHECK(try_open(&e, name, sizeof secret, sizeof session, role) == 0);
    return e;
}

static void close_end(end e) {
    unimac_sender_free(e.sender);
    unimac_receiver_free(e.receiver);
}

/* The status of unwrapping a packet of `text`. */
static int take(end e, const uint8_t *packet, size_t len) {
    const uint8_t *payload = NULL;
    size_t payload_len = 0;
    int status = unimac_unwrap(e.receiver, packet, len, &payload, &payload_len);
    if (status == 0)
        CHECK(payload == packet + HEADER && payload_len == LEN && !memcmp(payload, text, LEN));
    else
        CHECK(payload == NULL && payload_len == 0);
    return status;
}

static unimac_key *initiators_key(const unimac_algorithm *a) {
    char info[64];
    snprintf(info, sizeof info, "unimac channel 1 %s initiator", a->name);
    OSSL_PARAM params[] = {
        OSSL_PARAM_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 6),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SALT, session, sizeof session),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, secret, sizeof secret),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_INFO, info, strlen(info)),
        OSSL_PARAM_END,
    };
    EVP_KDF *hkdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
    EVP_KDF_CTX *ctx = EVP_KDF_CTX_new(hkdf);
    uint8_t bytes[32];
    unimac_key *key;
    CHECK(EVP_KDF_derive(ctx, bytes, a->key_len, params) == 1);
    CHECK(unimac_key_new(&key, a->name, bytes, a->key_len) == 0);
    EVP_KDF_CTX_free(ctx);
    EVP_KDF_free(hkdf);
    return key;
}

static void the_payload_may_lie_anywhere(const unimac_algorithm *a) {
    end client = open_end(a->name, UNIMAC_INITIATOR), server = open_end(a->name, UNIMAC_RESPONDER);
    unimac_key *key = initiators_key(a);
    const size_t overhead = unimac_sender_overhead(client.sender), whole = LEN + overhead;
    CHECK(overhead == HEADER + a->tag_len && overhead <= UNIMAC_CHANNEL_MAX_OVERHEAD);
    /* At each offset in the packet's own buffer, and then outside it. */
    for (size_t count = 0, len; count <= overhead + 1; count++) {
        uint8_t *packet = malloc(whole), nonce[16] = {[15] = (uint8_t)count};
        const uint8_t *payload = count <= overhead ? memcpy(packet + count, text, LEN) : text;
        CHECK(unimac_wrap(client.sender, payload, LEN, packet, whole, &len) == 0 && len == whole);
        CHECK(memcmp(packet, nonce + 8, HEADER) == 0);
        CHECK(unimac_verify(key, nonce + 16 - a->nonce_len, a->nonce_len, packet, HEADER + LEN,
                            packet + HEADER + LEN, a->tag_len) == 0);
        CHECK(take(client, packet, len) == UNIMAC_ERROR_MISMATCH);
        CHECK(take(server, packet, count) == UNIMAC_ERROR_MISMATCH);
        CHECK(take(server, packet, len) == 0);
        CHECK(take(server, packet, len) == UNIMAC_ERROR_REPLAYED);
        free(packet);
    }
    unimac_key_free(key);
    close_end(client);
    close_end(server);
}

static void an_old_packet_is_stale(void) {
    end client = open_end("umac64", UNIMAC_INITIATOR), server = open_end("umac64", UNIMAC_RESPONDER);
    uint8_t packets[3][ROOM];
    size_t len;
    for (int i = 0; i <= 2048; i++)
        CHECK(unimac_wrap(server.sender, text, LEN, packets[i < 2 ? i : 2], ROOM, &len) == 0);
    CHECK(take(client, packets[2], len) == 0 && take(client, packets[1], len) == 0);
    CHECK(take(client, packets[0], len) == UNIMAC_ERROR_STALE);
    close_end(client);
    close_end(server);
}

static void bad_arguments_change_nothing(void) {
    end e = {(void *)text, (void *)text};
    CHECK(try_open(&e, "umac32", 16, 16, UNIMAC_INITIATOR) == UNIMAC_ERROR_LEGACY);
    CHECK(e.sender == NULL && e.receiver == NULL);
    CHECK(try_open(&e, "md5", 16, 16, UNIMAC_INITIATOR) == UNIMAC_ERROR_ALGORITHM);
    CHECK(try_open(&e, NULL, 16, 16, UNIMAC_INITIATOR) == UNIMAC_ERROR_NULL);
    CHECK(try_open(&e, "umac64", 15, 16, UNIMAC_INITIATOR) == UNIMAC_ERROR_KEY_LENGTH);
    CHECK(try_open(&e, "umac64", 16, 15, UNIMAC_INITIATOR) == UNIMAC_ERROR_SESSION_LENGTH);
    CHECK(try_open(&e, "umac64", 16, 16, 0) == UNIMAC_ERROR_ROLE);
    CHECK(unimac_channel_new(&e.sender, NULL, "umac64", secret, 16, session, 16, UNIMAC_INITIATOR)
          == UNIMAC_ERROR_NULL);
    CHECK(unimac_sender_overhead(NULL) == 0);
    close_end(e);

    e = open_end("umac64", UNIMAC_INITIATOR);
    end peer = open_end("umac64", UNIMAC_RESPONDER);
    uint8_t packet[ROOM] = {0}, zeros[ROOM] = {0};
    const uint8_t *payload;
    size_t len = 0;
    CHECK(unimac_wrap(NULL, text, LEN, packet, ROOM, &len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_wrap(e.sender, NULL, LEN, packet, ROOM, &len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_wrap(e.sender, text, LEN, NULL, ROOM, &len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_wrap(e.sender, text, LEN, packet, ROOM, NULL) == UNIMAC_ERROR_NULL);
    CHECK(unimac_wrap(e.sender, text, LEN, packet, LEN + 15, &len) == UNIMAC_ERROR_LENGTH);
    CHECK(unimac_wrap(e.sender, text, SIZE_MAX, packet, ROOM, &len) == UNIMAC_ERROR_LENGTH);
    CHECK(len == 0 && memcmp(packet, zeros, ROOM) == 0);

    CHECK(unimac_wrap(e.sender, NULL, 0, packet, ROOM, &len) == 0 && len == 16);
    CHECK(memcmp(packet, zeros, HEADER) == 0);
    CHECK(unimac_unwrap(NULL, packet, 16, &payload, &len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_unwrap(peer.receiver, NULL, 16, &payload, &len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_unwrap(peer.receiver, packet, 16, NULL, &len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_unwrap(peer.receiver, packet, 16, &payload, NULL) == UNIMAC_ERROR_NULL);
    CHECK(unimac_unwrap(peer.receiver, packet, 16, &payload, &len) == 0 && len == 0);
    close_end(e);
    close_end(peer);
}

/* In a child, and in its children down to `depth`, only a channel that was made there works. */
static void a_channel_does_not_cross_a_fork(int depth) {
    end e = open_end("umac128", UNIMAC_INITIATOR);
    uint8_t packet[ROOM];
    size_t len;
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        CHECK(unimac_wrap(e.sender, text, LEN, packet, ROOM, &len) == UNIMAC_ERROR_FORKED);
        const uint8_t *payload;
        CHECK(unimac_unwrap(e.receiver, text, LEN, &payload, &len) == UNIMAC_ERROR_FORKED);
        session[0]++;
        if (depth > 0)
            a_channel_does_not_cross_a_fork(depth - 1);
        CHECK(unimac_wrap(e.sender, text, LEN, packet, ROOM, &len) == UNIMAC_ERROR_FORKED);
        close_end(e);
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(unimac_wrap(e.sender, text, LEN, packet, ROOM, &len) == 0);
    close_end(e);
}

int main(void) {
    for (size_t i = 0; i < LEN; i++)
        text[i] = (uint8_t)(i * i + 7 * i + 1);
    a_channel_does_not_cross_a_fork(1);
    an_old_packet_is_stale();
    bad_arguments_change_nothing();
    const unimac_algorithm *a;
    size_t count = 0;
    for (size_t i = 0; (a = unimac_algorithm_at(i)); i++) {
        if (strcmp(a->status, "legacy") != 0) {
            the_payload_may_lie_anywhere(a);
            count++;
        }
    }
    CHECK(count > 0);
    printf("C channel: %zu algorithms\n", count);
    return 0;
}
