/* The provider loaded from a configuration file, ahead of the default one, which is the oracle.
 * OPENSSL_MODULES names the folder that holds the provider. */
#define _POSIX_C_SOURCE 200809L
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <string.h>
#include <unimac.h>
#include <unistd.h>

#include "../../unimac-c/tests/check.h"

static OSSL_LIB_CTX *configured(void) {
    char path[] = "/tmp/unimac-cnf-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    CHECK(file != NULL);
    fprintf(file,
            "openssl_conf = init\n[init]\nproviders = providers\n"
            "[providers]\nlibunimac_openssl = ours\ndefault = theirs\n"
            "[ours]\nactivate = 1\n[theirs]\nactivate = 1\n");
    CHECK(fclose(file) == 0);
    OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
    OSSL_LIB_CTX_load_config(library, path);
    CHECK(unlink(path) == 0);
    return library;
}

static int has(OSSL_LIB_CTX *library, const char *name, const char *query) {
    EVP_MAC *mac = EVP_MAC_fetch(library, name, query);
    EVP_MAC_free(mac);
    ERR_clear_error();
    return mac != NULL;
}

/* The cipher's name has its size given as 0, as OSSL_PARAM_construct_utf8_string invites. */
static int tag(OSSL_LIB_CTX *library, const char *name, const char *query, char *cipher,
               uint8_t out[16]) {
    uint8_t key[16] = {7}, nonce[12] = {9};
    OSSL_PARAM params[] = {
        OSSL_PARAM_utf8_string("cipher", cipher, 0),
        OSSL_PARAM_octet_string("iv", nonce, strstr(name, "GMAC") ? sizeof nonce : 0),
        OSSL_PARAM_END,
    };
    int ok = EVP_Q_mac(library, name, query, NULL, params, key, 16, key, 5, out, 16, NULL) != NULL;
    ERR_clear_error();
    return ok;
}

static void names(OSSL_LIB_CTX *library) {
    const unimac_algorithm *a;
    for (size_t i = 0; (a = unimac_algorithm_at(i)); i++) {
        char prefixed[64];
        snprintf(prefixed, sizeof prefixed, "UNIMAC-%s", a->name);
        CHECK(has(library, prefixed, NULL) && !has(library, prefixed, "provider=default"));
        int theirs_too = has(library, a->name, "provider=default");
        CHECK(has(library, a->name, "provider=unimac") == !theirs_too);
    }

    uint8_t ours[16], theirs[16];
    CHECK(tag(library, "UNIMAC-CMAC", NULL, "AES-128-CBC", ours));
    CHECK(tag(library, "CMAC", "provider=default", "AES-128-CBC", theirs) && !memcmp(ours, theirs, 16));
    CHECK(tag(library, "UNIMAC-GMAC", NULL, "AES-128-GCM", ours));
    CHECK(tag(library, "GMAC", "provider=default", "AES-128-GCM", theirs) && !memcmp(ours, theirs, 16));
    CHECK(!tag(library, "UNIMAC-CMAC", NULL, "CAMELLIA-128-CBC", ours));
    CHECK(tag(library, "CMAC", NULL, "CAMELLIA-128-CBC", theirs));
    CHECK(tag(library, "CMAC", NULL, "DES-EDE-CBC", theirs));
    CHECK(tag(library, "GMAC", NULL, "ARIA-128-GCM", theirs));
}

static size_t block_size(OSSL_LIB_CTX *library, const char *name) {
    OSSL_PARAM params[] = {
        OSSL_PARAM_utf8_string("cipher", "AES-128-CBC", 11),
        OSSL_PARAM_utf8_string("digest", "SHA256", 6),
        OSSL_PARAM_END,
    };
    EVP_MAC *mac = EVP_MAC_fetch(library, name, NULL);
    EVP_MAC_CTX *ctx = EVP_MAC_CTX_new(mac);
    CHECK(EVP_MAC_init(ctx, (const uint8_t *)"sixteen byte key", 16, params));
    CHECK(OSSL_PARAM_locate_const(EVP_MAC_CTX_gettable_params(ctx), "block-size") != NULL);
    size_t size = EVP_MAC_CTX_get_block_size(ctx);
    EVP_MAC_CTX_free(ctx);
    EVP_MAC_free(mac);
    return size;
}

int main(void) {
    OSSL_LIB_CTX *library = configured();
    names(library);
    CHECK(block_size(library, "UNIMAC-CMAC") == block_size(library, "CMAC"));
    CHECK(block_size(library, "HMAC-SHA256") == block_size(library, "HMAC"));
    CHECK(block_size(library, "UMAC64") == 16);
    OSSL_LIB_CTX_free(library);
    puts("provider, from a configuration file: names and sizes");
    return 0;
}
