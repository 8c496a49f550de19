//! A payoff's compiled searches for crossings, and the pilot that plans them at each market.

use std::sync::{Arc, Mutex, OnceLock};

use aad_backends::Target;
use aad_backends::crossings::Crossings;
use aad_backends::random::Moments;
use aad_core::ir::Word;
use aad_core::jumps::Role;
use aad_core::{Error, lock};

use super::plan::{Efforts, Plan};
use super::second::{along_every_row, along_row};
use super::{Analysis, Order, Point};

/// The searches of one compiled payoff. An order has none if no input moves an edge that the draws move too.
pub(crate) struct Searches {
    pub(super) analysis: Arc<Analysis>,
    target: Target,
    /// One for each order. A pricer that takes only pathwise Greeks compiles the first when it is asked for warnings.
    compiled: [OnceLock<Result<Option<Crossings>, Error>>; 2],
    /// The point of the latest run with the moments of its draws, so that many runs at one market need one pilot.
    latest: Mutex<Option<(Point, Option<Moments>)>>,
}

impl Searches {
    /// Compiles the searches that runs need.
    pub fn new(analysis: Arc<Analysis>, target: Target) -> Result<Self, Error> {
        let searches = Self { analysis, target, compiled: Default::default(), latest: Mutex::default() };
        for order in Order::ALL.into_iter().filter(|_| searches.analysis.searches()) {
            searches.compile(order)?.map_or(Ok(()), Crossings::prepare)?;
        }
        Ok(searches)
    }

    /// The search of this order, if runs make one.
    pub fn of(&self, order: Order) -> Option<&Crossings> {
        self.analysis.searches().then(|| self.compile(order).ok()?)?
    }

    pub(super) fn compile(&self, order: Order) -> Result<Option<&Crossings>, Error> {
        let compile = || {
            let may_have_edges = self.analysis.has_edges || order == Order::Second;
            let pilot = may_have_edges.then(|| self.analysis.pilot_for(order)).flatten();
            let pilot =
                pilot.filter(|pilot| pilot.edges().groups.iter().any(|group| group.role == Role::Boundary));
            let rows = (order == Order::Second).then(|| self.analysis.rows().to_vec());
            pilot.map(|pilot| Crossings::new(pilot.clone(), rows, self.target)).transpose()
        };
        self.compiled[order as usize].get_or_init(compile).as_ref().map(Option::as_ref).map_err(Error::clone)
    }

    /// How many bytes each thread takes for the searches of a run.
    pub fn tape_bytes(&self) -> u64 {
        Order::ALL.into_iter().filter_map(|order| self.of(order)).map(Crossings::tape_bytes).sum()
    }

    /// A market with these pinned efforts, or else with those that a pilot chooses there for draws with these moments.
    pub fn point(
        &self,
        market: Vec<Word>,
        pinned: Option<&Arc<Efforts>>,
        moments: Option<&Moments>,
    ) -> Point {
        if Order::ALL.into_iter().all(|order| self.of(order).is_none()) {
            return Point::pathwise(market);
        }
        let is_same =
            |(point, own): &(Point, Option<Moments>)| point.market == market && own.as_ref() == moments;
        if let Some((known, _)) =
            lock(&self.latest).as_ref().filter(|known| pinned.is_none() && is_same(known))
        {
            return known.clone();
        }
        let parted = self.parted(&market);
        let efforts = pinned.cloned().map_or_else(|| self.choose(&parted, moments).map(Arc::new), Ok);
        // The pilot fails only where the draw-free work does, and the run reports that with its line.
        let plan = efforts.ok().map(|efforts| Arc::new(Plan::new(self, efforts, parted)));
        let point = Point { market, plan };
        if pinned.is_none() && point.plan.is_some() {
            *lock(&self.latest) = Some((point.clone(), moments.cloned()));
        }
        point
    }

    /// Another market, with the same efforts as a point has.
    pub fn moved(&self, point: &Point, market: Vec<Word>) -> Point {
        match &point.plan {
            Some(plan) => self.point(market, Some(&plan.efforts), None),
            None => Point::pathwise(market),
        }
    }

    /// The market at which the searches run. It is moved a little, to part the jumps and the kinks that coincide.
    pub(super) fn parted(&self, market: &[Word]) -> Vec<Word> {
        Order::ALL.into_iter().fold(market.to_vec(), |market, order| match self.compile(order) {
            Ok(Some(search)) => {
                search.parted(&self.inputs_for_pilot(order, &market))[..market.len()].to_vec()
            }
            Ok(None) | Err(_) => market,
        })
    }

    /// The inputs of the graph of this order at which a pilot sees all that any row would.
    pub(super) fn inputs_for_pilot(&self, order: Order, market: &[Word]) -> Vec<Word> {
        match order {
            Order::First => market.to_vec(),
            Order::Second => along_every_row(self.analysis.rows(), market),
        }
    }

    fn choose(&self, market: &[Word], moments: Option<&Moments>) -> Result<Efforts, Error> {
        let effort = |order| {
            self.of(order).map(|search| search.effort(&self.inputs_for_pilot(order, market), moments))
        };
        // Draw-free work that fails only for the rows fails their runs too, and must not cost other runs their term.
        let by_order = [effort(Order::First).transpose()?, effort(Order::Second).and_then(Result::ok)];
        let steps = match (&by_order, self.of(Order::Second)) {
            ([Some(first), Some(second)], Some(search)) => {
                search.difference_steps((market, moments), [first, second], along_row)
            }
            _ => self.analysis.rows().iter().map(|&row| Crossings::plain_step(market[row])).collect(),
        };
        Ok(Efforts { by_order, steps })
    }
}
