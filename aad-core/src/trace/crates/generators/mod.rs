//! rand's generators and rand_distr's distributions, in each version that has its feature.
//!
//! A generic generator keeps its bounds in a twin, where it stands for [`TracedRng`]. That has no state, so a method
//! draws from the recorder, once a handshake has shown that the generator is the payoff's own.

pub(super) mod distributions;

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::iter::{RepeatWith, repeat_with};

use super::samplers::{self, Evenly, Standard};
use crate::trace::glue::Sampled;
use crate::trace::record::{Mask, here, plain_calls, refuse, traps};
use crate::trace::values::{Int, Lift, Range, Real, Rng, TracedRng, cast};

/// The traits that give generic generators and distributions the twins of their methods.
pub mod methods {
    #[cfg(feature = "rand_0_8")]
    pub use super::rand_0_8::{DistributionMethods as _, GeneratorMethods as _};
    #[cfg(feature = "rand_0_9")]
    pub use super::rand_0_9::{DistributionMethods as _, GeneratorMethods as _};
    #[cfg(feature = "rand")]
    pub use super::rand_0_10::{DistributionMethods as _, GeneratorMethods as _};
}

/// A generator of the wanted type, if that is one of rand's, with a seed from ours.
pub fn seeded(wanted: TypeId, rng: &mut Rng) -> Option<Box<dyn Any>> {
    let versions = [
        #[cfg(feature = "rand_0_8")]
        rand_0_8::seeded,
        #[cfg(feature = "rand_0_9")]
        rand_0_9::seeded,
        #[cfg(feature = "rand")]
        rand_0_10::seeded,
    ];
    versions.iter().find_map(|seeded| seeded(wanted, rng))
}

/// The answer to a handshake. A wrapper that changes its generator's bits, as an antithetic one does, changes this.
const ANSWER: u32 = 0x9e37_79b9;

thread_local! {
    /// Whether a handshake is waiting for [`TracedRng`] to answer.
    static IS_ASKING: Cell<bool> = const { Cell::new(false) };
}

/// Refuses a generator that is not the payoff's own. `ask` requests a word, through whatever pointers lead to it.
fn require_own(ask: impl FnOnce() -> u32) {
    IS_ASKING.set(true);
    let answer = ask();
    if IS_ASKING.replace(false) {
        refuse_other_generator();
    }
    if answer != ANSWER {
        refuse(
            "this draws through a wrapper that changes the generator's bits",
            "sample from the generator itself, and change the sample; for antithetic pairs, use `Run::antithetic`",
        );
    }
}

fn refuse_other_generator() -> ! {
    refuse(
        "this makes its own random numbers, so every path would get the same ones",
        "take the generator as a parameter, and make it in the caller:\n\
         - fn path(m: &Market) -> f64 {\n\
         -     let mut rng = rand::rng();\n\
         + fn path(m: &Market, mut rng: &mut impl rand::Rng) -> f64 {",
    )
}

impl TracedRng {
    /// Answers a handshake, and refuses any other request for random bits.
    fn word(&mut self) -> u64 {
        if !IS_ASKING.replace(false) {
            let callee = plain_calls::callee().map_or("this".to_owned(), |name| format!("`{name}`"));
            refuse(
                format!("{callee} draws in code that is not `#[differentiable]`"),
                "if it is your own, put `#[differentiable]` on it. A payoff can sample `StandardNormal`, `Normal`, \
                 `LogNormal`, `Exp`, `Uniform`, `Bernoulli` and `Poisson`; make any other from a uniform draw",
            );
        }
        u64::from(ANSWER) << u32::BITS
    }
}

/// A generator of the version of rand that `V` stands for.
pub trait Generator<V> {
    /// Refuses one that is not the payoff's own.
    fn require_own(&mut self);
}

fn draw_between<N: Evenly>(range: &Range<N>) -> N {
    traps::trap(
        !samplers::has_items(range.start, range.end, range.is_closed()),
        "cannot sample empty range",
        &[],
    );
    N::draw(N::span(range.start, range.end, range.is_closed()))
}

fn draw_with_chance(chance: Real) -> Mask {
    samplers::bernoulli(super::laws::checked_chance(chance))
}

/// Declares the twins of a generator's methods, under their new names and their old ones. Each runs `$check` first.
macro_rules! generator_methods {
    ($visibility:vis, |$this:ident| $check:expr) => {
        generator_methods!(@each $visibility, |$this| $check;
            aad_random aad_gen [T: Standard]() -> T = T::draw();
            aad_random_range aad_gen_range [N: Evenly, R: Into<Range<N>>](range: R) -> N = draw_between(&range.into());
            aad_random_bool aad_gen_bool [](chance: Real) -> Mask = draw_with_chance(chance);
            aad_random_ratio aad_gen_ratio [](part: Int<u32>, whole: Int<u32>) -> Mask
                = draw_with_chance(cast::<Real, _>(part) / cast::<Real, _>(whole));
        );
    };
    (@each $visibility:vis, |$this:ident| $check:expr; $($new:ident $old:ident $generics:tt $args:tt -> $result:ty = $body:expr;)+) => {$(
        generator_methods!(@one $visibility $new $generics $args -> $result, |$this| { $check; $body });
        generator_methods!(@one $visibility $old $generics $args -> $result, |$this| { $check; $body });
    )+};
    (@one $visibility:vis $name:ident [$($generics:tt)*] ($($arg:ident: $ty:ty),*) -> $result:ty, |$this:ident| $body:block) => {
        #[track_caller]
        $visibility fn $name<$($generics)*>(&mut self, $($arg: $ty),*) -> $result {
            here();
            let $this = self;
            $body
        }
    };
}

// Where several versions have their features, each one's trait would apply, so these settle the choice.
#[allow(missing_docs, reason = "each method is the twin of the one that rand has under its name")]
impl TracedRng {
    generator_methods!(pub, |_own| {});

    #[track_caller]
    pub fn aad_sample<T, D: Sampled<T>>(&mut self, distribution: D) -> T {
        here();
        distribution.draw()
    }

    pub fn aad_sample_iter<T, D: Sampled<T>>(
        &mut self,
        distribution: D,
    ) -> RepeatWith<impl FnMut() -> T + use<T, D>> {
        repeat_with(move || distribution.draw())
    }
}

/// What one version of rand needs. `$core` is its trait with `next_u32`, and `$module` has its `Distribution`.
macro_rules! version {
    ($rand:ident, $core:ident, $module:ident) => {
        use $rand::$module::Distribution;

        use super::*;
        use crate::trace::crates::laws::Parametric;

        /// Stands for this version.
        pub struct Version;

        impl<R: $rand::$core + ?Sized> Generator<Version> for R {
            fn require_own(&mut self) {
                require_own(|| self.next_u32());
            }
        }

        #[allow(missing_docs, reason = "each method is the twin of the one that rand has under its name")]
        pub trait GeneratorMethods: $rand::$core {
            generator_methods!(, |rng| Generator::<Version>::require_own(rng));

            #[track_caller]
            fn aad_sample<T, D: Distribution<T>>(&mut self, distribution: D) -> T {
                here();
                let _call = crate::trace::record::PlainCall::start();
                crate::trace::glue::calling_on(&distribution, "sample").sample(self)
            }

            fn aad_sample_iter<T, D: Distribution<T>>(mut self, distribution: D) -> RepeatWith<impl FnMut() -> T>
            where
                Self: Sized,
            {
                repeat_with(move || self.aad_sample(&distribution))
            }
        }

        impl<R: $rand::$core + ?Sized> GeneratorMethods for R {}

        /// For a generic distribution, and for one of the user's own.
        pub trait DistributionMethods: Distribution<Real> {
            /// The twin of `sample`.
            fn aad_sample<R: $rand::$core + ?Sized>(&self, rng: &mut R) -> Real {
                self.sample(rng)
            }
        }

        impl<D: Distribution<Real> + ?Sized> DistributionMethods for D {}

        impl<P: distributions::Law<S, Version = Version>, S> Distribution<S> for Parametric<P, S> {
            fn sample<R: $rand::Rng + ?Sized>(&self, rng: &mut R) -> S {
                Generator::<Version>::require_own(rng);
                self.draw()
            }
        }

        impl<D: Distribution<T>, T> distributions::Gives<Version, T> for D {
            fn give(&self) -> T {
                self.sample(&mut TracedRng::default())
            }
        }

        // A parameter that names one of these stands for the payoff's generator, which no code inside it can make.
        own_generators!($rand::rngs::StdRng, $rand::rngs::SmallRng, $rand::rngs::ThreadRng);

        /// As [`super::seeded`], among this version's generators.
        pub fn seeded(wanted: TypeId, rng: &mut Rng) -> Option<Box<dyn Any>> {
            use $rand::SeedableRng;
            use $rand::rngs::{SmallRng, StdRng, ThreadRng};
            type Maker = fn(u64) -> Box<dyn Any>;

            let makers: [(TypeId, Maker); 3] = [
                (TypeId::of::<StdRng>(), |seed| Box::new(StdRng::seed_from_u64(seed))),
                (TypeId::of::<SmallRng>(), |seed| Box::new(SmallRng::seed_from_u64(seed))),
                (TypeId::of::<ThreadRng>(), |_| Box::new(ThreadRng::default())),
            ];
            makers.iter().find(|(ty, _)| *ty == wanted).map(|(_, make)| make(rng.word()))
        }
    };
}

macro_rules! own_generators {
    ($($generator:ty),+) => {$(
        impl Lift for $generator {
            type Twin = TracedRng;

            fn lift(&self) -> TracedRng {
                refuse_other_generator()
            }
        }
    )+};
}

/// Implements a version's trait for random bits on both of our generators. `$wrap` makes a method's result.
macro_rules! random_bits {
    ($bits:path, [$u32:ident $u64:ident $bytes:ident] -> $result:ident, $wrap:expr, $more:tt) => {
        random_bits!(@one Rng, $bits, [$u32 $u64 $bytes] -> $result, $wrap, $more);
        random_bits!(@one TracedRng, $bits, [$u32 $u64 $bytes] -> $result, $wrap, $more);
    };
    (@one $generator:ty, $bits:path, [$u32:ident $u64:ident $bytes:ident] -> $result:ident, $wrap:expr, { $($more:item)* }) => {
        impl $bits for $generator {
            fn $u32(&mut self) -> $result<u32> {
                $wrap((self.word() >> u32::BITS) as u32)
            }

            fn $u64(&mut self) -> $result<u64> {
                $wrap(self.word())
            }

            fn $bytes(&mut self, bytes: &mut [u8]) -> $result<()> {
                bytes.chunks_mut(8).for_each(|chunk| chunk.copy_from_slice(&self.word().to_be_bytes()[..chunk.len()]));
                $wrap(())
            }

            $($more)*
        }
    };
}

#[cfg(any(feature = "rand_0_8", feature = "rand_0_9"))]
type Unwrapped<T> = T;

#[cfg(feature = "rand")]
pub(super) mod rand_0_10 {
    type Infallibly<T> = Result<T, std::convert::Infallible>;

    version!(rand, Rng, distr);
    random_bits!(rand::TryRng, [try_next_u32 try_next_u64 try_fill_bytes] -> Infallibly, Ok, {
        type Error = std::convert::Infallible;
    });
    distributions::laws!(rand_distr, StandardUniform, fallible);
}

#[cfg(feature = "rand_0_9")]
mod rand_0_9 {
    use ::rand_0_9 as rand;

    version!(rand, RngCore, distr);
    random_bits!(rand::RngCore, [next_u32 next_u64 fill_bytes] -> Unwrapped, std::convert::identity, {});
    distributions::laws!(rand_distr_0_5, StandardUniform, fallible);
}

#[cfg(feature = "rand_0_8")]
mod rand_0_8 {
    use ::rand_0_8 as rand;

    version!(rand, RngCore, distributions);
    random_bits!(rand::RngCore, [next_u32 next_u64 fill_bytes] -> Unwrapped, std::convert::identity, {
        fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), rand::Error> {
            self.fill_bytes(bytes);
            Ok(())
        }
    });
    distributions::laws!(rand_distr_0_4, Standard, panicking);
}
