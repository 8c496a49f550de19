//! A worst-of autocallable, written with plain `if`s. Its three barriers have no pathwise Greeks at all, and
//! smoothing gives them theirs.
//!
//!     cargo run --release --example autocall

use aad::prelude::*;

#[derive(Inputs, Clone)]
pub(crate) struct Asset {
    /// The spot, as a share of the initial fixing.
    pub spot: f64,
    pub vol: f64,
    pub dividend: f64,
}

/// Amounts are per 100 of notional. The knock-in is observed monthly, and the coupon and the call quarterly.
#[derive(Inputs, Clone)]
pub(crate) struct Note {
    pub assets: [Asset; 3],
    /// Every pair of assets has this correlation.
    pub correlation: f64,
    pub rate: f64,
    pub coupon: f64,
    pub call_barrier: f64,
    pub coupon_barrier: f64,
    pub knock_in_barrier: f64,
    pub months: usize,
}

pub(crate) const NOTE: Note = Note {
    assets: [
        Asset { spot: 0.98, vol: 0.2, dividend: 0.01 },
        Asset { spot: 1.02, vol: 0.25, dividend: 0.02 },
        Asset { spot: 0.97, vol: 0.3, dividend: 0.015 },
    ],
    correlation: 0.5,
    rate: 0.03,
    coupon: 2.5,
    call_barrier: 1.0,
    coupon_barrier: 0.8,
    knock_in_barrier: 0.6,
    months: 36,
};

#[payoff]
pub(crate) fn autocall(note: &Note, rng: &mut Rng) -> f64 {
    let dt: f64 = 1.0 / 12.0;
    let mut spots = [note.assets[0].spot, note.assets[1].spot, note.assets[2].spot];
    let (mut paid, mut owed, mut worst, mut knocked_in) = (0.0, 0.0, 1.0, false);
    for month in 1..=note.months {
        let common = note.correlation.sqrt() * rng.normal();
        for (spot, asset) in spots.iter_mut().zip(&note.assets) {
            let shock = common + (1.0 - note.correlation).sqrt() * rng.normal();
            let drift = note.rate - asset.dividend - 0.5 * asset.vol * asset.vol;
            *spot *= (drift * dt + asset.vol * dt.sqrt() * shock).exp();
        }
        worst = spots[0].min(spots[1]).min(spots[2]);
        knocked_in = knocked_in || worst < note.knock_in_barrier;
        if month % 3 == 0 {
            let discount = (-note.rate * dt * month as f64).exp();
            // A coupon that is missed is remembered, and paid with the next one.
            owed += note.coupon;
            if worst >= note.coupon_barrier {
                paid += discount * owed;
                owed = 0.0;
            }
            if worst >= note.call_barrier {
                return paid + discount * 100.0;
            }
        }
    }
    let redemption = if knocked_in { 100.0 * worst.min(1.0) } else { 100.0 };
    paid + (-note.rate * dt * note.months as f64).exp() * redemption
}

fn main() -> Result<(), aad::Error> {
    let run = Run::paths(1_000_000);
    let pathwise = Pricer::new(autocall::PAYOFF, &NOTE)?.run(&NOTE, run.clone())?;
    let pricer = Pricer::builder(autocall::PAYOFF).smooth_jumps().build(&NOTE)?;
    let smoothed = pricer.run(&NOTE, run)?;

    println!("{:<20}{:>20}{:>20}", "", "pathwise", "smoothed");
    println!("{:<20}{:>20.3}{:>20.3}", "value", pathwise.value, smoothed.value);
    for ((name, before), (_, after)) in pathwise.named_greeks().zip(smoothed.named_greeks()) {
        println!("{name:<20}{before:>20.3}{after:>20.3}");
    }
    println!();
    for jump in pathwise.jumps() {
        println!("warning: {jump}");
    }
    println!("\nWith smoothing, {} jumps are left.", smoothed.jumps().len());
    Ok(())
}
