// Drives a generated kernel. It is a process of its own, so that it can run under an emulator.
//
//   harness check ROUNDS    reads the wires and a message from stdin, writes the wires to stdout
//   harness time ROUNDS     prints the best nanoseconds for the kernel, and for the AES bound
//
// The compiler's command line defines WIRES, BLOCKS, CALLS and SUPPORTED.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernel.c"

#if defined(__x86_64__)
#include <cpuid.h>
static inline int has_vaes(void) {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & bit_VAES);
}
#elif defined(__linux__)
#include <sys/auxv.h>
static inline int has_arm_aes(void) { return (getauxval(AT_HWCAP) & HWCAP_AES) != 0; }
#else
static inline int has_arm_aes(void) { return 1; }
#endif

enum { UNSUPPORTED = 3, CHAINS = 12 };
static const double SAMPLE_NS = 2e5, TOTAL_NS = 2e8;

typedef void kernel(uint8_t *wires, const uint8_t *message, size_t rounds);

// As many AES rounds as the kernel makes, in enough independent chains to hide their latency.
static void bare_rounds(uint8_t *wires, const uint8_t *message, size_t rounds) {
    (void)message;
    vec x[CHAINS];
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; i++) x[i] = load(wires + i * sizeof(vec));
    for (size_t done = 0; done < rounds * CALLS; done += CHAINS) {
#pragma GCC unroll 12
        for (int i = 0; i < CHAINS; i++) x[i] = aes(x[i], zero);
    }
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; i++) store(wires + i * sizeof(vec), x[i]);
}

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

// The two take turns, so that a change of clock speed touches both.
static void time_both(uint8_t *wires, const uint8_t *message, size_t rounds) {
    kernel *volatile kernels[2] = {absorb, bare_rounds};  // volatile: no inlining, no hoisting
    double best[2] = {1e30, 1e30};
    long repeats = 1;
    for (double start = now(); now() - start < TOTAL_NS;) {
        for (int k = 0; k < 2; k++) {
            double before = now();
            for (long i = 0; i < repeats; i++) kernels[k](wires, message, rounds);
            double each = (now() - before) / repeats;
            if (each > 0 && each < best[k]) best[k] = each;
        }
        if (best[0] * repeats < SAMPLE_NS) repeats *= 2;
    }
    size_t wanted = rounds * CALLS, made = (wanted + CHAINS - 1) / CHAINS * CHAINS;
    printf("%f %f\n", best[0], best[1] * wanted / made);
}

static __attribute__((noinline)) int work(const char *mode, size_t rounds) {
    static uint8_t wires[(WIRES + CHAINS) * sizeof(vec)];
    size_t size = rounds * BLOCKS * sizeof(vec);
    uint8_t *message = aligned_alloc(64, size / 64 * 64 + 64);
    if (!message) return perror("message"), 1;
    if (strcmp(mode, "check") == 0) {
        if (fread(wires, sizeof(vec), WIRES, stdin) != WIRES) return 1;
        if (fread(message, 1, size, stdin) != size) return 1;
        absorb(wires, message, rounds);
        fwrite(wires, sizeof(vec), WIRES, stdout);
    } else {
        memset(message, 0x5a, size);
        time_both(wires, message, rounds);
    }
    free(message);
    return 0;
}

int main(int argc, char **argv) {
    if (!(SUPPORTED)) return UNSUPPORTED;
    return argc == 3 ? work(argv[1], strtoul(argv[2], NULL, 10)) : 1;
}
