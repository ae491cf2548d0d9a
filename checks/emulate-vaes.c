// Lets an x86-64 CPU that lacks VAES and VPCLMULQDQ run the kernels that need them, for tests only:
//
//     cc -O2 -shared -fPIC -maes -mpclmul emulate-vaes.c -lZydis -o emulate-vaes.so
//     LD_PRELOAD=./emulate-vaes.so PROGRAM
//
// CPUID is made to fault, and is answered with the two features added. Each wide instruction then
// faults too, and is done lane by lane with the CPU's 128-bit one. All the rest runs natively.
// QEMU cannot stand in: it has no AVX-512, and announces no VPCLMULQDQ.

#define _GNU_SOURCE
#include <Zydis/Zydis.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <immintrin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

// The components of the XSAVE area that hold vector registers.
enum { XMM = 1, YMM_HIGH = 2, ZMM_HIGH = 6, ZMM_16_TO_31 = 7 };
static unsigned offsets[8] = {[XMM] = 160}, sizes[8] = {[XMM] = 256};
static ZydisDecoder decoder;

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

// A lane of a saved register, or null if this CPU's registers do not reach so far.
static __m128i *lane(ucontext_t *context, ZydisRegister name, int index) {
    int n = ZydisRegisterGetId(name);
    int part = n >= 16 ? ZMM_16_TO_31 : index == 0 ? XMM : index == 1 ? YMM_HIGH : ZMM_HIGH;
    int slot = n >= 16 ? 4 * (n - 16) + index : index < 2 ? n : 2 * n + index - 2;
    if (!sizes[part]) return NULL;
    char *area = (char *)context->uc_mcontext.fpregs;
    unsigned char *in_use = (unsigned char *)area + 512;
    if (!(*in_use >> part & 1)) {
        memset(area + offsets[part], 0, sizes[part]);
        *in_use |= 1 << part;
    }
    return (__m128i *)(area + offsets[part]) + slot;
}

static greg_t integer(const greg_t *saved, ZydisRegister name, int instruction_len) {
    static const int order[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    if (name == ZYDIS_REGISTER_NONE) return 0;
    if (name == ZYDIS_REGISTER_RIP) return saved[REG_RIP] + instruction_len;
    return saved[order[ZydisRegisterGetId(name)]];
}

static __m128i compute(ZydisMnemonic mnemonic, __m128i a, __m128i b, unsigned halves) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_VAESENC: return _mm_aesenc_si128(a, b);
    case ZYDIS_MNEMONIC_VAESENCLAST: return _mm_aesenclast_si128(a, b);
    case ZYDIS_MNEMONIC_VAESDEC: return _mm_aesdec_si128(a, b);
    case ZYDIS_MNEMONIC_VAESDECLAST: return _mm_aesdeclast_si128(a, b);
    case ZYDIS_MNEMONIC_VPCLMULQDQ:
        return _mm_clmulepi64_si128(halves & 0x01 ? _mm_srli_si128(a, 8) : a,
                                    halves & 0x10 ? _mm_srli_si128(b, 8) : b, 0);
    default: abort();
    }
}

static void on_illegal(int, siginfo_t *, void *raw) {
    ucontext_t *context = raw;
    greg_t *saved = context->uc_mcontext.gregs;
    ZydisDecodedInstruction code;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, (void *)saved[REG_RIP], 15, &code, operands))) abort();

    // The destination is first, and the two sources are last, before any immediate.
    int has_immediate = code.mnemonic == ZYDIS_MNEMONIC_VPCLMULQDQ;
    const ZydisDecodedOperand *second = &operands[code.operand_count_visible - 1 - has_immediate];
    const __m128i *memory = NULL;
    if (second->type == ZYDIS_OPERAND_TYPE_MEMORY)
        memory = (const __m128i *)(integer(saved, second->mem.base, code.length) + second->mem.disp.value +
                                   integer(saved, second->mem.index, 0) * second->mem.scale);
    for (int i = 0; i < 4; i++) {
        __m128i result = _mm_setzero_si128(), *destination = lane(context, operands[0].reg.value, i);
        if (i < code.avx.vector_length / 128)
            result = compute(code.mnemonic, *lane(context, second[-1].reg.value, i),
                             memory ? _mm_loadu_si128(memory + i) : *lane(context, second->reg.value, i),
                             has_immediate ? second[1].imm.value.u : 0);
        if (destination) *destination = result;
    }
    saved[REG_RIP] += code.length;
}

static void on_fault(int number, siginfo_t *, void *raw) {
    greg_t *saved = ((ucontext_t *)raw)->uc_mcontext.gregs;
    if (memcmp((void *)saved[REG_RIP], "\x0f\xa2", 2) != 0) {
        signal(number, SIG_DFL);  // A real fault, which will now happen again.
        return;
    }
    unsigned leaf = saved[REG_RAX], subleaf = saved[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) c |= bit_VAES | bit_VPCLMULQDQ;
    saved[REG_RAX] = a, saved[REG_RBX] = b, saved[REG_RCX] = c, saved[REG_RDX] = d;
    saved[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    unsigned unused;
    for (int part = YMM_HIGH; part <= ZMM_16_TO_31; part++)
        __cpuid_count(0xd, part, sizes[part], offsets[part], unused, unused);
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_illegal, .sa_flags = SA_SIGINFO}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0) != 0) {
        perror("emulate-vaes: cannot make CPUID fault");
        exit(1);
    }
}
