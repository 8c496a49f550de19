//! The distributions of rand_distr that a payoff can sample.

use std::fmt::Debug;
use std::iter::{RepeatWith, repeat_with};

use super::Generator;
use crate::trace::crates::laws::Parametric;
use crate::trace::glue::Sampled;
use crate::trace::record::here;
use crate::trace::values::{Real, not_lifted};

/// A distribution whose twin can be sampled.
pub trait Law {
    /// The version of rand whose generators it takes.
    type Version;
    /// The twin of a sample.
    type Sample;
    /// A sample for these parameters.
    fn draw(parameters: [Real; 2]) -> Self::Sample;
}

impl<P: Law> Sampled<P::Sample> for Parametric<P> {
    fn draw(&self) -> P::Sample {
        P::draw(self.parameters)
    }
}

impl<P: Law> Sampled<P::Sample> for &Parametric<P> {
    fn draw(&self) -> P::Sample {
        P::draw(self.parameters)
    }
}

impl<P: Law> Parametric<P> {
    /// The twin of `sample`.
    #[track_caller]
    pub fn aad_sample<G: Generator<P::Version> + ?Sized>(&self, rng: &mut G) -> P::Sample {
        here();
        rng.require_own();
        self.draw()
    }

    /// The twin of `sample_iter`.
    #[track_caller]
    pub fn aad_sample_iter<G: Generator<P::Version>>(
        self,
        mut rng: G,
    ) -> RepeatWith<impl FnMut() -> P::Sample> {
        here();
        rng.require_own();
        repeat_with(move || self.draw())
    }
}

/// A private field of a distribution that plain code has made. Its `Debug` is the only way to most parameters, and
/// prints every digit.
pub(super) fn field(law: &impl Debug, name: &str) -> Option<f64> {
    let text = format!("{law:?}");
    text.split_once(&format!(" {name}: "))?.1.split([',', ' ']).next()?.parse().ok()
}

pub(super) fn fields<const N: usize>(law: &impl Debug, names: [&str; N]) -> [f64; N] {
    names.map(|name| field(law, name).unwrap_or_else(|| not_lifted()))
}

/// Declares the twins for one version of rand_distr. `$uniform` says whether its `Uniform::new` is fallible.
macro_rules! laws {
    ($distr:ident, $standard:ident, $uniform:ident) => {
        const _: () = {
            use ::$distr::{Bernoulli, BernoulliError, Exp, Exp1, ExpError, LogNormal, Normal, NormalError, Open01};
            use ::$distr::{OpenClosed01, Poisson, PoissonError, StandardNormal, Uniform, uniform::SampleUniform};
            use distributions::{Law, field, fields, laws};

            use crate::trace::crates::laws::parametric;
            use crate::trace::crates::macros::{associated, forwarded};
            use crate::trace::values::{Integer, RealMethods, TracedResult};

            laws!(@draw StandardNormal => Real, |_| samplers::normal());
            laws!(@draw Exp1 => Real, |_| samplers::exponential());
            laws!(@draw ::$distr::$standard => Real, |_| samplers::uniform());
            laws!(@draw Open01 => Real, |_| samplers::uniform());
            laws!(@draw OpenClosed01 => Real, |_| samplers::uniform());
            laws!(@draw Normal<f64> => Real, |[mean, deviation]| mean + deviation * samplers::normal());
            laws!(@draw LogNormal<f64> => Real, |[mean, deviation]| (mean + deviation * samplers::normal()).aad_exp());
            laws!(@draw Exp<f64> => Real, |[rate, _]| samplers::exponential() / rate);
            laws!(@draw Poisson<f64> => Real, |[mean, _]| samplers::poisson(mean));
            laws!(@draw Bernoulli => Mask, |[chance, _]| samplers::bernoulli(chance));
            laws!(@draw Uniform<f64> => Real, |span| Evenly::draw(span));

            impl<X: SampleUniform + Integer> Law for Uniform<X> {
                type Version = Version;
                type Sample = Int<X>;

                fn draw(span: [Real; 2]) -> Int<X> {
                    Evenly::draw(span)
                }
            }

            const VALID: &str = "the parameters were checked";
            parametric!([] StandardNormal, |_| [0.0; 2], |_, _| StandardNormal);
            parametric!([] Exp1, |_| [0.0; 2], |_, _| Exp1);
            parametric!([] ::$distr::$standard, |_| [0.0; 2], |_, _| ::$distr::$standard);
            parametric!([] Open01, |_| [0.0; 2], |_, _| Open01);
            parametric!([] OpenClosed01, |_| [0.0; 2], |_, _| OpenClosed01);
            parametric!([] Normal<f64>, |law| [law.mean(), law.std_dev()], |a, b| Normal::new(a, b).expect(VALID));
            parametric!([] LogNormal<f64>, |law| fields(law, ["mean", "std_dev"]), |a, b| LogNormal::new(a, b).expect(VALID));
            parametric!([] Exp<f64>, |law| [fields(law, ["lambda_inverse"])[0].recip(), 0.0], |rate, _| Exp::new(rate).expect(VALID));
            parametric!(
                [] Poisson<f64>,
                |law| [field(law, "lambda").unwrap_or_else(|| -fields(law, ["exp_lambda"])[0].ln()), 0.0],
                |mean, _| Poisson::new(mean).expect(VALID)
            );
            parametric!(
                [] Bernoulli,
                |law| [fields(law, ["p_int"])[0] / 2_f64.powi(64), 0.0],
                |chance, _| Bernoulli::new(chance).expect(VALID)
            );
            parametric!(
                [X: SampleUniform<Sampler: std::fmt::Debug> + std::fmt::Debug + Lift<Twin: Evenly<Plain = X>>] Uniform<X>,
                |law| fields(law, ["low", if field(law, "scale").is_some() { "scale" } else { "range" }]),
                |low, width| {
                    let [least, greatest] = X::Twin::ends([low.into(), width.into()]).map(|end| end.lower());
                    laws!(@made $uniform, Uniform::new_inclusive(least, greatest))
                }
            );

            associated!(impl[] Normal<f64> => Parametric<Normal<f64>> {
                fn aad_new(mean: Real => f64, deviation: Real => f64)
                    -> TracedResult<Parametric<Normal<f64>>, NormalError> => Result<Normal<f64>, NormalError> {
                    Parametric::checked([mean, deviation], deviation.aad_is_finite(), Normal::new)
                }
            });
            associated!(impl[] LogNormal<f64> => Parametric<LogNormal<f64>> {
                fn aad_new(mean: Real => f64, deviation: Real => f64)
                    -> TracedResult<Parametric<LogNormal<f64>>, NormalError> => Result<LogNormal<f64>, NormalError> {
                    Parametric::checked([mean, deviation], deviation.aad_is_finite(), LogNormal::new)
                }
            });
            associated!(impl[] Exp<f64> => Parametric<Exp<f64>> {
                fn aad_new(rate: Real => f64) -> TracedResult<Parametric<Exp<f64>>, ExpError> => Result<Exp<f64>, ExpError> {
                    Parametric::checked([rate, Real::new(0.0)], rate.ge(0.0), |rate, _| Exp::new(rate))
                }
            });
            associated!(impl[] Poisson<f64> => Parametric<Poisson<f64>> {
                fn aad_new(mean: Real => f64)
                    -> TracedResult<Parametric<Poisson<f64>>, PoissonError> => Result<Poisson<f64>, PoissonError> {
                    let is_valid = mean.gt(0.0) & mean.aad_is_finite();
                    Parametric::checked([mean, Real::new(0.0)], is_valid, |mean, _| Poisson::new(mean))
                }
            });
            associated!(impl[] Bernoulli => Parametric<Bernoulli> {
                fn aad_new(chance: Real => f64)
                    -> TracedResult<Parametric<Bernoulli>, BernoulliError> => Result<Bernoulli, BernoulliError> {
                    Parametric::checked([chance, Real::new(0.0)], samplers::is_chance(chance), |chance, _| Bernoulli::new(chance))
                }
            });

            #[allow(missing_docs, reason = "each method is the twin of the one that rand_distr has under its name")]
            impl Parametric<Normal<f64>> {
                pub fn aad_mean(&self) -> Real {
                    self.parameters[0]
                }

                pub fn aad_std_dev(&self) -> Real {
                    self.parameters[1]
                }
            }

            laws!(@uniform $uniform, $distr);

            #[allow(missing_docs, reason = "each function is the twin of the one that rand has under its name")]
            impl<X: SampleUniform> Parametric<Uniform<X>> {
                #[track_caller]
                pub fn aad_new<N: Evenly<Plain = X>>(low: N, high: N) -> Made<Self> {
                    here();
                    between(low, high, false)
                }

                #[track_caller]
                pub fn aad_new_inclusive<N: Evenly<Plain = X>>(low: N, high: N) -> Made<Self> {
                    here();
                    between(low, high, true)
                }

                #[track_caller]
                pub fn aad_try_from<N: Evenly<Plain = X>>(range: Range<N>) -> Made<Self> {
                    here();
                    between(range.start, range.end, range.is_closed())
                }

                #[track_caller]
                pub fn aad_from<N: Evenly<Plain = X>>(range: Range<N>) -> Made<Self> {
                    Self::aad_try_from(range)
                }
            }

            forwarded!(impl[X: SampleUniform,] Uniform<X> => Parametric<Uniform<X>> {
                fn aad_new[N: Evenly<Plain = X>](low: N => X, high: N => X) -> Made<Parametric<Uniform<X>>> => PlainMade<Uniform<X>>;
                fn aad_new_inclusive[N: Evenly<Plain = X>](low: N => X, high: N => X) -> Made<Parametric<Uniform<X>>> => PlainMade<Uniform<X>>;
                fn aad_try_from[N: Evenly<Plain = X>](range: Range<N> => std::ops::Range<X>) -> Made<Parametric<Uniform<X>>> => PlainMade<Uniform<X>>;
                fn aad_from[N: Evenly<Plain = X>](range: Range<N> => std::ops::Range<X>) -> Made<Parametric<Uniform<X>>> => PlainMade<Uniform<X>>;
            });
        };
    };
    (@draw $law:ty => $sample:ty, |$parameters:pat_param| $draw:expr) => {
        impl Law for $law {
            type Version = Version;
            type Sample = $sample;

            fn draw($parameters: [Real; 2]) -> $sample {
                $draw
            }
        }
    };
    (@made fallible, $made:expr) => { $made.expect("the range was checked") };
    (@made panicking, $made:expr) => { $made };
    (@uniform fallible, $distr:ident) => {
        type Made<T> = TracedResult<T, ::$distr::uniform::Error>;
        type PlainMade<T> = Result<T, ::$distr::uniform::Error>;

        fn between<P, N: Evenly>(low: N, high: N, is_closed: bool) -> Made<Parametric<P>> {
            let law = samplers::has_items(low, high, is_closed).aad_then_some(Parametric::of(N::span(low, high, is_closed)));
            law.aad_ok_or(::$distr::uniform::Error::EmptyRange)
        }
    };
    (@uniform panicking, $distr:ident) => {
        type Made<T> = T;
        type PlainMade<T> = T;

        fn between<P, N: Evenly>(low: N, high: N, is_closed: bool) -> Parametric<P> {
            traps::trap(!samplers::has_items(low, high, is_closed), "`Uniform` is given an empty range", &[]);
            Parametric::of(N::span(low, high, is_closed))
        }
    };
}

pub(super) use laws;
