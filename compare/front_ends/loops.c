/* Each loop tags `data` `calls` times under a key that is already expanded and a nonce that
 * changes, and returns the seconds that it took. */
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <string.h>
#include <time.h>
#include <unimac.h>

#include "../../crates/unimac-c/tests/check.h"

static const uint8_t secret[16] = {7};
static uint8_t nonces[256][16];

__attribute__((constructor)) static void make_nonces(void) {
    for (int i = 0; i < 256; i++)
        memset(nonces[i], i, 16);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

double c_loop(const char *name, const uint8_t *data, size_t len, size_t calls) {
    const unimac_algorithm *a = unimac_algorithm_named(name);
    unimac_key *key;
    uint8_t tag[UNIMAC_MAX_TAG_LEN];
    CHECK(unimac_key_new(&key, name, secret, sizeof secret) == 0);

    double start = now();
    for (size_t i = 0; i < calls; i++)
        CHECK(unimac_tag(key, nonces[i % 256], a->nonce_len, data, len, tag, a->tag_len) == 0);
    double seconds = now() - start;
    unimac_key_free(key);
    return seconds;
}

/* "GMAC" is OpenSSL's own, at its best: AES-128 and a nonce of 12 bytes. */
double evp_loop(const char *name, const uint8_t *data, size_t len, size_t calls) {
    static int loaded;
    if (!loaded++)
        CHECK(OSSL_PROVIDER_load(NULL, "default") && OSSL_PROVIDER_load(NULL, "libunimac_openssl"));
    int theirs = strcmp(name, "GMAC") == 0;
    EVP_MAC *mac = EVP_MAC_fetch(NULL, name, theirs ? "provider=default" : "provider=unimac");
    EVP_MAC_CTX *ctx = EVP_MAC_CTX_new(mac);
    OSSL_PARAM cipher[] = {OSSL_PARAM_utf8_string("cipher", "AES-128-GCM", 11), OSSL_PARAM_END};
    OSSL_PARAM iv[] = {OSSL_PARAM_octet_string("iv", NULL, theirs ? 12 : 16), OSSL_PARAM_END};
    uint8_t tag[16];
    CHECK(EVP_MAC_init(ctx, secret, sizeof secret, theirs ? cipher : NULL));

    double start = now();
    for (size_t i = 0; i < calls; i++) {
        iv[0].data = nonces[i % 256];
        CHECK(EVP_MAC_init(ctx, NULL, 0, iv) && EVP_MAC_update(ctx, data, len) &&
              EVP_MAC_final(ctx, tag, NULL, sizeof tag));
    }
    double seconds = now() - start;
    EVP_MAC_CTX_free(ctx);
    EVP_MAC_free(mac);
    return seconds;
}
