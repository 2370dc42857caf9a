//! From the guest's waves to the host's invocations.

mod absent;
mod hazards;
mod lane;
mod liveness;
mod overlap;
mod phis;
mod reductions;
mod regions;
mod schedule;
mod spread;

pub use phis::remove_needless_phis;
pub use schedule::{Listing, Schedule};

use self::absent::Absent;
use self::hazards::Hazards;
use self::lane::LaneForm;
use self::reductions::Reductions;
use self::spread::Spread;
use crate::WaveForm;
use crate::error::Result;
use crate::ir::{Builder, Op, Value};
use crate::job::Job;
use crate::stage::Shape;

/// How the waves of one program run.
#[derive(Clone, Copy)]
pub(crate) struct Waves {
    pub shape: Shape,
    pub form: WaveForm,
    /// The invocations of one wave, in any form but lanes.
    pub width: u32,
    /// The lanes that one invocation carries. Lane `k * width + n` is the `k`th of invocation `n`.
    pub carried: u32,
    /// Some waves of a workgroup may end while others still wait at barriers.
    pub may_end_early: bool,
    /// The guest instruction that ruled out lane form, and why.
    pub reason: Option<(u32, &'static str)>,
}

/// Why lane form would not be exact.
#[derive(Clone, Copy)]
struct Obstacle(Value, &'static str);

#[derive(Default)]
pub(crate) struct Passes {
    pub schedule: Schedule,
    absent: Absent,
    hazards: Hazards,
    lane: LaneForm,
    reductions: Reductions,
    spread: Spread,
}

impl Passes {
    /// Rewrites the function in the cheapest form that is exact, and leaves its live values in `schedule`.
    pub fn run(&mut self, b: &mut Builder, job: &mut Job<'_>, shape: Shape, least: WaveForm) -> Result<Waves> {
        remove_needless_phis(b);
        self.schedule.run(b);
        let mut waves = Waves { shape, form: WaveForm::Lane, width: 1, carried: 1, may_end_early: false, reason: None };
        if least == WaveForm::Lane && !lane::has_work(b, &self.schedule) {
            return Ok(waves);
        }
        self.absent.run(b, &self.schedule, shape);
        if let Shape::Workgroup(size) = shape {
            self.hazards.reset(b, &self.schedule, size, b.lanes);
        }
        let proof = (least == WaveForm::Lane)
            .then(|| self.lane.prove(b, &self.schedule, &self.absent, &mut self.hazards, shape));
        if let Some(Ok(())) = proof {
            let adds_values = self.hazards.apply(b);
            if self.lane.rewrite(b, &self.schedule) || adds_values {
                b.phis.retain(|&phi| self.schedule.is_live(phi));
                remove_needless_phis(b);
                if adds_values {
                    self.schedule.run(b)
                } else {
                    self.schedule.refresh(b)
                }
                if self.hazards.replace_dead_loads(b, &self.schedule) {
                    self.schedule.run(b);
                }
            }
            return Ok(waves);
        }
        waves.reason = proof.and_then(|proof| proof.err()).map(|Obstacle(value, why)| (b[value].origin, why));
        waves.width = width(job, shape, b.lanes);
        waves.carried = b.lanes.div_ceil(waves.width);
        let in_group = matches!(shape, Shape::Workgroup(_));
        waves.form = if in_group && waves.carried > 1 { WaveForm::Folded } else { WaveForm::Subgroup };
        if (job.host.subgroup_arithmetic || !in_group) && self.reductions.run(b, &self.schedule, shape != Shape::Quad) {
            self.schedule.run(b);
        }
        if let Shape::Workgroup(size) = shape {
            let has_barrier = b.effects.iter().any(|&effect| b[effect].op == Op::Barrier);
            let in_step = proof.is_some() && self.hazards.barriers_in_step;
            waves.may_end_early = has_barrier && !in_step && size.iter().product::<u32>() > b.lanes;
            self.hazards.find_in_waves(b, &self.schedule);
            self.hazards.apply(b);
        }
        b.phis.retain(|&phi| self.schedule.is_live(phi));
        self.spread.run(b, &self.schedule, &self.absent, waves)?;
        remove_needless_phis(b);
        self.schedule.run(b);
        Ok(waves)
    }
}

/// The invocations to give a wave.
fn width(job: &Job<'_>, shape: Shape, lanes: u32) -> u32 {
    let [least, most] = job.host.subgroup_sizes;
    let wanted = if job.options.least_form == WaveForm::Folded { lanes / 2 } else { lanes };
    match shape {
        Shape::Workgroup(_) => wanted.min(most).max(least).max(1),
        Shape::Quad => 4,
        Shape::Single | Shape::Serial(_) => 1,
    }
}
