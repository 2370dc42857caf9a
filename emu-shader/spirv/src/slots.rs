//! Descriptor bindings and the locations of inputs and outputs.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::spv::{Decoration, Op, StorageClass};
use crate::words::instructions;
use crate::{Builder, Id, ImageType};

/// The slots in use. They are read from the decorations when asked for, so raw ones count and other callers pay nothing.
#[derive(Default)]
pub(crate) struct Slots {
    /// How many words of the decorations have been read.
    read: usize,
    /// Each resource's set and binding, as far as they have been seen.
    resources: FxHashMap<Id, [Option<u32>; 2]>,
    next_bindings: FxHashMap<u32, u32>,
    next_input: u32,
    next_output: u32,
    /// Variables whose outer array is over vertices and takes no locations.
    per_vertex: FxHashSet<Id>,
    /// How many locations each type takes, for the ids up to its length.
    location_counts: Vec<u32>,
}

impl Builder {
    /// A buffer, image or sampler, or an array of them, at `set` and `binding`.
    pub fn resource(&mut self, storage: StorageClass, pointee: Id, set: u32, binding: u32) -> Id {
        let variable = self.global(storage, pointee);
        self.decorate(variable, Decoration::DescriptorSet, &[set]);
        self.decorate(variable, Decoration::Binding, &[binding]);
        variable
    }

    /// The subpass input with number `index`, whose texels have components of type `component`.
    pub fn input_attachment(&mut self, component: Id, index: u32, set: u32, binding: u32) -> Id {
        let image = self.image(ImageType::subpass_input(component));
        let variable = self.resource(StorageClass::UniformConstant, image, set, binding);
        self.decorate(variable, Decoration::InputAttachmentIndex, &[index]);
        variable
    }

    /// An `Input` or `Output` at `location`.
    pub fn varying(&mut self, storage: StorageClass, pointee: Id, location: u32) -> Id {
        let variable = self.global(storage, pointee);
        self.decorate(variable, Decoration::Location, &[location]);
        variable
    }

    /// An `Input` or `Output` with one `element` for each vertex of a primitive or patch.
    pub fn arrayed_varying(&mut self, storage: StorageClass, element: Id, vertices: u32, location: u32) -> Id {
        let array = self.array(element, vertices);
        let variable = self.varying(storage, array, location);
        self.slots.get_or_insert_default().per_vertex.insert(variable);
        variable
    }

    /// The binding after the highest one used in `set`.
    pub fn next_binding(&mut self, set: u32) -> u32 {
        self.current_slots().next_bindings.get(&set).copied().unwrap_or(0)
    }

    /// The location after the highest one that an `Input`, or else an `Output`, covers.
    pub fn next_location(&mut self, storage: StorageClass) -> u32 {
        let slots = self.current_slots();
        if storage == StorageClass::Input { slots.next_input } else { slots.next_output }
    }

    fn current_slots(&mut self) -> &Slots {
        let mut slots = self.slots.take().unwrap_or_default();
        // A type follows its parts, so one pass in order of ids needs no recursion.
        for id in slots.location_counts.len()..=self.ids.len() {
            slots.location_counts.push(self.location_count(id as Id, &slots.location_counts));
        }
        for instruction in instructions(&self.annotations.words[slots.read..]) {
            self.note_slot(&mut slots, instruction);
        }
        slots.read = self.annotations.words.len();
        self.slots.insert(slots)
    }

    fn note_slot(&self, slots: &mut Slots, instruction: &[u32]) -> Option<()> {
        const LOCATION: u32 = Decoration::Location as u32;
        const SET: u32 = Decoration::DescriptorSet as u32;
        const BINDING: u32 = Decoration::Binding as u32;
        let (storage, ty, location) = match (Op::from_u32(instruction[0] & 0xffff)?, &instruction[1..]) {
            (Op::Decorate, &[variable, which @ (SET | BINDING), number]) => {
                let resource = slots.resources.entry(variable).or_default();
                resource[usize::from(which == BINDING)] = Some(number);
                let (set, binding) = resource[0].zip(resource[1])?;
                let next = slots.next_bindings.entry(set).or_default();
                *next = binding.saturating_add(1).max(*next);
                return None;
            }
            (Op::Decorate, &[variable, LOCATION, location]) => {
                let (storage, ty) = self.pointee(self.type_of(variable))?;
                let ty = if slots.per_vertex.contains(&variable) { self.part_type(ty, 0)? } else { ty };
                (Some(storage), ty, location)
            }
            // A block type may serve as input and as output.
            (Op::MemberDecorate, &[block, member, LOCATION, location]) => {
                (None, self.part_type(block, member)?, location)
            }
            _ => return None,
        };
        let end = location.saturating_add(*slots.location_counts.get(ty as usize)?);
        if storage != Some(StorageClass::Output) {
            slots.next_input = slots.next_input.max(end);
        }
        if storage != Some(StorageClass::Input) {
            slots.next_output = slots.next_output.max(end);
        }
        None
    }

    fn location_count(&self, ty: Id, known: &[u32]) -> u32 {
        let of = |ty: Id| known.get(ty as usize).copied().unwrap_or(1);
        match self.declaration(ty) {
            Some((Op::TypeVector, &[scalar, 3 | 4])) if self.scalar_size(scalar) == Some(8) => 2,
            Some((Op::TypeMatrix, &[column, count])) => of(column).saturating_mul(count),
            Some((Op::TypeArray, &[item, length])) => of(item).saturating_mul(self.default_value(length).unwrap_or(1)),
            Some((Op::TypeStruct, members)) => members.iter().fold(0, |sum, &member| of(member).saturating_add(sum)),
            _ => 1,
        }
    }
}
