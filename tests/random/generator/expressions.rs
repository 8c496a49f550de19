//! Random reals, conditions and indices. Each can stand as an operand or a receiver.

use crate::{Scope, Writer};

const REALS: &[&str] = &[
    "($R + $R)",
    "($R - $R * $L)",
    "($R * squash($R))",
    "($R / (1.5 + $R.abs()))",
    "(-$R)",
    "$R.max($R)",
    "$R.min($L)",
    "(if $C { $R } else { $R })",
    "(if $C { $R } else if $C { $R * $L } else { $R })",
    "root_or($R, $R)",
    "kick($R, rng)",
    "m.table[$I]",
    "(match $I { 0 => $R, 1 | 2 if $C => $R, _ => $R })",
    "(match last { Some(t) if t > $L => t + $R, Some(t) => t, None => $R })",
    "last.map_or($R, |t| t * $L)",
    "(match regime { Regime::Calm => $R, Regime::Drift(t) => t, Regime::Jump { size, .. } => size + $R })",
    "state.total()",
    "states[$I].level",
    "grid[$I % 2][$I / 2]",
    "$C.then(|| $R).or(last).unwrap_or_else(|| $R)",
    "both_positive($R, $R).unwrap_or($L)",
    "(if $C { &state } else { &states[1] }).total()",
    "(match (last, $C) { (Some(t), true) => t, (None, _) => $R, _ => $R })",
];

const REALS_OF_ARRAY: &[&str] = &[
    "v[$I]",
    "v[$I]",
    "v.iter().filter(|t| **t > $L).sum::<f64>()",
    "v.windows(2).map(|w| if w[0] > w[1] { w[0] } else { w[1] * $L }).sum::<f64>()",
    "v.iter().zip(&m.table).fold($R, |sum, (t, u)| if t > u { sum + t * u } else { sum })",
    "v.iter().take_while(|t| **t > $L).map(|t| t * $R).sum::<f64>()",
    "v.iter().skip_while(|t| **t < $L).fold($R, |sum, t| 0.5 * sum + t)",
    "v.iter().scan(0.0, |sum, t| { *sum += t; (*sum < 1.0).then_some(*sum) }).last().unwrap_or($R)",
    "v.iter().filter(|t| **t > $L).enumerate().map(|(k, t)| k as f64 * t).sum::<f64>()",
    "v.iter().copied().filter(|t| *t < $L).max_by(f64::total_cmp).unwrap_or($R)",
    "v.iter().position(|t| *t > $L).map_or($R, |k| m.table[k])",
    "v.iter().copied().find(|t| *t > $L).unwrap_or($R)",
];

const COMPARISONS: &[&str] = &["($R > $R)", "($R < $L)", "($R >= $L)", "(rng.normal() > $L)"];

const CONDITIONS: &[&str] = &[
    "($C && $C)",
    "($C || $C)",
    "(!$C)",
    "($C ^ flag)",
    "flag",
    "m.flag",
    "(n % 2 == 0)",
    "($I < 2)",
    "last.is_some()",
    "matches!(regime, Regime::Drift(_))",
];

const CONDITIONS_OF_ARRAY: &[&str] = &["v.iter().any(|t| *t > 1.0)", "v.iter().all(|t| *t > $L)"];

const INDICES: &[&str] = &[
    "(($R * 2.0 + 1.5) as usize).min(3)",
    "(n % 4)",
    "m.slot",
    "(state.hits % 3)",
    "(if $C { 1_usize } else { $I })",
    "KNOTS.partition_point(|knot| *knot < x)",
];

impl Writer {
    pub fn real(&mut self, scope: &Scope, depth: usize) -> String {
        let template = match self.below(12) {
            0 => return "rng.normal()".to_owned(),
            // The innermost variables are the ones most worth reading.
            1 | 2 => return scope.reals[scope.reals.len() - 1].clone(),
            kind if depth == 0 || kind < 5 => return self.pick(&scope.reals),
            5 | 6 if scope.has_array => self.pick(REALS_OF_ARRAY),
            _ => self.pick(REALS),
        };
        self.fill(&template, scope, depth - 1)
    }

    pub fn condition(&mut self, scope: &Scope, depth: usize) -> String {
        let template = match self.below(10) {
            kind if depth == 0 || kind < 5 => self.pick(COMPARISONS),
            5 if scope.has_array => self.pick(CONDITIONS_OF_ARRAY),
            _ => self.pick(CONDITIONS),
        };
        self.fill(&template, scope, depth.saturating_sub(1))
    }

    pub fn index(&mut self, scope: &Scope, depth: usize) -> String {
        if !scope.indices.is_empty() && self.below(3) == 0 {
            return self.pick(&scope.indices);
        }
        let template = self.pick(if depth == 0 { &INDICES[..3] } else { INDICES });
        self.fill(&template, scope, depth.saturating_sub(1))
    }
}
