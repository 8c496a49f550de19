// Each polynomial has its constant term first.
template <int N>
DEVICE double ratio(const double (&above)[N], const double (&below)[N], double x) {
    double top = above[N - 1], bottom = below[N - 1];
#pragma unroll
    for (int k = N - 2; k >= 0; k--) {
        top = fma(top, x, above[k]);
        bottom = fma(bottom, x, below[k]);
    }
    return top / bottom;
}

// The size of the normal that has this small probability beyond it (Wichura's algorithm AS 241).
DEVICE double tail_quantile(double beyond) {
    const double depth = sqrt(-log(beyond));
    if (depth <= FAR_TAIL_ORIGIN) return ratio(TAIL_ABOVE, TAIL_BELOW, depth - TAIL_ORIGIN);
    return beyond == 0.0 ? depth : ratio(FAR_TAIL_ABOVE, FAR_TAIL_BELOW, depth - FAR_TAIL_ORIGIN);
}

DEVICE Real inv_norm_cdf(Real probability) {
    const double p = probability, q = p - 0.5;
    if (fabs(q) <= CENTRE_EDGE) return (Real)(q * ratio(CENTRE_ABOVE, CENTRE_BELOW, CENTRE_EDGE_SQUARED - q * q));
    return (Real)copysign(tail_quantile(q < 0.0 ? p : 1.0 - p), q);
}

// `exp` magnifies the rounding of the square, so that is put back.
DEVICE Real norm_pdf(Real z) {
    const Real x = at_most(at_least(z, -40), 40), square = x * x, rounding = fma(x, x, -square);
    const Real density = (Real)0.3989422804014327 * exp((Real)-0.5 * square);
    return density - density * ((Real)0.5 * rounding);
}

// The tail magnifies the rounding of x / sqrt(2) likewise.
DEVICE Real norm_cdf(Real z) {
    const Real root = (Real)0.7071067811865476;
    const Real root_rest = (Real)((0.7071067811865476 - (double)root) - 4.833646656726457e-17);
    const Real x = -at_most(at_least(z, -40), 40), t = x * root, rounding = fma(x, root, -t) + x * root_rest;
    return (Real)0.5 * (erfc(t) - rounding * (Real)1.1283791670955126 * exp(-t * t));
}
