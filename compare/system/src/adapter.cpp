// One C interface to the MACs of the system's Nettle, Crypto++ and OpenSSL.
// Each key is expanded once, and each message takes the fewest calls that its library allows.

#include <cryptopp/aes.h>
#include <cryptopp/vmac.h>
#include <nettle/poly1305.h>
#include <nettle/umac.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <cstdlib>
#include <string_view>

struct Bytes {
    const uint8_t *data;
    size_t len;
};

struct Peer {
    virtual ~Peer() = default;
    // Returns the length of the tag.
    virtual size_t tag(Bytes nonce, Bytes message, uint8_t *out) = 0;
};

namespace {

void require(bool ok) {
    if (!ok) std::abort();
}

// Without a nonce, Nettle counts on from the last one, which is its fastest way.
template <class Context, size_t TagLen, auto SetKey, auto SetNonce, auto Update, auto Digest>
struct Nettle final : Peer {
    Context context;
    explicit Nettle(Bytes key) { SetKey(&context, key.data); }
    size_t tag(Bytes nonce, Bytes message, uint8_t *out) override {
        if (nonce.len) SetNonce(&context, nonce.len, nonce.data);
        Update(&context, message.len, message.data);
        Digest(&context, TagLen, out);
        return TagLen;
    }
};

#define UMAC(bits)                                                                    \
    Nettle<umac##bits##_ctx, bits / 8, umac##bits##_set_key, umac##bits##_set_nonce, \
           umac##bits##_update, umac##bits##_digest>

void poly1305_nonce(poly1305_aes_ctx *context, size_t, const uint8_t *nonce) {
    poly1305_aes_set_nonce(context, nonce);
}

using Poly1305Aes = Nettle<poly1305_aes_ctx, 16, poly1305_aes_set_key, poly1305_nonce,
                           poly1305_aes_update, poly1305_aes_digest>;

template <int Bits>
struct Vmac final : Peer {
    CryptoPP::VMAC<CryptoPP::AES, Bits> mac;
    Vmac(Bytes key, Bytes nonce) { mac.SetKeyWithIV(key.data, key.len, nonce.data, nonce.len); }
    size_t tag(Bytes nonce, Bytes message, uint8_t *out) override {
        mac.Resynchronize(nonce.data, int(nonce.len));
        mac.Update(message.data, message.len);
        mac.TruncatedFinal(out, Bits / 8);
        return Bits / 8;
    }
};

struct EvpMac final : Peer {
    EVP_MAC_CTX *context;
    EvpMac(const char *name, const char *parameter, std::string value, Bytes key) {
        EVP_MAC *mac = EVP_MAC_fetch(nullptr, name, nullptr);
        context = EVP_MAC_CTX_new(mac);
        EVP_MAC_free(mac);
        OSSL_PARAM params[] = {OSSL_PARAM_construct_utf8_string(parameter, value.data(), 0),
                               OSSL_PARAM_END};
        require(EVP_MAC_init(context, key.data, key.len, params));
    }
    ~EvpMac() override { EVP_MAC_CTX_free(context); }
    size_t tag(Bytes nonce, Bytes message, uint8_t *out) override {
        OSSL_PARAM iv[] = {OSSL_PARAM_octet_string(OSSL_MAC_PARAM_IV, (void *)nonce.data, nonce.len),
                           OSSL_PARAM_END};
        size_t len;
        require(EVP_MAC_init(context, nullptr, 0, nonce.len ? iv : nullptr) &&
                EVP_MAC_update(context, message.data, message.len) &&
                EVP_MAC_final(context, out, &len, 32));
        return len;
    }
};

Peer *with_aes(const char *name, const char *mode, Bytes key) {
    return new EvpMac(name, OSSL_MAC_PARAM_CIPHER, "AES-" + std::to_string(8 * key.len) + mode, key);
}

}  // namespace

extern "C" Peer *peer_new(const char *c_name, Bytes key, Bytes nonce) {
    std::string_view name = c_name;
    if (name == "umac32") return new UMAC(32)(key);
    if (name == "umac64") return new UMAC(64)(key);
    if (name == "umac96") return new UMAC(96)(key);
    if (name == "umac128") return new UMAC(128)(key);
    if (name == "poly1305-aes") return new Poly1305Aes(key);
    if (name == "vmac64") return new Vmac<64>(key, nonce);
    if (name == "vmac128") return new Vmac<128>(key, nonce);
    if (name == "gmac") return with_aes("GMAC", "-GCM", key);
    if (name == "cmac") return with_aes("CMAC", "-CBC", key);
    if (name.substr(0, 5) == "hmac-") return new EvpMac("HMAC", OSSL_MAC_PARAM_DIGEST, c_name + 5, key);
    return nullptr;
}

extern "C" void peer_free(Peer *peer) { delete peer; }

extern "C" size_t peer_tag(Peer *peer, Bytes nonce, Bytes message, uint8_t *out) {
    return peer->tag(nonce, message, out);
}

extern "C" EVP_CIPHER_CTX *xts_new(const uint8_t key[64]) {
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    require(EVP_EncryptInit_ex2(context, EVP_aes_256_xts(), key, nullptr, nullptr));
    return context;
}

extern "C" void xts_encrypt(EVP_CIPHER_CTX *context, const uint8_t tweak[16], uint8_t *data, int len) {
    require(EVP_EncryptInit_ex2(context, nullptr, nullptr, tweak, nullptr) &&
            EVP_EncryptUpdate(context, data, &len, data, len));
}
