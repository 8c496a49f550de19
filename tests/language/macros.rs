//! The user's own `macro_rules!` macros.

use aad::prelude::*;

use crate::harness::cases;

#[differentiable]
macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[differentiable]
macro_rules! greatest {
    ($only:expr) => { $only };
    ($first:expr, $($rest:expr),+) => {{
        let best = greatest!($($rest),+);
        if $first > best { $first } else { best }
    }};
}

#[differentiable]
macro_rules! knock_out {
    ($level:ident above $barrier:expr => $rebate:expr) => {
        if $level > $barrier {
            return $rebate;
        }
    };
}

#[differentiable]
macro_rules! step {
    ($level:ident, $shock:expr) => {
        let mut level = $shock;
        level *= 0.5;
        $level += level;
    };
}

#[differentiable]
macro_rules! twice {
    ($body:block) => {
        'outer: for round in 0.. {
            if round == 2 {
                break 'outer;
            }
            $body
        }
    };
}

#[differentiable]
struct Level(f64);

#[differentiable]
impl Level {
    fn variance(&self) -> f64 {
        square!(self.0 + 1.0)
    }
}

cases! {
    fn an_argument_is_evaluated_as_often_as_it_is_named(m, rng) {
        m.x * square!(rng.normal() + m.y) + Level(m.x).variance() + vec![square!(square!(m.y)); 2][1]
    }

    fn a_macro_may_call_itself(m, rng) {
        let best = rng.normal();
        greatest!(best, m.x, m.y * best, m.v[0])
    }

    fn an_attribute_covers_every_statement_of_a_call(m, _rng) {
        let mut total = m.x;
        #[cfg(false)]
        step!(total, m.y);
        #[cfg(true)]
        step!(total, m.v[0]);
        assert!(total == m.x + 0.5 * m.v[0]);
        total
    }

    fn a_macros_labels_are_its_own(m, rng) {
        let mut total = 0.0;
        'outer: for _ in 0..3 {
            twice!({
                total += m.x;
                if rng.normal() > 0.5 {
                    break 'outer;
                }
            });
        }
        total
    }

    fn a_macro_may_return_and_assign(m, rng) {
        let mut level = m.x;
        for _ in 0..m.n {
            if rng.normal() > -0.5 {
                step!(level, m.y * rng.normal());
                level *= 1.1;
            }
            knock_out!(level above 2.0 => m.v[0]);
        }
        level
    }
}
