//! The Asian call. Its inputs are `x = [spot, strike, vol, rate, maturity]`.

use crate::SEED;
use crate::normals::normals;
use crate::vector::*;

pub const NA: usize = 252;
pub const ASIAN_X: [f64; 5] = [100.0, 100.0, 0.2, 0.03, 1.0];

/// Plain scalar price; draw j is z[j * stride].
#[inline(never)]
pub fn asian_scalar(x: &[f64], z: &[f64], stride: usize) -> f64 {
    let dt = x[4] / NA as f64;
    let (a, b, mut s, mut sum) = ((x[3] - 0.5 * x[2] * x[2]) * dt, x[2] * dt.sqrt(), x[0], 0.0);
    for j in 0..NA {
        s *= (a + b * z[j * stride]).exp();
        sum += s;
    }
    (-x[3] * x[4]).exp() * (sum / NA as f64 - x[1]).max(0.0)
}

/// Runs 32 paths, and adds to `acc` the payoff and the adjoints of ln S, K, the drift and the diffusion.
#[inline(never)]
unsafe fn asian(c: &[f64; 4], z: &[V<4>], tape: &mut [V<4>], acc: &mut [V<4>; 5]) {
    let (z, tape) = (&z[..NA], &mut tape[..NA]);
    let (a, b, mut s, mut sum) = (sp(c[2]), sp(c[3]), sp::<4>(c[0]), sp(0.0));
    for j in 0..NA {
        let e = exp(fma(b, z[j], a));
        s = s * e;
        sum = sum + s;
        tape[j] = s;
    }
    let m = sum * sp(1.0 / NA as f64) - sp(c[1]);
    acc[0] = acc[0] + ifpos(m, m);
    // y is the adjoint of ln s, so only s is taped.
    let (w, mut y, mut ab, mut bb) = (ifpos(m, sp(1.0 / NA as f64)), sp(0.0), acc[3], acc[4]);
    for j in (0..NA).rev() {
        y = fma(w, tape[j], y);
        ab = ab + y;
        bb = fma(y, z[j], bb);
    }
    acc[1] = acc[1] + y;
    acc[2] = acc[2] - ifpos(m, sp(1.0));
    acc[3] = ab;
    acc[4] = bb;
}

/// Sums over `blocks` blocks of 32 paths: [value, gradient..].
pub unsafe fn asian_run(x: &[f64], blocks: usize) -> Vec<f64> {
    let (vol, r, t) = (x[2], x[3], x[4]);
    let (dt, df) = (t / NA as f64, (-r * t).exp());
    let c = [x[0], x[1], (r - 0.5 * vol * vol) * dt, vol * dt.sqrt()];
    let (mut acc, mut tape, mut buf) = ([sp(0.0); 5], vec![sp(0.0); NA], vec![sp(0.0); NA]);
    for b in 0..blocks {
        normals(SEED, 32 * b as u64, &mut buf);
        let z = &buf[..];
        asian(&c, z, &mut tape, &mut acc);
    }
    let [v, s, k, a, b] = acc.map(|a| df * hsum(a));
    vec![
        v,
        s / x[0],
        k,
        b * dt.sqrt() - a * vol * dt,
        a * dt - t * v,
        (a * c[2] + 0.5 * b * c[3]) / t - r * v,
    ]
}
