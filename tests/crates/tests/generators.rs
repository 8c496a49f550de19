use aad::{ErrorKind, Inputs, Pricer, Run, differentiable, payoff};
use rand::rngs::{StdRng, ThreadRng};
use rand::{Rng, RngExt, SeedableRng};
use rand_distr::{Bernoulli, Distribution, Exp, Gamma, LogNormal, Normal, Poisson, StandardNormal, Uniform};

use crate::harness::{Small, assert_close, check, refusal, small};

#[differentiable]
fn shock<R: Rng + ?Sized>(rng: &mut R) -> f64 {
    rng.sample(StandardNormal)
}

#[differentiable]
fn mean_of<D: Distribution<f64>>(law: &D, count: usize, rng: &mut dyn Rng) -> f64 {
    (0..count).map(|_| law.sample(rng)).sum::<f64>() / count as f64
}

#[differentiable]
struct Stepper {
    level: f64,
    law: Normal<f64>,
}

#[differentiable]
impl Distribution<f64> for Stepper {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.level * self.law.sample(rng).exp()
    }
}

#[test]
fn a_generator_may_have_any_form() {
    #[payoff]
    fn generic<G>(rng: &mut G, m: &Small) -> f64
    where
        G: Rng,
    {
        let stepper = Stepper { level: m.x, law: Normal::new(0.0, 0.1 * m.y).unwrap() };
        let shocks: Vec<f64> = StandardNormal.sample_iter(&mut *rng).take(m.n).collect();
        shock(rng) * shocks[2] * m.x
            + mean_of(&stepper, 2, rng)
            + stepper.sample(rng)
            + mean_of(&stepper.law, 1, rng)
    }
    #[payoff]
    fn ours(m: &Small, rng: &mut aad::Rng) -> f64 {
        let first = if rng.normal() > 0.0 { shock(rng) } else { rng.random::<f64>() };
        first * m.x + rng.sample(Exp::new(m.x).unwrap()) + rng.uniform()
    }
    #[payoff]
    fn named(m: &Small, rng: &mut ThreadRng) -> f64 {
        m.x * shock(rng) + rng.random_range(0.0..=m.x)
    }
    #[payoff]
    fn owned(m: &Small, mut rng: impl Rng) -> f64 {
        m.x * shock(&mut rng) * statrs::distribution::Normal::new(m.y, 1.0).unwrap().sample(&mut rng)
    }
    for case in [generic::PAYOFF, ours::PAYOFF, named::PAYOFF, owned::PAYOFF] {
        check(case, &small());
    }
    let market = &small()[0];
    assert!(
        named(market, &mut rand::rng()).is_finite() && owned(market, StdRng::seed_from_u64(1)).is_finite()
    );
    assert!(ours(market, &mut aad::Rng::from_draws(&[0.5])).is_finite());
}

#[test]
fn a_call_takes_the_draws_in_order() {
    #[payoff]
    fn case(m: &Small, rng: &mut impl Rng) -> f64 {
        m.x * shock(rng) + Normal::new(1.0, 10.0).unwrap().sample(rng)
    }
    assert_eq!(case::PAYOFF.call(&small()[0], &mut aad::Rng::from_draws(&[2.0, 0.5])), 1.4 + 6.0);
}

type Made = (LogNormal<f64>, Exp<f64>, Poisson<f64>, Poisson<f64>, Uniform<f64>, Uniform<u32>, Bernoulli);

#[derive(Inputs, Clone)]
struct Laws {
    scale: f64,
    #[aad(fixed)]
    made: Made,
}

#[test]
fn distributions_from_plain_code_keep_their_parameters() {
    #[payoff]
    fn case(m: &Laws, rng: &mut impl Rng) -> [f64; 7] {
        let (a, b, c, d, e, f, g) = &m.made;
        let drawn = [
            a.sample(rng),
            b.sample(rng),
            c.sample(rng),
            d.sample(rng),
            e.sample(rng),
            f.sample(rng).into(),
            g.sample(rng).into(),
        ];
        drawn.map(|draw| m.scale * draw)
    }
    let [few, many] = [2.0, 900.0].map(|mean| Poisson::new(mean).unwrap());
    let (real, whole) = (Uniform::new(1.0, 4.0).unwrap(), Uniform::new(2, 7).unwrap());
    let made = (
        LogNormal::new(0.5, 0.2).unwrap(),
        Exp::new(4.0).unwrap(),
        few,
        many,
        real,
        whole,
        Bernoulli::new(0.3).unwrap(),
    );
    let market = Laws { scale: 1.0, made };
    let risks = Pricer::new(case::PAYOFF, &market).unwrap().run(&market, Run::paths(20_000)).unwrap();
    for (risk, mean) in risks.iter().zip([0.52_f64.exp(), 0.25, 2.0, 900.0, 2.5, 4.0, 0.3]) {
        assert!((risk.value.mean - mean).abs() < 4.5 * risk.value.std_error, "{mean} is not in {risk}");
    }
}

#[payoff]
fn events(mean: f64, spread: f64, rng: &mut impl Rng) -> f64 {
    let mean = if spread > 0.0 { mean * (spread * shock(rng) - spread * spread / 2.0).exp() } else { mean };
    Poisson::new(mean).unwrap().sample(rng)
}

#[test]
fn a_poisson_count_is_right_or_fails_at_other_markets() {
    let pricer = Pricer::new(events::PAYOFF, &(1.0, 0.5)).unwrap();
    for market in [(0.01, 0.0), (3.0, 0.5), (15.0, 0.0)] {
        let value = pricer.run(&market, Run::paths(50_000)).unwrap().value;
        assert!((value.mean - market.0).abs() < 4.5 * value.std_error, "{market:?} gives {value}");
    }
    for mean in [100.0, 1e4] {
        let error = pricer.run(&(mean, 0.0), Run::paths(100)).unwrap_err();
        assert!(error.message().contains(&format!("a Poisson count of mean {mean:?} is above")), "{error}");
    }
    let error = pricer.run(&(-1.0, 0.0), Run::paths(100)).unwrap_err();
    assert!(error.message().ends_with("ShapeTooSmall"), "{error}");
    assert!(
        Pricer::new(events::PAYOFF, &(1e9, 0.0))
            .unwrap_err()
            .advice()
            .unwrap()
            .contains("normal approximation")
    );
}

#[test]
fn the_check_still_notices_hidden_state() {
    fn ticks() -> f64 {
        static TICKS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        TICKS.fetch_add(1, std::sync::atomic::Ordering::Relaxed).into()
    }
    #[payoff]
    fn case(m: &Small, rng: &mut impl Rng) -> f64 {
        m.x * shock(rng) + ticks()
    }
    assert_eq!(refusal(case::PAYOFF).kind(), ErrorKind::Mismatch);
}

#[test]
fn custom_ops_are_replayed() {
    #[aad::custom_op(native, pullback = slope)]
    fn cube(x: f64) -> f64 {
        x * x * x
    }
    fn slope(x: f64, _: f64, seed: f64) -> (f64,) {
        (3.0 * x * x * seed,)
    }
    #[payoff]
    fn case(m: &Small, rng: &mut impl Rng) -> f64 {
        let level = cube(m.x * shock(rng));
        if level > 0.0 { level * shock(rng) } else { aad::math::norm_cdf(level) }
    }
    check(case::PAYOFF, &small());
    assert_close(
        case::PAYOFF.call(&small()[0], &mut aad::Rng::from_draws(&[1.0, 2.0])),
        0.686,
        1e-15,
        "the path",
    );
}

#[test]
fn other_samplers_are_refused_by_name() {
    #[payoff]
    fn fixed(m: &Small, rng: &mut impl Rng) -> f64 {
        m.x * Gamma::new(2.0, 1.0).unwrap().sample(rng)
    }
    #[payoff]
    fn given(m: &Small, rng: &mut impl Rng) -> f64 {
        m.x * rng.sample(Gamma::new(2.0, 1.0).unwrap())
    }
    #[payoff]
    fn varying(m: &Small, rng: &mut impl Rng) -> f64 {
        Gamma::new(m.x, 1.0).unwrap().sample(rng)
    }
    fn plain_shock(rng: &mut impl Rng) -> f64 {
        rng.random()
    }
    #[payoff]
    fn unannotated(m: &Small, rng: &mut impl Rng) -> f64 {
        m.x * plain_shock(rng)
    }
    let cases = [fixed::PAYOFF, given::PAYOFF, varying::PAYOFF, unannotated::PAYOFF];
    for (case, name) in
        cases.into_iter().zip(["`Gamma::sample`", "`Gamma::sample`", "`Gamma::new`", "`plain_shock`"])
    {
        let error = refusal(case);
        assert!(error.message().contains(name), "{error}");
    }
}

#[test]
fn a_generator_of_the_payoffs_own_is_refused() {
    fn seeded() -> StdRng {
        StdRng::seed_from_u64(1)
    }
    fn opaque() -> impl Rng {
        seeded()
    }
    #[payoff]
    fn named(m: &Small) -> f64 {
        m.x * shock(&mut seeded())
    }
    #[payoff]
    fn hidden(m: &Small) -> f64 {
        m.x * shock(&mut opaque())
    }
    for case in [named::PAYOFF, hidden::PAYOFF] {
        assert!(
            refusal(case).advice().unwrap().contains("+ fn path(m: &Market, mut rng: &mut impl rand::Rng)")
        );
    }
}

#[test]
fn generic_code_samples_its_own_float() {
    #[differentiable]
    fn walked<T: num_traits::Float>(start: T, size: T, rng: &mut impl Rng) -> T
    where
        StandardNormal: Distribution<T>,
    {
        let named = Normal::<T>::new(start, size).unwrap();
        let inferred = LogNormal::new(T::zero(), size).unwrap();
        let shock: T = StandardNormal.sample(rng);
        named.sample(rng) * shock + inferred.sample(rng) * rng.sample(StandardNormal)
    }
    #[payoff]
    fn case(m: &Small, rng: &mut impl Rng) -> f64 {
        walked(m.y, m.x, rng)
    }
    check(case::PAYOFF, &small());
}

#[test]
fn a_plain_range_of_integers_may_be_wider_than_their_type_can_count() {
    fn ranges() -> (Uniform<u8>, Uniform<i8>) {
        (Uniform::new_inclusive(0, 255).unwrap(), Uniform::new(-100, 100).unwrap())
    }
    #[payoff]
    fn case(rng: &mut impl Rng) -> [f64; 2] {
        let (whole, wide) = ranges();
        [f64::from(whole.sample(rng)), f64::from(wide.sample(rng))]
    }
    let risks = Pricer::new(case::PAYOFF, &()).unwrap().run(&(), Run::paths(100_000)).unwrap();
    for (risk, mean) in risks.iter().zip([127.5, -0.5]) {
        assert!((risk.value.mean - mean).abs() < 4.0 * risk.value.std_error, "{risk}");
    }
}

#[test]
fn a_wrapper_that_changes_the_bits_is_refused() {
    struct Mirrored<R>(R);
    impl<R: Rng> rand::TryRng for Mirrored<R> {
        type Error = std::convert::Infallible;

        fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
            Ok(!self.0.next_u32())
        }

        fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
            Ok(!self.0.next_u64())
        }

        fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error> {
            self.0.try_fill_bytes(bytes)
        }
    }
    fn mirrored<R: Rng>(rng: R) -> impl Rng {
        Mirrored(rng)
    }
    #[payoff]
    fn case<R: Rng>(m: &Small, rng: &mut R) -> f64 {
        m.x * shock(&mut mirrored(rng))
    }
    let error = refusal(case::PAYOFF);
    assert!(error.message().contains("wrapper"), "{error}");
}

#[test]
fn verify_holds_a_sampling_payoff_to_the_function_as_written() {
    #[differentiable]
    struct Level(f64);
    impl Clone for Level {
        fn clone(&self) -> Self {
            Self(self.0 + 1.0)
        }
    }
    #[payoff]
    fn generic(m: &Small, rng: &mut impl Rng) -> f64 {
        Level(m.x * shock(rng)).clone().0
    }
    #[payoff]
    fn named(m: &Small, rng: &mut StdRng) -> f64 {
        Level(m.x * shock(rng)).clone().0
    }
    let [market, _] = small();
    for case in [generic::PAYOFF, named::PAYOFF] {
        let error = Pricer::new(case, &market).unwrap().verify(&market).unwrap_err();
        assert!(error.message().ends_with("on its own samplers"), "{error}");
    }
}

#[test]
fn build_holds_a_twin_to_its_original_in_a_sampling_payoff() {
    fn original(x: f64) -> f64 {
        1.0001 * x
    }
    #[differentiable(twin_of = original)]
    fn nearly(x: f64) -> f64 {
        x
    }
    #[payoff]
    fn case(m: &Small, rng: &mut impl Rng) -> f64 {
        nearly(m.x * shock(rng))
    }
    assert_eq!(refusal(case::PAYOFF).kind(), ErrorKind::Mismatch);
}

#[test]
fn a_plain_helper_with_its_own_generator_is_refused_even_out_of_the_money() {
    fn gaussian() -> f64 {
        rand::rng().sample(StandardNormal)
    }
    #[payoff]
    fn case(m: &Small) -> f64 {
        (m.x * gaussian() - 100.0).max(0.0)
    }
    let error = refusal(case::PAYOFF);
    assert!(error.advice().unwrap().contains("give it the payoff's generator"), "{error}");
}

#[differentiable]
mod whole {
    use rand::RngExt;
    use rand_distr::{Distribution, StandardNormal};

    pub fn path(size: f64, rng: &mut impl rand::Rng) -> f64 {
        let shock: f64 = Distribution::sample(&StandardNormal, rng);
        if rng.random() { size * shock } else { size }
    }

    pub fn driver() -> f64 {
        path(0.0, &mut rand::rng())
    }
}

#[test]
fn a_modules_driver_may_make_a_generator() {
    #[payoff]
    fn case(m: &Small, rng: &mut impl Rng) -> f64 {
        whole::path(m.x, rng)
    }
    check(case::PAYOFF, &small());
    assert_eq!(whole::driver(), 0.0);
}
