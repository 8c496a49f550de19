use aad::prelude::{Inputs, Pricer, Run, differentiable, payoff};
use rand::{Rng, SeedableRng, rngs::StdRng};
use rand_distr::{Distribution, Normal};

#[derive(Inputs, Clone)]
struct Asian { spot: f64, strike: f64, vol: f64, rate: f64, fixings: usize }

#[differentiable]
impl Asian {
    fn step(&self, level: f64, shock: f64) -> f64 {
        level * ((self.rate - 0.5 * self.vol * self.vol) / self.fixings as f64 + shock).exp()
    }

    #[payoff]
    fn path(&self, rng: &mut impl Rng) -> Result<f64, String> {
        let deviation = self.vol / (self.fixings as f64).sqrt();
        let shocks = Normal::new(0.0, deviation).map_err(|error| error.to_string())?;
        let (mut level, mut sum) = (self.spot, 0.0);
        for _ in 0..self.fixings {
            level = self.step(level, shocks.sample(rng));
            sum += level;
        }
        Ok((-self.rate).exp() * (sum / self.fixings as f64 - self.strike).max(0.0))
    }

    fn price(&self, paths: usize) -> Result<f64, String> {
        let mut rng = StdRng::seed_from_u64(1);
        let mut total = 0.0;
        for _ in 0..paths {
            total += self.path(&mut rng)?;
        }
        Ok(total / paths as f64)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let option = Asian { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, fixings: 12 };
    let price = option.price(20_000)?;
    println!("{price}");

    let pricer = Pricer::new(Asian::PATH_PAYOFF, &option)?;
    pricer.verify(&option)?;
    let risk = pricer.run(&option, Run::paths(20_000))?;
    println!("{risk}");
    assert!((risk.value.mean - price).abs() < 5.0 * risk.value.std_error);
    Ok(())
}
