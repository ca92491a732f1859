#pragma once

// What kernels/device takes from the standard library, which NVRTC lacks. cuda::std has all of it,
// but would add a second to a compilation that takes a tenth.

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;

#define INT32_MAX 2147483647
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

namespace std {

template <class...>
using void_t = void;

template <class T>
T&& declval();

template <class A, class B>
constexpr bool is_same_v = false;
template <class A>
constexpr bool is_same_v<A, A> = true;

template <class T, class... Choices>
constexpr bool is_one_of = (is_same_v<T, Choices> || ...);
template <class T>
constexpr bool is_floating_point_v = is_one_of<T, float, double>;
template <class T>
constexpr bool is_signed_v = is_one_of<T, int8_t, short, int, long, long long, float, double>;
template <class T>
constexpr bool is_unsigned_v =
    is_one_of<T, bool, uint8_t, uint16_t, uint32_t, uint64_t, unsigned long long>;
template <class T>
constexpr bool is_integral_v = is_unsigned_v<T> || (is_signed_v<T> && !is_floating_point_v<T>);

template <bool kCondition, class Then, class Else>
struct conditional {
  using type = Then;
};
template <class Then, class Else>
struct conditional<false, Then, Else> {
  using type = Else;
};
template <bool kCondition, class Then, class Else>
using conditional_t = typename conditional<kCondition, Then, Else>::type;

template <bool kCondition, class T>
struct enable_if {};
template <class T>
struct enable_if<true, T> {
  using type = T;
};
template <bool kCondition, class T = void>
using enable_if_t = typename enable_if<kCondition, T>::type;

template <class T>
using make_unsigned_t = conditional_t<
    sizeof(T) == 1, uint8_t,
    conditional_t<sizeof(T) == 2, uint16_t, conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <size_t...>
struct index_sequence {};
template <size_t kCount, size_t... kLater>
struct counted : counted<kCount - 1, kCount - 1, kLater...> {};
template <size_t... kAll>
struct counted<0, kAll...> {
  using type = index_sequence<kAll...>;
};
template <size_t kCount>
using make_index_sequence = typename counted<kCount>::type;

template <class T>
struct numeric_limits {
  static constexpr T max() { return T(~0ul >> (64 - 8 * sizeof(T) + is_signed_v<T>)); }
  static constexpr T lowest() { return is_signed_v<T> ? -max() - 1 : 0; }
  static constexpr T infinity() { return 0; }
  static constexpr T quiet_NaN() { return 0; }
};
template <>
struct numeric_limits<float> {
  static constexpr float max() { return 0x1.fffffep127f; }
  static constexpr float lowest() { return -max(); }
  static constexpr float epsilon() { return 0x1p-23f; }
  static float infinity() { return INFINITY; }
  static float quiet_NaN() { return NAN; }
};
template <>
struct numeric_limits<double> {
  static constexpr double max() { return 0x1.fffffffffffffp1023; }
  static constexpr double lowest() { return -max(); }
  static constexpr double epsilon() { return 0x1p-52; }
  static double infinity() { return INFINITY; }
  static double quiet_NaN() { return NAN; }
};

}  // namespace std
