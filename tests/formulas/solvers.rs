//! Roots and linear systems, against closed forms.

use aad::math::{cholesky, interpolate, root, solve_dense, solve_tridiagonal};
use aad::prelude::*;

use crate::{BUMP, assert_close, bumped, pricers};

#[payoff]
fn cube_root(volume: f64, high: f64) -> f64 {
    root(|x| x * x * x - volume, 0.0, high)
}

#[test]
fn a_root_has_the_first_and_second_derivatives_of_the_implicit_function() {
    // The search starts on the root, ends on it, or has to find it.
    for market in [(8.0, 4.0), (8.0, 2.0), (8.0, 7.3)] {
        let pricer = Pricer::builder(cube_root::PAYOFF).second_order(&["volume"]).build(&market).unwrap();
        let risk = pricer.run(&market, Run::paths(1)).unwrap();
        assert_eq!(risk.value.mean, cube_root(market.0, market.1));
        let found = [
            risk.value.mean,
            risk.greeks.0.mean,
            risk.greeks.1.mean,
            risk.second("volume", "volume").unwrap().mean,
        ];
        assert_close(&found, &[2.0, 1.0 / 12.0, 0.0, -1.0 / 144.0], 1e-15);
        assert_eq!(risk.warnings(), Vec::<String>::new());
    }
}

#[test]
fn roots_may_be_nested_and_found_on_each_path() {
    #[payoff]
    fn searched(size: f64, rng: &mut Rng) -> f64 {
        let target = size * rng.normal();
        if target > -1.0 { root(|x| root(|y| y.exp() - x, -50.0, 50.0) - target, 0.3, 1e3) } else { 0.0 }
    }
    #[payoff]
    fn direct(size: f64, rng: &mut Rng) -> f64 {
        let target = size * rng.normal();
        if target > -1.0 { target.exp() } else { 0.0 }
    }
    let result = |pricer: &Pricer<(f64,)>| {
        pricer.run(&(0.8,), Run::paths(40)).map(|risk| [risk.value.mean, risk.greeks.0.mean])
    };
    let wanted = result(&Pricer::new(direct::PAYOFF, &(0.8,)).unwrap()).unwrap();
    pricers(searched::PAYOFF, &(0.8,))
        .for_each(|pricer| assert_close(&result(&pricer).unwrap(), &wanted, 1e-13));
}

#[test]
fn a_root_may_invert_a_table() {
    #[payoff]
    fn inverse(values: &[f64], target: f64) -> f64 {
        root(|x| interpolate(&[0.0, 1.0, 2.0, 4.0], values, x) - target, 0.0, 4.0)
    }
    let market = (vec![1.0, 2.0, 5.0, 6.0], 3.0);
    let risk = Pricer::new(inverse::PAYOFF, &market).unwrap().run(&market, Run::paths(1)).unwrap();
    assert_close(&risk.gradient(), &[0.0, -2.0 / 9.0, -1.0 / 9.0, 0.0, 1.0 / 3.0], 1e-14);
}

#[test]
fn a_search_that_has_no_root_is_an_error_at_the_callers_line() {
    #[payoff]
    fn awkward(step: f64, shift: f64) -> f64 {
        root(|x| if x > 0.5 { x + step } else { (x + shift).sqrt() - 1.0 }, 0.0, 1.0)
    }
    let pricer = Pricer::new(cube_root::PAYOFF, &(1.0, 2.0)).unwrap();
    let other = Pricer::new(awkward::PAYOFF, &(0.0, 0.9)).unwrap();
    for (pricer, market, text) in [
        (&pricer, (9.0, 2.0), "no change of sign: the function is -9.0 at 0.0 and -1.0 at 2.0"),
        (&pricer, (9.0, f64::INFINITY), "needs a finite bracket"),
        (&other, (0.0, -0.1), "is NaN at 0.0"),
        (&other, (0.0, 0.1), "jumps across 0 at 0.5"),
    ] {
        let error = pricer.run(&market, Run::paths(1)).unwrap_err();
        assert!(error.message().contains(text) && error.location().unwrap().file() == file!(), "{error}");
    }
}

#[test]
fn a_wide_bracket_hides_no_jump_and_a_flat_root_has_no_finite_slope() {
    let stepped = |x: f64| x.sinh() + 0.1 * x.signum();
    assert!(std::panic::catch_unwind(|| root(stepped, -15.0, 14.0)).is_err());
    let jumping =
        [|x| if x < 1.0 { -1.0 } else { f64::exp(x) }, |x| if x < 1.0 { f64::ln(x) - 1.0 } else { x }];
    assert!(
        jumping.into_iter().all(|f: fn(f64) -> f64| std::panic::catch_unwind(|| root(f, 0.0, 20.0)).is_err())
    );
    #[payoff]
    fn flat(volume: f64) -> f64 {
        root(|x| x * x * x - volume, -1.0, 2.3)
    }
    let error = Pricer::new(flat::PAYOFF, &(1.0,)).unwrap().run(&(0.0,), Run::paths(1)).unwrap_err();
    assert_eq!(error.kind(), aad::ErrorKind::NotFinite);
}

#[test]
fn rows_of_very_different_sizes_keep_their_accuracy() {
    assert_close(&solve_dense(&[vec![3.0, 1e17], vec![1.0, 1.3]], &[1e17, 2.0]), &[0.7, 1.0], 1e-15);
}

#[test]
fn the_search_closes_on_flat_and_steep_functions() {
    type Case = (fn(f64) -> f64, f64);
    let cases: [Case; 4] = [
        (|x| (x - 0.3).powi(9), 0.3),
        (|x| (x - 0.3).cbrt(), 0.3),
        (|x| (50.0 * x).exp() - 1.0, 0.0),
        (|x| x - 1e-9, 1e-9),
    ];
    assert_eq!(root(|x| x - 1.0, 0.0, 1e300), 1.0);
    for (f, wanted) in cases {
        assert!((root(f, -1.0, 3.0) - wanted).abs() <= 1e-15 * wanted + 1e-17);
    }
}

#[payoff]
fn dense(matrix: &[Vec<f64>], right: &[f64]) -> Vec<f64> {
    solve_dense(matrix, right)
}

#[payoff]
fn banded(below: &[f64], diagonal: &[f64], above: &[f64], right: &[f64]) -> Vec<f64> {
    solve_tridiagonal(below, diagonal, above, right)
}

#[payoff]
fn factor(matrix: &[Vec<f64>]) -> Vec<f64> {
    cholesky(matrix).concat()
}

#[test]
fn systems_are_solved_with_their_slopes() {
    let market =
        (vec![vec![0.0, 2.0, 1.0], vec![1.0, -1.0, 0.0], vec![4.0, 0.0, -2.0]], vec![7.0, -1.0, -2.0]);
    let jacobian = Pricer::new(dense::PAYOFF, &market).unwrap().jacobian(&market, Run::paths(1)).unwrap();
    assert_close(jacobian.values(), &[1.0, 2.0, 3.0], 1e-15);
    assert_close(jacobian.row(1), &bumped(&market, BUMP, |m| dense(&m.0, &m.1)[1]), 1e-7);
    assert!(jacobian.warnings(1).is_empty());

    let market = (vec![1.0, -1.0], vec![4.0, 5.0, 3.0], vec![2.0, 1.0], vec![8.0, 14.0, 7.0]);
    let jacobian = Pricer::new(banded::PAYOFF, &market).unwrap().jacobian(&market, Run::paths(1)).unwrap();
    assert_close(jacobian.values(), &[1.0, 2.0, 3.0], 1e-15);
    assert_close(jacobian.row(0), &bumped(&market, BUMP, |m| banded(&m.0, &m.1, &m.2, &m.3)[0]), 1e-7);

    let market = (vec![vec![4.0, 2.0], vec![2.0, 10.0]],);
    let jacobian = Pricer::new(factor::PAYOFF, &market).unwrap().jacobian(&market, Run::paths(1)).unwrap();
    assert_eq!(jacobian.values(), [2.0, 0.0, 1.0, 3.0]);
    assert_close(jacobian.row(3), &bumped(&market, BUMP, |m| factor(&m.0)[3]), 1e-7);
}

#[test]
fn a_system_may_pivot_differently_on_each_path() {
    #[payoff]
    fn shocked(size: f64, rng: &mut Rng) -> f64 {
        let (sin, cos) = (size * rng.normal()).sin_cos();
        solve_dense(&[vec![cos, -sin], vec![sin, cos]], &[1.0, 0.0])[0] - cos
    }
    let risk = Pricer::new(shocked::PAYOFF, &(2.0,)).unwrap().run(&(2.0,), Run::paths(500)).unwrap();
    assert!(risk.value.mean.abs() < 1e-15 && risk.greeks.0.mean.abs() < 1e-14, "{risk:?}");
}

#[test]
fn a_matrix_that_has_no_solution_is_an_error_that_says_so() {
    #[track_caller]
    fn assert_fails<M: Inputs>(payoff: aad::Payoff<M, Vec<f64>>, [sound, unsound]: [M; 2], text: &str) {
        let error = Pricer::new(payoff, &sound).unwrap().run(&unsound, Run::paths(1)).unwrap_err();
        assert!(error.message().contains(text) && error.location().unwrap().file() == file!(), "{error}");
    }
    let matrices = || [1.0, 0.3].map(|corner| vec![vec![0.1, 0.1 * 3.0], vec![0.1 * 3.0, 3.0 * corner]]);
    assert_fails(dense::PAYOFF, matrices().map(|matrix| (matrix, vec![1.0; 2])), "is singular");
    assert_fails(factor::PAYOFF, matrices().map(|matrix| (matrix,)), "is not positive definite");
    let bands = [3.0, 1.0].map(|corner| (vec![1.0], vec![1.0, corner], vec![1.0], vec![1.0; 2]));
    assert_fails(banded::PAYOFF, bands, "is singular");
    let bands = [3.0, 1e-20].map(|corner| (vec![1.0], vec![corner, 1.0], vec![1.0], vec![1.0; 2]));
    assert_fails(banded::PAYOFF, bands, "needs the pivoting");
}
