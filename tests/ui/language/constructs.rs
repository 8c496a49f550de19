use aad::prelude::*;

#[derive(Inputs)]
struct Market {
    spot: f64,
    vols: Vec<f64>,
}

macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[payoff]
fn unsupported(m: &Market) -> f64 {
    let variance = square!(m.vols[0]);
    let bits = m.spot.to_bits();
    let rounded = m.spot as f32;
    let first = unsafe { *m.vols.get_unchecked(0) };
    let mut vols = m.vols.clone();
    vols.dedup_by_key(|vol| *vol > 0.2);
    vols.select_nth_unstable_by(1, f64::total_cmp);
    let _cache = std::collections::HashMap::<u32, f64>::new();
    variance + bits as f64 + f64::from(rounded) + first
}

#[payoff]
fn options(m: &Market) -> f64 {
    let mut s = m.spot;
    #[aad(max_iters = 10)]
    while s < 1.0 {
        #[aad(max_iter = 10)]
        let next = 2.0 * s;
        s = next;
    }
    #[aad(width = 0.1, no_smooth)]
    if s > 1.5 {
        s = 0.0;
    }
    #[aad(no_smooth)]
    if let Some(vol) = m.vols.first() {
        s *= vol;
    }
    s
}

#[payoff]
fn patterns(m: &Market) -> f64 {
    let found = m.vols.binary_search_by(|vol| vol.total_cmp(&m.spot));
    let _sizes = [1.0, #[cfg(test)] 2.0];
    if let Ok(k @ 1..) | Err(k) = found { m.vols[k] } else { 0.0 }
}

#[differentiable]
struct Triple(f64, f64, f64);

#[differentiable]
fn rarities(triple: Triple, mut best: Option<Status>) -> f64 {
    let Triple(.., last) = triple;
    let (first, second);
    Triple(first, second, _) = triple;
    let [late];
    [late] = [first];
    if let Some(Status::Hit(ref mut level)) = best {
        *level += 1.0;
    }
    let _ = best;
    let _later = async { 1.0 };
    second + last + late
}

#[differentiable]
enum Status {
    Hit(f64),
}

fn main() {
    let _ = unsupported::PAYOFF;
}
