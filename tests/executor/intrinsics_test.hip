// The values of HIP's intrinsics at their edges, on the CPU executor and on an NVIDIA GPU alike.
//
// The wanted values follow from IEEE 754, the OCP and FNUZ formats, CUDA's and PTX's manuals, and
// AMD's headers. No row depends on the last bit of a function that a GPU only approximates.
#include <hip/hip_bf16.h>
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_fp8.h>

#include <climits>
#include <cstdint>
#include <string>
#include <type_traits>

#include <belfry/hal/base/bits.hpp>

#include "tests/executor/support.hpp"

// Where the two vendors differ, the executor gives AMD's value, except in CUDA source.
#if defined(BELFRY_GPU_CUDA) || defined(BELFRY_CUDA_SOURCE)
#define AMD_OR_NVIDIA(amd, nvidia) nvidia
#else
#define AMD_OR_NVIDIA(amd, nvidia) amd
#endif

#define ROW(call, wanted) check(#call, call, wanted)

/// A row for each rounding direction.
#define ROUNDED(name, input, nearest, toward_zero, down, up) \
  ROW(name##_rn(in(input)), nearest);                        \
  ROW(name##_rz(in(input)), toward_zero);                    \
  ROW(name##_rd(in(input)), down);                           \
  ROW(name##_ru(in(input)), up)

/// A row for __half and one for __hip_bfloat16. In `call`, s and s2 make a value and a pair.
#define SHORT_ROW(call, wanted) \
  check(std::is_same_v<One, __half> ? "half " #call : "bfloat16 " #call, call, wanted)

/// A row for each 8-bit format.
#define FP8(input, saturation, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz)                  \
  ROW(__hip_cvt_float_to_fp8(in(input), saturation, __HIP_E4M3), e4m3);           \
  ROW(__hip_cvt_float_to_fp8(in(input), saturation, __HIP_E5M2), e5m2);           \
  ROW(__hip_cvt_float_to_fp8(in(input), saturation, __HIP_E4M3_FNUZ), e4m3_fnuz); \
  ROW(__hip_cvt_float_to_fp8(in(input), saturation, __HIP_E5M2_FNUZ), e5m2_fnuz)

#define FROM_FP8(bits, e4m3, e5m2, e4m3_fnuz, e5m2_fnuz)                                      \
  ROW(__half(__hip_cvt_fp8_to_halfraw(in<unsigned char>(bits), __HIP_E4M3)), e4m3);           \
  ROW(__half(__hip_cvt_fp8_to_halfraw(in<unsigned char>(bits), __HIP_E5M2)), e5m2);           \
  ROW(__half(__hip_cvt_fp8_to_halfraw(in<unsigned char>(bits), __HIP_E4M3_FNUZ)), e4m3_fnuz); \
  ROW(__half(__hip_cvt_fp8_to_halfraw(in<unsigned char>(bits), __HIP_E5M2_FNUZ)), e5m2_fnuz)

namespace {

static_assert(sizeof(char3) == 3 && alignof(char3) == 1 && alignof(char4) == 4);
static_assert(alignof(short2) == 4 && alignof(short4) == 8 && alignof(int2) == 8);
static_assert(sizeof(float3) == 12 && alignof(float3) == 4 && alignof(float4) == 16);
static_assert(alignof(double2) == 16 && sizeof(longlong3) == 24 && alignof(longlong3) == 8);
static_assert(sizeof(__half) == 2 && alignof(__half2) == 4 && alignof(__hip_bfloat162) == 4);
static_assert(std::is_trivial_v<hip_bfloat16> && !std::is_same_v<hip_bfloat16, __hip_bfloat16>);
static_assert(sizeof(__hip_fp8_e4m3) == 1 && alignof(__hip_fp8x4_e5m2_fnuz) == 4);
static_assert(HIP_R_16BF == 14 && HIP_R_8F_E4M3 == 28 && HIP_R_8F_E5M2_FNUZ == 1001);

constexpr float inf = INFINITY;
constexpr float qnan = NAN;

/// A value of any arithmetic type. Those of different types are equal if they are the same number.
struct Number {
  double real;
  std::uint64_t integer;  ///< the bits of an integer, which `real` may have rounded
  bool is_integer;

  template <class T>
  __device__ Number(T value) : is_integer(std::is_integral_v<T>) {
    using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
    real = static_cast<double>(static_cast<Wide>(value));
    integer = 0;
    if constexpr (std::is_integral_v<T>) integer = static_cast<std::uint64_t>(+value);
  }

  /// All NaNs match each other, and the two zeros do not.
  __device__ bool matches(const Number& wanted) const {
    if (isnan(wanted.real)) return isnan(real);
    return __double_as_longlong(real) == __double_as_longlong(wanted.real) &&
           (!is_integer || integer == wanted.integer);
  }

  std::string text() const {
    char text[80];
    snprintf(text, sizeof text, "%.17g (%a)", real, real);
    if (is_integer) {
      snprintf(text, sizeof text, "%.0f (%#llx)", real, static_cast<unsigned long long>(integer));
    }
    return text;
  }
};

/// Lives in memory that starts zeroed.
class IntrinsicTable {
 public:
  __device__ void run() {
    bits();
    integer_arithmetic();
    to_integers();
    to_floats();
    float_arithmetic();
    extremes();
    short_floats<__half, __half2>();
    short_floats<__hip_bfloat16, __hip_bfloat162>();
    halves();
    bfloat16s();
    fp8s();
    vectors();
  }

  void report() const {
    CHECK(rows_ > 0);
    CHECK(failed_ == 0);
    for (int i = 0; i < failed_ && i < most_failures; ++i) {
      const Failure& failure = failures_[i];
      FAIL_CHECK(std::string(failure.call)
                 << ": wanted " << failure.wanted.text() << ", got " << failure.got.text());
    }
  }

 private:
  static constexpr int most_failures = 64;

  struct Failure {
    char call[160];
    Number got, wanted;
  };

  __device__ __attribute__((noinline)) void check(const char* call, Number got, Number wanted) {
    ++rows_;
    if (got.matches(wanted) || failed_++ >= most_failures) return;
    Failure& failure = failures_[failed_ - 1];
    for (unsigned i = 0; i + 1 < sizeof failure.call && call[i] != 0; ++i)
      failure.call[i] = call[i];
    failure.got = got;
    failure.wanted = wanted;
  }

  /// Gives `value` in a way that the compiler cannot fold.
  template <class T>
  __device__ __attribute__((noinline)) T in(T value) const {
    using Bits = belfry::hal::Unsigned<sizeof(T)>;
    return belfry::hal::bit_cast<T>(static_cast<Bits>(belfry::hal::bit_cast<Bits>(value) ^ zero_));
  }

  __device__ __half h(float value) const { return __float2half(in(value)); }
  __device__ __hip_bfloat16 b(float value) const { return __float2bfloat16(in(value)); }
  __device__ hip_bfloat16 old(float value) const { return hip_bfloat16(in(value)); }

  __device__ void bits() {
    ROW(__popc(in(0U)), 0);
    ROW(__popc(in(~0U)), 32);
    ROW(__popcll(in(0x8000'0001'0000'0001ULL)), 3);
    ROW(__ffs(in(0)) - 1, -1);
    ROW(__ffs(in(INT_MIN)), 32);
    ROW(__ffsll(in(0LL)) - 1, -1);
    ROW(__ffsll(in(LLONG_MIN)), 64);
    ROW(__clz(in(0)), 32);
    ROW(__clz(in(-1)), 0);
    ROW(__clzll(in(0LL)), 64);
    ROW(__clzll(in(1LL << 32)), 31);
    ROW(__brev(in(0x8000'0006U)), 0x6000'0001);
    ROW(__brevll(in(6ULL)), 0x6000'0000'0000'0000);
    ROW(__fns(in(0xaaaa'aaaaU), in(3U), in(1)), 3);
    ROW(__fns(in(0xaaaa'aaaaU), in(2U), in(3)), 7);
    ROW(__fns(in(0xaaaa'aaaaU), in(2U), in(-1)), 1);
    ROW(__fns(in(0xaaaa'aaaaU), in(2U), in(-2)), AMD_OR_NVIDIA(-1, UINT_MAX));
    ROW(__fns(in(0xaaaa'aaaaU), in(2U), in(0)), AMD_OR_NVIDIA(-1, UINT_MAX));
    ROW(__byte_perm(in(0x3322'1100U), in(0x7766'5544U), in(0x0527U)), 0x0055'2277);
    ROW(__byte_perm(in(0x3322'1180U), in(0xf766'5544U), in(0xffff'8f19U)), 0x80f7'1111);
    ROW(__funnelshift_l(in(0x89ab'cdefU), in(0x0123'4567U), in(0U)), 0x0123'4567);
    ROW(__funnelshift_l(in(0x89ab'cdefU), in(0x0123'4567U), in(36U)), 0x1234'5678);
    ROW(__funnelshift_lc(in(0x89ab'cdefU), in(0x0123'4567U), in(36U)), 0x89ab'cdef);
    ROW(__funnelshift_r(in(0x89ab'cdefU), in(0x0123'4567U), in(32U)), 0x89ab'cdef);
    ROW(__funnelshift_r(in(0x89ab'cdefU), in(0x0123'4567U), in(36U)), 0x789a'bcde);
    ROW(__funnelshift_rc(in(0x89ab'cdefU), in(0x0123'4567U), in(36U)), 0x0123'4567);
    ROW(__float_as_int(in(-0.0F)), INT_MIN);
    ROW(__float_as_uint(in(-inf)), 0xff80'0000);
    ROW(__int_as_float(in(1)), 0x1p-149);
    ROW(__uint_as_float(in(0xbfc0'0000U)), -1.5);
    ROW(__longlong_as_double(in(LLONG_MIN + 1)), -0x1p-1074);
    ROW(__double2hiint(in(-2.0)), -0x4000'0000);
    ROW(__double2loint(in(0x1.00000ffffffffp0)), -1);
    ROW(__hiloint2double(in(0x3ff0'0000), in(-1)), 0x1.00000ffffffffp0);
  }

  __device__ void integer_arithmetic() {
    ROW(__hadd(in(10), in(20)), 15);
    ROW(__hadd(in(INT_MAX), in(INT_MAX - 1)), INT_MAX - 1);
    ROW(__hadd(in(-1), in(-2)), -2);
    ROW(__rhadd(in(-1), in(-2)), -1);
    ROW(__rhadd(in(INT_MAX), in(INT_MAX - 1)), INT_MAX);
    ROW(__uhadd(in(UINT_MAX), in(UINT_MAX - 1)), UINT_MAX - 1);
    ROW(__urhadd(in(UINT_MAX), in(UINT_MAX - 1)), UINT_MAX);
    ROW(__sad(in(-3), in(4), in(10U)), 17);
    ROW(__sad(in(INT_MIN), in(INT_MAX), in(0U)), UINT_MAX);
    ROW(__usad(in(1U), in(UINT_MAX), in(5U)), 3);
    ROW(__mul24(in(0x7fff'ffff), in(5)), -5);
    ROW(__mul24(in(0x7f'ffff), in(0x7f'ffff)), -0xff'ffff);
    ROW(__umul24(in(0xff00'0003U), in(0x0100'0005U)), 15);
    ROW(__umul24(in(0xff'ffffU), in(0x100U)), AMD_OR_NVIDIA(-0x100, 0xffff'ff00));
    ROW(__mulhi(in(-1), in(1)), -1);
    ROW(__mulhi(in(INT_MIN), in(INT_MIN)), 0x4000'0000);
    ROW(__umulhi(in(UINT_MAX), in(UINT_MAX)), UINT_MAX - 1);
    ROW(__mul64hi(in(LLONG_MIN), in(3LL)), -2);
    ROW(__umul64hi(in(ULLONG_MAX), in(ULLONG_MAX)), ULLONG_MAX - 1);
  }

  __device__ void to_integers() {
    ROUNDED(__float2int, 2.5F, 2, 2, 2, 3);
    ROUNDED(__float2int, -3.5F, -4, -3, -4, -3);
    ROUNDED(__float2int, -0x1p-149F, 0, 0, -1, 0);
    ROUNDED(__float2int, 0x1p31F, INT_MAX, INT_MAX, INT_MAX, INT_MAX);
    ROUNDED(__float2uint, 1.5F, 2, 1, 1, 2);
    ROUNDED(__float2uint, -1.5F, 0, 0, 0, 0);
    ROUNDED(__float2ll, -2.75F, -3, -2, -3, -2);
    ROUNDED(__float2ull, 0.5F, 0, 0, 0, 1);
    ROUNDED(__double2int, 2147483646.5, INT_MAX - 1, INT_MAX - 1, INT_MAX - 1, INT_MAX);
    ROUNDED(__double2int, -2147483648.75, INT_MIN, INT_MIN, INT_MIN, INT_MIN);
    ROUNDED(__double2uint, 4294967295.5, UINT_MAX, UINT_MAX, UINT_MAX, UINT_MAX);
    ROUNDED(__double2ll, -0x1.fffffffffffffp-2, 0, 0, -1, 0);
    ROUNDED(__double2ull, 0x1p40 + 1.5, 0x100'0000'0002, 0x100'0000'0001, 0x100'0000'0001,
            0x100'0000'0002);
    ROW(__float2int_rn(in(-inf)), INT_MIN);
    ROW(__float2int_rz(in(qnan)), 0);
    ROW(__float2uint_rn(in(3e9F)), 3'000'000'000);
    ROW(__float2uint_rz(in(inf)), UINT_MAX);
    ROW(__float2uint_ru(in(qnan)), 0);
    ROW(__float2ll_rn(in(0x1p63F)), LLONG_MAX);
    ROW(__float2ll_rn(in(qnan)), AMD_OR_NVIDIA(0, LLONG_MIN));
    ROW(__float2ull_rz(in(0x1p63F)), 1ULL << 63U);
    ROW(__double2int_rn(in(double{qnan})), AMD_OR_NVIDIA(0, INT_MIN));
    ROW(__double2ll_rz(in(-1e300)), LLONG_MIN);
    ROW(__double2ull_rn(in(0x1p64)), ULLONG_MAX);
  }

  __device__ void to_floats() {
    ROUNDED(__int2float, 0x100'0001, 0x100'0000, 0x100'0000, 0x100'0000, 0x100'0002);
    ROUNDED(__int2float, -0x100'0003, -0x100'0004, -0x100'0002, -0x100'0004, -0x100'0002);
    ROUNDED(__int2float, 0, 0.0, 0.0, 0.0, 0.0);
    ROUNDED(__uint2float, UINT_MAX, 0x1p32, 0x1.fffffep31, 0x1.fffffep31, 0x1p32);
    // By way of a double, this would be a tie.
    ROUNDED(__ll2float, 0x4000'0040'0000'0001LL, 0x1.000002p62, 0x1p62, 0x1p62, 0x1.000002p62);
    ROUNDED(__ull2float, ULLONG_MAX, 0x1p64, 0x1.fffffep63, 0x1.fffffep63, 0x1p64);
    ROUNDED(__ll2double, -LLONG_MAX, -0x1p63, -0x1.fffffffffffffp62, -0x1p63,
            -0x1.fffffffffffffp62);
    ROUNDED(__ull2double, 0x20'0000'0000'0001ULL, 0x1p53, 0x1p53, 0x1p53, 0x1p53 + 2);
    ROUNDED(__double2float, 0x1.000003p0, 0x1.000004p0, 0x1.000002p0, 0x1.000002p0, 0x1.000004p0);
    ROUNDED(__double2float, -1e39, -inf, -0x1.fffffep127, -inf, -0x1.fffffep127);
    ROUNDED(__double2float, -1e-300, -0.0, -0.0, -0x1p-149, -0.0);
    ROW(__double2float_rz(in(double{inf})), inf);
    ROW(__double2float_rd(in(double{qnan})), qnan);
    ROW(__ll2float_rn(in(LLONG_MIN)), -0x1p63);
    ROW(__int2double_rn(in(INT_MIN)), -0x1p31);
    ROW(__uint2double_rn(in(UINT_MAX)), 0x1p32 - 1);
  }

  __device__ void float_arithmetic() {
    // Fused, each of the first five would keep the product's lowest bit.
    ROW(__fadd_rn(__fmul_rn(in(0x1.001p0F), in(0x1.001p0F)), in(-1.0F)), 0x1p-11);
    ROW(__fmul_rn(in(0x1.001p0F), in(0x1.001p0F)) - in(1.0F), 0x1p-11);
    ROW(__fsub_rn(in(0x1.001p0F) * in(0x1.001p0F), in(1.0F)), 0x1p-11);
    ROW(__dadd_rn(__dmul_rn(in(1 + 0x1p-27), in(1 + 0x1p-27)), in(-1.0)), 0x1p-26);
    ROW(__dsub_rn(in(1 + 0x1p-27) * in(1 + 0x1p-27), in(1.0)), 0x1p-26);
    ROW(__fmaf_rn(in(0x1.001p0F), in(0x1.001p0F), in(-1.0F)), 0x1p-11 + 0x1p-24);
    ROW(__fma_rn(in(1 + 0x1p-27), in(1 + 0x1p-27), in(-1.0)), 0x1p-26 + 0x1p-54);
    ROW(__fmul_rn(in(0x1p-126F), in(0.5F)), 0x1p-127);
    ROW(__fdiv_rn(in(1.0F), in(3.0F)), 0x1.555556p-2);
    ROW(__ddiv_rn(in(1.0), in(-0.0)), -inf);
    ROW(__frcp_rn(in(-inf)), -0.0);
    ROW(__drcp_rn(in(3.0)), 0x1.5555555555555p-2);
    ROW(__fsqrt_rn(in(2.0F)), 0x1.6a09e6p0);
    ROW(__fsqrt_rn(in(-0.0F)), -0.0);
    ROW(__dsqrt_rn(in(-1.0)), qnan);
    ROW(__frsqrt_rn(in(2.0F)), 0x1.6a09e6p-1);
    ROW(rsqrtf(in(-0.0F)), -inf);
    ROW(rsqrt(in(double{inf})), 0.0);
    ROW(__fdividef(in(1.0F), in(0.0F)), inf);
    ROW(__builtin_amdgcn_rcpf(in(-0x1p-127F)), -inf);
    ROW(__builtin_amdgcn_rcpf(in(0x1p127F)), 0.0);
    ROW(__saturatef(in(-3.0F)), 0.0);
    ROW(__saturatef(in(0.25F)), 0.25);
    ROW(__saturatef(in(inf)), 1);
    ROW(__saturatef(in(qnan)), AMD_OR_NVIDIA(qnan, 0.0));
    ROW(__expf(in(-inf)), 0.0);
    ROW(__exp10f(in(inf)), inf);
    ROW(__logf(in(0.0F)), -inf);
    ROW(__log2f(in(-1.0F)), qnan);
    ROW(__log10f(in(inf)), inf);
    ROW(__float2int_rn(__powf(in(3.0F), in(4.0F))), 81);
    ROW(__float2int_rn(1000 * __sinf(in(1.0F))), 841);
    ROW(__float2int_rn(1000 * __cosf(in(1.0F))), 540);
    ROW(__float2int_rn(1000 * __tanf(in(1.0F))), 1557);
  }

  __device__ void extremes() {
    ROW(min(in(INT_MIN), in(INT_MAX)), INT_MIN);
    ROW(max(in(ULLONG_MAX), in(1ULL)), ULLONG_MAX);
    ROW(min(in(-1), in(2U)), AMD_OR_NVIDIA(-1, 2));
    ROW(max(in(2U), in(-1)), AMD_OR_NVIDIA(2, UINT_MAX));
    ROW(min(in(UINT_MAX), in(2)), 2);
    ROW(max(in(-1LL), in(2ULL)), AMD_OR_NVIDIA(2, ULLONG_MAX));
    ROW(min(in(qnan), in(1.0F)), 1);
    ROW(min(in(1.0F), in(qnan)), 1);
    ROW(max(in(double{qnan}), in(-1.0)), -1);
    ROW(max(in(-1.0), in(double{qnan})), -1);
    ROW(max(in(qnan), in(qnan)), qnan);
    ROW(min(in(0.0F), in(-0.0F)), -0.0);
    ROW(min(in(-0.0F), in(0.0F)), -0.0);
    ROW(max(in(0.0F), in(-0.0F)), 0.0);
    ROW(max(in(-0.0F), in(0.0F)), 0.0);
    ROW(max(in(1.0F), in(1 + 0x1p-40)), 1 + 0x1p-40);
  }

  template <class One, class Two>
  __device__ void short_floats() {
    const auto s = [this](float value) { return One(in(value)); };
    const auto s2 = [&s](float low, float high) { return Two(s(low), s(high)); };
    SHORT_ROW(__hadd(s(10), s(20)), 30);
    SHORT_ROW(__hadd(s(-0.0F), s(-0.0F)), -0.0);
    SHORT_ROW(__hsub(s(inf), s(inf)), qnan);
    SHORT_ROW(__hmul(s(-2), s(0)), -0.0);
    SHORT_ROW(__hdiv(s(-1), s(0)), -inf);
    SHORT_ROW(__hneg(s(0)), -0.0);
    SHORT_ROW(__habs(s(-0.0F)), 0.0);
    SHORT_ROW(__hmax(s(qnan), s(-1)), -1);
    SHORT_ROW(__hmin(s(1), s(qnan)), 1);
    SHORT_ROW(__hmax(s(-0.0F), s(0)), 0.0);
    SHORT_ROW(__hmin(s(-0.0F), s(0)), -0.0);
    SHORT_ROW(__heq(s(0), s(-0.0F)), true);
    SHORT_ROW(__heq(s(qnan), s(qnan)), false);
    SHORT_ROW(__hne(s(qnan), s(1)), AMD_OR_NVIDIA(true, false));
    SHORT_ROW(__hle(s(qnan), s(1)), false);
    SHORT_ROW(__hge(s(1), s(1)), true);
    SHORT_ROW(__hlt(s(-inf), s(1)), true);
    SHORT_ROW(__hgtu(s(qnan), s(1)), true);
    SHORT_ROW(__hequ(s(2), s(1)), false);
    SHORT_ROW(__hisnan(s(inf)), false);
    SHORT_ROW(__hisinf(s(-inf)), AMD_OR_NVIDIA(1, -1));
    SHORT_ROW(static_cast<int>(s(-2.75F)), -2);
    SHORT_ROW(static_cast<int>(s(inf)), INT_MAX);
    SHORT_ROW(static_cast<unsigned>(s(-1)), 0);
    SHORT_ROW(hrint(s(2.5F)), 2);
    SHORT_ROW(hceil(s(-0.5F)), -0.0);
    SHORT_ROW(hfloor(s(-0.5F)), -1);
    SHORT_ROW(htrunc(s(-1.5F)), -1);
    SHORT_ROW(hsqrt(s(-1)), qnan);
    SHORT_ROW(hrsqrt(s(0)), inf);
    SHORT_ROW(hrcp(s(-0.0F)), -inf);
    SHORT_ROW(hexp(s(-inf)), 0.0);
    SHORT_ROW(hlog2(s(0)), -inf);
    SHORT_ROW(__hadd2(s2(1, 2), s2(3, 4)).y, 6);
    SHORT_ROW(__hsub2(s2(1, 2), s2(3, 8)).x, -2);
    SHORT_ROW(__hmax2(s2(1, qnan), s2(3, 4)).y, 4);
    SHORT_ROW(__hlt2(s2(1, 5), s2(3, 4)).x, 1);
    SHORT_ROW(__hblt2(s2(1, 5), s2(3, 4)), false);
    SHORT_ROW(__low2float(__lowhigh2highlow(s2(1, 2))), 2);
    SHORT_ROW(__high2float(-s2(1, 0)), -0.0);
  }

  __device__ void halves() {
    ROUNDED(__float2half, 2049.0F, 2048, 2048, 2048, 2050);
    ROUNDED(__float2half, -2051.0F, -2052, -2050, -2052, -2050);
    ROUNDED(__float2half, 65520.0F, inf, 65504, 65504, inf);
    ROUNDED(__float2half, -0x1p-25F, -0.0, -0.0, -0x1p-24, -0.0);
    ROW(__half_as_ushort(h(65519)), 0x7bff);
    ROW(__half_as_short(h(-0.0F)), SHRT_MIN);
    ROW(__half_as_ushort(h(qnan)), AMD_OR_NVIDIA(0x7e00, 0x7fff));
    ROW(__ushort_as_half(in<unsigned short>(0x83ff)), -0x1.ff8p-15);
    ROW(__half(in(2049 + 0x1p-30)), 2050);
    ROW(__half2int_rn(h(1.5F)), AMD_OR_NVIDIA(1, 2));
    ROW(__half2int_rd(h(-1.5F)), AMD_OR_NVIDIA(-1, -2));
    ROW(__half2int_rz(h(-inf)), INT_MIN);
    ROW(__half2uint_ru(h(qnan)), 0);
    ROW(__half2short_rz(h(40000)), SHRT_MAX);
    ROW(__half2ushort_rn(h(-3)), 0);
    ROW(__half2ll_rz(h(-65504)), -65504);
    ROW(__int2half_rn(in(2051)), 2052);
    ROW(__int2half_rz(in(2051)), AMD_OR_NVIDIA(2052, 2050));
    ROW(__ull2half_rn(in(ULLONG_MAX)), inf);
    ROW(__hadd(h(2048), h(1)), 2048);
    ROW(__hadd(h(65504), h(16)), inf);
    ROW(__hmul(h(0x1p-14F), h(0x1.8p-10F)), 0x1p-23);
    // The product, 2,049, is a tie. By way of a float, the addend would not break it.
    ROW(__hfma(h(3), h(683), h(0x1p-24F)), 2050);
    ROW(__hfma2(make_half2(h(1), h(2)), make_half2(h(3), h(4)), make_half2(h(5), h(6))).y, 14);
    ROW(__hadd_rn(__hmul_rn(h(3), h(683)), h(0x1p-24F)), 2048);
    ROW(__hadd_sat(h(0.75F), h(0.75F)), 1);
    ROW(__hfma_sat(h(1), h(-2), h(1)), 0.0);
    ROW(__hmul_sat(h(qnan), h(1)), AMD_OR_NVIDIA(qnan, 0.0));
    ROW(__hmax_nan(h(1), h(qnan)), qnan);
    ROW(h(qnan) <= h(1), AMD_OR_NVIDIA(true, false));
    ROW(h(2) >= h(1), true);
  }

  __device__ void bfloat16s() {
    ROW(b(257), 256);
    ROW(b(-259), -260);
    ROW(b(0x1.ffp127F), inf);
    ROW(b(0x1.8p-133F), 0x1p-132);
    ROW(b(__uint_as_float(0x7f80'0001)), qnan);
    ROW(__bfloat16_as_short(b(-0.0F)), SHRT_MIN);
    ROW(__double2bfloat16(in(257 + 0x1p-30)), 258);
    ROW(__hip_bfloat16(in(0x4040'0001)), 0x4080'0000);
    ROW(__hadd(b(256), b(1)), 256);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
    // The product, 259, is a tie, and a float is too short for the addend to break it.
    ROW(__hfma(b(7), b(37), b(-0x1p-30F)), AMD_OR_NVIDIA(260, 258));
#endif
    ROW(b(qnan) <= b(1), false);

    ROW(old(257).data, 0x4380);
    ROW(old(259).data, 0x4382);
    ROW(old(0x1.ffp127F), inf);
    ROW(old(__uint_as_float(0x7f80'0001)).data, 0x7f81);
    ROW(hip_bfloat16(in(259.75F), hip_bfloat16::truncate), 258);
    ROW(old(256) + old(1), 256);
    ROW(old(256) + in(1.0F), 257);
    ROW(-old(0), -0.0);
    ROW(old(qnan) >= old(1), true);
    ROW(std::isnan(old(inf)), false);
  }

  __device__ void fp8s() {
    FP8(1.0F, __HIP_NOSAT, 0x38, 0x3c, 0x40, 0x40);
    FP8(-0.0F, __HIP_SATFINITE, 0x80, 0x80, 0, 0);
    FP8(-1e-20F, __HIP_NOSAT, 0x80, 0x80, 0, 0);
    FP8(1.0625F, __HIP_SATFINITE, 0x38, 0x3c, 0x40, 0x40);
    FP8(1.1875F, __HIP_SATFINITE, 0x3a, 0x3d, 0x42, 0x41);
    FP8(1.375F, __HIP_SATFINITE, 0x3b, 0x3e, 0x43, 0x42);
    FP8(0x1p-10F, __HIP_SATFINITE, 0, 0x14, 1, 0x18);
    FP8(0x1p-17F, __HIP_SATFINITE, 0, 0, 0, 1);
    FP8(240.0F, __HIP_NOSAT, 0x77, 0x5c, 0x7f, 0x60);
    FP8(448.0F, __HIP_NOSAT, 0x7e, 0x5f, 0x80, 0x63);
    FP8(-1e6F, __HIP_SATFINITE, 0xfe, 0xfb, 0xff, 0xff);
    FP8(61440.0F, __HIP_NOSAT, 0x7f, 0x7c, 0x80, 0x80);
    FP8(inf, __HIP_SATFINITE, 0x7f, 0x7c, 0x80, 0x80);
    FP8(qnan, __HIP_SATFINITE, 0x7f, 0x7f, 0x80, 0x80);
    FROM_FP8(0x01, 0x1p-9, 0x1p-16, 0x1p-10, 0x1p-17);
    FROM_FP8(0x7c, 384, inf, 192, 32768);
    FROM_FP8(0x7f, qnan, qnan, 240, 57344);
    FROM_FP8(0x80, -0.0, -0.0, qnan, qnan);
    FROM_FP8(0xfb, -352, -57344, -176, -28672);
    ROW(__hip_cvt_double_to_fp8(in(1.0625 + 0x1p-40), __HIP_NOSAT, __HIP_E4M3), 0x39);
    ROW(__hip_cvt_halfraw_to_fp8(h(-2), __HIP_NOSAT, __HIP_E5M2), 0xc0);
    ROW(__hip_cvt_bfloat16raw_to_fp8(b(500), __HIP_SATFINITE, __HIP_E4M3), 0x7e);
    ROW(__hip_cvt_float2_to_fp8x2({in(1.0F), in(-1e3F)}, __HIP_SATFINITE, __HIP_E4M3), 0xfe38);
    ROW(__hip_cvt_float2_to_fp8x2({in(1.0F), in(-1e3F)}, __HIP_SATFINITE, __HIP_E4M3_FNUZ), 0xff40);
    ROW(__high2float(__half2(__hip_cvt_fp8x2_to_halfraw2(in<unsigned short>(0xfe38), __HIP_E4M3))),
        -448);
    ROW(__hip_fp8_e4m3(in(1000)), 448);
    ROW(__hip_fp8_e4m3_fnuz(h(1000)), 240);
    ROW(static_cast<signed char>(__hip_fp8_e5m2(in(-300.0))), -128);
    ROW(static_cast<int>(__hip_fp8_e5m2_fnuz(b(qnan))), 0);
    ROW(static_cast<float2>(__hip_fp8x2_e5m2(make_float2(in(1.0F), in(9.0F)))).y, 8);
    ROW(__hip_fp8x4_e4m3(make_float4(in(1.0F), 2, 4, -8)).__x, 0xd048'4038);
    ROW(static_cast<float4>(__hip_fp8x4_e4m3_fnuz(make_half2(h(1), h(2)), make_half2(h(3), h(4))))
            .z,
        3);
  }

  __device__ void vectors() {
    ROW(make_char2(in<signed char>(-1), 2).x, -1);
    ROW(make_ulonglong2(1, in(ULLONG_MAX)).y, ULLONG_MAX);
    // CUDA's vectors have no operators.
#if !defined(BELFRY_GPU_CUDA) && !defined(BELFRY_CUDA_SOURCE)
    static_assert(alignof(double4) == 32);
    ROW((make_uchar4(1, 2, 3, in<unsigned char>(200)) + 100).w, 44);
    ROW((10 - make_int3(1, 2, in(3))).z, 7);
    ROW((make_int2(1, in(-7)) % make_int2(5, 4)).y, -3);
    ROW((make_int2(1, in(-8)) >> 1).y, -4);
    ROW((~make_uint2(1, in(0U))).y, UINT_MAX);
    ROW((-make_float2(1, in(0.0F))).y, -0.0);
    ROW(make_float2(1, in(qnan)) != make_float2(1, qnan), true);
#endif
  }

  volatile std::uint64_t zero_;
  int rows_, failed_;
  Failure failures_[most_failures];
};

__global__ void run_table(IntrinsicTable* table) { table->run(); }

TEST_CASE("intrinsics give a GPU's values at their edges") {
  const Buffer<IntrinsicTable> table;
  hipLaunchKernelGGL(run_table, 1, 1, 0, nullptr, table.get());
  finish();
  table->report();
}

}  // namespace

#undef AMD_OR_NVIDIA
#undef ROW
#undef ROUNDED
#undef SHORT_ROW
#undef FP8
#undef FROM_FP8
