//! Line tables: their files and their rows.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use gimli::{ColumnType, IncompleteLineProgram, LineProgramHeader};

use super::elf::Bytes;
use super::source::{UnitRef, as_path};
use crate::model::Row;
use crate::text::{Text, Texts};

/// The files of a line table, by their numbers.
#[derive(Clone, Default)]
pub(super) struct Files {
    paths: Vec<Text>,
    /// Each path with its checksum and its embedded source.
    identities: Vec<Text>,
}

impl Files {
    pub(super) fn new<'a>(
        unit: UnitRef<'_, 'a>,
        header: &LineProgramHeader<Bytes<'a>>,
        texts: &mut Texts,
    ) -> Result<Self> {
        let mut files = Self::default();
        if header.version() < 5 {
            files.paths.push(Text::default());
            files.identities.push(Text::default());
        }
        let string = |value| unit.dwarf.attr_string(&unit, value).map(as_path);
        let first_folder = header.directory(0).map(string).transpose()?;
        let build_folder = unit.comp_dir.map(as_path).or(first_folder).unwrap_or(Path::new(""));
        for file in header.file_names() {
            let folder = match (file.directory_index(), file.directory(header)) {
                (0, _) | (_, None) => first_folder.unwrap_or(build_folder).to_owned(),
                (_, Some(folder)) => build_folder.join(string(folder)?),
            };
            let path = normalize(&folder.join(string(file.path_name())?));
            let mut identity = path.into_os_string().into_encoded_bytes();
            files.paths.push(texts.add(&identity));
            if *file.md5() != [0; 16] {
                identity
                    .extend(format!(" (MD5 {:032x})", u128::from_be_bytes(*file.md5())).bytes());
            }
            if let Some(source) = file.source() {
                identity.extend(unit.attr_string(source)?.slice());
            }
            files.identities.push(texts.add(identity));
        }
        Ok(files)
    }

    pub(super) fn path(&self, number: u64, texts: &mut Texts) -> Text {
        pick(&self.paths, number, texts)
    }
}

fn pick(files: &[Text], number: u64, texts: &mut Texts) -> Text {
    match files.get(number as usize) {
        Some(&file) => file,
        None if number == 0 => Text::default(),
        None => texts.add("(not in the line table)"),
    }
}

/// Removes `.` and `..` without asking the file system.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match (component, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    normal
}

/// Each sequence ends with the row that marks its end.
pub(super) fn sequences(
    program: IncompleteLineProgram<Bytes>,
    files: &Files,
    texts: &mut Texts,
) -> Result<Vec<Vec<Row>>> {
    let (mut sequences, mut sequence) = (Vec::new(), Vec::new());
    let mut rows = program.rows();
    while let Some((_, row)) = rows.next_row()? {
        sequence.push(Row {
            address: row.address(),
            file: pick(&files.identities, row.file_index(), texts),
            line: row.line().map_or(0, |line| line.get() as u32),
            column: match row.column() {
                ColumnType::LeftEdge => 0,
                ColumnType::Column(column) => column.get() as u32,
            },
            discriminator: row.discriminator() as u32,
            isa: row.isa() as u8,
            op_index: row.op_index() as u8,
            is_statement: row.is_stmt(),
            starts_block: row.basic_block(),
            ends_prologue: row.prologue_end(),
            starts_epilogue: row.epilogue_begin(),
        });
        if row.end_sequence() {
            sequences.push(std::mem::take(&mut sequence));
        }
    }
    Ok(sequences)
}
