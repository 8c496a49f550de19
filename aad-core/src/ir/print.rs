//! A graph as text: a line for each node, with leaves written where they are used.

use std::fmt;

use super::{Graph, Op, Signature, ValueId};

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Signature { inputs, draws, seeds, outputs, sums, .. } = self.signature();
        let inputs = inputs.len();
        writeln!(
            f,
            "graph: {inputs} inputs, {draws} draws, {seeds} seeds -> {outputs} outputs, {sums} sums"
        )?;
        for (number, segment) in self.segments().enumerate() {
            writeln!(f, "segment {number}:")?;
            for id in segment.filter(|&id| !self.op(id).is_leaf()) {
                let args: Vec<String> = self.args(id).iter().map(|&arg| self.operand(arg)).collect();
                let result = if self.op(id).is_effect() { String::new() } else { self.operand(id) + " = " };
                writeln!(f, "  {result}{} {}", self.operation(id), args.join(", "))?;
            }
        }
        Ok(())
    }
}

impl Graph {
    fn operand(&self, id: ValueId) -> String {
        if self.op(id).is_leaf() { self.operation(id) } else { format!("v{}", id.index()) }
    }

    /// What a node does, as printed IR names it.
    pub fn operation(&self, id: ValueId) -> String {
        match self.op(id) {
            Op::Const(bits) => self.ty(id).show(bits),
            Op::Input(index) => format!("input[{index}]"),
            Op::Draw(slot) => format!("draw[{slot}]"),
            Op::Seed(index) => format!("seed[{index}]"),
            Op::Prim(prim) => prim.name().to_owned(),
            Op::Table => "table".to_owned(),
            Op::Gather => "gather".to_owned(),
            Op::Lookup(span) => format!("lookup input[{:?}]", span.places()),
            Op::Call(function) => format!("call {}", self.signature().functions[function as usize].name()),
            Op::Custom(rule) => format!("custom {}", self.signature().rules[rule as usize].name()),
            Op::Extra(index) => format!("result {index} of"),
            Op::NoSmooth => "no_smooth".to_owned(),
            Op::StopGradient => "stop_gradient".to_owned(),
            Op::Output(index) => format!("output[{index}] ="),
            Op::Accumulate(index) => format!("sum[{index}] +="),
            Op::Scatter(span) => format!("scatter sum[{:?}]", span.places()),
            Op::Trap(message) => format!("trap {:?} if", self.signature().messages[message as usize]),
            Op::SkipDraw(slot) => format!("skip draw[{slot}] if"),
            Op::Enter(scope) => format!("enter scope {}", scope.number),
            Op::Leave(scope) => format!("leave scope {}", scope.number),
        }
    }
}
