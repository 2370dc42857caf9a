//! The GPU's time for a capture, and for the shaders that it was compiled from.

use std::sync::Mutex;

use ash::vk;
use emu_gpu::{Prepared, Service, Wait};
use emu_shader::WaveForm;
use gcn2vk_capture::{Capture, Expect, Target};

use super::commands::Commands;
use super::device::lock;
use super::objects::Objects;
use super::replay::{launch, prepare};
use super::resources::Resources;
use super::source::SourcePipeline;
use super::source_run::Bound;
use super::{Device, RunError, SourceScene};
use crate::memory::Memory;

/// The work grows until each side takes this many microseconds, or one takes [`MOST_TIME`].
const LEAST_TIME: f64 = 1000.0;
const MOST_TIME: f64 = 30_000.0;
/// Contention can make time grow faster than the work, so that grows in steps.
const MOST_GROWTH: f64 = 16.0;
const MOST_DRAWS: u32 = 1 << 14;
const MOST_DISPATCHES: u32 = 64;
/// The workgroups that every device can launch along z.
const MOST_LAYERS: u32 = 65_535;

/// Microseconds for one copy of a command, from each round.
#[derive(Clone, Debug, Default)]
pub struct GpuTimes {
    /// The copies of the command between two timestamps.
    pub copies: u32,
    /// The dearest wave form among our shaders.
    pub form: WaveForm,
    /// With our pipeline.
    pub ours: Vec<f64>,
    /// With the scene's own shaders, if they can be run.
    pub source: Vec<f64>,
}

/// How a command is multiplied.
#[derive(Clone, Copy)]
struct Scale {
    /// The workgroups of each dispatch.
    groups: [u32; 3],
    /// How often the command is recorded.
    repeats: u32,
    copies: u32,
}

/// A command, and both of its pipelines.
struct Subject<'a> {
    device: &'a Device,
    capture: &'a Capture,
    memory: &'a Memory,
    groups: [u32; 3],
    source: Option<(&'a SourceScene, &'a SourcePipeline<'a>)>,
}

/// Recorded commands that upload fresh data and run the command between two timestamps.
struct Sample<'a> {
    commands: &'a Commands<'a>,
    queries: vk::QueryPool,
    resources: Resources<'a>,
    _kept: (Objects<'a>, Option<Bound<'a>>),
}

impl Sample<'_> {
    /// Runs the commands, and gives the microseconds between the timestamps.
    fn time(&self) -> Result<f64, RunError> {
        self.commands.run()?;
        let (device, mut ticks) = (self.resources.device, [0_u64; 2]);
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: both queries have been written.
        unsafe { device.handle().get_query_pool_results(self.queries, 0, &mut ticks, flags) }?;
        Ok(ticks[1].wrapping_sub(ticks[0]) as f64 * f64::from(device.limits.timestamp_period) / 1e3)
    }
}

impl<'a> Subject<'a> {
    /// About as many copies as are wanted, within the limits. A shader that is launched in one layer of workgroups
    /// has no use for their z, so each further layer does the same work again, at no cost to launch.
    fn scale(&self, draws: bool, wanted: u32) -> Scale {
        let [x, y, z] = self.groups;
        let layers = if draws || z != 1 { 1 } else { wanted.min(MOST_LAYERS) };
        let repeats = wanted.div_ceil(layers).min(if layers > 1 { MOST_DISPATCHES } else { MOST_DRAWS });
        Scale { groups: [x, y, z * layers], repeats, copies: layers * repeats }
    }

    /// Without a scale it is one plain run, whose results are read back.
    fn record<'b>(
        &self,
        commands: &'b Commands<'b>,
        prepared: &mut Prepared<'_>,
        theirs: bool,
        scale: Option<Scale>,
    ) -> Result<Sample<'b>, RunError>
    where
        'a: 'b,
    {
        let Self { device, capture, memory, .. } = *self;
        let (groups, repeats) = scale.map_or((self.groups, 1), |scale| (scale.groups, scale.repeats));
        let (state, vulkan, mut objects) = (prepared.state(), device.handle(), Objects::new(device));
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        // SAFETY: a queue that draws has timestamps.
        let queries = unsafe { objects.queries(&info) }?;
        commands.barrier();
        let mut resources = Resources::upload(device, commands, memory, &capture.images, prepared, groups)?;
        commands.barrier();
        let source =
            self.source.filter(|_| theirs).and_then(|(scene, built)| Some((scene, scene.run.as_ref()?, built)));
        let bound = source.map(|(scene, run, pipeline)| run.bind(device, commands, scene, pipeline)).transpose()?;
        // SAFETY: the buffer is recording, and the sample keeps all that it uses.
        unsafe {
            match (&bound, state) {
                (None, _) => prepared.record(commands.buffer, &mut resources)?,
                (Some(_), Some((fixed, values))) => {
                    vulkan.cmd_set_viewport_with_count(commands.buffer, values.viewports());
                    vulkan.cmd_set_blend_constants(commands.buffer, &values.blend_constants);
                    vulkan.cmd_set_primitive_restart_enable(commands.buffer, values.restart_index.is_some());
                    vulkan.cmd_set_depth_write_enable(commands.buffer, fixed.depth.write);
                }
                (Some(_), None) => {}
            }
            if state.is_some() && scale.is_some() {
                // Written depth would hide the repeats from the pixel shader.
                vulkan.cmd_set_depth_write_enable(commands.buffer, false);
            }
            vulkan.cmd_reset_query_pool(commands.buffer, queries, 0, 2);
        }
        // SAFETY: as above, and the queries were just reset.
        let stamp = |query| unsafe {
            vulkan.cmd_write_timestamp2(commands.buffer, vk::PipelineStageFlags2::ALL_COMMANDS, queries, query);
        };
        launch(commands, &mut resources, capture, prepared, groups, &|command| {
            stamp(0);
            if !bound.as_ref().is_some_and(|bound| bound.draw(commands, repeats)) {
                for _ in 0..repeats {
                    command();
                    // Dispatches that fill the GPU gain nothing by overlapping, and must not share a workspace.
                    if groups != self.groups {
                        commands.barrier();
                    }
                }
            }
            stamp(1);
        })?;
        commands.barrier();
        if scale.is_none() {
            resources.record_download()?;
            commands.barrier();
        }
        commands.end()?;
        Ok(Sample { commands, queries, resources, _kept: (objects, bound) })
    }

    /// What the capture expects of each colour target, and what a side draws there.
    fn picture(&self, prepared: &mut Prepared<'_>, theirs: bool) -> Result<Vec<(&'a Expect, Vec<u8>)>, RunError> {
        let Some((_, values)) = prepared.state() else { return Ok(Vec::new()) };
        let commands = Commands::begin(self.device)?;
        let sample = self.record(&commands, prepared, theirs, None)?;
        sample.time()?;
        let (_, images, _) = sample.resources.into_results();
        let targets = Vec::from_iter(values.color_targets().iter().map(|target| Target::Image(target.address)));
        let expected = self.capture.expect.iter().filter(|expect| targets.contains(&expect.target));
        Ok(expected.map(|expect| (expect, expect.target.bytes(&[], &images).unwrap_or_default().to_vec())).collect())
    }

    /// Fails if a side draws another picture than the capture expects, as it would with the wrong state.
    fn check_picture(&self, prepared: &mut Prepared<'_>, theirs: bool) -> Result<(), RunError> {
        let whose = if theirs { "the source's" } else { "our" };
        let compared = self.picture(prepared, theirs)?.iter().try_for_each(|(expect, drawn)| expect.compare(drawn));
        compared.map_err(|mismatch| RunError::Command(format!("draws wrongly with {whose} shaders: {mismatch}")))
    }
}

/// A capture that expects the colours which its scene's own shaders draw on this device, if those can be run.
pub fn as_drawn_by_source(
    device: &Device,
    service: &Service,
    capture: &Capture,
    scene: &SourceScene,
) -> Result<Option<Capture>, RunError> {
    let (memory, mut context) = (&Memory::new(&capture.memory), service.context(capture.isa));
    let (mut prepared, groups) = prepare(device, &mut context, capture, memory, Wait::Forever)?;
    let Some((state, _)) = prepared.state().filter(|_| scene.run.is_some()) else { return Ok(None) };
    let pipeline = scene.build(device, Some(state), false)?;
    let subject = Subject { device, capture, memory, groups, source: Some((scene, &pipeline)) };
    let mut redrawn = capture.clone();
    for (drawn, mut bytes) in subject.picture(&mut prepared, true)? {
        bytes.truncate(drawn.bytes.len());
        redrawn.expect.iter_mut().filter(|expect| *expect == drawn).for_each(|expect| expect.bytes = bytes.clone());
    }
    Ok(Some(redrawn))
}

/// Times our optimised pipeline and the source's in turn, each on fresh data. It compiles before it takes `gpu`.
pub fn time_on_gpu(
    (device, gpu): (&Device, &Mutex<()>),
    service: &Service,
    capture: &Capture,
    scene: Option<&SourceScene>,
    rounds: u32,
) -> Result<GpuTimes, RunError> {
    let (memory, mut context) = (&Memory::new(&capture.memory), service.context(capture.isa));
    prepare(device, &mut context, capture, memory, Wait::Forever)?;
    service.wait_idle();
    let (mut prepared, groups) = prepare(device, &mut context, capture, memory, Wait::Forever)?;
    let (scene, state) = (scene.filter(|scene| scene.run.is_some()), prepared.state().map(|(fixed, _)| fixed));
    let pipeline = scene.map(|scene| scene.build(device, state, false)).transpose()?;
    let subject = Subject { device, capture, memory, groups, source: scene.zip(pipeline.as_ref()) };
    let forms = prepared.shaders().flat_map(|shader| &shader.modules).map(|module| module.form);
    let mut times = GpuTimes { form: forms.max().unwrap_or_default(), ..GpuTimes::default() };

    let _alone = lock(gpu);
    let sides = &[false, true][..1 + usize::from(scene.is_some())];
    sides.iter().try_for_each(|&theirs| subject.check_picture(&mut prepared, theirs))?;
    let mut scale = subject.scale(state.is_some(), 1);
    loop {
        let commands = sides.iter().map(|_| Commands::begin(device)).collect::<Result<Vec<_>, _>>()?;
        let record = |(commands, &theirs)| subject.record(commands, &mut prepared, theirs, Some(scale));
        let samples = commands.iter().zip(sides).map(record).collect::<Result<Vec<_>, _>>()?;
        // A driver may finish compiling at the first run.
        let first =
            samples.iter().map(|sample| sample.time().and_then(|_| sample.time())).collect::<Result<Vec<_>, _>>()?;
        let [least, most] = [f64::min, f64::max].map(|pick| first.iter().copied().fold(first[0], pick));
        let growth = (1.25 * LEAST_TIME / least).min(MOST_TIME / most).min(MOST_GROWTH);
        let next = subject.scale(state.is_some(), (f64::from(scale.copies) * growth.max(2.0)) as u32);
        if growth > 1.25 && next.copies > scale.copies {
            scale = next;
            continue;
        }
        for _ in 0..rounds {
            for (sample, times) in samples.iter().zip([&mut times.ours, &mut times.source]) {
                times.push(sample.time()? / f64::from(scale.copies));
            }
        }
        return Ok(GpuTimes { copies: scale.copies, ..times });
    }
}
