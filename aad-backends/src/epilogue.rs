//! Sweeps the prologue backwards for eight batches at once, turning their sums into the inputs' adjoints.

use aad_core::ir::eval::{Path, evaluate};
use aad_core::ir::{Graph, Word};
use aad_core::{Error, ErrorKind, Site, pipeline};

use crate::{Block, CallFailed, Compiled, Group, Sweep, Tape, Target, Uniforms};

/// The compiled reverse of a prologue.
pub struct Epilogue {
    partials: Graph,
    sweep: Compiled,
    infinite_slopes: Vec<Site>,
}

/// An epilogue at one market.
pub struct EpilogueRun<'a> {
    epilogue: &'a Epilogue,
    uniforms: Uniforms,
    tape: Tape,
    sums: Vec<Group>,
    infinite_slopes: Vec<Site>,
}

impl Epilogue {
    /// Compiles it to go with a target's programs.
    pub fn new(epilogue: &pipeline::Epilogue, target: Target) -> Self {
        let sweep = target.compile_for_one_group(epilogue.program.clone());
        Self { partials: epilogue.partials.clone(), sweep, infinite_slopes: epilogue.infinite_slopes.clone() }
    }

    /// Computes the partial derivatives at these values of the payoff's inputs.
    ///
    /// # Errors
    /// A derivative rule failed.
    pub fn at(&self, inputs: &[Word]) -> Result<EpilogueRun<'_>, Error> {
        let partials = evaluate(&self.partials, Path { inputs, ..Path::default() });
        if let Some(failure) = partials.failure {
            return Err(failure);
        }
        Ok(EpilogueRun {
            epilogue: self,
            uniforms: self.sweep.uniforms(&partials.outputs),
            tape: self.sweep.tape(),
            sums: vec![Group::default(); self.sweep.program().sizes.sums],
            infinite_slopes: Vec::new(),
        })
    }
}

impl EpilogueRun<'_> {
    /// Takes the sums of eight batches, one in each lane, and gives their sums of each input's adjoint.
    ///
    /// # Errors
    /// A derivative rule failed.
    pub fn sweep(&mut self, sums: &[Group]) -> Result<&[Group], Error> {
        let Epilogue { partials, sweep, infinite_slopes } = self.epilogue;
        sweep.seeds(&mut self.tape)[..sums.len()].copy_from_slice(sums);
        self.sums.fill(Group::default());
        let (uniforms, tape, sums) = (&self.uniforms, &mut self.tape, &mut self.sums);
        let mut block = Block { uniforms, draws: &[], draw_stride: 0, tape, sums };
        let swept =
            sweep.run(Sweep::Forward, &mut block).and_then(|()| sweep.run(Sweep::Reverse, &mut block));
        swept.map_err(|CallFailed(cause)| Error::new(ErrorKind::Panic, cause))?;

        let (adjoints, lost_seeds) = self.sums.split_at(partials.signature().inputs.len());
        for (&site, lost) in infinite_slopes.iter().zip(lost_seeds) {
            if *lost != Group::default() && !self.infinite_slopes.contains(&site) {
                self.infinite_slopes.push(site);
            }
        }
        Ok(adjoints)
    }

    /// The lines at which the sweeps since the last call took an infinite slope as 0 and so lost a seed.
    pub fn take_infinite_slopes(&mut self) -> Vec<Site> {
        std::mem::take(&mut self.infinite_slopes)
    }
}
