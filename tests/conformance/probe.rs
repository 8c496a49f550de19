//! Evaluates a small function at one point, both draw-free and on a simulated path.

use aad::Payoff;
use aad::prelude::*;

use crate::builders;

#[derive(Inputs, Clone)]
pub struct Point {
    pub x: Vec<f64>,
}

/// What each path multiplies the inputs by. Only the first counts; the rest take other branches beside it.
const FACTORS: [f64; 8] = [1.0, -1.0, 0.0, 0.5, 3.0, -40.0, 1e-3, 1e3];

/// A function as a formula, and as a payoff that hoisting cannot take from the back end.
pub struct Probe {
    pub formula: Payoff<Point>,
    pub on_path: Payoff<Point>,
}

/// A [`Probe`] of `|x, y| body`.
macro_rules! probe {
    (|$($arg:ident),+| $body:expr) => {{
        #[differentiable]
        fn function(x: &[f64]) -> f64 {
            let mut inputs = x.iter();
            $(let $arg = *inputs.next().unwrap();)+
            $body
        }

        #[payoff]
        fn formula(m: &$crate::probe::Point) -> f64 {
            function(&m.x)
        }

        #[payoff]
        fn on_path(m: &$crate::probe::Point, rng: &mut Rng) -> f64 {
            let (factor, counts) = (rng.normal(), rng.normal());
            let x: Vec<f64> = m.x.iter().map(|x| x * factor).collect();
            let value = function(&x);
            if counts > 0.0 { value } else { 0.0 }
        }

        $crate::probe::Probe { formula: formula::PAYOFF, on_path: on_path::PAYOFF }
    }};
}
pub(crate) use probe;

impl Probe {
    /// Each payoff, with its run and how many paths that has.
    fn runs(&self) -> [(Payoff<Point>, Run, usize); 2] {
        let draws: Vec<f64> = FACTORS.iter().flat_map(|&factor| [factor, f64::from(factor == 1.0)]).collect();
        let on_paths = Run::draws(&Draws::new(&draws, 2).unwrap());
        [(self.formula, Run::paths(1), 1), (self.on_path, on_paths, FACTORS.len())]
    }

    /// Calls `check` with a description, a point's number, and the value and the gradient there. Each pricer
    /// is built at the first point.
    pub fn each(&self, points: &[&[f64]], check: impl Fn(&str, usize, &[f64])) {
        let point = |x: &[f64]| Point { x: x.to_vec() };
        for (payoff, run, paths) in self.runs() {
            for (target, builder) in builders(payoff) {
                let pricer = builder.build(&point(points[0])).unwrap();
                for (number, x) in points.iter().enumerate() {
                    let place = format!("at {x:?} on {paths} paths of {target}");
                    let risk = pricer.run(&point(x), run.clone()).unwrap_or_else(|e| panic!("{place}: {e}"));
                    let means = [vec![risk.value.mean], risk.gradient()].concat();
                    check(&place, number, &means.iter().map(|mean| mean * paths as f64).collect::<Vec<_>>());
                }
            }
        }
    }

    /// Checks the value and then the gradient at each point, to a few roundings. A 0 must be exact.
    #[track_caller]
    pub fn gives(&self, cases: &[(&[f64], &[f64])]) {
        self.each(&cases.iter().map(|case| case.0).collect::<Vec<_>>(), |place, number, got| {
            let want = cases[number].1;
            let close = got.iter().zip(want).all(|(got, want)| (got - want).abs() <= 1e-15 * want.abs());
            assert!(close && got.len() == want.len(), "{place}: {got:?} for {want:?}");
        });
    }

    /// Checks the second derivative of a function of one input.
    #[track_caller]
    pub fn curves(&self, x: f64, want: f64) {
        let point = Point { x: vec![x] };
        for (payoff, run, paths) in self.runs() {
            for (target, builder) in builders(payoff) {
                let risk =
                    builder.second_order(&["x[0]"]).build(&point).unwrap().run(&point, run.clone()).unwrap();
                let got = risk.second("x[0]", "x[0]").unwrap().mean * paths as f64;
                assert!(
                    (got - want).abs() <= 1e-15 * want.abs(),
                    "on {paths} paths of {target}: {got} for {want}"
                );
            }
        }
    }
}
