use rand::{SeedableRng, rngs::StdRng};
use rand_distr::{Distribution, Normal};

struct Asian { spot: f64, strike: f64, vol: f64, rate: f64, fixings: usize }

impl Asian {
    fn step(&self, level: f64, shock: f64) -> f64 {
        level * ((self.rate - 0.5 * self.vol * self.vol) / self.fixings as f64 + shock).exp()
    }

    fn price(&self, paths: usize) -> Result<f64, String> {
        let mut rng = StdRng::seed_from_u64(1);
        let mut total = 0.0;
        for _ in 0..paths {
            let deviation = self.vol / (self.fixings as f64).sqrt();
            let shocks = Normal::new(0.0, deviation).map_err(|error| error.to_string())?;
            let (mut level, mut sum) = (self.spot, 0.0);
            for _ in 0..self.fixings {
                level = self.step(level, shocks.sample(&mut rng));
                sum += level;
            }
            total += (-self.rate).exp() * (sum / self.fixings as f64 - self.strike).max(0.0);
        }
        Ok(total / paths as f64)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let option = Asian { spot: 100.0, strike: 100.0, vol: 0.2, rate: 0.03, fixings: 12 };
    let price = option.price(20_000)?;
    println!("{price}");
    Ok(())
}
