//! Stops the JVM only to copy its heap, and lets a reading work on the copy as if the JVM still stood.
//!
//! The copy lies over the JVM's memory, so classes and code are still read from the JVM. Whatever outside the heap leads
//! into it is taken from the same pause: the roots, the collector's survey and barrier, and each class's mirror.

use std::rc::Rc;
use std::sync::{PoisonError, RwLock};

use super::estimate::Work;
use super::image::{Image, Store};
use super::visit::{StillHeap, UNLIMITED};
use crate::model::handle::Moment;
use crate::process::Memory;
use crate::sources::hotspot::Probe;
use crate::sources::hotspot::collectors::epoch::GcEpoch;
use crate::sources::hotspot::collectors::survey::Form;
use crate::sources::hotspot::oop::{ObjectFormat, moment};
use crate::{Addr, Result};

/// What was read under the pause, beside the heap itself.
pub struct Copied {
    pub heap: Rc<StillHeap>,
    pub epoch: GcEpoch,
    pub moment: Moment,
}

/// A running JVM's memory, with a copy of its heap over it while there is one.
pub struct Overlay<'m> {
    live: &'m dyn Memory,
    image: RwLock<Option<Image>>,
}

impl<'m> Overlay<'m> {
    pub fn new(live: &'m dyn Memory) -> Self {
        Self { live, image: RwLock::default() }
    }

    pub fn cover(&self, image: Option<Image>) {
        *self.image.write().unwrap_or_else(PoisonError::into_inner) = image;
    }
}

impl Memory for Overlay<'_> {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> Result<()> {
        match &*self.image.read().unwrap_or_else(PoisonError::into_inner) {
            Some(image) if image.holds(addr) => image.read(addr, buffer),
            _ => self.live.read(addr, buffer),
        }
    }

    fn reads_in_blocks(&self, addr: Addr) -> bool {
        self.live.reads_in_blocks(addr)
    }

    fn read_many(&self, requests: &mut [(Addr, &mut [u8])]) -> Result<()> {
        if self.image.read().unwrap_or_else(PoisonError::into_inner).is_none() {
            return self.live.read_many(requests);
        }
        requests.iter_mut().try_for_each(|(addr, buffer)| self.read(*addr, buffer))
    }
}

/// Holds the JVM while its heap is copied into `store`, having said for how long.
pub fn take(probe: &Probe<'_>, store: Store, remark: &str) -> Result<(Copied, Image)> {
    probe.await_long_collection()?;
    Work::Copy { bytes_per_second: store.bytes_per_second() }.announce(probe, remark)?;
    let (mut unused, mut image) = (Some(store), None);
    let copied = probe.frozen_for(UNLIMITED, || {
        let (heap, alignment) = (StillHeap::read(probe)?, ObjectFormat::of(probe)?.alignment);
        let bitmaps = heap.survey.spans.iter().filter_map(|span| match span.form {
            Form::Marked { bitmap, .. } => Some(bitmap.covering(span.start..span.end, alignment)),
            _ => None,
        });
        let ranges = heap.extents.0.iter().cloned().chain(bitmaps).chain(heap.barrier.tables(probe)?);
        // The pause may ask for a second copy.
        let store = unused.take().or_else(|| image.take().map(Image::into_store));
        let store = store.map_or_else(|| Store::prepare(0, probe.budget), Ok)?;
        image = Some(Image::copy(store, probe.memory(), ranges, probe.budget)?);
        Ok(Copied { heap, epoch: probe.gc_epoch()?, moment: moment::now(probe)? })
    })?;
    Ok((copied, image.ok_or(crate::Error::Cancelled)?))
}
