//! Puts the inputs of a link into the recording.

use std::path::Path;

use elfwright_elf::Input;
use rayon::prelude::*;

use super::running::Running;
use crate::access::Access;
use crate::format::RESERVED_NAMES;
use crate::format::bundle::{BUNDLE_FROM, Bundle, Member};
use crate::format::content::Content;
use crate::format::digest::Digest;
use crate::format::recording::AddedFile;
use crate::inputs::{Inputs, Node};
use crate::paths::bytes_of;
use crate::{Error, Result};

/// Fewer small files than this are not worth a thread's while.
const FILES_PER_TASK: usize = 256;

pub(super) struct StoredInputs {
    /// In the order of [`Inputs::files`].
    pub(super) files: Vec<AddedFile>,
    pub(super) bundles: Vec<Digest>,
    /// That of the most private input.
    pub(super) access: Access,
}

impl StoredInputs {
    /// Adds one more file to the `inputs` that these were stored from.
    pub(super) fn add(
        &mut self,
        path: &Path,
        inputs: &mut Inputs,
        session: &Running,
    ) -> Result<()> {
        let found = inputs.tree.find(path, &Node::File);
        let Some(found) = found.filter(|_| inputs.files().count() > self.files.len()) else {
            return Ok(());
        };
        let Running { recording, folder: scratch, .. } = session;
        let access = inputs.tree.access_in(recording.folder())(&found);
        let at = inputs.files().take_while(|file| *file != found).count();
        self.files.insert(at, recording.add_file(&found, access, scratch)?);
        self.access = self.access.max(access);
        Ok(())
    }
}

pub(super) fn store_inputs(inputs: &Inputs, session: &Running) -> Result<StoredInputs> {
    let paths: Vec<_> = inputs.files().collect();
    let is_reserved =
        |path: &Path| RESERVED_NAMES.iter().any(|name| name.as_bytes() == &bytes_of(path)[1..]);
    if let Some(path) = paths.iter().find(|path| is_reserved(path)) {
        return Err(Error::Unsupported(format!("a reproducer has its own {}", path.display())));
    }
    let Running { recording, folder: scratch, .. } = session;
    let access_of = inputs.tree.access_in(recording.folder());
    let access = paths.iter().map(|path| access_of(path)).max().unwrap_or(Access::Everyone);

    let bundles_any = inputs.loaded.len() >= BUNDLE_FROM;
    let is_changed = |path: &Path| inputs.replaced.contains_key(path) || inputs.raw.contains(path);
    let loaded: Vec<_> = paths
        .iter()
        .map(|path| {
            inputs.loaded.get(path.as_os_str()).filter(|_| bundles_any && !is_changed(path))
        })
        .collect();
    let small = loaded.par_iter().with_min_len(FILES_PER_TASK).map(|data| {
        let content = data.cloned().map(Content::of).transpose()?;
        Ok(content.filter(Content::is_verbatim))
    });
    let small: Vec<Option<Content>> = small.collect::<Result<_>>()?;
    let members: Vec<_> = small
        .iter()
        .flatten()
        .map(|content| Member { digest: content.fingerprint.blake3, data: content.data() })
        .collect();
    let add_bundle = |bundle: Bundle| recording.add_bundle(&bundle, access, scratch);
    let bundles = Bundle::cut(&members).into_par_iter().map(add_bundle).collect::<Result<_>>()?;

    let store = |(&path, bundled): (&&Path, &Option<Content>)| {
        let verbatim =
            |data| recording.add(&Content::verbatim(data)?, access_of(path), scratch, || Ok(()));
        match (bundled, inputs.replaced.get(path)) {
            (Some(content), _) => Ok(content.into()),
            (None, Some(bytes)) => verbatim(bytes.clone().into()),
            (None, None) if inputs.raw.contains(path) => verbatim(Input::open(path)?.data()),
            (None, None) => recording.add_file(path, access_of(path), scratch),
        }
    };
    let files = paths.par_iter().zip(&small).map(store).collect::<Result<_>>()?;
    Ok(StoredInputs { files, bundles, access })
}
