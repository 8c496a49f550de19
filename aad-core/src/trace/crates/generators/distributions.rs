//! The distributions of rand_distr that a payoff can sample.

use std::fmt::Debug;
use std::iter::{RepeatWith, repeat_with};

use super::Generator;
use crate::trace::crates::laws::Parametric;
use crate::trace::crates::samplers::{EXACT_INTEGERS, TOO_WIDE};
use crate::trace::glue::Sampled;
use crate::trace::record::{here, refuse};
use crate::trace::values::{Real, not_lifted};

/// A distribution whose twin gives samples of the type `S`.
pub trait Law<S> {
    /// The version of rand whose generators it takes.
    type Version;
    /// A sample for these parameters.
    fn draw(parameters: [Real; 2]) -> S;
}

impl<P: Law<S>, S> Sampled<S> for Parametric<P, S> {
    fn draw(&self) -> S {
        P::draw(self.parameters)
    }
}

impl<P: Law<S>, S> Sampled<S> for &Parametric<P, S> {
    fn draw(&self) -> S {
        P::draw(self.parameters)
    }
}

/// The `Distribution` of the version of rand that `V` stands for.
pub trait Gives<V, T> {
    /// A sample from the payoff's own generator.
    fn give(&self) -> T;
}

// A sample's type comes from a bound, since generic code may have `StandardNormal: Distribution<T>`.
impl<P: Law<S>, S> Parametric<P, S> {
    /// The twin of `sample`.
    #[track_caller]
    pub fn aad_sample<T>(&self, rng: &mut (impl Generator<P::Version> + ?Sized)) -> T
    where
        Self: Gives<P::Version, T>,
    {
        here();
        rng.require_own();
        self.give()
    }

    /// The twin of `sample_iter`.
    #[track_caller]
    pub fn aad_sample_iter<T>(self, mut rng: impl Generator<P::Version>) -> RepeatWith<impl FnMut() -> T>
    where
        Self: Gives<P::Version, T>,
    {
        here();
        rng.require_own();
        repeat_with(move || self.give())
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

/// The parameters of a `Uniform` over numbers of this many bytes. It keeps a count of integers in their own type, where
/// the count may have wrapped.
pub(super) fn uniform_span(law: &impl Debug, bytes: usize) -> [f64; 2] {
    let [low] = fields(law, ["low"]);
    let width = field(law, "scale").unwrap_or_else(|| {
        let [count] = fields(law, ["range"]);
        let count = if count > 0.0 { count } else { count + 256_f64.powi(bytes as i32) };
        if low.abs().max((low + count).abs()) >= EXACT_INTEGERS {
            refuse(TOO_WIDE, "draw an `f64` instead");
        }
        count
    });
    [low, width]
}

/// Declares the twins for one version of rand_distr. `$uniform` says whether its `Uniform::new` is fallible.
macro_rules! laws {
    ($distr:ident, $standard:ident, $uniform:ident) => {
        const _: () = {
            use ::$distr::{Bernoulli, BernoulliError, Exp, Exp1, ExpError, LogNormal, Normal, NormalError, Open01};
            use ::$distr::{OpenClosed01, Poisson, PoissonError, StandardNormal, Uniform, uniform::SampleUniform};
            use num_traits::{Float, FloatConst};
            use distributions::{Law, field, fields, laws};

            use crate::trace::crates::laws::parametric;
            use crate::trace::crates::macros::{associated, forwarded};
            use crate::trace::crates::numbers::{float, real};
            use crate::trace::values::{RealMethods, TracedResult};

            const VALID: &str = "the parameters were checked";

            laws!(@standard StandardNormal, samplers::normal());
            laws!(@standard Exp1, samplers::exponential());
            laws!(@standard ::$distr::$standard, samplers::uniform());
            laws!(@standard Open01, samplers::uniform());
            laws!(@standard OpenClosed01, samplers::uniform());
            laws!(@real Normal(mean, deviation) -> NormalError where [StandardNormal: Distribution<T>],
                deviation.aad_is_finite(), mean + deviation * samplers::normal());
            laws!(@real LogNormal(mean, deviation) -> NormalError where [StandardNormal: Distribution<T>],
                deviation.aad_is_finite(), (mean + deviation * samplers::normal()).aad_exp());
            laws!(@real Exp(rate) -> ExpError where [Exp1: Distribution<T>],
                rate.ge(0.0), samplers::exponential() / rate);
            laws!(@real Poisson(mean) -> PoissonError where [T: FloatConst, ::$distr::$standard: Distribution<T>],
                mean.gt(0.0) & mean.aad_is_finite(), samplers::poisson(mean));
            laws!(@draw [] Bernoulli => Mask, |[chance, _]| samplers::bernoulli(chance));
            laws!(@draw [X: SampleUniform, N: Evenly] Uniform<X> => N, |span| N::draw(span));

            parametric!([] Normal<f64> => Real, |law| [law.mean(), law.std_dev()], |a, b| Normal::new(a, b).expect(VALID));
            parametric!([] LogNormal<f64> => Real, |law| fields(law, ["mean", "std_dev"]), |a, b| LogNormal::new(a, b).expect(VALID));
            parametric!([] Exp<f64> => Real, |law| [fields(law, ["lambda_inverse"])[0].recip(), 0.0], |rate, _| Exp::new(rate).expect(VALID));
            parametric!(
                [] Poisson<f64> => Real,
                |law| [field(law, "lambda").unwrap_or_else(|| -fields(law, ["exp_lambda"])[0].ln()), 0.0],
                |mean, _| Poisson::new(mean).expect(VALID)
            );
            parametric!(
                [] Bernoulli => Mask,
                |law| [fields(law, ["p_int"])[0] / 2_f64.powi(64), 0.0],
                |chance, _| Bernoulli::new(chance).expect(VALID)
            );
            parametric!(
                [X: SampleUniform<Sampler: std::fmt::Debug> + std::fmt::Debug + Lift<Twin: Evenly<Plain = X>>] Uniform<X> => X::Twin,
                |law| distributions::uniform_span(law, size_of::<X>()),
                |low, width| {
                    let [least, greatest] = X::Twin::ends([low.into(), width.into()]).map(|end| end.lower());
                    laws!(@made $uniform, Uniform::new_inclusive(least, greatest))
                }
            );

            associated!(impl[] Bernoulli => Parametric<Bernoulli, Mask> {
                fn aad_new(chance: Real => f64)
                    -> TracedResult<Parametric<Bernoulli, Mask>, BernoulliError> => Result<Bernoulli, BernoulliError> {
                    Parametric::checked([chance, Real::new(0.0)], crate::trace::crates::laws::is_chance(chance), |chance, _| Bernoulli::new(chance))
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
            impl<X: SampleUniform, N: Evenly<Plain = X>> Parametric<Uniform<X>, N> {
                #[track_caller]
                pub fn aad_new(low: N, high: N) -> Made<Self> {
                    here();
                    between(low, high, false)
                }

                #[track_caller]
                pub fn aad_new_inclusive(low: N, high: N) -> Made<Self> {
                    here();
                    between(low, high, true)
                }

                #[track_caller]
                pub fn aad_try_from(range: Range<N>) -> Made<Self> {
                    here();
                    between(range.start, range.end, range.is_closed())
                }

                #[track_caller]
                pub fn aad_from(range: Range<N>) -> Made<Self> {
                    Self::aad_try_from(range)
                }
            }

            forwarded!(impl[X: SampleUniform,] Uniform<X> => Parametric<Uniform<X>, _> {
                fn aad_new[N: Evenly<Plain = X>](low: N => X, high: N => X) -> Made<Parametric<Uniform<X>, N>> => PlainMade<Uniform<X>>;
                fn aad_new_inclusive[N: Evenly<Plain = X>](low: N => X, high: N => X) -> Made<Parametric<Uniform<X>, N>> => PlainMade<Uniform<X>>;
                fn aad_try_from[N: Evenly<Plain = X>](range: Range<N> => std::ops::Range<X>) -> Made<Parametric<Uniform<X>, N>> => PlainMade<Uniform<X>>;
                fn aad_from[N: Evenly<Plain = X>](range: Range<N> => std::ops::Range<X>) -> Made<Parametric<Uniform<X>, N>> => PlainMade<Uniform<X>>;
            });
        };
    };
    // A distribution with no parameters. The plain one gives twins too, which the bounds of the others ask of it.
    (@standard $law:path, $draw:expr) => {
        laws!(@draw [] $law => Real, |_| $draw);
        parametric!([] $law => Real, |_| [0.0; 2], |_, _| $law);

        impl Distribution<Real> for $law {
            fn sample<R: rand::Rng + ?Sized>(&self, rng: &mut R) -> Real {
                self.lift().aad_sample(rng)
            }
        }
    };
    // A distribution that is generic over its float, with the test of its parameters and its sample.
    (@real $law:ident($first:ident $(, $second:ident)?) -> $error:ident where [$($bounds:tt)*], $is_valid:expr, $draw:expr) => {
        laws!(@draw [T: Float] $law<f64> => T, |[$first, $($second,)? ..]| float($draw));

        impl<T: Float> Parametric<$law<f64>, T> {
            /// The twin of `new`.
            #[track_caller]
            pub fn aad_new($first: T $(, $second: T)?) -> TracedResult<Self, $error> {
                here();
                let $first = real($first);
                $(let $second = real($second);)?
                let [first, second, ..] = [$first, $($second,)? Real::new(0.0)];
                Self::checked([first, second], $is_valid, |first, second| {
                    let [$first, $($second,)? ..] = [first, second];
                    $law::new($first $(, $second)?)
                })
            }
        }

        impl<T: Float> crate::trace::glue::Family for $law<T>
        where
            $($bounds)*
        {
            type Twin = Parametric<$law<f64>, T>;
        }

        forwarded!(impl[T: Float,] $law<T> => Parametric<$law<f64>, T> where [$($bounds)*] {
            fn aad_new($first: T => T $(, $second: T => T)?) -> TracedResult<Parametric<$law<f64>, T>, $error> => Result<$law<T>, $error>;
        });
    };
    (@draw [$($generics:tt)*] $law:ty => $sample:ty, |$parameters:pat_param| $draw:expr) => {
        impl<$($generics)*> Law<$sample> for $law {
            type Version = Version;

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

        fn between<P, N: Evenly>(low: N, high: N, is_closed: bool) -> Made<Parametric<P, N>> {
            let law = samplers::has_items(low, high, is_closed).aad_then_some(Parametric::of(N::span(low, high, is_closed)));
            law.aad_ok_or(::$distr::uniform::Error::EmptyRange)
        }
    };
    (@uniform panicking, $distr:ident) => {
        type Made<T> = T;
        type PlainMade<T> = T;

        fn between<P, N: Evenly>(low: N, high: N, is_closed: bool) -> Parametric<P, N> {
            traps::trap(!samplers::has_items(low, high, is_closed), "`Uniform` is given an empty range", &[]);
            Parametric::of(N::span(low, high, is_closed))
        }
    };
}

pub(super) use laws;
