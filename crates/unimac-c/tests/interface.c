/* What unimac.h promises about pointers, lengths and lifetimes, for every algorithm.
 * Buffers are on the heap at their exact sizes, so that valgrind sees any stray access. */
#include <string.h>
#include <unimac.h>

#include "check.h"

enum { LEN = 1500 };
static uint8_t bytes[LEN];

static int allows(unimac_lengths lengths, size_t len) {
    return len >= lengths.min && len <= lengths.max && (len - lengths.min) % lengths.step == 0;
}

static unimac_key *new_key(const unimac_algorithm *a) {
    unimac_key *key;
    CHECK(unimac_key_new(&key, a->name, bytes, a->key_len) == 0);
    return key;
}

static void lengths_are_those_listed(const unimac_algorithm *a) {
    unimac_key *key = new_key(a);
    uint8_t right[UNIMAC_MAX_TAG_LEN], tag[80];
    CHECK(unimac_tag(key, bytes, a->nonce_len, bytes, 9, right, a->tag_len) == 0);
    for (size_t len = 0; len < sizeof tag; len++) {
        unimac_key *other = key;
        int ok = allows(a->key_lengths, len);
        CHECK(unimac_key_new(&other, a->name, bytes, len) == (ok ? 0 : UNIMAC_ERROR_KEY_LENGTH));
        CHECK((other != NULL) == ok);
        unimac_key_free(other);

        ok = allows(a->nonce_lengths, len);
        CHECK(unimac_tag(key, bytes, len, bytes, 9, tag, a->tag_len) == (ok ? 0 : UNIMAC_ERROR_NONCE));

        ok = len == a->tag_len;
        int expected = ok ? 0 : UNIMAC_ERROR_TAG_LENGTH;
        memcpy(tag, bytes, sizeof tag);
        CHECK(unimac_tag(key, bytes, a->nonce_len, bytes, 9, tag, len) == expected);
        CHECK(ok || memcmp(tag, bytes, sizeof tag) == 0);
        memcpy(tag, right, a->tag_len);
        CHECK(unimac_verify(key, bytes, a->nonce_len, bytes, 9, tag, len) == expected);
    }
    CHECK(unimac_tag(key, bytes, a->nonce_len, bytes, SIZE_MAX, tag, a->tag_len) == UNIMAC_ERROR_LENGTH);
    unimac_key_free(key);
}

static void null_is_empty_or_an_error(const unimac_algorithm *a) {
    const size_t n = a->nonce_len, t = a->tag_len;
    unimac_key *key = new_key(a), *none;
    unimac_stream *stream;
    uint8_t tag[UNIMAC_MAX_TAG_LEN];
    CHECK(unimac_tag(key, n ? bytes : NULL, n, NULL, 0, tag, t) == 0);
    CHECK(unimac_verify(key, bytes, n, bytes, 0, tag, t) == 0);

    const int statuses[] = {
        unimac_key_new(NULL, a->name, bytes, a->key_len),
        unimac_key_new(&none, NULL, bytes, a->key_len),
        unimac_key_new(&none, a->name, NULL, a->key_len),
        unimac_tag(NULL, bytes, n, bytes, 1, tag, t),
        unimac_tag(key, NULL, 1, bytes, 1, tag, t),
        unimac_tag(key, bytes, n, NULL, 1, tag, t),
        unimac_tag(key, bytes, n, bytes, 1, NULL, t),
        unimac_verify(NULL, bytes, n, bytes, 1, tag, t),
        unimac_verify(key, NULL, 1, bytes, 1, tag, t),
        unimac_verify(key, bytes, n, NULL, 1, tag, t),
        unimac_verify(key, bytes, n, bytes, 1, NULL, t),
        unimac_random_nonce(NULL, 1),
        unimac_stream_new(NULL, key, bytes, n),
        unimac_stream_new(&stream, NULL, bytes, n),
        unimac_stream_new(&stream, key, NULL, 1),
        unimac_stream_update(NULL, bytes, 1),
        unimac_stream_finish(NULL, tag, t),
        unimac_stream_verify(NULL, tag, t),
    };
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        CHECK(statuses[i] == UNIMAC_ERROR_NULL);
    CHECK(none == NULL && stream == NULL);
    unimac_key_free(none);
    unimac_stream_free(stream);
    unimac_key_free(key);
}

static void any_alignment_or_overlap_will_do(const unimac_algorithm *a) {
    const size_t n = a->nonce_len, t = a->tag_len;
    unimac_key *key = new_key(a);
    for (size_t offset = 0; offset < 64; offset++) {
        size_t len = LEN - 17 * offset;
        uint8_t *block = malloc(offset + len), *data = block + offset;
        memcpy(data, bytes, len);
        CHECK(unimac_tag(key, data, n, data, len, data, t) == 0);
        CHECK(unimac_verify(key, bytes, n, bytes, len, data, t) == 0);
        data[offset % t] ^= 1;
        CHECK(unimac_verify(key, bytes, n, bytes, len, data, t) == UNIMAC_ERROR_MISMATCH);
        free(block);
    }
    unimac_key_free(key);
}

static void a_stream_outlives_its_key_and_ends_once(const unimac_algorithm *a) {
    const size_t t = a->tag_len;
    unimac_key *key = new_key(a);
    enum { FINISHED, VERIFIED, FORGED, FAILED, ABANDONED, STREAMS };
    unimac_stream *streams[STREAMS];
    uint8_t whole[UNIMAC_MAX_TAG_LEN], tag[UNIMAC_MAX_TAG_LEN];
    CHECK(unimac_tag(key, bytes, a->nonce_len, bytes, LEN, whole, t) == 0);
    for (int i = 0; i < STREAMS; i++)
        CHECK(unimac_stream_new(&streams[i], key, bytes, a->nonce_len) == 0);
    unimac_key_free(key);

    for (int i = 0; i < STREAMS; i++) {
        CHECK(unimac_stream_update(streams[i], bytes, 7) == 0);
        CHECK(unimac_stream_update(streams[i], NULL, 0) == 0);
        CHECK(unimac_stream_update(streams[i], bytes + 7, LEN - 7) == 0);
    }
    CHECK(unimac_stream_finish(streams[FINISHED], tag, t) == 0 && memcmp(tag, whole, t) == 0);
    CHECK(unimac_stream_verify(streams[VERIFIED], whole, t) == 0);
    CHECK(unimac_stream_verify(streams[FORGED], bytes, t) == UNIMAC_ERROR_MISMATCH);
    CHECK(unimac_stream_update(streams[FAILED], NULL, 1) == UNIMAC_ERROR_NULL);
    for (int i = 0; i < ABANDONED; i++) {
        CHECK(unimac_stream_verify(streams[i], whole, t) == UNIMAC_ERROR_STREAM_ENDED);
        CHECK(unimac_stream_finish(streams[i], tag, t) == UNIMAC_ERROR_STREAM_ENDED);
        CHECK(unimac_stream_update(streams[i], bytes, 1) == UNIMAC_ERROR_STREAM_ENDED);
    }
    for (int i = 0; i < STREAMS; i++)
        unimac_stream_free(streams[i]);
}

static void names_and_statuses(void) {
    unimac_key *key;
    CHECK(unimac_algorithm_named(NULL) == NULL && unimac_algorithm_named("md5") == NULL);
    CHECK(unimac_key_new(&key, "md5", bytes, 16) == UNIMAC_ERROR_ALGORITHM);
    CHECK(unimac_key_new(&key, "\xff", bytes, 16) == UNIMAC_ERROR_ALGORITHM);
    for (int status = 0; status <= UNIMAC_ERROR_ROLE; status++)
        for (int other = -1; other < status; other++)
            CHECK(strcmp(unimac_strerror(status), unimac_strerror(other)) != 0);
}

static void random_nonces(void) {
    uint8_t one[17], two[16];
    CHECK(unimac_random_nonce(one, 16) == 0 && unimac_random_nonce(two, 16) == 0);
    CHECK(memcmp(one, two, 16) != 0);
    CHECK(unimac_random_nonce(NULL, 0) == 0);
    CHECK(unimac_random_nonce(one, 11) == UNIMAC_ERROR_NONCE);
    CHECK(unimac_random_nonce(one, 17) == UNIMAC_ERROR_NONCE);
}

static void hctr2(void) {
    unimac_hctr2 *cipher;
    CHECK(unimac_hctr2_new(&cipher, bytes, 17) == UNIMAC_ERROR_KEY_LENGTH && cipher == NULL);
    CHECK(unimac_hctr2_new(&cipher, bytes, 24) == 0);
    uint8_t *data = memcpy(malloc(LEN), bytes, LEN);

    CHECK(unimac_hctr2_encrypt(NULL, data, LEN, NULL, 0) == UNIMAC_ERROR_NULL);
    CHECK(unimac_hctr2_encrypt(cipher, NULL, LEN, NULL, 0) == UNIMAC_ERROR_NULL);
    CHECK(unimac_hctr2_decrypt(cipher, data, LEN, NULL, 1) == UNIMAC_ERROR_NULL);
    CHECK(unimac_hctr2_encrypt(cipher, data, 15, NULL, 0) == UNIMAC_ERROR_LENGTH);
    CHECK(unimac_hctr2_encrypt(cipher, data, 20, data + 19, 2) == UNIMAC_ERROR_OVERLAP);
    CHECK(unimac_hctr2_decrypt(cipher, data + 1, 20, data, 2) == UNIMAC_ERROR_OVERLAP);
    CHECK(unimac_hctr2_encrypt_sectors(cipher, data, LEN, 0, 0) == UNIMAC_ERROR_LENGTH);
    CHECK(unimac_hctr2_decrypt_sectors(cipher, data, LEN, 512, 0) == UNIMAC_ERROR_LENGTH);
    CHECK(memcmp(data, bytes, LEN) == 0);

    /* A tweak may be the header just before its data. */
    CHECK(unimac_hctr2_encrypt(cipher, data + 5, LEN - 5, data, 5) == 0 && memcmp(data, bytes, LEN));
    CHECK(unimac_hctr2_decrypt(cipher, data + 5, LEN - 5, data, 5) == 0 && !memcmp(data, bytes, LEN));

    const uint8_t third[32] = {9};
    CHECK(unimac_hctr2_encrypt_sectors(cipher, data, LEN, 500, 7) == 0);
    CHECK(unimac_hctr2_decrypt_sectors(cipher, data, 1000, 500, 7) == 0);
    CHECK(unimac_hctr2_decrypt(cipher, data + 1000, 500, third, sizeof third) == 0);
    CHECK(memcmp(data, bytes, LEN) == 0);
    free(data);
    unimac_hctr2_free(cipher);
}

static void ssh(const char *name) {
    unimac_ssh *mac;
    CHECK(unimac_ssh_new(&mac, "umac64", bytes, 16) == UNIMAC_ERROR_ALGORITHM && !mac);
    CHECK(unimac_ssh_new(&mac, NULL, bytes, 16) == UNIMAC_ERROR_NULL);
    CHECK(unimac_ssh_new(&mac, name, bytes, 32) == UNIMAC_ERROR_KEY_LENGTH);
    CHECK(unimac_ssh_new(&mac, name, bytes, UNIMAC_SSH_KEY_LEN) == 0);
    CHECK(unimac_ssh_is_encrypt_then_mac(mac) == (strstr(name, "-etm") != NULL));
    CHECK(unimac_ssh_tag_len(NULL) == 0 && !unimac_ssh_is_encrypt_then_mac(NULL));

    size_t len = unimac_ssh_tag_len(mac);
    uint8_t *tag = malloc(len);
    CHECK(unimac_ssh_tag(NULL, 258, bytes, LEN, tag, len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_ssh_tag(mac, 258, NULL, LEN, tag, len) == UNIMAC_ERROR_NULL);
    CHECK(unimac_ssh_tag(mac, 258, bytes, LEN, tag, len - 1) == UNIMAC_ERROR_TAG_LENGTH);
    CHECK(unimac_ssh_tag(mac, 258, bytes, LEN, tag, len) == 0);
    CHECK(unimac_ssh_tag(mac, 258, bytes, 9, tag, len) == UNIMAC_ERROR_NONCES_SPENT);
    CHECK(unimac_ssh_verify(mac, 258, bytes, LEN, tag, len) == 0);
    CHECK(unimac_ssh_verify(mac, 259, bytes, LEN, tag, len) == UNIMAC_ERROR_MISMATCH);

    const uint8_t nonce[8] = {0, 0, 0, 0, 0, 0, 1, 2};
    unimac_key *key = new_key(unimac_algorithm_named(strstr(name, "-64") ? "umac64" : "umac128"));
    CHECK(unimac_verify(key, nonce, sizeof nonce, bytes, LEN, tag, len) == 0);
    unimac_key_free(key);
    free(tag);
    unimac_ssh_free(mac);
}

int main(void) {
    for (size_t i = 0; i < LEN; i++)
        bytes[i] = (uint8_t)(i * i + 7 * i + 1);
    const unimac_algorithm *a;
    size_t count = 0;
    for (; (a = unimac_algorithm_at(count)); count++) {
        CHECK(unimac_algorithm_named(a->name) == a && a->tag_len <= UNIMAC_MAX_TAG_LEN);
        lengths_are_those_listed(a);
        null_is_empty_or_an_error(a);
        any_alignment_or_overlap_will_do(a);
        a_stream_outlives_its_key_and_ends_once(a);
    }
    CHECK(count > 0);
    names_and_statuses();
    random_nonces();
    hctr2();
    size_t names = 0;
    while (unimac_ssh_name_at(names))
        ssh(unimac_ssh_name_at(names++));
    CHECK(names == 4 && strchr(unimac_version(), '.') && strlen(unimac_backend()) > 0);
    printf("C interface: %zu algorithms\n", count);
    return 0;
}
