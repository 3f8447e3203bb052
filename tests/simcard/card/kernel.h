// What a translated kernel sees of the card. It includes no other header, since g++ reads it for every kernel.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using u128 = unsigned __int128;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long;
using s128 = __int128;
using f16 = _Float16;
using f32 = float;
using f64 = double;

// Shared memory is addressed by offset. The static variables come first, and the dynamic part starts here.
enum { SHARED_LIMIT = 48 << 10 };

// What the threads of a warp gave when they met: a value for each lane in `present`.
struct Exchange {
    u32 present;
    u32 values[32];
};

// The thread that is running.
struct Thread {
    u32 tid[3], ntid[3], ctaid[3], nctaid[3];
    u32 lane;
    char *shared;
    void (*sync_block)();
    const Exchange &(*sync_warp)(u32 mask, u32 value);  // with a mask of 0, whichever lanes come
    void (*trap)();
};
extern "C" Thread sim_thread;
extern "C" int fesetround(int) noexcept;

// A register is 64 bits, whatever its type.
template <class T> static inline T as(u64 raw) {
    T value;
    __builtin_memcpy(&value, &raw, sizeof value);
    return value;
}
template <> inline bool as<bool>(u64 raw) { return raw != 0; }

template <class T> static inline u64 bits(T value) {
    if constexpr (T(0.5) != T(0) && T(0.5) != T(1)) {
        u64 raw = 0;
        __builtin_memcpy(&raw, &value, sizeof value);
        return raw;
    }
    return (u64)value;
}

template <class T> static inline T least(T a, T b) { return a != a || b < a ? b : a; }
template <class T> static inline T greatest(T a, T b) { return a != a || b > a ? b : a; }
template <class T> static inline T saturate(T value) { return value > 1 ? 1 : value > 0 ? value : 0; }

// From floating point to an integer type: NaN gives 0, and what is out of range gives the nearest bound.
template <class T> static inline T clamped(f64 value) {
    constexpr bool is_signed = T(-1) < 0;
    constexpr T highest = T(~0ul >> (64 - 8 * sizeof(T) + is_signed)), lowest = is_signed ? -highest - 1 : 0;
    return value != value ? 0 : value >= (f64)highest ? highest : value <= (f64)lowest ? lowest : (T)value;
}

// Computes under another rounding mode. Not inlined, so that the arithmetic stays between the two calls.
template <class F> static __attribute__((noinline)) auto rounded(int mode, F compute) {
    fesetround(mode);
    volatile auto value = compute();
    fesetround(0);
    return value;
}

enum Shuffle { UP, DOWN, BFLY, IDX };

// shfl: `bounds` packs the last lane and the mask of a segment. Bit 32 of the result says that the source was in range.
static inline u64 shuffle(Shuffle mode, u32 value, u32 operand, u32 bounds, u32 mask) {
    int lane = sim_thread.lane, offset = operand & 31, segment = bounds >> 8 & 31;
    int first = lane & segment, last = first | (bounds & 31 & ~segment);
    int source = mode == UP     ? lane - offset
                 : mode == DOWN ? lane + offset
                 : mode == BFLY ? lane ^ offset
                                : first | (offset & ~segment);
    bool in_range = mode == UP ? source >= last : source <= last;
    return sim_thread.sync_warp(mask, value).values[in_range ? source : lane] | (u64)in_range << 32;
}

// vote: the lanes that said yes, with all that took part in the upper 32 bits.
static inline u64 vote(bool yes, u32 mask) {
    const Exchange &met = sim_thread.sync_warp(mask, yes);
    u64 ballot = (u64)met.present << 32;
    for (int lane = 0; lane < 32; lane++)
        if (met.present >> lane & 1) ballot |= (u64)met.values[lane] << lane;
    return ballot;
}
