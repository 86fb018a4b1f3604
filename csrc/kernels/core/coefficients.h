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
             0x1.990988p-3f, -0x1.539472p-3f, 0x1.2f8642p-3f,
             -0x1.231d5p-3f, 0x1.6cb182p-4f}};
  }
};
template <>
struct Log<double> {  // relative error 1.5e-17
  static TORCHRAND_INLINE constexpr Polynomial<double, 21> polynomial() {
    return {{-0x1.p-1, 0x1.555555555555dp-2, -0x1.fffffffffff5bp-3,
             0x1.9999999997577p-3, -0x1.555555555f367p-3, 0x1.249249262de5ep-3,
             -0x1.fffffffa359d9p-4, 0x1.c71c70bae1446p-4, -0x1.999999e227367p-4,
             0x1.745d46918de26p-4, -0x1.55557c4327fffp-4, 0x1.3b0eddad873d8p-4,
             -0x1.248a0099aca1dp-4, 0x1.115a0121f6004p-4, -0x1.00bd292abb9c7p-4,
             0x1.dd5fd56d49ab4p-5, -0x1.b5b77d5e32d5ep-5, 0x1.b993a89dc01c5p-5,
             -0x1.fd044ff36859ep-5, 0x1.d30f038b1a99ep-5, -0x1.957613e6bd005p-6}};
  }
};

// (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2.
template <class Real>
struct Exp;
template <>
struct Exp<float> {  // relative error 1.2e-07
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> polynomial() {
    return {{0x1.p-1f, 0x1.5554dcp-3f, 0x1.5555bap-5f,
             0x1.120bb8p-7f, 0x1.6c6a28p-10f}};
  }
};
template <>
struct Exp<double> {  // relative error 2.8e-18
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> polynomial() {
    return {{0x1.p-1, 0x1.5555555555557p-3, 0x1.555555555554ep-5,
             0x1.11111111100c5p-7, 0x1.6c16c16c1a0f5p-10, 0x1.a01a01abf550bp-13,
             0x1.a01a0190454ap-16, 0x1.71de02047a51ap-19, 0x1.27e510f3cbee5p-22,
             0x1.af4e4bf254ab8p-26, 0x1.1f1a12b60982ep-29}};
  }
};

// (sin(r) - r) / r^3 in r^2, for |r| <= pi / 4.
template <class Real>
struct Sine;
template <>
struct Sine<float> {  // relative error 1.2e-07
  static TORCHRAND_INLINE constexpr Polynomial<float, 3> polynomial() {
    return {{-0x1.555552p-3f, 0x1.110c22p-7f, -0x1.9ac684p-13f}};
  }
};
template <>
struct Sine<double> {  // relative error 1.2e-16
  static TORCHRAND_INLINE constexpr Polynomial<double, 6> polynomial() {
    return {{-0x1.5555555555555p-3, 0x1.1111111110ba3p-7, -0x1.a01a019e8080ep-13,
             0x1.71de3792e3988p-19, -0x1.ae600792b227cp-26, 0x1.5e09f7f38154dp-33}};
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
             0x1.a01a019ddb3edp-16, -0x1.27e4f8dff1fe4p-22, 0x1.1eea7bbc9fa35p-29,
             -0x1.8ff7f8390c7ffp-37}};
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
    return {{0x1.9884533d4365p-1, -0x1.1058377e2ce69p-3, 0x1.46d0429761749p-6,
             -0x1.37403f6894fffp-9, 0x1.e42b0c1632b0dp-13, -0x1.3ce8d5ec9c3fbp-16,
             0x1.6584e2ad8dfa3p-20, -0x1.61ab7dce2083dp-24, 0x1.320d073a30e24p-28,
             -0x1.8cb7538e3fb36p-33}};
  }
};

// density(t) / P(Z > t) - t for t >= 0.
template <class Real>
struct HazardExcess;
template <>
struct HazardExcess<float> {  // relative error 8.1e-08
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> numerator() {
    return {{0x1.988456p-1f, 0x1.310764p-1f, 0x1.c2452ep-3f,
             0x1.710736p-5f, 0x1.28662p-8f}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<float, 6> denominator() {
    return {{0x1.p+0f, 0x1.33bd4ep+0f, 0x1.5f6ccap-1f,
             0x1.d4c2dcp-3f, 0x1.7107ap-5f, 0x1.28661ep-8f}};
  }
};
template <>
struct HazardExcess<double> {  // relative error 2.8e-17
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> numerator() {
    return {{0x1.9884533d43651p-1, 0x1.260969d7c44fdp+0, 0x1.ab5bdde612c45p-1,
             0x1.94b88d7bcbc04p-2, 0x1.11aff275a8f08p-3, 0x1.12adaf8b76146p-5,
             0x1.9d8d607ee2cfcp-8, 0x1.cdb24ce247644p-11, 0x1.6f7058babea0dp-14,
             0x1.7be58fc83a9c6p-18, 0x1.8a6864fe30767p-23}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<double, 12> denominator() {
    return {{0x1.p+0, 0x1.e51c44164fbbep+0, 0x1.c5c433d2fdb81p+0,
             0x1.1154b6bdec095p+0, 0x1.d43937e6f4d6p-2, 0x1.2a793f7112941p-3,
             0x1.20d406ea063d6p-5, 0x1.a8f6665fb3d76p-8, 0x1.d3a1e3216d737p-11,
             0x1.70fac11fbca1p-14, 0x1.7be58fc83a9dcp-18, 0x1.8a6864fe30767p-23}};
  }
};

// z / e in y = 1 - e^2 >= 2^-9, where e = P(|Z| < z).
template <class Real>
struct QuantileBody;
template <>
struct QuantileBody<float> {  // relative error 1.2e-07
  static TORCHRAND_INLINE constexpr Polynomial<float, 8> numerator() {
    return {{0x1.046e86p+2f, 0x1.ffbd6cp+12f, 0x1.261aap+21f,
             0x1.33b04ap+27f, 0x1.4ab83ap+31f, 0x1.6747bap+33f,
             0x1.48d328p+33f, 0x1.e6c4aap+29f}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<float, 8> denominator() {
    return {{0x1.p+0f, 0x1.2a0374p+11f, 0x1.8ba64ep+19f,
             0x1.e45ae8p+25f, 0x1.3be448p+30f, 0x1.be8adp+32f,
             0x1.342a0ep+33f, 0x1.194e88p+31f}};
  }
};
template <>
struct QuantileBody<double> {  // relative error 3.7e-17
  static TORCHRAND_INLINE constexpr Polynomial<double, 18> numerator() {
    return {{0x1.1d007aeeafe5fp+2, 0x1.e9cfec90602cp+15, 0x1.64c76edc33b09p+27,
             0x1.72c74c0c498d6p+37, 0x1.531427e918d62p+46, 0x1.304a0526dad41p+54,
             0x1.1d54be32b5d85p+61, 0x1.222e7b8fa4916p+67, 0x1.46d9fd5a0bed3p+72,
             0x1.9b6e364578f69p+76, 0x1.2101930965fa7p+80, 0x1.bfc6a91edd106p+82,
             0x1.752269a2affbep+84, 0x1.403a9ddbec7f1p+85, 0x1.06e50950e4003p+85,
             0x1.69fbb90cb9cebp+83, 0x1.3f1db776206efp+80, 0x1.403713ae259dap+74}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<double, 18> denominator() {
    return {{0x1.p+0, 0x1.efbdccb2901cfp+13, 0x1.8740ad3536396p+25,
             0x1.b34c34786e316p+35, 0x1.a86943801e67ap+44, 0x1.95e6c99a081e2p+52,
             0x1.9676e82aed64ap+59, 0x1.bb3d8ca3fdf21p+65, 0x1.0d4571eba6031p+71,
             0x1.70a13d5862571p+75, 0x1.1cb3a4acc236bp+79, 0x1.ec1af8140abb9p+81,
             0x1.d2ad248f90361p+83, 0x1.d4dffc264a522p+84, 0x1.d6717ed786c1ap+84,
             0x1.a9b84fd6351ebp+83, 0x1.1e78d7f470ecp+81, 0x1.695732e82d437p+76}};
  }
};

// The same in sqrt(t), where t = -log(y) is up to 32 (float) or 56.25 (double).
template <class Real>
struct QuantileTail;
template <>
struct QuantileTail<float> {  // relative error 6.9e-08
  static constexpr float kCentre = 4;
  static TORCHRAND_INLINE constexpr Polynomial<float, 10> polynomial() {
    return {{0x1.5b899ep+2f, 0x1.6d79eap+0f, 0x1.d2ed2cp-10f,
             -0x1.468eep-10f, 0x1.decc1ap-12f, -0x1.19eb26p-13f,
             0x1.286558p-14f, -0x1.26325p-14f, 0x1.2d38eap-15f,
             -0x1.ac6938p-18f}};
  }
};
template <>
struct QuantileTail<double> {  // relative error 8.8e-17
  static constexpr double kCentre = 5;
  static TORCHRAND_INLINE constexpr Polynomial<double, 32> polynomial() {
    return {{0x1.b6f6a292f51bfp+2, 0x1.6dc49111d6db7p+0, -0x1.9b6aa8e962dd6p-13,
             -0x1.3eded29706d41p-12, 0x1.c2c6d93ce42adp-14, -0x1.d2fb1aaf45753p-16,
             0x1.ad8d020ccb218p-18, -0x1.78f9d5b173c46p-20, 0x1.5bd023e99e7a8p-22,
             -0x1.9a7c5f4c344d9p-24, 0x1.60973d03dd848p-25, -0x1.715d1010df324p-26,
             0x1.7b88ce16e7bc5p-27, -0x1.587c5f2f652c2p-28, 0x1.0281ca591b3dfp-29,
             -0x1.2261e01f227b4p-31, 0x1.65fb0dc93f64fp-34, 0x1.18024d1a9af84p-36,
             -0x1.60d23ce8d7adap-36, 0x1.52b10dafd758dp-37, -0x1.404603c2a3d2p-39,
             -0x1.72a460eced1dp-45, 0x1.4cf3ebc434d7p-43, -0x1.7d93d09eb2c0fp-45,
             0x1.560aceadba9fcp-46, -0x1.64ee5064fad6cp-48, -0x1.65617e2b38935p-50,
             0x1.a881086788992p-51, -0x1.09ae0714e2e9bp-55, -0x1.de4d0058d42aap-56,
             0x1.666e1d3dca0fdp-59, 0x1.9599b79ffeed4p-63}};
  }
};

// The same on to t = 729, which only the inverse CDF of a given probability reaches.
template <class Real>
struct QuantileDeepTail;
template <>
struct QuantileDeepTail<double> {  // relative error 2.7e-17
  static constexpr double kCentre = 17.25;
  static TORCHRAND_INLINE constexpr Polynomial<double, 28> polynomial() {
    return {{0x1.84883c939409cp+4, 0x1.6b17f987ee6ccp+0, -0x1.659ceacfe4ac7p-13,
             0x1.e68e5435629ap-18, -0x1.4891be9b42badp-22, 0x1.abd22d1f4059fp-27,
             -0x1.00cacadaf2fa7p-31, 0x1.fd3bdbb9b556ap-37, -0x1.c9d3ad7e97914p-43,
             -0x1.74f7f06bbc5bap-46, 0x1.9f5df24168f8bp-49, -0x1.2651268e6014dp-52,
             0x1.61332ae8542fbp-56, -0x1.82a71d8218a8fp-60, 0x1.c82cf667d454p-64,
             -0x1.15987b0cd9c1bp-67, 0x1.2486683741c6p-72, 0x1.acc3ff1fc1ef9p-78,
             0x1.2c54d373b1d05p-78, -0x1.41de41e7aae91p-81, -0x1.d46d821b7e82p-86,
             0x1.4014109ed161ap-88, 0x1.407613bfef9d5p-92, -0x1.38053fa767f3dp-95,
             -0x1.5b1ba29dc123bp-100, 0x1.333da566d951bp-103, 0x1.f091a14b120b1p-109,
             -0x1.5b1c7e940300fp-112}};
  }
};

// z / x in 1 - x^2, where x = P(|Z| < z) / P(|Z| < 2).
template <class Real>
struct TwoSigma;
template <>
struct TwoSigma<float> {  // relative error 6.8e-08
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> numerator() {
    return {{0x1.fffffep+0f, 0x1.841a4cp+4f, 0x1.29f704p+6f,
             0x1.b1f082p+5f, 0x1.189c58p+2f}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<float, 5> denominator() {
    return {{0x1.p+0f, 0x1.bad122p+3f, 0x1.a36896p+5f,
             0x1.ba086cp+5f, 0x1.56982ap+3f}};
  }
};
template <>
struct TwoSigma<double> {  // relative error 7.0e-18
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> numerator() {
    return {{0x1.p+1, 0x1.1250a2abe2239p+6, 0x1.d87dc5f4378adp+9,
             0x1.a57c462793753p+12, 0x1.a3c7ed6f158d6p+14, 0x1.d754277b3e65cp+15,
             0x1.20f6a30f5b9a2p+16, 0x1.67780fa9469e7p+15, 0x1.8b898e903b398p+13,
             0x1.239c42f8026e2p+10, 0x1.fbf256a5fb228p+3}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<double, 11> denominator() {
    return {{0x1.p+0, 0x1.1ffe6da6cf974p+5, 0x1.06c7ba6ded363p+9,
             0x1.f6a4400005576p+11, 0x1.109c727c5a111p+14, 0x1.548fec8fce13ap+15,
             0x1.ded384453d24fp+15, 0x1.65454d4f0422fp+15, 0x1.fc56e6584bf6dp+13,
             0x1.1a119d86b38ap+11, 0x1.312a11058bc5cp+6}};
  }
};

// (s + 8) E[t^4] / E[t^3] in s / (s + 8), where t = Z - s given Z > s >= 0.
template <class Real>
struct TailMoments;
template <>
struct TailMoments<double> {  // relative error 2.4e-17
  static TORCHRAND_INLINE constexpr Polynomial<double, 12> numerator() {
    return {{0x1.e145caff13a89p+3, -0x1.1adeb051f94ecp+5, 0x1.bec3a208af01ap+6,
             -0x1.0cfb8ffa1954cp+7, 0x1.b630779eb50d8p+7, -0x1.0d509ec15a098p+7,
             0x1.3a925eec240a1p+7, -0x1.de5b18c2d7c3fp+4, 0x1.7bac177b92479p+5,
             0x1.8444b4dc708dp+2, 0x1.5880501720524p+2, -0x1.69589d0c1601ep-4}};
  }
  static TORCHRAND_INLINE constexpr Polynomial<double, 12> denominator() {
    return {{0x1.p+0, -0x1.5e870a7fbec21p+0, 0x1.b6762527a8ccp+2,
             -0x1.14bd952578d1ep+2, 0x1.e382e3a72ea64p+3, -0x1.62de253944f81p+0,
             0x1.f9542bf088476p+3, 0x1.611b8bfc646e6p+2, 0x1.3cad2723f0555p+3,
             0x1.544df1675a666p+2, 0x1.abbaddb99fb2ap+1, 0x1.22feb20766d36p+0}};
  }
};

}
