//! Finds the barriers that have buffers or images to order. On NVIDIA's GPUs the others cost a fraction as much.
//!
//! A barrier orders a kind of memory if a write may come before it and an access after it. A write after a read
//! needs only the barrier's order of execution.

use std::ops::Range;

use emu_spirv::spv::MemorySemantics;
use smallvec::SmallVec;

use crate::emit::Emitter;
use crate::ir::{Block, Exit, Merge, Op, Value, flag, nature};

#[derive(Default)]
pub(super) struct Ordering {
    /// There is a barrier or an atomic.
    pub synchronises: bool,
    pub has_storage_images: bool,
    /// A load may have to see what another invocation wrote, so no cache that predates that may serve it.
    pub shares_buffers: bool,
    /// For buffers and for images: the barriers that order them, numbered as they are emitted.
    barriers: [Range<u32>; 2],
    emitted: u32,
}

/// The earliest write and the latest access of one kind of memory, by the barriers that may come before them.
#[derive(Clone, Copy, Default)]
struct Reach {
    first_write: Option<u32>,
    last_access: u32,
    accessed_in_loop: bool,
}

impl Emitter<'_, '_> {
    pub(super) fn find_ordering(&mut self) {
        if !self.memory.ordering.synchronises {
            return;
        }
        let (function, mut reaches) = (self.function, [Reach::default(); 2]);
        let (mut written_images, mut all_named, mut has_read_images) = (SmallVec::<[Value; 8]>::new(), true, false);
        // Within a loop, anything may come before anything else.
        let (mut barriers, mut before_loop, mut loop_end) = (0, 0, Block::ENTRY);
        let (mut reloads, mut loads_in_loop) = (false, false);
        for block in function.block_ids() {
            if block >= loop_end {
                before_loop = barriers;
                loop_end = if let Merge::Loop(end) = function[block].merge { end } else { block };
            }
            let in_loop = block < loop_end;
            for &value in self.schedule.notable.body(block).iter().filter(|_| function[block].exit != Exit::Unreachable)
            {
                let (inst, op) = (&function[value], function[value].op);
                barriers += u32::from(op == Op::Barrier) + u32::from(inst.has(flag::FENCED));
                if !op.is(nature::GLOBAL) || op == Op::Load && self.is_constant(value) {
                    continue;
                }
                let is_image = matches!(op, Op::ImageRead | Op::ImageWrite | Op::ImageAtomic);
                let reach = &mut reaches[usize::from(is_image)];
                if op.is(nature::EFFECT) {
                    reach.first_write.get_or_insert(if in_loop { before_loop } else { barriers });
                } else if !is_image {
                    reloads |= reach.first_write.is_some();
                    loads_in_loop |= in_loop;
                }
                // Writes through different T#s are in no order.
                if is_image && op.is(nature::EFFECT) {
                    let image = function.arg(value, 1);
                    all_named &= function[image].op == Op::Image && written_images.len() < written_images.inline_size();
                    if all_named && !written_images.contains(&image) {
                        written_images.push(image);
                        if op == Op::ImageWrite && !in_loop && !has_read_images {
                            continue;
                        }
                    }
                }
                has_read_images |= is_image && op.is(nature::READS);
                (reach.last_access, reach.accessed_in_loop) = (barriers, in_loop);
            }
            if block.0 + 1 == loop_end.0 {
                reloads |= std::mem::take(&mut loads_in_loop) && reaches[0].first_write.is_some();
                for reach in reaches.iter_mut().filter(|reach| reach.accessed_in_loop) {
                    (reach.last_access, reach.accessed_in_loop) = (barriers, false);
                }
            }
        }
        // Then the order of the code says nothing: other workgroups take part, or waves meet at different barriers.
        let anywhere = self.memory.communicates || self.waves.may_end_early;
        let used = [self.memory.writes || self.memory.communicates, self.memory.ordering.has_storage_images];
        let ordering = &mut self.memory.ordering;
        ordering.barriers = [0, 1].map(|kind| match reaches[kind] {
            _ if anywhere && used[kind] => 0..u32::MAX,
            Reach { first_write: Some(first), last_access, .. } => first..last_access,
            _ => 0..0,
        });
        ordering.shares_buffers = reloads || barriers > 0 && !ordering.barriers[0].is_empty();
    }

    /// What the next barrier must order besides LDS. Call it once for each.
    pub fn next_barrier_orders(&mut self) -> MemorySemantics {
        self.memory.ordering.emitted += 1;
        self.barrier_orders(self.memory.ordering.emitted - 1)
    }

    /// The same for the barrier with this number.
    pub fn barrier_orders(&self, number: u32) -> MemorySemantics {
        let [buffers, images] = self.memory.ordering.barriers.each_ref().map(|range| range.contains(&number));
        let mut semantics = MemorySemantics::empty();
        semantics.set(MemorySemantics::UNIFORM_MEMORY, buffers);
        semantics.set(MemorySemantics::IMAGE_MEMORY, images);
        semantics
    }
}
