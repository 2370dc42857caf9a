//! One capture, from registers to the bytes that come out.

use std::time::Duration;

use emu_gpu::{Context, Prepared, Wait};
use gcn2vk_capture::{Capture, Command};

use super::commands::Commands;
use super::resources::Resources;
use super::{Device, Outcome, RunError, draw};
use crate::memory::{Memory, registers};

/// Runs a capture's command on `memory` through a context of a service on `device`, and waits for it.
pub fn replay(
    device: &Device,
    context: &mut Context,
    capture: &Capture,
    memory: &Memory,
    wait: Wait,
) -> Result<Outcome, RunError> {
    let before = context.counters();
    let (mut prepared, groups) = prepare(device, context, capture, memory, wait)?;
    let commands = Commands::begin(device)?;
    let mut resources = Resources::upload(device, &commands, memory, &capture.images, &prepared, groups)?;
    commands.barrier();
    // SAFETY: the buffer is recording, and `resources` lives until the commands have run.
    unsafe { prepared.record(commands.buffer, &mut resources) }?;
    launch(&commands, &mut resources, capture, &prepared, groups, &|command| command())?;
    commands.barrier();
    resources.record_download()?;
    commands.barrier();
    commands.submit_and_wait()?;

    let shaders = prepared.shaders().cloned().collect();
    let (memory, images, written) = resources.into_results();
    let after = context.counters();
    let waited = Duration::from_nanos(after.stalled_nanoseconds - before.stalled_nanoseconds);
    Ok(Outcome { memory, images, written, shaders, translated: after.translated - before.translated, waited })
}

/// The service's answer for a capture's command, and the workgroups of a dispatch.
pub(super) fn prepare<'a>(
    device: &Device,
    context: &'a mut Context,
    capture: &Capture,
    memory: &Memory,
    wait: Wait,
) -> Result<(Prepared<'a>, [u32; 3]), RunError> {
    let registers = registers(capture);
    let (prepared, groups) = match capture.command {
        Command::Draw { .. } => (context.draw(&registers, memory, wait)?, [1; 3]),
        // The host dispatches the packet's dimensions as they are, and a workspace needs room for them.
        Command::Dispatch { indirect: Some(_), .. } => {
            (context.dispatch(&registers, memory, wait)?, capture.dimensions())
        }
        Command::Dispatch { groups, .. } => {
            (context.dispatch(&registers, memory, wait)?, emu_gpu::workgroups(&registers, groups))
        }
    };
    let most = device.limits.max_compute_work_group_count;
    if groups.iter().zip(&most).any(|(count, most)| count > most) {
        return Err(RunError::Command(format!("has {groups:?} workgroups, and the device allows {most:?}")));
    }

    Ok((prepared, groups))
}

/// Has `issue` call the draw or dispatch command, once the pipeline and its bindings are set.
pub(super) fn launch(
    commands: &Commands<'_>,
    resources: &mut Resources<'_>,
    capture: &Capture,
    prepared: &Prepared<'_>,
    groups: [u32; 3],
    issue: &dyn Fn(&dyn Fn()),
) -> Result<(), RunError> {
    let device = resources.device;
    match (capture.command, prepared.state()) {
        (Command::Draw { count, instances, index, indirect }, Some((state, values))) => {
            draw::record(
                commands,
                resources,
                state,
                values,
                (count, instances, index, indirect),
                prepared.bindings(),
                issue,
            )?;
        }
        (Command::Dispatch { indirect: Some(address), .. }, _) => {
            let arguments = draw::arguments(resources, address, 12)?;
            // SAFETY: as below.
            issue(&|| unsafe { device.handle().cmd_dispatch_indirect(commands.buffer, arguments, 0) });
        }
        // SAFETY: a compute pipeline is bound with all that it uses, and the counts are within the limits.
        _ => issue(&|| unsafe { device.handle().cmd_dispatch(commands.buffer, groups[0], groups[1], groups[2]) }),
    }
    Ok(())
}
