//! Normal draws for 32 paths at a time: Philox4x32-10 and the inverse normal CDF.

use std::arch::x86_64::*;

use crate::vector::*;

/// Fills `out[draw]` for the paths from `path0` on.
pub unsafe fn normals(seed: u64, path0: u64, out: &mut [V<4>]) {
    uniforms(&keys(seed), path0, out);
    quantiles(out)
}

/// Philox4x32-10 for 32 paths; each 32-bit word lives in the low half of a 64-bit lane.
#[inline(always)]
unsafe fn philox(keys: &[[i64; 2]; 10], path0: u64, block: u32) -> [[__m512i; 4]; 4] {
    let mut x = [[_mm512_setzero_si512(); 4]; 4];
    for u in 0..4 {
        x[0][u] = _mm512_add_epi64(
            _mm512_set1_epi64(path0 as i64 + 8 * u as i64),
            _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7),
        );
        x[1][u] = _mm512_srli_epi64::<32>(x[0][u]);
        x[2][u] = _mm512_set1_epi64(block as i64);
    }
    for k in keys {
        for u in 0..4 {
            let (p0, p1) = (
                _mm512_mul_epu32(x[0][u], _mm512_set1_epi64(0xD2511F53)),
                _mm512_mul_epu32(x[2][u], _mm512_set1_epi64(0xCD9E8D57)),
            );
            x[0][u] = _mm512_ternarylogic_epi64::<0x96>(
                _mm512_srli_epi64::<32>(p1),
                x[1][u],
                _mm512_set1_epi64(k[0]),
            );
            x[2][u] = _mm512_ternarylogic_epi64::<0x96>(
                _mm512_srli_epi64::<32>(p0),
                x[3][u],
                _mm512_set1_epi64(k[1]),
            );
            x[1][u] = p1;
            x[3][u] = p0;
        }
    }
    x
}

fn keys(seed: u64) -> [[i64; 2]; 10] {
    std::array::from_fn(|r| {
        [
            (seed as u32).wrapping_add(0x9E3779B9u32.wrapping_mul(r as u32)) as i64,
            ((seed >> 32) as u32).wrapping_add(0xBB67AE85u32.wrapping_mul(r as u32)) as i64,
        ]
    })
}

/// Fills `out[draw]` (an even number of them) with uniform - 1/2, which is symmetric and never 0 or +-1/2.
#[inline(never)]
unsafe fn uniforms(keys: &[[i64; 2]; 10], path0: u64, out: &mut [V<4>]) {
    const U: usize = 4;
    for (b, o) in out.chunks_exact_mut(2).enumerate() {
        let x = philox(keys, path0, b as u32);
        for j in 0..o.len() {
            o[j] = each!(u => {
                let w = _mm512_mask_shuffle_epi32::<0xA0>(x[2 * j][u], 0xAAAA, x[2 * j + 1][u]);
                _mm512_cvtepi64_pd(_mm512_or_si512(_mm512_srai_epi64::<11>(w), _mm512_set1_epi64(1)))
            }) * sp(0.5f64.powi(53));
        }
    }
}

// Wichura, algorithm AS 241 (PPND16), published coefficients.
const WA: [f64; 8] = [
    3.3871328727963666080,
    133.14166789178437745,
    1971.5909503065514427,
    13731.693765509461125,
    45921.953931549871457,
    67265.770927008700853,
    33430.575583588128105,
    2509.0809287301226727,
];
const WB: [f64; 8] = [
    1.0,
    42.313330701600911252,
    687.18700749205790830,
    5394.1960214247511077,
    21213.794301586595867,
    39307.895800092710610,
    28729.085735721942674,
    5226.4952788528545610,
];
const WC: [f64; 8] = [
    1.42343711074968357734,
    4.63033784615654529590,
    5.76949722146069140550,
    3.64784832476320460504,
    1.27045825245236838258,
    0.241780725177450611770,
    0.0227238449892691845833,
    7.74545014278341407640e-4,
];
const WD: [f64; 8] = [
    1.0,
    2.05319162663775882187,
    1.67638483018380384940,
    0.689767334985100004550,
    0.148103976427480074590,
    0.0151986665636164571966,
    5.47593808499534494600e-4,
    1.05075007164441684324e-9,
];
const WE: [f64; 8] = [
    6.65790464350110377720,
    5.46378491116411436990,
    1.78482653991729133580,
    0.296560571828504891230,
    0.0265321895265761230930,
    0.00124266094738807843860,
    2.71155556874348757815e-5,
    2.01033439929228813265e-7,
];
const WF: [f64; 8] = [
    1.0,
    0.599832206555887937690,
    0.136929880922735805310,
    0.0148753612908506148525,
    7.86869131145613259100e-4,
    1.84631831751005468180e-5,
    1.42151175831644588870e-7,
    2.04426310338993978564e-15,
];

#[inline(always)]
unsafe fn central<const U: usize>(q: V<U>) -> V<U> {
    let r = fnma(q, q, sp(0.180625));
    q * poly(r, &WA) / poly(r, &WB)
}

#[inline(always)]
unsafe fn gt(a: __m512d, b: f64) -> u8 {
    _mm512_cmp_pd_mask::<_CMP_GT_OQ>(a, _mm512_set1_pd(b))
}

#[inline(always)]
unsafe fn tail<const U: usize>(q: V<U>) -> V<U> {
    let r = sqrt(sp(0.0) - ln(sp(0.5) - abs(q)));
    let mut z = poly(r - sp(1.6), &WC) / poly(r - sp(1.6), &WD);
    if (0..U).fold(0, |m, u| m | gt(r.0[u], 5.0)) != 0 {
        let far = poly(r - sp(5.0), &WE) / poly(r - sp(5.0), &WF);
        z = each!(u => _mm512_mask_mov_pd(z.0[u], gt(r.0[u], 5.0), far.0[u]));
    }
    each!(u => _mm512_or_pd(z.0[u], _mm512_and_pd(q.0[u], _mm512_set1_pd(-0.0))))
}

/// AS 241, the 15% of tail lanes compacted and done in a second pass.
#[inline(never)]
unsafe fn quantiles(b: &mut [V<4>]) {
    for b in b.chunks_mut(64) {
        let mut buf = std::mem::MaybeUninit::<[V<4>; 66]>::uninit();
        let (t, mut masks, mut n) = (buf.as_mut_ptr() as *mut f64, [[0u8; 4]; 64], 0);
        for (q, m) in b.iter_mut().zip(&mut masks) {
            for u in 0..4 {
                m[u] = gt(_mm512_abs_pd(q.0[u]), 0.425);
                _mm512_storeu_pd(t.add(n), _mm512_mask_compress_pd(q.0[u], m[u], q.0[u]));
                n += m[u].count_ones() as usize;
            }
            *q = central(*q);
        }
        (t.add(n) as *mut V<4>).write_unaligned(sp(0.45));
        for i in 0..n.div_ceil(32) {
            let p = (t as *mut V<4>).add(i);
            *p = tail(*p);
        }
        n = 0;
        for (q, m) in b.iter_mut().zip(&masks) {
            for u in 0..4 {
                q.0[u] = _mm512_mask_expandloadu_pd(q.0[u], m[u], t.add(n));
                n += m[u].count_ones() as usize;
            }
        }
    }
}
