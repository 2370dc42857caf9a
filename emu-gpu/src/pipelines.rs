//! Every pipeline and pipeline library, each compiled once however many threads ask for it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts, Handle};
use dashmap::DashMap;
use emu_shader::{Module, Part};

use crate::binaries::Recipe;
use crate::layout::{SetLayout, check_pipeline_limits};
use crate::owned::Owned;
use crate::service::Shared;
use crate::shaders::{Variant, VariantId};
use crate::state::{FixedState, Topology};
use crate::workers::{Priority, Task, lock};
use crate::{Error, compile};

/// The shaders of a pipeline, by descriptor set: compute or geometry first, then pixel.
pub(crate) type Variants = [Option<Arc<Variant>>; 2];

/// Stands for a baked [`FixedState`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct StateId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PipelineKey {
    pub shaders: [VariantId; 2],
    /// The default for a dispatch.
    pub state: StateId,
}

pub(crate) struct Pipeline {
    /// A copy of the handle in `object`, which draws read without a lock.
    handle: AtomicU64,
    object: Mutex<Owned<vk::Pipeline>>,
    pub layout: vk::PipelineLayout,
    pub sets: Vec<Arc<SetLayout>>,
    pub variants: Variants,
    pub mesh: bool,
}

impl Pipeline {
    #[inline]
    pub fn handle(&self) -> vk::Pipeline {
        vk::Pipeline::from_raw(self.handle.load(Ordering::SeqCst))
    }
}

pub(crate) type PipelineTask = Arc<Task<Arc<Pipeline>>>;
type LibraryTask = Arc<Task<Owned<vk::Pipeline>>>;

#[derive(Default)]
pub(crate) struct Pipelines {
    states: Mutex<rustc_hash::FxHashMap<FixedState, StateId>>,
    pipelines: DashMap<PipelineKey, PipelineTask>,
    libraries: DashMap<(Parts, VariantId, FixedState), LibraryTask>,
}

impl Pipelines {
    pub fn len(&self) -> usize {
        self.pipelines.len()
    }

    pub fn has(&self, key: PipelineKey) -> bool {
        self.pipelines.contains_key(&key)
    }

    pub fn state_id(&self, baked: &FixedState) -> StateId {
        let mut states = lock(&self.states);
        let next = StateId(states.len() as u32 + 1);
        *states.entry(*baked).or_insert(next)
    }
}

/// Tasks are stored in [`Shared`], so they hold it weakly. Whoever runs one holds it strongly.
fn task<T>(shared: &Arc<Shared>, work: impl FnOnce(&Arc<Shared>) -> Result<T, Error> + Send + 'static) -> Arc<Task<T>> {
    let shared = Arc::downgrade(shared);
    Task::new(move || work(&Weak::upgrade(&shared).ok_or(Error::Pending)?))
}

/// The task that makes a pipeline. It has not been started. `baked` is none for a dispatch.
pub(crate) fn pipeline(
    shared: &Arc<Shared>,
    key: PipelineKey,
    variants: Variants,
    baked: Option<FixedState>,
    priority: Priority,
) -> PipelineTask {
    let new = || task(shared, move |shared| build(shared, variants, baked, priority));
    Arc::clone(&shared.pipelines.pipelines.entry(key).or_insert_with(new))
}

fn modules(variants: &[Option<Arc<Variant>>]) -> Vec<&Module> {
    variants.iter().flatten().flat_map(|variant| &variant.shader.modules).collect()
}

/// Whether the cache has the driver's binary of the pipeline in its final form.
pub(crate) fn is_stored(shared: &Shared, variants: &Variants, baked: Option<&FixedState>) -> bool {
    let recipe = Recipe { modules: &modules(variants), graphics: baked.map(|state| (compile::WHOLE, state)) };
    shared.gpu.binaries.as_ref().is_some_and(|binaries| binaries.has(recipe))
}

fn build(
    shared: &Arc<Shared>,
    variants: Variants,
    baked: Option<FixedState>,
    priority: Priority,
) -> Result<Arc<Pipeline>, Error> {
    let gpu = &shared.gpu;
    let sets = variants[..1 + usize::from(baked.is_some())]
        .iter()
        .map(|variant| shared.layouts.set(gpu, variant.as_ref().map(|variant| &variant.shader)))
        .collect::<Result<Vec<_>, _>>()?;
    check_pipeline_limits(&gpu.limits, &sets)?;
    let layout = shared.layouts.pipeline(gpu, &Vec::from_iter(sets.iter().map(|set| set.layout.handle)))?;
    let mesh = compile::is_mesh(modules(&variants));
    // Nothing waits for a pre-warmed pipeline, and a stored one is quick, so those are made in their final form at once.
    let linked = baked.filter(|state| {
        gpu.features.pipeline_libraries && priority == Priority::Draw && !is_stored(shared, &variants, Some(state))
    });
    let object = match (linked, baked) {
        (Some(state), _) => link(shared, &variants, &state, layout, mesh)?,
        (None, Some(state)) => compile::graphics(gpu, compile::WHOLE, &modules(&variants), &state, layout)?,
        (None, None) => compile::compute(gpu, modules(&variants)[0], layout)?,
    };
    let handle = AtomicU64::new(object.handle.as_raw());
    let pipeline = Arc::new(Pipeline { handle, object: Mutex::new(object), layout, sets, variants, mesh });
    if let Some(state) = linked.filter(|_| shared.optimize) {
        let pipeline = Arc::clone(&pipeline);
        shared.queue.start(Priority::Optimize, &task(shared, move |shared| optimize(shared, &pipeline, &state)));
    }
    Ok(pipeline)
}

/// Replaces a linked pipeline with a whole one. If that fails, the linked one stays.
fn optimize(shared: &Shared, pipeline: &Pipeline, state: &FixedState) -> Result<(), Error> {
    let whole = compile::graphics(&shared.gpu, compile::WHOLE, &modules(&pipeline.variants), state, pipeline.layout)
        .inspect_err(|error| tracing::warn!("cannot optimise a pipeline: {error}"))?;
    pipeline.handle.store(whole.handle.as_raw(), Ordering::SeqCst);
    shared.frames.retire(std::mem::replace(&mut *lock(&pipeline.object), whole));
    Ok(())
}

fn link(
    shared: &Arc<Shared>,
    [geometry, pixel]: &Variants,
    state: &FixedState,
    layout: vk::PipelineLayout,
    mesh: bool,
) -> Result<Owned<vk::Pipeline>, Error> {
    let mut libraries = vec![
        stage_library(shared, Part::Pixel, pixel.clone(), state),
        library(shared, Parts::FRAGMENT_OUTPUT_INTERFACE, None, state),
    ];
    if !mesh {
        libraries.push(library(shared, Parts::VERTEX_INPUT_INTERFACE, None, state));
    }
    // This thread takes the pixel shader, which is usually the longer job, while another takes the geometry.
    let geometry = stage_library(shared, Part::Geometry, geometry.clone(), state);
    shared.queue.start(Priority::Draw, &geometry);
    libraries.push(geometry);
    let handles = libraries.iter().map(|task| Ok(task.join()?.handle)).collect::<Result<Vec<_>, Error>>()?;
    compile::link(&shared.gpu, &handles, layout)
}

/// The task that makes the library of one graphics shader.
pub(crate) fn stage_library(
    shared: &Arc<Shared>,
    part: Part,
    variant: Option<Arc<Variant>>,
    baked: &FixedState,
) -> LibraryTask {
    let parts = if part == Part::Pixel { Parts::FRAGMENT_SHADER } else { Parts::PRE_RASTERIZATION_SHADERS };
    library(shared, parts, variant, baked)
}

fn library(shared: &Arc<Shared>, parts: Parts, variant: Option<Arc<Variant>>, baked: &FixedState) -> LibraryTask {
    // Each library is keyed by its own share of the state, so that new state elsewhere does not compile it again.
    let none = FixedState::default();
    let state = match parts {
        Parts::VERTEX_INPUT_INTERFACE => {
            FixedState { topology: Topology { patch_points: 0, ..baked.topology }, ..none }
        }
        Parts::PRE_RASTERIZATION_SHADERS => {
            let topology = Topology { patch_points: baked.topology.patch_points, ..none.topology };
            FixedState { topology, raster: baked.raster, ..none }
        }
        Parts::FRAGMENT_SHADER if baked.multisample.shaded_samples > 1 => {
            FixedState { multisample: baked.multisample, ..none }
        }
        Parts::FRAGMENT_SHADER => none,
        _ => FixedState { topology: none.topology, raster: none.raster, ..*baked },
    };
    let key = (parts, variant.as_ref().map_or(VariantId::NONE, |variant| variant.id), state);
    let work = move |shared: &Arc<Shared>| {
        let gpu = &shared.gpu;
        let null = vk::DescriptorSetLayout::null();
        let set =
            || shared.layouts.set(gpu, variant.as_ref().map(|variant| &variant.shader)).map(|set| set.layout.handle);
        let layout = match parts {
            Parts::PRE_RASTERIZATION_SHADERS => shared.layouts.pipeline(gpu, &[set()?, null])?,
            Parts::FRAGMENT_SHADER => shared.layouts.pipeline(gpu, &[null, set()?])?,
            _ => vk::PipelineLayout::null(),
        };
        compile::graphics(gpu, parts, &modules(std::slice::from_ref(&variant)), &state, layout)
    };
    Arc::clone(&shared.pipelines.libraries.entry(key).or_insert_with(|| task(shared, work)))
}
