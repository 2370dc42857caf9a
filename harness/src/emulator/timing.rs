//! The GPU's time for a capture, and for the shaders that it was compiled from.

use ash::vk;
use emu_gpu::{Service, Wait};
use gcn2vk_capture::{Capture, Target};

use super::commands::Commands;
use super::objects::Objects;
use super::replay::{launch, prepare};
use super::resources::Resources;
use super::{Device, RunError, SourceScene};
use crate::memory::Memory;

/// The least work between two timestamps, in microseconds.
const LEAST_TIME: f64 = 1000.0;
const MOST_REPEATS: u32 = 4096;

/// Microseconds for one command, from each round.
#[derive(Clone, Debug, Default)]
pub struct GpuTimes {
    /// How often the command ran between two timestamps.
    pub repeats: u32,
    /// With our pipeline.
    pub ours: Vec<f64>,
    /// With the scene's own shaders, if they can be run.
    pub source: Vec<f64>,
}

/// Times our optimised pipeline and the source's in turn, each on fresh data.
pub fn time_on_gpu(
    device: &Device,
    service: &Service,
    capture: &Capture,
    scene: Option<&SourceScene>,
    rounds: u32,
) -> Result<GpuTimes, RunError> {
    let (memory, mut context) = (Memory::new(&capture.memory), service.context(capture.isa));
    prepare(device, &mut context, capture, &memory, Wait::Forever)?;
    service.wait_idle();
    let (mut prepared, groups) = prepare(device, &mut context, capture, &memory, Wait::Forever)?;
    let (state, vulkan) = (prepared.state(), device.handle());
    let source = scene.and_then(|scene| Some((scene, scene.run.as_ref()?)));
    let pipeline = source.map(|(scene, _)| scene.build(device, state.map(|(fixed, _)| fixed))).transpose()?;
    let mut objects = Objects::new(device);
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
    // SAFETY: a queue that draws has timestamps.
    let queries = unsafe { objects.queries(&info) }?;

    // Without `repeats` it is one plain run, whose targets are checked.
    let mut sample = |theirs: bool, repeats: Option<u32>| {
        let commands = Commands::begin(device)?;
        let mut resources = Resources::upload(device, &commands, &memory, &capture.images, &prepared, groups)?;
        commands.barrier();
        let bound = source.zip(pipeline.as_ref()).filter(|_| theirs);
        let bound = bound.map(|((scene, run), pipeline)| run.bind(device, &commands, scene, pipeline)).transpose()?;
        let times = repeats.unwrap_or(1);
        // SAFETY: the buffer is recording, and all that it uses lives until it has run.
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
            if state.is_some() && repeats.is_some() {
                // Written depth would hide the repeats from the pixel shader.
                vulkan.cmd_set_depth_write_enable(commands.buffer, false);
            }
            vulkan.cmd_reset_query_pool(commands.buffer, queries, 0, 2);
            vulkan.cmd_write_timestamp2(commands.buffer, vk::PipelineStageFlags2::ALL_COMMANDS, queries, 0);
        }
        launch(&commands, &mut resources, capture, &prepared, groups, &|command| {
            if !bound.as_ref().is_some_and(|bound| bound.draw(&commands, times)) {
                (0..times).for_each(|_| command());
            }
        })?;
        // SAFETY: as above.
        unsafe { vulkan.cmd_write_timestamp2(commands.buffer, vk::PipelineStageFlags2::ALL_COMMANDS, queries, 1) };
        commands.barrier();
        resources.record_download()?;
        commands.barrier();
        commands.submit_and_wait()?;
        if let (None, Some((_, values))) = (repeats, state) {
            let (_, images, _) = resources.into_results();
            let targets = Vec::from_iter(values.color_targets().iter().map(|target| Target::Image(target.address)));
            for expect in capture.expect.iter().filter(|expect| targets.contains(&expect.target)) {
                let compared = expect.compare(expect.target.bytes(&[], &images).unwrap_or_default());
                let whose = if theirs { "the source's" } else { "our" };
                compared
                    .map_err(|mismatch| RunError::Command(format!("draws wrongly with {whose} shaders: {mismatch}")))?;
            }
        }
        let mut ticks = [0_u64; 2];
        // SAFETY: both queries have been written.
        unsafe {
            vulkan.get_query_pool_results(
                queries,
                0,
                &mut ticks,
                vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT,
            )
        }?;
        let nanoseconds = ticks[1].wrapping_sub(ticks[0]) as f64 * f64::from(device.limits.timestamp_period);
        Ok::<_, RunError>(nanoseconds / 1e3 / f64::from(times))
    };

    let sides = &[false, true][..1 + usize::from(source.is_some())];
    // A driver may compile again at the first draw without depth writes.
    sides.iter().try_for_each(|&theirs| sample(theirs, None).and_then(|_| sample(theirs, Some(1))).map(drop))?;
    let mut times = GpuTimes { repeats: 1, ..GpuTimes::default() };
    while times.repeats < MOST_REPEATS
        && sample(source.is_some(), Some(times.repeats))? * f64::from(times.repeats) < LEAST_TIME
    {
        times.repeats *= 4;
    }
    for &theirs in sides.iter().cycle().take(sides.len() * rounds as usize) {
        let time = sample(theirs, Some(times.repeats))?;
        if theirs { &mut times.source } else { &mut times.ours }.push(time);
    }
    Ok(times)
}
