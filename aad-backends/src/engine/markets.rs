//! A formula's value and gradient at many markets, with a market in each vector lane.

use aad_core::Error;
use aad_core::ir::{Graph, Op, Prim, Scalar, Type, Word};
use aad_core::pipeline::Plan;
use rayon::prelude::*;

use super::Engine;
use super::formula::summed;
use crate::executor::{CHUNK, Threads};
use crate::{Block, Compiled, Group, Normals, Prologue, Sweep, Tape, Uniforms};

/// A larger formula takes longer to compile for lanes than it is likely to save, and its tape outgrows the caches.
const MOST_NODES: usize = 50_000;

/// The vector code of a formula with one output.
pub(super) struct Lanes {
    code: Compiled,
    uniforms: Uniforms,
}

/// The numbers of some markets, one market after another, and the room for their results.
pub struct Markets<'a> {
    /// Each market's inputs and data.
    pub words: &'a [Word],
    /// Each market's value. It is left NaN if that or a slope is not finite, or if the formula panics.
    pub values: &'a mut [f64],
    /// Each market's gradient.
    pub slopes: &'a mut [f64],
}

impl Engine {
    /// Fills in the results of some markets. `graph` is the formula that this engine was compiled from.
    ///
    /// # Errors
    /// The threads cannot start.
    pub fn run_markets(
        &self,
        graph: &Graph,
        markets: Markets<'_>,
        threads: Option<usize>,
    ) -> Result<(), Error> {
        let lanes = self.lanes.get_or_init(|| self.compile_lanes(graph)).as_ref();
        let (count, width) = (markets.values.len(), graph.signature().inputs.len());
        // A market on its own is much work, so each is a task.
        let task = if lanes.is_some() { CHUNK as usize } else { 1 };
        let threads = Threads::new(threads, (count * (CHUNK as usize / task)) as u64)?;
        let mut rest = markets;
        let tasks = std::iter::from_fn(|| rest.split_off(task, width, self.differentiable));
        let run = |memory: &mut Option<(Tape, Vec<Group>)>, mut markets: Markets<'_>| {
            while let Some(mut block) =
                markets.split_off(lanes.map_or(1, |lanes| lanes.code.lanes()), width, self.differentiable)
            {
                if lanes.and_then(|lanes| lanes.run(&mut block, memory)).is_none() {
                    self.run_one_by_one(block, width);
                }
            }
        };
        if threads.count() == 1 {
            let mut memory = None;
            tasks.for_each(|markets| run(&mut memory, markets));
        } else {
            let tasks = Vec::from_iter(tasks);
            threads.install(|| tasks.into_par_iter().for_each_init(|| None, run));
        }
        Ok(())
    }

    fn compile_lanes(&self, graph: &Graph) -> Option<Lanes> {
        if graph.ids().map(|id| 1 + graph.expansion_of(id)).sum::<usize>() > MOST_NODES
            || rounds_a_function(graph)
        {
            return None;
        }
        let target = self.target.for_search();
        let (plan, program) = Plan::across_markets(graph, self.differentiable).ok()?;
        let code = target.compile(program).ok()?;
        let uniforms = code.uniforms(&Vec::from_iter(Prologue::new(&plan, target).at(&[]).ok()?.outputs()));
        Some(Lanes { code, uniforms })
    }

    fn run_one_by_one(&self, mut markets: Markets<'_>, width: usize) {
        let mut formula = self.formula().expect("the payoff has no draws");
        while let Some(Markets { words, values, slopes }) = markets.split_off(1, width, self.differentiable) {
            formula.inputs().copy_from_slice(words);
            values[0] = formula.value_and_gradient(slopes).unwrap_or(f64::NAN);
        }
    }
}

/// Whether a function's result is rounded, as in `(n.ln() / 2.0.ln()).floor()`. That is often meant to be exactly a whole
/// number, which a vector function may miss on the other side from std's.
fn rounds_a_function(graph: &Graph) -> bool {
    let mut is_inexact = vec![false; graph.len()];
    graph.ids().any(|id| {
        let reads_inexact = graph.args(id).iter().any(|arg| is_inexact[arg.index()]);
        let prim = if let Op::Prim(prim) = graph.op(id) { Some(prim) } else { None };
        is_inexact[id.index()] =
            graph.ty(id) == Type::Real && (reads_inexact || prim.is_some_and(Prim::is_transcendental));
        reads_inexact
            && graph.ty(id) != Type::Mask
            && prim.is_some_and(|prim| prim.has_steps() && prim != Prim::Copysign)
    })
}

impl Markets<'_> {
    /// Takes up to `count` markets from the front, given how many words and slopes each has.
    fn split_off(&mut self, count: usize, width: usize, inputs: usize) -> Option<Self> {
        let count = Some(count.min(self.values.len())).filter(|&count| count > 0)?;
        Some(Self {
            words: self.words.split_off(..count * width)?,
            values: self.values.split_off_mut(..count)?,
            slopes: self.slopes.split_off_mut(..count * inputs)?,
        })
    }
}

impl Lanes {
    /// Runs up to a block of markets. It gives nothing if any of them fails.
    fn run(&self, markets: &mut Markets<'_>, memory: &mut Option<(Tape, Vec<Group>)>) -> Option<()> {
        let (code, count) = (&self.code, markets.values.len());
        let (sizes, inputs) = (code.program().sizes, markets.slopes.len() / count);
        let (tape, numbers) = memory.get_or_insert_with(|| {
            let mut tape = code.tape();
            code.seeds(&mut tape).fill(Group([1.0; Group::LANES]));
            (tape, vec![Group::default(); sizes.draws * code.groups() + sizes.sums])
        });
        let (sums, draws) = numbers.split_at_mut(sizes.sums);
        for lane in 0..code.lanes() {
            // Spare lanes repeat the last market, so that they fail only if it does.
            let words = &markets.words[lane.min(count - 1) * sizes.draws..][..sizes.draws];
            for (group, &word) in draws[lane / Group::LANES * sizes.draws..].iter_mut().zip(words) {
                group.0[lane % Group::LANES] = f64::from_word(word);
            }
        }
        let block =
            &mut Block { uniforms: &self.uniforms, normals: Normals::ready(draws, sizes.draws), tape, sums };
        code.run(Sweep::Forward, block).and_then(|()| code.run(Sweep::Reverse, block)).ok()?;
        let row = |output| &bytemuck::cast_slice::<Group, f64>(code.output(tape, output))[..count];
        let mut is_sound = row(sizes.payoff_outputs()).iter().all(|mask| mask.to_bits() == 0);
        let mut checked = |number: f64| {
            is_sound &= number.is_finite();
            summed(number)
        };
        markets.values.iter_mut().zip(row(0)).for_each(|(value, &lane)| *value = checked(lane));
        for input in 0..inputs {
            let slopes = markets.slopes.chunks_exact_mut(inputs);
            slopes.zip(row(1 + input)).for_each(|(slopes, &lane)| slopes[input] = checked(lane));
        }
        is_sound.then_some(())
    }
}
