//! Whether a kernel's symbols hold for a profile, which may be from another machine or another boot.

use std::os::unix::ffi::OsStrExt;

use super::survey::Survey;
use crate::address::RuntimeAddress;
use crate::boot::boot_time;
use crate::kernel::{IMAGE, Kernel};
use crate::place::PlacedAnswer;
use crate::reason::Reason;
use crate::recorded::RecordedMapping;

/// A kernel that has been found to be the profile's.
pub(super) struct ProfiledKernel<'a> {
    kernel: &'a Kernel,
    /// How much higher its image is now than in the profile; this wraps.
    slide: u64,
    /// If not, modules and BPF programs have moved in ways that nothing records.
    is_same_boot: bool,
}

/// Whether the mapping is that of a kernel's image.
pub(super) fn is_image(mapping: &RecordedMapping) -> bool {
    let name = mapping.path.file_name().unwrap_or_default().as_bytes();
    name.starts_with(b"[kernel") || name.starts_with(b"vmlinux")
}

impl<'a> ProfiledKernel<'a> {
    /// Symbols from a file are the user's choice. Those of the running kernel take evidence: its
    /// build ID, or a mapping that starts where its image does.
    pub(super) fn check(kernel: &'a Kernel, survey: &Survey) -> Result<Self, Reason> {
        let image = survey.mappings().filter(is_image).min_by_key(|it| it.addresses.start);
        let image = image.unwrap_or_default();
        let is_same_build = kernel.build_id().is_some_and(|id| image.is_build(id));
        if kernel.is_running() && image.build_id.is_some() && !is_same_build {
            return Err(not_this_kernel("it has another build ID than the running kernel"));
        }
        let slide = slide_of(kernel, &image)?;
        let is_since_boot = survey.recorded_at.zip(boot_time()).map(|(time, boot)| time >= boot);
        let (slide, is_same_boot) = match slide {
            _ if !kernel.is_running() => (slide.unwrap_or(0), slide.is_none_or(|slide| slide == 0)),
            Some(0) if is_since_boot != Some(false) => (0, true),
            Some(slide) if is_same_build => (slide, false),
            None if is_same_build && is_since_boot == Some(true) => (0, true),
            _ => {
                return Err(not_this_kernel(
                    "nothing shows that it is from this boot of this machine",
                ));
            }
        };
        Ok(Self { kernel, slide, is_same_boot })
    }

    pub(super) fn symbolize_all(
        &self,
        mapping: &RecordedMapping,
        addresses: &[RuntimeAddress],
    ) -> Vec<PlacedAnswer> {
        let moved = |address: &RuntimeAddress| RuntimeAddress(address.0.wrapping_add(self.slide));
        let checked = |found: PlacedAnswer| {
            let is_in_image = found.place.module.as_deref() == Some(IMAGE.as_ref());
            let is_other_module = mapping.build_id.is_some()
                && !is_image(mapping)
                && found.place.build_id.as_ref().is_some_and(|id| !mapping.is_build(id));
            if is_other_module || !(self.is_same_boot || is_in_image) {
                return not_this_kernel("its module is no longer at this address").into();
            }
            found
        };
        let addresses: Vec<_> = addresses.iter().map(moved).collect();
        self.kernel.symbolize_all(&addresses).into_iter().map(checked).collect()
    }
}

/// How much higher the image is now, if the mapping tells. perf starts it at a symbol, and may add
/// that to its name.
fn slide_of(kernel: &Kernel, image: &RecordedMapping) -> Result<Option<u64>, Reason> {
    let start = image.addresses.start.0;
    let name = image.path.as_os_str().as_bytes();
    if let Some(symbol) = name.strip_prefix(IMAGE.as_bytes()).filter(|symbol| !symbol.is_empty()) {
        return Ok(kernel.address_of(symbol)?.map(|now| now.wrapping_sub(start)));
    }
    let starts = [kernel.address_of(b"_text")?, kernel.address_of(b"_stext")?];
    Ok(starts.contains(&Some(start)).then_some(0))
}

fn not_this_kernel(why: &str) -> Reason {
    Reason::UnknownLayout(format!("{why}; give the kallsyms that go with the profile").into())
}
