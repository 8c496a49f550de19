//! The lmm workload's simulation, with one swaption in place of its fifteen. Its inputs are 80 forward rates
//! and then 79 volatilities.

use std::arch::x86_64::__m512d;

use crate::SEED;
use crate::normals::normals;
use crate::vector::*;

pub const NR: usize = 80;
pub const NS: usize = 40;
pub const DELTA: f64 = 0.25;
pub const STRIKE: f64 = 0.05;
const INNER: usize = NS * (2 * NR - NS - 1) / 2;

pub fn lmm_x() -> Vec<f64> {
    (0..NR).map(|i| 0.05 + 1e-5 * i as f64).chain((0..NR - 1).map(|i| 0.2 - 2e-4 * i as f64)).collect()
}

/// Payer swaption at step 40 on rates 40..80, discounted by the rolled-up account.
#[inline(never)]
pub fn lmm_scalar(x: &[f64], z: &[f64], stride: usize) -> f64 {
    let (mut l, lambda): ([f64; NR], _) = (x[..NR].try_into().unwrap(), &x[NR..2 * NR - 1]);
    for n in 0..NS {
        let (sqez, mut v) = (DELTA.sqrt() * z[n * stride], 0.0);
        for i in n + 1..NR {
            let lam = lambda[i - n - 1];
            let c = DELTA * lam;
            v += c * l[i] / (1.0 + DELTA * l[i]);
            l[i] *= (c * v + lam * (sqez - 0.5 * c)).exp();
        }
    }
    let (mut b, mut s) = (1.0, 0.0);
    for i in 0..NR {
        b /= 1.0 + DELTA * l[i];
        if i >= NS {
            s += b * (DELTA * (l[i] - STRIKE));
        }
    }
    100.0 * s.max(0.0)
}

/// Runs 8U paths. The reverse pass carries the adjoint of ln L and recovers v by subtraction, so it tapes only
/// g = L / (1 + delta L).
#[inline(never)]
unsafe fn lmm<const U: usize>(
    x: &[f64],
    cs: &[[f64; 4]; NR],
    z: *const __m512d,
    tape: *mut V<U>,
    acc: &mut [V<1>; 2 * NR],
) {
    let (one, d) = (sp::<U>(1.0), sp::<U>(DELTA));
    let (mut l, mut vend, mut t) = ([one; NR], [one; NS], tape);
    for i in 0..NR {
        l[i] = sp(x[i]);
    }
    for n in 0..NS {
        let (sqez, mut v) = (sp(DELTA.sqrt()) * *(z.add(4 * n) as *const V<U>), sp(0.0));
        // Two loops: a shorter dependency chain per iteration keeps the out-of-order window full.
        let mut arg = std::mem::MaybeUninit::<[V<U>; NR]>::uninit();
        let arg = arg.as_mut_ptr() as *mut V<U>;
        for (k, (li, c)) in l[n + 1..].iter().zip(cs).enumerate() {
            let g = *li / fma(d, *li, one);
            *t = g;
            t = t.add(1);
            v = fma(sp(c[1]), g, v);
            let a = fma(sp(c[1]), v, fma(sp(c[0]), sqez, sp(c[2])));
            *arg.add(k) = a;
        }
        for (k, li) in l[n + 1..].iter_mut().enumerate() {
            *li = *li * exp(*arg.add(k));
        }
        vend[n] = v;
    }
    let (mut b, mut s, mut bs, mut ds) = (one, sp(0.0), [one; NR], [one; NR]);
    for i in 0..NR {
        ds[i] = one / fma(d, l[i], one);
        b = b * ds[i];
        bs[i] = b;
        if i >= NS {
            s = fma(b, d * (l[i] - sp(STRIKE)), s);
        }
    }
    let w = ifpos(s, sp(100.0));
    accum(&mut acc[0], w, s);
    let mut lnb = sp(0.0);
    for i in (0..NR).rev() {
        let direct = if i >= NS { w * bs[i] * d } else { sp(0.0) };
        lnb = fma(direct, l[i] - sp(STRIKE), lnb);
        l[i] = l[i] * fnma(lnb * d, ds[i], direct);
    }
    for n in (0..NS).rev() {
        // dv = delta * v + sqez; vb = delta * (adjoint of v)
        let (mut dv, mut vb) = (fma(d, vend[n], sp(DELTA.sqrt()) * *(z.add(4 * n) as *const V<U>)), sp(0.0));
        for k in (0..NR - n - 1).rev() {
            t = t.sub(1);
            let (g, y, c) = (*t, l[n + 1 + k], &cs[k]);
            vb = fma(sp(c[3]), y, vb);
            let h = vb * g;
            accum(&mut acc[1 + NR + k], one, fma(y, dv - sp(c[1]), h));
            l[n + 1 + k] = fma(h, fnma(sp(c[1]), g, sp(c[0])), y);
            dv = fnma(sp(c[3]), g, dv);
        }
    }
    for i in 0..NR {
        accum(&mut acc[1 + i], l[i], one);
    }
}

pub unsafe fn lmm_run<const U: usize>(x: &[f64], blocks: usize) -> Vec<f64> {
    let cs = std::array::from_fn(|k| {
        let lam = x[NR + k.min(NR - 2)];
        [lam, DELTA * lam, -0.5 * DELTA * lam * lam, DELTA * DELTA * lam]
    });
    let (mut acc, mut tape, mut buf) =
        ([sp(0.0); 2 * NR], Vec::<V<U>>::with_capacity(INNER), vec![sp(0.0); NS]);
    for b in 0..blocks {
        normals(SEED, 32 * b as u64, &mut buf);
        let z = &buf[..];
        for u in (0..4).step_by(U) {
            lmm::<U>(x, &cs, (z.as_ptr() as *const __m512d).add(u), tape.as_mut_ptr(), &mut acc);
        }
    }
    (0..2 * NR).map(|i| hsum(acc[i]) / if (1..=NR).contains(&i) { x[i - 1] } else { 1.0 }).collect()
}
