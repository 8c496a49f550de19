//! Carries Greeks in a model's parameters back to the quotes that those were fitted to.
//!
//! At a least-squares fit, the gradient `G = J' r` of half the sum of squares is 0 in the parameters `p`, whatever the
//! quotes `q` are. So `dp/dq` solves `(dG/dp) dp/dq = -dG/dq`. With as many residuals as parameters, `r` itself is 0, and
//! takes the place of `G`.

use super::rows::{Origin, Rows};
use crate::names::select_inputs;
use crate::{Error, ErrorKind, Estimate, Inputs, Jacobian, Risk};

/// The relative step of the difference of Jacobians that gives the residuals' curvature, and the least size that it is
/// a share of.
const STEP: f64 = 1e-6;
const LEAST_SIZE: f64 = 1e-3;
/// A column that is within this angle of the others leaves its parameter undetermined.
const DEPENDENT: f64 = 1e-8;

impl<M: Inputs> Risk<M> {
    /// The Greek in each input of a Jacobian whose outputs are some of this result's inputs, with its name.
    ///
    /// Each of `inputs` is one of [`Inputs::names`], or a field that holds several. The Jacobian has a row for each in
    /// turn: it is that of a bootstrap, or a [`calibration`](crate::Pricer::calibration). The sums are taken in each
    /// batch of paths, so the standard errors count the Greeks' correlation. Any error of the Jacobian's own is left out.
    /// If the payoff also reads one of the Jacobian's inputs directly, add this result's own Greek in it.
    ///
    /// # Errors
    /// No input has a given name, or the Jacobian has other rows.
    pub fn through(&self, inputs: &[&str], jacobian: &Jacobian) -> Result<Vec<(String, Estimate)>, Error> {
        let (inputs, rows) = (select_inputs(self.names(), inputs, "through")?, jacobian.values().len());
        if inputs.len() != rows {
            let cause = format!("{} inputs are named, but the Jacobian has {rows} rows", inputs.len());
            return Err(
                Error::new(ErrorKind::InvalidInput, cause).help("name the input that each of its outputs is")
            );
        }
        if let Origin::Fit(parameters, fit) = &jacobian.0.origin {
            let [own, fitted] = [(&inputs, self.names()), (parameters, &fit.names)]
                .map(|(inputs, names)| last_parts(inputs, names));
            if own != fitted && own.iter().all(|name| fitted.contains(name)) {
                let cause =
                    format!("the inputs are named in the order {own:?}, but the rows are for {fitted:?}");
                return Err(Error::new(ErrorKind::InvalidInput, cause)
                    .help("name them in the order of the calibration"));
            }
        }
        let batches = self.batches();
        let greek = |column: usize| {
            let of_batch = |gradient: &[f64]| {
                (0..rows).map(|row| gradient[inputs[row]] * jacobian.row(row)[column]).sum()
            };
            Estimate::from_batches(batches.iter().map(|batch| of_batch(&batch.gradient)))
        };
        Ok(jacobian.names().iter().enumerate().map(|(column, name)| (name.clone(), greek(column))).collect())
    }
}

/// The names of some inputs without the fields around them, which differ from one market's type to another's.
fn last_parts<'a>(inputs: &[usize], names: &'a [String]) -> Vec<&'a str> {
    inputs.iter().filter_map(|&input| names[input].rsplit('.').next()).collect()
}

/// The Jacobian of a fit's parameters, given that of its residuals. Each parameter is an input with its value, and
/// `moved` gives the residuals' gradients, end to end, with one input set to another value.
pub(crate) fn implied_by_fit(
    Jacobian(fit): Jacobian,
    parameters: &[(usize, f64)],
    moved: impl Fn(usize, f64) -> Option<Vec<f64>>,
) -> Result<Jacobian, Error> {
    let (residuals, width) = (fit.values.len(), fit.names.len());
    let weighted = |weights: &dyn Fn(usize) -> f64, slopes: &[f64]| -> Vec<f64> {
        (0..width)
            .map(|input| (0..residuals).map(|row| weights(row) * slopes[row * width + input]).sum())
            .collect()
    };
    let stationary = |&(input, value): &(usize, f64)| {
        // At a bound of the parameter's domain, the difference is taken on the one side that there is.
        let side =
            |step: f64| moved(input, value + step).map_or((0.0, fit.slopes.clone()), |slopes| (step, slopes));
        let step = STEP * value.abs().max(LEAST_SIZE);
        let [(up, above), (down, below)] = [step, -step].map(side);
        let change =
            Vec::from_iter(above.iter().zip(below).map(|(above, below)| (above - below) / (up - down)));
        let curvature = weighted(&|row| fit.values[row], &change);
        weighted(&|row| fit.row(row)[input], &fit.slopes).iter().zip(curvature).map(|(a, b)| a + b).collect()
    };
    let conditions: Vec<Vec<f64>> = if residuals > parameters.len() {
        parameters.iter().map(stationary).collect()
    } else {
        (0..residuals).map(|row| fit.row(row).to_vec()).collect()
    };
    let column = |input: usize| Vec::from_iter(conditions.iter().map(|condition| condition[input]));
    let undetermined = |place: usize| {
        let cause = format!("the residuals do not determine `{}`", fit.names[parameters[place].0]);
        Error::new(ErrorKind::InvalidInput, cause)
            .help("fit to more quotes, or hold that parameter fixed as data")
    };
    // The noise in the curvature would hide a dependence, so that is looked for in the residuals' own Jacobian.
    let slopes = parameters.iter().map(|&(input, _)| (0..residuals).map(|row| fit.row(row)[input]).collect());
    Factors::of(slopes, DEPENDENT).map_err(undetermined)?;
    let factors =
        Factors::of(parameters.iter().map(|&(input, _)| column(input)), 0.0).map_err(undetermined)?;
    let quotes =
        Vec::from_iter((0..width).filter(|&input| parameters.iter().all(|parameter| parameter.0 != input)));
    let solutions = Vec::from_iter(quotes.iter().map(|&quote| factors.solve(column(quote))));
    Ok(Jacobian(Rows {
        names: quotes.iter().map(|&quote| fit.names[quote].clone()).collect(),
        values: parameters.iter().map(|&(_, value)| value).collect(),
        slopes: (0..parameters.len())
            .flat_map(|row| solutions.iter().map(move |solution| -solution[row]))
            .collect(),
        origin: Origin::Fit(parameters.iter().map(|&(input, _)| input).collect(), Box::new(fit)),
    }))
}

/// A matrix as `Q R`, by modified Gram-Schmidt. Unlike elimination, that shows which column depends on the others.
#[derive(Default)]
struct Factors {
    directions: Vec<Vec<f64>>,
    /// The columns of the triangle, down to the diagonal.
    triangle: Vec<Vec<f64>>,
}

impl Factors {
    /// The error is the position of the first column that is within this angle of those before it.
    fn of(columns: impl Iterator<Item = Vec<f64>>, angle: f64) -> Result<Self, usize> {
        let norm = |column: &[f64]| column.iter().fold(0.0, |norm: f64, &item| norm.hypot(item));
        let mut factors = Self::default();
        for (position, mut column) in columns.enumerate() {
            let length = norm(&column);
            let mut shares = factors.take_out(&mut column);
            let rest = Some(norm(&column))
                .filter(|&rest| rest > angle * length && position < column.len())
                .ok_or(position)?;
            shares.push(rest);
            factors.directions.push(column.iter().map(|item| item / rest).collect());
            factors.triangle.push(shares);
        }
        Ok(factors)
    }

    /// Subtracts from a column its share of each direction, and gives those shares.
    fn take_out(&self, column: &mut [f64]) -> Vec<f64> {
        let share_of = |direction: &Vec<f64>| {
            let share: f64 = direction.iter().zip(&*column).map(|(a, b)| a * b).sum();
            column.iter_mut().zip(direction).for_each(|(item, along)| *item -= share * along);
            share
        };
        self.directions.iter().map(share_of).collect()
    }

    fn solve(&self, mut right: Vec<f64>) -> Vec<f64> {
        let mut solution = self.take_out(&mut right);
        for (last, column) in self.triangle.iter().enumerate().rev() {
            solution[last] /= column[last];
            (0..last).for_each(|row| solution[row] -= column[row] * solution[last]);
        }
        solution
    }
}
