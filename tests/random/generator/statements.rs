//! Random statements: writes, branches, loops, exits and closures.

use crate::{Scope, Writer};

/// How deep the expressions in a statement are.
const EXPRESSION_DEPTH: usize = 2;

const WRITES: &[&str] = &[
    "$P = $R;",
    "$P += $R;",
    "$P -= 0.5 * $R;",
    "$P *= squash($R);",
    "(x, y) = ($R, x);",
    "std::mem::swap(&mut y, &mut z);",
    "nudge($R, &mut $P);",
    "n += 1;",
    "n = $I + 1;",
    "flag = $C;",
    "flag |= $C;",
    "last = Some($R);",
    "$P += last.take().unwrap_or(0.5);",
    "state.observe($R);",
    "state = State { level: $R, ..state };",
    "states[$I] = state;",
    "states[$I].level += $R;",
    "state = states[$I];",
    "states[2].observe(x);",
    "grid[n % 2][m.slot / 2] -= squash(y);",
    "grid.swap(0, n % 2);",
    "grid[1].iter_mut().for_each(|t| nudge(z, t));",
    "*last.get_or_insert(x) += 0.5;",
    "if let Some(t) = &mut last {\n*t *= $L;\n}",
    "last = both_positive($R, $R);",
    "z = std::mem::replace(&mut x, y);",
    "regime = Regime::Drift($R);",
    "regime = if $C { Regime::Jump { size: $R, count: n } } else { Regime::Calm };",
];

const WRITES_TO_ARRAY: &[&str] = &[
    "v[$I] = $R;",
    "v[$I] += $R;",
    "v[2] = $R;",
    "v.swap(n % 4, m.slot);",
    "v.reverse();",
    "v.rotate_left(1);",
    "v.iter_mut().filter(|t| **t > $L).for_each(|t| *t -= 0.5);",
    "flag = v.iter().any(|t| { n += 1; *t > $L });",
    "v.sort_by(|a, b| a.total_cmp(b));",
    "v = [$R, v[0], v[1], v[2]];",
];

impl Writer {
    pub fn statement(&mut self, scope: &Scope, depth: usize) -> String {
        self.budget = self.budget.saturating_sub(1);
        let kind = if depth == 0 || self.budget == 0 { self.below(4) } else { self.below(depth * 6 + 3) };
        let depth = depth.saturating_sub(1);
        match kind {
            0 if scope.has_array => self.one_of(WRITES_TO_ARRAY, scope),
            0..3 => self.one_of(WRITES, scope),
            3 | 4 => format!("if {} {{\n{}\n}}", self.code("$C", scope), self.exit(scope)),
            5 | 6 | 15 | 16 => self.branch(scope, depth),
            7 | 8 | 9 | 17 | 18 | 19 => self.repetition(scope, depth),
            10 | 11 | 20 => self.closure(scope, depth),
            _ => self.binding(scope, depth),
        }
    }

    fn code(&mut self, template: &str, scope: &Scope) -> String {
        self.fill(template, scope, EXPRESSION_DEPTH)
    }

    fn one_of(&mut self, templates: &[&str], scope: &Scope) -> String {
        let template = self.pick(templates);
        self.code(&template, scope)
    }

    fn block(&mut self, scope: &Scope, depth: usize) -> String {
        let statements: Vec<_> = (0..=self.below(3)).map(|_| self.statement(scope, depth)).collect();
        statements.join("\n")
    }

    /// A block that sometimes ends by leaving.
    fn arm(&mut self, scope: &Scope, depth: usize) -> String {
        let block = self.block(scope, depth);
        if self.below(4) == 0 { format!("{block}\n{}", self.exit(scope)) } else { block }
    }

    fn exit(&mut self, scope: &Scope) -> String {
        if scope.loops.is_empty() || self.below(6) == 0 {
            return self.code("return $R + x + 2.0 * y + 3.0 * z;", scope);
        }
        let (word, label) = (self.pick(&["break", "continue"]), self.pick(&scope.loops));
        format!("{word} {label};")
    }

    fn branch(&mut self, scope: &Scope, depth: usize) -> String {
        let name = self.name("t");
        let bound = scope.with_real(&name);
        let (opening, inner) = match self.below(6) {
            0 => return format!("if {} {{\n{}\n}}", self.code("$C", scope), self.arm(scope, depth)),
            1 => return self.selection(scope, depth),
            2 => (format!("if let Some({name}) = last"), &bound),
            3 => (format!("if let Regime::Drift({name}) = regime"), &bound),
            _ => (self.code("if $C", scope), scope),
        };
        format!("{opening} {{\n{}\n}} else {{\n{}\n}}", self.arm(inner, depth), self.block(scope, depth))
    }

    fn selection(&mut self, scope: &Scope, depth: usize) -> String {
        let (subject, first, second) = match self.below(2) {
            0 => ("$I", "0", "1..=2 if $C"),
            _ => ("($C, $C)", "(true, true)", "(false, _)"),
        };
        let [subject, first, second] = [subject, first, second].map(|part| self.code(part, scope));
        let (a, b, c) = (self.arm(scope, depth), self.arm(scope, depth), self.block(scope, 0));
        format!("match {subject} {{\n{first} => {{\n{a}\n}}\n{second} => {{\n{b}\n}}\n_ => {{\n{c}\n}}\n}}")
    }

    fn repetition(&mut self, scope: &Scope, depth: usize) -> String {
        let (label, i, t) = (self.name("'l"), self.name("i"), self.name("t"));
        let inner = scope.in_loop(&label);
        let counted = inner.with_index(&i);
        let fuel = format!("let mut {i} = 0_usize;\n#[aad(max_iter = 3)]\n{label}:");
        let (opening, inner) = match self.below(8) {
            5 if scope.has_array => {
                (format!("{label}: for {t} in v.into_iter().filter(|t| *t > $L) {{"), inner.with_real(&t))
            }
            0 if scope.has_array => {
                let borrowed = Scope { has_array: false, ..inner.with_place(&format!("(*{t})")) };
                (format!("{label}: for {t} in v.iter_mut() {{"), borrowed)
            }
            1 => {
                let opening = format!("{label}: for ({i}, &{t}) in m.table.iter().enumerate() {{");
                (opening, counted.with_real(&t))
            }
            2 => (format!("{fuel} while {i} < 3 && $C {{\n{i} += 1;"), counted),
            3 => (format!("{fuel} loop {{\n{i} += 1;\nif {i} == 3 || $C {{\nbreak;\n}}"), counted),
            4 => (format!("#[aad(max_iter = 3)]\n{label}: for {i} in 0..$I {{"), counted),
            _ => (format!("{label}: for {i} in 0..m.steps {{"), counted),
        };
        format!("{}\n{}\n}}", self.code(&opening, scope), self.block(&inner, depth))
    }

    /// A closure borrows whatever it touches, so its arguments are computed before it is made.
    fn closure(&mut self, scope: &Scope, depth: usize) -> String {
        let (f, t) = (self.name("f"), self.name("t"));
        let inner = scope.in_closure(&t);
        let closure =
            format!("|{t}: f64| -> f64 {{\n{}\n{}\n}}", self.block(&inner, depth), self.code("$R", &inner));
        let arguments = self.code("let (p, q, again) = ($R, $R, $C);", scope);
        let calls = match self.below(3) {
            0 => format!("let result = [p, q].into_iter().map({closure}).sum::<f64>();"),
            1 => format!("let result = twice(p, again, {closure});"),
            _ => {
                format!("let mut {f} = {closure};\nlet result = {f}(p) + if again {{ {f}(q) }} else {{ q }};")
            }
        };
        format!("{arguments}\n{calls}\n{} += squash(result);", self.pick(&scope.places))
    }

    /// A new variable, whose writes need only the conditions that come after it.
    fn binding(&mut self, scope: &Scope, depth: usize) -> String {
        let (t, label) = (self.name("t"), self.name("'b"));
        let declaration = match self.below(5) {
            0 => format!("let mut {t};\nif $C {{\n{t} = $R;\n}} else {{\n{t} = $R;\n}}"),
            1 => format!("let mut {t} = {label}: {{\nif $C {{\nbreak {label} $R;\n}}\n$P += $R;\n$R\n}};"),
            2 => format!("let mut {t} = if $C {{\n$R\n}} else {{\n{}\n}};", self.exit(scope)),
            3 => format!("let Some(mut {t}) = last else {{\n{}\n}};", self.exit(scope)),
            _ => format!("let mut {t} = $R;"),
        };
        let (declaration, block) = (self.code(&declaration, scope), self.block(&scope.with_place(&t), depth));
        format!("{declaration}\n{block}\n{} += squash({t});", self.pick(&scope.places))
    }
}
