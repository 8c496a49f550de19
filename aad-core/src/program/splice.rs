//! Appends the programs of a shortcut's remainders to the main one, each on tape rows of its own.

use super::shortcut::{Exit, RemainderGraph};
use super::{Place, Program, Remainder, Shortcut, Space, Stage};
use crate::ir::Op;

/// Adds an exit to a program, given the stages at which it leaves and resumes and the programs of its two remainders.
pub(super) fn add_shortcut(
    main: &mut Program,
    exit: &Exit,
    [before, resume]: [usize; 2],
    [forward, reverse]: [Program; 2],
) {
    let mut forward = add_remainder(main, &exit.forward, forward);
    let mut reverse = add_remainder(main, &exit.reverse, reverse);
    // One reverse sweep may reuse the rows that the next one's remainder reads, so only the seeds are copied late.
    let is_saved = |&mut (from, _): &mut (u32, u32)| from as usize >= main.sizes.seeds;
    forward.before.extend(reverse.before.extract_if(.., is_saved));
    main.shortcuts.push(Shortcut { before, row: exit.row, when: exit.when, forward, reverse, resume });
}

fn add_remainder(main: &mut Program, remainder: &RemainderGraph, program: Program) -> Remainder {
    let first_seed = main.sizes.rows as u32;
    let first_stage = main.stages.len();
    let first_output = first_seed + program.sizes.seeds as u32;
    append(main, program);
    let load = |id| match remainder.graph.op(id) {
        Op::Seed(seed) => Some((remainder.reads[seed as usize], first_seed + seed)),
        _ => None,
    };
    Remainder {
        before: remainder.graph.ids().filter_map(load).collect(),
        stages: first_stage..main.stages.len(),
        after: (first_output..).zip(remainder.writes.iter().copied()).collect(),
    }
}

/// Appends another program, moving its tape rows and its constants past the main program's.
fn append(main: &mut Program, mut other: Program) {
    let [rows, inputs, constants] =
        [main.sizes.rows, main.sizes.inputs, main.constants.len()].map(|n| n as u32);
    let shift = |space, place: &mut u32| match space {
        Space::Tape => *place += rows,
        Space::Uniform if *place >= inputs => *place += constants,
        Space::Uniform | Space::Draw | Space::Sum => {}
    };
    for stage in &mut other.stages {
        match stage {
            Stage::Call(call) => {
                call.args.iter_mut().for_each(|(space, place)| shift(*space, place));
                call.results.iter_mut().for_each(|(_, row)| shift(Space::Tape, row));
            }
            Stage::Runs(runs) => {
                for run in runs {
                    let spaces = other.templates[run.template as usize].column_spaces();
                    let places =
                        &mut other.table[run.table_start as usize..][..run.count as usize * spaces.len()];
                    for (place, &space) in places.iter_mut().zip(spaces.iter().cycle()) {
                        shift(space, place);
                    }
                    run.template += main.templates.len() as u32;
                    run.table_start += main.table.len() as u32;
                }
            }
        }
    }
    let instrs = other.templates.iter_mut().flat_map(|template| &mut template.instrs);
    for address in instrs.filter_map(|instr| instr.address_mut()) {
        if let Place::Fixed(place) = &mut address.place {
            shift(address.space, place);
        }
    }
    main.sizes.rows += other.sizes.rows;
    main.templates.extend(other.templates);
    main.table.extend(other.table);
    main.stages.extend(other.stages);
    main.constants.extend(other.constants);
}
