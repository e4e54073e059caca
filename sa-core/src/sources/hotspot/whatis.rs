//! What any address belongs to.

use super::Probe;
use super::collectors::survey::{Collector, Span, Survey};
use super::heap::classes::{Classes, HEAD, Kind, Lookup};
use super::heap::walk::{Pieces, Scene, Visited, Visitor};
use super::heap::window::{WINDOW, Window};
use super::meta::{Klass, Method, all_classes};
use super::threads::JavaThread;
use super::threads::list::java_threads;
use crate::analysis::library::buffers;
use crate::model::Object;
use crate::process::malloc::{self, Arena, Chunk};
use crate::report::{AddressKind, Whereabouts};
use crate::{Addr, Result};

/// In a heap that cannot be walked, the start of an object is looked for this far back.
const FARTHEST_START: u64 = 256 << 20;

pub fn read(probe: &Probe<'_>, address: Addr) -> Result<Whereabouts> {
    match probe.between_collections_or_held(|| in_the_heap(probe, address))? {
        Some(found) => Ok(found),
        None => outside_the_heap(probe, address),
    }
}

fn found(address: Addr, kind: AddressKind, name: Option<String>, start: Option<Addr>) -> Whereabouts {
    let class = name.clone().filter(|_| matches!(kind, AddressKind::Object | AddressKind::Class));
    Whereabouts { address, kind, name, start, field: None, within: None, class, method: None, descriptor: None }
}

fn of_method(probe: &Probe<'_>, address: Addr, kind: AddressKind, method: Method, start: Addr) -> Result<Whereabouts> {
    let name = method.name(probe)?;
    Ok(Whereabouts {
        class: Some(name.holder.name(probe)?.to_string()),
        method: Some(name.qualified.to_string()),
        descriptor: Some(name.descriptor.to_string()),
        ..found(address, kind, Some(name.qualified.to_string()), Some(start))
    })
}

fn in_the_heap(probe: &Probe<'_>, address: Addr) -> Result<Option<Whereabouts>> {
    let survey = Survey::parsable(probe)?;
    let holds = |start: Addr, bytes| (start..start.plus(bytes)).contains(&address);
    let region = survey.regions.iter().find(|region| holds(region.start, region.capacity)).map(|region| region.kind);
    let space = survey.spaces.iter().find(|space| space.start.is_some_and(|start| holds(start, space.capacity)));
    let Some(within) = region.or(space.map(|space| space.name.as_str())).map(str::to_owned) else { return Ok(None) };
    let span = survey.spans.iter().find(|span| (span.start..span.end).contains(&address));
    let (extents, classes) = (survey.extents(), Classes::new(probe)?);
    let scene = Scene { memory: probe.memory(), extents: &extents, classes: &classes, budget: probe.budget };
    let object = match span.filter(|_| probe.require_heap().is_ok()) {
        Some(_) if Collector::of(probe)?.must_be_traced() => search_backwards(scene, address)?,
        Some(span) => walk_to(scene, span, address)?,
        None => None,
    };
    let Some((start, klass, kind)) = object else {
        return Ok(Some(Whereabouts { within: Some(within), ..found(address, AddressKind::Heap, None, None) }));
    };
    Ok(Some(Whereabouts {
        field: part_at(probe, Object(start), (klass, kind), address)?,
        within: Some(within),
        ..found(address, AddressKind::Object, Some(klass.name(probe)?.to_string()), Some(start))
    }))
}

type Located = Option<(Addr, Klass, Kind)>;

fn walk_to(scene: Scene<'_>, span: &Span, address: Addr) -> Result<Located> {
    struct Finder(Addr, Located);
    impl Visitor for Finder {
        type Part = Located;

        fn visit(&mut self, Visited { address, class, size, .. }: Visited<'_>) {
            if self.0.0.wrapping_sub(address.0) < size {
                self.1 = Some((address, class.klass, class.kind));
            }
        }

        fn take(&mut self) -> Located {
            self.1.take()
        }
    }

    let mut pieces = Pieces::default();
    scene.budget.begin("Walking the heap", span.end.since(span.start));
    scene.walk(&[*span], &|| Finder(address, None), &mut pieces)?;
    Ok(pieces.into_values().find_map(|walked| walked.part))
}

/// The nearest header before the address, if its object reaches that far.
fn search_backwards(scene: Scene<'_>, address: Addr) -> Result<Located> {
    let Some(extent) = scene.extents.around(address) else { return Ok(None) };
    let (mut window, mut lookup) = (Window::new(scene.memory, scene.extents), Lookup::new(scene.classes));
    let (alignment, mut at) = (scene.classes.format.alignment, Addr(address.0 & !(scene.classes.format.alignment - 1)));
    while at >= extent.start && address.since(at) < FARTHEST_START {
        if !window.holds(at, HEAD) {
            scene.budget.check()?;
            let start = Addr(at.0.saturating_sub(WINDOW)).max(extent.start);
            window.load(start, at.since(start) + HEAD as u64)?;
        }
        let head = window.at(at, HEAD, at)?;
        // Only the address itself may have a locked header: elsewhere that would let in too much.
        let is_header = at == address || head.first().is_some_and(|mark| mark & 3 == 1);
        if let Some((class, size)) = is_header.then(|| lookup.identify(head)).flatten() {
            return Ok((address.since(at) < size).then_some((at, class.klass, class.kind)));
        }
        at = Addr(at.0.saturating_sub(alignment));
    }
    Ok(None)
}

fn part_at(probe: &Probe<'_>, object: Object, (klass, kind): (Klass, Kind), address: Addr) -> Result<Option<String>> {
    if let Kind::Array { .. } = kind {
        let elements = object.elements(probe)?;
        let index = address.0.checked_sub(elements.start.0).map(|offset| offset >> elements.log2_size);
        return Ok(index.filter(|index| *index < elements.length).map(|index| format!("[{index}]")));
    }
    let mirrored = if kind == Kind::Mirror { Klass::of_mirror(probe, object)? } else { None };
    let declaring =
        klass.lineage(probe)?.into_iter().map(|klass| (klass, false)).chain(mirrored.map(|klass| (klass, true)));
    let reference_size = crate::sources::hotspot::oop::ObjectFormat::of(probe)?.reference_size();
    for (klass, is_static) in declaring {
        for field in klass.fields(probe)?.iter().filter(|field| field.is_static == is_static) {
            let size = crate::model::primitive_size(field.type_code()).unwrap_or(reference_size);
            if address.since(object.0).wrapping_sub(field.info.offset.into()) < size {
                return Ok(Some(field.name.clone()));
            }
        }
    }
    Ok(None)
}

pub fn outside_the_heap(probe: &Probe<'_>, address: Addr) -> Result<Whereabouts> {
    if probe.code_cache().is_ok_and(|cache| cache.contains(address)) {
        let Some(blob) = probe.blob_at(address)? else { return Ok(found(address, AddressKind::Code, None, None)) };
        return match blob.nmethod(probe)? {
            Some(nmethod) => of_method(probe, address, AddressKind::Code, nmethod.method, blob.addr),
            None => Ok(found(address, AddressKind::Code, Some(blob.name.to_string()), Some(blob.addr))),
        };
    }
    let thread_size = probe.vm.db.type_info("JavaThread").and_then(|info| info.size).unwrap_or(1);
    for thread in java_threads(probe)?.into_iter().filter_map(|thread| JavaThread::read(probe, thread).ok()) {
        let name = || thread.name(probe).ok().flatten();
        if address.0.wrapping_sub(thread.addr.0) < thread_size {
            return Ok(found(address, AddressKind::Thread, name(), Some(thread.addr)));
        }
        if thread.stack().contains(&address) {
            return Ok(found(address, AddressKind::Stack, name(), Some(thread.stack_end)));
        }
    }
    let klass_size = probe.vm.db.type_info("Klass").and_then(|info| info.size).unwrap_or(1);
    if let Some(klass) = all_classes(probe)?.into_iter().find(|klass| address.0.wrapping_sub(klass.0.0) < klass_size) {
        return Ok(found(address, AddressKind::Class, Some(klass.name(probe)?.to_string()), Some(klass.0)));
    }
    let is_method = |method: &Method| {
        method.name(probe).and_then(|name| name.holder.methods(probe)).is_ok_and(|all| all.contains(method))
    };
    if is_method(&Method(address)) {
        return of_method(probe, address, AddressKind::Method, Method(address), address);
    }
    // A profile's method follows its vtable pointer, and points back to it.
    let profile = probe.layout::<types_db::layout::meta::MethodProfile>()?.data;
    if let Some(method) = probe.pointer(address.words(1)).ok().map(Method).filter(is_method)
        && probe.get_ptr(method.0, profile)? == address
    {
        return of_method(probe, address, AddressKind::Profile, method, address);
    }
    if let Some(native) = probe.native_name(address) {
        let start = Some(Addr(address.0.wrapping_sub(native.offset)));
        let name = native.symbol.unwrap_or_else(|| native.module.to_string());
        return Ok(Whereabouts {
            within: Some(native.module.to_string()),
            ..found(address, AddressKind::Library, Some(name), start)
        });
    }
    if let Some(block) = in_native_memory(probe, address)? {
        return Ok(block);
    }
    Ok(match probe.target().mappings()?.into_iter().find(|mapping| (mapping.start..mapping.end).contains(&address)) {
        Some(mapping) => {
            let name = mapping.path.map(|path| path.display().to_string());
            let kind = if name.as_ref().is_some_and(|name| name.starts_with('/')) {
                AddressKind::Library
            } else {
                AddressKind::Memory
            };
            let within = (!mapping.is_readable).then(|| "reserved address space".to_owned());
            Whereabouts { within, ..found(address, kind, name, Some(mapping.start)) }
        }
        None => found(address, AddressKind::Unmapped, None, None),
    })
}

/// A direct buffer, a chunk of malloc, or an arena. What cannot be read leaves it plain memory.
fn in_native_memory(probe: &Probe<'_>, address: Addr) -> Result<Option<Whereabouts>> {
    let footprint = probe.target().footprint(probe.budget)?;
    let Some(region) = footprint.region_at(address).filter(|it| it.is_anonymous() && it.is_accessible) else {
        return Ok(None);
    };
    let named = |name: String, start, within| {
        Some(Whereabouts { within, ..found(address, AddressKind::Memory, Some(name), Some(start)) })
    };
    let bytes = |range: &std::ops::Range<Addr>| range.end.since(range.start);
    if let Ok(Some(buffer)) = probe.between_collections(|| buffers::direct_buffer_at(probe, address)) {
        return Ok(named(
            format!("a direct buffer of {} bytes", bytes(&buffer)),
            buffer.start,
            Some("malloc".to_owned()),
        ));
    }
    let arenas = Arena::all(probe, &footprint).unwrap_or_default();
    let Some(heap) = arenas.iter().flat_map(|arena| &arena.heaps).find(|heap| heap.space.contains(&address)) else {
        let foreign = super::memory::in_metaspace(probe)?;
        let blocks = malloc::large_blocks(probe.memory(), &footprint, &region.range(), &foreign, probe.budget)?;
        let block =
            blocks.into_iter().find(|block| block.contains(&address)).map(|range| Chunk { range, is_free: false });
        return Ok(block.and_then(|it| {
            named(
                format!("a block of {} bytes", bytes(&it.range)),
                it.block(),
                Some("malloc, mapped by itself".to_owned()),
            )
        }));
    };
    let within = Some(format!("malloc's arena at {}", heap.arena));
    Ok(match probe.reread(|| heap.chunk_at(probe, &footprint, address, probe.budget)) {
        Ok(Some(chunk)) => {
            let state = if chunk.is_free { "free chunk" } else { "block" };
            named(format!("a {state} of {} bytes", bytes(&chunk.range)), chunk.block(), within)
        }
        _ => named("a heap of malloc".to_owned(), heap.space.start, within),
    })
}
