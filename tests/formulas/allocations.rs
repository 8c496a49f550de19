//! `gradient` allocates nothing.

use aad::prelude::*;

use crate::heap::without_heap;

#[test]
fn even_the_first_gradient_allocates_nothing() {
    #[payoff]
    fn discounted(knots: &[f64], rates: &[f64], time: f64) -> f64 {
        (-aad::math::interpolate(knots, rates, time) * time).exp()
    }
    let market = (vec![1.0, 2.0, 5.0], vec![0.01, 0.02, 0.04], 3.0);
    for pricer in crate::pricers(discounted::PAYOFF, &market) {
        let mut slopes = [0.0; 7];
        let value = without_heap(|| pricer.gradient(&market, &mut slopes).unwrap());
        assert_eq!(value, discounted(&market.0, &market.1, market.2));
    }
}
