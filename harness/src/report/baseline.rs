//! What changed since an earlier run.

use std::collections::HashMap;
use std::fmt;

use super::{CaseReport, Status};

/// How one case differs from the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It passed, and no longer does.
    NewlyFails,
    /// The baseline does not have it, and it does not pass.
    NewAndFails,
    /// It passes, and did not.
    NewlyPasses,
    /// Its SPIR-V is different. These are the sizes in words.
    Spirv { before: usize, after: usize },
}

impl Change {
    /// Whether it fails the run.
    pub fn is_worse(self) -> bool {
        matches!(self, Self::NewlyFails | Self::NewAndFails)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NewlyFails => f.write_str("newly fails"),
            Self::NewAndFails => f.write_str("is new and fails"),
            Self::NewlyPasses => f.write_str("newly passes"),
            Self::Spirv { before, after } => {
                let percent = (after as f64 / before.max(1) as f64 - 1.0) * 100.0;
                write!(f, "SPIR-V changed from {before} to {after} words ({percent:+.1}%)")
            }
        }
    }
}

/// An earlier run's results.
pub struct Baseline(HashMap<String, CaseReport>);

impl Baseline {
    /// Cases are matched by their paths.
    pub fn new(cases: Vec<CaseReport>) -> Self {
        Self(cases.into_iter().map(|case| (case.case.clone(), case)).collect())
    }

    /// How a case differs: in its result, then in its SPIR-V.
    pub fn changes(&self, now: &CaseReport) -> impl Iterator<Item = Change> {
        let before = self.0.get(&now.case);
        let result = match (before.map(|case| case.status == Status::Pass), now.status == Status::Pass) {
            (Some(true), false) => Some(Change::NewlyFails),
            (None, false) => Some(Change::NewAndFails),
            (Some(false), true) => Some(Change::NewlyPasses),
            _ => None,
        };
        let spirv = before.and_then(|case| case.spirv.as_ref()).zip(now.spirv.as_ref());
        let spirv = spirv.filter(|(before, after)| before != after);
        result
            .into_iter()
            .chain(spirv.map(|(before, after)| Change::Spirv { before: before.words, after: after.words }))
    }
}
