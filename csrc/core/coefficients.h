// Written by fit/fit.py. Errors are those of the fits before rounding to the type.
// clang-format off
#pragma once

#include "core/polynomial.h"

namespace torchrand::TORCHRAND_TARGET::fit {

// (log(1 + f) - f) / f^2 for 1 + f in [sqrt(1/2), sqrt(2)].
template <class Real>
struct Log;
template <>
struct Log<float> {  // relative error 3.0e-07
  static TORCHRAND_INLINE constexpr Polynomial<float, 8> polynomial() {
    return {{-0x1.fffffep-2f, 0x1.555636p-2f, -0x1.0003acp-2f,
             0x1.990988p-3f, -0x1.539474p-3f, 0x1.2f8648p-3f,
             -0x1.231d46p-3f, 0x1.6cb15cp-4f}};
  }
};
template <>
struct Log<double> {  // relative error 1.5e-17
  static TORCHRAND_INLINE constexpr Polynomial<double, 21> polynomial() {
    return {{-0x1.p-1, 0x1.555555555555dp-2, -0x1.fffffffffff5bp-3,
             0x1.9999999997576p-3, -0x1.555555555f366p-3, 0x1.249249262de95p-3,
             -0x1.fffffffa35ab5p-4, 0x1.c71c70badfadap-4, -0x1.999999e223338p-4,
             0x1.745d4691c3e7ap-4, -0x1.55557c43dc68fp-4, 0x1.3b0edda9b5a41p-4,
             -0x1.248a00889a2a3p-4, 0x1.115a0140b3c23p-4, -0x1.00bd2a0481ed3p-4,
             0x1.dd5fd57aba3d1p-5, -0x1.b5b772dce8af8p-5, 0x1.b9939c7b51341p-5,
             -0x1.fd04652fabb37p-5, 0x1.d30f35ec28b91p-5, -0x1.957649f7bb021p-6}};
  }
};

// (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2.
template <class Real>
struct Exp;
template <>
struct Exp<float> {  // relative error 1.2e-07
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> polynomial() {
    return {{0x1.p-1f, 0x1.5554dcp-3f, 0x1.5555bap-5f,
             0x1.120bb8p-7f, 0x1.6c6a26p-10f}};
  }
};
template <>
struct Exp<double> {  // relative error 2.8e-18
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> polynomial() {
    return {{0x1.p-1, 0x1.5555555555557p-3, 0x1.555555555554ep-5,
             0x1.11111111100c5p-7, 0x1.6c16c16c1a0f9p-10, 0x1.a01a01abf54bdp-13,
             0x1.a01a0190443fcp-16, 0x1.71de02048f346p-19, 0x1.27e510f600f46p-22,
             0x1.af4e4bc14abacp-26, 0x1.1f1a0f4c27861p-29}};
  }
};

// (sin(r) - r) / r^3 in r^2, for |r| <= pi / 4.
template <class Real>
struct Sine;
template <>
struct Sine<float> {  // relative error 1.2e-07
  static TORCHRAND_INLINE constexpr Polynomial<float, 3> polynomial() {
    return {{-0x1.555552p-3f, 0x1.110c22p-7f, -0x1.9ac682p-13f}};
  }
};
template <>
struct Sine<double> {  // relative error 1.2e-16
  static TORCHRAND_INLINE constexpr Polynomial<double, 6> polynomial() {
    return {{-0x1.5555555555555p-3, 0x1.1111111110ba3p-7, -0x1.a01a019e807fbp-13,
             0x1.71de3792e2709p-19, -0x1.ae600791cbb98p-26, 0x1.5e09f7b379be7p-33}};
  }
};

// (cos(r) - 1) / r^2 in r^2, for |r| <= pi / 4.
template <class Real>
struct Cosine;
template <>
struct Cosine<float> {  // relative error 6.3e-10
  static TORCHRAND_INLINE constexpr Polynomial<float, 4> polynomial() {
    return {{-0x1.p-1f, 0x1.55554cp-5f, -0x1.6c0df8p-10f,
             0x1.9a6a94p-16f}};
  }
};
template <>
struct Cosine<double> {  // relative error 4.0e-19
  static TORCHRAND_INLINE constexpr Polynomial<double, 7> polynomial() {
    return {{-0x1.p-1, 0x1.5555555555551p-5, -0x1.6c16c16c15d42p-10,
             0x1.a01a019ddb3f2p-16, -0x1.27e4f8dff239cp-22, 0x1.1eea7bbcc7b3fp-29,
             -0x1.8ff7f84db4748p-37}};
  }
};

// P(|Z| < t) / t in t^2, for t <= 1.
template <class Real>
struct CentralMass;
template <>
struct CentralMass<float> {  // relative error 4.1e-08
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> polynomial() {
    return {{0x1.988452p-1f, -0x1.105762p-3f, 0x1.469ae8p-6f,
             -0x1.328ap-9f, 0x1.8b4052p-13f}};
  }
};
template <>
struct CentralMass<double> {  // relative error 2.1e-17
  static TORCHRAND_INLINE constexpr Polynomial<double, 10> polynomial() {
    return {{0x1.9884533d4365p-1, -0x1.1058377e2ce69p-3, 0x1.46d042976174ap-6,
             -0x1.37403f689502bp-9, 0x1.e42b0c1633601p-13, -0x1.3ce8d5eca8b8fp-16,
             0x1.6584e2ae99834p-20, -0x1.61ab7ddb1073bp-24, 0x1.320d078e80689p-28,
             -0x1.8cb755440bb0ep-33}};
  }
};

// density(t) / P(Z > t) - t for t >= 0.
template <class Real>
struct HazardExcess;
template <>
struct HazardExcess<float> {  // relative error 8.1e-08
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> numerator() {
    return {{0x1.988456p-1f, 0x1.310752p-1f, 0x1.c244fep-3f,
             0x1.7106fep-5f, 0x1.2865dcp-8f}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<float, 6> denominator() {
    return {{0x1.p+0f, 0x1.33bd42p+0f, 0x1.5f6cb2p-1f,
             0x1.d4c2a8p-3f, 0x1.710768p-5f, 0x1.2865dap-8f}};
  }
};
template <>
struct HazardExcess<double> {  // relative error 2.8e-17
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> numerator() {
    return {{0x1.9884533d43651p-1, 0x1.26095ed5d915p+0, 0x1.ab5bc0334dfafp-1,
             0x1.94b8651065eabp-2, 0x1.11afced86f735p-3, 0x1.12ad833e8d91ap-5,
             0x1.9d8d10311d31bp-8, 0x1.cdb1e2d1e9183p-11, 0x1.6f6ff5da1dc2p-14,
             0x1.7be5186e79c4cp-18, 0x1.8a67d36f97a9dp-23}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<double, 12> denominator() {
    return {{0x1.p+0, 0x1.e51c364a92eb9p+0, 0x1.c5c41aee3461p+0,
             0x1.1154a09fefcfcp+0, 0x1.d4390592f4eaep-2, 0x1.2a791717a6d69p-3,
             0x1.20d3d762fba46p-5, 0x1.a8f61301bbe06p-8, 0x1.d3a17733a8242p-11,
             0x1.70fa5dad8d296p-14, 0x1.7be5186e79c62p-18, 0x1.8a67d36f97a9dp-23}};
  }
};

// z / e in t, where e = P(|Z| < z) and t = -log(1 - e^2) <= 6.25.
template <class Real>
struct QuantileBody;
template <>
struct QuantileBody<float> {  // relative error 7.4e-08
  static constexpr float kCentre = 3.125;
  static TORCHRAND_INLINE constexpr Polynomial<float, 10> polynomial() {
    return {{0x1.2b57eep+1f, 0x1.5bc936p-2f, -0x1.17a24ep-7f,
             -0x1.12864ep-10f, 0x1.15adc8p-12f, -0x1.4b369cp-16f,
             -0x1.21205ap-19f, 0x1.4ab86ap-21f, -0x1.a81c64p-27f,
             -0x1.ebbe12p-28f}};
  }
};
template <>
struct QuantileBody<double> {  // relative error 1.9e-17
  static constexpr double kCentre = 3.125;
  static TORCHRAND_INLINE constexpr Polynomial<double, 24> polynomial() {
    return {{0x1.2b57ec65a8009p+1, 0x1.5bc94440cc7eap-2, -0x1.179b25740607cp-7,
             -0x1.12994fbb8354cp-10, 0x1.14e8fc429ea9dp-12, -0x1.496276034d86ap-16,
             -0x1.032ee3b873c59p-19, 0x1.4186bea1da969p-21, -0x1.6125a6411d861p-25,
             -0x1.8faf5ca639772p-28, 0x1.98a581325deb3p-30, -0x1.50c0eb732a47cp-34,
             -0x1.42daeb0269265p-36, 0x1.05c374d403fa8p-38, -0x1.027cfc442d72ep-43,
             -0x1.fd64d723a1069p-45, 0x1.50040e84544d2p-47, -0x1.1790fac14861cp-54,
             -0x1.a80d21b4eee16p-53, 0x1.9b22ab822c6acp-56, 0x1.ddadbc631fbfcp-60,
             -0x1.2a7bf0eaf52edp-61, -0x1.af466323bf70cp-70, 0x1.68b7201f811cp-68}};
  }
};

// The same in sqrt(t), for t up to 32 (float) or 56.25 (double).
template <class Real>
struct QuantileTail;
template <>
struct QuantileTail<float> {  // relative error 6.2e-08
  static constexpr float kCentre = 4;
  static TORCHRAND_INLINE constexpr Polynomial<float, 10> polynomial() {
    return {{0x1.5b899ep+2f, 0x1.6d79e6p+0f, 0x1.d2e1a6p-10f,
             -0x1.463b2cp-10f, 0x1.df647cp-12f, -0x1.1de72ap-13f,
             0x1.263bbcp-14f, -0x1.21a932p-14f, 0x1.2e5c4ep-15f,
             -0x1.ba59d8p-18f}};
  }
};
template <>
struct QuantileTail<double> {  // relative error 7.2e-17
  static constexpr double kCentre = 5;
  static TORCHRAND_INLINE constexpr Polynomial<double, 32> polynomial() {
    return {{0x1.b6f6a292f51bfp+2, 0x1.6dc49111d6dbdp+0, -0x1.9b6aa8e979a3ep-13,
             -0x1.3eded297a3164p-12, 0x1.c2c6d93ef51c5p-14, -0x1.d2fb1a63ba183p-16,
             0x1.ad8d0175678f9p-18, -0x1.78f9e6c5ed7f2p-20, 0x1.5bd03a948a107p-22,
             -0x1.9a7a2de48128p-24, 0x1.609637acf7049p-25, -0x1.71686f9a8b1b3p-26,
             0x1.7b8ca43df1436p-27, -0x1.5854b23212459p-28, 0x1.0277ea84da419p-29,
             -0x1.2323a83d29996p-31, 0x1.668a83f78658ep-34, 0x1.229d3279a9ccdp-36,
             -0x1.618d04125fbc1p-36, 0x1.4bf389f25aa65p-37, -0x1.3ee806af04c73p-39,
             0x1.bdeabfb71a118p-49, 0x1.494c43edfd174p-43, -0x1.bfc31ffa783e3p-45,
             0x1.5970e6ec3deedp-46, -0x1.2757992d59164p-48, -0x1.698ec53f77568p-50,
             0x1.826aa7e0a81c1p-51, -0x1.03957c1db565p-55, -0x1.a6136d4bb6623p-56,
             0x1.646e424b8269ep-59, 0x1.ff6904969a197p-64}};
  }
};

// The same on to t = 729, which only the inverse CDF of a given probability reaches.
template <class Real>
struct QuantileDeepTail;
template <>
struct QuantileDeepTail<double> {  // relative error 2.7e-17
  static constexpr double kCentre = 17.25;
  static TORCHRAND_INLINE constexpr Polynomial<double, 28> polynomial() {
    return {{0x1.84883c939409cp+4, 0x1.6b17f987ee6ccp+0, -0x1.659ceacfe4ac6p-13,
             0x1.e68e54356276ap-18, -0x1.4891be9b4305fp-22, 0x1.abd22d1f61383p-27,
             -0x1.00cacadada177p-31, 0x1.fd3bdba0c691cp-37, -0x1.c9d3ad963ad43p-43,
             -0x1.74f7eb5c19669p-46, 0x1.9f5df24d91a58p-49, -0x1.26513a91041cbp-52,
             0x1.61332c70583ecp-56, -0x1.82a64e993bc4p-60, 0x1.c82cdea744bp-64,
             -0x1.159b52e7083a5p-67, 0x1.24871c91c0a7cp-72, 0x1.ad32ed745dacp-78,
             0x1.2c5403b0bfd18p-78, -0x1.41e9fd31fb50ap-81, -0x1.d46b22d08a676p-86,
             0x1.402196de30d1ap-88, 0x1.4074ffa343834p-92, -0x1.380f62fba1956p-95,
             -0x1.5b1a84c684067p-100, 0x1.33468f49d2529p-103, 0x1.f0909f6ba59fap-109,
             -0x1.5b2378e1cbe63p-112}};
  }
};

// z / x in 1 - x^2, where x = P(|Z| < z) / P(|Z| < 2).
template <class Real>
struct TwoSigma;
template <>
struct TwoSigma<float> {  // relative error 6.8e-08
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> numerator() {
    return {{0x1.fffffep+0f, 0x1.841a44p+4f, 0x1.29f6f2p+6f,
             0x1.b1f04ap+5f, 0x1.189c18p+2f}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> denominator() {
    return {{0x1.p+0f, 0x1.bad11ap+3f, 0x1.a3688p+5f,
             0x1.ba083cp+5f, 0x1.5697e8p+3f}};
  }
};
template <>
struct TwoSigma<double> {  // relative error 7.0e-18
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> numerator() {
    return {{0x1.p+1, 0x1.1250b7ef4b288p+6, 0x1.d87e150eb7939p+9,
             0x1.a57cb8a4bde4fp+12, 0x1.a3c891f591f5dp+14, 0x1.d755211d80d0ap+15,
             0x1.20f769180ab49p+16, 0x1.67794453e1c19p+15, 0x1.8b8b2d5172eaap+13,
             0x1.239db0819ac97p+10, 0x1.fbf54275aceffp+3}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> denominator() {
    return {{0x1.p+0, 0x1.1ffe82ea389c3p+5, 0x1.06c7e440e4b91p+9,
             0x1.f6a4c18c6645fp+11, 0x1.109cd7acf50fp+14, 0x1.54909718ea571p+15,
             0x1.ded4ba0cbe02fp+15, 0x1.65466e8472ac9p+15, 0x1.fc58dc304b48bp+13,
             0x1.1a12e9e78a97fp+11, 0x1.312bb651e2125p+6}};
  }
};

}
