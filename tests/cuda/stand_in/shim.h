// What lets a host compiler take the kernels' text unchanged. It includes nothing, as that text does not.
//
// No kernel has a barrier or reads what another of its threads writes, so running its threads one after
// another is faithful.

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)

struct Index {
    unsigned x;
};
static Index blockIdx, threadIdx;

static inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
static inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
static inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
static inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }

// CUDA has each function for `double`, and for `float` both as an overload and with the suffix f.
#define MATH(name, doubles, floats, arguments)  \
    extern "C" double name doubles noexcept;    \
    extern "C" float name##f floats noexcept;   \
    static inline float name floats { return name##f arguments; }
#define UNARY(name) MATH(name, (double a), (float a), (a))
#define BINARY(name) MATH(name, (double a, double b), (float a, float b), (a, b))

UNARY(fabs) UNARY(sqrt) UNARY(cbrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(rint)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log1p) UNARY(log2) UNARY(log10) UNARY(erf) UNARY(erfc)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(tgamma) UNARY(lgamma)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(fmod) BINARY(copysign) BINARY(pow) BINARY(hypot) BINARY(atan2) BINARY(fmax) BINARY(fmin)
MATH(fma, (double a, double b, double c), (float a, float b, float c), (a, b, c))

// The threads run last to first, which would upset a kernel that relied on their order.
template <typename Argument>
static void run_grid(void (*kernel)(Argument), unsigned blocks, unsigned threads, void** parameters) {
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
        for (threadIdx.x = threads; threadIdx.x-- > 0;) kernel(*static_cast<Argument*>(parameters[0]));
    }
}

#define EXPORT_KERNEL(name)                                                             \
    extern "C" void grid_##name(unsigned blocks, unsigned threads, void** parameters) { \
        run_grid(name, blocks, threads, parameters);                                    \
    }
