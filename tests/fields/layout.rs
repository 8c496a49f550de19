//! Names, flat vectors and the struct of Greeks, which need no payoff.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::marker::PhantomData;
use std::sync::Arc;

use aad::ErrorKind;
use aad::prelude::*;

#[derive(Clone, Debug, PartialEq)]
struct Date(i32);

#[derive(Inputs, Clone, Debug, PartialEq)]
struct Curve {
    #[aad(fixed)]
    pillars: Vec<(Date, f64)>,
    rates: Vec<f64>,
}

#[derive(Inputs, Clone, Debug, PartialEq)]
enum Model {
    Flat(f64),
    Heston { kappa: f64, r#type: u8 },
    Frozen,
}

#[derive(Inputs, Clone, Debug, PartialEq)]
struct Spread(f64, #[aad(data)] f64, f64);

#[derive(Inputs, Clone)]
struct Everything {
    spot: f64,
    steps: usize,
    name: String,
    vols: [f64; 2],
    grid: Vec<Vec<f64>>,
    cap: Option<f64>,
    floor: Option<f64>,
    pair: (f64, bool, f64),
    boxed: Box<f64>,
    shared: Arc<Curve>,
    slice: Arc<[f64]>,
    queue: VecDeque<f64>,
    curves: HashMap<String, Curve>,
    by_year: BTreeMap<u32, f64>,
    models: Vec<Model>,
    spread: Spread,
    #[aad(data)]
    strike: f64,
    #[aad(fixed)]
    expiry: Option<Date>,
    #[aad(skip)]
    _log: Option<Arc<dyn Fn() -> f64>>,
    #[cfg(any())]
    absent: Missing,
}

fn curve(rate: f64) -> Curve {
    Curve { pillars: vec![(Date(1), 1.0)], rates: vec![rate] }
}

fn everything() -> Everything {
    Everything {
        spot: 0.0,
        steps: 3,
        name: "book".into(),
        vols: [1.0, 2.0],
        grid: vec![vec![], vec![3.0]],
        cap: Some(4.0),
        floor: None,
        pair: (5.0, true, 6.0),
        boxed: Box::new(7.0),
        shared: Arc::new(curve(8.0)),
        slice: Arc::new([9.0]),
        queue: [10.0].into(),
        curves: [("USD".into(), curve(12.0)), ("EUR".into(), curve(11.0))].into(),
        by_year: [(2030, 13.0)].into(),
        models: vec![Model::Flat(14.0), Model::Frozen, Model::Heston { kappa: 15.0, r#type: 1 }],
        spread: Spread(16.0, -1.0, 17.0),
        strike: -1.0,
        expiry: Some(Date(2)),
        _log: None,
    }
}

#[test]
fn inputs_are_named_as_rust_reaches_them_in_field_and_key_order() {
    let names = r#"spot vols[0] vols[1] grid[1][0] cap pair.0 pair.2 boxed shared.rates[0] slice[0] queue[0]
        curves["EUR"].rates[0] curves["USD"].rates[0] by_year[2030] models[0].0 models[2].kappa spread.0 spread.2"#;
    assert_eq!(everything().names(), names.split_whitespace().collect::<Vec<_>>());
    assert_eq!(everything().to_vec(), (0..18).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn setting_changes_the_inputs_alone_and_no_other_owner() {
    let original = everything();
    let mut market = original.clone();
    let values: Vec<f64> = (100..118).map(f64::from).collect();
    market.set_from(&values).unwrap();
    assert_eq!(market.to_vec(), values);
    assert_eq!((market.strike, market.spread.1, market.shared.pillars[0].1), (-1.0, -1.0, 1.0));
    assert_eq!(original.to_vec(), everything().to_vec());
}

#[test]
fn setting_the_wrong_number_of_inputs_changes_nothing() {
    let mut market = curve(1.0);
    assert_eq!(market.set_from(&[2.0, 3.0]).unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(market, curve(1.0));
}

#[derive(Inputs)]
enum Tree {
    Leaf(f64),
    Pair(Box<Self>, Box<Tree>),
}

#[derive(Inputs)]
enum Chain<T> {
    End(T),
    Link(Vec<Chain<T>>),
}

#[test]
fn a_type_may_hold_itself() {
    let leaf = |value| Box::new(Tree::Leaf(value));
    assert_eq!(
        Tree::Pair(leaf(1.0), Box::new(Tree::Pair(leaf(2.0), leaf(3.0)))).names(),
        ["0.0", "1.0.0", "1.1.0"]
    );
    assert_eq!(Chain::Link(vec![Chain::End(1.0), Chain::End(2.0)]).to_vec(), [1.0, 2.0]);
}

trait Calendar: Clone {}

impl Calendar for Date {}

#[derive(Inputs)]
struct Generic<'a, M, C: Calendar, Unit, const N: usize = 2>
where
    M: Inputs,
{
    models: [Arc<M>; N],
    #[aad(fixed)]
    calendar: C,
    #[aad(skip)]
    _note: (&'a str, PhantomData<Unit>),
}

#[test]
fn only_the_parameters_that_hold_inputs_need_be_inputs() {
    let models = [Arc::new(Model::Flat(1.0)), Arc::new(Model::Flat(2.0))];
    let market = Generic { models, calendar: Date(0), _note: ("", PhantomData::<Date>) };
    assert_eq!(market.names(), ["models[0].0", "models[1].0"]);
}

#[differentiable]
#[derive(Inputs, Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
struct AttributeFirst {
    x: f64,
    #[aad(data)]
    y: f64,
}

#[derive(Inputs, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[differentiable]
enum Side {
    Call = 1,
    Put = -1,
}

#[derive(Inputs)]
#[differentiable]
struct DeriveFirst {
    x: f64,
    #[aad(data)]
    sides: [Side; 2],
}

#[derive(Inputs)]
struct Nothing;

#[test]
fn a_type_may_carry_both_macros_in_either_order() {
    assert_eq!(AttributeFirst::default().names(), ["x"]);
    assert_eq!(DeriveFirst { x: 0.0, sides: [Side::Call, Side::Put] }.names(), ["x"]);
    assert!(Nothing.names().is_empty());
}
