/* unimac: message authentication codes built on universal hashing.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Throughout:
 * - A function that returns int returns 0 on success, else one of UNIMAC_ERROR_*. Later
 *   versions may add to those.
 * - Lengths are in bytes. A buffer may have any alignment, and may be null if its length is 0.
 *   Any other null pointer is an error, unless the function frees or says otherwise.
 * - A constructor that fails stores null in *out. No other output is written on failure.
 * - Running out of memory aborts the process.
 */
#ifndef UNIMAC_H
#define UNIMAC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define UNIMAC_MUST_CHECK __attribute__((warn_unused_result))
#else
#define UNIMAC_MUST_CHECK
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The library ---- */

/* Its version, such as "0.1.0". */
const char *unimac_version(void);

/* The name of the CPU instructions in use, or null if UNIMAC_BACKEND is unknown or unsupported. */
const char *unimac_backend(void);

/* ---- Errors ---- */

enum {
    UNIMAC_OK = 0,
    UNIMAC_ERROR_MISMATCH = 1,      /* the tag is not the right one */
    UNIMAC_ERROR_NULL = 2,          /* a pointer is null */
    UNIMAC_ERROR_ALGORITHM = 3,     /* no algorithm has this name */
    UNIMAC_ERROR_KEY_LENGTH = 4,    /* not a length that the key or secret may have */
    UNIMAC_ERROR_NONCE = 5,         /* a length or value that the algorithm does not take */
    UNIMAC_ERROR_TAG_LENGTH = 6,    /* not the algorithm's full tag length */
    UNIMAC_ERROR_LENGTH = 7,        /* above PTRDIFF_MAX, or not one that the call takes */
    UNIMAC_ERROR_STREAM_ENDED = 8,  /* the stream has finished or failed */
    UNIMAC_ERROR_BACKEND = 9,       /* the variable UNIMAC_BACKEND is unknown or unsupported */
    UNIMAC_ERROR_RANDOM = 10,       /* the operating system gave no random bytes */
    UNIMAC_ERROR_OVERLAP = 11,      /* a tweak overlaps its data */
    UNIMAC_ERROR_NONCES_SPENT = 12, /* an SSH sequence number repeats or goes back */
    UNIMAC_ERROR_INTERNAL = 13,     /* a bug in unimac */

    /* Only from a channel. */
    UNIMAC_ERROR_REPLAYED = 14,       /* the packet has been taken before */
    UNIMAC_ERROR_STALE = 15,          /* the packet is too old to tell whether it has */
    UNIMAC_ERROR_FORKED = 16,         /* the channel was made by another process */
    UNIMAC_ERROR_LEGACY = 17,         /* the algorithm's status is "legacy" */
    UNIMAC_ERROR_SESSION_LENGTH = 18, /* the session has fewer than 16 bytes */
    UNIMAC_ERROR_ROLE = 19            /* neither of the two roles */
};

/* A static string that describes any status. */
const char *unimac_strerror(int status);

/* ---- Algorithms ---- */

/* The lengths min, min + step, ... up to max, which is SIZE_MAX if there is no limit. */
typedef struct unimac_lengths {
    size_t min, max, step;
} unimac_lengths;

/* What is known of a MAC. It belongs to the library, and later versions may add fields. */
typedef struct unimac_algorithm {
    const char *name;
    const char *status;           /* "standard", "published", "unreviewed" or "legacy" */
    const char *forgery_bound;    /* the chance of one forgery under a key of key_len, in words */
    const char *nonce_reuse;      /* what a repeated nonce costs, in words */
    size_t key_len;               /* the length to give a new key */
    size_t nonce_len;             /* a length at which every nonce is allowed; 0 if it takes none */
    size_t tag_len;               /* at most UNIMAC_MAX_TAG_LEN */
    unimac_lengths key_lengths;   /* all that it accepts */
    unimac_lengths nonce_lengths;
} unimac_algorithm;

/* No later version will have a longer tag. */
#define UNIMAC_MAX_TAG_LEN 32

/* Each algorithm in turn, then null. The order is no advice: choose by name. "umac128" is a standard
 * and is fast on packets; "lemac-tree" is for files and for messages from about 16 KiB. */
const unimac_algorithm *unimac_algorithm_at(size_t index);

/* The algorithm with this lower-case name, or null. */
const unimac_algorithm *unimac_algorithm_named(const char *name);

/* ---- The channel: packets that cannot be forged, reflected or replayed ---- */

/* IT DOES NOT ENCRYPT, and it does not agree on keys. A packet is a counter, the payload and a tag.
 *
 * Each end has a sender and a receiver. Each of those is for one thread at a time, and the two
 * share nothing. Only making them allocates.
 *
 * In a child of fork, both give UNIMAC_ERROR_FORKED if the parent made them, since they would repeat
 * its nonces and take its packets again. That relies on pthread_atfork, so it cannot see _Fork, a
 * bare clone, or a restored snapshot of the process. */
typedef struct unimac_sender unimac_sender;
typedef struct unimac_receiver unimac_receiver;

/* One end has each role. */
enum { UNIMAC_INITIATOR = 1, UNIMAC_RESPONDER = 2 };

/* Where the payload begins in a packet, and the most by which a packet is longer than it. */
#define UNIMAC_CHANNEL_HEADER_LEN 8
#define UNIMAC_CHANNEL_MAX_OVERHEAD (UNIMAC_CHANNEL_HEADER_LEN + UNIMAC_MAX_TAG_LEN)

/* Makes one end. Both ends give the same algorithm, which is not a legacy one, the same secret of
 * 16 random bytes or more, and the same session of 16 bytes or more.
 *
 * The session is public, and MUST BE NEW EACH TIME THAT EITHER END STARTS. The usual way: each end
 * sends 16 bytes from unimac_random_nonce, and the session is the initiator's followed by the
 * responder's. */
UNIMAC_MUST_CHECK int unimac_channel_new(unimac_sender **sender, unimac_receiver **receiver,
                                         const char *algorithm,
                                         const uint8_t *secret, size_t secret_len,
                                         const uint8_t *session, size_t session_len, int role);

/* Each wipes and frees one half. */
void unimac_sender_free(unimac_sender *sender);
void unimac_receiver_free(unimac_receiver *receiver);

/* How many bytes longer a packet is than its payload; 0 for null. */
size_t unimac_sender_overhead(const unimac_sender *sender);

/* Writes the next packet, and its length. Too small a capacity is UNIMAC_ERROR_LENGTH. The payload
 * may overlap the packet, and if it is at packet + UNIMAC_CHANNEL_HEADER_LEN it is not copied. */
UNIMAC_MUST_CHECK int unimac_wrap(unimac_sender *sender, const uint8_t *payload, size_t payload_len,
                                  uint8_t *packet, size_t capacity, size_t *packet_len);

/* Checks a packet, and points *payload into it. Packets may be lost or come out of order. One that
 * is refused changes nothing, so drop it and go on:
 * - UNIMAC_ERROR_MISMATCH: it is forged, damaged or cut short, this end's own, or another session's.
 * - UNIMAC_ERROR_REPLAYED: this receiver has taken it before.
 * - UNIMAC_ERROR_STALE: its counter is 2,048 or more below the highest taken. */
UNIMAC_MUST_CHECK int unimac_unwrap(unimac_receiver *receiver,
                                    const uint8_t *packet, size_t packet_len,
                                    const uint8_t **payload, size_t *payload_len);

/* ---- Keys and whole messages ---- */

/* An expanded key. It is immutable, so any number of threads may use it at once. */
typedef struct unimac_key unimac_key;

/* Expands a secret, uniformly random key. Use it with one algorithm only. */
UNIMAC_MUST_CHECK int unimac_key_new(unimac_key **out, const char *algorithm,
                                     const uint8_t *key, size_t key_len);

/* Frees a key. It is wiped as soon as no stream is using it. */
void unimac_key_free(unimac_key *key);

/* Writes the tag of a message. tag_len is the algorithm's, and tag may overlap the inputs.
 * NEVER TAG TWO MESSAGES UNDER ONE KEY AND NONCE. Keep to one length of nonce under one key: UMAC,
 * VMAC and raiju pad theirs with zeros. */
UNIMAC_MUST_CHECK int unimac_tag(const unimac_key *key, const uint8_t *nonce, size_t nonce_len,
                                 const uint8_t *data, size_t len, uint8_t *tag, size_t tag_len);

/* Checks a tag in constant time, and only at its full length. 0 means that it is right. */
UNIMAC_MUST_CHECK int unimac_verify(const unimac_key *key, const uint8_t *nonce, size_t nonce_len,
                                    const uint8_t *data, size_t len,
                                    const uint8_t *tag, size_t tag_len);

/* Asks the operating system for a nonce of 12 to 16 bytes, or of none; safe across fork. Shorter
 * ones would soon repeat, and give UNIMAC_ERROR_NONCE: count instead. Draw the
 * algorithm's nonce_len: VMAC and raiju refuse half of all nonces of 16 bytes, so theirs is 15. */
UNIMAC_MUST_CHECK int unimac_random_nonce(uint8_t *nonce, size_t nonce_len);

/* ---- Messages in parts ---- */

/* A message in progress, for one thread at a time. Finishing, verifying or any error ends it,
 * and from then on every call gives UNIMAC_ERROR_STREAM_ENDED: so checking the last call is
 * enough. Ended or not, it must be freed. */
typedef struct unimac_stream unimac_stream;

/* Begins a message. The key may be freed before the stream is. */
UNIMAC_MUST_CHECK int unimac_stream_new(unimac_stream **out, const unimac_key *key,
                                        const uint8_t *nonce, size_t nonce_len);

/* Adds to the message. How it is cut into parts does not change its tag. */
int unimac_stream_update(unimac_stream *stream, const uint8_t *data, size_t len);

/* The counterparts of unimac_tag and unimac_verify. */
UNIMAC_MUST_CHECK int unimac_stream_finish(unimac_stream *stream, uint8_t *tag, size_t tag_len);
UNIMAC_MUST_CHECK int unimac_stream_verify(unimac_stream *stream, const uint8_t *tag,
                                           size_t tag_len);

/* Wipes and frees a stream. */
void unimac_stream_free(unimac_stream *stream);

/* ---- UMAC for SSH packets, as OpenSSH defines it ---- */

/* The MAC of one direction of a connection, from one key exchange to the next, for one thread at a
 * time. Only making one allocates. */
typedef struct unimac_ssh unimac_ssh;

#define UNIMAC_SSH_KEY_LEN 16

/* Each name, such as "umac-128-etm@openssh.com", in the order in which to offer them; then null. */
const char *unimac_ssh_name_at(size_t index);

/* Takes one of those names, and the integrity key from the key exchange. */
UNIMAC_MUST_CHECK int unimac_ssh_new(unimac_ssh **out, const char *name,
                                     const uint8_t *key, size_t key_len);

/* Wipes and frees it. */
void unimac_ssh_free(unimac_ssh *mac);

/* The length of its tags; 0 for null. */
size_t unimac_ssh_tag_len(const unimac_ssh *mac);

/* If so, a packet is its clear length field and then its ciphertext. If not, it is the unencrypted
 * packet, from its length field through its padding. False for null. */
bool unimac_ssh_is_encrypt_then_mac(const unimac_ssh *mac);

/* The packet does not include its sequence number. That number is the nonce, so it must come after
 * the last one tagged. It may wrap to 0, but not come round to the first that this key tagged. */
UNIMAC_MUST_CHECK int unimac_ssh_tag(unimac_ssh *mac, uint32_t sequence,
                                     const uint8_t *packet, size_t len,
                                     uint8_t *tag, size_t tag_len);

/* Checks a tag against the sequence number that the receiver has counted to. */
UNIMAC_MUST_CHECK int unimac_ssh_verify(const unimac_ssh *mac, uint32_t sequence,
                                        const uint8_t *packet, size_t len,
                                        const uint8_t *tag, size_t tag_len);

/* ---- HCTR2: length-preserving encryption ---- */

/* IT DOES NOT AUTHENTICATE: a changed ciphertext decrypts to noise, and nothing says so. Its
 * security ends at the birthday bound, where a collision gives away its hash key: stay far below
 * 2^64 blocks of 16 bytes under one key.
 *
 * A cipher is immutable, so threads may share it. It works in place and does not allocate. */
typedef struct unimac_hctr2 unimac_hctr2;

/* Expands an AES key of 16, 24 or 32 bytes. */
UNIMAC_MUST_CHECK int unimac_hctr2_new(unimac_hctr2 **out, const uint8_t *key, size_t key_len);

/* Wipes and frees a cipher. */
void unimac_hctr2_free(unimac_hctr2 *cipher);

/* The data has 16 bytes or more. The tweak has any length, and lies outside the data. */
UNIMAC_MUST_CHECK int unimac_hctr2_encrypt(const unimac_hctr2 *cipher, uint8_t *data, size_t len,
                                           const uint8_t *tweak, size_t tweak_len);
UNIMAC_MUST_CHECK int unimac_hctr2_decrypt(const unimac_hctr2 *cipher, uint8_t *data, size_t len,
                                           const uint8_t *tweak, size_t tweak_len);

/* The data is a whole number of sectors of 16 bytes or more. The tweak of each is its number, as
 * 32 little-endian bytes. */
UNIMAC_MUST_CHECK int unimac_hctr2_encrypt_sectors(const unimac_hctr2 *cipher,
                                                   uint8_t *data, size_t len,
                                                   size_t sector_len, uint64_t first_sector);
UNIMAC_MUST_CHECK int unimac_hctr2_decrypt_sectors(const unimac_hctr2 *cipher,
                                                   uint8_t *data, size_t len,
                                                   size_t sector_len, uint64_t first_sector);

#ifdef __cplusplus
}
#endif

#endif
