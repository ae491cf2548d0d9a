/* Drives the provider through the system's libcrypto, with libunimac as the oracle.
 * OPENSSL_MODULES names the folder that holds the provider. */
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <string.h>
#include <unimac.h>

#include "../../unimac-c/tests/check.h"

enum { STEPS = 3000, PIECE = 200, CAPACITY = 64 * PIECE, NONE = -1 };

/* Keys, nonces and data are all slices of this; no byte has its top bit, as VMAC's nonce asks. */
static uint8_t pool[2 * PIECE];

static unsigned below(unsigned bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % bound;
}

/* A context, and what the manual says that it holds. Key and nonce are offsets into the pool. */
typedef struct {
    EVP_MAC_CTX *ctx;
    int key, fresh_nonce, nonce;
    int setting; /* which setting of a nonce it has; its copies have the same */
    enum { CLOSED, OPEN, RUNNING } phase;
    size_t len;
    uint8_t message[CAPACITY];
} model;

/* The tag, if any, that each setting of a nonce has given. */
static struct {
    int is_given;
    uint8_t tag[UNIMAC_MAX_TAG_LEN];
} settings[STEPS + 1];
static int setting_count;

/* A call succeeds exactly when the model says so, and a failure leaves a reason. */
static void expect(int ok, int result) {
    CHECK(result == ok);
    CHECK((ERR_peek_error() == 0) == ok);
    ERR_clear_error();
}

/* EVP_MAC_init or EVP_MAC_CTX_set_params, with or without a key and a nonce, good or bad. */
static void configure(model *m, const unimac_algorithm *a, int init) {
    int key = below(3) ? NONE : (int)below(PIECE), bad_key = key != NONE && !below(8);
    int nonce = below(3) ? (int)below(PIECE) : NONE, bad_nonce = nonce != NONE && !below(8);
    size_t key_len = bad_key ? 0 : a->key_len;
    size_t nonce_len = !bad_nonce ? a->nonce_len : a->nonce_len ? 0 : 1;
    int as_argument = init && key != NONE && below(2);

    OSSL_PARAM params[4], *p = params;
    if (nonce != NONE)
        *p++ = OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_IV, pool + nonce, nonce_len);
    if (key != NONE && !as_argument)
        *p++ = OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, pool + key, key_len);
    *p++ = OSSL_PARAM_construct_utf8_string("unknown", "ignored", 0);
    *p = OSSL_PARAM_construct_end();
    int result = init ? EVP_MAC_init(m->ctx, as_argument ? pool + key : NULL, key_len, params)
                      : EVP_MAC_CTX_set_params(m->ctx, params);

    int opens = init || key != NONE;
    if (key != NONE)
        m->key = bad_key ? NONE : key;
    if (nonce != NONE)
        m->fresh_nonce = bad_key || bad_nonce ? NONE : nonce;
    if (nonce != NONE)
        m->setting = ++setting_count;
    int ok = !bad_key && !bad_nonce && !(opens && m->key == NONE);
    if (opens || nonce != NONE)
        m->phase = ok && (opens || m->phase == OPEN) ? OPEN : CLOSED;
    expect(ok, result);
}

/* Whether the message is running, after starting it if it can be. */
static int start(model *m, const unimac_algorithm *a) {
    if (m->phase == OPEN) {
        m->phase = m->fresh_nonce != NONE || a->nonce_len == 0 ? RUNNING : CLOSED;
        m->nonce = m->fresh_nonce == NONE ? 0 : m->fresh_nonce;
        m->fresh_nonce = NONE;
        m->len = 0;
    }
    return m->phase == RUNNING;
}

static void update(model *m, const unimac_algorithm *a) {
    size_t len = below(PIECE);
    const uint8_t *data = pool + below(PIECE);
    int ok = start(m, a);
    expect(ok, EVP_MAC_update(m->ctx, len ? data : NULL, len));
    if (ok) {
        CHECK(m->len + len <= CAPACITY);
        memcpy(m->message + m->len, data, len);
        m->len += len;
    }
}

static int survives_reuse(const unimac_algorithm *a) {
    return a->nonce_len == 0 || strstr(a->nonce_reuse, "safe") != NULL;
}

static int finish(model *m, const unimac_algorithm *a) {
    uint8_t tag[UNIMAC_MAX_TAG_LEN];
    size_t len;
    /* Neither asking for the size nor offering too little room ends the message. */
    CHECK(EVP_MAC_final(m->ctx, NULL, &len, 0) && len == a->tag_len);
    expect(0, EVP_MAC_final(m->ctx, tag, &len, a->tag_len - 1));

    uint8_t right[UNIMAC_MAX_TAG_LEN] = {0};
    int ok = start(m, a);
    if (ok) {
        unimac_key *key;
        CHECK(unimac_key_new(&key, a->name, pool + m->key, a->key_len) == 0);
        CHECK(!unimac_tag(key, pool + m->nonce, a->nonce_len, m->message, m->len, right, a->tag_len));
        unimac_key_free(key);
        if (!settings[m->setting].is_given++)
            memcpy(settings[m->setting].tag, right, sizeof right);
        ok = survives_reuse(a) || !memcmp(settings[m->setting].tag, right, sizeof right);
    }
    expect(ok, EVP_MAC_final(m->ctx, tag, &len, sizeof tag));
    m->phase = CLOSED;
    CHECK(!ok || (len == a->tag_len && !memcmp(tag, right, len)));
    return ok;
}

static void calls_in_any_order(EVP_MAC *mac, const unimac_algorithm *a) {
    static model models[2];
    int tags = 0;
    memset(settings, 0, sizeof settings);
    setting_count = 0;
    for (int step = 0; step < STEPS; step++) {
        unsigned which = step < 2 ? (unsigned)step : below(2), call = step < 2 ? 0 : below(40);
        model *m = &models[which];
        if (call < 1) {
            EVP_MAC_CTX_free(m->ctx);
            *m = (model){.ctx = EVP_MAC_CTX_new(mac), .key = NONE, .fresh_nonce = NONE};
        } else if (call < 4) {
            EVP_MAC_CTX_free(m->ctx);
            *m = models[!which];
            m->ctx = EVP_MAC_CTX_dup(m->ctx);
        } else if (call < 20) {
            configure(m, a, call < 14);
        } else if (call < 33) {
            update(m, a);
        } else {
            tags += finish(m, a);
        }
        CHECK(m->ctx != NULL);
    }
    CHECK(tags > STEPS / 50);
    for (int i = 0; i < 2; i++) {
        EVP_MAC_CTX_free(models[i].ctx);
        models[i].ctx = NULL;
    }
}

static int last_error_says(const char *words) {
    const char *text;
    int says = ERR_peek_last_error_data(&text, NULL) != 0 && strstr(text, words) != NULL;
    ERR_clear_error();
    return says;
}

static void misuse_is_named(EVP_MAC *mac, const unimac_algorithm *a) {
    EVP_MAC_CTX *ctx = EVP_MAC_CTX_new(mac);
    uint8_t tag[UNIMAC_MAX_TAG_LEN];
    size_t len;
    char cipher[32];
    snprintf(cipher, sizeof cipher, "AES-%zu-GCM", 8 * a->key_len);
    OSSL_PARAM iv[] = {OSSL_PARAM_octet_string("iv", pool, a->nonce_len), OSSL_PARAM_END};
    OSSL_PARAM text_iv[] = {OSSL_PARAM_utf8_string("iv", "text", 4), OSSL_PARAM_END};
    OSSL_PARAM aes[] = {OSSL_PARAM_utf8_string("cipher", cipher, strlen(cipher)), iv[0], OSSL_PARAM_END};
    OSSL_PARAM aria[] = {OSSL_PARAM_utf8_string("cipher", "ARIA-128-GCM", 12), iv[0], OSSL_PARAM_END};

    CHECK(EVP_MAC_init(ctx, pool, a->key_len, iv) && EVP_MAC_final(ctx, tag, &len, sizeof tag));
    CHECK(EVP_MAC_init(ctx, NULL, 0, NULL));
    if (a->nonce_len)
        CHECK(!EVP_MAC_update(ctx, pool, 1) && last_error_says("new nonce"));

    CHECK(EVP_MAC_init(ctx, NULL, 0, iv));
    EVP_MAC_CTX *copy = EVP_MAC_CTX_dup(ctx);
    CHECK(EVP_MAC_update(copy, pool, 1) && EVP_MAC_final(copy, tag, &len, sizeof tag));
    CHECK(EVP_MAC_final(ctx, tag, &len, sizeof tag) == survives_reuse(a));
    CHECK(survives_reuse(a) || last_error_says("a copy"));
    EVP_MAC_CTX_free(copy);

    CHECK(EVP_MAC_init(ctx, NULL, 0, iv));
    CHECK(!EVP_MAC_update(ctx, NULL, 1) && last_error_says("null"));
    expect(0, EVP_MAC_final(ctx, tag, &len, sizeof tag));

    CHECK(!EVP_MAC_init(ctx, pool, a->key_len, text_iv) && last_error_says("'iv' has the wrong type"));
    CHECK(!EVP_MAC_init(ctx, NULL, 0, iv) && last_error_says("no key"));

    if (a->key_len == 16 || a->key_len == 32)
        CHECK(EVP_MAC_init(ctx, pool, a->key_len, aes) && EVP_MAC_update(ctx, pool, 1));
    CHECK(EVP_MAC_init(ctx, pool, a->key_len, aria));
    CHECK(!EVP_MAC_update(ctx, pool, 1) && last_error_says("'cipher'"));
    EVP_MAC_CTX_free(ctx);
}

static void one_call_and_size(OSSL_LIB_CTX *library, EVP_MAC *mac, const unimac_algorithm *a) {
    int size = -1;
    OSSL_PARAM request[] = {OSSL_PARAM_int(OSSL_MAC_PARAM_SIZE, &size), OSSL_PARAM_END};
    CHECK(EVP_MAC_get_params(mac, request) && size == (int)a->tag_len);

    uint8_t tag[UNIMAC_MAX_TAG_LEN];
    size_t len;
    unimac_key *key;
    OSSL_PARAM iv[] = {OSSL_PARAM_octet_string("iv", pool + 1, a->nonce_len), OSSL_PARAM_END};
    CHECK(EVP_Q_mac(library, EVP_MAC_get0_name(mac), NULL, NULL, iv, pool, a->key_len, pool, PIECE,
                    tag, sizeof tag, &len));
    CHECK(unimac_key_new(&key, a->name, pool, a->key_len) == 0);
    CHECK(unimac_verify(key, pool + 1, a->nonce_len, pool, PIECE, tag, len) == 0);
    unimac_key_free(key);
}

int main(void) {
    for (size_t i = 0; i < sizeof pool; i++)
        pool[i] = (uint8_t)below(128);
    for (int with_default = 0; with_default < 2; with_default++) {
        OSSL_LIB_CTX *library = OSSL_LIB_CTX_new();
        OSSL_PROVIDER *theirs = with_default ? OSSL_PROVIDER_load(library, "default") : NULL;
        OSSL_PROVIDER *ours = OSSL_PROVIDER_load(library, "libunimac_openssl");
        CHECK(ours != NULL && OSSL_PROVIDER_available(library, "default") == with_default);

        const unimac_algorithm *a;
        size_t count = 0;
        for (; (a = unimac_algorithm_at(count)); count++) {
            char name[64];
            snprintf(name, sizeof name, "UNIMAC-%s", a->name);
            EVP_MAC *mac = EVP_MAC_fetch(library, name, "provider=unimac");
            CHECK(mac != NULL);
            calls_in_any_order(mac, a);
            misuse_is_named(mac, a);
            one_call_and_size(library, mac, a);
            EVP_MAC_free(mac);
        }
        CHECK(count > 0 && OSSL_PROVIDER_unload(ours) && (!theirs || OSSL_PROVIDER_unload(theirs)));
        OSSL_LIB_CTX_free(library);
        printf("provider, %s the default one: %zu algorithms\n", theirs ? "with" : "without", count);
    }
    return 0;
}
