//! Results as CSV and JSON.

use std::collections::BTreeMap;
use std::time::Instant;

use aad::prelude::*;

use crate::payoffs::*;

#[derive(Inputs)]
struct Awkward {
    mar25: f64,
    rates: BTreeMap<String, f64>,
}

#[payoff]
fn awkward(m: &Awkward) -> f64 {
    m.mar25 * m.rates["=1,\"é\""]
}

#[test]
fn csv_quotes_names_and_keeps_them_text() {
    let market = Awkward { mar25: 0.1, rates: [("=1,\"é\"".to_owned(), 3e-20)].into() };
    let csv = Pricer::new(awkward::PAYOFF, &market).unwrap().run(&market, Run::paths(1)).unwrap().to_csv();
    let want = [
        "\u{feff}kind,name,mean,std_error,paths",
        &format!("value,value,{:?},0.0,1", 0.1 * 3e-20),
        "greek,d/d mar25,3e-20,0.0,1",
        r#"greek,"d/d rates[""=1,\""é\""""]",0.1,0.0,1"#,
        "",
    ];
    assert_eq!(csv, want.join("\r\n"));
}

fn stopped_early() -> Risk<Market> {
    let pricer =
        Pricer::builder(asian::PAYOFF).smooth_jumps().second_order(&["spot"]).build(&MARKET).unwrap();
    pricer.run(&MARKET, Run::paths(1_000).deadline(Instant::now())).unwrap()
}

#[test]
fn csv_has_every_number_to_the_bit_and_every_warning() {
    let risk = stopped_early();
    let csv = risk.to_csv();
    let row = |start: &str| {
        let numbers =
            csv.lines().find_map(|line| line.strip_prefix(start)).unwrap_or_else(|| panic!("{csv}"));
        numbers.split(',').map(|number| number.parse().unwrap()).collect::<Vec<f64>>()
    };
    let gamma = risk.second("spot", "spot").unwrap();
    assert_eq!(row("greek,d/d vol,"), [risk.greeks.vol.mean, risk.greeks.vol.std_error, 256.0]);
    assert_eq!(row("second,d2/d spot d spot,"), [gamma.mean, gamma.std_error, 256.0]);
    assert_eq!(csv.lines().filter(|line| line.starts_with("warning,")).count(), risk.warnings().len());
    assert!(csv.starts_with("kind,") && csv.contains("its deadline passed"), "{csv}");

    let one_path = ASIAN.run(&MARKET, Run::paths(1).value_only()).unwrap();
    assert_eq!(
        one_path.to_csv().lines().nth(1).unwrap(),
        format!("value,value,{:?},,1", one_path.value.mean)
    );
    assert!(!one_path.to_csv().contains("greek,"));
}

#[cfg(feature = "serde")]
#[test]
fn json_has_every_number_to_the_bit_and_every_warning() {
    use serde_json::{Value, json};

    let risk = stopped_early();
    let json: Value = serde_json::from_str(&serde_json::to_string(&risk).unwrap()).unwrap();
    let (vega, gamma) = (risk.greeks.vol, risk.second("spot", "spot").unwrap());
    assert_eq!(json["value"], json!({"mean": risk.value.mean, "std_error": risk.value.std_error}));
    assert_eq!(json["greeks"][2], json!({"name": "vol", "mean": vega.mean, "std_error": vega.std_error}));
    assert_eq!(
        json["second"][0],
        json!({"names": ["spot", "spot"], "mean": gamma.mean, "std_error": gamma.std_error})
    );
    assert_eq!((&json["paths"], &json["stopped"]), (&json!(256), &json!("deadline")));
    assert_eq!(json["warnings"], json!(risk.warnings()));
    assert_eq!(json!(ASIAN.run(&MARKET, Run::paths(1)).unwrap())["value"]["std_error"], Value::Null);
}

#[cfg(feature = "serde")]
#[test]
fn an_estimate_survives_json_even_where_it_is_nan() {
    let risk = ASIAN.run(&MARKET, Run::paths(1).value_only()).unwrap();
    let many = ASIAN.run(&MARKET, Run::paths(500)).unwrap().value;
    assert_eq!(serde_json::to_string(&risk.greeks.vol).unwrap(), r#"{"mean":null,"std_error":null}"#);
    for estimate in [many, risk.value, risk.greeks.vol] {
        let read: Estimate = serde_json::from_str(&serde_json::to_string(&estimate).unwrap()).unwrap();
        assert_eq!(format!("{read:?}"), format!("{estimate:?}"));
    }
    assert!(serde_json::from_str::<Estimate>(r#"{"mean":1.0}"#).is_err());
}
